"""git's conflict markers, as a merge done by hand leaves them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..store import lines


class _Conflict(NamedTuple):
    """`sides` holds the lines of ours, the base and theirs."""

    text: list[bytes]
    sides: tuple[list[bytes], list[bytes], list[bytes]]
    fenced: bool


_Piece = bytes | _Conflict


def strip(data: bytes, earlier: Sequence[lines.Loader] = ()) -> bytes:
    """Both sides of each conflict, without markers.

    One inside a code fence is an example and stays, unless it took the place of `earlier` text.
    """
    if b"\n>>>>>>> " not in data:
        return data
    pieces = list(_pieces(data))
    now = _lines_and_pairs(pieces)
    lost = [_lines_and_pairs(list(_pieces(load()))) - now for load in earlier]
    kept: list[bytes] = []
    for before, piece, after in zip([b"", *pieces], pieces, [*pieces[1:], b""], strict=False):
        if isinstance(piece, bytes):
            kept.append(piece)
            continue
        # Where a side is empty, the lines around the conflict were neighbours.
        traces = [line for side in piece.sides for line in side if not lines.is_layout(line)]
        traces += [_text(before) + _text(after)] * (not piece.sides[0] or not piece.sides[2])
        is_real = not piece.fenced or any(trace in counts for counts in lost for trace in traces)
        kept += piece.sides[0] + piece.sides[2] if is_real else piece.text
    return b"".join(kept)


def present(data: bytes, earlier: Sequence[lines.Loader] = ()) -> bool:
    return len(strip(data, earlier)) != len(data)


def _lines_and_pairs(pieces: list[_Piece]) -> Counter[bytes]:
    texts = list(map(_text, pieces))
    return Counter(texts) + Counter(map(b"".join, pairwise(texts)))


def _text(piece: _Piece) -> bytes:
    return piece if isinstance(piece, bytes) else b"<"


def _pieces(data: bytes) -> Iterator[_Piece]:
    """Each conflict, and each line outside one."""
    fence, side = b"", 0
    conflict: _Conflict | None = None
    for line in (data[start:end] for start, end in lines.spans(data)):
        if line.startswith(b"<<<<<<< "):
            yield from conflict.text if conflict else ()
            conflict, side = _Conflict([line], ([], [], []), bool(fence)), 0
            continue
        if not conflict or side == 0:
            fence = lines.fence_after(line, fence)
        if not conflict:
            yield line
            continue
        conflict.text.append(line)
        if side == 0 and line.startswith(b"|||||||"):
            side = 1
        elif side < 2 and line.rstrip(b"\r\n") == b"=======":
            side = 2
        elif side == 2 and line.startswith(b">>>>>>> "):
            yield conflict
            conflict = None
        else:
            conflict.sides[side].append(line)
    yield from conflict.text if conflict else ()
