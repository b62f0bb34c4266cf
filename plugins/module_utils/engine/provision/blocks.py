"""The marked block that pi-hive owns inside a file that belongs to the user."""

from __future__ import annotations

import re

from ..errors import HiveError
from ..rules.layout import BLOCK_BEGIN as BEGIN
from ..rules.layout import BLOCK_END as END

_BLOCK = re.compile(rf"(?:^|(?<=\A\ufeff)){BEGIN}\r?$(?:(?!^{BEGIN}).)*?^{END}\r?$\n?", re.M | re.S)


def with_block(text: str, body: str, name: str) -> str:
    """`text` with `body` as its one block, or with none if `body` is empty. `name` is for the error."""
    block = f"{BEGIN}\n{body.rstrip()}\n{END}\n" if body else ""
    before, *after = _BLOCK.split(text)
    if any(line.strip() in (BEGIN, END) for part in (before, *after) for line in part.splitlines()):
        raise HiveError(f"{name} has '{BEGIN}' or '{END}' without its partner. Delete that line and rerun.")
    if block and before.lstrip("\ufeff") and not before.endswith("\n"):
        before += "\n"
    return before + block + "".join(after)
