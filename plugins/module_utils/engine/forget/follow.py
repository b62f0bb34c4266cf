"""Following a forgetting: this node's history, files and state lose the text, and keep all other work.

Every step can be repeated, and the note that it is done comes last, so a killed run is finished by the next.
"""

import os
from collections.abc import Sequence

from ..errors import REJECTED, HiveError
from ..store import history, notes, notices
from ..store.hive import Hive
from ..store.notices import URGENT, Notice, some
from ..sync.commits import CHECKED, mark_own
from ..sync.exchange import merge
from ..sync.remote import MIRROR_MAIN, Remote, RemoteError
from ..sync.tree import Tree
from . import forgettings, pulled, remains
from .forgettings import FOLLOWED, Forgettings, recorded_in
from .forgotten import Forgotten
from .purge import STASH, purge_node, purge_remotes
from .replace_history import ref_updates, replace_history
from .rewrite import Rewriter
from .working_files import move_tree

FORGOTTEN, UNPURGED = "forgotten", "unpurged"  # kinds of notice
_OLD_REMOTE = (
    "the remote holds text that the hive has forgotten, as after a restore from a backup. "
    "A sync on the master removes it; if that does not help, run the same `pi-hive forget` there again"
)


def check_own(tree: Tree, published: str | None) -> None:
    """Follow a forgetting that has been fetched or pulled, and keep its text out of new commits."""
    hive, head = tree.hive, tree.head
    _purge_remotes(hive)
    records, followed = Forgettings(hive, head, published), FOLLOWED.read(hive)
    clean = [followed.checked] if records.are_followed and followed.checked else []
    for fetched in dict.fromkeys((published, hive.git.resolve(history.REMOTE_MAIN))):
        clean += [fetched] if fetched and not records.is_old(fetched, clean) else []
    if not records.are_followed or (head and records.rewriter([head], clean).rewrite([head])[head] != head):
        _follow(tree, records, clean)
    elif followed.fetched and published in clean:
        hive.git.run("update-ref", "-d", MIRROR_MAIN)
        purge_node(hive)
    forgettings.note(hive, checked=tree.head or "", fetched=published not in (None, *clean))


def check_fetched(tree: Tree, remote: Remote, theirs: str) -> str:
    """Returns what to merge. Neither it nor the tree then holds anything forgotten."""
    hive, head = tree.hive, tree.head
    records = Forgettings(hive, head, theirs)
    clean = [head] if head and records.are_followed else []
    if records.is_old(theirs, clean) or (clean and remote.path and _holds_text(hive, records, theirs, clean)):
        rewriter = records.rewriter([theirs], clean)
        known = set(rewriter.replaced)
        if (cleaned := rewriter.rewrite([theirs])[theirs]) != theirs:
            forgettings.note(hive, fetched=True)
            if not remote.is_mirror:
                return check_fetched(tree, remote, _clean_origin(tree, remote, rewriter, known) or cleaned)
            theirs = cleaned
    if not records.are_followed:
        _follow(tree, records, [theirs])
    return theirs


def as_rewritten(hive: Hive, fetched: str, head: str) -> str:
    """For a remote that went back to before a forgetting: how far `head` has its history, under new ids."""
    if recorded_in(hive, head) <= recorded_in(hive, fetched):
        return fetched
    replaced = Forgettings(hive, head).rewriter([fetched], [head]).replaced
    old = hive.git.text("rev-list", "--topo-order", fetched, f"^{head}", "--").split()
    return next((replaced[commit] for commit in old if commit in replaced), fetched)


def local_refs(hive: Hive) -> dict[str, str]:
    """Branches, tags and the rest. The remote's main is left to the fetch."""
    rows = map(
        str.split, hive.git.text("for-each-ref", "--format=%(refname) %(objectname) %(symref)").split("\n")
    )
    return {row[0]: row[1] for row in rows if len(row) == 2 and row[0] != history.REMOTE_MAIN}


def _holds_text(hive: Hive, records: Forgettings, tip: str, clean: Sequence[str]) -> bool:
    """A clone that is no node can push the text in a new commit."""
    texts = Forgotten()
    texts.texts = records.forgotten.texts
    (reader := Rewriter(hive, texts, clean)).survey([tip])
    return bool(reader.edited or reader.removed or reader.messages)


def _clean_origin(tree: Tree, remote: Remote, rewriter: Rewriter, recorded: set[str]) -> str | None:
    """Only the master can, and it records that as a forgetting. Any other node keeps its work until then."""
    hive = tree.hive
    if not remote.path:
        raise RemoteError(REJECTED, _OLD_REMOTE, "")

    def with_record(main: str) -> str:
        main = pulled.after_merges(rewriter, main, tree.report)
        if tree.head and not recorded_in(hive, tree.head) <= recorded_in(hive, main):
            main = merge(hive, tree.head, main, tree.report)  # it needs the earlier records too
        replaced = {old: new for old, new in rewriter.replaced.items() if old not in recorded}
        return forgettings.record(hive, main, "again, what the remote got back", replaced, b"")[0]

    replace_history(remote, rewriter, with_record)
    tree.report.tell(FORGOTTEN, "The remote held forgotten text again, so its history was rewritten.")
    return remote.fetch()


