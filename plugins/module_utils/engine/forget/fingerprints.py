"""Finding a text by its fingerprint, so that a node can remove what the hive no longer spells out."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..store import lines

HINT_BYTES = 8
# Hashing at every offset would be too slow. The hint is searched for first, and few offsets fit it.
_LOW_BITS = b"0123" * 64
# A short word turns up by chance in an image's Base64, in some letter case, and must stay there.
_SHORT, _AROUND = 12, 40
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{%d,}" % (2 * _AROUND))


class Fingerprint(NamedTuple):
    """`hint` has the two lowest bits of each of the text's first bytes, which a letter's case leaves alone.

    With `any_case`, `digest` is of the text with its ASCII letters in lower case.
    """

    length: int
    hint: str
    digest: str
    any_case: bool = False


def digest(text: bytes) -> str:
    """The prefix keeps it out of ready-made tables of hashes."""
    return hashlib.sha256(b"pi-hive forgotten\0" + text).hexdigest()[:24]


class Finder:
    """A set of texts. Once one has been met, it is searched for by its bytes."""

    def __init__(self) -> None:
        self.fingerprints: set[Fingerprint] = set()
        self.met: set[bytes] = set()  # as the data spelt them
        self._exact: set[bytes] = set()
        self._any_case: set[bytes] = set()
        self._unknown: set[Fingerprint] = set()

    def add(self, texts: Iterable[bytes], *, any_case: bool = False) -> None:
        for text in map(bytes.lower, texts) if any_case else texts:
            (self._any_case if any_case else self._exact).add(text)
            hint = text[:HINT_BYTES].translate(_LOW_BITS).decode()
            self.fingerprints.add(mark := Fingerprint(len(text), hint, digest(text), any_case))
            self._unknown.discard(mark)

    def add_fingerprints(self, marks: Iterable[Fingerprint]) -> None:
        fresh = set(marks) - self.fingerprints
        self.fingerprints |= fresh
        self._unknown |= fresh

    def found_in(self, data: bytes) -> list[bytes]:
        """As `data` spells them, longest first."""
        if self._unknown:
            bits = data.translate(_LOW_BITS)
            for mark in list(self._unknown):
                self.add(_search(mark, data, bits), any_case=mark.any_case)
        found = {text for text in self._exact if text in data}
        lower = data.lower() if self._any_case else b""
        for text in self._any_case:
            for at in lines.positions(lower, text, 0, len(lower)):
                if len(text) >= _SHORT or not _BASE64.fullmatch(data, max(0, at - _AROUND), at + _AROUND):
                    found.add(data[at : at + len(text)])
        self.met |= found
        return sorted(found, key=lambda text: (-len(text), text))

    def has(self, text: bytes) -> bool:
        return text in self.found_in(text)


def _search(mark: Fingerprint, data: bytes, bits: bytes) -> list[bytes]:
    for at in lines.positions(bits, mark.hint.encode(), 0, len(bits)):
        text = data[at : at + mark.length]
        if digest(text.lower() if mark.any_case else text) == mark.digest:
            return [text]
    return []
