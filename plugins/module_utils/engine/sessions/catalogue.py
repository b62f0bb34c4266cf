"""The catalogue of sessions: what counts as one, its id, its nodes, and whether it is closed.

Only a bounded part of any transcript is read, and no search index.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ..errors import UsageError
from ..markdown import episodic
from ..secrets.masks import Masks
from ..store import files, layout
from ..store.hive import Hive
from ..store.lines import one_line
from . import messages, private, reading, transcripts
from .commits import Past, asks_to_close
from .messages import Passage
from .reading import END_BYTES, LINE_BYTES
from .reading import header as header
from .transcripts import Header, fitting, session_id

LISTED = 10
TITLE_CHARACTERS = 100
# pi writes these for its flags as it opens a session, which may be the wrong one on a node that is behind.
_NO_ACTIVITY = ("session_info", "model_change", "thinking_level_change")


class Session(NamedTuple):
    """`node` is where it began. `date` is its last activity and `started` its first, in UTC to the minute.

    `project` is the remote of the repo that it began in; empty if none is known.
    """

    session: str
    node: str
    date: str
    cwd: str
    title: str
    closed: bool
    path: str
    started: str
    nodes: list[str]
    project: str


class Catalogue:
    """Without `whole` it may know only the last weeks' history, so that a prompt need not wait."""

    def __init__(self, hive: Hive, *, whole: bool = True) -> None:
        self.hive, self._whole, self._masks = hive, whole, Masks(hive)

    @cached_property
    def past(self) -> Past:
        return Past(self.hive, whole=self._whole)

    def newest(self, among: Iterable[str]) -> Iterator[Session]:
        """These transcripts by last activity, newest first, without the private ones.

        Each is described only when it is asked for.
        """
        kept = private.Private(self.hive)
        for time, path in by_last_activity(self.hive, among):
            if kept.has(path):
                continue
            found, nodes = header(self.hive, path), self.past.nodes(path)
            started, title = _beginning(self.hive, path, self._masks)
            closed = self.has_close(path, found.session) and not self.since_close(path, found)
            project = reading.record(self.hive, path).project
            yield Session(
                found.session, nodes[0], time, found.cwd, title, closed, path, started or time, nodes, project
            )

    def has_close(self, path: str, session: str) -> bool:
        return bool(self.past.closed_at(path) or self._close_times(session))

    def since_close(self, path: str, found: Header) -> Passage | None:
        """The first thing that the user said which no close covers. With none, the session is closed."""
        start, after = self.past.closed_at(path), found.forked_at
        if not start and (times := self._close_times(found.session)):
            after = max(
                after, f"{max(times).replace(' ', 'T')}:60"
            )  # of an old close, only the time is known
            if _last_time(self.hive, path) < after:
                return None
        end = os.lstat(f"{self.hive.root}/{path}").st_size - END_BYTES
        return self.first_said(path, after, start) or self.first_said(path, after, max(start, end))

    def first_said(self, path: str, after: str, start: int = 0) -> Passage | None:
        """The user's first message from the time `after` on, in the lines near the offset `start`."""
        for line in reading.lines(self.hive, path, start):
            is_users = re.search(rb'"role": ?"user"', line[:1024])
            entry = transcripts.read(self._masks.hide(line, path)) if is_users else {}
            if str(entry.get("timestamp", "")) >= after:
                for passage in messages.passages([entry]):
                    if not asks_to_close(passage):
                        return passage
        return None

    def _close_times(self, session: str) -> list[str]:
        return [time for time, _ in episodic.of_session("\n".join(self._episodes.get(session, ())), session)]

    @cached_property
    def _episodes(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for line in files.text(self.hive.root, layout.EPISODIC).split("\n"):
            found[session_of_episode(line)].append(line)
        return found


def session_of_episode(line: str) -> str:
    """The id between the first two bars. Parsing each line would take ten times as long."""
    return line.partition("|")[2].partition("|")[0].strip()


def paths(hive: Hive) -> list[str]:
    """Every session's transcript, those of sub-agents and private ones included."""
    return [path for path, _ in files.walk(hive.root, layout.SESSIONS) if _is_transcript(hive, path)]


def is_session(hive: Hive, path: str) -> bool:
    """Whether it is one that may be searched and quoted: no extension's log, and not private."""
    return _is_transcript(hive, path) and not private.Private(hive).has(path)


def _is_transcript(hive: Hive, path: str) -> bool:
    return transcripts.is_session(path, lambda: next(reading.lines(hive, path), b""))


def by_last_activity(hive: Hive, among: Iterable[str]) -> list[tuple[str, str]]:
    """The time and path of each transcript that has any entry, newest first."""
    timed = sorted(((_last_time(hive, path), path) for path in among), reverse=True)
    return [(messages.minute(messages.encodable(time)), path) for time, path in timed if time]


def transcript(hive: Hive, wanted: str) -> str | None:
    """The transcript with this id or path, or the only one whose id starts so. Of two copies, the newer.

    The user may name a private session. Another session may not.
    """
    every = paths(hive)
    if asker := os.environ.get("PI_SESSION_ID"):
        kept = private.Private(hive)
        every = [path for path in every if session_id(path) == asker or not kept.has(path)]
    if wanted in every:
        return wanted
    # Mostly the id is whole and in the file's name, and then no other file is opened.
    found = [path for path in every if wanted in path and header(hive, path).session == wanted]
    if not found:
        ids = {path: header(hive, path).session for path in every}
        if not fitting(wanted, ids.values()):  # a sub-agent's transcript may be asked for by its name
            ids = {path: session_id(path) for path in every}
        session = only(wanted, ids)
        found = [path for path in every if ids[path] == session]
    return max(found, key=lambda path: _last_time(hive, path), default=None)


def only(wanted: str, ids: Mapping[str, str], shortest: int = 1) -> str | None:
    """The one id that fits. `ids` has each under the name by which to tell the user of several."""
    found = fitting(wanted, ids.values(), shortest)
    if len(found) > 1:
        listed = "\n  ".join(sorted(name for name in ids if ids[name] in found)[-LISTED:])
        raise UsageError(f"{wanted!r} fits {len(found)} sessions. Give the whole id, or a path:\n  {listed}")
    return found.pop() if found else None


def shortened(text: str, most: int) -> str:
    words = one_line(text[: 10 * most])
    return words if len(words) <= most else words[: most - 1] + "…"


def _beginning(hive: Hive, path: str, masks: Masks) -> tuple[str, str]:
    """When the user first wrote, and the session's name or else those first words."""
    head = (line for line in reading.lines(hive, path) if b'"user"' in line or b'"session_info"' in line)
    time = title = ""
    for each in messages.passages(transcripts.read(masks.hide(line, path)) for line in head):
        title = title or each.text
        if each.role == messages.USER:
            time = each.time
            break
    tail = reading.tail(hive, path, END_BYTES)
    if (found := tail.rfind(b'"session_info"')) >= 0:
        line = tail[tail.rfind(b"\n", 0, found) + 1 :].partition(b"\n")[0]
        entry = transcripts.read(masks.hide(line, path))
        title = messages.encodable(entry.get("name") or "") or title
    return time, shortened(title, TITLE_CHARACTERS)


def _last_time(hive: Hive, path: str) -> str:
    for size in (4096, 64 * 1024, END_BYTES, LINE_BYTES):
        tail = reading.tail(hive, path, size)
        whole = tail.partition(b"\n")[2] if len(tail) == size else tail
        for line in reversed(whole.split(b"\n")):
            entry = transcripts.read(line) if line else {}
            if isinstance(time := entry.get("timestamp"), str) and entry.get("type") not in _NO_ACTIVITY:
                return time
        if len(tail) < size:
            break
    return ""
