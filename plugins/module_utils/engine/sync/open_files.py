"""Files that another program is using.

Text can be merged with what a program writes late. A binary file, such as a database, cannot, and may be
incomplete without the journal beside it. So sync leaves it alone, in both directions, while it is in use.
"""

import errno
import fcntl
import os
import signal
from contextlib import suppress

from ..store import files, layout, lines
from ..store.files import Version

IN_USE = "a program has it open, or left a journal beside it; it syncs once that program has closed it"
_JOURNALS = ("-wal", "-journal", ".wal")  # SQLite's two, and DuckDB's
_COMPANIONS = (*_JOURNALS, "-shm")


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
