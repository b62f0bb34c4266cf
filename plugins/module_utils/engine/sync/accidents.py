"""Telling an accident from an edit: which files are precious, and how much they may lose in one step."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from ..store import layout

MOST_TRANSCRIPTS_DELETED = 10
LEAST_KEPT = 0.25
REWRITTEN = (layout.AGENTS, layout.WORKING)  # any new text is an edit, but no text is not

_WORD = rb"[\w\x80-\xff]+"
_ENTRY = rb'"timestamp": ?"[^"]*"'  # outlasts masking, and pi's rewrite of an old transcript


def is_precious(path: str) -> bool:
    return path in layout.CORE_FILES or layout.is_diary(path) or layout.is_transcript(path)


def deletions(deleted: Collection[str], added: Collection[str]) -> set[str]:
    """Those of the paths, deleted at once, that need --allow-deletes. A moved transcript is not deleted."""
    moved = {path.rpartition("/")[2] for path in added if layout.is_transcript(path)}
    transcripts = set(filter(layout.is_transcript, deleted))
    gone = {path for path in transcripts if path.rpartition("/")[2] not in moved}
    # Without the record of a forgetting, a node that was off could bring the text back.
    records = {path for path in deleted if path.startswith(layout.FORGOTTEN + "/")}
    others = records | set(filter(is_precious, deleted)) - transcripts
    return others | gone if len(gone) > MOST_TRANSCRIPTS_DELETED else others


def is_wiped(path: str, old: bytes, new: bytes) -> bool:
    """Whether a precious file was emptied, or lost three quarters of itself.

    Words count, not lines, so that sorting, wrapping or indenting a file loses nothing.
    """
    if not is_precious(path) or new.startswith(old) or _is_blank(old):
        return False
    if _is_blank(new):
        return True
    if path in REWRITTEN:
        return False
    if layout.is_transcript(path):
        return len(new) <= LEAST_KEPT * len(old) or _share_kept(_ENTRY, old, new) <= LEAST_KEPT
    lost = set(old.splitlines()) - {b"", *new.splitlines()}
    if all(line.startswith(b"#") for line in lost):  # a starter's title gives way to real text
        return False
    shrank = len(new) <= LEAST_KEPT * len(old)
    return shrank or (len(lost) > 1 and _share_kept(_WORD, old.lower(), new.lower()) <= LEAST_KEPT)


def is_remnant(old: bytes, new: bytes) -> bool:
    """Whether `new` has nothing of its own: it is blank, or `old` cut short."""
    return _is_blank(new) or old.startswith(new.rstrip(b"\0"))


def _is_blank(data: bytes) -> bool:
    """A power cut can leave NULs, and an editor a byte order mark."""
    return not re.search(rb"[^\s\0\xef\xbb\xbf]", data)


def _share_kept(pattern: bytes, old: bytes, new: bytes) -> float:
    before, after = (Counter(re.findall(pattern, data)) for data in (old, new))
    whole, kept = (
        sum(len(word) * count for word, count in part.items()) for part in (before, before & after)
    )
    return kept / whole if whole else 1
