"""The one rewrite of the hive's history, made on the master, and the checks of what it is asked to forget."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..errors import FAILED, SYNCED, HiveError, UsageError
from ..markdown import episodic
from ..results import SyncResult
from ..secrets.leaks import leaks
from ..secrets.scanner import MARKER, spellings
from ..sessions import catalogue, transcripts
from ..sessions.transcripts import SHORTEST_ID, fitting
from ..store import files, fleet, history, layout, notes, notices
from ..store.history import Entry
from ..store.hive import Hive
from ..store.locks import sync_lock
from ..store.notices import some
from ..sync.mirror import update_mirror
from ..sync.remote import Remote
from ..sync.run import ORDINARY, Request, sync
from ..sync.scan import scan
from . import forgettings
from .follow import UNPURGED, clean_mirror, local_refs
from .forgettings import COMMITS, FINGERPRINTS, Forgettings
from .forgotten import DAMAGED, RULES, Forgotten, is_rule_file
from .remains import in_own_files
from .replace_history import fetch_refs, purge_later, replace_history
from .rewrite import Rewriter

OLDEST_ENGINE, ENGINE_OF_RULES = "1.1.0", "1.2.0"
FOUND = f"{layout.HIVE}/found"
_OLDER_RULES = (
    "an older engine follows on {}, but may mishandle the text in that node's own settings and unpushed "
    "work. Upgrade it with site.yml."
)
LISTED = 20
SHORTEST = 6
MOST_LINES = 1000
MOST_BYTES = 1024 * 1024
# A text that occurs in these would wreck every transcript, or the hive's own files.
_STRUCTURE = " ".join(
    (
        '{"type":"session","version":3,"id":"","timestamp":"","cwd":"","parentSession":""}',
        '{"type":"message","id":"","parentId":null,"message":{"role":"assistant","content":[{"type":"text",',
        "system toolResult toolCallId toolName arguments thinkingSignature thinkingLevel stopReason provider",
        "modelId model_change thinking_level_change compaction firstKeptEntryId branch_summary session_info",
        "customType custom_message sections isError totalTokens cacheRead cacheWrite output mimeType .jsonl",
        "details display command bashExecution pi-hive",
        "checkpoint: Distilled-through: Resolution: Closed-session: Allow-Deletes: starter: restore: engine",
        *(*layout.CORE_FILES, *layout.SHARED_FILES, *layout.FOLDERS),
        *(layout.DIARY, layout.FORMAT, layout.NODES, layout.FORGOTTEN, FOUND, MARKER.decode()),
    )
)


class Forgetting(NamedTuple):
    """`removed` files go whole, `edited` ones lose a part. `unmatched` are lines of the text file.

    `record` is the file that a new forgetting is recorded in. `mirror` says why the mirror is not done.
    """

    done: bool
    removed: tuple[str, ...]
    edited: tuple[str, ...]
    messages: int
    unmatched: tuple[int, ...]
    record: str = ""
    mirror: str = ""
    warnings: tuple[str, ...] = ()


_NOTHING = Forgetting(False, (), (), 0, ())


def forget(
    hive: Hive, choose: Callable[[], Target], *, confirm: Callable[[Forgetting], bool] | None = None
) -> Forgetting:
    """`choose` runs once the hive is up to date. Without `confirm`, nobody is asked."""
    remote = _remote(hive)
    _sync(hive)
    if not (target := choose()).is_anything:
        return _NOTHING._replace(done=True, mirror=_finish(hive))
    job = _Job(hive, target)
    if confirm and not confirm(plan := job.survey(remote)):
        return plan
    job.rewriter.rewrite(list(fetch_refs(remote).values()))  # the long part needs no lock
    with sync_lock(hive, 3 * hive.config.timeout):
        purge_later(hive, remote.path)
        forgettings.note(hive, names=[])  # a rerun finishes whatever an earlier run left
        replace_history(remote, job.rewriter, job.with_record)
        remote.fetch()  # or the sync would purge the new objects as unreachable, and fetch them again
    synced = _sync(hive)
    mirror, result = _finish(hive), job.result()
    stayed = (each.text for each in synced.held if each.path in result.edited)
    warnings = tuple(dict.fromkeys((*synced.warnings, *stayed, *result.warnings)))
    return result._replace(done=True, record=job.record, mirror=mirror, warnings=warnings)


def hand_over_secrets(hive: Hive) -> int:
    """Tell the master what this node finds in history, by fingerprint. Returns how many texts that is.

    A key that is known by its value is known only on the node that uses it.
    """
    _sync(hive)
    if (target := secrets_found(hive)).texts:
        path, record = f"{FOUND}/{hive.config.node}.json", target.forgotten().record()
        message = f"forget: secrets found on {hive.config.node}"
        _sync(hive, Request(message, edit=lambda rewrite: rewrite(path, lambda _: record)))
    return len(target.texts)


def preview(hive: Hive, choose: Callable[[], Target]) -> Forgetting:
    """What `forget` would remove. It fetches, and commits nothing."""
    remote = _remote(hive)
    with sync_lock(hive, 3 * hive.config.timeout):
        remote.fetch()
    return _Job(hive, target).survey(remote) if (target := choose()).is_anything else _NOTHING


def describe(result: Forgetting) -> str:
    verb = "Removed" if result.done else "Would remove"
    rows = [f"{verb} whole: {path}" for path in result.removed[:LISTED]]
    rows += [f"{verb} text from: {path}" for path in result.edited[:LISTED]]
    counts = f"{len(result.removed)} whole files, and text from {len(result.edited)} more"
    rows.append(f"{verb} {counts} and from {result.messages} commit messages, in every version.")
    if result.unmatched:
        numbers = some([str(number) for number in result.unmatched], LISTED)
        rows.append(f"Line {numbers} of the text file is nowhere in the hive's history.")
    if result.record:
        rows.append(f"Every other node follows at its next sync. The record is {result.record}.")
    rows += [f"Warning: {warning}" for warning in result.warnings]
    rows.append(
        "Out of reach: files that do not sync, a node that never syncs again, backups, a mirror host's "
        "caches, and what a model's provider was sent.\nIf a key or password leaked, rotate it."
    )
    return "\n".join(rows)


def _finish(hive: Hive) -> str:
    """Check that the remote is purged, and clean the mirror. Returns why the mirror is not done, if so."""
    if forgettings.FOLLOWED.read(hive).remotes:
        causes = (each.text for each in notices.stored(hive, [UNPURGED]))
        raise HiveError(f"the history is rewritten, but {' '.join(causes)}")
    if not hive.config.mirror or not forgettings.recorded_in(hive, "HEAD"):
        return ""
    if path := Remote(hive, hive.config.timeout, mirror=True).path:
        purge_later(hive, path)
    try:
        clean_mirror(hive)
        update_mirror(hive, hive.git.text("rev-parse", "HEAD"))
    except HiveError as error:
        notes.MIRROR.record(hive, FAILED, str(error), good=False, sent="")
    note = notes.MIRROR.read(hive)
    return f"the mirror was not updated: {note.detail}" if note.failures else ""


def _remote(hive: Hive) -> Remote:
    remote = Remote(hive, hive.config.timeout)
    if not remote.path:
        raise HiveError("the remote is not on this machine. Run `pi-hive forget` on the master.")
    return remote


def _sync(hive: Hive, request: Request = ORDINARY) -> SyncResult:
    result = sync(hive, request._replace(mirror=False))
    if result.outcome != SYNCED:
        raise HiveError(f"this node cannot sync: {result.detail} Fix that, and run this again.")
    return result


class _Job:
    def __init__(self, hive: Hive, target: Target) -> None:
        if old := fleet.behind(fleet.engines(hive), OLDEST_ENGINE):
            raise HiveError(
                f"nothing was forgotten, because an older engine would bring it back: {', '.join(old)}. "
                "Upgrade with site.yml, or remove a node that is gone with playbooks/leave.yml."
            )
        self.hive, self.target, self.record = hive, target, ""
        self.forgotten = target.forgotten()
        self.rewriter = Rewriter(hive, self.forgotten)
        self._refuse_rules()
        # A sub-agent's transcript has its id only in the header, where the rewrite does not look for entries.
        paths = catalogue.paths(hive) if target.session else []
        own = (path for path in paths if catalogue.header(hive, path).session == target.session)
        self.forgotten.learn(((path, files.read(hive.root, path) or b"") for path in own), ())

    def _refuse_rules(self) -> None:
        """Without its rule, an ignored file would start to sync."""
        hive, forgotten = self.hive, self.forgotten
        holding = [
            forgotten.name(path)
            for path, entry in history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN)).items()
            if is_rule_file(path) and forgotten.texts.found_in(hive.blobs.read(entry.blob))
        ]
        if holding:
            raise UsageError(
                f"nothing was forgotten, because the text is in {some(holding, 10)}, and removing it would "
                "change what is ignored. Take it out there, or move that rule to .git/info/exclude on each "
                "node, and run this again."
            )

    def survey(self, remote: Remote) -> Forgetting:
        hive = self.hive
        self.rewriter.survey([*fetch_refs(remote).values(), *local_refs(hive).values()])
        for path in scan(hive, {"GIT_OPTIONAL_LOCKS": "0"}).changed:
            if found := files.version(hive.root, path):
                self.rewriter.content(path, found.data)
        return self.result()

    def result(self) -> Forgetting:
        rewriter, met = self.rewriter, self.forgotten.texts.met
        unmatched = tuple(
            number for number, text in self.target.texts if number and met.isdisjoint(spellings(text))
        )
        name = str if self.target.session else self.forgotten.name  # an id is no secret
        removed, edited = (sorted(map(name, paths)) for paths in (rewriter.removed, rewriter.edited))
        warnings = [each.text for each in in_own_files(self.hive, self.forgotten)]
        if old := fleet.behind(fleet.engines(self.hive), ENGINE_OF_RULES):
            warnings.append(_OLDER_RULES.format(", ".join(old)))
        found = Forgetting(False, tuple(removed), tuple(edited), len(rewriter.messages), unmatched)
        return found._replace(warnings=tuple(warnings))

    def with_record(self, main: str) -> str:
        """Text that is nowhere in history is recorded too: a node that is off may hold it."""
        hive, replaced = self.hive, self.rewriter.replaced
        if not replaced and Forgettings(hive, main).forgotten.covers(self.forgotten):
            return main
        name = f"{layout.FORGOTTEN}/{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(2).hex()}"
        contents = {
            name + COMMITS: "".join(f"{old} {new}\n" for old, new in replaced.items()).encode(),
            name + FINGERPRINTS: self.forgotten.record(),
        }
        entries: dict[str, Entry | None] = dict.fromkeys(self.target.handed_over)
        entries |= {path: Entry(layout.FILE, hive.blobs.write(data)) for path, data in contents.items()}
        tree = history.amend(hive.git, main, entries, hive.state_path("index"))
        self.record = name + FINGERPRINTS
        return history.commit(
            hive.git, tree, [main], f"forget: {'a session' if self.target.session else 'a text'}"
        )


class Target(NamedTuple):
    """A session's id, or texts, each with its line number or 0."""

    session: str = ""
    texts: tuple[tuple[int, str], ...] = ()
    aliases: tuple[str, ...] = ()  # other names of the session, so that a rerun knows them too
    handed_over: Mapping[str, bytes] = {}  # the fingerprints of what other nodes found, by file

    @property
    def is_anything(self) -> bool:
        return bool(self.session or self.texts or self.handed_over)

    def forgotten(self) -> Forgotten:
        forgotten = Forgotten()
        forgotten.add_texts(text for _, text in self.texts)
        for name in filter(None, (self.session, *self.aliases)):
            forgotten.add_session(name)
        for record in self.handed_over.values():
            with suppress(*DAMAGED):
                forgotten.add_record(record)
        forgotten.rules = RULES
        return forgotten


