"""The start of a session: sync, then gather its memory and the notices that go before it."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..errors import BusyError, HiveError
from ..markdown import diary, episodic, working_memory
from ..results import FAILED, OFFLINE, REJECTED, Held, some
from ..store import conflicts, files, layout, notes
from ..store.conflicts import open_conflicts
from ..store.hive import Hive
from ..sync.run import Request, sync
from . import shown, unclosed
from .close_input import one_line

EPISODES = 12
DIARIES = 3
PROJECTS = 30
MAX_BYTES = 48 * 1024  # pi's bash tool keeps only the last 50 KB of a command's output
MIN_DIARY_BYTES = 4 * 1024
TIMEOUT = 5.0
LASTING_FAILURES = {notes.SYNC: 3, notes.CHECKPOINT: 2}
LISTED = 5

_FAILURES = {
    REJECTED: "The remote rejected this node's work, which stays here until that is fixed",
    FAILED: "Sync failed, so memory may be behind",
}


class Closes(NamedTuple):
    """How often the asking session has been closed, and its last summary."""

    count: int = 0  # type: ignore[assignment]  # hides tuple.count
    summary: str = ""


class Briefing(NamedTuple):
    """`outcome` is the last sync's, and began at `since`. With `attention`, a notice needs the user."""

    outcome: str
    notices: tuple[str, ...]
    sections: dict[str, str]
    since: float
    attention: bool
    closed: Closes


def load(hive: Hive, session: str = "", *, timeout: float = TIMEOUT, synced: bool = True) -> Briefing:
    """Local memory is worth having whatever happens to the sync, so its failure is only a notice."""
    began = time.time()
    outcome, detail, warnings = _sync(hive, timeout) if synced else _last_sync(hive)
    note = notes.SYNC.read(hive)
    since = note.since if note.outcome == outcome else 0
    versions, episodes = conflicts.working_versions(hive), files.text(hive.root, layout.EPISODIC)
    sections = {
        "agents": files.text(hive.root, layout.AGENTS),
        "here": _here(hive),
        "semantic": files.text(hive.root, layout.SEMANTIC),
        "working": working_text(versions),
        "episodic": "\n".join(episodic.newest(episodes, EPISODES)),
        "unclosed": unclosed.listing(hive, session, episodes),
    }
    room = MAX_BYTES - sum(len(files.encode(text)) for text in sections.values())
    sections["diary"], cut = _diaries(hive, max(room, MIN_DIARY_BYTES))
    problems = (
        _lasting_trouble(hive) if outcome != OFFLINE else "",
        f"{_FAILURES[outcome]} ({_brief(detail)})." if outcome in _FAILURES else "",
        *warnings,
        _conflicts_notice(hive),
        *_misencoded(hive),
    )
    found = (
        _offline_notice(since) if outcome == OFFLINE else "",
        *problems,
        _working_notice(sum(len(working_memory.rewrites(files.encode(text))) for text in versions.values())),
        _size_notice(cut, MAX_BYTES, room < MIN_DIARY_BYTES),
    )
    if session:
        shown.record_load(hive, session, began, versions.values())
    readable = {name: files.encode(text).decode(errors="replace").strip() for name, text in sections.items()}
    closes = _closes(hive, session, episodes) if session else Closes()
    return Briefing(outcome, tuple(filter(None, found)), readable, since, any(problems), closes)


def working_text(versions: dict[str, str]) -> str:
    labelled = (f"Another node's rewrite, kept in {path}:\n\n{text}" for path, text in versions.items())
    return "\n".join((versions[layout.WORKING], *list(labelled)[1:]))


def _sync(hive: Hive, timeout: float) -> tuple[str, str, tuple[str, ...]]:
    try:
        result = sync(hive, Request(timeout=timeout, mirror=False, wait=False))
    except (HiveError, OSError) as error:
        if isinstance(error, BusyError) and notes.SYNC.read(hive).outcome == OFFLINE:
            return _last_sync(hive)  # the sync that holds the lock is waiting for the dead link
        return FAILED, str(error), ()
    return result.outcome, result.detail, (*result.warnings, _held_notice(result.held))


