"""What a session has written to memory since its last news. Its model knows that already."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..store import notes
from ..store.hive import Hive

FOLDER = "saved"
KEPT_SECONDS = 7 * 86400


class Facts(NamedTuple):
    """One change to semantic memory, as a close takes it."""

    add: str
    retract: str


class Saved(NamedTuple):
    """`logged` has episodic lines and diary entries. `dropped` has the lines that `working` left out."""

    facts: Sequence[Facts] = ()
    logged: Sequence[str] = ()
    working: str = ""
    dropped: Sequence[str] = ()


NOTHING = Saved()


def read(hive: Hive, session: str) -> Saved:
    return _note(session).read(hive) if session else NOTHING


def take(hive: Hive, session: str) -> Saved:
    if (found := read(hive, session)) != NOTHING:
        with suppress(FileNotFoundError):
            os.unlink(_note(session).path(hive))
    return found


def record(hive: Hive, session: str, new: Saved) -> None:
    def joined(old: Saved) -> Saved:
        last = new if new.working else old
        return Saved([*old.facts, *new.facts], [*old.logged, *new.logged], last.working, last.dropped)

    with suppress(OSError):  # without the note, the model only hears of its own changes
        _note(session).change(hive, joined)
        notes.drop_older(hive, FOLDER, KEPT_SECONDS)


def _note(session: str) -> notes.Note[Saved]:
    return notes.Cache(f"{FOLDER}/{session}", NOTHING, facts=Facts)
