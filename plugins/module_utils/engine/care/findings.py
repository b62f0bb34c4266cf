"""What doctor reports."""

from __future__ import annotations

from dataclasses import dataclass

RERUN = "Rerun site.yml."


@dataclass(frozen=True)
class Finding:
    """`name` is stable, and is the row to look up in the manual's table."""

    name: str
    problem: str
    remedy: str
