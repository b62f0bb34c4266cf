"""Following a forgetting: this node's history, files and state lose the text, and keep all other work.

Every step can be repeated, and the note that it is done comes last, so a killed run is finished by the next.
"""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import REJECTED, HiveError
from ..sessions import private
from ..store import files, history, layout, locks, notes, notices
from ..store.files import Version
from ..store.hive import Hive
from ..store.notices import URGENT, Notice, some
from ..sync import safe_replace
from ..sync.remote import Remote, RemoteError
from ..sync.scan import scan
from ..sync.tree import PATH_ERRORS, Tree, reason_to_hold
from . import forgettings, remains
from .forgettings import FOLLOWED, Forgettings
from .forgotten import RULES, Forgotten
from .pulled import remerged
from .replace_history import STASH, drop_reflogs, purge, purge_remotes, ref_updates, replace_history
from .rewrite import Rewriter, memory_files

FORGOTTEN, UNPURGED = "forgotten", "unpurged"  # kinds of notice
MOST_ROUNDS = 3
_OLD_REMOTE = (
    "the remote holds text that the hive has forgotten, as after a restore from a backup. "
    "A sync on the master removes it; if that does not help, run the same `pi-hive forget` there again"
)


class _Stashes(NamedTuple):
    rows: Sequence[str] = ()  # a commit and its message, oldest first


_STASHES = notes.State("stashes", _Stashes())


def check_outgoing(tree: Tree, published: str | None) -> None:
    """Before a push: finish a forgetting that is here already, and keep its text out of new commits."""
    hive, head = tree.hive, tree.head
    _purge_remotes(tree)
    records, followed = Forgettings(hive, head, published), FOLLOWED.read(hive)
    is_followed = records.names <= set(followed.names)
    clean = [followed.tip] if is_followed and followed.tip else []
    if published and published not in clean and not records.is_old(published, clean):
        clean.append(published)
    if is_followed:
        records.forgotten.rules = RULES  # no other node has these commits, so none has to agree
    if is_followed and (not head or Rewriter(hive, records.forgotten, clean).rewrite([head])[head] == head):
        forgettings.note(hive, tip=head or "")
    else:
        _follow(tree, records, clean)


def check_incoming(tree: Tree, remote: Remote, theirs: str) -> str:
    """After a fetch: returns what to merge. Neither it nor the tree then holds anything forgotten."""
    hive = tree.hive
    for _ in range(MOST_ROUNDS):
        records = Forgettings(hive, tree.head, theirs)
        cleaned, is_followed = theirs, records.names <= set(FOLLOWED.read(hive).names)
        clean = [tree.head] if tree.head and is_followed else []
        if records.is_old(theirs, clean):
            rewriter = Rewriter(hive, records.forgotten, clean, records.replaced_within(clean))
            cleaned = rewriter.rewrite([theirs])[theirs]
        if cleaned != theirs:
            forgettings.note(hive, fetched=True)
            if not remote.is_mirror:
                theirs = _clean_origin(tree, remote, rewriter) or cleaned
                continue
        if not is_followed:
            _follow(tree, records, [cleaned])
        return cleaned
    raise RemoteError(REJECTED, _OLD_REMOTE, "")


def drop_fetched(hive: Hive) -> None:
    """Purge the old history that a remote sent, once nothing needs it."""
    for ref in hive.git.text("for-each-ref", "--format=%(refname)", "refs/pi-hive/").split():
        hive.git.run("update-ref", "-d", ref)
    _purge(hive)
    forgettings.note(hive, fetched=False)


def clean_mirror(hive: Hive) -> None:
    """Rewrite what it holds. Commits that the hive lacks stay in it, without the text."""
    try:
        with locks.sync_lock(hive, hive.config.timeout):
            head = hive.git.text("rev-parse", "HEAD")
            records, remote = Forgettings(hive, head), Remote(hive, hive.config.timeout, mirror=True)
            rewriter = Rewriter(hive, records.forgotten, [head], records.replaced_within([head]))
            forgettings.note(hive, fetched=True)  # if this fails, the next sync purges what was fetched
            if replace_history(remote, rewriter):
                drop_fetched(hive)
            forgettings.note(hive, fetched=False)
            purge_remotes(hive)
    except HiveError as error:
        raise HiveError(f"it may still hold forgotten text: {error}") from error


def _clean_origin(tree: Tree, remote: Remote, rewriter: Rewriter) -> str | None:
    """Only the master can. Any other node keeps its work until then."""
    if not remote.path:
        raise RemoteError(REJECTED, _OLD_REMOTE, "")
    replace_history(remote, rewriter, lambda main: remerged(rewriter, main, tree.report))
    _purge_remotes(tree)
    tree.report.tell(FORGOTTEN, "The remote held forgotten text again, so its history was rewritten.")
    return remote.fetch()


