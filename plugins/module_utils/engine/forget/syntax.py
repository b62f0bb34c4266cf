"""Taking a text out of a file that a program parses, so that it still parses.

The usual marker is a list to YAML and an error to JSON, so it stands only between quotes. No parser is used:
nodes have different ones, and all must get the same bytes.
"""

import re
from collections.abc import Iterable

from ..secrets.scanner import MARKER
from ..store import lines
from .fingerprints import digest

_SUFFIXES = (".json", ".jsonc", ".yaml", ".yml", ".toml", ".js", ".cjs", ".mjs", ".ts", ".py")
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)*(\{\s*"|\[\s*["\d])')
_FRONT_MATTER = re.compile(rb"(?s)(\xef\xbb\xbf)?---\r?\n.*?\n---")
_TOKEN = re.compile(
    rb"""(?P<quoted>"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*')"""
    rb"|(?P<number>\d(?:[\d.:_eE+-]*\d)?\b)|[\w\x80-\xff]+"
)
_ESCAPE = re.compile(rb"\\u[0-9a-fA-F]{4}|\\.")
_KEYWORDS = (b"true", b"false", b"null")


def parsed_length(path: str, data: bytes) -> int:
    """How much of a file's start a program parses: all of it, a skill's front matter, or nothing."""
    if path.endswith(".md"):
        front = _FRONT_MATTER.match(data)
        return front.end() if front else 0
    return len(data) if path.endswith(_SUFFIXES) or _JSON_START.match(data) else 0


def without(data: bytes, texts: Iterable[bytes]) -> bytes:
    """Quotes and the punctuation outside them stay. A number becomes 0, and a word another word."""
    for text in texts:
        data = _without_text(data, text)
    return data


def _without_text(data: bytes, text: bytes) -> bytes:
    covered = bytearray(len(data))
    for at in lines.positions(data, text, 0, len(data)):
        covered[at : at + len(text)] = b"\1" * len(text)
    word = b"forgotten" + digest(text)[:6].encode()  # two keys or variables that differed still differ

    def replaced(token: re.Match[bytes]) -> bytes:
        raw, marks = token[0], covered[token.start() : token.end()]
        if 1 not in marks or raw in _KEYWORDS:
            return raw
        if token["number"]:
            return b"0"
        if not token["quoted"]:
            return _overwritten(raw, marks, word)
        for escape in _ESCAPE.finditer(raw):
            if 1 in marks[escape.start() : escape.end()]:
                marks[escape.start() : escape.end()] = b"\1" * len(escape[0])
        marks[0] = marks[-1] = 0
        return _overwritten(raw, marks, MARKER)

    return _TOKEN.sub(replaced, data)


def _overwritten(raw: bytes, marks: bytearray, stand_in: bytes) -> bytes:
    kept = re.finditer(rb"\0+|(\x01+)", marks)
    return b"".join(stand_in if run[1] else raw[run.start() : run.end()] for run in kept)
