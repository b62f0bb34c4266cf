"""The one Markdown parser: sections that hold blocks, and lists and tables that hold items and rows.

A section begins at a heading (`## Name`, or underlined) or a label (`**Name**` or `Name:`). A label is one
whatever follows it, so that no edit to its list can turn it into a fact.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..store import lines

SECTION, TITLE, FRONT_MATTER, ITEM, TABLE, RULE, VERBATIM, INDENTED, TEXT = range(9)
# Levels below a heading's 1 to 6. AFTER_LIST is text in a label's section that is no part of its list.
BOLD, LABEL, AFTER_LIST, BODY = range(7, 11)
MAX_LIST_DEPTH = 12  # deeper than this, a merge takes an item as a whole

_HEADING = re.compile(rb"(#{1,6})(?:[ \t].*)?\n")
_UNDERLINE = re.compile(rb"(={2,}|-{2,})[ \t]*\n")
_RULE = re.compile(rb" *([-*_])(?: *\1){2,}\s*")
_ITEM = re.compile(rb"[ \t]*(?:[-*+]|\d{1,9}[.)])\s")
_LABEL = re.compile(rb"[^>|].*:[*_]*\s*|(\*\*[^*]+\*\*)\s*")
_DELIMITER = re.compile(rb"[ \t]*\|?[ \t]*:?-+:?[ \t]*\|[-:| \t]*\n")


class Block(NamedTuple):
    """`text` is a whole block, or only a section's heading. `gap` is the blank lines before it."""

    kind: int
    text: bytes
    level: int = BODY
    gap: bytes = b""
    previous: Block | None = None  # the kind and text of the block that it was written behind
    row: int = 0
    children: Sequence[Block] = ()


def parse(rows: list[bytes]) -> list[Block]:
    """The blocks before the first heading, then the outermost sections."""
    top: list[Block] = []
    stack = [(0, top)]
    for block in scan(rows):
        while stack[-1][0] >= block.level:
            stack.pop()
        children: list[Block] = []
        stack[-1][1].append(block._replace(children=children) if block.kind == SECTION else block)
        if block.kind == SECTION:
            stack.append((block.level, children))
    return top


def scan(rows: list[bytes]) -> Iterator[Block]:
    """The blocks in order, not nested."""
    scanner = _Scanner(rows)
    end, last, section = 0, None, None
    while (start := scanner.skip_blank(end)) < len(rows):
        gap = b"".join(rows[end:start])
        kind, end, level = scanner.block(start, is_first=not last)
        block = Block(
            kind, b"".join(rows[start:end]), level, gap, last and Block(last.kind, last.text), start
        )
        if level < BOLD and not section and _is_title(block):
            block = block._replace(kind=TITLE, level=BODY)
        elif kind == SECTION:
            section = block
        elif last and section and section.level >= BOLD and _is_after_list(last, block):
            block = block._replace(level=AFTER_LIST)
        yield block
        last = block


def _is_title(heading: Block) -> bool:
    """`# Semantic memory` names the file, and gives no meaning to the lines below it."""
    words = name(heading.text)
    return words.startswith("semantic memory") or (heading.level == 1 and words.endswith("memory"))


def _is_after_list(last: Block, block: Block) -> bool:
    """A label's list ends at a rule, at a new paragraph, or where its indentation does."""
    if last.level == AFTER_LIST or block.kind == RULE or indent(block.text) < indent(last.text):
        return True
    return block.kind == TEXT and bool(block.gap) and last.kind not in (SECTION, TEXT)


@cache
def name(heading: bytes) -> str:
    """A heading's or label's words, whatever its style, level or case."""
    words = heading.partition(b"\n")[0].decode(errors="replace").casefold().split()
    return " ".join(word for word in words if word.strip("#")).strip("*_: ")


def indent(text: bytes) -> int:
    return len(text[: len(text) - len(text.lstrip(b" \t"))].expandtabs(4))


def inner(block: Block) -> list[Block]:
    """What an item or table holds after its `head`."""
    rows = block.text.removeprefix(head(block)).splitlines(keepends=True)
    return [Block(VERBATIM, row) for row in rows] if block.kind == TABLE else list(scan(rows))


def head(block: Block) -> bytes:
    """A table's header; an item's first line with the lines that continue it."""
    rows = block.text.splitlines(keepends=True)
    if block.kind == TABLE:
        return b"".join(rows[:2])
    ends = (at for at in range(1, len(rows)) if _interrupts(rows[at]))
    return b"".join(rows[: next(ends, None)])


def walk(blocks: Sequence[Block], path: tuple[bytes, ...] = ()) -> Iterator[tuple[tuple[bytes, ...], Block]]:
    """Each block in the document's order, with the headings and labels above it."""
    for block in blocks:
        yield path, block
        if block.children:
            yield from walk(block.children, (*path, block.text))


