"""What happened on each node. A commit's author is a node."""

import re
from typing import NamedTuple

from ..sessions import catalogue, transcripts
from ..sessions.catalogue import Session
from ..store import history, layout
from ..store.dates import local, stamp
from ..store.history import Logged
from ..store.hive import Hive
from .history import retracted

ADDED, CHANGED, DELETED = "added", "changed", "deleted"
COMMITS_AN_EVENT = 100  # on average; it bounds the history that is read
MOST_COMMITS = 2**31 - 1  # the largest count that git takes
_ROUTINE = re.compile(r"sync: \d+ file")


class LogEntry(NamedTuple):
    """`files` maps each path to added, changed or deleted. `retracted` has the facts that it removed."""

    id: str
    time: str | None
    node: str
    subject: str
    files: dict[str, str]
    retracted: tuple[str, ...] = ()


class Event(NamedTuple):
    """One commit, or several routine syncs told as one, in which case `entry` has the id of the last.

    The transcripts of `sessions` are not among the entry's files.
    """

    entry: LogEntry
    syncs: int
    since: int
    sessions: list[Session]


def log(hive: Hive, path: str | None, limit: int, node: str | None) -> list[LogEntry]:
    """Each commit, newest first."""
    return [_entry(hive, [each]) for each in _commits(hive, path, limit, node)]


def events(hive: Hive, path: str | None, limit: int, node: str | None) -> list[Event]:
    """Newest first. With a path nothing is folded: whoever asks for one needs each version's id."""
    if path:
        return [_event(hive, [each]) for each in _commits(hive, path, limit, node)]
    runs = _runs(_commits(hive, None, limit * COMMITS_AN_EVENT, node))
    known = catalogue.Catalogue(hive, whole=False)
    return [_with_sessions(_event(hive, run), known) for run in runs[:limit]]


def _commits(hive: Hive, path: str | None, limit: int, node: str | None) -> list[Logged]:
    by = ("--fixed-strings", f"--author={node} <") if node else ()
    return history.log(hive.git, f"-{min(limit, MOST_COMMITS)}", *by, "HEAD", paths=[path or "."], files=True)


def _runs(commits: list[Logged]) -> list[list[Logged]]:
    """A node's routine syncs of one day are one run, until that node does something else."""
    runs: list[list[Logged]] = []
    current: dict[str, list[Logged]] = {}
    for commit in commits:
        run = current.get(commit.node)
        if run and _is_routine(run[0]) and _is_routine(commit) and _day(run[0]) == _day(commit):
            run.append(commit)
        else:
            current[commit.node] = [commit]
            runs.append(current[commit.node])
    return runs


def _is_routine(commit: Logged) -> bool:
    return bool(_ROUTINE.match(commit.subject))


def _day(commit: Logged) -> str:
    return local(commit.time).partition(" ")[0]


def _event(hive: Hive, run: list[Logged]) -> Event:
    return Event(_entry(hive, run), len(run) if _is_routine(run[0]) else 0, run[-1].time, [])


def _entry(hive: Hive, run: list[Logged]) -> LogEntry:
    """What these commits, newest first, did together."""
    verbs: dict[str, str] = {}
    facts: list[str] = []
    for commit in reversed(run):
        for path, new in commit.files.items():
            is_new = path in commit.added or verbs.get(path) == ADDED
            verbs[path] = DELETED if not new else ADDED if is_new else CHANGED
        if layout.SEMANTIC in commit.files:
            facts += retracted(hive, commit.id)
    last = run[0]
    return LogEntry(last.id, stamp(last.time), last.node, last.subject, verbs, tuple(facts))


def _with_sessions(event: Event, known: catalogue.Catalogue) -> Event:
    """A deleted transcript stays a path, which is what `restore` takes."""
    files = event.entry.files
    written = [path for path in files if files[path] != DELETED and catalogue.is_session(known.hive, path)]
    if not event.syncs or not written:
        return event
    sessions = list(known.newest(path for path in written if not transcripts.is_sub_agent(path)))
    told = {each.path for each in sessions}
    others = {path: verb for path, verb in files.items() if path not in told}
    return event._replace(entry=event.entry._replace(files=others), sessions=sessions)
