"""Finding secret values in pi's credential files, and masking them elsewhere."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MASK = b"[masked by pi-hive]"
SHORTEST = 8
SHORTEST_IN_CONFIG = 12  # models.json needs some key for local servers: "lm-studio", "not-needed"

# Read by pattern, so that a file that is cut short or has a stray comma still gives up its secrets.
_STRING = r'(?:"([^"\\]*)"\s*:\s*)?"((?:[^"\\]|\\.)*)"(?!\s*:)|"(?:[^"\\]|\\.)*"'
_SECRET_NAME = r"(?i)key|token|secret|passw|^access$|^refresh$|authorization|credential|verifier|cookie"
_PUBLIC_NAME = (
    r"(?i)(type|url|uris?|endpoint|method|scopes?|path|file|field|format|name|model|project_?id|expires\w*)$"
)
_REFERENCE = r"!.*|\$\{?\w+\}?"  # pi resolves these: a command, or an environment variable
_OPAQUE = r"\w[\w+/=.~-]{15,}"
_INLINE = r"(?i)(?:key|token|secret|password)=([^&\s]+)|://[^/:@\s]*:([^/@\s]+)@|^(?:bearer|basic) (\S+)$"


class Fingerprint(NamedTuple):
    """Enough to find a secret again without keeping a second copy of it."""

    start: str
    length: int
    digest: str


def values(data: bytes, *, credentials: bool) -> set[str]:
    """The secrets in a JSON file. Among credentials and environment variables, any long word counts."""
    found: set[str] = set()
    for name, text in re.findall(_STRING, data.decode(errors="replace")):
        value = _unescape(text).strip()
        inline = [part for match in re.findall(_INLINE, value) for part in match if part]
        named = re.search(_SECRET_NAME, name) or (
            (credentials or name.isupper()) and re.fullmatch(_OPAQUE, value)
        )
        found.update(inline or ([value] if named and not re.search(_PUBLIC_NAME, name) else []))
    shortest = SHORTEST if credentials else SHORTEST_IN_CONFIG
    return {value for value in found if len(value) >= shortest and not re.fullmatch(_REFERENCE, value, re.S)}


def fingerprints(value: str) -> set[Fingerprint]:
    """For the value as it is, as JSON spells it, and as a transcript spells that JSON."""
    once = json.dumps(value, ensure_ascii=False)[1:-1]
    spellings = {value, once, json.dumps(once, ensure_ascii=False)[1:-1]}
    encoded = (spelling.encode(errors="replace") for spelling in spellings)
    return {Fingerprint(data[:4].hex(), len(data), _digest(data)) for data in encoded}


class Secrets:
    def __init__(self, known: Iterable[Fingerprint]) -> None:
        self.known = sorted(set(known))

    def found_in(self, data: bytes) -> bool:
        return any(self._occurring(data))

    def mask(self, data: bytes) -> bytes:
        for secret in sorted(set(self._occurring(data)), key=len, reverse=True):
            data = data.replace(secret, MASK)
        return data

    def _occurring(self, data: bytes) -> Iterator[bytes]:
        for start in {known.start for known in self.known}:
            candidates = [known for known in self.known if known.start == start]
            opening = bytes.fromhex(start)
            at = -1
            while (at := data.find(opening, at + 1)) >= 0:
                for known in candidates:
                    if _digest(text := data[at : at + known.length]) == known.digest:
                        yield text


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _unescape(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return text
