"""pi's transcripts: a header line, then entries that form a tree by `id` and `parentId`."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from .lines import BOM


class _Entry(NamedTuple):
    line: bytes
    key: str | bytes
    parent: str
    time: str


# By id; a line without one is its own key.
_Entries = dict[str | bytes, _Entry]
_HEADER = "\0header"


def read(line: bytes) -> dict[str, Any]:
    """An entry's fields; none for a line that is torn or damaged."""
    try:
        fields = json.loads(line.removeprefix(BOM).decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def whole_lines(data: bytes) -> bytes:
    return data[: data.rfind(b"\n") + 1]


def finish(data: bytes) -> bytes:
    """With a newline after a last entry that lacks nothing else."""
    return data + b"\n" if read(data[data.rfind(b"\n") + 1 :]) else data


def has_header(data: bytes) -> bool:
    return _first(data).get("type") == "session"


def is_orphan(data: bytes) -> bool:
    """What pi leaves when it appends to a transcript that was deleted under it."""
    return "parentId" in _first(data) and not has_header(data)


def last_time(data: bytes) -> float | None:
    """When the last whole entry was written, in epoch seconds."""
    from datetime import datetime

    end = data.rfind(b"\n")
    stamp = _entry(data[data.rfind(b"\n", 0, max(end, 0)) + 1 : end + 1]).time
    try:
        return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()
    except ValueError:
        return None


def merge(base: bytes | None, ours: bytes, theirs: bytes) -> bytes | None:
    """Every entry once, parents first, the newest branch last. None if both sides changed one entry."""
    sides = [finish(side) for side in (base or b"", ours, theirs)]
    parse = cache(_entry)  # most lines are on all three sides
    before, mine, other = (_entries(whole_lines(side), parse) for side in sides)
    merged = dict(other)
    for key, entry in mine.items():
        if key not in other or other[key] == before.get(key):
            merged[key] = entry
        elif entry != before.get(key) and read(entry.line) != read(other[key].line):
            return None
    old_tail, *tails = (side[side.rfind(b"\n") + 1 :] for side in sides)
    unfinished = tails[1] if tails[0] == old_tail else tails[0]
    return b"".join(entry.line for entry in _ordered(merged)) + unfinished


def _ordered(entries: _Entries) -> list[_Entry]:
    order: _Entries = {key: entry for key, entry in entries.items() if key == _HEADER}
    for entry in entries.values():
        order.update(_lineage(entry, entries, order))
    tree = [entry for entry in order.values() if entry.time and entry.key != _HEADER]
    if not tree:
        return list(order.values())
    # pi continues the branch that ends on the last line. After a clock change a child may be the older.
    tip = max(reversed(tree), key=lambda entry: entry.time)
    for entry in tree:
        tip = entry if entry.parent == tip.key else tip
    branch = _lineage(tip, entries, {})
    shared = {key: entry for key, entry in order.items() if key not in branch}
    for entry in list(shared.values()):
        shared.update(_lineage(entries.get(entry.parent), entries, shared))
    return sorted(order.values(), key=lambda entry: entry.key not in shared)


def _lineage(entry: _Entry | None, entries: _Entries, known: _Entries) -> _Entries:
    """The entry and its ancestors that are not yet `known`, oldest first."""
    chain: _Entries = {}
    while entry and entry.key not in known and entry.key not in chain:
        chain[entry.key] = entry
        entry = entries.get(entry.parent)
    return dict(reversed(chain.items()))


def _entries(data: bytes, parse: Callable[[bytes], _Entry]) -> _Entries:
    entries: _Entries = {}
    for line in filter(bytes.strip, data.split(b"\n")):
        entry = parse(line + b"\n")
        if entries.get(entry.key, entry) != entry:  # an id used twice: keep both
            entry = entry._replace(key=entry.line)
        entries[entry.key] = entry
    return entries


def _entry(line: bytes) -> _Entry:
    fields = read(line)
    key = _HEADER if fields.get("type") == "session" else str(fields.get("id") or "") or line
    return _Entry(line, key, str(fields.get("parentId") or ""), str(fields.get("timestamp") or ""))


def _first(data: bytes) -> dict[str, Any]:
    start = data[:65536].removeprefix(BOM).lstrip()
    return read(start.partition(b"\n")[0] if b"\n" in start else data.partition(b"\n")[0])
