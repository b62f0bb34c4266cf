"""Committing what changed in the working tree."""

from collections.abc import Collection

from .. import progress
from ..secrets import masking
from ..secrets.scanner import Found, Secrets
from ..sessions import transcripts
from ..store import files, history, layout, notices
from ..store.files import Version
from ..store.history import Entry
from . import accidents, guard, health, outgoing, safe_replace, stay_home
from .preflight import merge_by_hand
from .reconcile import loader, read_version, write_version
from .report import PUT_BACK
from .scan import Scan, scan
from .tree import PATH_ERRORS, Tree, reason_to_hold


def snapshot(
    tree: Tree, secrets: Secrets, message: str | None, untrack: Collection[str], *, allow_deletes: bool
) -> None:
    """`untrack` lists paths that a commit made by hand brought in, and that do not travel."""
    git = tree.hive.git
    found = _scan(tree, untrack)
    if not allow_deletes:
        found = _without_accidents(tree, found, untrack)
    changes: dict[str, Entry | None] = dict.fromkeys([*untrack, *found.deleted])
    for path in progress.counting("Reading files", list(found.changed)):
        try:
            new = None if tree.keeps_home(path) else _take(tree, path, found.changed[path], secrets)
        except PATH_ERRORS as error:
            tree.report.hold(path, reason_to_hold(error))
        else:
            changes.update({path: new} if new else {})
    if changes:
        history.stage(git, changes)  # also drops stale stat data, which makes an unchanged file look changed
    changed = [path for path, new in changes.items() if not new or new != found.changed[path]]
    if changed or (allow_deletes and guard.unpushed(tree, git.resolve(history.REMOTE_MAIN))):
        words = masking.mask(tree.hive, secrets, "a commit message", message or _subject(tree, changed))
        words += f"\n\n{guard.ALLOWED}" if allow_deletes or tree.deliberate else ""
        tree.move_head(history.commit(git, git.text("write-tree"), [tree.head], words))
        tree.report.committed = True
        if allow_deletes:
            notices.stand(tree.hive, [PUT_BACK])
    tree.deliberate.clear()


def _without_accidents(tree: Tree, found: Scan, untrack: Collection[str]) -> Scan:
    if lost := guard.in_tree(tree, found):
        guard.put_back(tree, lost, "here")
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


def _take(tree: Tree, path: str, old: Entry | None, secrets: Secrets) -> Entry | None:
    """The entry to commit for a changed path; None to leave it as it is."""
    hive = tree.hive
    if database := safe_replace.database_of(hive.root, path):
        tree.report.hold(path, f"it is a journal of {database}", harmless=True)
        if safe_replace.has_journal(hive.root, database):
            tree.report.hold(database, safe_replace.IN_USE)
        return None
    seen = safe_replace.consistent_version(hive.root, path, hive.config.size_limit(path))
    # On a node that joins, the extension is there before the rule that ignores it.
    if not seen or path == layout.EXTENSION or stay_home.holds_private(hive, path, seen.data):
        return None
    if reason := layout.refusal(path, seen.mode):
        if stay_home.leads_outside(hive, path, seen) and not layout.is_local(path):
            tree.report.hold_link(path, reason)
        else:
            tree.report.hold(path, reason, harmless=layout.is_local(path))
        return None
    data, earlier, is_file = seen.data, [loader(hive, old)] if old else [], seen.mode != layout.LINK
    if path.startswith(f"{layout.CONFLICTS}/"):  # a version that lost grew from the file that it stands for
        original = path.split("/", 2)[-1]
        earlier.append(loader(hive, history.entries(hive.git, tree.head, original).get(original)))
    found: list[Found] = []
    if is_file:
        data, found = outgoing.mended(path, _with_header(tree, path, old, data), secrets, earlier)
    if data != seen.data:
        masking.record(hive, path, found)  # first, so that a kill cannot hide it
        tree.swaps.replace(path, seen, Version(seen.mode, data))
    if layout.is_transcript(path) and data and not data.endswith(b"\n"):
        tree.report.hold(path, "its last line is unfinished; the whole lines travel", harmless=True)
        if not (data := transcripts.whole_lines(data)):
            return None
    if reason := outgoing.objection(path, data, secrets, earlier, was_mended=is_file):
        tree.report.hold(path, reason)
        return None
    return write_version(hive, Version(seen.mode, data))


def _with_header(tree: Tree, path: str, old: Entry | None, data: bytes) -> bytes:
    """A transcript that was emptied, or deleted under a running pi, gets its earlier entries back."""
    if not layout.is_transcript(path) or (data and not transcripts.is_orphan(data)) or not tree.head:
        return data
    if not old:
        last = next(history.changes_by_commit(tree.hive.git, "-1", tree.head, paths=[path]), {})
        old = last[path].old if path in last else None
    before = read_version(tree.hive, old)
    if not before or not transcripts.header(before.data):
        return data
    return transcripts.merge(lambda: before.data, data, lambda: before.data) or data


def _subject(tree: Tree, changed: list[str]) -> str:
    kind = "sync" if tree.head and tree.hive.git.resolve(history.REMOTE_MAIN) else "join"
    return f"{kind}: {len(changed)} {'file' if len(changed) == 1 else 'files'} from {tree.hive.config.node}"
