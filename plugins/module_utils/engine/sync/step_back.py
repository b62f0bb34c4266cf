"""Commits that must not be pushed as they are. HEAD steps back from them, and the files stay.

The next snapshot then commits the files afresh, through the door. The reflog keeps the old commits.
"""

from ..markdown import markers
from ..secrets import credentials
from ..store import files, history, layout, lines
from ..store.git import blob_id
from ..store.history import Entry
from ..store.hive import Hive
from ..store.lines import Loader
from . import stale_saves
from .commits import CHECKED, mark_own
from .door import Door
from .exchange import merge
from .reconcile import loader, read_version, reconcile
from .tree import PATH_ERRORS, Tree, reason_to_hold

KEPT_HISTORY = "kept-history"
BRANCH = "before-pi-hive"  # opens the name of a branch with a history that could not join


def from_commits_by_hand(tree: Tree, published: str | None) -> set[str]:
    """Back to what sync made and what the remote has. Returns the paths that the snapshot must untrack."""
    git, head, own = tree.hive.git, tree.head, CHECKED.read(tree.hive).tip
    if not head or head == own:
        return set()
    made = history.merge_base(git, head, own and git.resolve(f"{own}^{{commit}}"))
    pulled = history.merge_base(git, head, published)
    if not made and not pulled:
        return _join(tree, head)
    base = merge(tree.hive, made, pulled, tree.report) if pulled and pulled != head else pulled or made
    if made:
        stale_saves.note_arrivals(tree.hive, history.diff(git, made, base))
    if base and base != head:
        _settle_clashes(tree, head, base)
        _step_back(tree, base)
    mark_own(tree.hive, base)
    return set()


def from_new_secrets(tree: Tree, published: str | None) -> bool:
    """A secret or a private folder may become known after it was committed. Says whether that was so."""
    hive, head = tree.hive, tree.head
    stamp = f"{credentials.stamp(hive)} {hive.config.get('hive.private')}"
    if CHECKED.read(hive).secrets == (digest := blob_id(files.encode(stamp))):
        return False
    if problem := _problem(hive, head, published) if head and head != published else "":
        if base := history.merge_base(hive.git, head, published):
            _step_back(tree, base)
        else:
            _start_afresh(tree, problem)
    CHECKED.change(hive, lambda note: note._replace(secrets=digest))
    return bool(problem)


def _step_back(tree: Tree, base: str) -> None:
    CHECKED.change(tree.hive, lambda note: note._replace(tip=base, redo=tree.head or ""))
    tree.move_head(base)


def _join(tree: Tree, head: str) -> set[str]:
    """A history that is new to the hive is checked once, and joins whole or not at all."""
    if problem := _problem(tree.hive, head, None):
        _start_afresh(tree, problem, is_users=True)
        return set()
    present = history.entries(tree.hive.git, head)
    return {path for path, entry in present.items() if layout.refusal(path, entry.mode)}


def _start_afresh(tree: Tree, problem: str, *, is_users: bool = False) -> None:
    """The old history gets a branch, unless it is only sync's first commit."""
    git, head = tree.hive.git, tree.head or ""
    if is_users or git.resolve(f"{head}^"):
        branch = f"{BRANCH}-{head[:8]}"
        git.run("update-ref", f"refs/heads/{branch}", head)
        reason = problem.partition(";")[0]
        tree.report.tell(
            KEPT_HISTORY, f"The files joined the hive. Their history stays on the branch {branch} ({reason})."
        )
    mark_own(tree.hive, None)
    git.run("update-ref", "-d", history.MAIN, head)
    git.run("reflog", "expire", "--expire=all", "HEAD", ok=range(256))
    tree.head = None


def _settle_clashes(tree: Tree, head: str, base: str) -> None:
    """Where a merge by hand was committed with a clash in it, keep both versions as sync would."""
    hive, git = tree.hive, tree.hive.git
    for row in git.text("rev-list", "--merges", "--parents", head, f"^{base}", "--").splitlines():
        merged, ours, theirs = row.split()[:3]
        ancestor = history.merge_base(git, ours, theirs)
        mine, other = history.diff(git, ancestor, ours), history.diff(git, ancestor, theirs)
        for path in mine.keys() & other.keys():
            sides = (mine[path].old, mine[path].new, other[path].new)
            try:
                seen = files.version(hive.root, path, hive.config.size_limit(path))
                if not seen or seen != read_version(hive, history.entries(git, merged, path).get(path)):
                    continue
                # git writes no markers into a binary file: it leaves our side.
                is_left = not lines.is_text(seen.data) and seen == read_version(hive, sides[1])
                if is_left or markers.present(seen.data, [loader(hive, side) for side in sides]):
                    tree.settle(path, seen, *reconcile(hive, path, *sides, report=tree.report))
            except PATH_ERRORS as error:
                tree.report.hold(path, reason_to_hold(error))


def _problem(hive: Hive, head: str, published: str | None) -> str:
    """Why the unpushed commits may not leave as they are; empty if they may."""
    revisions = (head, *([f"^{published}"] if published else []))
    commits = history.changes_by_commit(hive.git, *revisions)
    added = {(path, new): old for changes in commits for path, (old, new) in changes.items() if new}
    if old_files := [read_version(hive, entry) for path, entry in added if layout.is_credentials(path)]:
        credentials.remember(hive, [found.data for found in old_files if found])
    door = Door(hive)
    cuts = files.text(hive.git_dir, "shallow").split()
    if cuts and set(cuts) & set(hive.git.text("rev-list", *revisions, "--").split()):
        return "it comes from a shallow clone, which the remote cannot take"
    if door.secrets.find(hive.git.run("log", "--format=%B", *revisions, "--")):
        return "a commit message holds a credential"
    for path, new in sorted(added):
        if reason := _objection(hive, door, path, new, _earlier(hive, path, added[path, new], published)):
            return f"{door.secrets.mask(files.encode(path)).decode(errors='replace')}: {reason}"
    return ""


def _earlier(hive: Hive, path: str, old: Entry | None, published: str | None) -> list[Loader]:
    """The file before a commit, and on the remote: a merge brings in lines that are there already."""
    original = layout.original(path)

    def on_remote() -> bytes:
        return loader(hive, history.entries(hive.git, published, original).get(original))()

    return [loader(hive, old), on_remote]


def _objection(hive: Hive, door: Door, path: str, entry: Entry, earlier: list[Loader]) -> str:
    """A file that merely does not belong, such as a lock, does no harm in history."""
    if layout.may_hold_keys(path):
        return layout.KEY_FILE
    if entry.mode == history.SUBMODULE:
        return ""
    if hive.blobs.size(entry.blob) > (limit := hive.config.size_limit(path)):
        return files.too_large(limit)
    try:
        file = files.Version(entry.mode, hive.blobs.read(entry.blob))
        if layout.refusal(path, entry.mode):
            return door.text(file.data)
        verdict = door.judge(path, file, earlier)
    except PATH_ERRORS as error:
        return reason_to_hold(error)
    return verdict.reason or ("it holds a credential" if verdict.to_mask else "")
