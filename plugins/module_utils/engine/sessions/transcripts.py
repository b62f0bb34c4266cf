"""pi's transcripts: a header line, then entries that form a tree by `id` and `parentId`."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..store import layout, lines
from ..store.lines import BOM

MAX_NESTING = 100
SHORTEST_ID = 8  # of an id that was cut short, unless a person is there to be asked for more
_PI_NAME = re.compile(r"/\d{4}-\d\d-\d\dT[\d-]+Z_[^/]+$")
_Line = bytes | memoryview


class Header(NamedTuple):
    """`parent` is a fork's original, by its path on the node where the fork was made."""

    session: str
    cwd: str = ""
    started: str = ""
    parent: str = ""

    @property
    def forked_at(self) -> str:
        """A fork's entries from before this time are copies. Empty for any other session."""
        return self.started if self.parent else ""


class _Entry(NamedTuple):
    line: _Line
    key: str | _Line
    parent: str
    time: str


# By id; a line without one is its own key.
_Entries = dict[str | _Line, _Entry]
_HEADER = "\0header"
_TAG = rb"(?<=\[masked by pi-hive) [0-9a-f]+(?=\])"
_LINKS = ("parentId", "firstKeptEntryId", "targetId", "fromId")


def read(line: bytes) -> dict[str, Any]:
    """An entry's fields; none for a line that is torn, damaged or nested deeper than MAX_NESTING."""
    fields = _parse(line)
    if len(line) < 4096 and line.count(b"{") + line.count(b"[") <= MAX_NESTING:
        return fields  # most lines, and faster than the walk below
    return {} if lines.is_nested_deeper(fields, MAX_NESTING) else fields


