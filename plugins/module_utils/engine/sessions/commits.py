"""What history says of sessions: which nodes wrote them, and which commits closed them.

A close marks its commit with a trailer. Format 1 and a user's own skill write no trailer, so the episodic
line that a commit adds is a mark too.
"""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from ..errors import GitError
from ..markdown import episodic
from ..store import files, history, layout
from ..store.history import MAIN, OLDEST_FIRST
from ..store.hive import Hive
from ..store.notes import Cache
from . import messages, transcripts

CLOSED = "Closed-session"
DISTILLED = "Distilled-through"
# These commits bring in transcripts and episodic lines that were written before.
IMPORTS = ("join:", "restore:")
MOST_LINES_OF_A_CLOSE = 3  # more at once is an import, or a file that was put back
DAYS = 14
TRACKED = 100
CLOSE_REQUEST = ["/skill:remember", "Close", "this", "session"]


class SessionCommit(NamedTuple):
    """`distilled` is the commit up to which a checkpoint read; empty for any other commit."""

    id: str
    time: int
    node: str
    imported: bool
    transcripts: list[str]
    closed: list[str]
    episodes: list[tuple[str, str]]  # with no trailer: the session and summary of each line that it added
    distilled: str


class Tracked(NamedTuple):
    """Sizes that a transcript had, or 0."""

    path: str
    closed_at: int = 0  # at its last close
    quiet_at: int = 0  # when it was last found to have no news, which only a new turn can change


class _Noted(NamedTuple):
    """History up to `tip`: all of it, or unless `whole` its last DAYS. `latest` ends with the newest."""

    tip: str = ""
    whole: bool = False
    writers: Mapping[str, str] = {}  # by nodes, one a line: the checksums of their transcripts' names
    latest: Sequence[Tracked] = ()


_NOTED = Cache("catalogue", _Noted(), latest=Tracked)


class Past:
    """pi records no node, so a session's nodes are the authors of its commits."""

    def __init__(self, hive: Hive, *, whole: bool) -> None:
        self._hive, note = hive, _NOTED.read(hive)
        self._note = note if note.whole or not whole else _Noted()
        self._writers = {key: nodes for nodes, keys in self._note.writers.items() for key in keys.split()}
        self.latest = {each.path: each for each in self._note.latest}
        self._turns: dict[str, dict[str, str]] = {}
        with suppress(GitError, OSError):  # the transcripts are worth listing without it
            self._catch_up(whole)

    def nodes(self, path: str) -> list[str]:
        """The one where it began comes first. A transcript that was never committed is this node's."""
        return self._writers.get(_checksum(path), self._hive.config.node).split("\n")

    def node_of(self, path: str, entry: str) -> str:
        """Where the entry with this id was written."""
        nodes = self.nodes(path)
        if len(nodes) == 1:
            return nodes[0]
        if path not in self._turns:
            self._turns[path] = self._read_turns(path)
        return self._turns[path].get(entry, self._hive.config.node)

    def closed_at(self, path: str) -> int:
        return self.latest[path].closed_at if path in self.latest else 0

    def save(self) -> None:
        with suppress(OSError):  # only a cache
            _NOTED.write(self._hive, self._note._replace(latest=list(self.latest.values())[-TRACKED:]))

    def _catch_up(self, whole: bool) -> None:
        hive, note = self._hive, self._note
        tip = (files.read(hive.git_dir, MAIN) or b"").decode(errors="replace").strip() or hive.git.resolve(
            MAIN
        )
        if not tip or tip == note.tip:
            return
        whole = note.whole if note.tip else whole
        since = f"^{note.tip}" if note.tip else "--max-age=0" if whole else f"--since={DAYS}.days"
        self._take_in(read(hive, tip, since))
        writers = defaultdict(list)
        for key, nodes in self._writers.items():
            writers[nodes].append(key)
        self._note = _Noted(tip, whole, {nodes: " ".join(keys) for nodes, keys in writers.items()})
        self.save()

    def _take_in(self, commits: list[SessionCommit]) -> None:
        paths = {transcripts.session_id(path): path for path in self.latest}
        closes = {}
        for commit in commits:
            for path in commit.transcripts:
                known = self._writers.setdefault(key := _checksum(path), commit.node)
                if commit.node not in known.split("\n") and not commit.imported:
                    self._writers[key] = f"{known}\n{commit.node}"
                if not transcripts.is_sub_agent(path) and "\n" not in path:
                    paths[transcripts.session_id(path)] = path
                    self.latest[path] = self.latest.pop(path, Tracked(path))
            for session in filter(None, (session_named(name, paths) for name in commit.closed)):
                closes[paths[session]] = commit.distilled or commit.id
        if closed := [path for path in list(self.latest)[-TRACKED:] if path in closes]:
            asked = os.fsencode("".join(f"{closes[path]}:{path}\n" for path in closed))
            sizes = self._hive.git.text("cat-file", "--batch-check=%(objectsize)", stdin=asked).split("\n")
            for path, size in zip(closed, sizes, strict=True):
                if size.isdigit():
                    self.latest[path] = self.latest[path]._replace(closed_at=int(size))

    def _read_turns(self, path: str) -> dict[str, str]:
        """The node of each entry. Only the last version before each change of node is read."""
        git, found = self._hive.git, dict[str, str]()
        for node, run in groupby(history.log(git, *OLDEST_FIRST, MAIN, paths=[path]), lambda each: each.node):
            data = git.run("cat-file", "blob", f"{list(run)[-1].id}:{path}", ok=(0, 128))
            for entry in re.findall(rb'"id": ?"([^"]*)"', data):
                found.setdefault(entry.decode(errors="replace"), node)
        return found


