"""`pi-hive bring`: make a checkout as the newest carried work left it, and undo that."""

import copy
import os
import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from ..errors import HiveError
from ..sessions import project as projects
from ..sessions.project import Project
from ..store import dates, files
from ..store.git import Blobs
from ..store.hive import Hive
from ..store.locks import job_lock
from ..store.notices import some
from . import carry, held, move, rebuild, work
from .gather import Gatherer
from .held import Held
from .move import BEFORE, Move
from .plan import Plan
from .private_work import PrivateWork
from .repo import BRANCHES, Repo, Status
from .screen import Screen
from .work import Work

MOST_NAMED = 10


class Brought(NamedTuple):
    """`node` is empty if there was no work. `files` were written or deleted. `notes` are sentences."""

    changed: bool = False
    node: str = ""
    time: str | None = None
    branch: str = ""
    commit: str = ""
    commits: int = 0
    files: Sequence[str] = ()
    notes: Sequence[str] = ()


def project_at(hive: Hive, folder: str) -> Project:
    project = projects.of(folder, hive.root)
    if not project:
        places = sorted(
            {f"{each.folder} on {each.node}" for each in work.stored(hive).values() if each.has_code}
        )
        known = f" The hive has work from {some(places, MOST_NAMED)}." if places else ""
        raise HiveError(f"{folder} is not in a git repo. `git clone` the project, and run this in it.{known}")
    if not project.id:
        raise HiveError(
            "this repo has no remote, and a project is known by its remote. "
            "Give it the same one on each node, with `git remote add origin URL`."
        )
    return project


def bring(hive: Hive, project: Project, *, dry_run: bool = False) -> Brought:
    """Raises HiveError, with nothing changed, if it would lose work or needs something first."""
    repo = Repo(project.root, run_filters=True)
    with job_lock(hive, carry.LOCK), tempfile.TemporaryDirectory() as scratch:
        if cut_short := move.interrupted(repo):
            if dry_run:
                return Brought(True, notes=["An earlier bring was cut short, and would be finished first."])
            _run(hive, project, repo, cut_short)
        works = work.of_project(hive, project)
        own = works.pop(work.path_of(hive, project), None)
        here = held.read(hive, project, own)
        newest = _newest(repo, list(works.values()), own, here)
        notes = _left_behind(repo, list(works.values()), newest)
        if not newest:
            raise HiveError(" ".join([_why_nothing(project, list(works.values())), *notes]))
        status = repo.status()
        _check_needs(repo, status, newest)
        trial = _with_scratch_objects(repo, scratch)
        rebuild.commits(trial, newest, scratch)
        stays_home = partial(_stays_home, hive, repo, status, PrivateWork(hive, project, repo))
        plan = Plan(trial, status, newest, here, stays_home, scratch)
        _check_losses(plan, newest)
        notes += _remarks(trial, plan, newest)
        changes = plan.move.before[:-1] != plan.move.after[:-1]
        if changes and not dry_run:
            rebuild.commits(repo, newest, scratch)
            move.prepare(repo, plan.move, plan.new_files)
            _run(hive, project, repo, plan.move)
        elif not dry_run:
            held.note(project).write(hive, plan.move.after.held)
    done = cut_short.after.files if cut_short and not changes else plan.move.after.files
    changed = changes or bool(cut_short)
    time = dates.stamp(newest.time / 1000)
    return Brought(
        changed, newest.node, time, newest.branch, newest.head, len(newest.commits), list(done), notes
    )


def undo(hive: Hive, project: Project, *, dry_run: bool = False) -> list[str]:
    """Returns the files that were put back."""
    repo = Repo(project.root, run_filters=True)
    with job_lock(hive, carry.LOCK):
        last = move.last(repo)
        if not last or (last.goal == BEFORE and not last.pending):
            raise HiveError("there is no bring to undo in this checkout.")
        if changed := move.changed_since(repo, last):
            raise HiveError(
                f"nothing was undone, because you would lose later changes to {some(changed, MOST_NAMED)}. "
                f"The files from before the bring are in {repo.git_dir}/{move.FOLDER}/{BEFORE}."
            )
        if not dry_run:
            _run(hive, project, repo, last._replace(goal=BEFORE))
    return list(last.before.files)


def _run(hive: Hive, project: Project, repo: Repo, planned: Move) -> None:
    move.run(repo, planned, partial(held.note(project).write, hive))


