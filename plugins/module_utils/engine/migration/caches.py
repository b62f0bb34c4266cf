"""Formats 1 and 2 kept all notes in one folder. Those that hold the user's text are caches now."""

import os

from ..store import files, notes
from ..store.hive import Hive

_CACHES = (
    *("sync", "checkpoint", "mirror", "upkeep", "notices", "named-unshared", "config"),
    *("catalogue", "nodes", "resolutions", "project-episodes"),
    *("settings", "servers", "providers", "arrival", "extensions"),
)


def move_caches(hive: Hive) -> None:
    """Left where they are, they would count as state, and outlast a forgetting."""
    os.makedirs(hive.state_path(notes.CACHE), exist_ok=True)
    for name in ("shown", *(f"{each}.json" for each in _CACHES)):
        if os.path.exists(hive.state_path(name)):
            files.remove(notes.cache_path(hive, name))
            os.replace(hive.state_path(name), notes.cache_path(hive, name))
