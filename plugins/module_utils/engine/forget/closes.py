"""Reading from history which entries and lines of memory are a forgotten session's."""

import os
import re
from collections.abc import Iterable
from functools import cached_property

from ..errors import GitError
from ..markdown import working_memory
from ..secrets.scanner import MARKER, spellings
from ..sessions import commits, transcripts
from ..store import files, layout, lines
from ..store.history import Commit
from ..store.hive import Hive
from .fingerprints import digest
from .forgotten_sessions import BLANK_OR_RULE, SHORTEST_QUOTE, Sessions, closes, is_unique, quote

_WRITER = re.compile(rb"(?m)^(?:Closed-session|Remembered-by): (\S+)$")
_TRAILER = re.compile(rb"(?m)^[A-Z][\w-]+: \S+(?: [0-9a-f]{40})*\n")
_KIND_AND_TIME = re.compile(rb"((?:session|checkpoint|remember): )?.*?( \([\d :-]{16}\))?$", re.MULTILINE)
_OWN_SUBJECT = re.compile(rb"sync: \d+ files? from \S+$", re.MULTILINE)
_TEMPLATE = set(working_memory.fill("").encode().split(b"\n")) | {working_memory.DIVIDER.strip()}


class Closes:
    """Fills `sessions` from commits, which come parents first. `commits` are those that closed one."""

    def __init__(self, hive: Hive, sessions: Sessions) -> None:
        self._hive, self._sessions = hive, sessions
        self.commits: set[str] = set()
        self._is_forgotten: dict[bytes, bool] = {}  # by id: whether the transcript that was written last is
        self._written: set[bytes] = set()

    def read(self, found: Iterable[Commit]) -> None:
        for commit in found if self._sessions else ():
            if len(commit.parents) < 2:  # a merge only repeats what its parents added
                self._read_transcripts(commit)
                self._read_memory(commit)
        if self._written:
            self._quote_diaries()

    def _read_transcripts(self, commit: Commit) -> None:
        written: dict[bytes, bool] = {}
        for path, entry in commit.changes.items():
            if entry and layout.is_transcript(path) and self._sessions.ids.found_in(os.fsencode(path)):
                session, is_theirs = os.fsencode(transcripts.session_id(path)), self._sessions.named_by(path)
                written[session] = is_theirs or written.get(session, False)
                if is_theirs:
                    self._sessions.add_entries(self._hive.blobs.read(entry.blob))
        self._is_forgotten |= written

    def _read_memory(self, commit: Commit) -> None:
        """A close marks its commit. One by a user's own skill is known by the episodic line that it adds."""
        if not (paths := [path for path, entry in commit.changes.items() if entry and "memory/" in path]):
            return
        message = self._hive.blobs.read(commit.id).partition(b"\n\n")[2]
        writers = _WRITER.findall(message)
        is_close = any(map(self._is_theirs, writers))
        others = [each for each in writers if is_close and not self._sessions.ids.has(each)]
        for path in paths:
            if path.endswith(layout.EPISODIC) or f"{layout.DIARY}/" in path:
                grew = self._read_closes(commit, path, others)
                is_import = os.fsdecode(message).startswith(commits.IMPORTS)
                is_close |= grew and path == layout.EPISODIC and not writers and not is_import
        if is_close:
            self.commits.add(commit.id)
            for path in {layout.SEMANTIC, layout.WORKING}.intersection(paths):
                old, new = (lines.clean(data).split(b"\n") for data in self._versions(commit, path))
                rows = (row for row in set(new) - _TEMPLATE if not lines.is_layout(row))
                self._add_quotes(set(map(quote, rows)) - set(map(quote, old)))

    def _read_closes(self, commit: Commit, path: str, others: list[bytes]) -> bool:
        """Returns whether the commit added one of theirs, as opposed to editing one or importing many.

        Only an entry's first version counts: lines that are appended to the day later are not part of it.
        """
        sessions, data, grew = self._sessions, self._content(commit.id, path), False
        for session in (*filter(self._is_theirs, sessions.ids.found_in(data)), *others):
            if (found := closes(session, data)).keys() <= sessions.lines:
                continue
            old = self._versions(commit, path)[0]
            before = closes(session, old)
            for key in found.keys() - before.keys():
                rows = set(found[key]) - set(BLANK_OR_RULE)
                sessions.lines |= {key, *map(digest, rows)}
                sessions.others.add([session] if session in others else [])
                self._written |= rows
            is_few = data.count(b"\n") - old.count(b"\n") <= commits.MOST_LINES_OF_A_CLOSE
            grew |= len(found) > len(before) and is_few
        return grew

    def _quote_diaries(self) -> None:
        """A line that the rest of memory has too, such as a heading, is not theirs alone."""
        written = {row for row in self._written if len(row) >= SHORTEST_QUOTE}
        for path, _ in files.walk(self._hive.root, "memory"):
            rest = self._sessions.without_closes(files.read(self._hive.root, path) or b"")
            written = {row for row in written if row not in rest}
        self._add_quotes(written)
        self._written = set()

    def _add_quotes(self, rows: Iterable[bytes]) -> None:
        for row in rows:
            if not row.endswith(MARKER) or len(row) > SHORTEST_QUOTE:
                self._sessions.quotes.add({row, *spellings(row.decode(errors="replace"))})

    def _is_theirs(self, session: bytes) -> bool:
        """A close names only an id. It belongs to the session of that id which was written last."""
        if not self._sessions.ids.has(session):
            return False
        return is_unique(session) or self._is_forgotten.get(session, session not in self._ids_in_use)

    @cached_property
    def _ids_in_use(self) -> set[bytes]:
        paths = (path for path, _ in files.walk(self._hive.root, layout.SESSIONS))
        return {os.fsencode(transcripts.session_id(p)) for p in paths if not self._sessions.named_by(p)}

    def _versions(self, commit: Commit, path: str) -> tuple[bytes, bytes]:
        """Before the commit, and after it."""
        return self._content(f"{commit.id}^", path), self._content(commit.id, path)

    def _content(self, commit: str, path: str) -> bytes:
        try:
            return self._hive.blobs.read(f"{commit}:{path}") if "\n" not in path else b""
        except GitError:
            return b""


def without_summary(message: bytes) -> bytes:
    """The message of a commit that closed a session, with its kind, its time and its trailers."""
    if _OWN_SUBJECT.match(message) and not _WRITER.search(message):
        return message
    subject, _, body = message.partition(b"\n")
    subject = _KIND_AND_TIME.sub(rb"\1" + MARKER + rb"\2", subject, count=1)
    trailers = b"".join(_TRAILER.findall(body))
    return subject + b"\n" + (b"\n" + trailers if trailers else b"")
