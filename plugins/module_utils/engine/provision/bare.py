"""The bare repo on the master."""

from __future__ import annotations

import os
from pathlib import Path

from ..errors import UsageError
from ..rules import layout
from . import accounts, programs, repository
from .changes import Changes, read

SETTINGS = {
    "receive.denyNonFastForwards": "true",
    "receive.denyDeletes": "true",
    # `pi-hive upkeep` repacks, so that no push has to wait for it.
    "receive.autogc": "false",
    "gc.auto": "0",
}


def exists(path: Path) -> bool:
    """Whether the hive's bare repo is there. Anything else but an empty folder is an error."""
    if (path / "HEAD").is_file() and (path / "objects").is_dir() and not (path / "index").exists():
        if "[hive]" not in read(path / "config") and not _holds_a_mind(path):
            raise UsageError(
                f"{path} is the repo of something other than a pi directory. "
                "Move it away, or set hive_remote_path to another place."
            )
        return True
    if os.path.lexists(path) and not (path.is_dir() and set(os.listdir(path)) <= {"lost+found"}):
        raise UsageError(
            f"{path} holds something that is not a bare git repo. "
            "Move it away, or set hive_remote_path to another place."
        )
    return False


def _holds_a_mind(path: Path) -> bool:
    """Adopting another project's repo would mix its files with the hive's and publish transcripts there."""
    git = ("git", f"--git-dir={path}")
    for branch in programs.run(*git, "for-each-ref", "--format=%(refname)", "refs/heads").split():
        names = set(programs.run(*git, "ls-tree", "--name-only", branch).splitlines())
        if not names & {"memory", layout.SESSIONS} and not names <= {*layout.SHARED_FILES, *layout.FOLDERS}:
            return False
    return True


def is_empty(path: Path) -> bool:
    return not (path / "refs/heads/main").exists() and " refs/heads/main\n" not in read(path / "packed-refs")


def ensure(path: Path, owner: str | None, changes: Changes) -> None:
    if not exists(path):
        repository.create(path, changes, bare=True)
    changes.directory(path, 0o700)
    changes.file(path / "HEAD", "ref: refs/heads/main\n")
    wanted = {**SETTINGS, "hive.remote": "true"}
    repository.configure(path / "config", repository.read_config(path / "config"), wanted, changes)
    if owner and path.exists():
        _hand_over(path.resolve(), owner, changes)


def _hand_over(path: Path, owner: str, changes: Changes) -> None:
    """One folder left by a push as root is enough to make later pushes fail at random."""
    account = accounts.remote(owner)
    strays = [entry for entry in (path, *path.rglob("*")) if _owner(entry) not in (account.pw_uid, None)]
    if strays and changes.needed(path, f"{len(strays)} entries of other owners\n", f"owner {owner}\n"):
        for entry in strays:
            os.lchown(entry, account.pw_uid, account.pw_gid)


def _owner(entry: Path) -> int | None:
    try:
        return entry.lstat().st_uid
    except FileNotFoundError:  # a push in progress has just moved it
        return None
