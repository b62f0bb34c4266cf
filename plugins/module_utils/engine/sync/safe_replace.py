"""Replacing working files while other programs may be writing to them.

A swap has a slot of three files. SLOT.new is the staged content and SLOT.json says what it replaces.
SLOT.old keeps the displaced file, which a writer may still have open, until nothing more can arrive in it.
The inodes of these files show whether a killed swap was done.
A late write to a binary file, such as a database, cannot be merged, so one that is in use is left alone.
"""

from __future__ import annotations

import errno
import fcntl
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..secrets.masks import Masks
from ..sessions import transcripts
from ..store import files, layout, lines, notes
from ..store.files import Summary, Version
from ..store.git import blob_id
from ..store.history import Entry
from ..store.hive import Hive

GRACE_SECONDS = 2  # for a writer that has looked up the path but not yet opened it
GRACE_WITHOUT_LEASES = 3600
_HERE, _EXCHANGE = -100, 2  # AT_FDCWD and RENAME_EXCHANGE, which Python does not offer
IN_USE = "a program has it open, or left a journal beside it; it syncs once that program has closed it"
_JOURNALS = ("-wal", "-journal", ".wal")  # SQLite's two, and DuckDB's
_COMPANIONS = (*_JOURNALS, "-shm")


class LateWrite(NamedTuple):
    """A displaced file changed from `base` (None if unknown) to `now`."""

    path: str
    base: Version | None
    now: Version


class _Swap(NamedTuple):
    """`size` and `blob` describe what the displaced file held when it was last read."""

    path: str = ""
    step: str = ""
    time: float = 0
    size: int = 0
    blob: str = ""

    def having(self, seen: Summary | None) -> _Swap:
        return self._replace(size=seen.size, blob=seen.blob) if seen else self


class Swaps:
    def __init__(self, hive: Hive, masks: Masks) -> None:
        self._hive, self._masks = hive, masks
        self._folder = hive.state_path("swaps")
        os.makedirs(self._folder, exist_ok=True)

    def replace(
        self, path: str, seen: Version | Summary | None, new: Version | Entry | None, step: str = ""
    ) -> None:
        """Put `new`, unmasked, where `seen` was read. `step` names the larger update, for `done`."""
        seen = files.summarise(seen) if isinstance(seen, Version) else seen
        root, slot = self._hive.root, os.path.join(self._folder, f"{time.time_ns():x}")
        target = os.path.join(root, path)
        if blocker := files.obstacle(root, path):
            raise OSError(errno.ENOTDIR, f"{blocker} is in the way: it is not a real folder")
        # A deletion has no staged file to show whether it was done, and can simply be done again.
        record = _Swap(path, step if new else "", time.time()).having(seen)
        try:
            if new:
                chunks = [new.data] if isinstance(new, Version) else self._hive.blobs.chunks(new.blob)
                if self._masks.of(path):
                    chunks = [self._masks.unmask(b"".join(chunks), path)]
                _stage(slot + ".new", new.mode, chunks, path, target)
            self._note(slot).write(self._hive, record)
            if new:
                if carried := _put(slot, record, target):
                    self._note(slot).write(self._hive, carried)
            else:
                os.rename(target, slot + ".old")
                if not layout.is_transcript(path):  # a running pi expects its folder to stay
                    with suppress(OSError):
                        os.removedirs(os.path.dirname(target))
        except OSError:
            if os.path.lexists(slot + ".new"):
                _discard(slot)
            raise

    def done(self, step: str) -> set[str]:
        """The paths that `step` has already swapped."""
        return {record.path for _, record in self._finished() if record.step == step}

    def late_writes(self) -> Iterator[LateWrite]:
        """What reached displaced files after their swap. The caller folds each in before taking the next."""
        for slot, record in self._finished():
            quiet = _is_quiet(slot + ".old", time.time() - record.time)
            name = os.path.basename(slot) + ".old"
            found = files.summary(self._folder, name)
            if found and found.blob != record.blob and (now := files.version(self._folder, name)):
                yield LateWrite(record.path, self._base(record, now), now)
                self._note(slot).write(
                    self._hive, record._replace(time=time.time()).having(files.summarise(now))
                )
            elif quiet or not found:
                _discard(slot)

    def _note(self, slot: str) -> notes.State[_Swap]:
        return notes.State(f"swaps/{os.path.basename(slot)}", _Swap())

    def _base(self, record: _Swap, now: Version) -> Version | None:
        if blob_id(start := now.data[: record.size]) == record.blob:
            return Version(now.mode, start)
        if record.blob and self._hive.git.succeeds("cat-file", "-e", record.blob):
            return Version(now.mode, self._hive.blobs.read(record.blob))
        return None

    def _finished(self) -> Iterator[tuple[str, _Swap]]:
        for name in sorted({name.partition(".")[0] for name in os.listdir(self._folder)}):
            slot = os.path.join(self._folder, name)
            record = self._note(slot).read(self._hive)
            if record.path and _was_done(slot, os.path.join(self._hive.root, record.path)):
                with suppress(FileNotFoundError):
                    os.unlink(slot + ".new")
                yield slot, record
            else:
                _discard(slot)


