"""The fixed template of working memory."""

from __future__ import annotations

import re

from . import outline, working

TITLE = "Working memory"
HEADINGS = ("Active focus", "Projects", "Open threads", "Next actions", "Blockers")
EMPTY = "- none"

_KNOWN = {heading.casefold(): heading for heading in HEADINGS}
_LABELLED = re.compile(rf"[*_]*({'|'.join(HEADINGS)})[*_]*:[*_]*\s*", re.IGNORECASE)


def fill(text: str) -> str:
    """Sort the text under the template's headings. Text under no heading is the active focus.

    Other headings stay where they are, and a heading that comes twice becomes one.
    """
    bodies = dict.fromkeys(HEADINGS, "")
    current = HEADINGS[0]
    for item in outline.items(text.replace(working.DIVIDER.decode().strip(), "")):
        label = outline.label(item)
        if label in _KNOWN and not item.startswith("* "):
            current = _KNOWN[label]
        elif match := _LABELLED.match(item):
            current = _KNOWN[match[1].casefold()]
            bodies[current] += item[match.end() :]
        elif label != TITLE.casefold():
            bodies[current] += item
    sections = (f"## {heading}\n\n{_trim(body) or EMPTY}\n" for heading, body in bodies.items())
    return "\n".join((f"# {TITLE}\n", *sections))


def _trim(body: str) -> str:
    return body.rstrip().lstrip("\n")
