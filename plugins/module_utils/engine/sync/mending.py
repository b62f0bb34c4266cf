"""Mending transcripts and memory before they are committed, so that they keep flowing."""

from collections.abc import Sequence

from ..markdown import markers
from ..sessions import transcripts
from ..store import history, lines
from ..store.files import Version
from ..store.history import Entry
from . import accidents
from .reconcile import Outcome, loader
from .report import PUT_BACK
from .tree import Tree


def memory(data: bytes, earlier: Sequence[lines.Loader]) -> bytes:
    """With plain line ends, and both sides of a merge that git left unfinished."""
    return markers.strip(lines.clean(data), earlier) if lines.is_text(data) else data


def transcript(tree: Tree, path: str, old: Entry | None, seen: Version) -> Outcome:
    """With every entry that it has had. Entries only go by `forget`, or with the whole file."""
    data = transcripts.finish(markers.strip(seen.data))
    if not old and tree.head and (not data or transcripts.is_orphan(data)):  # deleted under a running pi
        last = next(history.changes_by_commit(tree.hive.git, "-1", tree.head, paths=[path]), {})
        old = last[path].old if path in last else None
    before = tree.masks.unmask(loader(tree.hive, old)(), path)
    if data.startswith(before) or path in tree.deliberate or not transcripts.is_session(path, lambda: before):
        return Outcome(Version(seen.mode, data))
    was, now = transcripts.header(before), transcripts.header(data)
    if was and now and was.session != now.session:
        return Outcome(Version(seen.mode, before), seen)
    whole = before if accidents.is_remnant(before, data) else transcripts.with_entries_of(before, data)
    if whole != data:
        remedy = "To take text out of a transcript, use `pi-hive forget`, or delete the whole file."
        tree.report.tell(PUT_BACK, f"Sync put back entries that were missing from {path}.", remedy)
    return Outcome(Version(seen.mode, whole))
