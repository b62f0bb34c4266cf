"""Where this node stands. It takes no lock and changes nothing."""

import os
import tempfile
import time
from typing import Any, NamedTuple

from ..errors import FAILED, OFFLINE
from ..extensions import hooks as extensions
from ..forget.forgettings import in_force
from ..sessions import paused
from ..settings import hooks as settings
from ..settings.left_behind import left_behind
from ..settings.run import differences, staying
from ..store import fleet, history, notes
from ..store.conflicts import Conflict, open_conflicts
from ..store.dates import stamp
from ..store.hive import Hive
from ..store.notices import URGENT, Notice, needing_a_person
from ..sync import by_hand, health
from ..sync.remote import Remote, RemoteError
from ..sync.scan import scan

IN_SYNC, AHEAD, BEHIND = "in sync", "ahead", "behind"
PEEK_SECONDS = 2
STALE_SECONDS = 24 * 3600
SETUP_KINDS = (*settings.KINDS, *settings.LIVE_KINDS, *extensions.KINDS)


class Standing(NamedTuple):
    """Commits that the remote lacks, commits that this node lacks, and whether there is more to commit."""

    ahead: int
    behind: int
    dirty: bool


class Job(NamedTuple):
    outcome: str
    detail: str
    since: str | None
    last_good: str | None


class Status(NamedTuple):
    """Times are ISO 8601. `nodes` gives each node's last contribution."""

    node: str
    state: str
    since: str | None
    detail: str
    ahead: int
    behind: int
    dirty: bool
    last_sync: str | None
    checkpoint: Job | None
    mirror: Job | None
    conflicts: tuple[Conflict, ...]
    size_bytes: int
    nodes: dict[str, str | None]
    engines: dict[str, str]
    settings: list[dict[str, Any]]
    notices: list[Notice]

    @property
    def attention(self) -> list[str]:
        return needing_a_person(self.notices)


def preview(hive: Hive, timeout: float | None = None) -> Standing:
    """Against the remote as it is now. Raises RemoteError."""
    remote = Remote(hive, timeout or hive.config.timeout, share=False)
    theirs = remote.peek()
    if not theirs or hive.git.succeeds("cat-file", "-e", theirs):
        return _standing(hive, theirs, {})
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_OBJECT_DIRECTORY": scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES": ".git/objects"}
        remote.peek_objects(env)
        return _standing(hive, theirs, env)


def status(hive: Hive, *, ask: bool = False) -> Status:
    """With `ask`, give the remote a moment to answer. Otherwise go by what the last sync saw."""
    note, standing = notes.SYNC.read(hive), None
    trouble = note.outcome if note.failures else None
    since, detail = note.since, note.detail
    if ask:
        try:
            standing = preview(hive, PEEK_SECONDS)
            trouble = None if trouble == OFFLINE else trouble
        except RemoteError as error:
            if trouble != error.outcome:
                trouble, since, detail = error.outcome, time.time(), str(error)
    standing = standing or _standing(hive, hive.git.resolve(history.REMOTE_MAIN), {})
    state = trouble or (BEHIND if standing.behind else AHEAD if standing.ahead or standing.dirty else IN_SYNC)
    since = since if trouble or (state == IN_SYNC and not note.failures) else note.last_good
    engines, found = fleet.engines(hive), every_notice(hive)
    if trouble:  # this look at the remote may be newer than the last sync
        problem = f"Sync failed: {detail}" if trouble == FAILED else f"Sync is {trouble}: {detail}"
        found = [
            Notice(health.SYNC, problem, "", URGENT),
            *(each for each in found if each.kind != health.SYNC),
        ]
    return Status(
        node=hive.config.node,
        state=state,
        since=stamp(since),
        detail=detail if trouble else "",
        ahead=standing.ahead,
        behind=standing.behind,
        dirty=standing.dirty,
        last_sync=stamp(note.last_good),
        checkpoint=_job(hive, notes.CHECKPOINT),
        mirror=_job(hive, notes.MIRROR) if hive.config.mirror else None,
        conflicts=tuple(open_conflicts(hive)),
        size_bytes=hive.git.size(),
        nodes={node: stamp(when) for node, when in sorted(fleet.contributions(hive).items())},
        engines=engines,
        settings=differences(hive),
        # What a model's shell prints goes into its transcript, where even a private name must not.
        notices=found if os.environ.get("PI_SESSION_FILE") else found + paused.notices(hive),
    )


def every_notice(hive: Hive) -> list[Notice]:
    """With those that take too long to find at each sync."""
    found = [*health.current(hive), *left_behind(hive), *staying(hive)]
    found += [engine_behind(node, version) for node, version in fleet.behind(fleet.engines(hive)).items()]
    note = notes.SYNC.read(hive)
    if not note.failures and note.last_good and time.time() - note.last_good > STALE_SECONDS:
        found.append(Notice("stale", "No sync has run for over a day.", "Run `pi-hive doctor`.", URGENT))
    return found


def engine_behind(node: str, version: str) -> Notice:
    remedy = f"Rerun site.yml while it is on. If it is gone for good, run leave.yml with hive_leave={node}."
    return Notice("engine", f"{node} is behind: it runs pi-hive {version}.", remedy, URGENT, node)


def _standing(hive: Hive, theirs: str | None, env: dict[str, str]) -> Standing:
    ours = hive.git.resolve("HEAD")
    ahead, behind = (
        int(hive.git.text("rev-list", "--count", tip, *([f"^{other}"] if other else []), "--", env=env))
        if tip
        else 0
        for tip, other in ((ours, theirs), (theirs, ours))
    )
    return Standing(ahead, behind, bool(uncommitted(hive)))


def uncommitted(hive: Hive) -> set[str]:
    """Changed paths, less those that the last sync held back."""
    masked = by_hand.masking(hive)
    found = scan(hive, {"GIT_OPTIONAL_LOCKS": "0", **masked})
    held, name = {item.path for item in health.held(hive)}, in_force(hive).name  # names omit forgotten text
    return {path for path in (*found.changed, *found.deleted) if name(path) not in held}


def _job(hive: Hive, job: notes.Job) -> Job | None:
    note = job.read(hive)
    if not note.outcome:
        return None
    return Job(note.outcome, note.detail, stamp(note.since), stamp(note.last_good))
