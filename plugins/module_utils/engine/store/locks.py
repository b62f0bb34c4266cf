"""pi-hive's locks, and git's own lock files."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from ..errors import BusyError
from .git import Git
from .hive import Hive

# These can run for long, and do not hold the locks that sync needs.
_BYSTANDERS = b"log show diff blame grep cat-file fetch push ls-remote index-pack pack-objects repack".split()
REMOTE_LOCK_SECONDS = 60  # a push holds one for milliseconds, but a stalled push can linger for hours


@contextmanager
def locked(path: str, timeout: float = float("inf"), busy: str = "") -> Iterator[int]:
    """An flock on a folder, or on a file that is made for it. It ends with the last process that holds it.

    Raises BusyError with the text `busy` if it is not free within `timeout`.
    """
    descriptor = os.open(path, os.O_RDONLY if os.path.isdir(path) else os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + timeout
        while not _try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise BusyError(busy)
            time.sleep(0.02)
        yield descriptor
    finally:
        os.close(descriptor)


def job_lock(hive: Hive, job: str, timeout: float = float("inf")) -> AbstractContextManager[int]:
    """For work that takes too long to do under the sync lock."""
    hive.make_state_dir()
    return locked(hive.state_path(f"{job}.lock"), timeout, f"another {job} is running. Wait for it to end.")


@contextmanager
def sync_lock(hive: Hive, timeout: float) -> Iterator[None]:
    """On .git itself, so that there is no file to lose."""
    busy = f"another pi-hive has been at work for over {timeout:g} s. Try again later."
    with locked(hive.git_dir, timeout, busy) as descriptor, _inherited(hive.git, descriptor):
        hive.make_state_dir()
        try:
            yield
        finally:
            hive.blobs.close()


@contextmanager
def packing(git: Git, timeout: float = float("inf")) -> Iterator[None]:
    """A repack that began before a purge would write the old objects again after it."""
    with locked(f"{git.git_dir}/objects", timeout) as descriptor, _inherited(git, descriptor):
        yield


@contextmanager
def _inherited(git: Git, lock: int) -> Iterator[None]:
    """git's processes hold the lock too, so that it outlives a killed parent."""
    before, git.inherited = git.inherited, (*git.inherited, lock)
    try:
        yield
    finally:
        git.inherited = before


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def lock_files(git_dir: str) -> list[str]:
    found = [os.path.join(git_dir, name) for name in os.listdir(git_dir)]
    for folder, _, names in (*os.walk(f"{git_dir}/refs"), *os.walk(f"{git_dir}/reftable")):
        found += [os.path.join(folder, name) for name in names]
    return [path for path in found if path.endswith(".lock")]


def clear_dead(git_dir: str, work_tree: str = "") -> dict[str, int]:
    """Delete the lock files that no live process can own. Returns the others, each with that process."""
    live = {}
    for lock in lock_files(git_dir):
        with suppress(FileNotFoundError):
            before = os.lstat(lock)
            expired = not work_tree and time.time() - before.st_mtime > REMOTE_LOCK_SECONDS
            if not expired and (owner := _owner(lock, {git_dir, work_tree})):
                live[lock] = owner
            elif os.lstat(lock).st_ctime_ns == before.st_ctime_ns:
                os.unlink(lock)
    return live


def is_open(path: str) -> bool:
    return bool(_owner(path, set()))


def _owner(lock: str, folders: set[str]) -> int:
    """A process that has the lock open, or any git at work in the repo: git closes locks that it holds."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
            program, *words = file.read().split(b"\0")
            name = os.path.basename(program)
            is_git = name in (b"git", b"git-receive-pack") and not any(
                word in _BYSTANDERS for word in words[:1]
            )
            if is_git and os.readlink(f"/proc/{pid}/cwd") in folders:
                return int(pid)
            if any(os.readlink(link.path) == lock for link in list(os.scandir(f"/proc/{pid}/fd"))):
                return int(pid)
    return 0
