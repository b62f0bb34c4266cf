"""What a file's content must be like to leave this node.

`earlier` gives committed versions of the file. What stands in one of them has been judged already.
"""

import os
from collections.abc import Sequence

from ..markdown import markers
from ..secrets.scanner import Found, Secrets, masked
from ..sessions import transcripts
from ..store import layout, lines


def mended(
    path: str, data: bytes, secrets: Secrets, earlier: Sequence[lines.Loader] = ()
) -> tuple[bytes, list[Found]]:
    """Transcripts and memory must keep flowing, so they are fixed where another file would be held.

    Also returns what was masked.
    """
    if not _is_mended(path, data):
        return data, []
    if layout.is_transcript(path):
        data = transcripts.finish(markers.strip(data))
        whole = data.rfind(b"\n")  # an unfinished line stays here, and may end in half a secret
    else:
        data = markers.strip(lines.clean(data), earlier)
        whole = len(data)
    found = [each for each in secrets.find(data, earlier, likely=True) if each.end <= whole]
    return masked(data, found), found


def objection(
    path: str,
    data: bytes,
    secrets: Secrets,
    earlier: Sequence[lines.Loader] = (),
    *,
    was_mended: bool = False,
) -> str:
    """Why the content may not leave, with the remedy; empty if it may. `was_mended` saves a second scan."""
    is_masked = _is_mended(path, data)  # then a commit made by hand must not pass what sync would mask
    clean = was_mended and is_masked
    found = secrets.find(os.fsencode(path)) or (not clean and secrets.find(data, earlier, likely=is_masked))
    if found:
        return f"it holds a credential (rule: {found[0].rule}); take that out, or add it to hive_secret_allow"
    if not clean and lines.is_text(data) and markers.present(data, earlier):
        return "it holds conflict markers; finish that merge, or put an example in a code fence"
    return ""


def _is_mended(path: str, data: bytes) -> bool:
    return layout.is_transcript(path) or (layout.is_memory(path) and lines.is_text(data))
