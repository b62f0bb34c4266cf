"""Diary entries as close writes them: a heading of time, node and session id, then the text."""

from __future__ import annotations

import re

from . import diary, layout

_NAME = re.compile(r"(\d{4})-?(\d\d)-?(\d\d).*\.md")
_HEADING = re.compile(r"^## (\d{4}-\d\d-\d\d \d\d:\d\d) \| (.+) \| (\S+)\s*$", re.MULTILINE)
_SEPARATOR = diary.SEPARATOR.decode()


def path(time: str) -> str:
    return f"{layout.DIARY}/{time[:10].replace('-', '')}.md"


def day(name: str) -> str:
    """The date in a diary's file name; empty for any other file."""
    match = _NAME.fullmatch(name.rpartition("/")[2])
    return "-".join(match.groups()) if match else ""


def entry(time: str, node: str, session: str, text: str) -> str:
    return f"## {time} | {node} | {session}\n\n{text}\n"


def append(old: str, new: str) -> str:
    if not old.strip():
        return new
    return (old if old.endswith("\n") else old + "\n") + _SEPARATOR + new


def holds(old: str, session: str, text: str) -> bool:
    return f" | {session}\n\n{text}\n" in old + "\n"


def last_heading(text: str) -> tuple[str, str, str] | None:
    """The time, node and session id of the entry that `text` ends in, if close wrote that entry."""
    found = _HEADING.findall(text)
    return found[-1] if found else None


def tail(data: bytes, size: int) -> bytes:
    """At most the last `size` bytes, from the start of a line where one falls among them."""
    kept = data[len(data) - size :]
    return kept.partition(b"\n")[2] or kept.decode(errors="ignore").encode()
