"""Correcting a pull by hand that joined the history from before a forgetting with the one after it.

git took the rewritten commits for new work, so it brought back what one side had since deleted. Such a pull
is made again as a sync would, and what was done after it is kept.
"""

from itertools import takewhile
from typing import NamedTuple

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


class Pull(NamedTuple):
    """git made `result` of the two sides."""

    result: str
    ours: str
    theirs: str


def find_rebase(hive: Hive, head: str, upstream: str) -> Pull | None:
    """A rebase or a squash leaves no sign in history. It shows in main's reflog, since sync last moved it."""
    listing = ("log", "--walk-reflogs", "--ignore-missing", "--format=%gs", history.MAIN, "--")
    moves = list(takewhile(lambda words: words != "pi-hive", hive.git.text(*listing).splitlines()))
    records, after = recorded_in(hive, head), head
    for number in range(1, len(moves) + 1):
        if not (before := hive.git.resolve(f"main@{{{number}}}")):
            break
        if recorded_in(hive, before) < records:
            is_sound = history.merge_base(hive.git, after, upstream) == after
            is_merge = history.merge_base(hive.git, before, after) == before and hive.git.resolve(
                f"{after}^2"
            )
            return None if is_sound or is_merge else Pull(after, before, upstream)
        after = before
    return None


def after_rebase(rewriter: Rewriter, pull: Pull, head: str, report: SyncReport) -> str:
    """The commits that git replayed give way to the originals. Later ones become one."""
    hive, git, new = rewriter.hive, rewriter.hive.git, rewriter.rewrite([head, *pull])
    right, tree = _again(hive, Pull(*(new[each] for each in pull)), new[head], report)
    if tree == git.resolve(f"{right}^{{tree}}"):
        return right
    later = git.text("log", "--reverse", "--format=%B", new[head], f"^{new[pull.result]}", "--")
    return history.commit(git, tree, [right], later or f"sync: after a pull on {hive.config.node}")


def after_merges(rewriter: Rewriter, tip: str, report: SyncReport) -> str:
    """A commit on top of the rewritten `tip`, if it holds such merges."""
    hive, git, new = rewriter.hive, rewriter.hive.git, rewriter.replaced
    for commit, parents in rewriter.merges.items():
        if recorded_in(hive, parents[0]) == recorded_in(hive, parents[1]):
            continue
        pull = Pull(*(new.get(each, each) for each in (commit, *parents)))
        base = history.merge_base(git, *parents) or ""
        was_misled = new.get(base, base) != history.merge_base(git, pull.ours, pull.theirs)
        if was_misled and history.merge_base(git, tip, pull.result) == pull.result:
            right, tree = _again(hive, pull, tip, report)
            tip = history.commit(git, tree, [tip, right], f"merge: a pull again, on {hive.config.node}")
    return tip


def _again(hive: Hive, pull: Pull, tip: str, report: SyncReport) -> tuple[str, str]:
    """The commit that a sync makes of the two sides, and the tree of `tip` as if it had grown from that."""
    right = merge(hive, pull.ours, pull.theirs, report)
    later = history.diff(hive.git, pull.result, tip)
    changes: dict[str, Entry | None] = {}
    for path, (pulled, wanted) in history.diff(hive.git, pull.result, right).items():
        now = later[path].new if path in later else pulled
        kept, loser = reconcile(
            hive, path, _as_git_merged(hive, path, pulled, pull), now, wanted, report=report
        )
        changes[path] = write_version(hive, kept) if kept else None
        if loser and now:
            changes[layout.conflict_copy(path, hive.config.node, now.blob)] = now
            report.conflicts.add(path)
    return right, history.amend(hive.git, tip, changes, hive.state_path("index"))


def _as_git_merged(hive: Hive, path: str, merged: Entry | None, pull: Pull) -> Version | None:
    """Without the lines that no side ever had: a person wrote those while settling a conflict."""
    if not (found := read_version(hive, merged)):
        return None
    typed = set(markers.strip(found.data).splitlines())
    for side in (pull.ours, pull.theirs):
        typed -= set(loader(hive, history.entries(hive.git, side, path).get(path))().splitlines())
    # A rebase replays one commit at a time, so it can bring back a line that only an earlier commit has.
    for changes in history.changes_by_commit(hive.git, pull.ours, paths=[path]) if typed else ():
        if typed and path in changes:
            typed -= set(loader(hive, changes[path].new)().splitlines())
    rows = found.data.splitlines(keepends=True)
    return Version(found.mode, b"".join(row for row in rows if row.rstrip(b"\r\n") not in typed))
