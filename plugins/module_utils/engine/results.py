"""What a sync reports, and the JSON form of any result.

Results are named tuples, because importing and building dataclasses would slow every command's start.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .errors import EXIT_FAILED, EXIT_OFFLINE

SYNCED = "synced"
OFFLINE = "offline"
REJECTED = "rejected"
FAILED = "failed"


class Held(NamedTuple):
    """A path that stays on this node, or that could not be updated on it."""

    path: str
    reason: str
    harmless: bool = False


class SyncResult(NamedTuple):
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


def plain(value: object) -> Any:
    """With each named tuple in it as a dict."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def some(paths: Sequence[str], most: int) -> str:
    return ", ".join(paths[:most]) + (f" and {len(paths) - most} more" if len(paths) > most else "")


class SyncReport:
    def __init__(self) -> None:
        self.committed = self.pushed = False
        self.updated: set[str] = set()
        self.conflicts: set[str] = set()
        self.held: dict[str, Held] = {}
        self.warnings: list[str] = []

    def hold(self, path: str, reason: str, *, harmless: bool = False) -> None:
        self.held[path] = Held(path, reason, harmless)

    def put_back(self, paths: set[str], where: str) -> None:
        if paths:
            self.warnings.append(
                f"put back {some(sorted(paths), 10)}, deleted or wiped {where}. "
                "If that was meant, do it again and run `pi-hive sync --allow-deletes`."
            )

    def kept_both(self, path: str, doubts: list[str]) -> None:
        if doubts:
            self.warnings.append(f"kept both sides in {path}: {some(doubts, 5)}. Read it, and tidy up.")

    def result(self, outcome: str, detail: str) -> SyncResult:
        return SyncResult(
            outcome,
            detail,
            self.committed,
            self.pushed,
            tuple(sorted(self.updated)),
            tuple(self.held[path] for path in sorted(self.held)),
            tuple(sorted(self.conflicts)),
            tuple(dict.fromkeys(self.warnings)),
        )
