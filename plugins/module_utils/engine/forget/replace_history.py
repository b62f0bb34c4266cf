"""Putting a rewritten history in the place of a remote's.

The new objects are built in this node's repo and pushed under a spare name. For a remote on this disk, its
owner then moves the refs and purges the rest, so that it goes on refusing every forced push.
"""

import os
from collections.abc import Callable

from ..errors import BusyError, HiveError
from ..store import history, locks
from ..store.git import Git
from ..store.hive import Hive
from ..sync.remote import MIRROR_MAIN, Remote
from . import forgettings
from .forgettings import Forgettings
from .purge import STAGED, ask_owner, purge_later, purge_node, purge_remotes
from .rewrite import Rewriter

MOST_ROUNDS = 50

Refs = dict[str, str]


def fetch_refs(remote: Remote) -> Refs:
    """The remote's refs. Their objects are fetched, and no ref of this node moves."""
    refs = {name: tip for name, tip in remote.refs().items() if not name.startswith(STAGED)}
    if not remote.path:  # a hosting service has refs of its own, which nobody can push to
        refs = {name: tip for name, tip in refs.items() if name.startswith(("refs/heads/", "refs/tags/"))}
    remote.fetch_objects(refs)
    return refs


def replace_history(
    remote: Remote, rewriter: Rewriter, on_top: Callable[[str], str] = lambda main: main
) -> bool:
    """Returns whether a ref moved. `on_top` may add a commit to the new main. Needs the sync lock.

    A ref moves only from where it was read. If a push got there first, its commits are rewritten too.
    """
    refs = fetch_refs(remote)
    for _ in range(MOST_ROUNDS):
        tips = rewriter.rewrite(list(refs.values()))
        wanted = {rewriter.forgotten.name(name): tips[tip] for name, tip in refs.items()}
        if history.MAIN in wanted:
            wanted[history.MAIN] = on_top(wanted[history.MAIN])
        if wanted == refs:
            return False
        try:
            _move_refs(remote, refs, wanted)
            return True
        except HiveError:
            before, refs = refs, fetch_refs(remote)
            if refs == before:
                raise
    raise BusyError("other nodes kept pushing first, so nothing was rewritten. Try again.")


def ref_updates(old: Refs, new: Refs) -> bytes:
    """For `git update-ref --stdin`."""
    none = history.NO_OBJECT
    names = sorted(name for name in old | new if old.get(name) != new.get(name))
    return os.fsencode("".join(f"update {n} {new.get(n, none)} {old.get(n, none)}\n" for n in names))


def _move_refs(remote: Remote, old: Refs, new: Refs) -> None:
    moved = {name: tip for name, tip in new.items() if old.get(name) != tip}
    if remote.path:
        if staged := [_beside_old(remote.hive.git, name, tip, old) for name, tip in moved.items()]:
            remote.push_refs({STAGED + tip: tip for tip in staged})
        purge_later(remote.hive, remote.path)
        ask_owner(remote.path, ref_updates(old, new))
    else:
        moved |= dict.fromkeys(old.keys() - new.keys(), "")
        remote.push_refs(moved, *(f"--force-with-lease={name}:{old.get(name, '')}" for name in moved))


def _beside_old(git: Git, name: str, tip: str, old: Refs) -> str:
    """A push leaves out the files of commits that it builds on, so a spare merge builds on the old main."""
    if name != history.MAIN:
        return tip
    return history.commit(git, f"{tip}^{{tree}}", [tip, old[name]], "staged")


def clean_mirror(hive: Hive) -> None:
    """Commits that the hive lacks stay in it, without the text."""
    try:
        with locks.sync_lock(hive, hive.config.timeout):
            head = hive.git.text("rev-parse", "HEAD")
            remote = Remote(hive, hive.config.timeout, mirror=True)
            forgettings.note(hive, fetched=True)  # if this fails, the next sync purges what was fetched
            rewriter = Forgettings(hive, head).rewriter(list(fetch_refs(remote).values()), [head])
            if replace_history(remote, rewriter):
                hive.git.run("update-ref", "-d", MIRROR_MAIN)
                purge_node(hive)
            forgettings.note(hive, fetched=False)
            purge_remotes(hive)
    except HiveError as error:
        raise HiveError(f"it may still hold forgotten text: {error}") from error
