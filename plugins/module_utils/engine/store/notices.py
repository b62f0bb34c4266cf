"""The one way to tell the user something. Commands and pi's footer are views of these notices.

A standing notice holds until its cause ends, and one about a past event for a week. Each is said once, by the
first sync that has a person to say it to. `sync/health.py` gathers all that hold on a node.
"""

import time
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from .hive import Hive
from .notes import Cache

URGENT = "urgent"  # it needs a person
FAULT = "fault"  # something does not work as it was set up, and can wait
HARMLESS = "harmless"
RERUN = "Rerun site.yml."
EVENT_SECONDS = 7 * 86400
MOST_EVENTS = 200
MOST_ALIKE, MOST_REASONS = 3, 6  # more than this are told as one


class Notice(NamedTuple):
    """`kind` is stable, and is the row to look up in the manual. `problem` and `remedy` are sentences.

    `reason` is the bare cause, without the path. `time` is when an event happened; 0 if it stands.
    """

    kind: str
    problem: str
    remedy: str = ""
    level: str = FAULT
    path: str = ""
    reason: str = ""
    time: float = 0

    @property
    def needs_person(self) -> bool:
        return self.level == URGENT

    @property
    def harmless(self) -> bool:
        return self.level == HARMLESS

    @property
    def text(self) -> str:
        return f"{self.problem} {self.remedy}".strip()


class _Stored(NamedTuple):
    notices: Sequence[Notice] = ()
    said: Sequence[int] = ()  # a checksum of each that was said, stored or not


_STORED = Cache("notices", _Stored(), notices=Notice)


def stored(hive: Hive, kinds: Collection[str] = ()) -> list[Notice]:
    found = (each for each in _STORED.read(hive).notices if not kinds or each.kind in kinds)
    return [each for each in found if not each.time or time.time() - each.time < EVENT_SECONDS]


def stand(hive: Hive, kinds: Collection[str], current: Iterable[Notice] = ()) -> None:
    """Of these kinds, exactly the `current` notices hold from now on."""
    _change(hive, lambda old: [*(each for each in old if each.kind not in kinds), *current])


def happened(hive: Hive, *events: Notice) -> None:
    """An event is stored at once, so that no kill can hide it."""

    def with_events(old: list[Notice]) -> list[Notice]:
        earlier = [each for each in old if each.time and each._replace(time=0) not in events]
        past = earlier + [each._replace(time=time.time()) for each in events]
        return [each for each in old if not each.time] + past[-MOST_EVENTS:]

    if events:
        _change(hive, with_events)


def dismiss_events(hive: Hive) -> None:
    _change(hive, lambda old: [each for each in old if not each.time])


def unsaid(hive: Hive, current: Sequence[Notice], *, saying: bool) -> list[Notice]:
    """Those that began since the last time. With `saying`, they count as said from now on."""
    checksums, said = [zlib.crc32(ascii(each).encode()) for each in current], _STORED.read(hive).said
    if saying and checksums != list(said):
        with suppress(OSError):
            _STORED.change(hive, lambda note: note._replace(said=checksums))
    return [each for each, checksum in zip(current, checksums, strict=True) if checksum not in said]


def folded(notices: Iterable[Notice]) -> list[Notice]:
    """Many of one kind become one for each reason, or one for all if the reasons are many too."""
    found: list[Notice] = []
    for kind in _grouped(notices, lambda each: (each.kind, each.level)):
        reasons = _grouped(kind, lambda each: each.reason)
        for alike in reasons if len(reasons) <= MOST_REASONS else [kind]:
            found += alike if len(alike) <= MOST_ALIKE else [_as_one(alike)]
    return found


def needing_a_person(notices: Iterable[Notice]) -> list[str]:
    return [each.text for each in folded(notices) if each.needs_person]


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _as_one(alike: list[Notice]) -> Notice:
    *others, last = alike if alike[0].time else alike[::-1]  # of events, the newest speaks for all
    paths = sorted({each.path for each in others} - {"", last.path})
    rest = some(paths, MOST_ALIKE) if paths else f"{len(others)} more"
    return last._replace(problem=f"{last.problem} Likewise: {rest}.")


def _grouped(notices: Iterable[Notice], key: Callable[[Notice], object]) -> list[list[Notice]]:
    groups: dict[object, list[Notice]] = {}
    for each in notices:
        groups.setdefault(key(each), []).append(each)
    return list(groups.values())


def _change(hive: Hive, edit: Callable[[list[Notice]], list[Notice]]) -> None:
    with suppress(OSError):  # a full disk has a message of its own
        _STORED.change(hive, lambda note: note._replace(notices=edit(stored(hive))))
