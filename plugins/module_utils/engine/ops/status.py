"""Where this node stands. It takes no lock and changes nothing."""

from __future__ import annotations

import tempfile
import time
from typing import NamedTuple

from ..results import FAILED, OFFLINE, REJECTED, Held
from ..secrets import masking
from ..settings import hooks
from ..settings.left_behind import left_behind
from ..settings.sharing import Difference, differences
from ..settings.state import Problem
from ..store import fleet, history, notes
from ..store.conflicts import Conflict, open_conflicts
from ..store.dates import stamp
from ..store.hive import Hive
from ..sync import preflight
from ..sync.remote import Remote, RemoteError
from ..sync.scan import scan

IN_SYNC, AHEAD, BEHIND = "in sync", "ahead", "behind"
PEEK_SECONDS = 2
STALE_SECONDS = 24 * 3600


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


class Masked(NamedTuple):
    time: str | None
    path: str
    rule: str


class Status(NamedTuple):
    """Times are ISO 8601. `nodes` gives each node's last contribution; `attention` what needs a person."""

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
    held: tuple[Held, ...]
    conflicts: tuple[Conflict, ...]
    size_bytes: int
    nodes: dict[str, str | None]
    engines: dict[str, str]
    masked: tuple[Masked, ...]
    settings: tuple[Difference, ...]
    setup: tuple[Problem, ...]
    left_behind: tuple[str, ...]
    attention: tuple[str, ...]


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
    held, conflicts = notes.held(hive), tuple(open_conflicts(hive))
    engines, setup = fleet.engines(hive), hooks.problems(hive)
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
        held=held,
        conflicts=conflicts,
        size_bytes=hive.git.size(),
        nodes={node: stamp(when) for node, when in sorted(fleet.contributions(hive).items())},
        engines=engines,
        masked=tuple(Masked(stamp(each.time), each.path, each.rule) for each in masking.recent(hive)),
        settings=tuple(differences(hive)),
        setup=tuple(setup),
        left_behind=tuple(left_behind(hive)),
        attention=(
            *([f"Sync is {state}: {detail}"] if state in (OFFLINE, REJECTED) else []),
            *([f"Sync failed: {detail}"] if state == FAILED else _neglect(hive)),
            *_failed_jobs(hive),
            *(
                f"{node} is behind: it runs pi-hive {version}. Rerun site.yml while it is on."
                for node, version in fleet.behind(engines).items()
            ),
            *(f"{item.path} is held back: {item.reason}." for item in held if not item.harmless),
            *(f"{item.path} has an open conflict. See `pi-hive resolve`." for item in conflicts),
            *(each.sentences for each in setup if each.name in hooks.URGENT),
        ),
    )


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
    found = scan(hive, {"GIT_OPTIONAL_LOCKS": "0"})
    return {*found.changed, *found.deleted} - {item.path for item in notes.held(hive)}


def _job(hive: Hive, job: notes.Job) -> Job | None:
    note = job.read(hive)
    if not note.outcome:
        return None
    return Job(note.outcome, note.detail, stamp(note.since), stamp(note.last_good))


def _failed_jobs(hive: Hive) -> list[str]:
    jobs = (notes.CHECKPOINT, notes.UPKEEP, *[notes.MIRROR] * bool(hive.config.mirror))
    return [f"The {job.name} failed: {note.detail}" for job in jobs if (note := job.read(hive)).failures]


def _neglect(hive: Hive) -> list[str]:
    if kind := preflight.unfinished(hive):
        return [f"Sync waits: {preflight.merge_by_hand(kind)}"]
    note = notes.SYNC.read(hive)
    if not note.failures and note.last_good and time.time() - note.last_good > STALE_SECONDS:
        return ["No sync has run for over a day. Run `pi-hive doctor`."]
    return []
