"""The start of a session: sync, then gather its memory and the notices that go before it."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import OFFLINE, BusyError, HiveError
from ..markdown import diary, episodic, working_memory
from ..sessions import catalogue, held_files, private, project, transcripts
from ..sessions.catalogue import Catalogue
from ..sessions.commits import DAYS
from ..sessions.held_files import shared_text
from ..sessions.messages import Passage
from ..store import conflicts, dates, files, layout, notes
from ..store.history import MAIN
from ..store.hive import Hive
from ..store.lines import one_line
from ..store.notices import some
from ..sync.run import Request, sync
from . import project_episodes, saved, shown, standing

EPISODES = 12
DIARIES = 3
PROJECTS = 30
MAX_BYTES = 48 * 1024  # pi's bash tool keeps only the last 50 KB of a command's output
MIN_DIARY_BYTES = 4 * 1024
TIMEOUT = 5.0
UNCLOSED = 5
QUOTED_CHARACTERS, FOLDER_CHARACTERS = 120, 100
_UNCLOSED_LEAD = "Recent sessions that nobody closed, so memory lacks them. `pi-hive show ID` prints one."


class Closes(NamedTuple):
    """How often the asking session has been closed, and the summary of its last close.

    `dropped` has the lines of working memory that this close left out, until the session's next message.
    """

    count: int = 0  # type: ignore[assignment]  # hides tuple.count
    summary: str = ""
    dropped: Sequence[str] = ()


class Briefing(NamedTuple):
    """`outcome` is the last sync's, and began at `since`. With `attention`, a notice needs the user.

    `project` and `root` are the remote and the top of the repo that the folder is in; empty outside one.
    `private` says that the folder is in hive_private.

    The rest is for pi's extension. `trouble` and `events` are as in `Standing`, and `remarks` are the notices
    for the model alone. `has_saved` says that the session has written to memory since its last news.
    `commit` is the hive's newest. `held` is as `held_files.as_shared` gives it.
    """

    outcome: str
    notices: tuple[str, ...]
    sections: dict[str, str]
    since: float
    attention: bool
    closed: Closes
    project: str
    root: str
    private: bool
    node: str
    trouble: list[standing.Worded]
    events: list[standing.Worded]
    remarks: tuple[str, ...]
    has_saved: bool
    commit: str
    held: dict[str, str]


def load(
    hive: Hive, session: str = "", *, folder: str = "/", timeout: float = TIMEOUT, synced: bool = True
) -> Briefing:
    """Local memory is worth having whatever happens to the sync, so its failure is only a notice."""
    began = time.time()
    before = notes.SYNC.read(hive)
    waited_out = synced and not _sync(hive, timeout)
    # The sync that holds the lock may be waiting for a dead link, which is no failure.
    last = before if waited_out and before.outcome == OFFLINE else notes.SYNC.read(hive)
    versions, episodes = shared_working(hive), shared_text(hive, layout.EPISODIC)
    sections = {
        "agents": shared_text(hive, layout.AGENTS),
        "here": _here(hive),
        "semantic": shared_text(hive, layout.SEMANTIC),
        "working": working_text(versions),
        "episodic": _episodes(hive, episodes, folder),
        "unclosed": _unclosed(hive, session),
    }
    room = MAX_BYTES - sum(len(files.encode(text)) for text in sections.values())
    sections["diary"], cut = _diaries(hive, max(room, MIN_DIARY_BYTES))
    stands = standing.current(hive, last)
    stands.trouble.extend(_misencoded(hive))
    warnings = [each.user for each in dict.fromkeys((*stands.trouble, *stands.events))]
    offline = _offline_notice(last.since) if last.outcome == OFFLINE else ""
    remarks = (
        _working_notice(sum(len(working_memory.rewrites(files.encode(text))) for text in versions.values())),
        _size_notice(cut, MAX_BYTES, room < MIN_DIARY_BYTES),
    )
    if session:
        shown.record_load(hive, session, began, versions.values())
    readable = {name: files.encode(text).decode(errors="replace").strip() for name, text in sections.items()}
    repo = project.of(folder, hive.root) or project.Project("", "")
    return Briefing(
        outcome=last.outcome,
        notices=tuple(filter(None, (offline, *warnings, *remarks))),
        sections=readable,
        since=last.since,
        attention=bool(warnings),
        closed=closes(hive, session) if session else Closes(),
        project=repo.id,
        root=repo.root,
        private=private.Private(hive).has_folder(folder),
        node=hive.config.node,
        trouble=stands.trouble,
        events=stands.events,
        remarks=tuple(filter(None, (offline, *remarks))),
        has_saved=saved.read(hive, session) != saved.NOTHING,
        commit=hive.git.resolve(MAIN) or "",
        held=held_files.as_shared(hive),
    )


def shared_working(hive: Hive) -> dict[str, str]:
    return {path: shared_text(hive, path) for path in conflicts.working_versions(hive)}


def working_text(versions: dict[str, str]) -> str:
    labelled = (f"Another node's rewrite, kept in {path}:\n\n{text}" for path, text in versions.items())
    return "\n".join((versions[layout.WORKING], *list(labelled)[1:]))


def _sync(hive: Hive, timeout: float) -> bool:
    """False if another sync held the lock for too long. The outcome is in the node's note."""
    try:
        sync(hive, Request(timeout=timeout, mirror=False, wait=False, quiet=True))
    except (HiveError, OSError) as error:
        return not isinstance(error, BusyError)
    return True


