"""Deleting from a repo all that its refs do not reach. The remote's owner does that for the remote."""

import os
import pwd
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape, glob

from ..errors import BusyError, HiveError
from ..store import history, locks
from ..store.files import remove
from ..store.git import Git
from ..store.hive import Hive
from ..sync.repair import as_owner
from . import forgettings

COMMAND = "/usr/local/bin/pi-hive"  # as sudoers names it
STAGED = "refs/pi-hive/staged/"
PUSH_SECONDS = 10  # how long a push that is under way may hold up the purge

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


def purge_node(hive: Hive) -> None:
    git = hive.git
    hive.blobs.close()
    # The index remembers the names of folders and of files that once clashed.
    git.run("update-index", "--clear-resolve-undo", "--no-untracked-cache", "--no-split-index")
    git.run("write-tree")
    with locks.packing(git):
        _drop_reflogs(git)
        _purge(git)


def purge_later(hive: Hive, path: str) -> None:
    forgettings.note(hive, remotes=sorted({*forgettings.FOLLOWED.read(hive).remotes, path}))


def purge_remotes(hive: Hive) -> None:
    """Those that `purge_later` named."""
    for path in forgettings.FOLLOWED.read(hive).remotes:
        if os.path.isdir(path):
            ask_owner(path, b"")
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
        _drop_reflogs(git)
        _repack(git)  # the long part deletes nothing, so pushes can go on meanwhile
        with _without_pushes(git.git_dir):
            _purge(git)


def _can_act_as(owner: int) -> bool:
    return os.geteuid() in (0, owner)


def ask_owner(path: str, updates: bytes) -> None:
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


def _drop_reflogs(git: Git) -> None:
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


def _repack(git: Git, *options: str) -> None:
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


def _purge(git: Git) -> None:
    """The caller holds `locks.packing`, has dropped the reflogs, and keeps other writers away."""
    unindexed = [pack for pack in _matching(git, "objects/pack/*.pack") if not os.path.exists(_index(pack))]
    for path in _matching(git, *_LEFTOVERS) + unindexed:
        remove(path)
    _repack(git, "-d")
    git.run("prune", "--expire=now")


def _matching(git: Git, *patterns: str) -> list[str]:
    return [path for pattern in patterns for path in glob(f"{escape(git.git_dir)}/{pattern}")]


def _index(pack: str) -> str:
    return pack.removesuffix(".pack") + ".idx"
