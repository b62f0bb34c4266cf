"""Doctor's check of the mirror."""

from __future__ import annotations

from collections.abc import Iterator

from ..sessions import catalogue
from ..store import git_messages, history, layout, notes
from ..store.hive import Hive
from .findings import Finding

USUAL_LIMIT_MB = 100  # GitHub's


def pushes(hive: Hive) -> Iterator[Finding]:
    note = notes.MIRROR.read(hive)
    if not hive.settings.mirror or not note.failures:
        return
    problem = f"The last push to the mirror failed: {' '.join(note.detail.split())}"
    size, path = _largest_file(hive)
    if not path or (size < USUAL_LIMIT_MB * 2**20 and not git_messages.is_too_large(note.detail)):
        yield Finding("mirror", problem, "Fix that, then run `pi-hive sync`.")
        return
    remedy = "Deleting it is not enough, as history keeps it. Set hive_mirror to a host that takes such files"
    if layout.is_transcript(path):
        session = catalogue.session_id(path)
        remedy += f", or keep a copy of it elsewhere and run `pi-hive forget --session {session}`"
    limit = "hive_max_transcript_mb" if layout.is_transcript(path) else "hive_max_file_mb"
    yield Finding(
        "mirror",
        f"{problem} The largest file in history is {path}, at {size / 2**20:.0f} MB.",
        f"{remedy}. To keep the next one out, set {limit} below the mirror's limit.",
    )


def _largest_file(hive: Hive) -> tuple[int, str]:
    objects = hive.git.run("rev-list", "--objects", "--ignore-missing", history.MAIN, "--")
    sizes = hive.git.text("cat-file", "--batch-check=%(objecttype) %(objectsize) %(rest)", stdin=objects)
    rows = (row.split(" ", 2) for row in sizes.split("\n") if row.startswith("blob "))
    return max(((int(size), path) for _, size, path in rows), default=(0, ""))
