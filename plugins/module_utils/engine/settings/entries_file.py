"""Reading mcp.json and models.json as pi does, and changing an entry while the rest keeps its bytes."""

import json
import re
from typing import NamedTuple

from ..store import files
from . import rules
from .rules import Changes, Document

_STRING = r'"(?:\\.|[^"\\])*"'
_BETWEEN = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    """A member of a JSON object, by its offsets in the text."""

    name: str
    start: int
    value: int
    end: int


def parse(data: bytes, section: str, *, comments: bool) -> Document:
    """With `comments`, // comments and trailing commas are allowed. Raises ValueError."""
    if comments and len(data) <= rules.MAX_BYTES:
        data = files.encode(_blanked(_blanked(_decode(data), r"//[^\n]*"), r",(?=\s*[}\]])"))
    document = rules.parse(data if data.strip() else b"")
    if not isinstance(document.get(section, {}), dict):
        raise ValueError(f"its {section} is not a JSON object")
    return document


def edited(data: bytes, section: str, changes: Changes) -> bytes:
    """The file with these entries set or removed. `parse` must accept `data`."""
    text = _decode(data) if data.strip() else "{\n}\n"
    if not _section(text, section):
        text = _with(text, _bare(text).index("{"), section, "{\n  }", "  ")
    for (_, name), value in changes.items():
        start = _section(text, section)
        if value is None:
            text = _without(text, start, name)
        else:
            lines = json.dumps(json.loads(value), indent=2, ensure_ascii=False)
            text = _with(text, start, name, lines.replace("\n", "\n    "), "    ")
    if b"\r\n" in data:
        text = re.sub(r"\r?\n", "\r\n", text)
    return files.encode(text)


def _with(text: str, start: int, name: str, value: str, indent: str) -> str:
    members = _members(text, start)
    if old := next((each for each in reversed(members) if each.name == name), None):
        return text[: old.value] + value + text[old.end :]
    at, comma = (members[-1].end, ",") if members else (start + 1, "")
    return f"{text[:at]}{comma}\n{indent}{json.dumps(name, ensure_ascii=False)}: {value}{text[at:]}"


def _without(text: str, start: int, name: str) -> str:
    """One comma goes with the member: the one after it, or else the one before."""
    while old := next((each for each in _members(text, start) if each.name == name), None):
        bare = _bare(text)
        before, after = bare[: old.start].rstrip(), bare[old.end :].lstrip()
        comma = len(bare) - len(after) if after[0] == "," else len(before) - 1
        if bare[comma] == ",":
            text = f"{text[:comma]} {text[comma + 1 :]}"
        head, tail = text[: old.start].rstrip(" \t"), text[old.end :].lstrip(" ")
        text = head + (tail.removeprefix("\r").removeprefix("\n") if head.endswith("\n") else tail)
    return text


def _section(text: str, section: str) -> int:
    """Where its object begins; 0 if there is none."""
    members = _members(text, _bare(text).index("{"))
    return next((each.value for each in reversed(members) if each.name == section), 0)


def _members(text: str, start: int) -> list[_Member]:
    plain, read = _blanked(_bare(text), r",(?=\s*[}\]])"), json.JSONDecoder().raw_decode

    def skip(at: int) -> int:
        between = _BETWEEN.match(plain, at)
        return between.end() if between else at

    found, at = [], skip(start + 1)
    while plain[at] != "}":
        name, after = read(plain, at)
        _, end = read(plain, skip(after))
        found.append(_Member(name, at, skip(after), end))
        at = skip(end)
    return found


def _bare(text: str) -> str:
    return _blanked(text, r"//[^\n]*")


def _blanked(text: str, pattern: str) -> str:
    """Spaces stand for what matches outside strings, so that offsets hold."""
    return re.sub(f"({_STRING})|{pattern}", lambda match: match[1] or " " * len(match[0]), text)


def _decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
