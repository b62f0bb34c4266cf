"""Keeping a checkout's unfinished work in the hive until its remote has it. The repo is only read."""

import os
import time
from contextlib import closing, suppress
from functools import partial

from ..errors import GitError
from ..sessions import private
from ..sessions import project as projects
from ..sessions.project import Project
from ..store import files, history, notices
from ..store.git import Blobs
from ..store.hive import Hive
from ..store.locks import job_lock
from ..store.notices import HARMLESS, Notice, some
from . import held, move, work
from .gather import Gatherer, StaysHomeError
from .repo import Repo, Status
from .screen import Screen
from .work import Work

STAYS_HOME = "work-stays"
LOCK = "carry"
MOST_COMMITS_SEARCHED = 200


def is_on(hive: Hive) -> bool:
    return hive.config.is_on("hive.carryWork")


def is_private(hive: Hive, root: str, path: str) -> bool:
    """A private folder may lie inside a repo."""
    return private.is_private(hive, os.path.dirname(os.path.join(root, path)), None)


def carry(hive: Hive, project: Project, repo: Repo, status: Status) -> Work:
    """Returns the checkout's work as the next sync will send it. The caller holds the lock."""
    works, path = work.of_project(hive, project), work.path_of(hive, project)
    own = works.pop(path, None)
    before, screen = held.read(hive, project, own), Screen(hive)
    earlier = own if own and own.intact else Work()
    try:
        new = _gather(hive, repo, status, screen)
    except StaysHomeError as reason:
        new = earlier._replace(problem=str(reason))
    else:
        if not new.has_code:
            new = Work(home=new.home)
            held.note(project).write(hive, before._replace(current=False))
            for other, theirs in works.items():
                if has_landed(repo, theirs, continued=theirs.went_into(before.clock)):
                    work.remove(hive, other)
        elif not before.is_still(new):
            # Later than all that is known, whatever the nodes' clocks say.
            known = [*before.clock.values(), *(each.time for each in works.values())]
            now = max(int(time.time() * 1000), max(known, default=0) + 1)
            new = new._replace(clock={**before.clock, work.checkout_key(hive, project): now})
        elif own and own.clock == before.clock:
            new = new._replace(clock=before.clock)
        else:  # it is as it was brought, or another node has finished it
            _tell(hive, project, new)
            _store(hive, path, earlier._replace(problem="", home=earlier.home if earlier.has_code else ()))
            return new
    new = new._replace(node=hive.config.node, folder=screen.name(project.root))
    _store(hive, path, new)
    if new.has_code and not new.problem:
        held.note(project).write(hive, before.after(new))
    _tell(hive, project, new)
    return new


def drop_finished(hive: Hive) -> None:
    """For this node's work that was pushed by hand, with no answer since, or that may no longer travel."""
    with job_lock(hive, LOCK):
        for path, each in work.stored(hive).items():
            project = projects.of(each.folder, hive.root) if each.folder else None
            if not project or path != work.path_of(hive, project):
                continue  # if the folder is gone, this may be the only copy
            with suppress(GitError):
                may_travel = is_on(hive) and not private.is_private(hive, project.root, None)
                if not may_travel or (not each.problem and has_landed(Repo(project.root), each)):
                    held.note(project).change(hive, lambda note: note._replace(current=False))
                    work.remove(hive, path)
                    _tell(hive, project, Work())


def has_landed(repo: Repo, carried: Work, *, continued: bool = False) -> bool:
    """Whether the project's remote has it all. Of work that was `continued` here, a later version will do."""
    if not carried.has_code or not repo.has(carried.head) or repo.unpushed(carried.head):
        return False
    if not carried.files:
        return True
    revisions = (f"-{MOST_COMMITS_SEARCHED}", "--remotes", f"^{carried.head}")
    later = history.log(repo, *revisions, paths=[file.path for file in carried.files], files=True)
    return all(
        any(file.path in each.files and (continued or each.files[file.path] == file.entry) for each in later)
        for file in carried.files
    )


def left_home(carried: Work) -> str:
    return some([f"{path} ({reason})" for path, reason in carried.home], 10)


def _gather(hive: Hive, repo: Repo, status: Status, screen: Screen) -> Work:
    if move.interrupted(repo):
        raise StaysHomeError("a bring was cut short. Run `pi-hive bring` there to finish it")
    if reason := screen.text(os.fsencode(status.branch)):
        raise StaysHomeError(f"the branch needs another name, since {reason}")
    with closing(Blobs(repo, "")) as blobs:
        return Gatherer(repo, blobs, screen, partial(is_private, hive, repo.root)).work(status)


def _store(hive: Hive, path: str, new: Work) -> None:
    if not (new.has_code or new.home or new.problem):
        work.remove(hive, path)
    elif (data := work.render(new)) != files.read(hive.root, path):
        files.replace(os.path.join(hive.root, path), data, scratch=hive.state_path("work"))


def _tell(hive: Hive, project: Project, new: Work) -> None:
    found = [each for each in notices.stored(hive, [STAYS_HOME]) if each.path != project.root]
    found = [each for each in found if os.path.isdir(each.path)]
    if new.problem:
        problem = f"The newest work in {project.root} stays on this node: {new.problem}."
        found.append(Notice(STAYS_HOME, problem, "", HARMLESS, project.root))
    elif new.home:
        problem = f"In {project.root}, these stay on this node: {left_home(new)}."
        found.append(
            Notice(STAYS_HOME, problem, "Copy what you need elsewhere by hand.", HARMLESS, project.root)
        )
    notices.stand(hive, [STAYS_HOME], sorted(found))
