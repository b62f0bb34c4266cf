"""Text as lines, and their union: both sides' additions kept, both sides' deletions honoured."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

BOM = b"\xef\xbb\xbf"
Loader = Callable[[], bytes]  # reads a version of a file when it is needed, and keeps no copy


def from_utf16(data: bytes) -> bytes:
    """As UTF-8, if Notepad or PowerShell saved it as UTF-16. Empty for any other file."""
    return data.decode("utf-16", "replace").encode() if data.startswith(codecs.BOM_UTF16_LE) else b""


def is_text(data: bytes) -> bool:
    return b"\0" not in data[:8000]  # git's own test


def clean(data: bytes) -> bytes:
    """With plain line ends and no BOM. One lands mid-file when a file is appended to another."""
    plain = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return plain.removeprefix(BOM).replace(b"\n" + BOM, b"\n")


def split(data: bytes, base: Sequence[bytes] = ()) -> list[bytes]:
    """Clean lines, each ending in a newline. One that differs from `base` in trailing space is no change."""
    found = (line + b"\n" for line in clean(data).splitlines())
    if not base:
        return list(found)
    known = {line: line for line in base}
    rows = [known.get(line, line) for line in found]
    changed = {line.rstrip() for line in rows if line not in known}
    respaced = {form: line for line in base if (form := line.rstrip()) in changed}
    return [line if line in known else respaced.get(line.rstrip(), line) for line in rows]


def positions(data: bytes, text: bytes, start: int, end: int) -> Iterator[int]:
    while (start := data.find(text, start, end)) >= 0:
        yield start
        start += 1


def end_of_line(data: bytes, at: int) -> int:
    """Where the next line break is, or else the end."""
    found = data.find(b"\n", at)
    return len(data) if found < 0 else found


def one_line(text: str) -> str:
    return " ".join(
        (text if text.isprintable() else re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff]", " ", text)).split()
    )


def printable(text: str) -> str:
    """With each code that would steer a terminal, or turn the text around, spelt out."""
    if text.replace("\n", "").isprintable():
        return text
    codes = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
    return re.sub(codes, lambda code: ascii(code[0])[1:-1], text.replace("\r\n", "\n"))


def spans(data: bytes, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """Where each line starts and ends. Unlike a split, it copies nothing."""
    end = len(data) if end is None else end
    while start < end:
        following = data.find(b"\n", start, end) + 1 or end
        yield start, following
        start = following


def shared_lines(one: bytes, other: bytes) -> int:
    """The size of the whole lines that both begin with."""
    size = _shared(min(len(one), len(other)), lambda start, end: one[start:end] == other[start:end])
    return one.rfind(b"\n", 0, size) + 1


def changed_span(old: bytes, new: bytes) -> tuple[int, int]:
    """The part of `new` between the beginning and the ending that it shares with `old`."""
    start = shared_lines(old, new)
    room = min(len(old), len(new)) - start
    return start, len(new) - _shared(room, lambda a, b: old[-b : -a or None] == new[-b : -a or None])


def _shared(most: int, same: Callable[[int, int], bool]) -> int:
    """How far two texts agree, found in steps so that nothing large is copied."""
    size, step = 0, 2**16
    while step:
        if size + step <= most and same(size, size + step):
            size += step
        else:
            step //= 2
    return size


def is_layout(line: bytes) -> bool:
    """A blank line, rule or code fence: it says nothing, so it may repeat."""
    return not line.strip(b" \t\n-=*_|:>") or line.lstrip().startswith(b"```")


def fence_after(line: bytes, fence: bytes) -> bytes:
    """The Markdown code fence that is open after this line, given the one before it. Empty for none."""
    text = line.strip()
    if not text.startswith((b"```", b"~~~")):
        return fence
    rest = text.lstrip(text[:1])
    if fence:
        return b"" if text.startswith(fence) and not rest else fence
    return b"" if b"`" in rest else text[: len(text) - len(rest)]


def common_prefix(one: list[bytes], other: list[bytes]) -> list[bytes]:
    differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differing, len(other))]


def is_nested_deeper(value: object, most: int) -> bool:
    """For parsed JSON, which code that recurses could not walk."""
    level: list[Any] = [value]
    for _ in range(most):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
        if not level:
            return False
    return True
