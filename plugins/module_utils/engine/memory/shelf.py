"""Finding and reading the files of memory and sessions."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..care.conflicts import open_conflicts
from ..errors import UsageError
from ..rules import layout, lines
from ..store import files
from ..store.hive import Hive

LISTED = 10


def decode(data: bytes | None) -> str:
    """Clean text that `encode` turns back without loss, even where the bytes are not UTF-8."""
    return lines.clean(data or b"").decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def text(hive: Hive, path: str) -> str:
    return decode(files.read(hive.root, path))


def working_versions(hive: Hive) -> dict[str, str]:
    """Working memory by path, with each version that a merge displaced to conflicts/."""
    copies = (conflict.copy for conflict in open_conflicts(hive) if conflict.path == layout.WORKING)
    return {path: text(hive, path) for path in (layout.WORKING, *copies)}


def walk(hive: Hive, folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each plain file under `folder`, by its path in the hive. Links are not followed."""
    try:
        entries = list(os.scandir(os.path.join(hive.root, folder)))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if entry.is_file(follow_symlinks=False):
            yield f"{folder}/{entry.name}", entry
        elif entry.is_dir(follow_symlinks=False) and entry.name != ".git":
            yield from walk(hive, f"{folder}/{entry.name}")


def session_id(path: str) -> str:
    """pi names a transcript TIME_ID.jsonl."""
    return path.rpartition("/")[2].removesuffix(".jsonl").split("_", 1)[-1]


def transcript(hive: Hive, wanted: str) -> str | None:
    """The transcript with this id or path, or the only one whose id starts so."""
    paths = [path for path, _ in walk(hive, layout.SESSIONS) if wanted in path and layout.is_transcript(path)]
    found = [path for path in paths if wanted in (path, session_id(path))]
    found = found or [path for path in paths if session_id(path).startswith(wanted)]
    if len(found) > 1:
        listed = "\n  ".join(sorted(found)[-LISTED:])
        raise UsageError(f"{wanted!r} fits {len(found)} sessions. Give the whole id, or a path:\n  {listed}")
    return found[0] if found else None
