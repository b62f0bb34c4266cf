"""The features that take part in a sync, in the order in which they are called.

This is the engine's only import that points up.
"""

from ..extensions.hooks import ExtensionHooks
from ..forget.hooks import ForgetHooks
from ..migration.hooks import MigrationHooks
from ..settings.hooks import SettingsHooks
from .hooks import Hooks
from .stay_home import PrivateHooks

FEATURES: tuple[Hooks, ...] = (
    MigrationHooks(),
    ForgetHooks(),
    SettingsHooks(),
    ExtensionHooks(),
    PrivateHooks(),
)
