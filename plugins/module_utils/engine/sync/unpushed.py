"""Check commits made by hand for secrets, markers and size before they are pushed."""

from collections.abc import Iterable
from typing import NamedTuple

from ..secrets import credentials
from ..secrets.scanner import Secrets
from ..store import files, history, layout, notices
from ..store.git import blob_id
from ..store.history import Entry
from ..store.hive import Hive
from ..store.lines import Loader
from ..store.notes import State
from ..store.notices import URGENT, Notice
from . import guard, outgoing, stay_home
from .preflight import WITHHELD
from .reconcile import loader, read_version
from .tree import PATH_ERRORS, Tree, reason_to_hold


class _Checked(NamedTuple):
    """The newest commit that passed, and a hash of the secrets that it was checked for."""

    tip: str = ""
    secrets: str = ""


CHECKED = State("vetted", _Checked())


def mark_checked(tree: Tree, secrets: Secrets) -> None:
    CHECKED.write(tree.hive, _Checked(tree.head or "", _digest(tree.hive, secrets)))


def check_unpushed(tree: Tree, published: str | None, *, allow_deletes: bool) -> tuple[Secrets, set[str]]:
    """Returns the secrets to keep out of the next snapshot, and the paths that it must untrack."""
    hive, head = tree.hive, tree.head
    secrets, note = credentials.remember(hive), CHECKED.read(hive)
    # A new secret, or a folder that is private now, may be in a commit that has waited here for the network.
    checked = note.tip if note.secrets == _digest(tree.hive, secrets) else None
    if not head or head in (checked, published):
        return secrets, set()
    revisions = (head, "--not", *filter(None, (checked, published)))
    commits = history.changes_by_commit(hive.git, *revisions)
    added = {(path, new): old for changes in commits for path, (old, new) in changes.items() if new}
    if old_files := [read_version(hive, entry) for path, entry in added if layout.is_credentials(path)]:
        secrets = credentials.remember(hive, [found.data for found in old_files if found])
    objections = (
        f"{path}: {why}"
        for path, new in sorted(added)
        if (why := _objection(hive, path, new, secrets, _earlier(hive, path, added[path, new], published)))
    )
    problem = next(objections, "")
    if secrets.find(hive.git.run("log", "--format=%B", "--ignore-missing", *revisions, "--")):
        problem = "a commit message holds a credential"
    if _is_cut_short(hive, revisions):
        problem = "they come from a shallow clone, which the remote cannot take"
    if problem:
        _withhold(tree, head, published, problem)
        return secrets, set()
    if not allow_deletes:
        guard.put_back(tree, guard.unpushed(tree, published), "by a commit made here")
    present = history.entries(hive.git, head)
    return secrets, {path for path, entry in present.items() if layout.refusal(path, entry.mode)}


def _earlier(hive: Hive, path: str, old: Entry | None, published: str | None) -> list[Loader]:
    """The file before a commit, and on the remote: a merge brings in lines that are there already."""

    def on_remote() -> bytes:
        return loader(hive, history.entries(hive.git, published, path).get(path))()

    return [loader(hive, old), on_remote]


def _objection(hive: Hive, path: str, entry: Entry, secrets: Secrets, earlier: list[Loader]) -> str:
    if layout.may_hold_keys(path):
        return "it may hold credentials"
    if entry.mode not in (layout.FILE, layout.RUNNABLE, layout.LINK):
        return ""
    if hive.blobs.size(entry.blob) > (limit := hive.config.size_limit(path)):
        return files.too_large(limit)
    try:
        data = hive.blobs.read(entry.blob)
        if stay_home.holds_private(hive, path, data):
            return "it is a private session"
        return outgoing.objection(path, data, secrets, earlier)
    except PATH_ERRORS as error:
        return reason_to_hold(error)


def _is_cut_short(hive: Hive, revisions: tuple[str, ...]) -> bool:
    cuts = set((files.read(hive.git_dir, "shallow") or b"").split())
    return bool(cuts and cuts & set(hive.git.run("rev-list", "--ignore-missing", *revisions, "--").split()))


def _withhold(tree: Tree, head: str, published: str | None, problem: str) -> None:
    """Move the unpushed commits to a local branch. The files stay, for the snapshot to judge one by one."""
    git, branch = tree.hive.git, f"{WITHHELD}-{head[:8]}"
    git.run("update-ref", f"refs/heads/{branch}", head)
    if base := history.merge_base(git, head, published):
        tree.move_head(base)
    else:
        git.run("update-ref", "-d", history.MAIN, head)
        git.run("reflog", "expire", "--expire=all", "HEAD", ok=range(256))
        tree.head = None
    reason = problem.partition(";")[0]
    notices.stand(
        tree.hive, [WITHHELD], [*notices.stored(tree.hive, [WITHHELD]), _withheld(tree.hive, branch, reason)]
    )


def name_withheld(hive: Hive, branches: Iterable[str]) -> None:
    """The notice of such a branch stands for as long as the branch does."""
    known = {each.path: each for each in notices.stored(hive, [WITHHELD])}
    notices.stand(
        hive,
        [WITHHELD],
        [known.get(name) or _withheld(hive, name, "they may not leave") for name in branches],
    )


def _withheld(hive: Hive, branch: str, reason: str) -> Notice:
    problem = f"Unpushed commits stay here, on the branch {branch} ({reason}). The files sync as usual."
    drop = f"`git branch -D {branch}` in {hive.root}"
    remedy = f"When you no longer need their history, run {drop}, then `pi-hive sync`."
    return Notice(WITHHELD, problem, remedy, URGENT, branch, reason)


def _digest(hive: Hive, secrets: Secrets) -> str:
    return blob_id(ascii((secrets.known, secrets.allowed, hive.config.get_list("hive.private"))).encode())
