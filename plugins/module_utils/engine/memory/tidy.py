"""Tidying semantic memory: show what an edited copy would change, then merge it in on the user's word."""

import re
from typing import NamedTuple

from ..errors import HiveError, UsageError
from ..markdown import sections, semantic
from ..results import SyncResult
from ..store import files, layout
from ..store.git import blob_id
from ..store.hive import Hive
from ..sync.report import SyncReport
from ..sync.run import Request, sync

SUBJECT = "tidy:"
MAX_TEXT = 8 * 1024 * 1024


class Change(NamedTuple):
    """A line, and the names of the headings and labels above it."""

    text: str
    headings: tuple[str, ...]


class Proposal(NamedTuple):
    """`code` stands for exactly this edit."""

    code: str
    removed: tuple[Change, ...]
    added: tuple[Change, ...]


def propose(hive: Hive, before: str, after: str) -> Proposal:
    current = files.text(hive.root, layout.SEMANTIC)
    old, new = semantic.outline(current), semantic.outline(merged(before, after, current))
    removed = tuple(Change(line.text, line.headings) for line in semantic.absent(old, new))
    added = tuple(Change(line.text, line.headings) for line in semantic.absent(new, old))
    return Proposal(_code(before, after), removed, added)


def apply(hive: Hive, before: str, after: str, code: str, transcript: bytes | None) -> SyncResult:
    """Inside pi, `transcript` must show that the user has written since the change was shown."""
    if code != _code(before, after):
        raise UsageError("the code is not for these two files. Leave --apply out to see the change first.")
    if transcript is not None and not re.search(rb'"role": ?"user"', transcript.partition(code.encode())[2]):
        raise UsageError("the user has not answered yet. Show them the change, and wait for their yes.")

    def tidied(current: bytes | None) -> bytes:
        return files.encode(merged(before, after, files.decode(current), SyncReport(hive)))

    message = f"{SUBJECT} {layout.SEMANTIC}"
    request = Request(message=message, edit=lambda rewrite: rewrite(layout.SEMANTIC, tidied), wait=False)
    return sync(hive, request)


def merged(before: str, after: str, current: str, report: SyncReport | None = None) -> str:
    """`current` with the edit from `before` to `after`, as if another node had made that edit."""
    doubts: list[str] = []
    result = sections.merge(files.encode(before), files.encode(after), files.encode(current), doubts)
    if result is None:
        raise HiveError(f"{layout.SEMANTIC} cannot be merged with this change. Edit the file itself.")
    if report:
        report.kept_both(layout.SEMANTIC, doubts)
    return files.decode(result)


def _code(before: str, after: str) -> str:
    return blob_id(files.encode(f"{before}\0{after}"))[:12]
