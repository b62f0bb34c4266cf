"""Turn an agent directory into a hive's working tree. Its files and commits are left to the first sync."""

import itertools
import os
import pwd
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from ..store import layout
from ..store.hive import Hive
from . import access, repository, survey
from .changes import Changes, read

SETTINGS = {
    "pull.rebase": "false",
    "merge.conflictStyle": "diff3",
    "rerere.enabled": "true",
    "branch.main.remote": "origin",
    "branch.main.merge": "refs/heads/main",
    "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
    "remote.origin.pushurl": "",
}
# On a node that has left: the folder for files that pi must no longer load, and the list of them.
LEFT_FOLDER = "pi-hive-left"
LEFT_LIST = ".git/pi-hive-left"


@dataclass(frozen=True)
class Origin:
    """`host_keys` and `connect_to` go with an ssh:// URL, `owner` with a path that another account owns."""

    url: str
    host_keys: Sequence[str] = ()
    connect_to: str = ""
    owner: str = ""


def check(path: Path) -> None:
    if os.path.lexists(path) and not path.is_dir():
        raise UsageError(f"{path} is not a folder. Move it away, or set hive_agent_dir to another place.")
    if (path / ".git").is_file():
        raise UsageError(
            f"{path} is a submodule or linked worktree of another repo. "
            "Move its .git file away, or set hive_agent_dir to another place."
        )
    repository.check_hash(path / ".git")


def ensure(path: Path, node: str, origin: Origin, settings: Mapping[str, str], changes: Changes) -> bool:
    """Returns whether the directory is new to the hive."""
    check(path)
    changes.directory(path, 0o700)
    if not (path / ".git/config").exists():
        repository.create(path, SETTINGS, changes, bare=False)
    current = repository.read_config(path / ".git")
    if "hive.node" not in current and "remote.origin.url" in current:
        _set_old_origin_aside(path, current, origin.url, changes)
        current = repository.read_config(path / ".git")
    wanted = {
        **SETTINGS,
        **_connection(origin, changes),
        "user.name": node,
        "user.email": f"pi@{node}",
        **settings,
        "hive.node": node,  # last, because it marks the tree as joined
    }
    repository.configure(path / ".git", current, wanted, changes)
    if origin.host_keys and not changes.dry_run:
        _drop_connections_of_an_old_key(path)
    if has_left(path):
        _rejoin(path, changes)
    return "hive.node" not in current


def has_left(path: Path) -> bool:
    return (path / LEFT_LIST).exists()


def pi_settings() -> dict[str, str]:
    found = survey.find(pwd.getpwuid(os.geteuid()))
    return {"hive.pi": found.pi, "hive.path": found.path}


def install_extension(path: Path, source: str, changes: Changes) -> None:
    changes.file(path / layout.EXTENSION, source, via=path / ".git", brief=True)


def _set_old_origin_aside(path: Path, current: Mapping[str, str], url: str, changes: Changes) -> None:
    """Sync reads origin/main as what the hive has already seen, so another repo's must not stay there."""
    old = current["remote.origin.url"]
    names = itertools.chain(["previous"], (f"previous-{number}" for number in itertools.count(2)))
    name = next(name for name in names if f"remote.{name}.url" not in current)
    if changes.needed(path / ".git/config", f"remote origin = {old}\n", f"remote {name} = {old}\n"):
        with repository.opened(path / ".git") as repo:
            if old == url:
                repo.delete_remote(repo.remote("origin"))
            else:
                repo.remote("origin").rename(name)


def _rejoin(path: Path, changes: Changes) -> None:
    """Put back what leaving moved away, before a sync takes it for a deletion."""
    for name in read(path / LEFT_LIST).splitlines():
        file, kept = path / name, path / LEFT_FOLDER / name
        if os.path.lexists(file) or not changes.needed(file, "", "as before this node left\n"):
            continue
        if os.path.lexists(kept):
            os.renames(kept, file)
        else:
            with repository.opened(path / ".git") as repo:
                repo.git.checkout_index("--", name, with_exceptions=False)  # git may never have had it
    changes.absent(path / LEFT_LIST)


def _drop_connections_of_an_old_key(path: Path) -> None:
    """Syncs share one ssh connection, which stays logged in with the key that opened it."""
    with suppress(FileNotFoundError):
        made = (Path.home() / access.KEY).stat().st_mtime
        for socket in Path(Hive.state_dir_of(str(path))).glob("ssh-*"):
            if socket.stat().st_mtime < made:
                socket.unlink()


def _connection(origin: Origin, changes: Changes) -> dict[str, str]:
    """Every name is given, so that a change of transport or of role clears the old ones."""
    ssh = ""
    if origin.host_keys:
        ssh = access.pin(Path.home(), origin.url, origin.host_keys, origin.connect_to, changes)
    shell = access.local_command(origin.owner, root=os.geteuid() == 0)
    upload, receive = (f"{shell} {service}" if origin.owner else "" for service in access.SERVICES)
    return {
        "remote.origin.url": origin.url,
        "remote.origin.uploadpack": upload,
        "remote.origin.receivepack": receive,
        "core.sshCommand": ssh,
    }
