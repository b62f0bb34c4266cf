"""Conflict markers that git's merge wrote, told apart from text that only looks like them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ..store import lines

_CONFLICT = (
    rb"(?m)^<{7} .*\n(?P<ours>(?:(?!<{7} |\|{7}|={7}\r?$).*\n)*)"
    rb"(?:\|{7}.*\n(?P<base>(?:(?!<{7} |={7}\r?$).*\n)*))?"
    rb"={7}\r?\n(?P<theirs>(?:(?!<{7} |>{7} ).*\n)*)>{7} .*\n?"
)
# What git calls our side in a merge, rebase or cherry-pick, in a stash pop, and in `checkout -m`.
_GITS_OPENING = rb"<{7} (HEAD|Updated upstream|ours)\b"
# What an example seldom has: the base of the diff3 style, which nodes use; a commit's id; a stash.
_GITS_DETAIL = rb"(?m)^(\|{7} \S|>{7} ((parent of )?[0-9a-f]{7,40}\b|Stashed changes))"


def strip(data: bytes, earlier: Sequence[lines.Loader] | None = None) -> bytes:
    """Both sides of each conflict that git wrote, without markers.

    Such a conflict has git's labels and takes the place of text in an `earlier` version, where an example
    only adds text. Outside a code fence, git's detail is proof enough.
    None is for a format that can hold no example, such as a transcript: there every conflict counts.
    """
    if b"\n>>>>>>> " not in data:
        return data
    if earlier is None:
        return re.sub(_CONFLICT, rb"\g<ours>\g<theirs>", data)
    now = _lines_and_pairs(data)
    lost = {text for load in earlier for text in _lines_and_pairs(load()) - now}
    kept: list[bytes] = []
    done, fence = 0, b""
    for conflict in re.finditer(_CONFLICT, data):
        above = data[done : conflict.start()]
        for line in above.splitlines():
            fence = lines.fence_after(line, fence)
        has_detail = re.search(_GITS_DETAIL, conflict[0])
        has_labels = has_detail or re.match(_GITS_OPENING, conflict[0])
        is_gits = (has_detail and not fence) or (has_labels and lost.intersection(_replaced(conflict)))
        kept += (above, conflict["ours"] + conflict["theirs"] if is_gits else conflict[0])
        for line in conflict["ours"].splitlines():
            fence = lines.fence_after(line, fence)
        done = conflict.end()
    return b"".join(kept) + data[done:]


def present(data: bytes, earlier: Sequence[lines.Loader] | None = None) -> bool:
    return len(strip(data, earlier)) != len(data)


def _replaced(conflict: re.Match[bytes]) -> list[bytes]:
    """What stood here before, if git wrote this. Where a side is empty, the lines around were a pair."""
    found = [line for line in b"".join(conflict.groups(b"")).splitlines() if not lines.is_layout(line)]
    if not conflict["ours"] or not conflict["theirs"]:
        data, (start, end) = conflict.string, conflict.span()
        above = data[data.rfind(b"\n", 0, start - 1) + 1 : start]
        _, below_end = next(lines.spans(data, end), (end, end))
        found.append(above.rstrip() + b"\n" + data[end:below_end].rstrip())
    return found


def _lines_and_pairs(data: bytes) -> Counter[bytes]:
    """Outside conflicts. An empty line stands for the file's start, and one for its end."""
    rows = [b"", *re.sub(_CONFLICT, b"<\n", data).splitlines(), b""]
    return Counter(rows) + Counter(one.rstrip() + b"\n" + other.rstrip() for one, other in pairwise(rows))
