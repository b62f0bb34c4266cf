"""The values that this node has masked. Its own files keep them, and its commits hold a tag instead.

A tag is random, so it says nothing of its value. It is unmasked only in a home, where the value was
found: memory, or one transcript. A mask that somebody copies elsewhere therefore stays a mask.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..store import attributes, files, layout, lines, locks
from ..store.hive import Hive
from .scanner import MARKER, MASK_OPENING, TAGGED_MASK, Found, KnownSecret, Secrets, fingerprints, replaced

FILE = "masks.json"
_MEMORY = "memory/**"
_TAG_BYTES = 5
_RECOGNISED = "masked-elsewhere"


class Mask(NamedTuple):
    """`value` is as its home spells it. One that is `distinctive` is a secret wherever it stands."""

    tag: str
    home: str
    rule: str
    value: str
    distinctive: bool


def home(path: str) -> str:
    """Empty for a file that is never masked. A transcript keeps its home when it moves."""
    original = layout.original(path)
    if layout.is_transcript(original):
        return original.split("/", 2)[-1]
    return _MEMORY if layout.is_memory(original) else ""


class Masks:
    """Reads the list when it is first needed, and again when another process has changed it."""

    def __init__(self, hive: Hive) -> None:
        self._hive = hive
        self._read_at: tuple[int, int] | None = None
        self._by_home: dict[str, dict[str, Mask]] = {}

    def all(self) -> list[Mask]:
        return [mask for masks in self._current().values() for mask in masks.values()]

    def of(self, path: str) -> Mapping[str, Mask]:
        """The masks that may stand in this file, by tag."""
        return self._current().get(place, {}) if (place := home(path)) else {}

    def known(self) -> Iterator[KnownSecret]:
        """The values that leave in no other file either."""
        for mask in self.all():
            if mask.distinctive:
                yield from marks_of(mask)

    def unmask(self, data: bytes, path: str) -> bytes:
        return _unmasked(data, self.of(path))

    def hide(self, data: bytes, path: str) -> bytes:
        """With this file's listed values masked, for a reader whose answer may be written back to it."""
        return _hidden(data, self.of(path))

    def as_travelled(self, data: bytes) -> set[bytes]:
        """Each masked form that this node's commits may have of a text."""
        return {_hidden(data, masks) for masks in self._current().values()} - {data}

    def as_committed(self, data: bytes, path: str, committed: bytes, secrets: Secrets) -> bytes:
        """With the masks that the same lines have in `committed`, less those of values now allowed."""
        self.recognise(data, path, committed)
        if not (masks := self.of(path)):
            return data
        allowed = {tag: mask for tag, mask in masks.items() if secrets.allows(_value(mask), mask.rule)}
        masked = {_unmasked(line, masks): _unmasked(line, allowed) for line in _masked_lines(committed)}
        sizes = set(map(len, masked))
        same = [(a, b) for a, b in lines.spans(data) if b - a in sizes and data[a:b] in masked]
        return replaced(data, [(start, end, masked[data[start:end]]) for start, end in same])

    def add(self, path: str, found: Iterable[Found]) -> list[Mask]:
        """Give a tag to each value that has none in this file's home. Returns the new masks.

        A value has one tag in all its homes, so that a masked line can be forgotten wherever it stands.
        """
        listed = set(map(_value, self.of(path).values()))
        rules = {each.value: each.rule for each in found if each.value not in listed}
        tags = {_value(mask): mask.tag for mask in self.all()} if rules else {}
        new = [
            _mask(tags.get(value) or os.urandom(_TAG_BYTES).hex(), path, rule, value)
            for value, rule in rules.items()
        ]
        self._extend(new)
        return new

    def apply(self, data: bytes, path: str, found: Iterable[Found]) -> bytes:
        """The values must have been added."""
        tagged = {_value(mask): _tagged(tag) for tag, mask in self.of(path).items()}
        return replaced(data, [(each.start, each.end, tagged[each.value]) for each in found])

    def recognise(self, data: bytes, path: str, committed: bytes) -> None:
        """Take over the tags of a transcript's lines that this node has in full, and `committed` masked.

        That is so when two nodes joined with a copy of one transcript, or when this list was lost.
        """
        if home(path) in ("", _MEMORY) or MASK_OPENING not in committed:
            return
        masks, present = self.of(path), set(_masked_lines(data))
        values: dict[str, bytes] = {}
        for line in (_unmasked(line, masks) for line in _masked_lines(committed)):
            if line not in present:
                values.update(_behind_masks(line, data))
        rules = {_value(mask): mask.rule for mask in masks.values()}
        self._extend([_mask(tag, path, rules.get(it, _RECOGNISED), it) for tag, it in values.items()])

    def files(self) -> list[str]:
        """The working files that may hold a listed value."""
        folders = ("memory", layout.SESSIONS, layout.CONFLICTS) if self.all() else ()
        return [path for each in folders for path, _ in files.walk(self._hive.root, each) if self.of(path)]

    def drop_unused(self) -> None:
        """Keep only the values that a working file still holds."""
        unused = set(self.all())
        for path in self.files():
            data = files.read(self._hive.root, path) or b""
            unused -= {mask for mask in self.of(path).values() if _value(mask) in data}
        if unused:
            self._change(lambda masks: [mask for mask in masks if mask not in unused])

    def _extend(self, new: list[Mask]) -> None:
        if new:
            self._change(lambda masks: masks + new)

    def _change(self, edit: Callable[[list[Mask]], list[Mask]]) -> None:
        """git's filter is set before the list has a value, and both before any commit holds its tag."""
        hive = self._hive
        hive.make_state_dir()
        with locks.locked(hive.state_dir):
            masks = edit(self.all())
            attributes.write(hive, sorted({f"**/{mask.home}" for mask in masks}))
            files.replace(hive.state_path(FILE), json.dumps(masks).encode(), mode=0o600, durable=True)
            self._read_at = None

    def _current(self) -> dict[str, dict[str, Mask]]:
        """A damaged list counts as lost. The values are still in the files."""
        try:
            with open(self._hive.state_path(FILE), "rb") as file:
                status = os.fstat(file.fileno())
                if self._read_at != (status.st_mtime_ns, status.st_size):
                    self._by_home = {}
                    for mask in map(Mask._make, json.load(file)):
                        self._by_home.setdefault(mask.home, {})[mask.tag] = mask
                    self._read_at = status.st_mtime_ns, status.st_size
        except (FileNotFoundError, ValueError, TypeError):
            return {}
        return self._by_home


