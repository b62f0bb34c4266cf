"""Markdown as sections of items, so that nothing inside a code block is taken for a heading or a fact."""

import re

_ITEM = re.compile(
    r"(```|~~~)(?s:.*?)\n\1.*\n"  # a fenced block
    r"|[^#\s].*\n(?:[ \t]+\S.*\n)*"  # a line, with the indented lines under it
    r"|.*\n"
)
_HEADING = re.compile(r"#{1,6}[ \t]+\S")


def items(text: str) -> list[str]:
    """Pieces that each end in a newline and that join up to the text."""
    ended = text if text.endswith("\n") or not text else text + "\n"
    return [match[0] for match in _ITEM.finditer(ended)]


def is_heading(item: str) -> bool:
    return bool(_HEADING.match(item))


def label(item: str) -> str:
    """A heading's words, whatever its level, emphasis or case."""
    return " ".join(item.strip("#*_: \t\n").casefold().split())


def sections(text: str) -> list[list[str]]:
    """The items before the first heading, then each heading with its items."""
    found: list[list[str]] = [[]]
    for item in items(text):
        if is_heading(item):
            found.append([])
        found[-1].append(item)
    return found
