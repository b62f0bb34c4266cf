"""Node-local files, in .git/pi-hive. Each is either state or cache.

State holds none of the user's text, only such things as ids, hashes and times. It outlasts a forgetting.
A cache may hold anything, and may be deleted at any time. A forgetting deletes them all.
The exceptions are the masked values and the lists of project folders, which a forgetting edits.
"""

import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from . import files, locks
from .hive import Hive

FORMAT = 1
CACHE, FOLDERS = "cache", "folders"  # where those kinds of note are
# What is state besides the notes at the top. Anything else counts as cache, wherever it is.
_OTHER_STATE = (FOLDERS, "swaps", "exclude", "format")


class _Record(Protocol):
    def _asdict(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=_Record)


class Note(ABC, Generic[R]):
    """A file that holds one named tuple. A field that is missing or of the wrong type reads as in `empty`.

    `rows` gives the type of the items, for a field that is a list of named tuples.
    """

    def __init__(self, name: str, empty: R, **rows: Callable[..., object]) -> None:
        self.name, self.empty, self._rows = name, empty, rows

    @abstractmethod
    def path(self, hive: Hive) -> str: ...

    def read(self, hive: Hive) -> R:
        try:
            with open(self.path(hive), encoding="utf-8") as file:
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
                files.replace(self.path(hive), text.encode())

    def _field(self, name: str, value: Any, default: object) -> object:
        if _kind(value) is not _kind(default):
            return default
        try:
            return [self._rows[name](*row) for row in value] if name in self._rows else value
        except TypeError:
            return default

    def _json(self, record: R) -> str:
        fields = {name.rstrip("_"): value for name, value in record._asdict().items()}
        return json.dumps({"format": FORMAT, **fields})


class State(Note[R]):
    """Holds none of the user's text. A forgetting leaves it alone, so a commit that it names may be gone."""

    def path(self, hive: Hive) -> str:
        return hive.state_path(f"{self.name}.json")


class Cache(Note[R]):
    """May hold anything, and may read as `empty` at any time."""

    def path(self, hive: Hive) -> str:
        return cache_path(hive, f"{self.name}.json")


class Folders(Note[R]):
    """Each field is a list, with a row for each folder. A forgetting drops the rows that hold its text."""

    def path(self, hive: Hive) -> str:
        return hive.state_path(f"{FOLDERS}/{self.name}.json")


def drop_folders(hive: Hive, is_unwanted: Callable[[bytes], object]) -> None:
    for path, _ in files.walk(hive.state_dir, FOLDERS):
        with locks.locked(hive.state_dir), suppress(ValueError):
            note = json.loads(files.text(hive.state_dir, path))
            for rows in note.values():
                if isinstance(rows, list):
                    rows[:] = [row for row in rows if not is_unwanted(json.dumps(row).encode())]
            files.replace(hive.state_path(path), json.dumps(note).encode())


def cache_path(hive: Hive, name: str) -> str:
    """For a cache that is no note. Its folder may be missing; `files.replace` makes it."""
    return hive.state_path(f"{CACHE}/{name}")


def drop_older(hive: Hive, folder: str, seconds: float) -> None:
    """Delete the caches in this folder that have not been written for so long."""
    for _, entry in files.walk(cache_path(hive, ""), folder):
        if entry.stat().st_mtime < time.time() - seconds:
            os.unlink(entry)


def drop_caches(hive: Hive) -> None:
    for entry in list(os.scandir(hive.state_dir)):
        is_socket = not (entry.is_file() or entry.is_dir() or entry.is_symlink())
        if entry.name in _OTHER_STATE or entry.name.endswith((".json", ".lock")) or is_socket:
            continue
        # A cache with a lock beside it, such as recall's index, may be filling just now.
        lock = f"{entry.path}.lock"
        with locks.locked(lock) if os.path.exists(lock) else nullcontext(), locks.locked(hive.state_dir):
            files.remove(entry.path)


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


class Job(Cache[JobState]):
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
    Job(name, JobState()) for name in ("sync", "checkpoint", "mirror", "upkeep")
)
