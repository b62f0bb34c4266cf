"""Union by line: both sides' additions kept, both sides' deletions honoured."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

BOM = b"\xef\xbb\xbf"


def is_text(data: bytes) -> bool:
    return b"\0" not in data[:8000]  # git's own test


def clean(data: bytes) -> bytes:
    """With plain line ends and no BOM. One lands mid-file when a file is appended to another."""
    plain = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return plain.removeprefix(BOM).replace(b"\n" + BOM, b"\n")


def split(data: bytes, base: Iterable[bytes] = ()) -> list[bytes]:
    """Clean lines, each ending in a newline. One that differs from `base` in trailing space is no change."""
    known = {form: line for line in base for form in (line.rstrip(), line)}
    found = (line + b"\n" for line in clean(data).splitlines())
    return [known.get(line) or known.get(line.rstrip(), line) for line in found]


def is_layout(line: bytes) -> bool:
    """A blank line, rule or code fence: it says nothing, so it may repeat."""
    return not line.strip(b" \t\n-=*_|:>") or line.lstrip().startswith(b"```")


def common_prefix(one: list[bytes], other: list[bytes]) -> list[bytes]:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differing, len(other))]


class Edit(NamedTuple):
    """Base lines dropped, by index, and lines added, by the index of the base line that they precede."""

    dropped: set[int]
    added: dict[int, list[bytes]]


def edit(base: list[bytes], side: list[bytes]) -> Edit:
    from difflib import SequenceMatcher

    start = len(common_prefix(base, side))
    found = Edit(set(), {})
    for tag, a, b, c, d in SequenceMatcher(None, base[start:], side[start:]).get_opcodes():
        if tag != "equal":
            found.dropped.update(range(start + a, start + b))
            found.added[start + b] = side[start + c : start + d]
    return found


def merge(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    before = split(base or b"")
    other = split(theirs, before)
    mine = split(ours, other + before)
    return b"".join(union(_shared(mine, other) if base is None else before, mine, other))


def union(base: list[bytes], ours: list[bytes], theirs: list[bytes]) -> list[bytes]:
    mine, other = edit(base, ours), edit(base, theirs)
    dropped = mine.dropped | other.dropped
    # Counting, not position, decides whether a line stays: it may have moved on either side.
    wanted = _wanted(Counter(base), Counter(ours), Counter(theirs))
    wanted.subtract(line for index, line in enumerate(base) if index not in dropped)
    merged = []
    for index in range(len(base) + 1):
        for added in (other.added.get(index, []), mine.added.get(index, [])):
            merged += _take(
                added, wanted, repeats=added is not other.added.get(index) and index in other.added
            )
        if index < len(base) and index not in dropped:
            merged.append(base[index])
    # Each side may have dropped a different copy of a repeated line.
    return merged + [line for line in dict.fromkeys(base) if not is_layout(line) for _ in range(wanted[line])]


def _wanted(base: Counter[bytes], ours: Counter[bytes], theirs: Counter[bytes]) -> Counter[bytes]:
    """How often each line belongs in the result. A change that both sides made counts once."""
    wanted: Counter[bytes] = Counter()
    for line in ours | theirs:
        changes = (0, ours[line] - base[line], theirs[line] - base[line])
        wanted[line] = base[line] + max(changes) + min(changes)
    return wanted


def _take(added: list[bytes], wanted: Counter[bytes], repeats: bool) -> list[bytes]:
    """The added lines that are still wanted. With `repeats`, layout that frames nothing new is left out."""
    taken = []
    for line in added:
        if is_layout(line) or wanted[line] > 0:
            wanted[line] -= 1
            taken.append(line)
    return [] if repeats and all(map(is_layout, taken)) else taken


def _shared(ours: list[bytes], theirs: list[bytes]) -> list[bytes]:
    """A stand-in base for two files with no common ancestor."""
    dropped = edit(ours, theirs).dropped
    return [line for index, line in enumerate(ours) if index not in dropped and not is_layout(line)]
