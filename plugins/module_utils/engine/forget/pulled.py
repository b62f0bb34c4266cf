"""Correcting a `git pull` by hand that joined the history from before a forgetting with the one after it.

git saw the rewritten commits as new work on both sides, so it brought back what one side had since deleted.
"""

from ..markdown import markers
from ..store import history, layout
from ..store.files import Version
from ..store.history import Entry
from ..store.hive import Hive
from ..sync.exchange import merge
from ..sync.reconcile import loader, read_version, reconcile, write_version
from ..sync.report import SyncReport
from .forgettings import recorded_in
from .rewrite import Rewriter


def remerged(rewriter: Rewriter, tip: str, report: SyncReport) -> str:
    """A commit on top of the rewritten `tip`, with its files as if each such pull had been a sync."""
    hive, git, new = rewriter.hive, rewriter.hive.git, rewriter.replaced
    for commit, parents in rewriter.merges.items():
        if recorded_in(hive, parents[0]) == recorded_in(hive, parents[1]):
            continue
        ours, theirs = (new.get(parent, parent) for parent in parents)
        base = history.merge_base(git, *parents) or ""
        misled = new.get(base, base) != history.merge_base(git, ours, theirs)
        if misled and history.merge_base(git, tip, new[commit]) == new[commit]:
            right = merge(hive, ours, theirs, report)
            changes = _corrections(hive, new[commit], (ours, theirs), right, tip, report)
            tree = history.amend(git, tip, changes, hive.state_path("index"))
            tip = history.commit(git, tree, [tip, right], f"merge: a pull again, on {hive.config.node}")
    return tip


def _corrections(
    hive: Hive, wrong: str, parents: tuple[str, str], right: str, tip: str, report: SyncReport
) -> dict[str, Entry | None]:
    """What was done since the pull stays."""
    later = history.diff(hive.git, wrong, tip)
    changes: dict[str, Entry | None] = {}
    for path, (pulled, wanted) in history.diff(hive.git, wrong, right).items():
        base = _as_git_merged(hive, path, pulled, parents)
        now = later[path].new if path in later else pulled
        kept, loser = reconcile(hive, path, base, now, wanted, report=report)
        changes[path] = write_version(hive, kept) if kept else None
        if loser and now:
            changes[layout.conflict_copy(path, hive.config.node, now.blob)] = now
            report.conflicts.add(path)
    return changes


def _as_git_merged(hive: Hive, path: str, merged: Entry | None, parents: tuple[str, str]) -> Version | None:
    """Without the lines that neither side had: a person wrote those while settling the merge."""
    if not (found := read_version(hive, merged)):
        return None
    sides = (loader(hive, history.entries(hive.git, parent, path).get(path))() for parent in parents)
    typed = set(markers.strip(found.data).splitlines()).difference(*(side.splitlines() for side in sides))
    rows = found.data.splitlines(keepends=True)
    return Version(found.mode, b"".join(row for row in rows if row.rstrip(b"\r\n") not in typed))
