"""Masking that is never silent, and the search of history for what was committed before it could be."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .. import progress
from ..store import history, notices
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice
from . import credentials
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


class Leak(NamedTuple):
    """`place` is safe to print. `value` is as that place spells it."""

    rule: str
    place: str
    value: bytes


def leaks(hive: Hive) -> list[Leak]:
    """In every version of every file, in names and in commit messages, on every ref of this node."""
    secrets = credentials.secrets(hive)
    found = (
        Leak(each.rule, os.fsdecode(secrets.mask(os.fsencode(place))), each.value)
        for place, data in _texts(hive)
        for each in secrets.find(data)
    )
    return sorted(set(found))


def _texts(hive: Hive) -> Iterator[tuple[str, bytes]]:
    tips = hive.git.text("for-each-ref", "--format=%(objectname)").split()
    yield "a commit message", hive.git.run("log", "--format=%B", "--all")
    by_path = history.by_path(history.versions(history.commits(hive.git, tips)))
    for path in progress.counting("Reading history", sorted(by_path)):
        yield path, os.fsencode(path)
        before = b""
        for data in map(hive.blobs.read, by_path[path]):
            grew = path.endswith(".jsonl") and data.startswith(before)
            yield path, data[before.rfind(b"\n") + 1 :] if grew else data
            before = data
