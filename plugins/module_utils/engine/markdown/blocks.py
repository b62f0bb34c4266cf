"""Markdown as a tree: sections that hold blocks, and lists and tables that hold items and rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..store import lines

SECTION, TITLE, FRONT, ITEM, TABLE, RULE, WHOLE, TEXT = range(8)
LABEL = 7  # the level of a line such as `Never do:`, which heads a list as a heading would
BODY = 8

_HEADING = re.compile(rb"(#{1,6})(?:[ \t]+(.*))?\n")
_UNDERLINE = re.compile(rb"(={2,}|-{2,})[ \t]*\n")
_RULE = re.compile(rb" *([-*_])(?: *\1){2,}\s*")
_ITEM = re.compile(rb"[ \t]*(?:[-*+]|\d{1,9}[.)])\s")
_LABEL = re.compile(rb"(?:\*\*[^*]+\*\*:?|[^\s>|].*:[*_]*)\s*")
_DELIMITER = re.compile(rb"[ \t]*\|?[ \t]*:?-+:?[ \t]*\|[-:| \t]*\n")
_FIELD = re.compile(rb"[\w-]+:\s")


class Block(NamedTuple):
    """`text` is a whole block, or only a section's heading. `gap` is the blank lines before it."""

    kind: int
    text: bytes
    gap: bytes = b""
    previous: Block | None = None  # its neighbour where it was written, without that one's own neighbour
    level: int = BODY
    name: bytes = b""
    children: Sequence[Block] = ()


def parse(rows: list[bytes]) -> list[Block]:
    """The blocks before the first heading, then the outermost sections."""
    top: list[Block] = []
    stack = [(0, top)]
    for block in _flat(rows):
        while stack[-1][0] >= block.level:
            stack.pop()
        children: list[Block] = []
        stack[-1][1].append(block._replace(children=children) if block.kind == SECTION else block)
        if block.kind == SECTION:
            stack.append((block.level, children))
    return top


def opened(block: Block) -> Block:
    """An item or table as its own first lines, with the rest as children."""
    if block.kind not in (ITEM, TABLE, TEXT):
        return block
    rows = block.text.splitlines(keepends=True)
    own = head(block).count(b"\n")
    if block.kind == TABLE:
        return block._replace(text=b"".join(rows[:own]), children=[Block(WHOLE, row) for row in rows[own:]])
    return block._replace(text=b"".join(rows[:own]), children=list(_flat(rows[own:], nested=True)))


def head(block: Block) -> bytes:
    """A table's header; an item's first line with the lines that continue it."""
    rows = block.text.splitlines(keepends=True)
    if block.kind == TABLE:
        return b"".join(rows[:2])
    own = (at for at in range(1, len(rows)) if _interrupts(rows[at]))
    return b"".join(rows[: next(own, None)])


def walk(blocks: Sequence[Block], path: tuple[bytes, ...] = ()) -> Iterator[tuple[tuple[bytes, ...], Block]]:
    """Each block in the document's order, with the headings above it."""
    for block in blocks:
        yield path, block
        if block.children:
            is_heading = block.kind == SECTION and block.level < LABEL
            yield from walk(block.children, (*path, block.name) if is_heading else path)


def render(blocks: Sequence[Block]) -> bytes:
    parts: list[bytes] = []
    last = None
    for _, block in walk(blocks):
        parts += (_gap(last, block), block.text)
        last = block
    return b"".join(parts)


def _gap(last: Block | None, block: Block) -> bytes:
    """Behind a new neighbour, a list stays tight, and what would run together is set apart."""
    if not last:
        return b"" if block.previous else block.gap
    if block.previous and block.previous.text == last.text:
        return block.gap
    if last.kind == block.kind == ITEM and not (block.previous and block.previous.kind == ITEM):
        return b""
    stands_apart = block.kind == SECTION and (block.text.count(b"\n") > 1 or not block.previous)
    is_row = last.kind == WHOLE and b"|" in last.text.rsplit(b"\n", 2)[-2]
    after_table = (last.kind == TABLE or is_row) and block.kind != WHOLE
    return block.gap or b"\n" * (block.kind in (TABLE, RULE) or stands_apart or after_table)