def read_text_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"the text file cannot be read: {error.strerror}.") from None


def texts_in(hive: Hive, data: bytes) -> Target:
    """Each line, without its list marker and the space around it. Messages give line numbers, never text."""
    if len(data) > MOST_BYTES:
        raise UsageError("the text file is over 1 MB. Split it, and forget one part at a time.")
    try:
        rows = re.split(r"\r\n|\r|\n", data.decode())
    except UnicodeDecodeError:
        rows = ["\0"]
    if any("\0" in row for row in rows):
        raise UsageError("the text file is not UTF-8. Save it as UTF-8.")
    stripped = (re.sub(r"^[-*+]\s+", "", row.removeprefix("\ufeff").strip()) for row in rows)
    texts = tuple((number, text) for number, text in enumerate(stripped, 1) if text)
    if not 0 < len(texts) <= MOST_LINES:
        raise UsageError(f"the text file has {len(texts)} lines of text. Give it from 1 to {MOST_LINES}.")
    structure = _structure(hive)
    if common := [str(number) for number, text in texts if _is_too_common(text, structure)]:
        raise UsageError(
            f"line {some(common, 10)} of the text file is too short or too common: it would shred others. "
            f"A line needs {SHORTEST} characters or more, and must not be in pi's formats. "
            "Add the words around it."
        )
    return Target(texts=texts)


