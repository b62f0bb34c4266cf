"""Following a forgetting: this node's history, files and state lose the text, and keep all other work.

Every step can be repeated, and the note that it is done comes last, so a killed run is finished by the next.
"""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from ..errors import HiveError
from ..results import REJECTED, some
from ..store import files, history, layout
from ..store.files import Version
from ..store.hive import Hive
from ..sync import open_files, safe_replace
from ..sync.remote import Remote, RemoteError
from ..sync.scan import scan
from ..sync.tree import PATH_ERRORS, Tree, reason_to_hold
from . import forgettings, purge
from .forgettings import FOLLOWED, Forgettings
from .forgotten import Forgotten
from .replace_history import purge_remotes, ref_updates, replace_history
from .rewrite import Rewriter, memory_files

MOST_ROUNDS = 3
_OLD_REMOTE = (
    "the remote holds text that the hive has forgotten, as after a restore from a backup. "
    "A sync on the master removes it; if that does not help, run the same `pi-hive forget` there again"
)


def check_outgoing(tree: Tree, published: str | None) -> None:
    """Before a push: finish a forgetting that is here already, and keep its text out of new commits."""
    hive, head = tree.hive, tree.head
    _purge_remotes(tree)
    records, followed = Forgettings(hive, head, published), FOLLOWED.read(hive)
    is_followed = records.names <= set(followed.names)
    clean = [followed.tip] if is_followed and followed.tip else []
    if published and published not in clean and not records.is_old(published, clean):
        clean.append(published)
    if is_followed and (not head or Rewriter(hive, records.forgotten, clean).rewrite([head])[head] == head):
        forgettings.note(hive, tip=head or "")
    else:
        _follow(tree, records, clean)


def check_incoming(tree: Tree, remote: Remote, theirs: str) -> str:
    """After a fetch: returns what to merge. Neither it nor the tree then holds anything forgotten."""
    hive = tree.hive
    for _ in range(MOST_ROUNDS):
        records = Forgettings(hive, tree.head, theirs)
        cleaned = theirs
        if (ours := tree.head) and records.held_by[ours] and records.is_old(theirs, [ours]):
            rewriter = Rewriter(hive, records.forgotten, [ours], records.replaced_within([ours]))
            cleaned = rewriter.rewrite([theirs])[theirs]
        if cleaned != theirs:
            forgettings.note(hive, fetched=True)
            if not remote.is_mirror:
                theirs = _clean_origin(tree, remote, rewriter) or cleaned
                continue
        if not records.names <= set(FOLLOWED.read(hive).names):
            _follow(tree, records, [cleaned])
        return cleaned
    raise RemoteError(REJECTED, _OLD_REMOTE, "")


def drop_fetched(hive: Hive) -> None:
    """Purge the old history that a remote sent, once nothing needs it."""
    for ref in hive.git.text("for-each-ref", "--format=%(refname)", "refs/pi-hive/").split():
        hive.git.run("update-ref", "-d", ref)
    _purge(hive)
    forgettings.note(hive, fetched=False)


def _clean_origin(tree: Tree, remote: Remote, rewriter: Rewriter) -> str | None:
    """Only the master can. Any other node keeps its work until then."""
    if not remote.path:
        raise RemoteError(REJECTED, _OLD_REMOTE, "")
    replace_history(remote, rewriter)
    _purge_remotes(tree)
    tree.report.warnings.append("the remote held forgotten text again, so its history was rewritten.")
    return remote.fetch()


def _purge_remotes(tree: Tree) -> None:
    try:
        purge_remotes(tree.hive)
    except HiveError as error:
        tree.report.warnings.append(f"{error} The next sync tries again.")


def _follow(tree: Tree, records: Forgettings, clean: Sequence[str]) -> None:
    hive, forgotten = tree.hive, records.forgotten
    forgettings.note(hive, names=[])
    _purge_remotes(tree)
    rewriter = Rewriter(hive, forgotten, clean, records.replaced_within(clean))
    head = _rewrite_refs(rewriter, tree.head)
    if head and head != tree.head:
        tree.advance(head)
    _clean_working_files(tree, rewriter)
    _drop_empty_folders(hive, forgotten)
    _clean_state(hive, rewriter, hive.state_dir)
    _purge(hive)
    published = hive.git.resolve(history.REMOTE_MAIN)
    fetched = FOLLOWED.read(hive).fetched or published not in (None, *clean)
    forgettings.note(hive, names=sorted(records.names), tip=tree.head or "", fetched=fetched)
    _report(tree, rewriter)


def local_refs(hive: Hive) -> dict[str, str]:
    """Branches, tags and the rest. The remote's main is left to the fetch."""
    rows = map(
        str.split, hive.git.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)").split("\n")
    )
    return {row[0]: row[1] for row in rows if len(row) == 2 and row[0] != history.REMOTE_MAIN}


def _rewrite_refs(rewriter: Rewriter, head: str | None) -> str | None:
    """Returns the new head. Main itself moves last, with the working files."""
    hive, forgotten = rewriter.hive, rewriter.forgotten
    refs = {name: tip for name, tip in local_refs(hive).items() if name != history.MAIN}
    log = files.read(hive.git_dir, purge.STASH_LOG) or b""
    stashes = (
        hive.git.text("rev-list", "--walk-reflogs", "refs/stash", "--").split()
        if "refs/stash" in refs
        else []
    )
    tips = rewriter.rewrite([*filter(None, [head]), *refs.values(), *stashes])
    wanted = {forgotten.name(name): tips[tip] for name, tip in refs.items()}
    if stashes:  # moving the ref adds a line to its log, which would be one more stash
        _save(f"{hive.git_dir}/{purge.STASH_LOG}", log := forgotten.message(rewriter.new_ids(log)), hive)
    hive.git.run("update-ref", "--stdin", stdin=ref_updates(refs, wanted))
    if stashes:
        _save(f"{hive.git_dir}/{purge.STASH_LOG}", log, hive)
    return tips[head] if head else None