def marks_of(mask: Mask) -> set[KnownSecret]:
    """For finding the value, however another file spells it."""
    if "\\" not in mask.value:
        return fingerprints(mask.value, mask.rule)
    from .values import unescape

    return fingerprints(mask.value, mask.rule) | fingerprints(unescape(mask.value), mask.rule)


def _mask(tag: str, path: str, rule: str, value: bytes) -> Mask:
    from .values import is_distinctive

    text = value.decode(errors="surrogateescape")
    # A password that is also the project's name would be masked in every path.
    return Mask(tag, home(path), rule, text, is_distinctive(text) and text not in path)


def _tagged(tag: str) -> bytes:
    return MASK_OPENING + f" {tag}]".encode()


def _value(mask: Mask) -> bytes:
    return files.encode(mask.value)


def _hidden(data: bytes, masks: Mapping[str, Mask]) -> bytes:
    for mask in sorted(masks.values(), key=lambda mask: -len(mask.value)):
        data = data.replace(_value(mask), _tagged(mask.tag))
    return data


def _unmasked(data: bytes, masks: Mapping[str, Mask]) -> bytes:
    if not masks:
        return data
    tagged = ((match, masks.get(match[1].decode())) for match in re.finditer(TAGGED_MASK, data))
    return replaced(data, [(*match.span(), _value(mask)) for match, mask in tagged if mask])


def _masked_lines(data: bytes) -> Iterator[bytes]:
    end = 0
    while (at := data.find(MASK_OPENING, end)) >= 0:
        end = lines.end_of_line(data, at) + 1
        yield data[data.rfind(b"\n", 0, at) + 1 : end]


def _behind_masks(masked: bytes, data: bytes) -> dict[str, bytes]:
    """By tag, what a line of `data` has where this line has masks. Empty unless all the rest is the same."""
    first, *rest = re.split(TAGGED_MASK, masked)
    if not rest or (at := data.find(first)) < 0:
        return {}
    line, values = data[at + len(first) : lines.end_of_line(data, at) + 1], {}
    for tag, following in zip(rest[::2], rest[1::2], strict=True):
        if (end := line.find(following, 1)) < 0:
            return {}
        values[tag.decode()], line = line[:end], line[end + len(following) :]
    return {tag: value for tag, value in values.items() if MASK_OPENING not in value and MARKER not in value}
