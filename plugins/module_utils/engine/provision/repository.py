"""Create, adopt and configure git repos through GitPython, the master's bare repo among them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import GitError, UsageError
from ..store import fleet, layout
from ..store.history import MAIN
from . import access
from .changes import Changes, MissingError, read

if TYPE_CHECKING:
    from git import Repo

BARE_SETTINGS = {
    "receive.denyNonFastForwards": "true",
    "receive.denyDeletes": "true",
    # The master repacks. git's own gc counts objects, not bytes, and would not wait for a forgetting's purge.
    "receive.autogc": "false",
    "gc.auto": "0",
    "pack.windowMemory": "256m",  # or a fetch holds ten versions of a large transcript for each core
    "hive.remote": "true",
}
# Whatever the user's git defaults to, a new repo is one that every node's git can read.
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
}


@contextmanager
def opened(git_dir: Path) -> Iterator[Repo]:
    with _gitpython() as repo_class, repo_class(git_dir, expand_vars=False) as repo:
        # Without GIT_DIR, git refuses root a repo that the git account owns.
        repo.git.update_environment(GIT_DIR=str(git_dir.absolute()), **_ENVIRONMENT)
        yield repo


def create(path: Path, settings: Mapping[str, str], changes: Changes, *, bare: bool) -> None:
    """`settings` are plain words: see `configure`."""
    if not changes.needed(path, "", "an empty repo on main\n"):
        return
    with _gitpython() as repo_class:
        repo = repo_class.init(path, expand_vars=False, bare=bare, initial_branch="main", env=_ENVIRONMENT)
        with repo, repo.config_writer() as config:
            for name, value in settings.items():
                section, *subsection, key = name.split(".")
                if value:
                    config.set_value(" ".join([section, *(f'"{part}"' for part in subsection)]), key, value)


def read_config(git_dir: Path) -> dict[str, str]:
    """Names come back as git lists them: section and key in lower case."""
    if not (git_dir / "config").exists():
        return {}
    with opened(git_dir) as repo:
        entries = repo.git.config("--null", "--list", file=git_dir / "config").split("\0")
    return {name: value for name, _, value in (entry.partition("\n") for entry in entries if entry)}


def configure(git_dir: Path, current: Mapping[str, str], wanted: Mapping[str, str], changes: Changes) -> None:
    """Set each wanted name in order; an empty value unsets it. Other names stay as they are.

    GitPython's config writer would drop the user's comments, and its versions disagree on how to quote
    a value that holds `#`, `;` or `"`. So git itself edits a file that may have those.
    """
    file = git_dir / "config"
    edits = [
        ("--replace-all", name, value) if value else ("--unset-all", name)
        for name, value in wanted.items()
        if changes.needed(file, _line(name, current.get(name.lower(), "")), _line(name, value))
    ]
    if edits:
        with opened(git_dir) as repo:
            for edit in edits:
                repo.git.config(*edit, file=file)


def check_hash(git_dir: Path) -> None:
    if re.search(r"(?im)^\s*objectformat\s*=\s*sha256", read(git_dir / "config")):
        raise UsageError(
            f"{git_dir} is a SHA-256 repo, and a hive uses SHA-1: git cannot mix the two. Move it away and "
            "rerun. The files in each agent directory then join, without that history."
        )


def bare_exists(path: Path) -> bool:
    """Whether the hive's bare repo is there. Anything else but an empty folder is an error."""
    if (path / "HEAD").is_file() and (path / "objects").is_dir() and not (path / "index").exists():
        check_hash(path)
        if "[hive]" not in read(path / "config") and not _holds_a_pi_directory(path):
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


def records(path: Path) -> dict[str, fleet.Record] | None:
    """What the bare repo's main says of each node; None if it has no main."""
    with opened(path) as repo:
        if not repo.git.rev_parse("--quiet", "--verify", MAIN, with_exceptions=False):
            return None
        found = repo.git.grep("--null", "-e", "{", MAIN, "--", layout.NODES, with_exceptions=False)
    rows = (row.partition("\0") for row in found.splitlines())
    return {Path(name).stem: fleet.parse_record(text) for name, _, text in rows}


def ensure_bare(path: Path, owner: str | None, changes: Changes) -> bool:
    """Returns whether main has no commit yet."""
    if not bare_exists(path):
        create(path, BARE_SETTINGS, changes, bare=True)
    changes.directory(path, 0o700)
    configure(path, read_config(path), BARE_SETTINGS, changes)
    if not (path / "HEAD").exists():  # a dry run
        return True
    # GitPython reads refs as files, which a reftable repo does not have.
    with opened(path) as repo:
        head = repo.git.symbolic_ref("--quiet", "HEAD", with_exceptions=False)
        if changes.needed(path / "HEAD", f"ref: {head}\n", f"ref: {MAIN}\n"):
            repo.git.symbolic_ref("HEAD", MAIN)
        empty = not repo.git.rev_parse("--quiet", "--verify", MAIN, with_exceptions=False)
    if owner:
        _set_owner(path.resolve(), owner, changes)
    return empty


@contextmanager
def _gitpython() -> Iterator[type[Repo]]:
    try:
        import git  # fails on a host that has no git yet
    except ImportError:
        raise MissingError(
            f"{sys.executable} cannot import GitPython, or git is missing. On a real host run site.yml "
            "with ansible_python_interpreter=/usr/bin/python3; for the sandbox, pip install GitPython."
        ) from None
    try:
        yield git.Repo
    except git.InvalidGitRepositoryError as error:
        raise GitError(f"{error} is a damaged git repo. Run `pi-hive sync` there, or move it away.") from None
    except git.GitCommandError as error:
        raise GitError(" ".join(str(error).split())) from None


def _holds_a_pi_directory(path: Path) -> bool:
    """Adopting another project's repo would mix its files with the hive's and publish transcripts there."""
    with opened(path) as repo:
        branches = repo.git.for_each_ref("refs/heads", format="%(refname)").split()
        tops = [set(repo.git.ls_tree(branch, name_only=True).splitlines()) for branch in branches]
    usual = {*layout.SHARED_FILES, *layout.FOLDERS}
    return all(names & {"memory", layout.SESSIONS} or names <= usual for names in tops)


def _line(name: str, value: str) -> str:
    return f"{name} = {value}\n" if value else ""


def _set_owner(path: Path, owner: str, changes: Changes) -> None:
    """One folder left by a push as root is enough to make later pushes fail at random."""
    account = access.git_account(owner)
    strays = [entry for entry in (path, *path.rglob("*")) if _owner(entry) not in (account.pw_uid, None)]
    if strays and changes.needed(path, f"{len(strays)} entries of other owners\n", f"owner {owner}\n"):
        for entry in strays:
            os.lchown(entry, account.pw_uid, account.pw_gid)


def _owner(entry: Path) -> int | None:
    try:
        return entry.lstat().st_uid
    except FileNotFoundError:  # a push in progress has just moved it
        return None
