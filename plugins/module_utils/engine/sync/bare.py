"""Mending the bare repo from the node that hosts it, since the remote runs no logic of its own."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from ..errors import HiveError
from ..store import history, locks
from ..store.git import Git
from ..store.hive import Hive


def local_remote(hive: Hive) -> str:
    """The remote's path, if it is on this machine."""
    origin = hive.settings.origin
    return os.path.realpath(origin) if origin[:1] == "/" and os.path.isdir(f"{origin}/objects") else ""


def as_owner(path: str, work: Callable[[], object]) -> bool:
    """Do `work` in a child with the rights of the repo's owner, and say whether it went well.

    As root it would leave files that the owner cannot change, and would trust the owner's links and config.
    """
    owner = os.stat(path)
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    code = 1
    try:
        if os.geteuid() == 0 and owner.st_uid != 0:
            os.setgroups([])
            os.setgid(owner.st_gid)
            os.setuid(owner.st_uid)
        with suppress(OSError, HiveError):
            work()
            code = 0
    finally:
        os._exit(code)


def tend(path: str) -> None:
    """On every sync: clear dead locks, and keep HEAD on main in a remote that was made again by hand."""
    head, wanted = os.path.join(path, "HEAD"), f"ref: {history.MAIN}\n"

    def point_head() -> None:
        with open(head, "w", encoding="ascii") as file:
            file.write(wanted)

    with suppress(OSError):  # a remote that this user may not read is tended by upkeep
        if locks.lock_files(path):
            as_owner(path, lambda: locks.clear_dead(path))
        with open(head, "rb") as file:
            if file.read() != wanted.encode():
                as_owner(path, point_head)


def mend(path: str) -> None:
    """After a failure: drop what a power cut damaged, and main if that breaks it. The nodes refill it."""
    from .repair import drop_damaged, is_intact

    def work() -> None:
        git = Git(path)
        if drop_damaged(git) and not is_intact(git, history.MAIN):
            git.run("update-ref", "-d", history.MAIN)

    as_owner(path, work)
