"""Finding secrets in text, by their value, their form or their name, and masking them."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..store import lines

MASK = b"[masked by pi-hive]"
MARKER = b"[forgotten]"  # what a forgetting leaves in a text's place
_SMALL = 32 * 1024  # scanning this much is faster than asking git which part of it is new
_LONGEST = 16 * 1024  # a secret may begin this far before the first new byte
_LONGEST_PAIR = 1024  # and its name this far
_STEP = 2**20  # the rules copy what they search, so they get this much at a time
_REPEATS = 128 * 1024  # so far around a named secret, it is also found without its name


class KnownSecret(NamedTuple):
    """Enough to find a secret again without keeping a second copy of it."""

    start: str
    length: int
    digest: str
    rule: str


class Match(NamedTuple):
    """What one rule found. One that is not `sure` is masked where it stands, and has no other effect."""

    start: int
    end: int
    rule: str
    sure: bool = True


class Found(NamedTuple):
    """One secret, as the text spells it."""

    start: int
    end: int
    rule: str
    value: bytes


def spellings(text: str) -> set[bytes]:
    """As it is, as JSON spells it, and as a transcript spells that JSON."""
    import unicodedata

    forms = {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
    for _ in range(2):
        forms |= {json.dumps(form, ensure_ascii=plain)[1:-1] for form in forms for plain in (True, False)}
    return {form.encode(errors="surrogatepass") for form in forms}


def fingerprints(value: str, rule: str) -> set[KnownSecret]:
    return {KnownSecret(data[:4].hex(), len(data), _digest(data), rule) for data in spellings(value)}


def masked(data: bytes, found: Sequence[Found]) -> bytes:
    view, starts = memoryview(data), [0, *(each.end for each in found)]
    ends = [*(each.start for each in found), len(data)]
    return MASK.join(view[start:end] for start, end in zip(starts, ends, strict=True)) if found else data


class Secrets:
    """`allowed` holds values and rule names that are never masked."""

    def __init__(self, known: Iterable[KnownSecret] = (), allowed: Iterable[str] = ()) -> None:
        self.allowed = sorted(allowed)
        self.known = sorted({mark for mark in known if mark.rule not in self.allowed})

    def find(self, data: bytes, earlier: Sequence[lines.Loader] = (), *, likely: bool = False) -> list[Found]:
        """In order, and not overlapping. Lines that stand in an `earlier` version of the file are skipped.

        `likely` adds what is enough to mask where it stands, but not to hold a file back or to forget.
        """
        start, end = 0, len(data)
        if earlier and end > _SMALL:
            start, end = lines.changed_span(earlier[0](), data)
        found = _joined(data, self._matches(data, start, end, likely))
        for load in earlier:
            found = found and _on_new_lines(found, data, load())
        return found

    def mask(self, data: bytes) -> bytes:
        return masked(data, self.find(data, likely=True))

    def _matches(self, data: bytes, start: int, end: int, likely: bool) -> list[Match]:
        from . import forms, named

        by_name = _in_steps(named.find, data, max(0, start - _LONGEST_PAIR), end + _LONGEST_PAIR)
        start, end = max(0, start - _LONGEST), end + _LONGEST
        by_form = _in_steps(forms.find, data, start, end)
        # The most exact rule decides, so that a token that is allowed is not caught again by its name.
        rules = {match.start: match.rule for match in reversed(by_form + by_name)}
        by_form, by_name = (
            [match for match in matches if rules[match.start] not in self.allowed]
            for matches in (by_form, by_name)
        )
        allowed = [spelling for value in self.allowed for spelling in spellings(value)]
        return [
            match
            for match in (*by_form, *self._by_value(data, start, end), *by_name, *_repeats(data, by_name))
            if (match.sure or likely)
            and match.rule not in self.allowed
            and not any(data[match.start : match.end] in value for value in allowed)
        ]

    def _by_value(self, data: bytes, start: int, end: int) -> Iterator[Match]:
        for opening in {mark.start for mark in self.known}:
            marks = [mark for mark in self.known if mark.start == opening]
            rules = {mark.digest: mark.rule for mark in marks}
            lengths = {mark.length for mark in marks}
            for at in lines.positions(data, bytes.fromhex(opening), start, end):
                for length in lengths:
                    rule = rules.get(_digest(data[at : at + length]))
                    if rule and _is_safe_to_mask(data, at, at + length):
                        yield Match(at, at + length, rule)


def _in_steps(
    find: Callable[[bytes, int, int], Iterator[Match]], data: bytes, start: int, end: int
) -> list[Match]:
    """The steps overlap, so that no name or mark is cut in two."""
    steps = range(start, min(end, len(data)), _STEP)
    return [match for at in steps for match in find(data, at, min(end, at + _STEP + _LONGEST_PAIR))]


def _repeats(data: bytes, named: list[Match]) -> Iterator[Match]:
    """A model that has read a key goes on to use it, in a command or in its answer."""
    last = {data[match.start : match.end]: match for match in named if match.sure}
    for value, match in last.items():
        if value.count(b"-") != 4 and not value.isdigit():  # pi's own ids and numbers look like these
            for at in lines.positions(data, value, max(0, match.start - _REPEATS), match.end + _REPEATS):
                end = at + len(value)
                if not data[end : end + 1].isalnum() and _is_safe_to_mask(data, at, end):
                    yield Match(at, end, match.rule, sure=False)


def _joined(data: bytes, matches: list[Match]) -> list[Found]:
    spans: list[tuple[int, int, str]] = []
    for first, last, rule, _ in sorted(matches, key=lambda match: (match.start, -match.end)):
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
