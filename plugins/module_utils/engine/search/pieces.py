"""How recall divides a file, which parts it leaves out, and what text it finds in each piece."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..markdown import diary, episodic
from ..sessions import messages, transcripts
from ..sessions.messages import Passage
from ..store import layout, lines

# Only the last piece of a growing transcript changes, so only that one is indexed again.
TRANSCRIPT_PIECE = 128 * 1024
MEMORY = "memory"

_LINE = re.compile(rb"[^\s#][^\r\n]*")
_PARAGRAPH = re.compile(rb"\S[^\r\n]*(?:(?:\r?\n|\r)[ \t]*\S[^\r\n]*)*")
_ID = re.compile(rb'"id": ?"([^"]*)"')


class Span(NamedTuple):
    """Where a piece lies. A diary's heading or an episodic line also says when and where it was written."""

    start: int
    end: int
    time: str = ""
    node: str = ""
    session: str = ""


def of_memory(path: str, data: bytes) -> Iterator[Span]:
    """A line of semantic or episodic memory, or a paragraph of any other text."""
    if not (path.endswith(".md") or lines.is_text(data)):
        return
    day = diary.day(path)
    source = (day, "", "")
    for match in (_LINE if path in (layout.EPISODIC, layout.SEMANTIC) else _PARAGRAPH).finditer(data):
        said = match[0].decode("utf-8-sig", "replace")
        if path == layout.EPISODIC:
            fields = episodic.fields(said)
            source = (fields[0], "", fields[1]) if fields else ("", "", "")
        elif day:
            source = diary.last_heading(said) or source
        yield Span(*match.span(), *source)


def of_transcript(data: bytes, left_out: list[Span]) -> Iterator[Span]:
    """Runs of lines. A tool's output stays with its call, which tells whether it is a look-up's."""
    start = 0
    for gap in (*sorted(left_out), Span(len(data), len(data))):
        while start < gap.start:
            end = _line_end(data, start + TRANSCRIPT_PIECE)
            while data.find(b'"toolResult"', end, end + 256) >= 0:
                end = _line_end(data, end)
            end = min(end, gap.start)
            yield Span(start, end)
            start = end
        start = max(start, gap.end)


def copied(data: bytes, original: bytes) -> Span:
    """The start of a fork, as far as it repeats the entries of the original."""
    known = {found[1]: line for line in original.split(b"\n") if (found := _ID.search(line))}
    end = _line_end(data, max(0, data.find(b"{")))
    while end < len(data):
        line = data[end : _line_end(data, end)]
        twin = known.get(found[1], b"") if (found := _ID.search(line)) else b""
        if line.strip() != twin.strip() and _content(line) != _content(twin):
            break
        end += len(line)
    return Span(0, end)


def asking(data: bytes) -> Iterator[Span]:
    """The user's last message, and the look-ups since with the words that announce them."""
    end, answer = len(data), 0
    while end:
        start = data.rfind(b"\n", 0, end - 1) + 1
        found = list(messages.passages([transcripts.read(data[start:end])]))
        if any(each.role == messages.USER for each in found):
            yield Span(start, end)
            return
        if any(each.role == messages.OUTPUT for each in found):
            answer = answer or end
        else:
            if any(each.echo for each in found):
                yield Span(start, answer or end)
            answer = 0
        end = start


def passages(path: str, piece: bytes) -> list[Passage]:
    if layout.is_transcript(path):
        return list(messages.passages(map(transcripts.read, piece.split(b"\n"))))
    return [Passage("", MEMORY, piece.decode("utf-8-sig", "replace").strip())]


def _content(line: bytes) -> dict[str, object]:
    """pi gives a copied entry another parent when it leaves out the one before."""
    return {**transcripts.read(line), "parentId": None}


def _line_end(data: bytes, offset: int) -> int:
    return data.find(b"\n", offset) + 1 or len(data)
