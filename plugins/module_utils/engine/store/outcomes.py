"""How the last run of an unattended job ended, and since when it has ended that way."""

from __future__ import annotations

import time
from contextlib import suppress

from ..results import Held
from .hive import Hive


def record(hive: Hive, job: str, outcome: str, detail: str, *, good: bool, **extra: object) -> None:
    """Keys of the job's own, given as `extra`, stay until they are given again."""
    before, now = hive.note(job), time.time()
    note = {
        **before,
        **extra,
        "outcome": outcome,
        "detail": detail,
        "since": before.get("since", now) if before.get("outcome") == outcome else now,
        "failures": 0 if good else before.get("failures", 0) + 1,
        "last_good": now if good else before.get("last_good"),
    }
    with suppress(OSError):  # a full disk must not hide the job's own error
        hive.save_note(job, note)


def held(hive: Hive) -> tuple[Held, ...]:
    """What the last sync held back."""
    return tuple(Held(**fields) for fields in hive.note("sync").get("held", []))
