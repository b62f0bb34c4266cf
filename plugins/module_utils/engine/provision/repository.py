"""Create and configure a repo through GitPython."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ..errors import GitError
from .changes import Changes, MissingError


def git(*words: str) -> str:
    """Run git with the user's global settings out of the way."""
    try:
        from git import Git, GitCommandError  # the import fails on a host that has no git yet
    except ImportError:
        raise MissingError(
            f"{sys.executable} cannot import GitPython, or git is missing. On a real host run site.yml "
            "with ansible_python_interpreter=/usr/bin/python3; for the sandbox, pip install GitPython."
        ) from None
    try:
        return str(Git("/").execute(["git", *words], env={"GIT_CONFIG_GLOBAL": os.devnull}))
    except GitCommandError as error:
        raise GitError(f"git {' '.join(words)} failed:{error.stderr}") from None


def create(path: Path, changes: Changes, *, bare: bool) -> None:
    if changes.needed(path, "", "an empty repo on main\n"):
        git("init", "--initial-branch=main", *(["--bare"] if bare else []), str(path))


def read_config(file: Path) -> dict[str, str]:
    """Names come back as git lists them: section and key in lower case."""
    if not file.exists():
        return {}
    entries = git("config", "--file", str(file), "--null", "--list").split("\0")
    return {name: value for name, _, value in (entry.partition("\n") for entry in entries if entry)}


def configure(file: Path, current: Mapping[str, str], wanted: Mapping[str, str], changes: Changes) -> None:
    """Set each wanted name in order; an empty value unsets it. Other names stay as they are."""
    for name, value in wanted.items():
        if changes.needed(file, _line(name, current.get(name.lower(), "")), _line(name, value)):
            action = ("--replace-all", name, value) if value else ("--unset-all", name)
            git("config", "--file", str(file), *action)


def _line(name: str, value: str) -> str:
    return f"{name} = {value}\n" if value else ""
