"""Merging working memory: concurrent rewrites stand whole, one after the other."""

from __future__ import annotations

from . import lines

DIVIDER = b"<!-- pi-hive: another node rewrote this file at the same time. Its version follows. -->\n"


def rewrites(data: bytes) -> list[bytes]:
    parts = b"".join(lines.split(data)).split(DIVIDER)
    return [part.strip(b"\n") + b"\n" for part in parts if part.strip()]


def merge(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    known = lines.split(base or b"")
    before, mine, other = (
        rewrites(b"".join(lines.split(side, known))) for side in (base or b"", ours, theirs)
    )
    kept = [
        text for text in dict.fromkeys(other + mine) if text not in before or (text in mine and text in other)
    ]
    return (b"\n" + DIVIDER + b"\n").join(kept)


def join(ours: bytes, theirs: bytes) -> bytes:
    """For unrelated histories: a copy that the other side only added to is no second rewrite."""
    shorter, longer = sorted((b"".join(lines.split(side)) for side in (ours, theirs)), key=len)
    return longer if longer.startswith(shorter) else merge(None, ours, theirs)
