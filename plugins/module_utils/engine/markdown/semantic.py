"""Adding facts to semantic memory, each once, and retracting them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, cast

from ..store import files, lines
from . import blocks
from .blocks import AFTER_LIST, BODY, BOLD, FRONT_MATTER, RULE, SECTION, TABLE, TITLE, VERBATIM, Block

_BULLET = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+")
_NO_FACTS = (TITLE, FRONT_MATTER, RULE)


class Line(NamedTuple):
    """A line, a heading or a whole code block. A heading's `headings` end with its own name."""

    text: str
    gist: str
    headings: tuple[str, ...]
    row: int
    indent: int
    block: Block

    @property
    def is_fact(self) -> bool:
        """A heading with nothing under it is one: it may be a sentence in bold."""
        is_table_header = self.block.kind == TABLE and self.row < self.block.row + 2
        return not (self.block.kind in _NO_FACTS or self.block.children or is_table_header)


class Retraction(NamedTuple):
    """The text that is left, the lines that went, and the lines asked for that were not there."""

    text: str
    removed: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


def add(old: str, additions: str) -> str:
    """A fact joins the section of its heading or label, unless that section has it.

    A fact under neither goes above the first section, unless the file has it anywhere.
    """
    rows = _rows(additions)
    if fence := reduce(lambda fence, row: lines.fence_after(row, fence), rows, b""):
        rows.append(fence + b"\n")  # left open, it would swallow the headings below
    root = Block(SECTION, b"", level=0, children=blocks.parse(_rows(old)))
    before = blocks.render(root.children)
    _add(root, blocks.parse(rows), [root], [block for _, block in blocks.walk(root.children)])
    after = blocks.render(root.children)
    return old if after == before else files.decode(after)


def _add(home: Block, added: Sequence[Block], namesakes: list[Block], known: list[Block]) -> None:
    """Change `home` in place. Subsections are looked for in all its `namesakes`, of which it is one."""
    children = cast("list[Block]", home.children)
    _add_facts(children, added, known, in_label=home.level >= BOLD)
    inside = defaultdict(list)
    for path, block in (found for each in namesakes for found in blocks.walk(each.children)):
        if block.kind == SECTION:
            inside[blocks.name(block.text)].append((path, block))
    for section in _sections_once(added):
        found = inside[blocks.name(section.text)]
        fitting = [(path, block) for path, block in found if _can_hold(block, section)]
        nearest = [(path, block) for path, block in fitting if not path] or fitting
        same = [block for _, block in nearest]
        facts = [block for each in same for block in each.children]
        if len({path for path, _ in nearest}) == 1:
            _add(same[-1], section.children, same, facts)
            continue
        # The name is new, or stands under several headings. To pick one of those would be a guess.
        new = Block(SECTION, section.text, section.level, children=[])
        _add(new, section.children, [new], facts)
        if new.children or (section.level >= BOLD and not same):
            children.append(new)
            found.append(((), new))
    children.sort(key=lambda block: -block.level)  # in any other order, a section would take in what follows


def _sections_once(added: Sequence[Block]) -> list[Block]:
    """A heading that is repeated above each fact costs one look at its section."""
    contents: dict[tuple[bytes, int], list[Block]] = defaultdict(list)
    for block in added:
        if block.kind == SECTION:
            contents[block.text, block.level] += block.children
    return [Block(SECTION, text, level, children=inside) for (text, level), inside in contents.items()]


def _can_hold(home: Block, section: Block) -> bool:
    """Whether the subsections would be inside `home`, and text after a label's list still be outside it."""
    levels = {block.level for block in section.children}
    return home.level < min(levels, default=BODY) and (home.level >= BOLD or AFTER_LIST not in levels)


def _add_facts(body: list[Block], added: Sequence[Block], known: list[Block], *, in_label: bool) -> None:
    seen = {_gist(text) for block in known for text in (block.text, *_outer_rows(block))}
    tables = {blocks.head(block): at for at, block in enumerate(body) if block.kind == TABLE}
    margins = [blocks.indent(block.text) for block in body if in_label and block.level == BODY]
    for block in (piece for each in added if each.kind != SECTION for piece in _unindented(each)):
        if block.kind == TABLE and (at := tables.get(blocks.head(block))) is not None:
            rows = (row for row in _outer_rows(block) if _gist(row) not in seen)
            body[at] = body[at]._replace(text=body[at].text + b"".join(rows))
        elif block.kind not in _NO_FACTS and _gist(block.text) not in seen:
            margin = b" " * margins[-1] if margins and block.level == BODY else b""
            body.append(Block(block.kind, re.sub(rb"(?m)^(?=.)", margin, block.text), block.level))
        seen.add(_gist(block.text))


