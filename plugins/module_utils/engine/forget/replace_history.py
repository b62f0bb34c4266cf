"""Putting a rewritten history in the place of a remote's, and purging a repo of the old one.

The new objects are built in this node's repo and pushed under a spare name. For a remote on this disk, its
owner then moves the refs and purges the rest, so that it goes on refusing every forced push.
"""

import os
import pwd
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from glob import escape, glob

from ..errors import BusyError, HiveError
from ..store import history, locks
from ..store.files import remove
from ..store.git import Git
from ..store.hive import Hive
from ..sync.remote import Remote
from ..sync.repair import as_owner
from . import forgettings
from .rewrite import Rewriter

COMMAND = "/usr/local/bin/pi-hive"  # as sudoers names it
STAGED = "refs/pi-hive/staged/"
MOST_ROUNDS = 50
PUSH_SECONDS = 10  # how long a push that is under way may hold up the purge

Refs = dict[str, str]
STASH = "refs/stash"  # its log is the list of stashes
_TABLES = "reftable/tables.list"  # only in a repo that keeps its refs and their logs in tables
_LEFTOVERS = (
    *("*_HEAD", "*MSG", "AUTO_MERGE", "MERGE_RR", "fast_import_crash_*", "gc.log", "info/refs"),
    *("rr-cache", "damaged", "lost-found", "objects/info/commit-graph*", "objects/pack/multi-pack-index*"),
    *(
        "objects/*incoming-*",
        "objects/tmp_*",
        "objects/*/tmp_*",
        "objects/pack/.tmp-*",
        "objects/pack/*.keep",
    ),
)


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


def purge_later(hive: Hive, path: str) -> None:
    forgettings.note(hive, remotes=sorted({*forgettings.FOLLOWED.read(hive).remotes, path}))


def purge_remotes(hive: Hive) -> None:
    """Those that `purge_later` named."""
    for path in forgettings.FOLLOWED.read(hive).remotes:
        if os.path.isdir(path):
            _ask_owner(path, b"")
    forgettings.note(hive, remotes=[])


def serve(path: str, updates: bytes) -> None:
    """The owner's part: move refs as `updates` says or, without any, purge."""
    git = Git(os.path.realpath(path))
    locks.clear_dead(git.git_dir)
    if updates:
        git.run("update-ref", "--stdin", stdin=updates)
        return
    with locks.packing(git):
        git.run("update-ref", "--stdin", stdin=git.run("for-each-ref", "--format=delete %(refname)", STAGED))
        drop_reflogs(git)
        repack(git)  # the long part deletes nothing, so pushes can go on meanwhile
        with _without_pushes(git.git_dir):
            purge(git)


def _move_refs(remote: Remote, old: Refs, new: Refs) -> None:
    moved = {name: tip for name, tip in new.items() if old.get(name) != tip}
    if remote.path:
        if staged := [_beside_old(remote.hive.git, name, tip, old) for name, tip in moved.items()]:
            remote.push_refs({STAGED + tip: tip for tip in staged})
        purge_later(remote.hive, remote.path)
        _ask_owner(remote.path, ref_updates(old, new))
    else:
        moved |= dict.fromkeys(old.keys() - new.keys(), "")
        remote.push_refs(moved, *(f"--force-with-lease={name}:{old.get(name, '')}" for name in moved))


def _beside_old(git: Git, name: str, tip: str, old: Refs) -> str:
    """A push leaves out the files of commits that it builds on, so a spare merge builds on the old main."""
    if name != history.MAIN:
        return tip
    return history.commit(git, f"{tip}^{{tree}}", [tip, old[name]], "staged")


def _can_act_as(owner: int) -> bool:
    return os.geteuid() in (0, owner)


def _ask_owner(path: str, updates: bytes) -> None:
    owner, detail = os.stat(path).st_uid, "Check its disk space and file ownership."
    if _can_act_as(owner):
        if as_owner(path, lambda: serve(path, updates)):
            return
    else:
        command = ("sudo", "-n", "-H", "-u", pwd.getpwuid(owner).pw_name, COMMAND, "forget", "--bare", path)
        done = subprocess.run(command, input=updates, capture_output=True, cwd="/")
        if not done.returncode:
            return
        detail = f"Rerun site.yml if sudo refuses. It said: {done.stderr.decode(errors='replace').strip()}"
    raise HiveError(f"{path} could not be {'rewritten' if updates else 'purged'}. {detail}")


