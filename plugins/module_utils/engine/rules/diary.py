"""Merging a day's diary: both additions, each whole and once."""

from __future__ import annotations

from . import lines

SEPARATOR = b"\n---\n\n"
_RULE = b"---\n"


def merge(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    before = lines.split(base or b"")
    my_body, mine = _body_and_addition(before, lines.split(ours, before))
    their_body, other = _body_and_addition(before, lines.split(theirs, before))
    if _words(other) in _words(mine):
        mine, other = [], mine
    known = {_words(entry) for entry in _entries(other)}
    fresh = [] if _words(mine) in _words(other) else [e for e in _entries(mine) if _words(e) not in known]
    addition = b"".join(line for entry in fresh for line in entry)
    if base is None and addition and not addition.lstrip().startswith(_RULE):
        addition = SEPARATOR + addition
    return b"".join(lines.union(before, my_body, their_body) + other) + addition


def join(ours: bytes, theirs: bytes) -> bytes:
    """For two diaries from unrelated histories, whose common opening is one text, copied."""
    opening = b"".join(lines.common_prefix(lines.split(ours), lines.split(theirs)))
    return merge(opening or None, ours, theirs)


def _body_and_addition(base: list[bytes], side: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    cut = len(side) - len(lines.edit(base, side).added.get(len(base), []))
    return side[:cut], side[cut:]


def _entries(addition: list[bytes]) -> list[list[bytes]]:
    """Cut before each separator, and before the blank line that leads it."""
    entries: list[list[bytes]] = [[]]
    for line in addition:
        if line == _RULE:
            entries.append([entries[-1].pop()] if entries[-1][-1:] == [b"\n"] else [])
        entries[-1].append(line)
    return [entry for entry in entries if entry]


def _words(entry: list[bytes]) -> bytes:
    """The text without layout, framed so that `in` matches whole lines only."""
    return b"\n" + b"".join(line for line in entry if not lines.is_layout(line))