def _last_sync(hive: Hive) -> tuple[str, str, tuple[str, ...]]:
    note = notes.SYNC.read(hive)
    return note.outcome, note.detail, (_held_notice(notes.held(hive)),)


def _here(hive: Hive) -> str:
    """It holds no time of day, which would change the model's prompt at every message."""
    folder, names = os.path.join(hive.root, "projects"), []
    with suppress(OSError):
        names = sorted(one_line(name) for name in os.listdir(folder) if not name.startswith("."))
    return (
        f"You are on the node {hive.config.node}. Today is {time.strftime('%A %Y-%m-%d (UTC%z)')}.\n"
        f"Shared projects, in {folder} here and synced to every node: {some(names, PROJECTS) or 'none yet'}."
    )


def _closes(hive: Hive, session: str, episodes: str) -> Closes:
    found = sorted(episodic.of_session(episodes, session), key=lambda each: each[0])
    return Closes(len(found) + shown.read(hive, session).repeats, found[-1][1] if found else "")


def _diary_paths(hive: Hive) -> list[str]:
    days = (path for path, _ in files.walk(hive.root, layout.DIARY) if diary.day(path))
    return sorted(sorted(days), key=diary.day)[-DIARIES:]


def _diaries(hive: Hive, room: int) -> tuple[str, int]:
    """The newest diaries, oldest first, and how many bytes of the oldest text did not fit."""
    shown, cut = [], 0
    for path in reversed(_diary_paths(hive)):
        whole = files.encode(files.text(hive.root, path).strip())
        kept = whole if len(whole) <= room else diary.tail(whole, room)
        room = room - len(whole) if kept == whole else 0
        cut += len(whole) - len(kept)
        label = path if kept == whole else f"{path}, its start cut" if kept else f"{path}, all cut"
        shown.append(f"[{label}]\n{files.decode(kept)}")
    return "\n\n".join(reversed(shown)), cut


def _misencoded(hive: Hive) -> Iterator[str]:
    for path in (layout.AGENTS, layout.SEMANTIC, layout.WORKING, layout.EPISODIC, *_diary_paths(hive)):
        data = files.encode(files.text(hive.root, path))
        if b"\0" in data or data.decode(errors="replace").encode() != data:
            yield f"{path} is not UTF-8, so some of it is garbled here. Save it as UTF-8."


def _lasting_trouble(hive: Hive) -> str:
    """It holds no count, which would change the model's prompt at every message."""
    troubles = []
    for job, lasting in LASTING_FAILURES.items():
        note = job.read(hive)
        if note.failures >= lasting and hive.config.get(f"hive.{job.name}") != "false":
            troubles.append(f"{job.name} has kept failing since {_utc(note.since)} ({_brief(note.detail)})")
    return f"TROUBLE: {'; '.join(troubles)}. Tell the user, and run `pi-hive doctor`." if troubles else ""


def _offline_notice(since: float) -> str:
    state = f"has been offline since {_utc(since)}" if since else "is offline"
    return f"This node {state}, so memory may be behind. Work is committed here and travels later."


def _held_notice(held: Iterable[Held]) -> str:
    paths = [each.path for each in held if not each.harmless]
    return f"Held back from the hive: {some(paths, LISTED)}. `pi-hive status` says why." if paths else ""


def _working_notice(rewrites: int) -> str:
    if rewrites < 2:
        return ""
    count = "two" if rewrites == 2 else rewrites
    return f"Working memory holds {count} rewrites, made at once. Rewrite them as one at the next close."


def _conflicts_notice(hive: Hive) -> str:
    paths = sorted({conflict.path for conflict in open_conflicts(hive)} - {layout.WORKING})
    return f"Conflicts wait in {some(paths, LISTED)}. `pi-hive resolve` shows both versions." if paths else ""


def _size_notice(cut: int, limit: int, crowded: bool) -> str:
    if not cut:
        return ""
    advice = " AGENTS.md, semantic and working memory fill that alone: shorten them." if crowded else ""
    return f"The oldest {cut} bytes of diary text were cut from this load to fit {limit // 1024} KB.{advice}"


def _utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def _brief(detail: str) -> str:
    return one_line(detail)[:300].rstrip(".")