def _outer_rows(block: Block) -> list[bytes]:
    """The rows that are facts by themselves, and neither code nor a detail of another."""
    rows = [] if block.kind == VERBATIM else block.text.splitlines(keepends=True)
    return [row for row in rows if blocks.indent(row) <= blocks.indent(block.text)]


def _unindented(block: Block) -> list[Block]:
    """Indented, it would be part of the fact above. It stays so only if it would else read as a heading."""
    text = re.sub(rb"(?m)^[ \t]{0,%d}" % blocks.indent(block.text), b"", block.text)
    pieces = [each._replace(level=block.level) for each in blocks.scan(text.splitlines(keepends=True))]
    return [block] if any(each.kind == SECTION for each in pieces) else pieces


def retract(old: str, unwanted: str) -> Retraction:
    """Remove lines, each with those indented under it, which would otherwise join the fact above.

    A line under a heading or label goes from that section only, and a line under none from wherever it is.
    """
    have, asked = outline(old), outline(unwanted)
    places = defaultdict(list)
    for index, line in enumerate(have):
        places[line.gist].append(index)
    gone: set[int] = set()
    missing, at = [], 0
    while at < len(asked):
        line, end = asked[at], _end(asked, at)
        if line.is_fact:
            hits = (each for each in places[line.gist] if {*line.headings} <= {*have[each].headings})
            taken = {index for hit in hits if have[hit].is_fact for index in range(hit, _end(have, hit))}
            found = {have[index].gist for index in taken}
            missing += [each for each in asked[at:end] if each.gist not in found]
            gone |= taken
        at = end
    facts = [have[index] for index in sorted(gone)]
    return Retraction(_without(old, facts) if facts else old, _texts(facts), _texts(missing))


def removed(old: str, new: str) -> tuple[str, ...]:
    """The facts of `old` that `new` lacks. A fact that only moved is not among them."""
    before, after = outline(old), outline(new)
    fewer = Counter(line.gist for line in before) - Counter(line.gist for line in after)
    return _texts([line for line in absent(before, after) if line.is_fact and line.gist in fewer])


def without_lost(old: str, *newer: str) -> str:
    """`old` without the lines that every one of the `newer` texts lacks, bar headings over other lines."""
    have = outline(old)
    lost = set.intersection(*({line.row for line in absent(have, outline(text))} for text in newer))
    return _without(old, [line for line in have if line.row in lost and not line.block.children])


def absent(have: list[Line], others: list[Line]) -> list[Line]:
    """The lines that `others` does not have under the same headings."""
    left = Counter((line.headings, line.gist) for line in others)
    found = []
    for line in have:
        left[line.headings, line.gist] -= 1
        if left[line.headings, line.gist] < 0:
            found.append(line)
    return found


def outline(text: str) -> list[Line]:
    """Every line that is not blank."""
    found = []
    for path, block in blocks.walk(blocks.parse(_rows(text))):
        headings = tuple(map(blocks.name, (*path, block.text) if block.kind == SECTION else path))
        is_whole = block.kind in (SECTION, TITLE, FRONT_MATTER, VERBATIM)
        for row, piece in enumerate([block.text] if is_whole else block.text.splitlines(True), block.row):
            if piece.strip():
                found.append(
                    Line(files.decode(piece), _gist(piece), headings, row, blocks.indent(piece), block)
                )
    return found


def _end(have: list[Line], start: int) -> int:
    """The index after the last line that is indented under the one at `start`."""
    first, end = have[start], start + 1
    while end < len(have) and have[end].block is first.block and have[end].indent > first.indent:
        end += 1
    return end


def _without(text: str, gone: list[Line]) -> str:
    rows = {line.row + offset for line in gone for offset in range(line.text.count("\n"))}
    return files.decode(blocks.without(_rows(text), rows))


def _rows(text: str) -> list[bytes]:
    return lines.split(files.encode(text))


def _texts(found: list[Line]) -> tuple[str, ...]:
    return tuple(line.text.rstrip() for line in found)


def _gist(text: bytes) -> str:
    """Only the first letter's case is dropped: `-x` and `-X` are different facts."""
    words = " ".join(_BULLET.sub("", files.decode(text)).split()).removesuffix(".")
    return words[:1].lower() + words[1:]
