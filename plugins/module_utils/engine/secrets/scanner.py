"""Finding secrets in text, by their value, their form or their name, and masking them."""

import hashlib
import json
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..store import lines

MASK_OPENING = b"[masked by pi-hive"
MASK = MASK_OPENING + b"]"  # for text that is only shown; a commit's mask has a tag
TAGGED_MASK = rb"\[masked by pi-hive ([0-9a-f]+)\]"
MARKER = b"[forgotten]"  # what a forgetting leaves in a text's place
_SMALL = 32 * 1024  # scanning this much is faster than asking git which part of it is new
_LONGEST = 16 * 1024  # a secret may begin this far before the first new byte
_LONGEST_PAIR = 1024  # and its name this far
_OPENING = 4  # the bytes of a known secret that are kept as they are
_STEP = 2**20  # the rules copy what they search, so they get this much at a time
_FEW = 64  # of more known secrets than this, those that the text cannot hold are ruled out first


class KnownSecret(NamedTuple):
    """Enough to find a secret again without keeping a second copy of it."""

    start: str
    length: int
    digest: str
    rule: str


class Match(NamedTuple):
    """What one rule found."""

    start: int
    end: int
    rule: str


class Found(NamedTuple):
    """One secret, as the text spells it."""

    start: int
    end: int
    rule: str
    value: bytes


_Search = Callable[[bytes, int, int], Iterator[Match]]


