"""Put back precious files that vanish or shrink, and a top-level folder that is lost whole."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from ..store import files, history, layout
from ..store.files import Version
from ..store.history import Entry
from ..store.hive import Hive
from ..store.lines import Loader
from . import accidents
from .reconcile import Outcome, loader, reconcile
from .scan import Scan
from .tree import PATH_ERRORS, Tree, reason_to_hold

MOST_EMPTIED = 2  # a folder that is left empty may lose this many skills or projects at once


def accidents_in(tree: Tree, found: Scan) -> dict[str, Entry]:
    """Among the uncommitted changes, each with its last version. What cannot be judged is held back."""
    hive = tree.hive
    deleted = {path: old for path, old in found.deleted.items() if path not in tree.deliberate}
    gone = accidents.deletions(_loaders(tree, deleted)) | _in_lost_folders(tree, deleted)
    lost = {path: deleted[path] for path in gone}
    for path, old in found.changed.items():
        if old and accidents.can_be_wiped(path) and path not in tree.deliberate:
            try:
                new = files.version(hive.root, path, hive.config.size_limit(path))
                if (
                    new
                    and new.mode != layout.LINK
                    and accidents.is_wiped(path, _read(tree, path, old), new.data)
                ):
                    lost[path] = old
            except PATH_ERRORS as error:
                tree.report.hold(path, reason_to_hold(error))
    if lost:
        arrived = {path: partial(_travelling, hive, path) for path in found.changed}
        moved = accidents.moved(_loaders(tree, lost), arrived)
        lost = {path: old for path, old in lost.items() if path not in moved}
    return lost


def put_back(tree: Tree, lost: Mapping[str, Entry]) -> None:
    for path, entry in lost.items():
        try:
            seen = files.version(tree.hive.root, path)
            tree.settle(path, seen, *_restored(tree, path, entry, seen))
        except PATH_ERRORS as error:
            tree.report.hold(path, f"it could not be put back: {reason_to_hold(error)}")
    tree.report.put_back(set(lost))


def _in_lost_folders(tree: Tree, deleted: Mapping[str, Entry]) -> set[str]:
    """The files of each top-level folder that is gone, or was emptied. Conflicts are there to be cleared."""
    lost: set[str] = set()
    for folder in {path.partition("/")[0] for path in deleted if "/" in path} - {layout.CONFLICTS}:
        tracked = history.entries(tree.hive.git, tree.head, folder).keys()
        is_gone = not os.path.isdir(os.path.join(tree.hive.root, folder))
        is_much = len({path.split("/")[1] for path in tracked}) > MOST_EMPTIED
        if tracked <= deleted.keys() and (is_gone or is_much):
            lost.update(tracked)
    return lost


def _restored(tree: Tree, path: str, last: Entry, now: Version | None) -> Outcome:
    """The old text, with whatever is new in what took its place."""
    old = Version(last.mode, _read(tree, path, last))
    if not now or accidents.is_remnant(old.data, now.data):
        return Outcome(old)
    return reconcile(tree.hive, path, None, now, old, joining=True)


def _read(tree: Tree, path: str, entry: Entry) -> bytes:
    return tree.masks.unmask(loader(tree.hive, entry)(), path)


def _loaders(tree: Tree, entries: Mapping[str, Entry]) -> dict[str, Loader]:
    return {path: partial(_read, tree, path, entry) for path, entry in entries.items()}


def _travelling(hive: Hive, path: str) -> bytes:
    """A working file's content; empty if it will stay on this node."""
    with suppress(OSError):
        found = files.version(hive.root, path, hive.config.size_limit(path))
        return found.data if found and not layout.refusal(path, found.mode) else b""
    return b""
