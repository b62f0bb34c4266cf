"""What a command hands back to be printed."""

from __future__ import annotations

from typing import NamedTuple


class Reply(NamedTuple):
    """`result` (a named tuple or dict) is the JSON form, `text` the plain form. `problem` goes to stderr."""

    result: object
    text: str
    exit_code: int = 0
    problem: str = ""
