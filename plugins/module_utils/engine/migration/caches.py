"""Formats 1 and 2 kept all notes in one folder. Those that hold the user's text are caches now."""

import os
from contextlib import suppress

from ..store import notes
from ..store.hive import Hive

_CACHES = (
    *("sync", "checkpoint", "mirror", "upkeep", "notices", "named-unshared", "config"),
    *("catalogue", "nodes", "resolutions", "project-episodes"),
    *("settings", "servers", "providers", "arrival", "extensions"),
)


def move_caches(hive: Hive) -> None:
    """Left where they are, they would count as state, and outlast a forgetting."""
    os.makedirs(hive.state_path(notes.CACHE), exist_ok=True)
    for name in (f"{each}.json" for each in _CACHES):
        with suppress(FileNotFoundError):
            os.replace(hive.state_path(name), notes.cache_path(hive, name))