def _stage(staged: str, mode: str, chunks: Iterable[bytes], path: str, target: str) -> None:
    if mode == layout.LINK:
        if not (destination := b"".join(chunks)) or b"\0" in destination:
            raise OSError(errno.EINVAL, "it is a link with no usable target")
        os.symlink(destination, staged)
        return
    runnable, end = mode == layout.RUNNABLE, b""
    with open(os.open(staged, os.O_WRONLY | os.O_CREAT, 0o777 if runnable else 0o666), "wb") as file:
        if os.path.isfile(target) and not os.path.islink(target):
            plain = os.stat(target).st_mode & 0o666
            os.chmod(staged, plain | (plain & 0o444) >> 2 if runnable else plain)
        for chunk in chunks:
            file.write(chunk)
            if layout.is_transcript(path):  # keep the last whole line in sight
                end = end[end.rfind(b"\n", 0, max(end.rfind(b"\n"), 0)) + 1 :] + chunk
        file.flush()
        os.fdatasync(file.fileno())  # or a power cut leaves an empty file, which reads as an edit
    # `pi --continue` takes the transcript with the newest mtime.
    if end and (written := transcripts.last_time(end)):
        os.utime(staged, (time.time(), min(written, time.time())))


def _put(slot: str, record: _Swap, target: str) -> _Swap | None:
    """Returns the new record, if it carried fresh appends over."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isdir(target) and not os.path.islink(target):
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    with suppress(FileExistsError):
        os.link(slot + ".new", target, follow_symlinks=False)  # unlike a rename, it overwrites nothing
        os.unlink(slot + ".new")
        return None
    displace, path = _displacer(slot, target), record.path
    grows = layout.is_transcript(path) or (layout.is_memory(path) and path != layout.WORKING)
    if not (record.blob and grows) or os.path.islink(target) or os.path.islink(slot + ".new"):
        displace()
        return None
    # Carrying fresh appends over at the last moment keeps them ahead of those that follow the swap.
    with open(target, "rb") as old, open(slot + ".new", "ab") as new:
        tail = old.read() if files.hash_start(old, record.size) == record.blob else b""
        new.write(tail)
        new.flush()
        displace()
        if not tail:
            return None
        old.seek(0)
        size = record.size + len(tail)
        return record._replace(size=size, blob=files.hash_start(old, size))


def _displacer(slot: str, target: str) -> Callable[[], None]:
    """Prepares a function that moves SLOT.new to `target`, and whatever is there just then to SLOT.old."""
    import ctypes

    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    new, old = slot + ".new", slot + ".old"
    os.link(new, old, follow_symlinks=False)

    def displace() -> None:
        if renameat2 and not renameat2(_HERE, os.fsencode(old), _HERE, os.fsencode(target), _EXCHANGE):
            os.unlink(new)
            return
        # This file system cannot exchange two files. A save by rename between the last two steps is lost.
        os.unlink(old)
        os.link(target, old, follow_symlinks=False)
        os.rename(new, target)

    return displace


def _was_done(slot: str, target: str) -> bool:
    new, old = _inode(slot + ".new"), _inode(slot + ".old")
    return not new or old not in (0, new, _inode(target))


def _inode(path: str) -> int:
    return os.lstat(path).st_ino if os.path.lexists(path) else 0


def _is_quiet(displaced: str, age: float) -> bool:
    """Whether nobody can still write to the file."""
    if abs(age) < GRACE_SECONDS:
        return False
    if os.path.islink(displaced):
        return True
    busy = is_open(displaced)
    return abs(age) > GRACE_WITHOUT_LEASES if busy is None else not busy


def _discard(slot: str) -> None:
    for suffix in (".json", ".json.tmp", ".old", ".new"):
        with suppress(FileNotFoundError):
            os.unlink(slot + suffix)


def is_open(file: str, *, reading_counts: bool = False) -> bool | None:
    """Whether some process can write to the file; None if the file system cannot say.

    The kernel refuses a read lease while a file is open for writing, and a write lease while it is open.
    """
    try:
        with open(file, "rb") as stream:
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease sends SIGIO, which kills
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_WRLCK if reading_counts else fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


def database_of(root: str, path: str) -> str:
    """The binary file whose journal `path` is; empty if it is no journal."""
    names = (path.removesuffix(suffix) for suffix in _COMPANIONS if path.endswith(suffix))
    return next((name for name in names if _may_be_binary(root, name)), "")


def has_journal(root: str, path: str) -> bool:
    """One with something to replay: SQLite may keep a journal that it has emptied or zeroed."""
    return any(_start(root, path + suffix)[:8].strip(b"\0") for suffix in _JOURNALS)


def consistent_version(root: str, path: str, limit: float) -> Version | None:
    """Like files.version, but raises OSError for a binary file that is in use."""
    full, before = os.path.join(root, path), _stamp(root, path)
    seen = files.version(root, path, limit)
    binary = seen and not layout.is_transcript(path) and not lines.is_text(seen.data)
    if binary and (has_journal(root, path) or is_open(full) or _stamp(root, path) != before):
        raise OSError(errno.EBUSY, IN_USE)
    return seen


def check_unused(root: str, path: str) -> None:
    """Raises OSError if replacing `path` would pull a binary file, or its journal, from under a program."""
    database = database_of(root, path)
    if layout.is_transcript(path) or (not database and lines.is_text(_start(root, path))):
        return
    if is_open(os.path.join(root, database or path), reading_counts=True) or has_journal(root, path):
        raise OSError(errno.EBUSY, IN_USE)


def _may_be_binary(root: str, path: str) -> bool:
    """A new database is empty until its first commit."""
    start = _start(root, path)
    return os.path.isfile(os.path.join(root, path)) and not (start and lines.is_text(start))


def _start(root: str, path: str) -> bytes:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), open(os.open(os.path.join(root, path), flags), "rb") as file:
        return file.read(8000) or b""
    return b""


def _stamp(root: str, path: str) -> int:
    with suppress(OSError):
        return os.lstat(os.path.join(root, path)).st_mtime_ns
    return 0
