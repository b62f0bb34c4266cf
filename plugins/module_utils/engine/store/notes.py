"""Node-local notes: small JSON files in .git/pi-hive that may be deleted at any time."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from . import files, locks
from .hive import Hive

FORMAT = 1
# What a forgetting does to a note. It is written into the file, so that forget need not know each note.
FORGET = "forget"
REWRITE = "rewrite"  # it loses the text, and names the new commits
DROP = "drop"  # it is a cache
KEEP = "keep"  # it holds nothing from the hive's files


class _Record(Protocol):
    def _asdict(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=_Record)


class Note(Generic[R]):
    """A file that holds one named tuple. A field that is missing or of the wrong type reads as in `empty`.

    `rows` gives the type of the items, for a field that is a list of named tuples.
    """

    def __init__(self, name: str, empty: R, forget: str, **rows: Callable[..., object]) -> None:
        self.name, self.empty, self._forget, self._rows = name, empty, forget, rows

    def read(self, hive: Hive) -> R:
        try:
            with open(hive.state_path(f"{self.name}.json"), encoding="utf-8") as file:
                stored = json.load(file)
        except (OSError, ValueError):
            return self.empty
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            return self.empty
        fields = self.empty._asdict().items()
        return type(self.empty)(*(self._field(name, stored.get(name.rstrip("_")), to) for name, to in fields))

    def write(self, hive: Hive, record: R) -> None:
        self.change(hive, lambda _: record)

    def change(self, hive: Hive, edit: Callable[[R], R]) -> None:
        """No other writer comes between the read and the write. An idle run leaves the disk alone."""
        hive.make_state_dir()
        with locks.locked(hive.state_dir):
            before = self.read(hive)
            if (text := self._json(edit(before))) != self._json(before):
                files.replace(hive.state_path(f"{self.name}.json"), text.encode())

    def _field(self, name: str, value: Any, default: object) -> object:
        if _kind(value) is not _kind(default):
            return default
        try:
            return [self._rows[name](*row) for row in value] if name in self._rows else value
        except TypeError:
            return default

    def _json(self, record: R) -> str:
        fields = {name.rstrip("_"): value for name, value in record._asdict().items()}
        return json.dumps({"format": FORMAT, FORGET: self._forget, **fields})


def forget(hive: Hive, file: str, rewritten: Callable[[bytes], bytes], *, drop: bool = True) -> None:
    """Do to the note in `file` what it asks of a forgetting. One from an earlier release is rewritten.

    `rewritten` gets a line of JSON with the values alone, because a field may be named like the text.
    """
    with locks.locked(hive.state_dir), suppress(FileNotFoundError):
        try:
            fields = dict(json.loads(files.read(*os.path.split(file)) or b""))
        except (ValueError, TypeError):
            fields = {FORGET: DROP}
        wish = fields.pop(FORGET, REWRITE)
        if wish == DROP and drop:
            os.unlink(file)
        elif wish == REWRITE:
            old = json.dumps({"": list(fields.values())}).encode()
            if (new := rewritten(old)) != old:
                fields = dict(zip(fields, json.loads(new)[""], strict=True))
                files.replace(file, json.dumps({**fields, FORGET: wish}).encode())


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
    through: str = ""  # checkpoint: the commit that it has distilled
    sent: str = ""  # mirror: a hash of its URL and the commit that it has


class Job(Note[JobState]):
    def record(self, hive: Hive, outcome: str, detail: str, *, good: bool, **own: str) -> None:
        """Fields of the job's `own` stay until they are given again."""
        now = time.time()

        def recorded(before: JobState) -> JobState:
            return JobState(
                outcome,
                detail,
                since=before.since if before.outcome == outcome else now,
                failures=0 if good else before.failures + 1,
                last_good=now if good else before.last_good,
                through=own.get("through", before.through),
                sent=own.get("sent", before.sent),
            )

        with suppress(OSError):  # a full disk must not hide the job's own error
            self.change(hive, recorded)


SYNC, CHECKPOINT, MIRROR, UPKEEP = (
    Job(name, JobState(), REWRITE) for name in ("sync", "checkpoint", "mirror", "upkeep")
)
