"""Adding facts to semantic memory, each once, and retracting them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from . import markdown

_TITLE = "semantic memory"
_BULLET = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+")


class Line(NamedTuple):
    """A line or a whole code block. `headings` are the labels above it; a heading's include its own."""

    text: str
    headings: tuple[str, ...]


class Retraction(NamedTuple):
    """The text that is left, the lines that went, and the lines asked for that were not there."""

    text: str
    removed: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


def add(old: str, additions: str) -> str:
    """A fact under a heading joins that section unless the section has it.

    A fact under no heading goes last, unless the file has it anywhere.
    """
    sections = markdown.sections(old)
    for added in markdown.sections(additions):
        heading = added.pop(0) if added and markdown.is_heading(added[0]) else ""
        if markdown.label(heading) in ("", _TITLE):
            known = [item for section in sections for item in section]
            _extend(sections[-1], _unknown(added, known), last=True)
            continue
        same = [each for each in sections[1:] if markdown.label(each[0]) == markdown.label(heading)]
        if same:
            _extend(
                same[-1],
                _unknown(added, [item for section in same for item in section]),
                same[-1] is sections[-1],
            )
        elif facts := _unknown(added, []):
            if sections[-1] and sections[-1][-1].strip():
                sections[-1].append("\n")
            sections.append([heading, "\n", *facts])
    return "".join(item for section in sections for item in section)


def retract(old: str, unwanted: str) -> Retraction:
    """Remove lines, each with those indented under it, which would otherwise join the fact above.

    A line under a heading goes from that section only, and a line under none from wherever it is.
    """
    have, asked = outline(old), outline(unwanted)
    places = defaultdict(list)
    for index, line in enumerate(have):
        places[_gist(line.text)].append(index)
    gone: set[int] = set()
    missing, at = [], 0
    while at < len(asked):
        line, end = asked[at], _end(asked, at)
        if _is_fact(line):
            hits = (each for each in places[_gist(line.text)] if {*line.headings} <= {*have[each].headings})
            taken = {index for hit in hits for index in range(hit, _end(have, hit))}
            found = {_gist(have[index].text) for index in taken}
            missing += [each for each in asked[at:end] if _is_fact(each) and _gist(each.text) not in found]
            gone |= taken
        elif markdown.is_heading(line.text) and not _has_facts(asked, at):
            missing.append(line)  # a heading is no fact, and its section does not go unasked
        at = end
    facts = [have[index] for index in sorted(gone) if _is_fact(have[index])]
    return Retraction(_without(have, gone) if gone else old, _texts(facts), _texts(missing))


def removed(old: str, new: str) -> tuple[str, ...]:
    """The facts of `old` that `new` lacks. A fact that only moved is not among them."""
    before, after = outline(old), outline(new)
    fewer = Counter(_gist(line.text) for line in before) - Counter(_gist(line.text) for line in after)
    lost = (before[index] for index in absent(before, after))
    return _texts([line for line in lost if _is_fact(line) and _gist(line.text) in fewer])


def without_lost(old: str, *newer: str) -> str:
    """`old` without the lines that every one of the `newer` texts lacks."""
    lines = outline(old)
    return _without(lines, set.intersection(*({*absent(lines, outline(text))} for text in newer)))


def absent(lines: list[Line], others: list[Line]) -> list[int]:
    """The indexes of the lines that `others` does not have under the same headings."""
    left = Counter((line.headings, _gist(line.text)) for line in others)
    found = []
    for index, line in enumerate(lines):
        key = (line.headings, _gist(line.text))
        left[key] -= 1
        if left[key] < 0 and line.text.strip():
            found.append(index)
    return found


def outline(text: str) -> list[Line]:
    """Lines that join up to the text."""
    lines: list[Line] = []
    above: dict[int, str] = {}
    for item in markdown.items(text):
        if markdown.is_heading(item):
            level = len(item) - len(item.lstrip("#"))
            above = {each: label for each, label in above.items() if each < level}
            above[level] = markdown.label(item)
        headings = tuple(label for label in above.values() if label != _TITLE)
        pieces = [item] if item.startswith(("```", "~~~")) else re.findall(r".*\n", item)
        lines += [Line(piece, headings) for piece in pieces]
    return lines


def _is_fact(line: Line) -> bool:
    return bool(line.text.strip()) and not markdown.is_heading(line.text)


def _has_facts(lines: list[Line], heading: int) -> bool:
    """Whether the next line that is not blank belongs to the heading's section."""
    own = lines[heading].headings
    below = (lines[index] for index in range(heading + 1, len(lines)) if lines[index].text.strip())
    return not own or next(below, Line("", ())).headings[: len(own)] == own


def _end(lines: list[Line], start: int) -> int:
    """The index after the last line that is indented under the fact at `start`."""
    end = start + 1
    for index in range(end, len(lines)) if _is_fact(lines[start]) else ():
        if lines[index].text.strip():
            if _indent(lines[index]) <= _indent(lines[start]):
                break
            end = index + 1
    return end


def _indent(line: Line) -> int:
    text = line.text.expandtabs(4)
    return len(text) - len(text.lstrip(" "))


def _without(lines: list[Line], gone: Collection[int]) -> str:
    return "".join(line.text for index, line in enumerate(lines) if index not in gone)


def _texts(lines: list[Line]) -> tuple[str, ...]:
    return tuple(line.text.rstrip() for line in lines)


def _unknown(items: list[str], known: list[str]) -> list[str]:
    seen = {"", *map(_gist, known), *(_gist(item.partition("\n")[0]) for item in known)}
    fresh = []
    for item in items:
        if _gist(item) not in seen:
            seen.add(_gist(item))
            fresh.append(item.lstrip())  # or it would read as part of the fact above it
    return fresh


def _gist(item: str) -> str:
    """Only the first letter's case is dropped: `-x` and `-X` are different facts."""
    words = " ".join(_BULLET.sub("", item).split()).removesuffix(".")
    return words[:1].lower() + words[1:]


def _extend(section: list[str], facts: list[str], last: bool) -> None:
    """The blank lines before the next heading stay there."""
    if not facts:
        return
    end = len(section)
    while not last and not section[end - 1].strip():
        end -= 1
    gap = ["\n"] if end and markdown.is_heading(section[end - 1]) else []
    section[end:end] = gap + facts
