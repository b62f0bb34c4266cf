"""Making a snapshot's commits, and remembering the last one that sync made.

After a step back (`step_back.py`), the work is committed afresh under the messages that it had.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..store import history, layout
from ..store.git import unpack
from ..store.history import Entry
from ..store.hive import Hive
from ..store.notes import State
from .door import Door
from .tree import Tree

ALLOW_DELETES = "Allow-Deletes: yes"  # a commit with this line means its deletions


class _Checked(NamedTuple):
    """`tip` is the last commit that sync made, and `secrets` a stamp of what its history was checked for.

    `redo` is where HEAD was before a step back whose work is not yet committed again.
    """

    tip: str = ""
    secrets: str = ""
    redo: str = ""


CHECKED = State("vetted", _Checked())


class Undone(NamedTuple):
    """A commit that was stepped back from."""

    message: str
    times: tuple[str, str]
    paths: set[str]

    @property
    def allows_deletes(self) -> bool:
        return ALLOW_DELETES in self.message.splitlines()


def mark_own(hive: Hive, commit: str | None) -> None:
    """All of this commit's history may leave."""
    CHECKED.change(hive, lambda note: note._replace(tip=commit or ""))


def is_own(hive: Hive, head: str | None) -> bool:
    """A commit by hand may hold a parked file as it is, which would pass for its update."""
    return head == CHECKED.read(hive).tip


def to_redo(hive: Hive, head: str | None) -> list[Undone]:
    """Oldest first, without the merges that have no message of their own."""
    if not (tip := CHECKED.read(hive).redo) or not head:
        return []
    revisions = ("--topo-order", "--ignore-missing", tip, f"^{head}", "--")
    undone = []
    for row in unpack(hive.git.run("log", "-z", "--reverse", "--format=%H %at %ct %P%n%B", *revisions)):
        first, _, message = row.partition("\n")
        commit, authored, committed, *parents = first.split()
        if len(parents) < 2 or not message.lower().startswith("merge"):
            changed = next(history.changes_by_commit(hive.git, "-1", commit), {})
            undone.append(Undone(message.strip(), (authored, committed), set(changed)))
    return undone


def redone(hive: Hive) -> None:
    if CHECKED.read(hive).redo:
        CHECKED.change(hive, lambda note: note._replace(redo=""))


def commit(
    tree: Tree, door: Door, changes: Mapping[str, Entry | None], redo: Sequence[Undone], message: str | None
) -> None:
    """The index has the changes. Each goes under the last message that touched it, or else `message`."""
    git, tip, left = tree.hive.git, tree.head, dict(changes)
    last = {path: each for each in redo for path in each.paths}
    originals = {*changes, *map(layout.original, changes)}
    for each in redo:
        own = {
            path: new for path, new in left.items() if last.get(path, last.get(layout.original(path))) is each
        }
        if own or not each.paths.isdisjoint(originals):
            left = {path: new for path, new in left.items() if path not in own}
            content = history.amend(git, tip, own, tree.hive.state_path("index"))
            words = _message(tree, door, each.message, own)
            tip = history.commit(git, content if left else git.text("write-tree"), [tip], words, each.times)
    if left:
        words = _message(tree, door, message or _subject(tree, len(left)), left)
        tip = history.commit(git, git.text("write-tree"), [tip], words)
    assert tip
    tree.move_head(tip)
    tree.report.committed = True


def _message(tree: Tree, door: Door, text: str, changes: Mapping[str, Entry | None]) -> str:
    text = door.message(text)
    if tree.deliberate.isdisjoint(changes) or ALLOW_DELETES in text.splitlines():
        return text
    has_trailers = re.search(r"\n(\n[\w-]+: .*)+\Z", text)
    return text + ("\n" if has_trailers else "\n\n") + ALLOW_DELETES


def _subject(tree: Tree, count: int) -> str:
    kind = "sync" if tree.head and tree.hive.git.resolve(history.REMOTE_MAIN) else "join"
    return f"{kind}: {count} {'file' if count == 1 else 'files'} from {tree.hive.config.node}"