@contextmanager
def _without_pushes(git_dir: str) -> Iterator[None]:
    """A push may count on an unreachable object, or leave old ones behind. Main's lock makes it try later."""
    locked = _TABLES if os.path.exists(f"{git_dir}/{_TABLES}") else history.MAIN
    lock, deadline = f"{git_dir}/{locked}.lock", time.monotonic() + PUSH_SECONDS
    while True:
        try:
            descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise BusyError(f"{lock} is held by another process.") from None
            time.sleep(0.05)
    try:
        _end_pushes(git_dir)
        yield
        _end_pushes(git_dir)
    finally:
        remove(lock)
        os.close(descriptor)


def _end_pushes(git_dir: str) -> None:
    """A stalled push can linger for hours. Its node keeps the work, and sends it again."""
    deadline = time.monotonic() + PUSH_SECONDS
    running = [pid for pid in os.listdir("/proc") if pid.isdigit()]
    while running := [pid for pid in running if _is_push(pid, git_dir)]:
        if time.monotonic() > deadline:
            for pid in running:
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
        time.sleep(0.05)


def _is_push(pid: str, git_dir: str) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        words = file.read().split(b"\0")[:2]
        return (
            any(word.endswith(b"receive-pack") for word in words)
            and os.readlink(f"/proc/{pid}/cwd") == git_dir
        )
    return False


def drop_reflogs(git: Git) -> None:
    if os.path.exists(f"{git.git_dir}/{_TABLES}"):
        for ref in ("ORIG_HEAD", "REBASE_HEAD", "AUTO_MERGE"):  # elsewhere these are files, and leftovers
            git.run("update-ref", "-d", ref)
        if logged := [ref for ref in git.text("reflog", "list").split() if ref != STASH]:
            git.run("reflog", "expire", "--expire=all", *logged)
        git.run("pack-refs", "--all")  # until the tables are joined, the old ones keep what was deleted
    for folder, _, names in os.walk(f"{git.git_dir}/logs", topdown=False):
        for name in names:
            if f"{folder}/{name}" != f"{git.git_dir}/logs/{STASH}":
                os.unlink(f"{folder}/{name}")
        if not os.listdir(folder):
            os.rmdir(folder)


def repack(git: Git, *options: str) -> None:
    """Copy what is reachable out of the packs that also hold something else. Other packs stay as they are."""
    listing = ("--objects", "--no-object-names", "--all", "--reflog", "--indexed-objects")
    reachable = set(git.run("rev-list", *listing).split())
    packs, clean = (
        [pack for pack in _matching(git, "objects/pack/*.pack") if os.path.exists(_index(pack))],
        [],
    )
    for pack in packs:
        with open(_index(pack), "rb") as index:
            rows = git.run("show-index", stdin=index.read()).splitlines()
        if all(row.split()[1] in reachable for row in rows):
            clean.append(f"--keep-pack={os.path.basename(pack)}")
    if len(clean) < len(packs):
        git.run(
            "repack", "-a", "-n", "-q", "--window-memory=256m", "--no-write-bitmap-index", *clean, *options
        )


def purge(git: Git) -> None:
    """The caller holds `locks.packing`, has dropped the reflogs, and keeps other writers away."""
    unindexed = [pack for pack in _matching(git, "objects/pack/*.pack") if not os.path.exists(_index(pack))]
    for path in _matching(git, *_LEFTOVERS) + unindexed:
        remove(path)
    repack(git, "-d")
    git.run("prune", "--expire=now")


def _matching(git: Git, *patterns: str) -> list[str]:
    return [path for pattern in patterns for path in glob(f"{escape(git.git_dir)}/{pattern}")]


def _index(pack: str) -> str:
    return pack.removesuffix(".pack") + ".idx"