def _newest(repo: Repo, others: list[Work], own: Work | None, here: Held) -> Work | None:
    """Another checkout's, unless this one has carried on from it."""
    works = [each for each in (*others, own) if each and each.has_code]
    landed = [each for each in works if carry.has_landed(repo, each, here)]
    unfinished = [each for each in works if not any(each.went_into(done.clock) for done in landed)]
    candidates = [each for each in others if each in unfinished or not each.intact]
    newest = max(candidates, key=lambda each: each.time, default=None)
    if own and own in unfinished and (not newest or newest.went_into(own.clock)):
        return own
    return newest


def _why_nothing(project: Project, others: list[Work]) -> str:
    if any(each.has_code for each in others):
        return "there is nothing to bring: the project's remote has all of it. Use `git pull`."
    hint = "A node with hive_carry_work carries it with each answer of pi's, until it is pushed."
    return f"the hive has no carried work for {project.id}. {'' if others else hint}".strip()


def _left_behind(repo: Repo, others: list[Work], newest: Work | None) -> list[str]:
    notes = [
        f"The newest work on {each.node} stayed there: {each.problem}." for each in others if each.problem
    ]
    for each in [newest] if newest else others:
        notes += [f"Stayed on {each.node}: {carry.left_home(each)}."] if each.home else []
        if lacking := [path for path in each.ignored if not os.path.lexists(os.path.join(repo.root, path))]:
            notes.append(f"Ignored on {each.node}, and not here: {some(lacking, MOST_NAMED)}.")
    return notes


def _check_needs(repo: Repo, status: Status, newest: Work) -> None:
    if not newest.intact:
        raise HiveError(
            f"the work from {newest.node} was changed in the hive, as by `pi-hive forget`, so it "
            "would arrive broken. pi's next answer there carries it again, without any file that holds a "
            "forgotten text."
        )
    if status.busy:
        raise HiveError(f"a {status.busy} is in progress here. Finish or abort it first.")
    if commit := rebuild.missing_commit(repo, newest):
        raise HiveError(
            f"the work from {newest.node} builds on commit {commit[:7]}, which this clone lacks. "
            "Run `git fetch` first."
        )
    if status.head and not newest.head:
        raise HiveError(
            f"the repo on {newest.node} has no commit yet, and this one has. Run `git pull` there first."
        )
    if newest.branch != status.branch and (folder := repo.worktree_of(newest.branch)):
        raise HiveError(f"the branch {newest.branch} is checked out in {folder}. Run this there.")


def _check_losses(plan: Plan, newest: Work) -> None:
    problems = []
    if plan.obstacles:
        problems.append(
            f"changes here to {some(plan.obstacles, MOST_NAMED)}. "
            "Put them aside with `git stash -u`, or move them if git ignores or hides them"
        )
    if lost := plan.lost_commits():
        problems.append(
            f"commits that are only here: {some([commit[:7] for commit in lost], MOST_NAMED)}. "
            "Push them, or keep them under another name with `git branch -M NAME`"
        )
    if problems:
        raise HiveError(
            f"nothing was brought from {newest.node}. It would lose {'. It would lose '.join(problems)}."
        )


def _remarks(repo: Repo, plan: Plan, newest: Work) -> list[str]:
    notes = [f"Your own {some(plan.kept, MOST_NAMED)} stayed as before."] if plan.kept else []
    tip = plan.move.before.refs.get(BRANCHES + newest.branch, "")
    if tip and {*repo.commits(tip, newest.head)} - {*repo.unpushed(tip)}:
        notes.append(
            f"The remote has newer commits that {newest.node} had not pulled; `git pull` gets them back."
        )
    if plan.moves_submodule:
        notes.append("A submodule moved: run `git submodule update --init`.")
    return notes


def _stays_home(hive: Hive, repo: Repo, status: Status, private: PrivateWork, path: str) -> bool:
    with closing(Blobs(repo, "")) as blobs:
        gatherer = Gatherer(repo, blobs, Screen(hive), private)
        _, home = gatherer.working_files(status._replace(changed={path: status.changed[path]}))
    return bool(home) or private.has_path(path)


def _with_scratch_objects(repo: Repo, scratch: str) -> Repo:
    """The same repo, but new objects go to `scratch`, so that a refusal leaves no trace."""
    objects = repo.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    files.replace(f"{scratch}/objects/info/alternates", os.fsencode(f"{objects}\n"))
    trial = copy.copy(repo)
    trial.env = {**repo.env, "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}
    return trial
