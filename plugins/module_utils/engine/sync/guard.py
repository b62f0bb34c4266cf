"""Put back precious files that vanish or shrink, whether in the working tree or in a commit."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from ..store import files, history, layout
from ..store.files import Version
from ..store.history import Change, Entry
from ..store.hive import Hive
from ..store.lines import Loader
from . import accidents
from .reconcile import Outcome, loader, read_version, reconcile
from .scan import Scan
from .tree import PATH_ERRORS, Tree, reason_to_hold

ALLOWED = "Allow-Deletes: yes"  # a commit with this line allows the losses in itself and its ancestors


def in_tree(tree: Tree, found: Scan) -> dict[str, Entry]:
    """The accidents among the uncommitted changes, each with its last version.

    A file that cannot be judged is held back.
    """
    hive = tree.hive
    lost = {path: found.deleted[path] for path in accidents.deletions(_loaders(hive, found.deleted))}
    for path, old in found.changed.items():
        if old and accidents.is_precious(path) and path not in tree.deliberate:
            try:
                new = files.version(hive.root, path, hive.config.size_limit(path))
                if new and new.mode != layout.LINK and _is_wiped(hive, path, old, new.data):
                    lost[path] = old
            except PATH_ERRORS as error:
                tree.report.hold(path, reason_to_hold(error))
    if lost:
        arrived = {path: partial(_travelling, hive, path) for path in found.changed}
        moved = accidents.moved(_loaders(hive, lost), arrived)
        lost = {path: old for path, old in lost.items() if path not in moved}
    return lost


def in_commits(hive: Hive, tip: str, since: str, changes: Mapping[str, Change]) -> dict[str, Entry]:
    """The accidents that commits after `since` made, without the mark, and that `tip` still shows.

    `changes` is the difference between the two. Mostly it shows no loss, and then no commit is read.
    """
    deleted = {path: old for path, (old, new) in changes.items() if old and not new}
    shrunk = {
        path: new for path, (old, new) in changes.items() if old and new and _shrank(hive, path, old, new)
    }
    if not shrunk and not accidents.deletions(_loaders(hive, deleted)):
        return {}
    allowed = hive.git.text("rev-list", f"--grep=^{ALLOWED}$", tip, f"^{since}", "--").split()
    unmarked = (tip, "--not", since, *allowed)
    lost: dict[str, Entry] = {}
    settled: set[str] = set()
    for step in history.changes_by_commit(hive.git, *unmarked):
        gone = {path: old for path, (old, new) in step.items() if old and not new}
        sudden = accidents.deletions(_loaders(hive, gone))
        lost.update({path: gone[path] for path in sudden if path in deleted and path not in settled})
        settled.update(step)
    # Against its first parent, a merge repeats what the other side pruned on purpose.
    for step in history.changes_by_commit(hive.git, "--no-merges", *unmarked) if shrunk else ():
        for path in step.keys() & shrunk.keys():
            old, new = step[path]
            if old and new and _shrank(hive, path, old, new) and _shrank(hive, path, old, shrunk[path]):
                lost[path] = old
    arrived = _loaders(hive, {path: new for path, (_, new) in changes.items() if new})
    moved = accidents.moved(_loaders(hive, lost), arrived)
    return {path: old for path, old in lost.items() if path not in moved}


def unpushed(tree: Tree, published: str | None) -> dict[str, Entry]:
    """The accidents in this node's own commits."""
    if not tree.head or not published:
        return {}
    return in_commits(tree.hive, tree.head, published, history.diff(tree.hive.git, published, tree.head))


def put_back(tree: Tree, lost: Mapping[str, Entry], where: str) -> None:
    for path, entry in lost.items():
        try:
            seen = files.version(tree.hive.root, path)
            tree.settle(path, seen, *restored(tree.hive, path, entry, seen))
        except PATH_ERRORS as error:
            tree.report.hold(path, f"it could not be put back: {reason_to_hold(error)}")
    tree.report.put_back(set(lost), where)


def restored(hive: Hive, path: str, last: Entry, now: Version | None) -> Outcome:
    """The old text, with whatever is new in what took its place."""
    old = read_version(hive, last)
    if not old or not now or accidents.is_remnant(old.data, now.data):
        return Outcome(old)
    return reconcile(hive, path, None, now, old, joining=True)


def _loaders(hive: Hive, entries: Mapping[str, Entry]) -> dict[str, Loader]:
    return {path: loader(hive, entry) for path, entry in entries.items()}


def _travelling(hive: Hive, path: str) -> bytes:
    """A working file's content; empty if it will stay on this node."""
    with suppress(OSError):
        found = files.version(hive.root, path, hive.config.size_limit(path))
        return found.data if found and not layout.refusal(path, found.mode) else b""
    return b""


def _shrank(hive: Hive, path: str, old: Entry, new: Entry) -> bool:
    if not accidents.is_precious(path) or {old.mode, new.mode} - {layout.FILE, layout.RUNNABLE}:
        return False
    if layout.is_transcript(path) and hive.blobs.size(new.blob) >= hive.blobs.size(old.blob):
        return False
    return _is_wiped(hive, path, old, hive.blobs.read(new.blob))


def _is_wiped(hive: Hive, path: str, old: Entry, new: bytes) -> bool:
    return accidents.is_wiped(path, hive.blobs.read(old.blob), new)
