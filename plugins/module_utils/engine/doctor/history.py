"""Secrets in history. It reads every version of every file, so it runs only with `doctor --history`."""

from __future__ import annotations

from collections.abc import Iterator

from ..results import some
from ..secrets.leaks import leaks
from ..store.hive import Hive
from .findings import Finding

_REMEDY = (
    "Rotate it. Then run `pi-hive forget --secrets` on the master. "
    "If it is no secret, add it to hive_secret_allow first."
)


def secrets_in_history(hive: Hive) -> Iterator[Finding]:
    found = leaks(hive)
    for rule in sorted({leak.rule for leak in found}):
        places = sorted({leak.place for leak in found if leak.rule == rule})
        yield Finding("secret-in-history", f"History holds a secret ({rule}) in {some(places, 10)}.", _REMEDY)
