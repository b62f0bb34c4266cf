"""A node's settings, which provisioning keeps in the repo's own git config."""

from __future__ import annotations

import os
import re

from ..errors import HiveError
from . import layout
from .git import Git, unpack

MEGABYTE = 1024 * 1024


class Settings:
    def __init__(self, git_dir: str) -> None:
        # By file name, so that it works while other damage keeps git from seeing a repo.
        listing = Git(git_dir).run("config", "--file", os.path.join(git_dir, "config"), "-z", "--list")
        self._values = dict(row.partition("\n")[::2] for row in unpack(listing))
        self.node = re.sub(r"[^\w.@+-]", "_", self.get("hive.node") or os.uname().nodename)
        self.origin = self.get("remote.origin.url")
        self.mirror = self.get("hive.mirror")
        self.transport = self.get("hive.transport")
        self.working_memory = self.get("hive.workingMemory") or "union"
        self.timeout = self._number("hive.timeout", 30)
        self._file_mb = self._number("hive.maxFileMb", 50)
        self._transcript_mb = self._number("hive.maxTranscriptMb", 500)

    def get(self, key: str) -> str:
        return self._values.get(key.lower(), "")

    def size_limit(self, path: str) -> int:
        return int((self._transcript_mb if layout.is_transcript(path) else self._file_mb) * MEGABYTE)

    def _number(self, key: str, default: float) -> float:
        text = self.get(key) or str(default)
        if not re.fullmatch(r"\d+(\.\d+)?", text) or not float(text):
            raise HiveError(f"{key} in .git/config is {text!r}. Set it to a positive number.")
        return float(text)
