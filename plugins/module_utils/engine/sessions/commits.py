"""The commits that changed transcripts, and the sessions that each of them closed.

A close marks its commit with a trailer. Format 1 and a user's own skill write no trailer, so the episodic
line that a commit adds is a mark too.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..markdown import episodic
from ..store import layout
from ..store.git import unpack
from ..store.hive import Hive
from . import messages

CLOSED = "Closed-session"
DISTILLED = "Distilled-through"
# These commits bring in transcripts and episodic lines that were written before.
IMPORTS = ("join:", "restore:")
MOST_LINES_OF_A_CLOSE = 3  # more at once is an import, or a file that was put back
SHORTEST_ID = 8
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


def read(hive: Hive, *revisions: str) -> list[SessionCommit]:
    """Oldest first, without merges."""
    options = ("--reverse", "--topo-order", "--full-history", "--no-merges", "--no-renames", "--root", "-z")
    shown = ("--name-only", "--diff-filter=d", "--format=/%H %ct %an%n%s%n%b", "--ignore-missing")
    listing = hive.git.run("log", *options, *shown, *revisions, "--", layout.SESSIONS, layout.EPISODIC)
    commits: list[SessionCommit] = []
    unmarked = {}
    for field in unpack(listing):
        path = field.removeprefix("\n")
        if field.startswith("/"):  # no path does
            commits.append(_commit(field[1:]))
        elif layout.is_transcript(path):
            commits[-1].transcripts.append(path)
        elif path == layout.EPISODIC and not (commits[-1].closed or commits[-1].imported):
            unmarked[commits[-1].id] = commits[-1]
    for commit, added in _added_episodes(hive, unmarked):
        for _, session, summary in added if len(added) <= MOST_LINES_OF_A_CLOSE else ():
            unmarked[commit].closed.append(session)
            unmarked[commit].episodes.append((session, summary))
    return commits


def session_named(name: str, sessions: Collection[str]) -> str | None:
    """A user's own skill may write only the start of an id."""
    if name in sessions:
        return name
    found = [each for each in sessions if len(name) >= SHORTEST_ID and each.startswith(name)]
    return found[0] if len(found) == 1 else None


def asks_to_close(passage: messages.Passage) -> bool:
    """What /remember sends. A user's own skill may commit before the transcript has that turn."""
    return passage.role == messages.USER and passage.text.split(maxsplit=4)[:4] == CLOSE_REQUEST


def trailers(name: str, values: Iterable[str]) -> list[str]:
    return [f"{name}: {value}" for value in values]


def trailer_values(name: str, body: str) -> list[str]:
    return re.findall(rf"(?m)^{name}: (\S+)$", body)


def _commit(text: str) -> SessionCommit:
    first, subject, body = text.split("\n", 2)
    commit, seconds, node = first.split(" ", 2)
    closed, distilled = trailer_values(CLOSED, body), "".join(trailer_values(DISTILLED, body)[:1])
    return SessionCommit(commit, int(seconds), node, subject.startswith(IMPORTS), [], closed, [], distilled)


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
