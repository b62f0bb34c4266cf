"""Reading a pack that a transfer left unfinished, which no git command will do without unpacking it.

A pack is a header with a count, that many objects, and a checksum: see `git help gitformat-pack`.
A delta comes after its base, so the objects before the cut make a pack of their own.
"""

import hashlib
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from .git import CHUNK, Git, failure

_HEADER = struct.Struct(">4sII")
_COMMIT, _BLOB, _OFFSET_DELTA, _ID_DELTA = 1, 3, 6, 7
_ID_BYTES = 20
_STEP = 16 * 1024  # most objects are small, and what is read past the end of one is read again


class Whole(NamedTuple):
    """The part before the cut."""

    objects: int = 0
    end: int = _HEADER.size
    has_files: bool = False


def first_commit(file: BinaryIO) -> str:
    """The id of the commit that the pack begins with, which is the one that was asked for; or empty."""
    file.seek(_HEADER.size)
    with suppress(EOFError, zlib.error):
        if _read_kind(file) == _COMMIT:
            data = b"".join(_inflated(file))
            return hashlib.sha1(b"commit %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
    return ""


def whole_part(file: BinaryIO) -> Whole:
    whole = Whole()
    file.seek(0)
    with suppress(EOFError, zlib.error, struct.error):
        _, _, promised = _HEADER.unpack(file.read(_HEADER.size))
        while whole.objects < promised:
            kind = _read_kind(file)
            for _ in _inflated(file):
                pass
            whole = Whole(whole.objects + 1, file.tell(), whole.has_files or kind == _BLOB)
    return whole


def store(git: Git, file: BinaryIO, whole: Whole) -> None:
    """git checks every object, as it would have in the transfer."""
    process = git.start("index-pack", "--stdin", "--fix-thin")
    assert process.stdin
    header = _HEADER.pack(b"PACK", 2, whole.objects)
    checksum = hashlib.sha1(header, usedforsecurity=False)
    file.seek(_HEADER.size)
    with suppress(BrokenPipeError):
        process.stdin.write(header)
        while chunk := file.read(min(CHUNK, whole.end - file.tell())):
            checksum.update(chunk)
            process.stdin.write(chunk)
    complaint = process.communicate(checksum.digest())[1]
    if process.returncode:
        raise failure("index-pack", complaint, process.returncode)


def _read_kind(file: BinaryIO) -> int:
    """Leaves the file at the object's compressed data."""
    kind = (_skip_number(file) >> 4) & 7
    if kind == _OFFSET_DELTA:
        _skip_number(file)
    elif kind == _ID_DELTA:
        _read(file, _ID_BYTES)
    return kind


def _skip_number(file: BinaryIO) -> int:
    """Returns its first byte. The top bit of each says that another follows."""
    first = byte = _read(file, 1)[0]
    while byte & 0x80:
        byte = _read(file, 1)[0]
    return first


def _inflated(file: BinaryIO) -> Iterator[bytes]:
    """Only inflating an object shows where it ends."""
    inflater = zlib.decompressobj()
    while not inflater.eof:
        yield inflater.decompress(_read(file, _STEP))
    file.seek(file.tell() - len(inflater.unused_data))


def _read(file: BinaryIO, most: int) -> bytes:
    if not (data := file.read(most)):
        raise EOFError
    return data