def render(blocks: Sequence[Block]) -> bytes:
    """Where text would now read as part of a label's list, a rule sets it apart."""
    parts: list[bytes] = []
    last = None
    for _, block in walk(blocks):
        gap = _gap(last, block)
        if last and block.level == AFTER_LIST and not _is_after_list(last, block._replace(gap=gap)):
            gap = b"\n" if block.kind == TEXT and last.kind == ITEM else b"\n---\n\n"
        parts += (gap, block.text)
        last = block
    return b"".join(parts)


def without(rows: list[bytes], gone: Container[int]) -> bytes:
    """The text without the rows of these numbers. No other line comes to join a label's list."""
    kept, gap, end = [], b"", 0
    for block in scan(rows):
        gap += block.gap
        end = block.row + block.text.count(b"\n")
        if text := b"".join(rows[at] for at in range(block.row, end) if at not in gone):
            kept.append(block._replace(text=text, gap=gap))
            gap = b""
    return render(kept) + gap + b"".join(rows[end:])


def _gap(last: Block | None, block: Block) -> bytes:
    """Behind a new neighbour, a list stays tight, and what would run together is set apart."""
    previous = block.previous
    if not last:
        return b"" if previous else block.gap
    if previous and previous.text == last.text:
        return block.gap
    if last.kind == block.kind == ITEM and not (previous and previous.kind == ITEM):
        return b""
    at_heading = block.kind == SECTION or last.kind == TITLE or last.level < BOLD
    after_table = last.kind == TABLE and block.kind != VERBATIM and not block.text.startswith(b"|")
    is_underlined = block.kind == SECTION and block.text.count(b"\n") > 1
    if block.kind in (TABLE, RULE) or after_table or is_underlined or (at_heading and not previous):
        return block.gap or b"\n"
    return block.gap


class _Scanner:
    def __init__(self, rows: list[bytes]) -> None:
        self._rows = rows
        self._unclosed: set[bytes] = set()  # so that the search for each kind of ending fails only once

    def skip_blank(self, at: int) -> int:
        return self._run(at, bytes.isspace)

    def _run(self, at: int, belongs: Callable[[bytes], object]) -> int:
        while at < len(self._rows) and belongs(self._rows[at]):
            at += 1
        return at

    def block(self, at: int, *, is_first: bool) -> tuple[int, int, int]:
        """The kind, end and level of the block that starts here."""
        row, following = self._rows[at], self._row(at + 1)
        opens_fields = is_first and row == b"---\n" and re.match(rb"[\w-]+:\s", following)
        if opens_fields and (end := self._closed(at, b"---")):
            return FRONT_MATTER, end, BODY
        if end := self._verbatim(at):
            return VERBATIM, end, BODY
        if match := _HEADING.fullmatch(row):
            return SECTION, at + 1, len(match[1])
        if _RULE.fullmatch(row):
            return RULE, at + 1, BODY
        if _ITEM.match(row):
            return ITEM, self._indented(at, indent(row) + 1), BODY
        if b"|" in row and _DELIMITER.fullmatch(following):
            return TABLE, self._run(at + 2, _is_table_row), BODY
        if indent(row):
            return INDENTED, self._run(at + 1, lambda each: indent(each) and not _interrupts(each)), BODY
        if _UNDERLINE.fullmatch(following):
            return SECTION, at + 2, 1 if following[:1] == b"=" else 2
        if match := _LABEL.fullmatch(row):
            return SECTION, at + 1, BOLD if match[1] else LABEL
        return TEXT, self._indented(at, 1), BODY

    def _row(self, at: int) -> bytes:
        return self._rows[at] if at < len(self._rows) else b""

    def _indented(self, at: int, depth: int) -> int:
        end = at + 1
        while indent(self._row(following := self.skip_blank(end))) >= depth:
            end = self._verbatim(following) or following + 1
        return end

    def _verbatim(self, at: int) -> int:
        """The end of the code, comment or example of markers that opens here; 0 if it has none."""
        row = self._rows[at]
        if fence := lines.fence_after(row, b""):
            return self._closed(at, fence)
        if row.startswith(b"<<<<<<< "):
            return self._closed(at, b">>>>>>>")
        return self._closed(at, b"-->") if row.startswith(b"<!--") and b"-->" not in row else 0

    def _closed(self, at: int, ending: bytes) -> int:
        if ending not in self._unclosed:
            for end in range(at + 1, len(self._rows)):
                row = self._rows[end]
                if ending in row and (ending.endswith(b">") or not row.strip().strip(ending[:1])):
                    return end + 1
            self._unclosed.add(ending)
        return 0


def _is_table_row(row: bytes) -> bool:
    return b"|" in row and not _ITEM.match(row) and not _HEADING.fullmatch(row)


def _interrupts(row: bytes) -> bool:
    return bool(row.isspace() or _ITEM.match(row) or lines.fence_after(row, b""))
