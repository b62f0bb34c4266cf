"""A file as an edit of an older version: ranges of the old lines, and new text between them.

Unlike a patch it quotes no unchanged line, so only the work itself goes into the hive.
"""

from collections.abc import Sequence
from itertools import groupby

Piece = str | list[int]
# A range takes about this many bytes to write down.
SHORTEST_COPY = 12


def between(old: bytes, new: bytes) -> list[Piece]:
    """In one pass: a line continues the range before it, or starts one where the old version first has it."""
    old_lines = old.splitlines(keepends=True)
    first = {line: number for number, line in reversed(list(enumerate(old_lines)))}
    pieces: list[Piece] = []
    for line in new.splitlines(keepends=True):
        last = pieces[-1] if pieces else ""
        if isinstance(last, list) and old_lines[last[1] : last[1] + 1] == [line]:
            last[1] += 1
        elif line in first and len(line) >= SHORTEST_COPY:
            pieces.append([first[line], first[line] + 1])
        else:
            pieces.append(line.decode(errors="surrogateescape"))
    return _joined(pieces)


def applied(old: bytes, pieces: Sequence[Piece]) -> bytes:
    old_lines = old.splitlines(keepends=True)
    return b"".join(
        piece.encode(errors="surrogateescape")
        if isinstance(piece, str)
        else b"".join(old_lines[piece[0] : piece[1]])
        for piece in pieces
    )


def _joined(pieces: list[Piece]) -> list[Piece]:
    """A secret or a forgotten text may span lines, and is found only in one piece."""
    found: list[Piece] = []
    for is_text, group in groupby(pieces, lambda piece: isinstance(piece, str)):
        run = list(group)
        found.extend(["".join(map(str, run))] if is_text else run)
    return found
