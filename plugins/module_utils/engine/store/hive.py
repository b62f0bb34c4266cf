"""One node's copy of the hive, and the options that provisioning keeps in its git config."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..errors import GitError, HiveError, UsageError
from . import layout
from .git import Blobs, Git, unpack

MEGABYTE = 1024 * 1024


class Hive:
    """`features` take part in a sync (`sync/hooks.py`). `features.open_hive` gives a hive all of them."""

    def __init__(self, directory: str, features: Sequence[Any]) -> None:
        self.features = features
        self.root = os.path.realpath(os.path.expanduser(directory))
        self.git_dir = os.path.join(self.root, ".git")
        self.state_dir = self.state_dir_of(directory)
        if not os.path.isdir(self.git_dir):
            raise HiveError(f"{self.root} is not a hive: it has no .git. Run site.yml, or pass --dir.")
        if os.stat(self.git_dir).st_uid != os.geteuid():
            raise HiveError(f"{self.root} belongs to another user. Run pi-hive as that user.")

    @staticmethod
    def state_dir_of(directory: str) -> str:
        return os.path.join(os.path.realpath(os.path.expanduser(directory)), ".git", "pi-hive")

    @cached_property
    def config(self) -> Config:
        try:
            return Config(self.git_dir)
        except GitError as error:
            raise HiveError(
                f"{error}. Run `pi-hive sync`; if that fails too, delete .git/config and rerun site.yml."
            ) from error

    def reread_config(self) -> None:
        self.config = Config(self.git_dir)

    @cached_property
    def git(self) -> Git:
        node = self.config.node
        settings = {"core.excludesFile": self.state_path("exclude"), "core.logAllRefUpdates": "true"}
        git = Git(self.git_dir, self.root, settings)
        for role in ("AUTHOR", "COMMITTER"):
            git.env[f"GIT_{role}_NAME"], git.env[f"GIT_{role}_EMAIL"] = node, f"pi@{node}"
        return git

    @cached_property
    def blobs(self) -> Blobs:
        return Blobs(self.git, self.state_path("blob"))

    def path_of(self, typed: str) -> str:
        """A path as the user typed it: absolute, from the root, or from a current folder under the root."""
        here, first = os.getcwd(), typed.partition("/")[0]
        at_root = first not in (".", "..") and os.path.lexists(os.path.join(self.root, first))
        from_here = not at_root and os.path.commonpath([here, self.root]) == self.root
        folder, name = os.path.split(os.path.normpath(os.path.join(here if from_here else self.root, typed)))
        path = os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root)
        if not typed or path.partition("/")[0] in ("..", ".git"):
            raise UsageError(f"{typed!r} is not a path in the hive. Give one under {self.root}.")
        return path

    def make_state_dir(self) -> None:
        os.makedirs(self.state_dir, mode=0o700, exist_ok=True)

    def state_path(self, name: str) -> str:
        return os.path.join(self.state_dir, name)


def node_name(given: str) -> str:
    return re.sub(r"[^\w.@+-]", "_", given)


class Config:
    def __init__(self, git_dir: str) -> None:
        # By file name, so that it works while other damage keeps git from seeing a repo.
        listing = Git(git_dir).run("config", "--file", os.path.join(git_dir, "config"), "-z", "--list")
        self._values = dict(row.partition("\n")[::2] for row in unpack(listing))
        self.node = node_name(self.get("hive.node") or os.uname().nodename)
        self.origin = self.get("remote.origin.url")
        self.mirror = self.get("hive.mirror")
        self.transport = self.get("hive.transport")
        self.working_memory = self.get("hive.workingMemory") or "union"
        self.timeout = self._number("hive.timeout", 30)
        self._file_mb = self._number("hive.maxFileMb", 50)
        self._transcript_mb = self._number("hive.maxTranscriptMb", 500)

    def get(self, key: str) -> str:
        return self._values.get(key.lower(), "")

    def is_on(self, key: str, default: bool = False) -> bool:
        text = self.get(key).lower()
        return text not in ("false", "no", "off", "0") if text else default

    def get_list(self, key: str) -> list[str]:
        """A JSON list. One value, set by hand with `git config`, stands for itself."""
        text = self.get(key)
        with suppress(ValueError):
            if isinstance(values := json.loads(text), list):
                return list(map(str, values))
        return [text] if text else []

    def size_limit(self, path: str) -> int:
        return int((self._transcript_mb if layout.is_transcript(path) else self._file_mb) * MEGABYTE)

    def _number(self, key: str, default: float) -> float:
        text = self.get(key) or str(default)
        if not re.fullmatch(r"\d+(\.\d+)?", text) or not float(text):
            raise HiveError(f"{key} in .git/config is {text!r}. Set it to a positive number.")
        return float(text)
