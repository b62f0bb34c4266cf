"""A day's diary: the entries that close writes, and a merge that keeps each whole and once."""

import re

from ..store import layout, lines

SEPARATOR = b"\n---\n\n"
_NAME = re.compile(r"(\d{4})-?(\d\d)-?(\d\d).*\.md")
_HEADING = re.compile(r"^## (\d{4}-\d\d-\d\d \d\d:\d\d) \| (.+) \| (\S+)\s*$", re.MULTILINE)
_SEPARATOR = SEPARATOR.decode()


def merge(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """Entry by entry. Text that was written by hand belongs to the entry above it, if there is one."""
    known = lines.split(base or b"")
    return _merge(_entries(known), *(_entries(lines.split(side, known)) for side in (ours, theirs)))


def join(ours: bytes, theirs: bytes) -> bytes:
    """For two diaries from unrelated histories, whose common opening is one text, copied."""
    mine, other = lines.split(ours), lines.split(theirs)
    opening = _entries(lines.common_prefix(mine, other))
    # What two of close's entries happen to begin with is no copy.
    return _merge([entry for entry in opening if not _heading(entry)], _entries(mine), _entries(other))


def _merge(before: list[bytes], mine: list[bytes], other: list[bytes]) -> bytes:
    from . import alignment

    to_mine, to_other = (
        alignment.match_rest(
            list(map(_heading, before)), list(map(_heading, side)), alignment.match(before, side)
        )
        for side in (mine, other)
    )
    added = (
        alignment.additions(side, kept, lambda _: False)
        for side, kept in ((mine, to_mine), (other, to_other))
    )
    both = alignment.match_rest(next(added), next(added), {})
    if mine and other and not any(map(_heading, (mine[0], other[0]))) and (not before or _heading(before[0])):
        both[0] = 0
    merged = []
    for row in alignment.union((len(mine), len(other)), to_mine, to_other, both):
        old = b"" if row.base is None else before[row.base]
        if row.ours is not None and row.theirs is not None:
            merged.append(_merge_entry(old, mine[row.ours], other[row.theirs]))
        elif row.pick(mine, other) != old:
            merged.append(row.pick(mine, other))
    return SEPARATOR.join(merged)


def _merge_entry(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Corrections merge by line. What each side appended stays in one piece."""
    if ours in (base, theirs) or theirs == base:
        return ours if theirs == base else theirs
    (my_body, mine), (their_body, other) = (_body_and_addition(base, side) for side in (ours, theirs))
    from . import alignment

    body = alignment.merge_lines(base, my_body, their_body)
    if mine.strip().startswith(other.strip() + b"\n") or not other.strip():
        return body + mine
    if (other.strip() + b"\n").startswith(mine.strip() + b"\n") or not mine.strip():
        return body + other
    if len(my_body) < len(base) <= len(their_body):  # it replaces the old ending
        mine, other = other, mine
    return body + other + (b"" if base else SEPARATOR) + mine


def _body_and_addition(base: bytes, side: bytes) -> tuple[bytes, bytes]:
    from . import alignment

    if side.startswith(base):
        return base, side[len(base) :]
    old, new = base.splitlines(keepends=True), side.splitlines(keepends=True)
    pairs = alignment.match(old, new)
    last = max((at for at in pairs if not lines.is_layout(old[at])), default=-1)
    while last + 1 in pairs and pairs[last + 1] == pairs.get(last, -1) + 1:
        last += 1
    cut = pairs.get(last, -1) + 1
    return b"".join(new[:cut]), b"".join(new[cut:])


def _entries(rows: list[bytes]) -> list[bytes]:
    """Cut only where close began an entry: a rule, or a heading that code quotes, is part of the text."""
    entries: list[list[bytes]] = [[]]
    fence = b""
    for row in rows:
        if _heading(row) and b"".join(entries[-1][-3:]) == SEPARATOR and not fence:
            del entries[-1][-3:]
            entries.append([])
        fence = lines.fence_after(row, fence)
        entries[-1].append(row)
    return [b"".join(entry) for entry in entries if entry]


def _heading(entry: bytes) -> bytes:
    """The first line, if close wrote it."""
    first = entry[: entry.find(b"\n")]
    return first if first.startswith(b"## ") and _HEADING.match(first.decode(errors="replace")) else b""


def path(time: str) -> str:
    return f"{layout.DIARY}/{time[:10].replace('-', '')}.md"


def day(name: str) -> str:
    """The date in a diary's file name; empty for any other file."""
    match = _NAME.fullmatch(name.rpartition("/")[2])
    return "-".join(match.groups()) if match else ""


def entry(time: str, node: str, session: str, text: str) -> str:
    return f"## {time} | {node} | {session}\n\n{text}\n"


def append(old: str, new: str) -> str:
    if not old.strip():
        return new
    return (old if old.endswith("\n") else old + "\n") + _SEPARATOR + new


def holds(old: str, session: str, text: str) -> bool:
    return f" | {session}\n\n{text}\n" in old + "\n"


def last_heading(text: str) -> tuple[str, str, str] | None:
    """The time, node and session id of the entry that `text` ends in, if close wrote that entry."""
    found = _HEADING.findall(text)
    return found[-1] if found else None


def tail(data: bytes, size: int) -> bytes:
    """At most the last `size` bytes, from the start of a line where one falls among them."""
    kept = data[len(data) - size :]
    return kept.partition(b"\n")[2] or kept.decode(errors="ignore").encode()