def secrets_found(hive: Hive) -> Target:
    """What `doctor --history` finds, here or on a node that has handed it over.

    In a transcript it is spelt as JSON, perhaps twice over.
    """
    texts = {leak.value.decode(errors="replace") for leak in leaks(hive)}
    for _ in range(2):
        for text in list(texts):
            with suppress(ValueError):
                texts.add(json.loads(f'"{text}"'))
    structure = _structure(hive)
    found = history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN), FOUND)
    return Target(
        texts=tuple((0, text) for text in sorted(texts) if not _is_too_common(text, structure)),
        handed_over={path: hive.blobs.read(entry.blob) for path, entry in found.items()},
    )


def session_named(hive: Hive, wanted: str) -> Target:
    """By id, path or the start of an id. It may be only in history, in memory, or on the remote."""
    name, earlier = os.fsencode(wanted), Forgettings(hive, hive.git.resolve("HEAD")).forgotten.sessions
    if name in earlier.ids.found_in(name):
        return Target(wanted)
    current = {path: catalogue.header(hive, path).session for path in catalogue.paths(hive)}
    past = (path for path, _ in history.versions(history.commits(hive.git, ["HEAD", history.REMOTE_MAIN])))
    by_path = {path: transcripts.session_id(path) for path in past if layout.is_transcript(path)} | current
    known = set(by_path.values())
    fetched = history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN), layout.EPISODIC).values()
    logs = [files.read(hive.root, layout.EPISODIC), *(hive.blobs.read(entry.blob) for entry in fetched)]
    closes = filter(None, map(episodic.fields, "\n".join(map(files.decode, logs)).split("\n")))
    closed = {session for _, session, _ in closes if session}
    ids = known if fitting(wanted, known, SHORTEST_ID) else closed
    found = by_path.get(wanted) or catalogue.only(wanted, {each: each for each in ids}, SHORTEST_ID)
    if not found:
        raise UsageError(f"the hive has no session {wanted!r}. `pi-hive sessions` lists them.")
    # A user's own skill may write only the start of an id into memory.
    cut = {each for each in closed if found.startswith(each) and fitting(each, known, SHORTEST_ID) == {found}}
    return Target(found, aliases=tuple(sorted({wanted, *cut})))


def _structure(hive: Hive) -> str:
    nodes = (f"pi@{node} {fleet.record_path(node)}" for node in fleet.engines(hive))
    return " ".join((_STRUCTURE, *nodes))


def _is_too_common(text: str, structure: str) -> bool:
    return len(text) < SHORTEST or text in structure or not any(map(str.isalnum, text))
