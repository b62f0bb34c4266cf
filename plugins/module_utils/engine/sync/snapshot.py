"""Committing what changed in the working tree."""

import time
from collections.abc import Collection, Sequence
from itertools import chain

from .. import progress
from ..sessions import transcripts
from ..store import files, history, layout, notices
from ..store.files import Version
from ..store.git import pack
from ..store.history import Change, Entry
from ..store.hive import Hive
from ..store.lines import Loader
from ..store.notices import HARMLESS
from . import accidents, commits, guard, health, mending, safe_replace, stale_saves, stay_home
from .door import UNSAID, Door, Verdict
from .preflight import merge_by_hand
from .reconcile import Outcome, loader, write_version
from .report import PUT_BACK
from .scan import Scan, scan
from .tree import PATH_ERRORS, Tree, reason_to_hold

_CLOCK_TICK = 0.05  # a file's time stamp may lag the clock by this much


def snapshot(
    tree: Tree, door: Door, message: str | None, untrack: Collection[str] = (), *, allow_deletes: bool = False
) -> None:
    """`untrack` lists paths that a joining history brought in, and that do not travel."""
    started, redo = time.time(), commits.to_redo(tree.hive, tree.head)
    tree.deliberate |= {path for each in redo if each.allows_deletes for path in each.paths}
    found = _scan(tree, untrack)
    if not allow_deletes:
        found = _without_accidents(tree, found, untrack)
    entries: dict[str, Entry | None] = dict.fromkeys([*untrack, *found.deleted])
    tree.new_copies.clear()
    for path in chain(progress.counting("Reading files", list(found.changed)), tree.new_copies):
        try:
            new = None if tree.keeps_home(path) else _take(tree, door, path, found.changed.get(path))
        except PATH_ERRORS as error:
            tree.report.hold(path, reason_to_hold(error))
        else:
            entries.update({path: new} if new else {})
    changes = {path: new for path, new in entries.items() if not new or new != found.changed.get(path)}
    if entries:
        history.stage(tree.hive.git, entries)  # also drops stale stat data
    if masked := [path for path in entries if path not in changes and tree.masks.of(path)]:
        _mark_unchanged(tree.hive, masked, started)
    if changes:
        tree.deliberate |= set(changes) if allow_deletes else set()
        commits.commit(tree, door, changes, redo, message)
        if allow_deletes:
            notices.stand(tree.hive, [PUT_BACK])
    commits.redone(tree.hive)
    tree.deliberate.clear()


def _without_accidents(tree: Tree, found: Scan, untrack: Collection[str]) -> Scan:
    if lost := guard.accidents_in(tree, found):
        guard.put_back(tree, lost)
        found = _scan(tree, untrack)  # .gitignore may be among them
    held = {
        path for path, item in tree.report.held.items() if not item.harmless and accidents.is_precious(path)
    }
    found.deleted = {path: old for path, old in found.deleted.items() if path not in lost}
    found.changed = {path: old for path, old in found.changed.items() if path not in held}
    return found


def _scan(tree: Tree, untrack: Collection[str]) -> Scan:
    hive = tree.hive
    found = scan(hive)
    if found.unmerged:
        raise merge_by_hand("merge")
    if found.staged:  # the working files count, not what `git add` or a killed run left in the index
        hive.git.run("read-tree", "--reset", tree.head or history.EMPTY_TREE)
    if untrack:
        history.stage(hive.git, dict.fromkeys(untrack))
    if found.staged or untrack:
        found = scan(hive)
    for path, reason in found.skipped.items():
        tree.report.hold(path, reason, harmless=True)
    for path, reason in found.unreachable.items():
        tree.report.hold(path, reason)
    stay_home.name_oversize(hive, tree.report, (item.path for item in health.held(hive) if item.harmless))
    around = {folder for path in tree.parked for folder in layout.parents(path)}
    found.changed = {
        path: old
        for path, old in stay_home.without_private(hive, found.changed, tree.report).items()
        if path not in around and not tree.parked.keys() & {path, *layout.parents(path)}
    }
    found.deleted = {path: old for path, old in found.deleted.items() if _is_gone(tree, path)}
    return found