def _purge_remotes(hive: Hive) -> None:
    try:
        purge_remotes(hive)
        notices.stand(hive, [UNPURGED])
    except HiveError as error:
        notices.stand(hive, [UNPURGED], [Notice(UNPURGED, str(error), "The next sync tries again.", URGENT)])


def _follow(tree: Tree, records: Forgettings, clean: Sequence[str]) -> None:
    hive, head = tree.hive, tree.head
    forgettings.note(hive, names=[])
    _purge_remotes(hive)
    _keep_refs(tree, records, clean)
    rebase = pulled.find_rebase(hive, head, clean[-1]) if head and clean else None
    rewriter = records.rewriter([*filter(None, [head]), *(rebase or ())], clean)

    def corrected(tip: str) -> str:
        if rebase and head:
            return pulled.after_rebase(rewriter, rebase, head, tree.report)
        return pulled.after_merges(rewriter, tip, tree.report)

    move_tree(tree, rewriter, corrected)
    own = CHECKED.read(hive).tip
    mark_own(hive, rewriter.replaced.get(own, own))
    _drop_caches(hive, rewriter.forgotten)
    purge_node(hive)
    remains.name_own_files(hive, rewriter.forgotten)
    forgettings.note(hive, names=sorted(records.names), checked=tree.head or "", fetched=False)
    _report(tree, rewriter)


def _keep_refs(tree: Tree, records: Forgettings, clean: Sequence[str]) -> None:
    """Branches, tags and stashes are unpushed work too. HEAD's branch moves later, with the files."""
    git, refs = tree.hive.git, local_refs(tree.hive)
    for name in (git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)), STASH):
        refs.pop(name, None)
    stashes = git.text("rev-list", "--walk-reflogs", "--ignore-missing", STASH, "--").split()
    rewriter = records.rewriter([*refs.values(), *stashes], clean)
    new = rewriter.rewrite([*refs.values(), *stashes])
    wanted = {rewriter.forgotten.name(name): new[tip] for name, tip in refs.items()}
    if any(new[tip] != tip for tip in stashes):  # git cannot edit their list
        refs[STASH], branches = stashes[0], {f"stash-{new[tip][:8]}": new[tip] for tip in stashes}
        wanted |= {f"refs/heads/{name}": tip for name, tip in branches.items()}
        problem = f"This node's stashes are now branches, newest first: {some(list(branches), 10)}."
        tree.report.tell(FORGOTTEN, problem, "To get one back, run `git stash apply BRANCH`.")
    git.run("update-ref", "--stdin", stdin=ref_updates(refs, wanted))


def _drop_caches(hive: Hive, forgotten: Forgotten) -> None:
    """What still holds, or has yet to be said, is told without the text."""
    stored = notices.stored(hive)
    unsaid = notices.unsaid(hive, stored, saying=False)
    notes.drop_caches(hive)
    notes.drop_folders(hive, forgotten.texts.found_in)
    notices.stand(
        hive, [], [_without_text(each, forgotten) for each in stored if each in unsaid or not each.time]
    )


def _without_text(notice: Notice, forgotten: Forgotten) -> Notice:
    problem, remedy, reason = map(forgotten.words, (notice.problem, notice.remedy, notice.reason))
    return notice._replace(problem=problem, remedy=remedy, reason=reason, path=forgotten.name(notice.path))


def _report(tree: Tree, rewriter: Rewriter) -> None:
    """What a sync reports goes to its log, so the names in it lose the text too."""
    report, forgotten = tree.report, rewriter.forgotten
    report.updated = set(map(forgotten.name, report.updated))
    report.conflicts = set(map(forgotten.name, report.conflicts))
    report.held = {forgotten.name(path): _without_text(each, forgotten) for path, each in report.held.items()}
    if paths := sorted(set(map(forgotten.name, rewriter.removed | rewriter.edited)) - report.held.keys()):
        left = [path for path in paths if os.path.lexists(f"{tree.hive.root}/{path}")]
        places = some(left, 5) or "files"
        report.tell(FORGOTTEN, f"Sync removed what the hive has forgotten from this node's own {places}.")
    if os.path.isdir(f"{tree.hive.git_dir}/worktrees"):
        report.tell(FORGOTTEN, "Any linked worktrees may keep forgotten text.", "See `git worktree list`.")
