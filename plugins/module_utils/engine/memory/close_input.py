"""The words that a model supplies to close a session, and the checks that they must pass."""

import re
from typing import NamedTuple

from ..errors import UsageError
from ..markdown import markers, working_memory
from ..store import lines
from ..store.lines import one_line

MAX_SUMMARY = 1000
MAX_TEXT = 256 * 1024
# What the remember skill's script holds before the model fills it in.
PLACEHOLDERS = (
    "One line on what this session did",
    "What happened, what was decided and why, what failed. Write for a reader who was not here.",
)

SESSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")


class Words(NamedTuple):
    """An empty text leaves its file alone."""

    session: str
    summary: str
    diary: str = ""
    working: str = ""
    semantic: str = ""
    retract: str = ""


def session(value: str) -> str:
    if not SESSION.fullmatch(value.strip()):
        raise UsageError(f"{value[:80]!r} is not a session id. Inside pi, give $PI_SESSION_ID.")
    return value.strip()


def summary(value: str) -> str:
    line = one_line(value).encode(errors="replace").decode()
    if not 0 < len(line) <= MAX_SUMMARY:
        raise UsageError(f"the summary has {len(line)} characters. Give 1 to {MAX_SUMMARY}.")
    return line


def is_blank(working: str) -> bool:
    """Whether this working memory says nothing: it has only headings, empty bullets or `none`."""
    said = (each for each in working_memory.fill(working).split("\n") if not each.startswith("#"))
    return all(each.strip(" \t-*+_.…()[]").casefold() in ("", "none") for each in said)


def refuse_placeholders(words: Words) -> None:
    for name, value in words._asdict().items():
        if one_line(value) in PLACEHOLDERS:
            raise UsageError(
                f"--{name} still holds the skill's placeholder, so nothing was closed. Write your own words."
            )


def text(name: str, data: bytes, limit: int = MAX_TEXT) -> str:
    if len(data) > limit:
        raise UsageError(f"{name} is over {limit // 1024} KB. Shorten it: the transcript keeps the detail.")
    try:
        decoded = lines.clean(data).decode()
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from None
    if "\0" in decoded:
        raise UsageError(f"{name} holds NUL bytes. Save it as UTF-8 text.")
    if markers.present(data, earlier=()):
        raise UsageError(f"{name} holds conflict markers. Settle them, or put them in a code fence.")
    return re.sub(r"\A\s*\n", "", decoded).rstrip()
