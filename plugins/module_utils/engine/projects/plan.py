"""What a bring or an undo would make of a checkout. It is tried on scratch, so a clash changes nothing."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..store import history
from ..store.history import Change, Entry
from .repo import is_submodule
from .scratch import Scratch, State

KEPT = "pi-hive/"  # begins the name of a branch that keeps commits which would otherwise be on none
Moves = Mapping[str, Sequence[str]]  # by branch, its old and its new commit; empty text for none


class Plan(NamedTuple):
    """`clashes` are paths. `diverged` has commits that `after` lacks, and the other side never saw."""

    after: State
    moves: Moves
    clashes: Sequence[str]
    diverged: Sequence[str]


def bring(scratch: Scratch, ours: State, theirs: State, base: State | None) -> Plan:
    """`base` is the newest carried work that both sides have had."""
    git = scratch.git
    base = _still_shared(scratch, base, ours, theirs) if base else None
    tip = git.tip(theirs.branch) if theirs.branch else "" if ours.branch else ours.head
    head, diverged = _new_head(scratch, tip, theirs, base)
    # Without a base: their changes on the new head, and ours on top, as `git switch --merge` would.
    moved, clashes = _merge(scratch, scratch.clean(theirs.head), scratch.clean(head), theirs)
    after, more = _merge(scratch, scratch.clean(ours.head), ours, moved)
    clashes += more
    if base and (clashes or base.branch == theirs.branch):
        went_on = git.leads_to(ours.head, base.head) and git.leads_to(head, ours.head)
        if head == ours.head or (head == theirs.head and (ours.head == base.head or went_on)):
            after, clashes = _merge(scratch, base, ours, theirs)
    after = after._replace(branch=theirs.branch, head=head)
    return Plan(after, _moves(scratch, ours, after, tip), sorted(set(clashes)), diverged)


def undo(scratch: Scratch, ours: State, before: State, after: State, moves: Moves) -> Plan:
    """What was done since the bring stays. So does a branch that has commits from since then."""
    git = scratch.git
    base = after if ours.head in (before.head, after.head) else scratch.clean(ours.head)
    merged, clashes = _merge(scratch, base, ours, before)
    merged = merged._replace(branch=before.branch, head=before.head)
    tip = git.tip(before.branch) if before.branch else ""
    is_untouched = all(git.tip(branch) in pair for branch, pair in moves.items())
    back = {branch: [git.tip(branch), old] for branch, (old, _) in moves.items() if is_untouched}
    later = [] if git.leads_to(before.head, tip) else git.unpushed(tip, before.head, after.head)
    return Plan(merged, {**back, **_moves(scratch, ours, merged, tip, after.head)}, clashes, later)


def finished(scratch: Scratch, ours: State, before: State, after: State) -> State:
    """A half-changed checkout, as if the bring had ended. Half of a rename would read as an edit."""

    def whole(now: str, old: str, new: str) -> str:
        changes, rest = history.diff(scratch.git, old, new), history.diff(scratch.git, now, new)
        waiting = (path for path in changes.keys() & rest if rest[path].old in (changes[path].old, None))
        return scratch.amend(now, {path: changes[path].new for path in waiting})

    staged = whole(ours.staged, before.staged, after.staged)
    return ours._replace(staged=staged, files=whole(ours.files, before.files, after.files))


def _new_head(scratch: Scratch, tip: str, theirs: State, base: State | None) -> tuple[str, list[str]]:
    """Where their branch is to stand, given its `tip` here; and the commits here that stand against that."""
    git = scratch.git
    if git.leads_to(theirs.head, tip):
        return theirs.head, []
    if base and base.branch == theirs.branch:
        if theirs.head == base.head:  # only this side has committed or amended
            return tip, []
        if git.leads_to(base.head, tip):  # they had all of this side's commits, and rewrote them
            return theirs.head, []
    if git.leads_to(tip, theirs.head):
        return tip, []
    # A commit that was force-pushed away is still in the reflog of the remote's branch.
    once_pushed = git.text("merge-base", "--fork-point", f"{git.remote}/{theirs.branch}", tip, ok=(0, 1, 128))
    return theirs.head, git.unpushed(tip, theirs.head, once_pushed)


def _moves(scratch: Scratch, ours: State, after: State, tip: str, *given_up: str) -> Moves:
    """The branch's own move, and a new branch for any unpushed commit that it or a detached HEAD leaves."""
    git, moves = scratch.git, {}
    left = [(after.branch, tip, ())] + ([] if ours.branch else [("detached", ours.head, ("--branches",))])
    for branch, commit, kept_by in left:
        name = f"{KEPT}{branch}-{commit[:7]}"
        if branch and git.unpushed(commit, after.head, *given_up, *kept_by):
            moves[name] = [git.tip(name), commit]
    return moves | ({after.branch: [tip, after.head]} if after.branch else {})


def _merge(scratch: Scratch, base: State, ours: State, theirs: State) -> tuple[State, list[str]]:
    """Where only what is staged clashes, theirs is staged. The files still have both sides' changes."""
    files, clashes = scratch.merge(base.files, ours.files, theirs.files)
    index, staged_clashes = scratch.merge(base.staged, ours.staged, theirs.staged)
    return theirs._replace(staged=theirs.staged if staged_clashes else index, files=files), clashes


def _still_shared(scratch: Scratch, base: State, *sides: State) -> State | None:
    """To stash, reset or clean away all of some work is no edit of it, and must not delete it elsewhere."""
    committed = scratch.clean(base.head)
    for side in sides:
        fork = history.merge_base(scratch.git, base.head, side.head) or ""
        if fork != base.head and _has_dropped(
            scratch, side.files, scratch.clean(fork).files, committed.files
        ):
            return None
    if any(_has_dropped(scratch, side.files, committed.files, base.files) for side in sides):
        return committed._replace(branch=base.branch)
    return base


def _has_dropped(scratch: Scratch, tree: str, old: str, new: str) -> bool:
    """Whether nothing of the change from `old` to `new` is in `tree`, not even in other words."""
    changes, since = history.diff(scratch.git, old, new), history.diff(scratch.git, old, tree)
    if not changes or any(
        _survives(scratch, changes[path], since[path].new) for path in changes.keys() & since
    ):
        return False
    return bool(changes.keys() - since) or not scratch.merge(old, tree, new)[1]


def _survives(scratch: Scratch, change: Change, now: Entry | None) -> bool:
    if now == change.new or not change.old or is_submodule(now, *change):
        return True
    old, new, lines = (_lines(scratch, each) for each in (*change, now))
    return bool((new - old) & (lines - old) or (old - new) & (old - lines))


def _lines(scratch: Scratch, entry: Entry | None) -> Counter[bytes]:
    """Blank lines and lone brackets prove nothing."""
    lines = scratch.blobs.read(entry.blob).splitlines() if entry else []
    return Counter(line for line in lines if re.search(rb"[\w\x80-\xff]", line))
