"""Finding and listing sessions. Only the two ends of a transcript are read, and no search index."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..errors import UsageError
from ..store import files, layout
from ..store.git import unpack
from ..store.history import MAIN
from ..store.hive import Hive
from ..store.notes import Note
from . import messages, transcripts

LISTED = 10
TITLE_CHARACTERS = 100
# How far from either end a name or the first message is looked for. A stored system prompt comes first.
END_BYTES = 1024 * 1024
# `recent` takes the last written of the transcripts that were begun last.
RECENTLY_BEGUN, RECENTLY_WRITTEN = 300, 30


class Session(NamedTuple):
    """`node` is where it began. `date` is its last activity and `started` its first, in UTC to the minute."""

    session: str
    node: str
    date: str
    cwd: str
    title: str
    closed: bool
    path: str
    started: str


class Header(NamedTuple):
    session: str
    cwd: str


def paths(hive: Hive) -> list[str]:
    """Every transcript, those of sub-agents included."""
    return [path for path, _ in files.walk(hive.root, layout.SESSIONS) if layout.is_transcript(path)]


def newest(hive: Hive, among: Iterable[str]) -> Iterator[Session]:
    """These transcripts by last activity, newest first. Each is described only when it is asked for."""
    # An id stands between two bars. Parsing each line would take ten times as long.
    fields = (files.read(hive.root, layout.EPISODIC) or b"").split(b"|")
    closed, nodes = set(map(bytes.strip, fields)), Nodes(hive)
    for time, path in sorted(((_last_time(hive, path), path) for path in among), reverse=True):
        if time:  # an empty file is no session
            session, cwd = header(hive, path)
            started, title = _beginning(hive, path)
            node, date = nodes.of(path), messages.minute(messages.encodable(time))
            yield Session(session, node, date, cwd, title, session.encode() in closed, path, started or date)


def recent(hive: Hive) -> Iterator[Session]:
    """The newest sessions, without those of sub-agents, at a cost that suits every prompt.

    pi's file names start with the time, and sync dates a file by its last entry, so few files are opened.
    """
    top = os.path.join(hive.root, layout.SESSIONS)
    begun: list[tuple[str, str]] = []
    with suppress(OSError):
        for folder in (each for each in os.scandir(top) if each.is_dir(follow_symlinks=False)):
            oldest = begun[0][0] if len(begun) == RECENTLY_BEGUN else ""
            names = [name for name in os.listdir(folder) if name > oldest and name.endswith(".jsonl")]
            begun += [(name, folder.name) for name in sorted(names)[-RECENTLY_BEGUN:]]
            begun = sorted(begun)[-RECENTLY_BEGUN:]
    written = []
    for name, inside in begun:
        with suppress(OSError):
            written.append((os.lstat(f"{top}/{inside}/{name}").st_mtime, name, inside))
    last = sorted(written)[-RECENTLY_WRITTEN:]
    return newest(hive, [f"{layout.SESSIONS}/{inside}/{name}" for _, name, inside in last])


def transcript(hive: Hive, wanted: str) -> str | None:
    """The transcript with this id or path, or the only one whose id starts so."""
    every = paths(hive)
    if wanted in every:
        return wanted
    found = {path: wanted for path in every if wanted in path and header(hive, path).session == wanted}
    if not found:
        ids = {path: header(hive, path).session for path in every}
        found = (
            {path: name for path, name in ids.items() if name == wanted}
            or {path: name for path, name in ids.items() if name.startswith(wanted)}
            or {path: name for path, name in ids.items() if session_id(path).startswith(wanted)}
        )
    if (count := len(set(found.values()))) > 1:
        listed = "\n  ".join(sorted(found)[-LISTED:])
        raise UsageError(f"{wanted!r} fits {count} sessions. Give the whole id, or a path:\n  {listed}")
    return max(found, key=lambda path: _last_time(hive, path), default=None)  # of two copies, the newer


def session_id(path: str) -> str:
    """The id in a name such as pi's TIME_ID.jsonl. Sub-agents name their files otherwise: see `header`."""
    return path.rpartition("/")[2].removesuffix(".jsonl").split("_", 1)[-1]


def header(hive: Hive, path: str) -> Header:
    """A transcript that has lost its header goes by its file name."""
    first = transcripts.read(next(_first_lines(hive, path), b""))
    fields = first if first.get("type") == "session" else {}
    return Header(
        messages.encodable(fields.get("id") or session_id(path)), messages.encodable(fields.get("cwd") or "")
    )


