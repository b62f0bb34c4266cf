"""Keeping a checkout's unfinished work in the hive until its remote has it. The repo is only read."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import GitError, HiveError
from ..sessions import paused
from ..sessions import project as projects
from ..sessions.private import short_hash
from ..sessions.project import Project
from ..store import files, history, notices
from ..store.hive import Hive
from ..store.locks import job_lock
from ..store.notes import Folders, State
from ..store.notices import HARMLESS, Notice, some
from . import work
from .repo import SHOW_UNTRACKED, Repo, Status
from .work import Taken, Work

STAYS_HOME = "work-stays"
LOCK = "carry"
RECENT_SECONDS = 14 * 86400
MOST_COMMITS_SEARCHED, MOST_LINES = 200, 20


class Line(NamedTuple):
    """A checkout's line of work, the time and fingerprint of its newest, and what it has taken in."""

    name: str = ""
    time: int = 0
    fingerprint: str = ""
    taken: Taken = {}  # noqa: RUF012


class _Used(NamedTuple):
    """`stamp` is the checkout as it was last read. `config` is all that `git status` needs to be run."""

    root: str
    time: float
    stamp: str
    config: Mapping[str, str]


class _Recent(NamedTuple):
    checkouts: Sequence[_Used] = ()


_RECENT = Folders("checkouts", _Recent(), checkouts=_Used)


def is_on(hive: Hive) -> bool:
    return hive.config.is_on("hive.carryWork")


def is_private(hive: Hive, project: Project) -> bool:
    return paused.is_in_private_folder(hive, project) or paused.is_paused(hive, project)


def read_line(hive: Hive, project: Project, own: Work) -> Line:
    """`own` is the checkout's work in the hive. It stands in for a note that was lost."""
    noted = _line_note(project).read(hive)
    return (
        noted if noted.name else Line(work.checkout_key(hive, project), own.time, own.fingerprint, own.taken)
    )


def write_line(hive: Hive, project: Project, line: Line) -> None:
    newest = sorted(line.taken.items(), key=lambda item: item[1][0])[-MOST_LINES:]
    taken = {name: each for name, each in newest if name != line.name}
    _line_note(project).write(hive, line._replace(taken=taken))


def carry(hive: Hive, project: Project, repo: Repo, status: Status, session: str | None) -> Work:
    """Returns the checkout's work, with what stays home. The caller holds the lock.

    `session` is None where pi did not answer here, which does not count as using the checkout.
    """
    from .gather import Gatherer, StaysHomeError, without_private
    from .scratch import scratch_for

    stamp, others = _stamp(repo, status), work.of_project(hive, project)
    own = {path: others.pop(path) for path in list(others) if work.is_own(hive, project, path)}
    earlier = next(iter(own.values()), Work())
    line = read_line(hive, project, earlier)
    with scratch_for(repo) as scratch:
        gatherer = Gatherer(hive, repo, scratch)
        try:
            found = gatherer.work(without_private(hive, repo, status))
        except (StaysHomeError, GitError) as reason:
            found = (earlier if earlier.intact else Work())._replace(problem=gatherer.name(str(reason)))
    if is_private(hive, project):  # a private session may have begun while the files were read
        return Work()
    if not found.problem:
        if found.fingerprint != line.fingerprint:
            known = [
                line.time,
                *(each.time for each in others.values()),
                *(t for t, _ in line.taken.values()),
            ]
            line = line._replace(
                time=max(int(time.time() * 1000), max(known) + 1), fingerprint=found.fingerprint
            )
        is_new = found.fingerprint != earlier.fingerprint
        found = found._replace(line=line.name, time=line.time, taken=line.taken)
        found = found._replace(session=session if is_new and session is not None else earlier.session)
        sources = [found, earlier, *(each for each in others.values() if each.line in line.taken)]
        sessions = {name for each in sources for name in (each.session, *each.sessions)}
        found = found._replace(sessions=sorted(sessions - {""}))
        write_line(hive, project, line)
    found = found._replace(node=hive.config.node, folder=gatherer.name(project.root))
    _store(hive, project, found._replace(project=project.id, spelled=project.spelled), own)
    for path, theirs in others.items():
        if not found.has_code and theirs.is_in(line.taken) and is_finished(repo, theirs, continued=True):
            work.remove(hive, path)
    _tell(hive, project.root, found)
    note_use(hive, repo, stamp, is_used=session is not None)
    return found