def _parse(line: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(line.removeprefix(BOM).decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def whole_lines(data: bytes) -> bytes:
    return data[: data.rfind(b"\n") + 1]


def finish(data: bytes) -> bytes:
    """With a newline after a last entry that lacks nothing else."""
    return data + b"\n" if _parse(_tail(data)) else data


def header(data: bytes) -> Header | None:
    fields = _first(data)
    if fields.get("type") != "session":
        return None
    texts = (str(fields.get(name) or "") for name in ("id", "cwd", "timestamp", "parentSession"))
    return Header(*(text.encode(errors="replace").decode() for text in texts))


def is_session(path: str, load: lines.Loader) -> bool:
    """Extensions keep logs among the transcripts. One that pi named is a session even without its header."""
    return layout.is_transcript(path) and bool(_PI_NAME.search(path) or header(load()))


def is_sub_agent(path: str) -> bool:
    """pi keeps its own sessions directly in their project's folder."""
    return path.count("/") > 2


def name(path: str) -> str:
    """What stays the same when a transcript moves to another project's folder, or another node."""
    inside = f"/{path}".rpartition(f"/{layout.SESSIONS}/")[2]
    return inside.split("/", 1)[-1]


def session_id(path: str) -> str:
    """The id in a name such as pi's TIME_ID.jsonl. Sub-agents name their files otherwise: see `header`."""
    return path.rpartition("/")[2].removesuffix(".jsonl").split("_", 1)[-1]


def fitting(wanted: str, ids: Collection[str], shortest: int = 1) -> set[str]:
    """The ids that `wanted` may stand for: itself, or else those that it is a long enough start of."""
    if wanted in ids:
        return {wanted}
    return {each for each in ids if each.startswith(wanted)} if len(wanted) >= shortest else set()


def is_orphan(data: bytes) -> bool:
    """What pi leaves when it appends to a transcript that was deleted under it."""
    return "parentId" in _first(data) and not header(data)


def last_time(data: bytes) -> float | None:
    """When the last whole entry was written, in epoch seconds."""
    from ..store import dates

    end = data.rfind(b"\n")
    return dates.seconds(_entry(data[data.rfind(b"\n", 0, max(end, 0)) + 1 : end + 1]).time)


def merge(load_base: lines.Loader, ours: bytes, load_theirs: lines.Loader) -> bytes | None:
    """Every entry once, parents first, the newest branch last. None if both sides changed one entry.

    A transcript can be huge, so only one other version is in memory at a time, and the lines that both
    sides begin with are not parsed.
    """
    ours, theirs = finish(ours), finish(load_theirs())
    start = lines.shared_lines(ours, theirs)
    mine = _entries(ours, start, {}, copy=False)
    known = {entry.line: entry for entry in mine.values()}
    other, their_tail = _entries(theirs, start, known, copy=True), _tail(theirs)
    del theirs
    base = finish(load_base())
    kept = min(start, lines.shared_lines(base, ours))
    before = {hash(base[first:end]) for first, end in lines.spans(base, kept)}
    unfinished = their_tail if _tail(ours) == _tail(base) else _tail(ours)
    del base, known
    if _is_version_1(other) and not _is_version_1(mine):
        mine, other = other, mine
    if _is_version_1(mine) and not _is_version_1(other):
        mine = _with_ids(mine)
    merged = dict(other)
    for key, entry in _without_renumbered(mine, other).items():
        if key not in other or hash(other[key].line) in before:
            merged[key] = entry
        elif hash(entry.line) not in before and not _is_same(entry, other[key]):
            return None
    return b"".join([memoryview(ours)[:start], *(entry.line for entry in _ordered(merged)), unfinished])


def with_entries_of(old: bytes, data: bytes) -> bytes:
    """`data`, and the entries of an older version that it lacks."""
    merged = merge(lambda: old, data, lambda: old) or data
    start = lines.shared_lines(merged, data)
    before, after = (len(_entries(each, start, {}, copy=False)) for each in (data, merged))
    return merged if after > before else data


def _is_same(one: _Entry, other: _Entry) -> bool:
    """Two nodes that mask one entry give its values different tags."""
    if one == other:
        return True
    first, second = (read(re.sub(_TAG, b"", entry.line)) for entry in (one, other))
    return bool(first) and first == second


def _is_version_1(entries: _Entries) -> bool:
    """Its entries have no ids. pi gives them random ones when it opens the file."""
    return _HEADER in entries and read(bytes(entries[_HEADER].line)).get("version", 1) == 1


def _with_ids(entries: _Entries) -> _Entries:
    """A version 1 transcript as pi would rewrite it, less its header."""
    from hashlib import sha256

    upgraded: _Entries = {}
    ids: list[str | None] = [None]
    for entry in entries.values():
        fields = read(bytes(entry.line))
        if entry.key != _HEADER and fields:
            ids.append(sha256(entry.line).hexdigest()[:8])
            fields.update(id=ids[-1], parentId=ids[-2])
            if (index := fields.pop("firstKeptEntryIndex", None)) in range(1, len(ids)):
                fields["firstKeptEntryId"] = ids[int(index)]
            entry = _entry(json.dumps(fields).encode() + b"\n")
        if entry.key != _HEADER:
            upgraded[entry.key] = entry
    return upgraded


def _without_renumbered(mine: _Entries, other: _Entries) -> _Entries:
    """Our entries, less the opening that they have under other ids: both upgraded one version 1 file."""
    theirs = (entry for key, entry in other.items() if isinstance(key, str) and key != _HEADER)
    children: dict[str, list[_Entry]] = {}
    for entry in theirs:
        if entry.key not in mine:
            children.setdefault(entry.parent, []).append(entry)
    same = {"": ""}
    for key, entry in mine.items():
        if isinstance(key, str) and key != _HEADER and key not in other and entry.parent in same:
            twins = (each for each in children.get(same[entry.parent], ()) if each.time == entry.time)
            if twin := next((each for each in twins if _content(each) == _content(entry) != {}), None):
                same[key] = str(twin.key)
    if len(same) == 1:
        return mine

    def renumber(link: re.Match[bytes]) -> bytes:
        name = link[2].decode()
        return link[1] + same.get(name, name).encode()

    pattern = rf'("(?:{"|".join(_LINKS)})": ?")([\w-]+)'.encode()
    rest = (_entry(re.sub(pattern, renumber, entry.line)) for key, entry in mine.items() if key not in same)
    return {entry.key: entry for entry in rest}


def _content(entry: _Entry) -> dict[str, Any]:
    fields = read(bytes(entry.line).replace(b'"hookMessage"', b'"custom"'))  # version 3 renamed this role
    return {name: value for name, value in fields.items() if name != "id" and name not in _LINKS}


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


def _entries(data: bytes, start: int, known: Mapping[_Line, _Entry], *, copy: bool) -> _Entries:
    """The whole lines from `start` on. Without `copy` they are views, which keep `data` in memory."""
    entries: _Entries = {}
    for first, end in lines.spans(data, start, data.rfind(b"\n") + 1):
        line = data[first:end]
        if line.isspace():
            continue
        entry = known.get(line) or _entry(line)._replace(line=line if copy else memoryview(data)[first:end])
        if entries.get(entry.key, entry) != entry:  # an id used twice: keep both
            entry = entry._replace(key=entry.line)
        entries[entry.key] = entry
    return entries


def _entry(line: bytes) -> _Entry:
    """A line that is nested too deeply to read still has its place in the tree."""
    fields = _parse(line)
    name, parent, time = (
        str(value) if isinstance(value := fields.get(field), str | int) else ""
        for field in ("id", "parentId", "timestamp")
    )
    return _Entry(line, _HEADER if fields.get("type") == "session" else name or line, parent, time)


def _tail(data: bytes) -> bytes:
    return data[data.rfind(b"\n") + 1 :]


def _first(data: bytes) -> dict[str, Any]:
    start = data[:65536].removeprefix(BOM).lstrip()
    return read(start.partition(b"\n")[0] if b"\n" in start else data.partition(b"\n")[0])
