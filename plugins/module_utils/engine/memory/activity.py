"""What this node's own sessions added since its last checkpoint, according to history.

Reading commits, not files, tells pulled entries from local ones, and gives text with its secrets masked.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import dropwhile
from typing import Any

from ..sessions import catalogue, commits, messages, transcripts
from ..sessions.commits import SessionCommit
from ..sessions.messages import Passage
from ..store import history, layout, notes
from ..store.hive import Hive

REACH_SECONDS = 24 * 3600
MOVE_COMMITS = 50  # a sync may come between the deletion and the addition that make up a move

_Entry = dict[str, Any]


def since_checkpoint(hive: Hive, tip: str) -> dict[str, list[Passage]]:
    """New passages by session id. A session is left out unless someone spoke in it."""
    own = _own_commits(hive, tip)
    if not own:
        return {}
    paths: dict[str, list[str]] = defaultdict(list)
    for path in catalogue.paths(hive):
        paths[transcripts.name(path)].append(path)
    added: dict[str, list[_Entry]] = defaultdict(list)
    names = {}
    for commit in own:
        for path in commit.transcripts:
            session, entries = _added(hive, commit.id, path, paths)
            added[session] += entries
            names[session] = transcripts.name(path)
            paths[transcripts.name(path)] += {path} - {*paths[transcripts.name(path)]}
    # A session may have been closed on any node, and the last checkpoint may have run in mid-close.
    recent = commits.read(hive, f"--max-age={min(each.time for each in own) - REACH_SECONDS}", tip)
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
            found[session] = [each for each in passages if not each.echo]
    return found


def _own_commits(hive: Hive, tip: str) -> list[SessionCommit]:
    """The last checkpoint's commit says how far it read, so the node-local note may be lost."""
    own = ("--fixed-strings", f"--author=<pi@{hive.config.node}>")
    last = hive.git.text("log", "-1", *own, f"--grep={commits.DISTILLED}: ", "--format=%b", tip, "--")
    note = notes.CHECKPOINT.read(hive)
    read = [f"^{each}" for each in (*commits.trailer_values(commits.DISTILLED, last), note.through) if each]
    # A node that takes up checkpoints late must not distil all its past. Failed runs keep their reach.
    reach = f"--max-age={int(note.since or time.time()) - REACH_SECONDS}"
    return [each for each in commits.read(hive, *own, tip, *(read or [reach])) if not each.imported]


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
