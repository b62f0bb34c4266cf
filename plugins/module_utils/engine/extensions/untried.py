"""Taking back files that came from another node with no trial, as by `git pull`, if pi then fails."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..store import history
from ..store.history import Entry
from ..store.notes import State
from ..sync.tree import Tree
from . import paths


class _Tried(NamedTuple):
    """The mode and blob of each file as the last check left it, by a hash of its path."""

    files: Mapping[str, Sequence[str]] = {}


_TRIED = State("extensions-tried", _Tried())


def note_as_tried(tree: Tree, used: Collection[str]) -> None:
    _TRIED.write(tree.hive, _Tried({_hash(path): entry for path, entry in _in_place(tree, used).items()}))


def withdraw(tree: Tree, used: Collection[str], errors: Sequence[str]) -> bool:
    """Make those wait that pi's `errors` name, or else all of them. False if there are none."""
    git, tried = tree.hive.git, _TRIED.read(tree.hive).files
    earlier: dict[str, Entry | None] = {}
    for path, entry in _in_place(tree, used).items():
        before = Entry(*tried[_hash(path)]) if _hash(path) in tried else None
        if before != entry and path not in tree.parked:
            earlier[path] = before if before and git.succeeds("cat-file", "-e", before.blob) else None
    owners = {paths.owner(path) for path in earlier}
    suspects = {name for name in owners if any(name in error for error in errors)} or owners
    foreign = {name for name in suspects if not _was_changed_here(tree, name)}
    parked = set(tree.parked)
    tree.withdraw({path: entry for path, entry in earlier.items() if paths.owner(path) in foreign})
    return set(tree.parked) != parked


def _in_place(tree: Tree, used: Collection[str]) -> dict[str, Entry]:
    found = {**history.entries(tree.hive.git, tree.head), **tree.parked}
    return {path: entry for path, entry in found.items() if entry and paths.is_tried(path, used)}


def _was_changed_here(tree: Tree, path: str) -> bool:
    last = history.log(tree.hive.git, "-1", "HEAD", paths=[path])
    return not last or last[0].node == tree.hive.config.node


def _hash(path: str) -> str:
    return hashlib.sha256(ascii(path).encode()).hexdigest()[:16]
