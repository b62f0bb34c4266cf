"""What the steps of one sync have to report."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..results import Held, SyncResult, some


@dataclass
class Tally:
    committed: bool = False
    pushed: bool = False
    updated: set[str] = field(default_factory=set)
    conflicts: set[str] = field(default_factory=set)
    held: dict[str, Held] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def hold(self, path: str, reason: str, *, harmless: bool = False) -> None:
        self.held[path] = Held(path, reason, harmless)

    def put_back(self, paths: set[str], how: str) -> None:
        if paths:
            names = some(sorted(paths), 10)
            self.warnings.append(
                f"put back {names}, {how}. To delete for good, delete and run `pi-hive sync --allow-deletes`."
            )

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
