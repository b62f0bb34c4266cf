"""The start checklist: sync, then gather the memory that a session starts from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..errors import HiveError
from ..results import FAILED
from ..rules import episodic, journal, layout, working
from ..store import outcomes
from ..store.hive import Hive
from ..sync.run import sync
from . import notices, shelf

EPISODES = 12
DIARIES = 3
MAX_BYTES = 48 * 1024  # pi's bash tool keeps only the last 50 KB of a command's output
MIN_DIARY_BYTES = 4 * 1024
TIMEOUT = 5.0


class Briefing(NamedTuple):
    """`sections` has the keys agents, semantic, working, episodic and diary. `outcome` is the last sync's."""

    outcome: str
    notices: tuple[str, ...]
    sections: dict[str, str]


def load(hive: Hive, *, timeout: float = TIMEOUT, synced: bool = True) -> Briefing:
    """Local memory is worth having whatever happens to the sync, so its failure is only a notice."""
    outcome, detail, warnings = _sync(hive, timeout) if synced else _last_sync(hive)
    versions = shelf.working_versions(hive)
    sections = {
        "agents": shelf.text(hive, layout.AGENTS),
        "semantic": shelf.text(hive, layout.SEMANTIC),
        "working": working_text(versions),
        "episodic": "\n".join(episodic.newest(shelf.text(hive, layout.EPISODIC), EPISODES)),
    }
    room = MAX_BYTES - sum(len(shelf.encode(text)) for text in sections.values())
    sections["diary"], cut = _diaries(hive, max(room, MIN_DIARY_BYTES))
    found = (
        notices.lasting_trouble(hive),
        notices.of_sync(outcome, detail),
        *warnings,
        notices.of_working(sum(len(working.rewrites(shelf.encode(text))) for text in versions.values())),
        notices.of_conflicts(hive),
        notices.of_size(cut, MAX_BYTES, room < MIN_DIARY_BYTES),
        *_misencoded(hive),
    )
    readable = {name: shelf.encode(text).decode(errors="replace").strip() for name, text in sections.items()}
    return Briefing(outcome, tuple(filter(None, found)), readable)


def working_text(versions: dict[str, str]) -> str:
    labelled = (f"Another node's rewrite, kept in {path}:\n\n{text}" for path, text in versions.items())
    return "\n".join((versions[layout.WORKING], *list(labelled)[1:]))


def _sync(hive: Hive, timeout: float) -> tuple[str, str, tuple[str, ...]]:
    try:
        result = sync(hive, timeout=timeout, mirror=False)
    except (HiveError, OSError) as error:
        return FAILED, str(error), ()
    return result.outcome, result.detail, (*result.warnings, notices.of_held(result.held))


def _last_sync(hive: Hive) -> tuple[str, str, tuple[str, ...]]:
    note = hive.note("sync")
    return note.get("outcome", ""), note.get("detail", ""), (notices.of_held(outcomes.held(hive)),)


def _diary_paths(hive: Hive) -> list[str]:
    days = (path for path, _ in shelf.walk(hive, layout.DIARY) if journal.day(path))
    return sorted(sorted(days), key=journal.day)[-DIARIES:]


def _diaries(hive: Hive, room: int) -> tuple[str, int]:
    """The newest diaries, oldest first, and how many bytes of the oldest text did not fit."""
    shown, cut = [], 0
    for path in reversed(_diary_paths(hive)):
        whole = shelf.encode(shelf.text(hive, path).strip())
        kept = whole if len(whole) <= room else journal.tail(whole, room)
        room = room - len(whole) if kept == whole else 0
        cut += len(whole) - len(kept)
        label = path if kept == whole else f"{path}, its start cut" if kept else f"{path}, all cut"
        shown.append(f"[{label}]\n{shelf.decode(kept)}")
    return "\n\n".join(reversed(shown)), cut


def _misencoded(hive: Hive) -> Iterator[str]:
    for path in (layout.AGENTS, layout.SEMANTIC, layout.WORKING, layout.EPISODIC, *_diary_paths(hive)):
        data = shelf.encode(shelf.text(hive, path))
        if b"\0" in data or data.decode(errors="replace").encode() != data:
            yield f"{path} is not UTF-8, so some of it is garbled here. Save it as UTF-8."
