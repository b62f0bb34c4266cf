"""What a checkpoint has to distil: what this node's sessions added since the last, and abandoned sessions.

Reading commits, not files, tells pulled entries from local ones, and gives text with its secrets masked.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, filterfalse
from typing import Any, NamedTuple

from ..sessions import catalogue, commits, messages, transcripts
from ..sessions.messages import Model, Passage
from ..sessions.private import Private
from ..store import dates, history, layout, notes
from ..store.hive import Hive

REACH_SECONDS = 24 * 3600
MOVE_COMMITS = 50  # a sync may come between the deletion and the addition that make up a move

_Entry = dict[str, Any]


class Activity(NamedTuple):
    """A session's passages that no close covers, and the model that it was last with."""

    passages: list[Passage]
    model: Model


class Abandoned(NamedTuple):
    """`ended` is the time of its last entry."""

    session: str
    path: str
    blob: str | None
    ended: str
    activity: Activity


def undistilled(hive: Hive) -> list[str]:
    """Where new activity begins, as `git log` takes it.

    The last checkpoint's commit says how far it read, so the node-local note may be lost.
    """
    grep = f"--grep={commits.DISTILLED}: "
    last = hive.git.text("log", "-1", *_by_this_node(hive), grep, "--format=%b", history.MAIN, "--")
    note = notes.CHECKPOINT.read(hive)
    read = [f"^{each}" for each in (*commits.trailer_values(commits.DISTILLED, last), note.through) if each]
    # A node that takes up checkpoints late must not distil all its past. Failed runs keep their reach.
    return read or [f"--max-age={int(note.since or time.time()) - REACH_SECONDS}"]


def own(hive: Hive, tip: str, after: Sequence[str]) -> dict[str, Activity]:
    """What this node added, by session id. A session is left out unless someone spoke in it."""
    made = [each for each in commits.read(hive, *_by_this_node(hive), tip, *after) if not each.imported]
    if not made:
        return {}
    paths: dict[str, list[str]] = defaultdict(list)
    for path in catalogue.paths(hive):
        paths[transcripts.name(path)].append(path)
    added: dict[str, list[_Entry]] = defaultdict(list)
    names, latest = {}, {}
    kept = Private(hive)
    for commit in made:
        for path in filterfalse(kept.began_in_folder, commit.transcripts):  # it may be private since
            session, entries = _added(hive, commit.id, path, paths)
            added[session] += entries
            names[session], latest[session] = transcripts.name(path), (commit.id, [path])
            paths[transcripts.name(path)] += {path} - {*paths[transcripts.name(path)]}
    # A session may have been closed on any node, and the last checkpoint may have run in mid-close.
    recent = commits.read(hive, f"--max-age={min(each.time for each in made) - REACH_SECONDS}", tip)
    closes = [each for each in recent if each.closed and not each.distilled]
    known, found = paths.keys() | added, {}
    for session, entries in added.items():
        for close in closes:
            if any(commits.session_named(name, known) == session for name in close.closed):
                entries = _after_close(hive, entries, close.id, tip, paths[names[session]])
        episodes = (episode for each in closes for episode in each.episodes)
        summaries = [summary for name, summary in episodes if name == session or name not in known]
        passages = _after_episode(list(messages.passages(entries)), summaries)
        if any(each.role in (messages.USER, messages.ASSISTANT) for each in passages):
            model = messages.last_model(_content(hive, *latest[session]))
            found[session] = Activity([each for each in passages if not each.echo], model)
    return found


