"""Three-way union of sequences, at linear cost however often their members repeat."""

import gc
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

from ..store import lines

T = TypeVar("T")
Keys = Sequence[Hashable]
# Positions in one sequence, by the position of the same member in another.
Pairs = dict[int, int]


class Row(NamedTuple):
    """One member's position in each version. None where a version lacks it."""

    base: int | None
    ours: int | None
    theirs: int | None

    @property
    def deleted(self) -> bool:
        return self.base is not None and None in self

    def pick(self, ours: Sequence[T], theirs: Sequence[T]) -> T:
        return theirs[self.theirs] if self.theirs is not None else ours[self.ours or 0]


def match(old: Keys, new: Keys) -> Pairs:
    """Pair equal members. Those that stand once in each are sure, and tell the repeated ones apart."""
    pairs: Pairs = {}
    taken = [False] * len(new)

    def extend(at: int, to: int, step: int) -> None:
        while 0 <= at < len(old) and 0 <= to < len(new) and at not in pairs and not taken[to]:
            if old[at] != new[to]:
                return
            pairs[at] = to
            taken[to] = True
            at, to = at + step, to + step

    extend(0, 0, 1)
    if len(pairs) in (len(old), len(new)):
        return pairs
    sure = _once_in_each(old, new)
    for at, to in sure.items():
        extend(at, to, 1)
    for at, to in chain(sure.items(), [(len(old), len(new))]):
        extend(at - 1, to - 1, -1)
    return match_rest(old, new, pairs)


def _once_in_each(old: Keys, new: Keys) -> Pairs:
    before = Counter(old)
    places: dict[Hashable, int | None] = {}
    for to, key in enumerate(new):
        places[key] = None if key in places else to
    found = ((at, places.get(key)) for at, key in enumerate(old) if before[key] == 1)
    return {at: to for at, to in found if to is not None}


def match_rest(old: Keys, new: Keys, pairs: Pairs) -> Pairs:
    """Add the members that `pairs` left over, in order. A key of None pairs with nothing."""
    partners = _inverse(pairs, len(new))
    waiting: dict[Hashable, deque[int]] = {}
    for to, key in enumerate(new):
        if partners[to] is None and key is not None:
            waiting.setdefault(key, deque()).append(to)
    rest = {at: waiting[key].popleft() for at, key in enumerate(old) if at not in pairs and waiting.get(key)}
    return pairs | rest


def additions(side: Keys, kept: Pairs, is_layout: Callable[[int], bool]) -> list[Hashable]:
    """A key for each member that a side added, and None for the others.

    Blank lines and rules all look alike, so the key of one includes the next member that has words.
    """
    old = _inverse(kept, len(side))
    keys: list[Hashable] = []
    following: Hashable = None
    for at in reversed(range(len(side))):
        following = following if is_layout(at) else side[at]
        keys.append((side[at], following) if old[at] is None else None)
    return keys[::-1]


def union(sizes: tuple[int, int], to_ours: Pairs, to_theirs: Pairs, added_by_both: Pairs) -> list[Row]:
    """Every member of either side, in order. `added_by_both` pairs ours with theirs.

    What one side alone has stays behind its neighbour there; at one place, theirs come first.
    """
    mine = [
        Row(base, at, added_by_both.get(at) if base is None else to_theirs.get(base))
        for at, base in enumerate(_inverse(to_ours, sizes[0]))
    ]
    shared = {row.theirs: row for row in mine}
    other = [shared.get(at) or Row(base, None, at) for at, base in enumerate(_inverse(to_theirs, sizes[1]))]
    behind: dict[Row | None, list[Row]] = {None: []}
    for side in (other, mine):
        neighbour = None
        for row in side:
            if row.ours is None or row.theirs is None:
                behind.setdefault(neighbour, []).append(row)
            else:
                neighbour = row
    rows = behind[None]
    for row in mine if _is_reordered(mine) and not _is_reordered(other) else other:
        if row.ours is not None and row.theirs is not None:
            rows += [row, *behind.get(row, ())]
    return rows


def _inverse(pairs: Pairs, size: int) -> list[int | None]:
    """Each position's partner. A list, because a dict of every line outgrows the processor's cache."""
    partners: list[int | None] = [None] * size
    for at, to in pairs.items():
        partners[to] = at
    return partners


def _is_reordered(side: list[Row]) -> bool:
    return any(a > b for a, b in pairwise(row.base for row in side if row.base is not None))


@contextmanager
def collector_paused() -> Iterator[None]:
    """A merge makes several objects a line, and no cycles. Python would scan them all again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@collector_paused()
def merge_lines(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    before = lines.split(base or b"")
    other = lines.split(theirs, before)
    mine = lines.split(ours, other + before)
    to_mine, to_other = match(before, mine), match(before, other)
    both = match_rest(
        additions(mine, to_mine, lambda at: lines.is_layout(mine[at])),
        additions(other, to_other, lambda at: lines.is_layout(other[at])),
        {},
    )
    rows = union((len(mine), len(other)), to_mine, to_other, both)
    return b"".join(row.pick(mine, other) for row in rows if not row.deleted)
