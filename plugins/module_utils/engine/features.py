"""Opening a node's hive, with the features that take part in each of its syncs."""

from .extensions.hooks import ExtensionHooks
from .forget.hooks import ForgetHooks
from .migration.hooks import MigrationHooks
from .settings.hooks import SettingsHooks
from .store.hive import Hive


def open_hive(directory: str) -> Hive:
    """Sync calls the features in this order."""
    return Hive(directory, (MigrationHooks(), ForgetHooks(), SettingsHooks(), ExtensionHooks()))
