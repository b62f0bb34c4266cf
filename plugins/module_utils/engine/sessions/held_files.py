"""Files in the agent directory that changed while a private session ran a tool. They stay home until shared.

A watch begins before the tool runs, and lists the files that had changed by then. Whatever else has changed
is held while the watch lasts, and for good once it ends or its pi is gone.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..secrets.masks import Masks
from ..store import files, history, layout
from ..store.git import blob_id, unpack
from ..store.hive import Hive
from ..store.notes import State
from .private import short_hash


class _Held(NamedTuple):
    """`paths` are hashes. By `blobs` a copy is known, or a file that was renamed.

    `watches` has the stamps from before the tool ran, by a name that begins with pi's process id.
    It ends in "-memory" where the user has agreed to what the tool writes to memory.
    """

    paths: Sequence[str] = ()
    blobs: Sequence[str] = ()
    watches: Mapping[str, Sequence[str]] = {}

    def has(self, path: str, blob: str) -> bool:
        original = layout.original(path)
        return blob in self.blobs or any(short_hash(each) in self.paths for each in (path, original))


_HELD = State("private-files", _Held())


def watch(hive: Hive, name: str) -> None:
    stamps = [_stamp(hive, path) for path in _changed(hive)]
    _HELD.change(hive, lambda note: note._replace(watches={name: stamps, **note.watches}))


def end_watch(hive: Hive, name: str) -> list[str]:
    """Returns the paths that are held because of it."""
    before = _HELD.read(hive).watches.get(name)
    paths = [] if before is None else [path for path in _changed(hive) if _is_new(hive, path, name, before)]
    blobs = {_blob(hive, path) for path in paths} - {""}

    def ended(note: _Held) -> _Held:
        others = {key: stamps for key, stamps in note.watches.items() if key != name}
        return _Held(sorted({*note.paths, *map(short_hash, paths)}), sorted({*note.blobs, *blobs}), others)

    _HELD.change(hive, ended)
    return paths


def holds(hive: Hive, path: str, data: bytes) -> bool:
    """Ask after reading `data`, since a watch may begin at any moment."""
    note = _HELD.read(hive)
    if not _is_watched(path) or not any(note):
        return False
    if note.has(path, blob_id(data)):
        _HELD.change(hive, lambda now: now._replace(paths=sorted({*now.paths, short_hash(path)})))
        return True
    return any(_is_new(hive, path, *each) for each in note.watches.items())


def settle(hive: Hive) -> None:
    """End the watches of each pi that is gone, and free the paths that were deleted or put back."""
    note = _HELD.read(hive)
    if note.paths:
        free = set(note.paths) - set(map(short_hash, _changed(hive)))
        _HELD.change(hive, lambda now: now._replace(paths=sorted(set(now.paths) - free)))
    for name in note.watches:
        if not os.path.exists(f"/proc/{name.partition('-')[0]}"):
            end_watch(hive, name)


def listed(hive: Hive) -> list[str]:
    settle(hive)
    note = _HELD.read(hive)
    changed = _changed(hive) if note.paths or note.blobs else []
    return [path for path in changed if note.has(path, _blob(hive, path))]


def held_now(hive: Hive) -> list[str]:
    """Markdown counts while a private tool still runs. Other files may be large, so they go by name."""
    note = _HELD.read(hive)

    def is_held(path: str) -> bool:
        if _is_markdown(path):
            return holds(hive, path, files.read(hive.root, path) or b"")
        return note.has(path, "")

    return list(filter(is_held, _changed(hive))) if any(note) else []


def as_shared(hive: Hive) -> dict[str, str]:
    """Each file that is held just now. One in Markdown has the text that the other nodes have of it."""
    return {
        path: _published(hive, path).decode(errors="replace") if _is_markdown(path) else ""
        for path in held_now(hive)
    }


def shared_text(hive: Hive, path: str) -> str:
    """A file's text for a model whose words travel: without a change that is held."""
    data = files.read(hive.root, path)
    return files.decode(_published(hive, path) if data and holds(hive, path, data) else data)


def _published(hive: Hive, path: str) -> bytes:
    entry = history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN), path).get(path)
    return Masks(hive).unmask(hive.blobs.read(entry.blob), path) if entry else b""


def release(hive: Hive, top: str) -> list[str]:
    """Release the held files at or under a path in the hive, and return them."""
    held = listed(hive)
    paths = [path for path in held if top in (".", path, *layout.parents(path))]
    rest, blobs = sorted(map(short_hash, set(held) - set(paths))), {_blob(hive, path) for path in paths}
    if paths:
        _HELD.change(hive, lambda note: _Held(rest, sorted(set(note.blobs) - blobs), note.watches))
    return paths


def _is_new(hive: Hive, path: str, watch_name: str, before: Sequence[str]) -> bool:
    is_agreed = watch_name.endswith("-memory") and layout.is_memory(path)
    return not is_agreed and _stamp(hive, path) not in before


def _is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")


def _is_watched(path: str) -> bool:
    """Transcripts have a rule of their own, and the engine writes its own files."""
    return path.partition("/")[0] not in (layout.SESSIONS, layout.HIVE)


def _changed(hive: Hive) -> list[str]:
    """All that the remote may lack. A commit made by hand must not make a private change look old."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    head = hive.git.resolve("HEAD")
    published = history.merge_base(hive.git, head, hive.git.resolve(history.REMOTE_MAIN))
    found = list(history.diff(hive.git, published, head)) if head != published else []
    for row in unpack(hive.git.run("status", *options, env={"GIT_OPTIONAL_LOCKS": "0"})):
        path = row[3:]  # a nested repo is listed as one folder
        found += (
            [each for each, _ in files.walk(hive.root, path[:-1], links=True)] if path[-1] == "/" else [path]
        )
    return [
        path
        for path in dict.fromkeys(found)
        if _is_watched(path) and os.path.lexists(os.path.join(hive.root, path))
    ]


def _stamp(hive: Hive, path: str) -> str:
    with suppress(OSError):
        found = os.lstat(os.path.join(hive.root, path))
        return short_hash(f"{path}\0{found.st_ctime_ns} {found.st_size} {found.st_ino}")
    return ""


def _blob(hive: Hive, path: str) -> str:
    with suppress(OSError):
        found = files.summary(hive.root, path)
        return found.blob if found and found.size else ""
    return ""