def _purge_remotes(tree: Tree) -> None:
    try:
        purge_remotes(tree.hive)
        notices.stand(tree.hive, [UNPURGED])
    except HiveError as error:
        notices.stand(
            tree.hive, [UNPURGED], [Notice(UNPURGED, str(error), "The next sync tries again.", URGENT)]
        )


def _follow(tree: Tree, records: Forgettings, clean: Sequence[str]) -> None:
    hive, forgotten = tree.hive, records.forgotten
    forgettings.note(hive, names=[])
    _purge_remotes(tree)
    rewriter = Rewriter(hive, forgotten, clean, records.replaced_within(clean))
    head = rewriter.rewrite([tree.head])[tree.head] if tree.head else None
    own = set(rewriter.edited)
    _rewrite_refs(rewriter)
    if head and head != tree.head:
        head = remerged(rewriter, head, tree.report)
        remains.keep_in_place(tree, forgotten, head, own)
        tree.advance(head)
    _clean_working_files(tree, rewriter)
    remains.drop_empty_folders(hive, forgotten)
    notes.drop_caches(hive)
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


def _rewrite_refs(rewriter: Rewriter) -> None:
    """All but the branch that is checked out, which moves last, with the working files."""
    git, refs = rewriter.hive.git, local_refs(rewriter.hive)
    refs.pop(git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)), None)
    if refs.pop(STASH, None) or _STASHES.read(rewriter.hive).rows:
        _rewrite_stashes(rewriter)
    tips = rewriter.rewrite(list(refs.values()))
    wanted = {rewriter.forgotten.name(name): tips[tip] for name, tip in refs.items()}
    git.run("update-ref", "--stdin", stdin=ref_updates(refs, wanted))


def _rewrite_stashes(rewriter: Rewriter) -> None:
    """git cannot edit their list, so it is made again. Meanwhile a note has it."""
    hive, git = rewriter.hive, rewriter.hive.git
    listing = ("log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", STASH, "--")
    listed = git.text(*listing).splitlines()[::-1]
    old = [row.partition(" ") for row in (*_STASHES.read(hive).rows, *listed)]
    tips = rewriter.rewrite([tip for tip, _, _ in old])
    new = list(dict.fromkeys(f"{tips[tip]} {_words(rewriter.forgotten, words)}" for tip, _, words in old))
    if new != listed:
        _STASHES.write(hive, _Stashes(new))
        git.run("update-ref", "-d", STASH)
        for tip, _, words in (row.partition(" ") for row in new):
            git.run("update-ref", "--create-reflog", "-m", words or "stash", STASH, tip)
    _STASHES.write(hive, _Stashes())


def _clean_working_files(tree: Tree, rewriter: Rewriter) -> None:
    """What no commit holds: held-back files, unfinished lines, and writes that came in meanwhile."""
    hive = tree.hive
    for path, base in list(tree.parked.items()):
        if base and rewriter.forgotten.content(path, data := hive.blobs.read(base.blob)) != data:
            tree.parked[path] = None  # the blob that it grew from is about to go
            tree.save_parked()
    for _ in range(MOST_ROUNDS):
        for path in {*scan(hive).changed, *private.listed_files(hive)}:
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
    if remains.stays_home(tree, forgotten, path):
        return
    if forgotten.sessions and forgotten.sessions.is_source(path):
        forgotten.learn([(path, seen.data)], memory_files(tree.hive))
    data, name = rewriter.content(path, seen.data), forgotten.name(path)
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


def _purge(hive: Hive) -> None:
    git = hive.git
    hive.blobs.close()
    # The index remembers the names of folders and of files that once clashed.
    git.run("update-index", "--clear-resolve-undo", "--no-untracked-cache", "--no-split-index")
    git.run("write-tree")
    with locks.packing(git):
        drop_reflogs(git)
        purge(git)


def _report(tree: Tree, rewriter: Rewriter) -> None:
    """What a sync reports goes to its log, so the names in it lose the text too."""
    report, forgotten = tree.report, rewriter.forgotten
    report.updated = set(map(forgotten.name, report.updated))
    report.conflicts = set(map(forgotten.name, report.conflicts))
    held, report.held = report.held, {}
    for each in held.values():
        report.hold(forgotten.name(each.path), _words(forgotten, each.reason), harmless=each.harmless)
    if paths := sorted(set(map(forgotten.name, rewriter.removed | rewriter.edited)) - report.held.keys()):
        report.tell(
            FORGOTTEN, f"Sync removed what the hive has forgotten from this node's own {some(paths, 5)}."
        )
    if os.path.isdir(f"{tree.hive.git_dir}/worktrees"):
        report.tell(FORGOTTEN, "Any linked worktrees may keep forgotten text.", "See `git worktree list`.")


def _words(forgotten: Forgotten, text: str) -> str:
    return os.fsdecode(forgotten.text(os.fsencode(text)))