def forked_from(hive: Hive, path: str) -> str:
    """The original's path on the node where the fork was made; empty for any other session."""
    return messages.encodable(
        transcripts.read(next(_first_lines(hive, path), b"")).get("parentSession") or ""
    )


class _Origins(NamedTuple):
    """For each node, the fingerprints of the transcripts that it added to history up to `tip`."""

    tip: str = ""
    added: Mapping[str, str] = {}


_ORIGINS = Note("session-origins", _Origins())


class Nodes:
    """Which node began each session. pi does not record it, so it is the author of the first commit."""

    def __init__(self, hive: Hive) -> None:
        self._hive, self._current = hive, False
        self._tip, added = _ORIGINS.read(hive)
        self._nodes = {mark: node for node, marks in added.items() for mark in str(marks).split()}

    def of(self, path: str) -> str:
        """A transcript that was never committed is this node's."""
        mark = _fingerprint(path)
        if mark not in self._nodes and not self._current:
            self._read_history()
        return self._nodes.get(mark) or self._hive.config.node

    def _read_history(self) -> None:
        self._current, tip = True, self._hive.git.resolve(MAIN)
        if not tip or tip == self._tip:
            return
        options = ("--reverse", "--topo-order", "--no-merges", "--no-renames", "--ignore-missing", "--root")
        shown = ("--diff-filter=A", "-z", "--name-only", "--format=/%an")
        seen = [f"^{self._tip}"] if self._tip else []
        nodes, author = self._nodes, ""
        for field in unpack(self._hive.git.run("log", *options, *shown, tip, *seen, "--")):
            if field.startswith("/"):  # no path does
                author = field[1:]
            elif layout.is_transcript(path := field.removeprefix("\n")):
                nodes.setdefault(_fingerprint(path), author)
        added = {node: " ".join(m for m in nodes if nodes[m] == node) for node in set(nodes.values())}
        with suppress(OSError):  # only a cache: two writers at once or a full disk cost one more look
            _ORIGINS.write(self._hive, _Origins(tip, added))


def _fingerprint(path: str) -> str:
    """Short, so that the note reads fast, and the same after a move to another project's folder."""
    name = os.fsencode(path.split("/", 2)[-1])
    return f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"


def _beginning(hive: Hive, path: str) -> tuple[str, str]:
    """When the user first wrote, and the session's name or else those first words."""
    head = (line for line in _first_lines(hive, path) if b'"user"' in line or b'"session_info"' in line)
    time = title = ""
    for each in messages.passages(map(transcripts.read, head)):
        title = title or each.text
        if each.role == messages.USER:
            time = each.time
            break
    tail = _tail(hive, path, END_BYTES)
    if (found := tail.rfind(b'"session_info"')) >= 0:
        entry = transcripts.read(tail[tail.rfind(b"\n", 0, found) + 1 :].partition(b"\n")[0])
        title = messages.encodable(entry.get("name") or "") or title
    words = " ".join(title[: 10 * TITLE_CHARACTERS].split())
    title = "".join(filter(str.isprintable, words))
    return time, title if len(title) <= TITLE_CHARACTERS else title[: TITLE_CHARACTERS - 1] + "…"


def _last_time(hive: Hive, path: str) -> str:
    for size in (4096, 64 * 1024, END_BYTES, 64 * END_BYTES):  # one line may hold an image
        tail = _tail(hive, path, size)
        for line in reversed(tail.split(b"\n")[len(tail) == size :]):
            if line and isinstance(time := transcripts.read(line).get("timestamp"), str):
                return time
        if len(tail) < size:
            break
    return ""


def _first_lines(hive: Hive, path: str) -> Iterator[bytes]:
    with suppress(OSError), open(f"{hive.root}/{path}", "rb", opener=_plain_file) as file:
        while file.tell() < END_BYTES and (line := file.readline(64 * END_BYTES)):
            if line.strip(b"\xef\xbb\xbf \t\r\n"):
                yield line


def _tail(hive: Hive, path: str, size: int) -> bytes:
    with suppress(OSError), open(f"{hive.root}/{path}", "rb", buffering=0, opener=_plain_file) as file:
        return os.pread(file.fileno(), size, max(0, file.seek(0, os.SEEK_END) - size))
    return b""


def _plain_file(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