def _clean_working_files(tree: Tree, rewriter: Rewriter) -> None:
    """What no commit holds: held-back files, unfinished lines, and writes that came in meanwhile."""
    hive = tree.hive
    for path, base in list(tree.parked.items()):
        if base and rewriter.forgotten.content(path, data := hive.blobs.read(base.blob)) != data:
            tree.parked[path] = None  # the blob that it grew from is about to go
            tree.save_parked()
    for _ in range(MOST_ROUNDS):
        for path in scan(hive).changed:
            try:
                _clean_file(tree, rewriter, path)
            except PATH_ERRORS as error:
                tree.report.hold(path, f"it may hold forgotten text: {reason_to_hold(error)}")
        if not os.listdir(hive.state_path("swaps")):
            return
        time.sleep(safe_replace.GRACE_SECONDS)  # until the displaced files can be deleted
        tree.collect_late_writes()


def _clean_file(tree: Tree, rewriter: Rewriter, path: str) -> None:
    root, forgotten = tree.hive.root, rewriter.forgotten
    if layout.is_local(path) or not (seen := files.version(root, path)):
        return
    if forgotten.sessions and forgotten.sessions.is_source(path):
        forgotten.learn([(path, seen.data)], memory_files(tree.hive))
    data, name = rewriter.content(path, seen.data), forgotten.name(path)
    new = None if data is None else Version(seen.mode, data)
    if (new, name) != (seen, path):
        open_files.check_unused(root, path)
    if new and name != path:
        if found := files.version(root, name):
            name = layout.conflict_copy(name, tree.hive.config.node, "renamed") if found != new else name
        tree.swaps.replace(name, files.version(root, name), new)
        new = None
    if new != seen:
        tree.swaps.replace(path, seen, new)


def _drop_empty_folders(hive: Hive, forgotten: Forgotten) -> None:
    """A deleted transcript leaves its folder for pi, but not under a forgotten name."""
    for folder, _, _ in os.walk(f"{hive.root}/{layout.SESSIONS}", topdown=False):
        path = os.path.relpath(folder, hive.root)
        if forgotten.name(path) != path or forgotten.sessions.named_by(path):
            with suppress(OSError):
                os.rmdir(folder)


def _clean_state(hive: Hive, rewriter: Rewriter, folder: str) -> None:
    """Notes are rewritten. All else in .git/pi-hive is a cache or a log, and goes, unless it is in use."""
    for entry in list(os.scandir(folder)):
        name, forgotten = entry.name, rewriter.forgotten
        if name in ("swaps", "exclude") or name.endswith(".lock") or Path(entry).is_socket():
            continue
        is_note = name.endswith(".json") and entry.is_file(follow_symlinks=False)
        if forgotten.name(name) == name and entry.is_dir(follow_symlinks=False):
            _clean_state(hive, rewriter, entry.path)
        elif forgotten.name(name) != name or not is_note:
            _remove_when_free(entry.path)
        elif (note := files.read(folder, name)) and (
            new := forgotten.json_lines(rewriter.new_ids(note))
        ) != note:
            _save(entry.path, new, hive)


def _remove_when_free(path: str) -> None:
    """A cache with a lock beside it, such as recall's index, may be filling with the old text just now."""
    with ExitStack() as held:
        with suppress(FileNotFoundError):
            fcntl.flock(held.enter_context(open(f"{path}.lock", "rb")), fcntl.LOCK_EX)
        purge.remove(path)


def _purge(hive: Hive) -> None:
    git = hive.git
    hive.blobs.close()
    # The index remembers the names of folders and of files that once clashed.
    git.run("update-index", "--clear-resolve-undo", "--no-untracked-cache", "--no-split-index")
    git.run("write-tree")
    with purge.packing(git):
        purge.purge(git)


def _report(tree: Tree, rewriter: Rewriter) -> None:
    """What a sync reports goes to its log, so the names in it lose the text too."""
    report, forgotten = tree.report, rewriter.forgotten
    report.updated = set(map(forgotten.name, report.updated))
    report.conflicts = set(map(forgotten.name, report.conflicts))
    held, report.held = report.held, {}
    for path, reason, harmless in held.values():
        report.hold(forgotten.name(path), _words(forgotten, reason), harmless=harmless)
    report.warnings = [_words(forgotten, warning) for warning in report.warnings]
    if paths := sorted(map(forgotten.name, rewriter.removed | rewriter.edited)):
        report.warnings.append(f"removed what the hive has forgotten from this node's own {some(paths, 5)}.")
    if os.path.isdir(f"{tree.hive.git_dir}/worktrees"):
        report.warnings.append("linked worktrees may keep forgotten text. See `git worktree list`.")


def _words(forgotten: Forgotten, text: str) -> str:
    return os.fsdecode(forgotten.text(os.fsencode(text)))


def _save(path: str, data: bytes, hive: Hive) -> None:
    with open(scratch := hive.state_path("rewritten"), "wb") as file:
        file.write(data)
    os.replace(scratch, path)
