"""Working memory: its fixed template, and a merge that keeps concurrent rewrites whole."""

import re

from ..store import files, lines

TITLE = "Working memory"
HEADINGS = ("Active focus", "Projects", "Open threads", "Next actions", "Blockers")
EMPTY = "- none"

_KNOWN = {heading.casefold(): heading for heading in HEADINGS}
_LABELLED = re.compile(rf"[*_]*({'|'.join(HEADINGS)})[*_]*:[*_]*\s*", re.IGNORECASE)
DIVIDER = b"<!-- pi-hive: another node rewrote this file at the same time. Its version follows. -->\n"


def fill(text: str) -> str:
    """Sort the text under the template's headings. Text under no heading is the active focus.

    Other headings stay where they are, and a heading that comes twice becomes one.
    """
    from . import blocks

    bodies = dict.fromkeys(HEADINGS, "")
    current = HEADINGS[0]
    for block in blocks.scan(lines.split(files.encode(text).replace(DIVIDER.strip(), b""))):
        name, words = blocks.name(block.text), files.decode(block.text)
        if name in _KNOWN and block.kind not in (blocks.ITEM, blocks.INDENTED):
            current = _KNOWN[name]
            bodies[current] += "" if block.kind == blocks.SECTION else words.partition("\n")[2]
        elif match := _LABELLED.match(words):
            current = _KNOWN[match[1].casefold()]
            bodies[current] += words[match.end() :]
        elif name != TITLE.casefold():
            bodies[current] += files.decode(block.gap) + words
    sections = (f"## {heading}\n\n{_trim(body) or EMPTY}\n" for heading, body in bodies.items())
    return "\n".join((f"# {TITLE}\n", *sections))


def _trim(body: str) -> str:
    return body.rstrip().lstrip("\n")


def rewrites(data: bytes) -> list[bytes]:
    parts = b"".join(lines.split(data)).split(DIVIDER)
    return [part.strip(b"\n") + b"\n" for part in parts if part.strip()]


def merge(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    known = lines.split(base or b"")
    before, mine, other = (
        rewrites(b"".join(lines.split(side, known))) for side in (base or b"", ours, theirs)
    )
    written = _written(before, mine) | _written(before, other)
    texts = list(dict.fromkeys(other + mine))
    kept = [text for text in texts if text in written or (text in mine and text in other)]
    return (b"\n" + DIVIDER + b"\n").join(kept or texts or before)


def _written(before: list[bytes], side: list[bytes]) -> set[bytes]:
    """A side that only dropped rewrites has written the remaining ones anew."""
    return set(side) if set(side) < set(before) else set(side) - set(before)


def join(ours: bytes, theirs: bytes) -> bytes:
    """For unrelated histories: a copy that the other side only added to is no second rewrite."""
    shorter, longer = sorted((b"".join(lines.split(side)) for side in (ours, theirs)), key=len)
    return longer if longer.startswith(shorter) else merge(None, ours, theirs)
