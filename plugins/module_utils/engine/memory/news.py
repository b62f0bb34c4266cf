"""What changed in the texts that a conversation began with, worded for its model."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from ..markdown import alignment, semantic
from ..markdown.semantic import Line
from .saved import Saved

SEMANTIC, WORKING = "hive_semantic", "hive_working"
# These show only their newest lines, so a line that leaves one is not retracted.
LOGS = ("hive_episodic", "hive_unclosed", "hive_diary")
# The model is told what went from these, however much that is.
FACTS = (SEMANTIC, "skills")
# What is left of a diary without the model's own entries: its file's name, and the rules between them.
_ONLY_LABELS = re.compile(r"(\[memory/diary/.*\]|---|\s)*")

# New lines, or the lines from one row of the old text up to another.
Piece = str | tuple[int, int]


class News(NamedTuple):
    """`edits` rebuilds each new text from the old, so that it need not be stored whole."""

    text: str
    edits: dict[str, list[Piece]]


def between(old: Mapping[str, str], new: Mapping[str, str], saved: Saved) -> News:
    """The model is not told what it has `saved` itself, but it is told if that has been undone since."""
    told, edits = [], {}
    for name in {**old, **new}:
        was, now = old.get(name, ""), new.get(name, "")
        if was != now:
            edits[name] = _edit(was, now)
        told.append(
            _logged(name, was, now, saved) if name in LOGS else _told(name, _with(saved, name, was), now)
        )
    return News("\n\n".join(filter(None, told)), edits)


def _with(saved: Saved, name: str, text: str) -> str:
    """The text as the model believes that it has left it."""
    if name == WORKING:
        return saved.working.strip() or text
    for add, retract in saved.facts if name == SEMANTIC else ():
        text = semantic.add(semantic.retract(text, retract).text, add)
    return text


def _logged(name: str, old: str, new: str, saved: Saved) -> str:
    for own in saved.logged:
        new = new.replace(own.strip(), "")
    pieces = (piece.strip() for piece in _edit(old, new) if isinstance(piece, str))
    added = [piece for piece in pieces if not _ONLY_LABELS.fullmatch(piece)]
    return "\n".join([f"New in {name}:", *added]) if added else ""


def _told(name: str, old: str, new: str) -> str:
    if old == new:
        return ""
    before, after = semantic.outline(old), semantic.outline(new)
    gone, new_lines = semantic.absent(before, after), semantic.absent(after, before)
    changes = "\n".join([*_listed(f"Retracted from {name}", gone), *_listed(f"New in {name}", new_lines)])
    if changes and name not in FACTS and len(new) < 2 * len(changes):
        return f"{name} is now:\n{new}" if new else f"{name} no longer applies."
    return changes


def _listed(lead: str, lines: list[Line]) -> Iterator[str]:
    for place, group in groupby((line for line in lines if line.is_fact), _place):
        yield f"{lead}, under {place}:" if place else f"{lead}:"
        yield from (line.text.rstrip() for line in group)


def _place(line: Line) -> str:
    """What gives a line its meaning: its headings, and the item or table that it is part of."""
    parent = line.block.text.partition(b"\n")[0] if line.row > line.block.row else b""
    return " > ".join(filter(None, (*line.headings, parent.decode(errors="replace").strip())))


def _edit(old: str, new: str) -> list[Piece]:
    rows = new.split("\n")
    origins = {to: at for at, to in alignment.match(old.split("\n"), rows).items()}
    pieces: list[Piece] = []
    # Lines that are kept in one run have all shifted alike.
    for shift, run in groupby(range(len(rows)), lambda to: origins[to] - to if to in origins else None):
        places = list(run)
        start, end = places[0], places[-1] + 1
        pieces.append("\n".join(rows[start:end]) if shift is None else (start + shift, end + shift))
    return pieces
