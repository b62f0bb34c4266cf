"""Showing both sides of a conflict, and settling it."""

import os
from typing import NamedTuple

from ..errors import UsageError
from ..results import SyncResult
from ..secrets import credentials
from ..store import files, history, layout, lines
from ..store.conflicts import Conflict, open_conflicts
from ..store.files import Version
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.locks import sync_lock
from ..sync import textmerge
from ..sync.door import Door
from ..sync.reconcile import loader, read_version
from ..sync.run import Request, sync

MOST_SHOWN = 20_000
MOST_COMMITS = 100


class Side(NamedTuple):
    """`text` is None where there is no file, or it is a link, binary, or too long to show."""

    node: str
    file: str
    text: str | None


class Clash(NamedTuple):
    id: str
    path: str
    current: Side
    other: Side


def clashes(hive: Hive, name: str | None = None) -> list[Clash]:
    return [
        Clash(c.id, c.path, _side(hive, _writer(hive, c), c.path), _side(hive, c.node, c.copy))
        for c in (_matching(hive, name) if name else open_conflicts(hive))
    ]


def resolve(hive: Hive, name: str, choice: str | bytes) -> SyncResult:
    """`choice` is "current", "other", or merged content."""
    conflict, *more = _matching(hive, name)
    if more:
        names = ", ".join(match.copy for match in (conflict, *more))
        raise UsageError(f"{name} has several open conflicts. Name one of them: {names}")
    current, other = (files.version(hive.root, path) for path in (conflict.path, conflict.copy))
    if isinstance(choice, bytes):
        mode = current.mode if current and current.mode != layout.LINK else layout.FILE
        if reason := Door(hive).judge(conflict.path, Version(mode, choice), [loader(hive, current)]).reason:
            raise UsageError(f"the merged file cannot be used: {reason}.")
        kept: Version | None = Version(mode, choice)
    else:
        kept = current if choice == "current" else other
    if kept and kept != current and (reason := layout.refusal(conflict.path, kept.mode)):
        raise UsageError(f"{conflict.path} cannot be written: {reason}. Use --keep current.")
    message = f"resolve: {' '.join(conflict.path.split())}"
    if current and other and kept:
        message += _record(hive, conflict, other.data, current.data, kept.data)
    chosen = {} if kept == current else {conflict.path: kept}
    return sync(hive, Request(versions={**chosen, conflict.copy: None}, message=message))


def _record(hive: Hive, conflict: Conflict, ours: bytes, theirs: bytes, kept: bytes) -> str:
    """Record the resolution with rerere, and return the trailer that teaches it to other nodes."""
    parents = hive.git.text("log", "-1", "--format=%P", "HEAD", "--", conflict.copy).split()
    if len(parents) != 2:
        return ""
    with sync_lock(hive, hive.config.timeout):
        ancestor = history.merge_base(hive.git, *parents)
        base = read_version(hive, history.entries(hive.git, ancestor, conflict.path).get(conflict.path))
        resolution = (base.data if base else b"", ours, theirs, kept)
        clash = textmerge.learn(hive, *resolution)
    blobs = " ".join(map(blob_id, resolution))
    return f"\n\n{textmerge.RESOLUTION}: {blobs}\n{textmerge.CLASH}: {clash}" if clash else ""


def _matching(hive: Hive, name: str) -> list[Conflict]:
    path = hive.path_of(name)
    found = [c for c in open_conflicts(hive) if name == c.id or path in (c.path, c.copy)]
    if not found:
        raise UsageError(f"{name} has no open conflict. `pi-hive resolve` lists them.")
    return found


def _writer(hive: Hive, conflict: Conflict) -> str:
    """Who wrote the version that holds the path. Each losing commit touched it too, and may be the newer."""
    commits = history.log(hive.git, f"-{MOST_COMMITS}", "HEAD", paths=[conflict.path], files=True)
    written = [(each.node, new.blob) for each in commits if (new := each.files.get(conflict.path))]
    current = hive.git.resolve(f"HEAD:{conflict.path}")
    lost = tuple(each.id.rpartition("-")[2] for each in open_conflicts(hive) if each.path == conflict.path)
    exact = [node for node, blob in written if blob == current]
    others = [node for node, blob in written if not blob.startswith(lost)]
    return [*exact, *others, hive.config.node][0]


def _side(hive: Hive, node: str, path: str) -> Side:
    data = files.read(hive.root, path)
    shown = data is not None and len(data) <= MOST_SHOWN and lines.is_text(data)
    text = credentials.secrets(hive).mask(data or b"").decode(errors="replace") if shown else None
    return Side(node, os.path.join(hive.root, path), text)