def spellings(text: str) -> set[bytes]:
    """As it is, as JSON spells it, and as a transcript spells that JSON."""
    if re.fullmatch(r"[ !#-\[\]-~]*", text):  # most secrets, in which JSON escapes nothing
        return {text.encode()}
    import unicodedata

    forms = {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
    for _ in range(2):
        forms |= {json.dumps(form, ensure_ascii=plain)[1:-1] for form in forms for plain in (True, False)}
    return {form.encode(errors="surrogatepass") for form in forms}


def fingerprints(value: str, rule: str) -> set[KnownSecret]:
    return {KnownSecret(data[:_OPENING].hex(), len(data), _digest(data), rule) for data in spellings(value)}


def replaced(data: bytes, parts: Iterable[tuple[int, int, bytes]]) -> bytes:
    """Each part is a start, an end, and what goes there. They are in order."""
    view, done = memoryview(data), 0
    pieces: list[bytes | memoryview] = []
    for start, end, new in parts:
        pieces += (view[done:start], new)
        done = end
    return b"".join([*pieces, view[done:]]) if pieces else data


class Secrets:
    """`known` is read when it is first needed. `allowed` has values and rule names that are no secrets."""

    def __init__(self, known: Iterable[KnownSecret] = (), allowed: Iterable[str] = ()) -> None:
        self.allowed = sorted(allowed)
        self._known = known

    @cached_property
    def known(self) -> list[KnownSecret]:
        return sorted({mark for mark in self._known if mark.rule not in self.allowed})

    def find(self, data: bytes, earlier: Sequence[lines.Loader] = ()) -> list[Found]:
        """In order, and not overlapping. Lines that stand in an `earlier` version of the file are skipped."""
        return self._find(data, earlier, self._matches)

    def find_known(self, data: bytes, earlier: Sequence[lines.Loader] = ()) -> list[Found]:
        """Like `find`, by value alone."""
        return self._find(data, earlier, self._by_value)

    def mask(self, data: bytes) -> bytes:
        """For text that is shown to a person or a model, and not kept."""
        from .values import is_distinctive

        found = self.find(data)
        texts = {each.value.decode(errors="replace"): each.rule for each in found}
        marks = (
            mark for text, rule in texts.items() if is_distinctive(text) for mark in fingerprints(text, rule)
        )
        found = joined(data, [*found, *Secrets(marks).find_known(data)])  # also where it has no name
        return replaced(data, [(each.start, each.end, MASK) for each in found])

    def allows(self, value: bytes, rule: str) -> bool:
        return rule in self.allowed or any(value in spelling for spelling in self._allowed_spellings)

    @cached_property
    def _allowed_spellings(self) -> list[bytes]:
        return [spelling for value in self.allowed for spelling in spellings(value)]

    @cached_property
    def _rules(self) -> dict[bytes, dict[int, dict[str, str]]]:
        """The rule of each known secret, by its first bytes, its length and its digest."""
        rules: dict[bytes, dict[int, dict[str, str]]] = {}
        for start, length, digest, rule in self.known:
            rules.setdefault(bytes.fromhex(start), {}).setdefault(length, {})[digest] = rule
        return rules

    def _find(self, data: bytes, earlier: Sequence[lines.Loader], search: _Search) -> list[Found]:
        start, end = 0, len(data)
        if earlier and end > _SMALL:
            start, end = lines.changed_span(earlier[0](), data)
        matches = [
            match
            for match in search(data, start, end)
            if not self.allows(data[match.start : match.end], match.rule) and not _is_in_mask(data, match)
        ]
        found = joined(data, matches)
        for load in earlier:
            found = found and _on_new_lines(found, data, load())
        return found

    def _matches(self, data: bytes, start: int, end: int) -> Iterator[Match]:
        from . import forms, named

        by_name = _in_steps(named.find, data, max(0, start - _LONGEST_PAIR), end + _LONGEST_PAIR)
        by_form = _in_steps(forms.find, data, max(0, start - _LONGEST), end + _LONGEST)
        # The most exact rule decides, so that a token that is allowed is not caught again by its name.
        rules = {match.start: match.rule for match in reversed(by_form + by_name)}
        yield from (match for match in by_form if rules[match.start] not in self.allowed)
        yield from self._by_value(data, start, end)
        yield from (match for match in by_name if rules[match.start] not in self.allowed)

    def _by_value(self, data: bytes, start: int, end: int) -> Iterator[Match]:
        start, end = max(0, start - _LONGEST), min(len(data), end + _LONGEST)
        for first in range(start, end, _STEP):
            last = min(end, first + _STEP + _OPENING - 1)
            for opening in _possible(self._rules, data[first:last]):
                for at in lines.positions(data, opening, first, last):
                    for length, rules in self._rules[opening].items():
                        rule = rules.get(_digest(data[at : at + length]))
                        if rule and _is_safe_to_mask(data, at, at + length):
                            yield Match(at, at + length, rule)


def _possible(openings: Collection[bytes], text: bytes) -> Collection[bytes]:
    """Four passes over the text, as words of four bytes, cost less than one for each of many openings."""
    if len(openings) <= _FEW:
        return openings
    wanted = {int.from_bytes(opening, sys.byteorder): opening for opening in openings}
    views = (memoryview(text)[skipped:] for skipped in range(_OPENING))
    words = (view[: len(view) - len(view) % _OPENING].cast("I") for view in views)
    return {wanted[word] for each in words for word in set(wanted).intersection(each)}


def _in_steps(find: _Search, data: bytes, start: int, end: int) -> list[Match]:
    """The steps overlap, so that no name or mark is cut in two."""
    steps = range(start, min(end, len(data)), _STEP)
    return [match for at in steps for match in find(data, at, min(end, at + _STEP + _LONGEST_PAIR))]


def _is_in_mask(data: bytes, match: Match) -> bool:
    """A mask stands where a secret would, and its tag is random."""
    opening = data.rfind(MASK_OPENING, max(0, match.start - len(MASK) - 16), match.start + len(MASK_OPENING))
    return opening >= 0 and match.end <= data.find(b"]", opening, opening + len(MASK) + 16) + 1


def joined(data: bytes, matches: Iterable[Match | Found]) -> list[Found]:
    """In order, with those that overlap made one."""
    spans: list[tuple[int, int, str]] = []
    for first, last, rule, *_ in sorted(matches, key=lambda match: (match.start, -match.end)):
        if spans and first < spans[-1][1]:
            first, earlier_end, rule = spans.pop()
            last = max(last, earlier_end)
        spans.append((first, last, rule))
    return [Found(first, last, rule, data[first:last]) for first, last, rule in spans]


def _is_safe_to_mask(data: bytes, start: int, end: int) -> bool:
    from . import forms

    value, before = data[start:end], data[max(0, start - 3) : start]
    if value.isdigit():  # a number in a transcript must stay a number
        inside = before[-1:].isdigit() or data[end : end + 1].isdigit()
        return not inside and not before.rstrip().endswith((b'":', b"[", b",", b"."))
    return not forms.splits_escape(data, start)


def _on_new_lines(found: list[Found], data: bytes, old: bytes) -> list[Found]:
    offset = min(data.rfind(b"\n", 0, found[0].start) + 1, lines.shared_lines(old, data))
    known = {hash(old[start:end].rstrip()) for start, end in lines.spans(old, offset)}
    kept, checked, is_new = [], 0, False
    for each in found:
        if each.end > checked:
            checked = data.find(b"\n", each.end) + 1 or len(data)
            around = lines.spans(data, data.rfind(b"\n", 0, each.start) + 1, checked)
            is_new = any(hash(data[start:end].rstrip()) not in known for start, end in around)
        if is_new:
            kept.append(each)
    return kept


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
