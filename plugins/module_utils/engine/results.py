"""What a sync reports, and the JSON form of any result.

Results are named tuples, because importing and building dataclasses would slow every command's start.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from .errors import EXIT_FAILED, EXIT_OFFLINE, OFFLINE, SYNCED
from .store.notices import Notice


class SyncResult(NamedTuple):
    """`outcome` is SYNCED, OFFLINE or REJECTED; `detail` gives the cause of the last two."""

    outcome: str
    detail: str
    committed: bool
    pushed: bool
    updated: tuple[str, ...]
    held: tuple[Notice, ...]
    conflicts: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def changed(self) -> bool:
        return self.committed or self.pushed or bool(self.updated)

    @property
    def exit_code(self) -> int:
        return {SYNCED: 0, OFFLINE: EXIT_OFFLINE}.get(self.outcome, EXIT_FAILED)


def plain(value: object) -> Any:
    """With each named tuple in it as a dict."""
    if isinstance(value, SyncResult):
        value = {**value._asdict(), "held": held_view(value.held)}
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def held_view(held: Iterable[Notice]) -> list[dict[str, object]]:
    return [{"path": each.path, "reason": each.reason, "harmless": each.harmless} for each in held]


def findings_view(notices: Iterable[Notice]) -> list[dict[str, str]]:
    return [{"name": each.kind, "problem": each.problem, "remedy": each.remedy} for each in notices]
