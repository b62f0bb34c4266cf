"""Recent sessions that nobody closed, or that went on after their close.

This runs before every message. History names the few transcripts that changed lately, a note keeps that list
until the next commit, and only a bounded part of a transcript is read.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from ..errors import GitError
from ..markdown import episodic
from ..sessions import catalogue, commits, messages, transcripts
from ..sessions.messages import Passage
from ..store import files
from ..store.history import MAIN
from ..store.hive import Hive
from ..store.notes import Note
from .close_input import one_line

DAYS = 14
LISTED = 5
TRACKED = 100
WORDS = 120
FOLDER_CHARACTERS = 100
SEARCHED_BYTES = 1024 * 1024  # a stored system prompt comes before the user's words
LINE_BYTES = 16 * 1024 * 1024  # a message may hold images

_LEAD = "Recent sessions that nobody closed, so memory lacks them. `pi-hive show ID` prints one."


class _Tracked(NamedTuple):
    """`nodes` wrote the transcript. The rest are sizes that it had, or 0."""

    path: str
    nodes: Sequence[str] = ()
    closed_at: int = 0  # at its last close
    quiet_at: int = 0  # when it was last found to have no news, which only a new turn can change


class _Recent(NamedTuple):
    tip: str = ""
    sessions: Mapping[str, Sequence[Any]] = {}  # a _Tracked for each id


_RECENT = Note("recent-sessions", _Recent())


def listing(hive: Hive, current: str, episodes: str) -> str:
    """One line a session. Nothing in a line changes as its session goes on, which keeps the prompt cached."""
    oldest = time.time() - DAYS * 86400
    tip, tracked = _tracked(hive)
    found: list[str] = []
    for written, size, session, each in _newest_first(hive, tracked):
        if written < oldest or len(found) == LISTED:
            break
        if session != current and size != each.quiet_at:
            with suppress(OSError):
                if line := _line(hive, session, each, episodes, _minute(oldest)):
                    found.append(line)
                else:
                    tracked[session] = each._replace(quiet_at=size)
    with suppress(OSError):
        _RECENT.update(hive, _Recent(tip, tracked))
    return "\n".join((_LEAD, *sorted(found))) if found else ""


def _tracked(hive: Hive) -> tuple[str, dict[str, _Tracked]]:
    """The note, brought up to date with main."""
    note = _RECENT.read(hive)
    tracked = {session: _Tracked(*fields) for session, fields in note.sessions.items()}
    with suppress(GitError, OSError):  # memory is worth having without this list
        tip = (files.read(hive.git_dir, MAIN) or b"").decode(errors="replace").strip()
        if (tip := tip or hive.git.resolve(MAIN) or "") and tip != note.tip:
            known = [f"^{note.tip}"] if note.tip else []
            _follow(hive, tracked, commits.read(hive, f"--since={DAYS}.days", tip, *known))
            return tip, {session: each for _, _, session, each in _newest_first(hive, tracked)[:TRACKED]}
    return note.tip, tracked


def _follow(hive: Hive, tracked: dict[str, _Tracked], history: list[commits.SessionCommit]) -> None:
    closes = []
    for commit in history:
        for path in commit.transcripts:
            if path.count("/") <= 2:  # deeper ones are sub-agents'
                session = catalogue.session_id(path)
                _, nodes, closed_at, _ = tracked.get(session, _Tracked(path))
                tracked[session] = _Tracked(path, list(dict.fromkeys((*nodes, commit.node))), closed_at)
        named = filter(None, (commits.session_named(name, tracked) for name in commit.closed))
        closes += [(each, f"{commit.distilled or commit.id}:{tracked[each].path}") for each in named]
    if closes := [each for each in closes if "\n" not in each[1]]:
        asked = os.fsencode("".join(f"{blob}\n" for _, blob in closes))
        sizes = hive.git.text("cat-file", "--batch-check=%(objectsize)", stdin=asked).split("\n")
        for (session, _), size in zip(closes, sizes, strict=True):
            if size.isdigit():
                tracked[session] = tracked[session]._replace(closed_at=int(size))


def _newest_first(hive: Hive, tracked: Mapping[str, _Tracked]) -> list[tuple[float, int, str, _Tracked]]:
    """With each one's time and size. Sync gives a pulled transcript the time of its last entry."""
    found = []
    for session, each in tracked.items():
        with suppress(OSError):
            stat = os.lstat(f"{hive.root}/{each.path}")
            found.append((stat.st_mtime, stat.st_size, session, each))
    return sorted(found, reverse=True)


def _line(hive: Hive, session: str, tracked: _Tracked, episodes: str, oldest: str) -> str:
    """Empty unless the user has lately said something that no close covers."""
    with open(os.open(f"{hive.root}/{tracked.path}", os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        header = transcripts.read(file.readline(SEARCHED_BYTES))
        # A fork starts with copies of older turns, which are not its own to quote.
        forked = str(header.get("timestamp", "")) if header.get("parentSession") else ""
        # Of a close that is older than the tracked history, only the time is known.
        closes = [] if tracked.closed_at else episodic.of_session(episodes, session)
        after = max([forked, *(f"{when.replace(' ', 'T')}:60" for when, _ in closes)])
        end = max(tracked.closed_at, file.seek(0, os.SEEK_END) - SEARCHED_BYTES)
        news = next(_said(file, tracked.closed_at, after), None) or next(_said(file, end, after), None)
        if not news or (news.time < oldest and _last_minute(file) < oldest):
            return ""
        began = next(_said(file, 0, forked), news) if closes or tracked.closed_at else news
    words = _quoted(began)
    if began != news:
        words += f", then after its close: {_quoted(news)}"
    folder = one_line(messages.encodable(header.get("cwd", "")))[-FOLDER_CHARACTERS:]
    session = one_line(messages.encodable(header.get("id") or session))[:128]
    return f"- {news.time} | {', '.join(tracked.nodes)} | {folder} | {session} | {words}"


def _said(file: BinaryIO, start: int, after: str) -> Iterator[Passage]:
    """The user's messages with a timestamp from `after` on, in the lines that begin near `start`."""
    file.seek(start)
    while file.tell() < start + SEARCHED_BYTES and (line := file.readline(LINE_BYTES)):
        entry = transcripts.read(line) if re.search(rb'"role": ?"user"', line[:1024]) else {}
        if str(entry.get("timestamp", "")) >= after:
            yield from (each for each in messages.passages([entry]) if not commits.asks_to_close(each))


def _last_minute(file: BinaryIO) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - SEARCHED_BYTES))
    return _minute(transcripts.last_time(file.read(SEARCHED_BYTES)) or 0)


def _minute(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(seconds))


def _quoted(passage: Passage) -> str:
    words = one_line(passage.text[: 10 * WORDS])
    return json.dumps(words if len(words) <= WORDS else words[: WORDS - 1] + "…", ensure_ascii=False)
