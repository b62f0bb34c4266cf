"""What a sync reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .errors import EXIT_FAILED, EXIT_OFFLINE

SYNCED = "synced"
OFFLINE = "offline"
REJECTED = "rejected"
FAILED = "failed"


@dataclass(frozen=True)
class Held:
    """A path that stays on this node, or that could not be updated on it."""

    path: str
    reason: str
    harmless: bool = False


@dataclass(frozen=True)
class SyncResult:
    """`outcome` is SYNCED, OFFLINE or REJECTED; `detail` gives the cause of the last two."""

    outcome: str
    detail: str
    committed: bool
    pushed: bool
    updated: tuple[str, ...]
    held: tuple[Held, ...]
    conflicts: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def changed(self) -> bool:
        return self.committed or self.pushed or bool(self.updated)

    @property
    def exit_code(self) -> int:
        return {SYNCED: 0, OFFLINE: EXIT_OFFLINE}.get(self.outcome, EXIT_FAILED)


def some(paths: Sequence[str], most: int) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most} more" if len(paths) > most else "")
