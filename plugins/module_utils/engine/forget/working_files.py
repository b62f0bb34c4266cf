"""Moving a node's working files to its rewritten history, with the changes that no commit holds."""

import os
import time
from collections.abc import Callable

from ..sessions import paused, private, reading, transcripts
from ..sessions.commits import Past
from ..store import files, history, layout
from ..store.files import Version
from ..store.git import blob_id
from ..store.hive import Hive
from ..sync import safe_replace
from ..sync.scan import scan
from ..sync.tree import PATH_ERRORS, Tree, park, reason_to_hold
from . import remains
from .forgotten import Forgotten
from .rewrite import Rewriter

MOST_ROUNDS = 3


def move_tree(tree: Tree, rewriter: Rewriter, corrected: Callable[[str], str]) -> None:
    """`corrected` gives the commit to end on, for the rewritten HEAD."""
    hive, forgotten, head = tree.hive, rewriter.forgotten, tree.head
    _pause_carrying(hive, forgotten)
    if head:
        rewriter.survey([head])
        own = rewriter.edited | scan(hive).changed.keys()
        rewriter.left_out = remains.in_use(hive, forgotten, rewriter.edited, own)
        if (rewritten := rewriter.rewrite([head])[head]) != head:
            target, changes = corrected(rewritten), history.diff(hive.git, head, rewritten)
            _clean_files(tree, rewriter)
            # A file that is clean already, or must stay as it is, counts as grown from the rewritten commit.
            found = scan(hive)
            kept = {*found.changed, *found.deleted, *remains.in_use(hive, forgotten, changes, own)}
            kept |= set(map(forgotten.name, kept))
            park(hive, {path: change.new for path, change in changes.items() if path in kept})
            tree.advance(target)
    _clean_parked(tree, rewriter)
    for _ in range(MOST_ROUNDS):
        _clean_files(tree, rewriter)
        if not os.listdir(hive.state_path("swaps")):
            break
        time.sleep(safe_replace.GRACE_SECONDS)  # until the displaced files can be deleted
        tree.collect_late_writes()
    tree.masks.drop_unused()
    remains.drop_empty_folders(hive, forgotten)


def _pause_carrying(hive: Hive, forgotten: Forgotten) -> None:
    """A forgotten session's edits are still in its project, and the next answer there would send them."""
    sessions = forgotten.sessions
    for path, _ in files.walk(hive.root, layout.WORK) if sessions else ():
        first = next(reading.lines(hive, path), b"")
        if sessions.owns(path, first):
            paused.pause_project(hive, str(transcripts.read(first).get("project")))
    for path, _ in files.walk(hive.root, layout.SESSIONS) if sessions else ():
        if layout.is_transcript(path) and sessions.named_by(path):
            sessions.add_entries(files.read(hive.root, path) or b"")  # a private one is in no commit
            record = reading.record(hive, path)
            if record.project:
                paused.pause_project(hive, record.project)
            if hive.config.node in Past(hive, whole=False).nodes(path):
                paused.pause(hive, filter(os.path.isabs, [reading.header(hive, path).cwd]))


def _clean_parked(tree: Tree, rewriter: Rewriter) -> None:
    """Such a file holds an older version than HEAD's, and that version's blob is about to go."""
    hive, forgotten = tree.hive, rewriter.forgotten
    for path, base in list(tree.parked.items()):
        if base and (data := forgotten.content(path, old := hive.blobs.read(base.blob))) != old:
            is_kept = data is not None and hive.git.succeeds("cat-file", "-e", blob_id(data))
            tree.parked[path] = base._replace(blob=blob_id(data or b"")) if is_kept else None
            tree.save_parked()


def _clean_files(tree: Tree, rewriter: Rewriter) -> None:
    """Those that may hold more than HEAD does."""
    hive = tree.hive
    for path in {*scan(hive).changed, *private.listed_files(hive), *tree.parked, *tree.masks.files()}:
        try:
            _clean_file(tree, rewriter, path)
        except PATH_ERRORS as error:
            tree.report.hold(path, f"it may hold forgotten text: {reason_to_hold(error)}")


def _clean_file(tree: Tree, rewriter: Rewriter, path: str) -> None:
    root, forgotten = tree.hive.root, rewriter.forgotten
    if layout.is_local(path) or not (seen := files.version(root, path)):
        return
    if remains.stays_home(tree, forgotten, path):
        return
    data, name = _cleaned(tree, rewriter, path, seen.data), forgotten.name(path)
    new = None if data is None else Version(seen.mode, data)
    if (new, name) != (seen, path):
        safe_replace.check_unused(root, path)
    if new and name != path:
        if found := files.version(root, name):
            name = layout.conflict_copy(name, tree.hive.config.node, "renamed") if found != new else name
        tree.swaps.replace(name, files.version(root, name), new)
        new = None
    if new != seen:
        tree.swaps.replace(path, seen, new)


def _cleaned(tree: Tree, rewriter: Rewriter, path: str, old: bytes) -> bytes | None:
    """A line with a secret may have been forgotten in its masked form, which is the one that history had."""
    data = rewriter.content(path, old)
    if data is None or (masked := tree.masks.hide(data, path)) == data:
        return data
    if (cleaned := rewriter.content(path, masked)) == masked:
        return data
    return cleaned and tree.masks.unmask(cleaned, path)
