"""Finding a text by its fingerprint, so that a node can remove what the hive no longer spells out."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

HINT_BYTES = 8
# Hashing at every offset would be too slow. The hint is searched for first, and few offsets fit it.
_LOW_BITS = b"0123" * 64


class Fingerprint(NamedTuple):
    """`hint` has the two lowest bits of each of the text's first bytes."""

    length: int
    hint: str
    digest: str


def digest(text: bytes) -> str:
    """The prefix keeps it out of ready-made tables of hashes."""
    return hashlib.sha256(b"pi-hive forgotten\0" + text).hexdigest()[:24]


def fingerprint(text: bytes) -> Fingerprint:
    return Fingerprint(len(text), text[:HINT_BYTES].translate(_LOW_BITS).decode(), digest(text))


class Finder:
    """A set of texts. Once one has been met, it is searched for by its bytes."""

    def __init__(self) -> None:
        self.fingerprints: set[Fingerprint] = set()
        self.met: set[bytes] = set()
        self._known: set[bytes] = set()
        self._unknown: set[Fingerprint] = set()

    def add(self, texts: Iterable[bytes]) -> None:
        for text in texts:
            self._known.add(text)
            self.fingerprints.add(mark := fingerprint(text))
            self._unknown.discard(mark)

    def add_fingerprints(self, marks: Iterable[Fingerprint]) -> None:
        fresh = set(marks) - self.fingerprints
        self.fingerprints |= fresh
        self._unknown |= fresh

    def found_in(self, data: bytes) -> list[bytes]:
        """Longest first, and in the same order on every node."""
        if self._unknown:
            bits = data.translate(_LOW_BITS)
            self.add([text for mark in self._unknown if (text := _search(mark, data, bits))])
        found = [text for text in self._known if text in data]
        self.met.update(found)
        return sorted(found, key=lambda text: (-len(text), text))


def _search(mark: Fingerprint, data: bytes, bits: bytes) -> bytes:
    at, hint = -1, mark.hint.encode()
    while (at := bits.find(hint, at + 1)) >= 0:
        if digest(text := data[at : at + mark.length]) == mark.digest:
            return text
    return b""
