"""Reading part of a transcript on disk: its ends, its header, and what the extension noted in it."""

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..store.hive import Hive
from . import messages, transcripts
from .project import canonical
from .transcripts import Header

# How far from a place a name or a message is looked for. A stored system prompt comes before the first.
END_BYTES = 1024 * 1024
LINE_BYTES = 64 * END_BYTES  # a message may hold images
START_BYTES = 64 * 1024
RECORD = "pi-hive"


class Record(NamedTuple):
    """Where a session began. `cwd` is as the shell spelled it, and `root` is the top of the repo.

    `program` says that pi had no terminal interface. Earlier releases recorded the first two, or nothing.
    """

    home: str = ""
    cwd: str = ""
    project: str = ""
    root: str = ""
    program: bool = False


def header(hive: Hive, path: str) -> Header:
    """A transcript that has lost its header goes by its file name."""
    found = transcripts.header(next(lines(hive, path), b"")) or Header("")
    return found._replace(session=found.session or messages.encodable(transcripts.session_id(path)))


def record(hive: Hive, path: str) -> Record:
    """The extension writes it before a session's first turn. In a fork it follows the copied turns."""
    session, _, _, parent = header(hive, path)
    for entry in custom_entries(hive, path, RECORD, whole=bool(parent)):
        data = entry.get("data")
        if isinstance(data, dict) and data.get("session") == session:
            home, cwd, project, root = (_text(data.get(name)) for name in ("home", "cwd", "project", "root"))
            return Record(home, cwd, canonical(project), root, data.get("program") is True)
    return Record()


def custom_entries(hive: Hive, path: str, kind: str, *, whole: bool) -> Iterator[dict[str, Any]]:
    """Without `whole`, only those near the start."""
    with suppress(OSError, ValueError), open(os.path.join(hive.root, path), "rb", opener=_plain_file) as file:
        if whole:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
                yield from custom_entries_in(text, kind)
        else:
            yield from custom_entries_in(file.read(START_BYTES), kind)


def custom_entries_in(text: bytes | mmap.mmap, kind: str) -> Iterator[dict[str, Any]]:
    """Only the lines that name the kind are parsed."""
    end = 0
    while (found := text.find(f'"{kind}"'.encode(), end)) >= 0:
        newline = text.find(b"\n", found)
        end = newline if newline >= 0 else len(text)
        entry = transcripts.read(text[text.rfind(b"\n", 0, found) + 1 : end])
        if (entry.get("type"), entry.get("customType")) == ("custom", kind):
            yield entry


def lines(hive: Hive, path: str, start: int = 0) -> Iterator[bytes]:
    with suppress(OSError), open(os.path.join(hive.root, path), "rb", opener=_plain_file) as file:
        file.seek(start)
        while file.tell() < start + END_BYTES and (line := file.readline(LINE_BYTES)):
            if line.strip(b"\xef\xbb\xbf \t\r\n"):
                yield line


def tail(hive: Hive, path: str, size: int) -> bytes:
    with suppress(OSError), open(f"{hive.root}/{path}", "rb", buffering=0, opener=_plain_file) as file:
        return os.pread(file.fileno(), size, max(0, file.seek(0, os.SEEK_END) - size))
    return b""


def _plain_file(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _text(value: object) -> str:
    return messages.encodable(value) if isinstance(value, str) and "\0" not in value else ""
