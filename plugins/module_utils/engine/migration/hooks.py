"""Migrating a node at its first sync in a new format."""

from ..store import files, fleet
from ..store.hive import Hive
from ..sync.hooks import Hooks

_MIGRATED = "format"  # in the state folder: the format that this node's own files are in


class MigrationHooks(Hooks):
    def prepare(self, hive: Hive) -> None:
        if files.read(hive.state_dir, _MIGRATED) != fleet.FORMAT_MARK:
            from .run import migrate

            migrate(hive)
            files.replace(hive.state_path(_MIGRATED), fleet.FORMAT_MARK)
