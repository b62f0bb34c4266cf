"""git's conflict markers, as a merge done by hand leaves them."""

from __future__ import annotations

import re

_CONFLICT = rb"(?ms)^<{7} [^\n]*\n(.*?)^={7}\r?\n(.*?)^>{7} [^\n]*\n?"
_BASE = rb"(?ms)^\|{7}.*"
_FENCE = rb"(?m)^ *```"


def strip(data: bytes) -> bytes:
    """Both sides of each conflict, without markers. One inside a code fence is an example, and stays."""
    if b"\n>>>>>>> " not in data:
        return data

    def both_sides(conflict: re.Match[bytes]) -> bytes:
        if len(re.findall(_FENCE, data[: conflict.start()])) % 2:
            return conflict[0]
        return re.sub(_BASE, b"", conflict[1]) + conflict[2]

    return re.sub(_CONFLICT, both_sides, data)


def present(data: bytes) -> bool:
    return len(strip(data)) != len(data)
