"""Keeping a checkout's unfinished work in the hive until its remote has it. The repo is only read."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress

from ..errors import GitError
from ..sessions import project as projects
from ..sessions.private import Private
from ..sessions.project import Project
from ..store import files, history, notices
from ..store.git import Blobs
from ..store.hive import Hive
from ..store.locks import job_lock
from ..store.notices import HARMLESS, Notice, some
from . import held, move, work
from .gather import Gatherer, StaysHomeError
from .held import Held
from .private_work import PrivateWork
from .repo import Repo, Status
from .screen import Screen
from .work import Work

STAYS_HOME = "work-stays"
LOCK = "carry"
MOST_COMMITS_SEARCHED = 200


def is_on(hive: Hive) -> bool:
    return hive.config.is_on("hive.carryWork")


def carry(
    hive: Hive, project: Project, repo: Repo, status: Status, private: PrivateWork, session: str
) -> Work:
    """Returns the checkout's work, with what stays home. The caller holds the lock."""
    others, path = work.of_project(hive, project), work.path_of(hive, project)
    own = others.pop(path, None)
    before, screen = held.read(hive, project, own), Screen(hive)
    earlier = own if own and own.intact else Work()
    try:
        found = _gather(repo, private.without(status), screen, private)
    except StaysHomeError as reason:
        found = stored = earlier._replace(problem=str(reason))
    else:
        if not found.has_code:
            stored = Work(home=found.home)
            held.note(project).write(hive, before._replace(current=False))
            for other, theirs in others.items():
                if has_landed(repo, theirs, before):
                    work.remove(hive, other)
        elif not before.is_still(found):
            clock = _ticked(before.clock, work.checkout_key(hive, project), others.values())
            stored = found._replace(clock=clock, session=session)
        else:
            stored = _unchanged(
                repo, found._replace(clock=before.clock, session=session), earlier, others.values()
            )
    _store(hive, path, stored._replace(node=hive.config.node, folder=screen.name(project.root)))
    if stored.has_code and not stored.problem:
        held.note(project).write(hive, before.after(stored))
    _tell(hive, project, found, private.listed_in(status))
    return found


def _ticked(clock: Mapping[str, int], checkout: str, others: Iterable[Work]) -> dict[str, int]:
    """New work is later than all that is known, whatever the nodes' clocks say."""
    latest = max([0, *clock.values(), *(each.time for each in others)])
    return {**clock, checkout: max(int(time.time() * 1000), latest + 1)}


def _unchanged(repo: Repo, found: Work, earlier: Work, others: Iterable[Work]) -> Work:
    """What to store for work that is as it was last carried or brought. It keeps its time."""
    if earlier.clock == found.clock:
        return found._replace(session=earlier.session)
    is_kept_elsewhere = any(found.went_into(each.clock) for each in others if each.has_code)
    return Work() if is_kept_elsewhere or has_landed(repo, found, Held(found.clock)) else found


def drop_finished(hive: Hive) -> None:
    """For this node's work that was pushed by hand, with no answer since, or that may no longer travel."""
    with job_lock(hive, LOCK):
        for path, each in work.stored(hive).items():
            project = projects.of(each.folder, hive.root) if each.folder else None
            if not project or path != work.path_of(hive, project):
                continue  # if the folder is gone, this may be the only copy
            with suppress(GitError):
                may_travel = is_on(hive) and not Private(hive).has_folder(project.root)
                if not may_travel or (not each.problem and has_landed(Repo(project.root), each)):
                    held.note(project).change(hive, lambda note: note._replace(current=False))
                    work.remove(hive, path)
                    _tell(hive, project, Work())


def has_landed(repo: Repo, carried: Work, here: Held | None = None) -> bool:
    """Whether the project's remote has it all. Of work that was continued `here`, a later version will do."""
    if not carried.has_code or not repo.has(carried.head) or repo.unpushed(carried.head):
        return False
    if not carried.files:
        return True
    continued = here and carried.went_into(here.clock)
    revisions = (f"-{MOST_COMMITS_SEARCHED}", "--remotes", f"^{carried.head}")
    later = history.log(repo, *revisions, paths=[file.path for file in carried.files], files=True)
    return all(
        any(file.path in each.files and (continued or each.files[file.path] == file.entry) for each in later)
        for file in carried.files
    )


def left_home(carried: Work) -> str:
    return some([f"{path} ({reason})" for path, reason in carried.home], 10)


def _gather(repo: Repo, status: Status, screen: Screen, private: PrivateWork) -> Work:
    if move.interrupted(repo):
        raise StaysHomeError("a bring was cut short. Run `pi-hive bring` there to finish it")
    if reason := screen.text(os.fsencode(status.branch)):
        raise StaysHomeError(f"the branch needs another name, since {reason}")
    try:
        with closing(Blobs(repo, "")) as blobs:
            return Gatherer(repo, blobs, screen, private).work(status)
    except GitError as error:
        raise StaysHomeError(f"the repo cannot be read: {screen.name(str(error))}") from error


def _store(hive: Hive, path: str, new: Work) -> None:
    if not (new.has_code or new.home or new.problem):
        work.remove(hive, path)
    elif (data := work.render(new)) != files.read(hive.root, path):
        files.replace(os.path.join(hive.root, path), data, scratch=hive.state_path("work"))


def _tell(hive: Hive, project: Project, new: Work, private: Sequence[str] = ()) -> None:
    found = [each for each in notices.stored(hive, [STAYS_HOME]) if each.path != project.root]
    found = [each for each in found if os.path.isdir(each.path)]
    if new.problem:
        problem = f"The newest work in {project.root} stays on this node: {new.problem}."
        found.append(Notice(STAYS_HOME, problem, "", HARMLESS, project.root))
    elif new.home or private:
        # The model of a session that is not private hears of this too.
        named = [left_home(new), "what a private session changed" if private else ""]
        problem = f"In {project.root}, this stays on this node: {'; '.join(filter(None, named))}."
        found.append(
            Notice(STAYS_HOME, problem, "Copy what you need elsewhere by hand.", HARMLESS, project.root)
        )
    notices.stand(hive, [STAYS_HOME], sorted(found))
