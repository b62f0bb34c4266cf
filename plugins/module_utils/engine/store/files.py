"""Reading working files as git sees them, never through a link."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

from . import layout, lines
from .git import CHUNK, blob_id, blob_id_of


class Version(NamedTuple):
    """A file's git mode and content. A link's content is its target."""

    mode: str
    data: bytes


class Summary(NamedTuple):
    mode: str
    blob: str
    size: int


def summarise(found: Version | None) -> Summary | None:
    return Summary(found.mode, blob_id(found.data), len(found.data)) if found else None


def obstacle(root: str, path: str) -> str:
    """The file or link that stands where `path` needs a folder; empty if there is none."""
    for folder in layout.parents(path):
        try:
            if not stat.S_ISDIR(os.lstat(os.path.join(root, folder)).st_mode):
                return folder
        except FileNotFoundError:
            break
    return ""


def version(root: str, path: str, limit: float = float("inf")) -> Version | None:
    """None where no file or link is. Raises OSError for a special file, or one over `limit` bytes."""
    with _opened(root, path) as (mode, size, stream):
        if mode and mode != layout.LINK and size > limit:
            raise OSError(errno.EFBIG, too_large(limit))
        return Version(mode, stream.read()) if mode else None


def summary(root: str, path: str) -> Summary | None:
    """Like `version`, without holding the file in memory."""
    with _opened(root, path) as (mode, size, stream):
        return Summary(mode, hash_start(stream, size), size) if mode else None


def hash_start(stream: BinaryIO, size: int) -> str:
    """The blob id of the next `size` bytes."""
    return blob_id_of((stream.read(min(CHUNK, size - done)) for done in range(0, size, CHUNK)), size)


@contextmanager
def _opened(root: str, path: str) -> Iterator[tuple[str, int, BinaryIO]]:
    """The git mode, the size and the content. The mode is empty where no file or link is."""
    full, mode, size = os.path.join(root, path), "", 0
    stream: BinaryIO = io.BytesIO()
    with suppress(FileNotFoundError):
        found = None if obstacle(root, path) else os.lstat(full)
        if found and stat.S_ISLNK(found.st_mode):
            target = os.fsencode(os.readlink(full))
            mode, size, stream = layout.LINK, len(target), io.BytesIO(target)
        elif found and stat.S_ISREG(found.st_mode):
            stream = os.fdopen(os.open(full, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")
            mode, size = layout.RUNNABLE if found.st_mode & stat.S_IXUSR else layout.FILE, found.st_size
        elif found and not stat.S_ISDIR(found.st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
    with stream:
        yield mode, size, stream


def read(root: str, path: str) -> bytes | None:
    """A regular file's content."""
    found = version(root, path)
    return found.data if found and found.mode != layout.LINK else None


def too_large(limit: float) -> str:
    return f"it is over the size limit of {limit / 2**20:g} MB; move it away or raise the limit"


def decode(data: bytes | None) -> str:
    """Clean text that `encode` turns back without loss, even where the bytes are not UTF-8."""
    return lines.clean(data or b"").decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def text(root: str, path: str) -> str:
    return decode(read(root, path))


def walk(root: str, folder: str, *, links: bool = False) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each plain file under `folder`, and with `links` each link, by its path in the hive."""
    if layout.is_too_deep(folder + "/"):
        return
    try:
        entries = list(os.scandir(os.path.join(root, folder)))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if entry.is_file(follow_symlinks=False) or (links and entry.is_symlink()):
            yield f"{folder}/{entry.name}", entry
        elif entry.is_dir(follow_symlinks=False) and entry.name != ".git":
            yield from walk(root, f"{folder}/{entry.name}", links=links)


def replace(
    file: str, data: bytes, *, scratch: str = "", mode: int | None = None, durable: bool = False
) -> None:
    """Write a file whole: a kill leaves the old content or the new. With `durable`, so does a power cut.

    `scratch` is where it is written first, for a folder in which a leftover would do harm.
    """
    scratch = scratch or f"{file}.tmp"
    os.makedirs(os.path.dirname(file), exist_ok=True)
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
    with open(os.open(scratch, flags, 0o666 if mode is None else mode), "wb") as stream:
        if mode is not None:
            os.fchmod(stream.fileno(), mode)
        stream.write(data)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())
    os.replace(scratch, file)


def remove(path: str) -> None:
    """A file, a link or a whole folder, if it is there."""
    import shutil

    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        os.unlink(path)
