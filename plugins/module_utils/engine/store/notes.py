"""Node-local notes: small JSON files in .git/pi-hive that may be deleted at any time."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ..results import Held
from .hive import Hive

FORMAT = 1


class _Record(Protocol):
    def _asdict(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=_Record)


class Note(Generic[R]):
    """A file that holds one named tuple. A field that is missing or of the wrong type reads as in `empty`."""

    def __init__(self, name: str, empty: R) -> None:
        self.name, self.empty = name, empty

    def read(self, hive: Hive) -> R:
        return read_file(hive.state_path(f"{self.name}.json"), self.empty)

    def write(self, hive: Hive, record: R) -> None:
        """The caller holds a lock that covers this note."""
        write_file(hive.state_path(f"{self.name}.json"), record)

    def update(self, hive: Hive, record: R) -> None:
        """Like `write`, but an idle run leaves the disk alone."""
        if _as_json(self.read(hive)) != _as_json(record):
            self.write(hive, record)


def read_file(path: str, empty: R) -> R:
    try:
        with open(path, encoding="utf-8") as file:
            stored = json.load(file)
    except (OSError, ValueError):
        return empty
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        return empty
    fields = ((stored.get(name.rstrip("_")), default) for name, default in empty._asdict().items())
    return type(empty)(*(value if _kind(value) is _kind(default) else default for value, default in fields))


def write_file(path: str, record: _Record) -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path + ".tmp", "w", encoding="utf-8") as file:
        file.write(_as_json(record))
    os.replace(path + ".tmp", path)


def _as_json(record: _Record) -> str:
    return json.dumps({"format": FORMAT, **{name.rstrip("_"): v for name, v in record._asdict().items()}})


def _kind(value: object) -> type:
    """JSON has one kind of number and one kind of list."""
    return {int: float, tuple: list}.get(type(value), type(value))


class JobState(NamedTuple):
    """How the last run of an unattended job ended, and since when. Times are epoch seconds; 0 is never."""

    outcome: str = ""
    detail: str = ""
    since: float = 0
    failures: int = 0
    last_good: float = 0
    held: Sequence[Mapping[str, Any]] = ()  # sync: what it held back
    through: str = ""  # checkpoint: the commit that it has distilled
    sent: str = ""  # mirror: a hash of its URL and the commit that it has


class Job(Note[JobState]):
    def record(self, hive: Hive, outcome: str, detail: str, *, good: bool, **extra: Any) -> None:
        """Fields of the job's own, given as `extra`, stay until they are given again."""
        before, now = self.read(hive), time.time()
        after = before._replace(
            outcome=outcome,
            detail=detail,
            since=before.since if before.outcome == outcome else now,
            failures=0 if good else before.failures + 1,
            last_good=now if good else before.last_good,
            **extra,
        )
        with suppress(OSError):  # a full disk must not hide the job's own error
            self.write(hive, after)


SYNC, CHECKPOINT, MIRROR, UPKEEP = (
    Job(name, JobState()) for name in ("sync", "checkpoint", "mirror", "upkeep")
)


def held(hive: Hive) -> tuple[Held, ...]:
    """What the last sync held back."""
    return tuple(Held(**fields) for fields in SYNC.read(hive).held)