def read(hive: Hive, *revisions: str) -> list[SessionCommit]:
    """Oldest first, without merges."""
    commits, unmarked = [], {}
    for each in history.log(
        hive.git, *OLDEST_FIRST, *revisions, paths=[layout.SESSIONS, layout.EPISODIC], files=True
    ):
        written = [path for path, new in each.files.items() if new and layout.is_transcript(path)]
        closed, imported = trailer_values(CLOSED, each.body), each.subject.startswith(IMPORTS)
        distilled = next(iter(trailer_values(DISTILLED, each.body)), "")
        commits.append(SessionCommit(each.id, each.time, each.node, imported, written, closed, [], distilled))
        if each.files.get(layout.EPISODIC) and not closed and not imported:
            unmarked[each.id] = commits[-1]
    for commit, added in _added_episodes(hive, unmarked):
        for _, session, summary in added if len(added) <= MOST_LINES_OF_A_CLOSE else ():
            unmarked[commit].closed.append(session)
            unmarked[commit].episodes.append((session, summary))
    return commits


def added_entries(hive: Hive, commit: str, paths: Iterable[str]) -> Iterator[dict[str, Any]]:
    """What a commit added to these transcripts."""
    patch = hive.git.run("diff-tree", "--root", "--text", "--unified=0", commit, "--", *paths)
    return (transcripts.read(row[1:]) for row in patch.split(b"\n") if row.startswith(b"+"))


def session_named(name: str, sessions: Collection[str]) -> str | None:
    """A user's own skill may write only the start of an id."""
    found = transcripts.fitting(name, sessions, transcripts.SHORTEST_ID)
    return found.pop() if len(found) == 1 else None


def asks_to_close(passage: messages.Passage) -> bool:
    """What /remember sends. A user's own skill may commit before the transcript has that turn."""
    return passage.role == messages.USER and passage.text.split(maxsplit=4)[:4] == CLOSE_REQUEST


def trailers(name: str, values: Iterable[str]) -> list[str]:
    return [f"{name}: {value}" for value in values]


def trailer_values(name: str, body: str) -> list[str]:
    return re.findall(rf"(?m)^{name}: (\S+)$", body)


def _added_episodes(hive: Hive, commits: Collection[str]) -> list[tuple[str, Sequence[tuple[str, str, str]]]]:
    if not commits:
        return []
    options = ("--stdin", "--root", "--text", "--unified=0", "--format=%x00%H")
    stdin = "".join(f"{commit}\n" for commit in commits).encode()
    patches = hive.git.text("diff-tree", *options, "--", layout.EPISODIC, stdin=stdin)
    found: list[tuple[str, Sequence[tuple[str, str, str]]]] = []
    for commit, patch in re.findall(r"\0([0-9a-f]{40,})\n([^\0]*)", patches):
        rows = patch.split("\n")
        old, new = ({episodic.fields(row[1:]) for row in rows if row[:1] == sign} for sign in "-+")
        if commit in commits:
            found.append((commit, sorted(filter(None, new - old))))
    return found


def _checksum(path: str) -> str:
    """Short, so that the note reads fast."""
    name = os.fsencode(transcripts.name(path))
    return f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"
