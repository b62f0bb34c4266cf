"""Masking that is never silent: each one is a notice."""

from collections.abc import Iterable

from ..store import notices
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice
from .scanner import Found, Secrets, masked

MASKED = "masked"


def record(hive: Hive, path: str, found: Iterable[Found]) -> None:
    """Note that these were masked in `path`."""
    remedy = "If it is none, add it to hive_secret_allow."
    for rule in sorted({each.rule for each in found}):
        problem = f"pi-hive masked a secret in {path} (rule: {rule})."
        notices.happened(hive, Notice(MASKED, problem, remedy, HARMLESS, path, rule))


def mask(hive: Hive, secrets: Secrets, path: str, text: str) -> str:
    """For text that is on its way into the hive."""
    data = text.encode(errors="replace")
    found = secrets.find(data)
    record(hive, path, found)
    return masked(data, found).decode()
