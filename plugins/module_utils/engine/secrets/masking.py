"""Masking that is never silent: each one is a warning, and is noted for `status`."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..store.hive import Hive
from ..store.notes import Note
from .credentials import unsynced_notes_lock
from .scanner import Found, Secrets, masked

SHOWN_SECONDS = 7 * 24 * 3600
MOST_KEPT = 50


class Masking(NamedTuple):
    time: float
    path: str
    rule: str


class _Masked(NamedTuple):
    maskings: Sequence[Sequence[Any]] = ()


MASKED = Note("masked", _Masked())


def recent(hive: Hive) -> tuple[Masking, ...]:
    noted = (Masking(*fields) for fields in MASKED.read(hive).maskings)
    return tuple(each for each in noted if time.time() - each.time < SHOWN_SECONDS)


def describe(path: str, rule: str) -> str:
    return f"masked a secret in {path} (rule: {rule}). If it is none, add it to hive_secret_allow."


def record(hive: Hive, path: str, found: Iterable[Found]) -> list[str]:
    """Note that these were masked in `path`. Returns the warnings."""
    rules = sorted({each.rule for each in found})
    if rules:
        with suppress(OSError), unsynced_notes_lock(hive):  # on a full disk the warning must do
            others = [each for each in recent(hive) if each.path != path or each.rule not in rules]
            fresh = [Masking(time.time(), path, rule) for rule in rules]
            MASKED.write(hive, _Masked((others + fresh)[-MOST_KEPT:]))
    return [describe(path, rule) for rule in rules]


class Masker:
    """Masks text that is on its way into the hive, and collects the warnings."""

    def __init__(self, hive: Hive, secrets: Secrets) -> None:
        self._hive, self._secrets = hive, secrets
        self.warnings: list[str] = []

    def mask(self, path: str, data: bytes) -> bytes:
        found = self._secrets.find(data)
        self.warnings += record(self._hive, path, found)
        return masked(data, found)