def _is_gone(tree: Tree, path: str) -> bool:
    """Not so if a folder above it became a link that cannot travel."""
    blocker = files.obstacle(tree.hive.root, path)
    return path not in tree.parked and not (blocker and layout.refusal(blocker, layout.LINK))


def _take(tree: Tree, door: Door, path: str, old: Entry | None) -> Entry | None:
    """The entry to commit for a changed path; None to leave it as it is."""
    hive = tree.hive
    if database := safe_replace.database_of(hive.root, path):
        tree.report.hold(path, f"it is a journal of {database}", harmless=True)
        if safe_replace.has_journal(hive.root, database):
            tree.report.hold(database, safe_replace.IN_USE)
        return None
    seen = safe_replace.consistent_version(hive.root, path, hive.config.size_limit(path))
    # On a node that joins, the extension is there before the rule that ignores it.
    if not seen or path == layout.EXTENSION:
        return None
    earlier = _earlier(tree, path, old)
    file, was_stale = _mended(tree, path, old, seen, earlier)
    if layout.is_transcript(path) and file.mode != layout.LINK and file.data and file.data[-1:] != b"\n":
        tree.report.hold(path, "its last line is unfinished; the whole lines travel", harmless=True)
        file = file._replace(data=transcripts.whole_lines(file.data))
        if not file.data:
            return None
    verdict, data = door.through(path, file, earlier)
    if verdict.reason:
        _hold(tree, path, file, verdict)
        return None
    new = write_version(hive, Version(file.mode, data))
    if new != old:
        stale_saves.note_committed(hive, path, file.data, Change(old, new), was_stale=was_stale)
    return new


def _earlier(tree: Tree, path: str, old: Entry | None) -> list[Loader]:
    """A version that lost a clash grew from the file that it stands for."""
    hive, original = tree.hive, layout.original(path)
    earlier = [loader(hive, old)] if old else []
    if original != path:
        earlier.append(loader(hive, history.entries(hive.git, tree.head, original).get(original)))
    return earlier


def _mended(
    tree: Tree, path: str, old: Entry | None, seen: Version, earlier: Sequence[Loader]
) -> tuple[Version, bool]:
    """The file after mending it on the disk, and whether it was saved from an older copy."""
    if seen.mode == layout.LINK or layout.refusal(path, seen.mode):
        return seen, False
    if layout.is_transcript(path):
        outcome, was_stale = mending.transcript(tree, path, old, seen), False
    else:
        tidy = seen._replace(data=mending.memory(seen.data, earlier)) if layout.is_memory(path) else seen
        outcome = stale_saves.merged(tree.hive, path, tidy, old, tree.report)
        was_stale = outcome != Outcome(tidy)
    tree.settle(path, seen, *outcome)
    return outcome.kept or seen, was_stale


def _hold(tree: Tree, path: str, file: Version, verdict: Verdict) -> None:
    if verdict.level == UNSAID:
        return
    if stay_home.leads_outside(tree.hive, path, file) and not layout.is_local(path):
        tree.report.hold_link(path, verdict.reason)
    else:
        tree.report.hold(path, verdict.reason, harmless=verdict.level == HARMLESS)


def _mark_unchanged(hive: Hive, paths: Sequence[str], read_after: float) -> None:
    """A file with masked values differs from its commit, so git would have every sync read it again.

    This filter gives git the committed bytes for each file that nobody has touched since it was read.
    """
    clean = rf"find ./%f ! -newerct @{read_after - _CLOCK_TICK:.3f} -exec git cat-file blob :%f \;"
    options = ("--refresh", "--pathspec-from-file=-", "--pathspec-file-nul")
    hive.git.run(
        "add", *options, stdin=pack(paths), env=hive.git.with_settings({"filter.pi-hive.clean": clean})
    )