def abandoned(hive: Hive, quiet_minutes: int) -> Iterator[Abandoned]:
    """Any node's recent sessions that went quiet with no close, oldest first."""
    tip, sessions = hive.git.text("rev-parse", history.MAIN), catalogue.Catalogue(hive)
    recent = commits.read(hive, f"--since={commits.DAYS}.days", tip)
    written = {path for each in recent if not each.imported for path in each.transcripts}
    closes = {name: each.distilled or each.id for each in recent for name in each.closed}
    quiet_since = dates.minute(max(0, time.time() - 60 * quiet_minutes))
    for ended, path in reversed(
        catalogue.by_last_activity(hive, filterfalse(transcripts.is_sub_agent, written))
    ):
        if (quiet_minutes and ended >= quiet_since) or not catalogue.is_session(hive, path):
            continue
        header = catalogue.header(hive, path)
        if not dates.parse(ended) or not (first := sessions.since_close(path, header)):
            continue
        content = _content(hive, tip, [path])
        entries = list(map(transcripts.read, content.split(b"\n")))
        if header.session in closes:  # the catalogue keeps only the closes of the last hundred sessions
            entries = _after_close(hive, entries, closes[header.session], tip, [path])
        passages = [each for each in messages.passages(entries) if each.time >= first.time and not each.echo]
        if any(each.entry == first.entry for each in passages):  # of one minute, part may be covered
            passages = passages[[each.entry for each in passages].index(first.entry) :]
        if any(each.role == messages.USER and not commits.asks_to_close(each) for each in passages):
            found = Activity(passages, messages.last_model(content))
            yield Abandoned(header.session, path, hive.git.resolve(f"{tip}:{path}"), ended, found)


def is_unchanged(hive: Hive, session: Abandoned) -> bool:
    return hive.git.resolve(f"{history.MAIN}:{session.path}") == session.blob


def _by_this_node(hive: Hive) -> tuple[str, ...]:
    return "--fixed-strings", f"--author=<pi@{hive.config.node}>"


def _added(hive: Hive, commit: str, path: str, paths: dict[str, list[str]]) -> tuple[str, list[_Entry]]:
    """The session's id and new entries. A moved, copied, masked or reformatted one is not new."""
    after = _content(hive, commit, [path])
    header = transcripts.header(after) or transcripts.Header("")
    before, copied_until = _content(hive, f"{commit}^", [path]), ""
    if not before:
        before = _content(hive, f"{commit}^", paths[transcripts.name(path)]) + _deleted(
            hive, commit, transcripts.name(path)
        )
        if header.parent:
            before += (original := _content(hive, commit, paths[transcripts.name(header.parent)]))
            copied_until = "" if original else header.forked_at
    entries = map(transcripts.read, messages.new_lines(before, after))
    session = header.session or messages.encodable(transcripts.session_id(path))
    return session, [each for each in entries if str(each.get("timestamp", "")) >= copied_until]


def _content(hive: Hive, commit: str, paths: Iterable[str]) -> bytes:
    blobs = filter(None, (hive.git.resolve(f"{commit}:{path}") for path in paths))
    return b"".join(hive.git.run("cat-file", "blob", blob) for blob in blobs)


def _deleted(hive: Hive, commit: str, name: str) -> bytes:
    for changes in history.changes_by_commit(hive.git, f"-{MOVE_COMMITS}", commit, paths=[layout.SESSIONS]):
        for path, (old, new) in changes.items():
            if old and not new and transcripts.name(path) == name:
                return hive.git.run("cat-file", "blob", old.blob)
    return b""


def _after_close(hive: Hive, entries: list[_Entry], close: str, tip: str, paths: list[str]) -> list[_Entry]:
    """A close covers the transcript as its commit has it, and the rest of the turn that was under way."""
    closed, whole = _content(hive, close, paths), _content(hive, tip, paths)
    if not closed:
        return entries
    later = dropwhile(_continues_turn, map(transcripts.read, messages.new_lines(closed, whole)))
    uncovered = set(map(messages.marks, later))
    return [each for each in entries if messages.marks(each) in uncovered]


def _continues_turn(entry: _Entry) -> bool:
    said = messages.passages([entry])
    return all(each.role != messages.USER or commits.asks_to_close(each) for each in said)


def _after_episode(passages: list[Passage], summaries: Collection[str]) -> list[Passage]:
    """A turn that wrote an episodic line itself was a close too, even if the line has no usable id."""
    start, closing = 0, False
    for index, each in enumerate(passages):
        names_file = each.role == messages.CALL and "episodic-memory.md" in each.text
        wrote = names_file and any(summary and summary in each.text for summary in summaries)
        closing = wrote or (closing and each.role != messages.USER)
        if closing:
            start = index + 1
    return passages[start:]
