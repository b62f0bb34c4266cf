"""Which rewrites of working memory each session on this node was shown, so its close replaces only those."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..markdown import working_memory
from ..store import files
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.notes import Cache, drop_older

FOLDER = "shown"
KEPT_SECONDS = 7 * 86400  # each message renews a session's note


class Shown(NamedTuple):
    """`time` is when the load began. `repeats` counts the closes that added no episodic line."""

    time: float = 0
    rewrites: Sequence[str] = ()
    repeats: int = 0


def fingerprint(rewrite: bytes) -> str:
    return blob_id(rewrite)


def fingerprints(texts: Iterable[str]) -> list[str]:
    return [fingerprint(each) for text in texts for each in working_memory.rewrites(files.encode(text))]


def read(hive: Hive, session: str) -> Shown:
    return _note(session).read(hive)


def record_load(hive: Hive, session: str, began: float, texts: Iterable[str]) -> None:
    """A load that began before the recorded one is a slow one, which pi has stopped waiting for."""
    before = read(hive, session)
    if not began < before.time <= time.time():
        _write(hive, session, before._replace(time=began, rewrites=fingerprints(texts)))
    if not before.time:
        _prune(hive)


def record_close(hive: Hive, session: str, working: bytes, *, repeated: bool) -> None:
    """A session has also seen what it wrote itself."""
    before = read(hive, session)
    rewrites = [*before.rewrites, fingerprint(working)]
    _write(hive, session, Shown(time.time(), rewrites, before.repeats + repeated))


def _note(session: str) -> Cache[Shown]:
    return Cache(f"{FOLDER}/{session}", Shown())


def _write(hive: Hive, session: str, shown: Shown) -> None:
    with suppress(OSError):  # without the note, a close only keeps more than it had to
        _note(session).write(hive, shown)


def _prune(hive: Hive) -> None:
    with suppress(OSError):
        drop_older(hive, FOLDER, KEPT_SECONDS)