def carry_recent(hive: Hive) -> None:
    """For what was done by hand since pi's last answer. An unchanged checkout costs one `git status`."""
    for used in _RECENT.read(hive).checkouts if is_on(hive) else ():
        project = projects.of(used.root, hive.root) if time.time() - used.time < RECENT_SECONDS else None
        if not project or not project.id or project.root != used.root:
            continue
        # One broken repo must stop neither the others nor the sync. pi's next answer there names the trouble.
        with suppress(HiveError, OSError), job_lock(hive, LOCK, hive.config.timeout):
            quick = Repo(project, config=used.config)
            if not is_private(hive, project) and _stamp(quick, quick.status()) != used.stamp:
                repo = Repo(project)
                carry(hive, project, repo, repo.status(), None)


def drop_finished(hive: Hive) -> None:
    """For this node's work that was pushed long after pi's last answer, or that may no longer travel."""
    with job_lock(hive, LOCK):
        for path, each in work.stored(hive).items():
            project = projects.of(each.folder, hive.root) if each.folder else None
            if not project or not work.is_own(hive, project, path):
                continue  # if the folder is gone, this may be the only copy
            with suppress(GitError):
                may_travel = is_on(hive) and not paused.is_in_private_folder(hive, project)
                if not may_travel or (not each.problem and is_finished(Repo(project), each)):
                    work.remove(hive, path)
                    _tell(hive, project.root, Work())


def is_finished(repo: Repo, carried: Work, *, continued: bool = False) -> bool:
    """Whether the project's remote has it all. Of work that was `continued` here, a later version will do."""
    if not carried.has_code or not repo.has(carried.head) or repo.unpushed(carried.head):
        return False
    changes, revisions = carried.uncommitted, (f"--remotes={repo.remote}", f"^{carried.head}")
    later = (
        history.log(repo, f"-{MOST_COMMITS_SEARCHED}", *revisions, paths=changes, files=True)
        if changes
        else []
    )
    return all(
        any(path in each.files and (continued or each.files[path] == new) for each in later)
        for path, new in changes.items()
    )


def left_home(carried: Work) -> str:
    return some([f"{path} ({reason})" for path, reason in carried.home], 10)


def _line_note(project: Project) -> State[Line]:
    return State(f"line-{short_hash(project.root)}", Line())


def _stamp(repo: Repo, status: Status) -> str:
    """Changes with the files, the commits, the repo's config and what the remote is known to have."""
    inside = [path for path, _ in files.walk(repo.common_dir, "refs/remotes")]
    paths = [
        f"{repo.common_dir}/{path}" for path in (*inside, "packed-refs", "reftable/tables.list", "config")
    ]
    seen: list[object] = [status._replace(ignored=[])]
    for path in (*paths, *(f"{repo.root}/{path}" for path in status.changed)):
        with suppress(OSError):
            seen.append(((found := os.lstat(path)).st_ctime_ns, found.st_size))
    return short_hash(ascii(seen))


def note_use(hive: Hive, repo: Repo, stamp: str, *, is_used: bool) -> None:
    """Have each sync look at this checkout, for two weeks after it was last used."""
    config = {f"{name}.clean": "" for name in repo.filters} | {
        SHOW_UNTRACKED: repo.config.get(SHOW_UNTRACKED, "")
    }

    def noted(note: _Recent) -> _Recent:
        recent = {each.root: each for each in note.checkouts if time.time() - each.time < RECENT_SECONDS}
        when = time.time() if is_used or repo.root not in recent else recent[repo.root].time
        return _Recent(list((recent | {repo.root: _Used(repo.root, when, stamp, config)}).values()))

    _RECENT.change(hive, noted)


def _store(hive: Hive, project: Project, new: Work, replaced: Iterable[str]) -> None:
    if not new.has_code:  # then its branch and its ignored files are nobody's business
        new = Work(new.node, new.folder, project=new.project, home=new.home, problem=new.problem)
    path = work.path_of(hive, project) if new.has_code or new.home or new.problem else ""
    if path and (data := work.render(new)) != files.read(hive.root, path):
        files.replace(os.path.join(hive.root, path), data, scratch=hive.state_path("work"))
    for other in set(replaced) - {path}:
        work.remove(hive, other)


def _tell(hive: Hive, root: str, new: Work) -> None:
    found = [
        each for each in notices.stored(hive, [STAYS_HOME]) if each.path != root and os.path.isdir(each.path)
    ]
    if new.problem:
        problem = f"The newest work in {root} stays on this node: {new.problem}."
        found.append(Notice(STAYS_HOME, problem, "", HARMLESS, root))
    elif new.home:
        problem = f"In {root}, this stays on this node: {left_home(new)}."
        found.append(Notice(STAYS_HOME, problem, "Copy what you need elsewhere by hand.", HARMLESS, root))
    notices.stand(hive, [STAYS_HOME], sorted(found))