def _flat(rows: list[bytes], *, nested: bool = False) -> Iterator[Block]:
    scanner = _Scanner(rows)
    at, last, titled = 0, None, nested
    while True:
        start = scanner.skip_blank(at)
        if start == len(rows):
            return
        gap = b"".join(rows[at:start])
        opening = not nested and (not last or last.kind == FRONT)
        kind, at, level = scanner.block(start, opening, bool(last and last.kind == TEXT and not gap))
        text, name = b"".join(rows[start:at]), b""
        if kind == SECTION:
            name = b" ".join(rows[start].strip(b"#\n \t").split()).lower()
            # `# Semantic memory` names the file. It says nothing about a line, and may come and go.
            if level == 1 and not titled and name.endswith(b"memory"):
                kind, level = TITLE, BODY
            titled = titled or level < LABEL or kind == TITLE
        yield Block(kind, text, gap, last, level, name)
        last = Block(kind, text)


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

    def block(self, at: int, opening: bool, in_paragraph: bool) -> tuple[int, int, int]:
        """The kind, end and level of the block that starts here."""
        row, following = self._rows[at], self._row(at + 1)
        if opening and row == b"---\n" and _FIELD.match(following) and (end := self._closed(at, b"---")):
            return FRONT, end, BODY
        if end := self._verbatim(at):
            return WHOLE, end, BODY
        if match := _HEADING.fullmatch(row):
            return SECTION, at + 1, len(match[1])
        if _RULE.fullmatch(row):
            return RULE, at + 1, BODY
        if _ITEM.match(row):
            return ITEM, self._indented(at, _indent(row) + 1), BODY
        if b"|" in row and _DELIMITER.fullmatch(following):
            return TABLE, self._run(at + 2, _is_table_row), BODY
        if _indent(row):
            return WHOLE, self._run(at + 1, lambda each: _indent(each) and not _interrupts(each)), BODY
        if not in_paragraph and _UNDERLINE.fullmatch(following):
            return SECTION, at + 2, 1 if following[:1] == b"=" else 2
        if _LABEL.fullmatch(row):
            below = self._row(self.skip_blank(at + 1))
            if not _indent(below) and (_ITEM.match(below) or row.startswith(b"**")):
                return SECTION, at + 1, LABEL
        return TEXT, self._indented(at, 1), BODY

    def _row(self, at: int) -> bytes:
        return self._rows[at] if at < len(self._rows) else b""

    def _indented(self, at: int, depth: int) -> int:
        end = at + 1
        while _indent(self._row(following := self.skip_blank(end))) >= depth:
            end = self._verbatim(following) or following + 1
        return end

    def _verbatim(self, at: int) -> int:
        """The end of fenced code or of a comment that opens here. An opening with no end is plain text."""
        row = self._rows[at]
        if fence := lines.fence_after(row, b""):
            return self._closed(at, fence)
        return self._closed(at, b"-->") if row.startswith(b"<!--") and b"-->" not in row else 0

    def _closed(self, at: int, ending: bytes) -> int:
        if ending not in self._unclosed:
            for end in range(at + 1, len(self._rows)):
                row = self._rows[end]
                if ending in row and (ending == b"-->" or not row.strip().strip(ending[:1])):
                    return end + 1
            self._unclosed.add(ending)
        return 0


def _indent(row: bytes) -> int:
    return len(row[: len(row) - len(row.lstrip(b" \t"))].expandtabs(4))


def _is_table_row(row: bytes) -> bool:
    return b"|" in row and not _ITEM.match(row) and not _HEADING.fullmatch(row)


def _interrupts(row: bytes) -> bool:
    return bool(row.isspace() or _ITEM.match(row) or lines.fence_after(row, b""))
