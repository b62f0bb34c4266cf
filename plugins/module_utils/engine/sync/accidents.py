"""Telling an accident from an edit: which files are precious, and how much they may lose in one step."""

import re
from collections import Counter
from collections.abc import Mapping

from ..sessions import transcripts
from ..store import layout, lines

MOST_TRANSCRIPTS_DELETED = 10
LEAST_KEPT = 0.25
REWRITTEN = (layout.AGENTS, layout.WORKING)  # any new text is an edit, but no text is not

_WORD = rb"[\w\x80-\xff]+"


def is_precious(path: str) -> bool:
    return can_be_wiped(path) or layout.is_transcript(path)


def can_be_wiped(path: str) -> bool:
    """A transcript cannot: it gets back any entry that it loses."""
    return path in layout.CORE_FILES or layout.is_diary(path)


def deletions(deleted: Mapping[str, lines.Loader]) -> set[str]:
    """Those of the files, deleted at once, that need --allow-deletes."""
    sessions = {path for path, load in deleted.items() if transcripts.is_session(path, load)}
    # Without the record of a forgetting, a node that was off could bring the text back.
    records = {path for path in deleted if path.startswith(layout.FORGOTTEN + "/")}
    others = records | {path for path in deleted if can_be_wiped(path)}
    return others | sessions if len(sessions) > MOST_TRANSCRIPTS_DELETED else others


def moved(lost: Mapping[str, lines.Loader], arrived: Mapping[str, lines.Loader]) -> set[str]:
    """Those of the `lost` files whose text, or for a transcript whose name, is in the files that arrived.

    git and forget read their own files in one place only, so those cannot move.
    """
    names = {transcripts.name(path) for path in arrived if layout.is_transcript(path) and path not in lost}
    found = {path for path in lost if layout.is_transcript(path) and transcripts.name(path) in names}
    movable = [path for path in lost.keys() - found if not path.startswith((*layout.RULE_FILES, layout.HIVE))]
    present = {line for load in arrived.values() for line in _lines(load())} if movable else set()
    return found | {path for path in movable if (text := _lines(lost[path]())) and text <= present}


def _lines(data: bytes) -> set[int]:
    """As hashes, because a transcript can be huge."""
    return {hash(line.strip()) for line in lines.clean(data).split(b"\n") if line.strip()}


def is_wiped(path: str, old: bytes, new: bytes) -> bool:
    """Whether a precious file was emptied, or lost three quarters of itself.

    Words count, not lines, so that sorting, wrapping or indenting a file loses nothing.
    """
    if not can_be_wiped(path) or new.startswith(old) or _is_blank(old):
        return False
    if _is_blank(new):
        return True
    if path in REWRITTEN:
        return False
    lost = set(old.splitlines()) - {b"", *new.splitlines()}
    if all(line.startswith(b"#") for line in lost):  # a starter's title gives way to real text
        return False
    shrank = len(new) <= LEAST_KEPT * len(old)
    return shrank or (len(lost) > 1 and _share_of_words_kept(old.lower(), new.lower()) <= LEAST_KEPT)


def is_remnant(old: bytes, new: bytes) -> bool:
    """Whether `new` has nothing of its own: it is blank, or `old` cut short."""
    return _is_blank(new) or old.startswith(new.rstrip(b"\0"))


def _is_blank(data: bytes) -> bool:
    """A power cut can leave NULs, and an editor a byte order mark."""
    return not re.search(rb"[^\s\0\xef\xbb\xbf]", data)


def _share_of_words_kept(old: bytes, new: bytes) -> float:
    before, after = (Counter(re.findall(_WORD, data)) for data in (old, new))
    whole, kept = (
        sum(len(word) * count for word, count in part.items()) for part in (before, before & after)
    )
    return kept / whole if whole else 1
