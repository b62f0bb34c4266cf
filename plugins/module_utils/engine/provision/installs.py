"""What a host already has of pi and of the hive, and whether the inventory has picked the right account."""

import os
import pwd
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import HiveError, UsageError
from ..store import fleet
from ..store.hive import Config
from ..store.layout import BLOCK_BEGIN, BLOCK_END
from . import tree
from .changes import read

CRONTABS = (Path("/var/spool/cron/crontabs"), Path("/var/spool/cron"))
USUAL_DIR = ".pi/agent"


@dataclass(frozen=True)
class Node:
    """What an agent directory says of itself. `name` is empty if it never joined.

    `left` names the nodes that it knows to have left the hive.
    """

    name: str = ""
    master: str = ""
    origin: str = ""
    has_left: bool = False
    left: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Earlier:
    """An account whose crontab still syncs this node. `path` is empty if it leaves no directory behind."""

    user: str
    path: str


def node_at(path: Path) -> Node:
    with suppress(HiveError, OSError):  # the later steps repair a damaged repo, or say how to
        if (path / ".git/config").is_file() and (config := Config(str(path / ".git"))).get("hive.node"):
            left = [name for name, record in fleet.records_at(str(path)).items() if record.left]
            names = config.get("hive.node"), config.get("hive.master")
            return Node(*names, config.origin, tree.has_left(path), left)
    return Node()


def check_account(account: pwd.struct_passwd, path: Path, guessed: Collection[str]) -> list[str]:
    """Stop a directory from joining that is not the one that pi uses. Returns warnings if it already has.

    `guessed` are the variables that the inventory left at their defaults.
    """
    if path.exists() and path.stat().st_uid != account.pw_uid:
        raise UsageError(
            f"{path} does not belong to {account.pw_name}. Set hive_user to its owner, or chown it."
        )
    doubts = []
    if "hive_user" in guessed and (other := _other_user_of_pi(path)):
        doubts.append(
            f"{other} uses pi on this host, but the hive would serve root. Set `hive_user: {other}` for it, "
            "or `hive_user: root` if you mean root."
        )
    usual = Path(account.pw_dir, USUAL_DIR)
    if "hive_agent_dir" in guessed and usual.resolve() != path.resolve():
        doubts.append(f"pi keeps {account.pw_name}'s files in {usual}. Set hive_agent_dir to that.")
    if doubts and not node_at(path).name:
        raise UsageError(" ".join(doubts))
    return doubts


def earlier(node: str, user: str, path: Path) -> list[Earlier]:
    """What is left of this node from before hive_user or hive_agent_dir changed."""
    found = []
    for owner, synced in _scheduled():
        name, same = node_at(synced).name, synced.resolve() == path.resolve()
        if name == node and not same:
            found.append(Earlier(owner, str(synced)))
        elif owner != user and (same or not synced.exists()):
            found.append(Earlier(owner, ""))
    return found


def _other_user_of_pi(roots_dir: Path) -> str:
    """The account that Ansible logged in to. Any other counts only if root does not use pi."""
    users = [
        account.pw_name
        for account in pwd.getpwall()
        if account.pw_uid != 0 and _in_use(theirs := Path(account.pw_dir, USUAL_DIR)) and theirs != roots_dir
    ]
    if (login := os.environ.get("SUDO_USER")) in users:
        return str(login)
    return users[0] if users and not _in_use(roots_dir) else ""


def _in_use(path: Path) -> bool:
    with suppress(OSError):
        return bool(os.listdir(path))
    return False


def _scheduled() -> Iterator[tuple[str, Path]]:
    """Each account whose crontab has the hive's block, with the directory that it syncs."""
    accounts = {account.pw_name for account in pwd.getpwall()}
    for file in (file for folder in CRONTABS for file in sorted(folder.glob("*"))):
        block = read(file).partition(BLOCK_BEGIN)[2].partition(BLOCK_END)[0] if file.is_file() else ""
        if file.name in accounts and (job := re.search(r" sync --cron --dir (.+)", block)):
            yield file.name, Path(shlex.split(job[1].replace(r"\%", "%"))[0])
