"""A spare copy of .git/config: the one file in .git that neither the tree nor the remote can rebuild."""

from __future__ import annotations

import os

from ..store import files
from ..store.git import Git
from ..store.hive import Hive

DAMAGED = "config.damaged"
_IN_EVERY_CONFIG = "core.repositoryFormatVersion"


def keep(hive: Hive) -> None:
    """The caller holds the sync lock, and has read the settings."""
    note = {"text": os.fsdecode(files.read(hive.git_dir, "config") or b"")}
    if hive.note("config") != note:
        hive.save_note("config", note)


def put_back(hive: Hive) -> bool:
    """Replace a config that is missing, empty or unreadable, and say whether that was needed."""
    found = files.read(hive.git_dir, "config") or b""
    spare = os.fsencode(hive.note("config").get("text", ""))
    if spare in (b"", found) or Git(hive.git_dir).succeeds("config", "--file=config", _IN_EVERY_CONFIG):
        return False
    for name, data in ((DAMAGED, found), ("config", spare)):
        with open(scratch := hive.state_path(f"config.{os.getpid()}"), "wb") as file:
            file.write(data)
        os.replace(scratch, os.path.join(hive.git_dir, name))
    return True