def _here(hive: Hive) -> str:
    """It holds no time of day, which would change the model's prompt at every message."""
    folder, names = os.path.join(hive.root, "projects"), []
    with suppress(OSError):
        names = sorted(one_line(name) for name in os.listdir(folder) if not name.startswith("."))
    return (
        f"You are on the node {hive.config.node}. Today is {time.strftime('%A %Y-%m-%d (UTC%z)')}.\n"
        f"Shared projects, in {folder} here and synced to every node: {some(names, PROJECTS) or 'none yet'}."
    )


def _episodes(hive: Hive, episodes: str, folder: str) -> str:
    """The newest lines, after those of this project's last sessions that are not among them."""
    newest = episodic.newest(episodes, EPISODES)
    earlier = [line for line in project_episodes.newest(hive, episodes, folder) if line not in newest]
    return "\n".join(["Earlier in this project:", *earlier, "The newest:", *newest] if earlier else newest)


def _unclosed(hive: Hive, current: str) -> str:
    """Recent sessions that nobody closed, or that went on after their close, one line each."""
    sessions, oldest = Catalogue(hive, whole=False), time.time() - DAYS * dates.DAY
    latest, written = sessions.past.latest, []
    for path in latest:
        with suppress(OSError):  # sync gives a pulled transcript the time of its last entry
            stat = os.lstat(f"{hive.root}/{path}")
            if stat.st_mtime >= oldest and stat.st_size != latest[path].quiet_at:
                written.append((stat.st_mtime, stat.st_size, path))
    found: list[str] = []
    quiet = False
    for _, size, path in sorted(written, reverse=True):
        if len(found) < UNCLOSED and transcripts.session_id(path) != current:
            if line := _unclosed_line(sessions, path, dates.minute(oldest)):
                found.append(line)
            else:
                latest[path], quiet = latest[path]._replace(quiet_at=size), True
    if quiet:
        sessions.past.save()
    return "\n".join((_UNCLOSED_LEAD, *sorted(found))) if found else ""


def _unclosed_line(sessions: Catalogue, path: str, oldest: str) -> str:
    """Empty unless the user has lately said something that no close covers."""
    hive = sessions.hive
    header = catalogue.header(hive, path)
    news = sessions.since_close(path, header) if catalogue.is_session(hive, path) else None
    if not news or (news.time < oldest and catalogue.by_last_activity(hive, [path])[0][0] < oldest):
        return ""
    began = sessions.first_said(path, header.forked_at) if sessions.has_close(path, header.session) else None
    words = (
        _quoted(news)
        if not began or began == news
        else f"{_quoted(began)}, then after its close: {_quoted(news)}"
    )
    folder, session = one_line(header.cwd)[-FOLDER_CHARACTERS:], one_line(header.session)[:128]
    return f"- {news.time} | {', '.join(sessions.past.nodes(path))} | {folder} | {session} | {words}"


def _quoted(passage: Passage) -> str:
    return json.dumps(catalogue.shortened(passage.text, QUOTED_CHARACTERS), ensure_ascii=False)


def closes(hive: Hive, session: str) -> Closes:
    episodes = files.text(hive.root, layout.EPISODIC)  # a close counts in a held file too
    found = sorted(episodic.of_session(episodes, session), key=lambda each: each[0])
    count = len(found) + shown.read(hive, session).repeats
    return Closes(count, found[-1][1] if found else "", saved.read(hive, session).dropped)


def _diary_paths(hive: Hive) -> list[str]:
    days = (path for path, _ in files.walk(hive.root, layout.DIARY) if diary.day(path))
    return sorted(sorted(days), key=diary.day)[-DIARIES:]


def _diaries(hive: Hive, room: int) -> tuple[str, int]:
    """The newest diaries, oldest first, and how many bytes of the oldest text did not fit."""
    shown, cut = [], 0
    for path in reversed(_diary_paths(hive)):
        whole = files.encode(shared_text(hive, path).strip())
        kept = whole if len(whole) <= room else diary.tail(whole, room)
        room = room - len(whole) if kept == whole else 0
        cut += len(whole) - len(kept)
        label = path if kept == whole else f"{path}, its start cut" if kept else f"{path}, all cut"
        shown.append(f"[{label}]\n{files.decode(kept)}")
    return "\n\n".join(reversed(shown)), cut


def _misencoded(hive: Hive) -> Iterator[standing.Worded]:
    for path in (layout.AGENTS, layout.SEMANTIC, layout.WORKING, layout.EPISODIC, *_diary_paths(hive)):
        data = files.encode(files.text(hive.root, path))
        if b"\0" in data or data.decode(errors="replace").encode() != data:
            problem = f"{path} is not UTF-8, so some of it is garbled here."
            yield standing.Worded(f"{problem} Save it as UTF-8.", problem)


def _offline_notice(since: float) -> str:
    state = f"has been offline since {dates.minute(since)} UTC" if since else "is offline"
    return f"This node {state}, so memory may be behind. Work is committed here and travels later."


def _working_notice(rewrites: int) -> str:
    if rewrites < 2:
        return ""
    count = "two" if rewrites == 2 else rewrites
    return f"Working memory holds {count} rewrites, made at once. Rewrite them as one at the next close."


def _size_notice(cut: int, limit: int, crowded: bool) -> str:
    if not cut:
        return ""
    advice = " AGENTS.md, semantic and working memory fill that alone: shorten them." if crowded else ""
    return f"The oldest {cut} bytes of diary text were cut from this load to fit {limit // 1024} KB.{advice}"
