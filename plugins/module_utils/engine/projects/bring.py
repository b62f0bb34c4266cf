"""`pi-hive bring`: merge carried work into a checkout, and undo that."""

import os
import signal
import subprocess
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

from ..errors import GitError, HiveError, describe
from ..sessions import project as projects
from ..sessions.project import Project
from ..store import dates, files, history, locks
from ..store.hive import Hive
from ..store.notices import some
from . import carry, format2, plan, switch, work
from .carry import Line
from .gather import MOST_BYTES
from .plan import Plan
from .repo import BRANCHES, FETCHED, Repo, Status, is_listed, is_submodule
from .scratch import Scratch, State, is_file, scratch_for
from .switch import Record
from .work import Step, Taken, Work

MOST_NAMED = 10


class Brought(NamedTuple):
    """`files` were written or deleted. `reverted` lost their uncommitted changes. `notes` are sentences."""

    changed: bool = False
    node: str = ""
    time: str | None = None
    branch: str = ""
    commit: str = ""
    commits: int = 0
    files: Sequence[str] = ()
    deleted: Sequence[str] = ()
    reverted: Sequence[str] = ()
    notes: Sequence[str] = ()


def project_at(hive: Hive, folder: str) -> Project:
    project = projects.of(folder, hive.root)
    if not project:
        raise HiveError(
            f"{folder} is not in a git repo. `git clone` the project, and run this in it.{_known(hive)}"
        )
    if not project.id:
        raise HiveError(
            "this repo has no remote, and a project is known by its remote. "
            "Give it the same one on each node, with `git remote add origin URL`."
        )
    return project


class Bringer:
    """Each method raises HiveError, with nothing changed, at a clash or if it needs something first."""

    def __init__(self, hive: Hive, project: Project, *, dry_run: bool = False, merge: bool = False) -> None:
        self._hive, self._project, self._dry_run, self._merge = hive, project, dry_run, merge
        self._repo = Repo(project, writable=True)
        self.backup = switch.ref_of(self._repo)
        works = work.of_project(hive, project)
        # Another node may see another host behind the same ssh alias.
        works |= {path: each for path, each in work.stored(hive).items() if each.spelled == project.spelled}
        self._own = next(
            (works.pop(path) for path in list(works) if work.is_own(hive, project, path)), Work()
        )
        # Another worktree's branch comes last, however new its work is.
        elsewhere = _other_worktrees(self._repo) if len(works) > 1 else {}
        self._others = sorted(works.values(), key=lambda each: (each.branch in elsewhere, -each.time))

    def offer(self, node: str) -> Brought | None:
        """What a bring would do with work that is new here. With no `node`, only for a return trip."""
        line = self._line()
        fresh = [each for each in self._others if each.has_code and not each.is_in(line.taken)]
        fresh = [each for each in fresh if node or line.name in each.taken]
        theirs = next((each for each in fresh if each.node == node), fresh[0] if fresh else None)
        if not theirs or theirs.fingerprint in (line.fingerprint, self._base(theirs).fingerprint):
            return None
        self._fetch(theirs)
        return None if carry.is_finished(self._repo, theirs) else self._bring(theirs)

    def bring(self, node: str = "") -> Brought:
        """The newest work of another checkout, or else the last that this one carried."""
        works = [each for each in (*self._others, self._own) if node in ("", each.node)]
        works = [each for each in works if each.has_code or not each.intact]
        theirs = next((each for each in works if not carry.is_finished(self._repo, each)), None)
        if not theirs:
            finished = "there is nothing to bring: the project's remote has all of it. Use `git pull`."
            none = f"the hive has no carried work for {self._project.id}{f' from {node}' if node else ''}."
            none += " If it was pushed, use `git pull`."
            reason = finished if works else none + ("" if self._others else _known(self._hive))
            raise HiveError(" ".join([reason, *self._left_behind(self._others)]))
        if not self._dry_run:
            self._fetch(theirs)
        return self._bring(theirs)

    def undo(self) -> Brought:
        with locks.job_lock(self._hive, carry.LOCK):
            return self._undo(ends_line=True)

    def _bring(self, theirs: Work) -> Brought:
        hive, repo, when = self._hive, self._repo, dates.stamp(theirs.time / 1000)
        if not theirs.intact:
            raise HiveError(
                f"the work from {theirs.node} was changed in the hive, as by `pi-hive forget`, so it "
                "would arrive broken. pi's next answer there carries it again, without any file that holds a "
                "forgotten text."
            )
        with locks.job_lock(hive, carry.LOCK), scratch_for(repo) as scratch:
            if switch.cut_short(repo) and self._dry_run:
                return Brought(
                    True, theirs.node, when, theirs.branch, notes=["An earlier bring was cut short."]
                )
            if switch.cut_short(repo):
                self._undo(ends_line=False)
            began, status, line = time.time_ns(), self._status(theirs.branch), self._line()
            there, base = self._states(scratch, theirs)
            tip = scratch.git.tip(there.branch)
            ours = _snapshot(scratch, status, [there.files, tip, base.files if base else ""])
            planned = plan.bring(scratch, ours, there, base)
            self._check(
                planned, f"nothing was brought from {theirs.node}", f"pi-hive bring{self._source(theirs)}"
            )
            brought = _described(scratch, ours, planned)
            brought = brought._replace(node=theirs.node, time=when, commits=len(theirs.commits))
            brought = brought._replace(notes=[*brought.notes, *self._left_behind([theirs])])
            if self._dry_run:
                return brought
            if brought.changed:
                taken = {**line.taken, line.name: [self._own.time, self._own.blob]}
                record = Record(ours, planned.after, planned.moves, taken, switch.last_bring(repo))
                self._switch(scratch, record, status, began)
            self._set_upstream(theirs)
            line = line._replace(taken=_newest(line.taken, theirs.holds))
            if planned.after == there:  # carried from here, it must not pass for newer work
                line = line._replace(time=max(line.time + 1, theirs.time), fingerprint=theirs.fingerprint)
            carry.write_line(hive, self._project, line)
            carry.note_use(hive, repo, "", is_used=True)
        return brought

    def _undo(self, *, ends_line: bool) -> Brought:
        repo = self._repo
        if not (commit := switch.last_bring(repo)):
            raise HiveError("there is no bring to undo in this checkout.")
        if switch.cut_short(repo) and not self._dry_run:
            locks.clear_dead(repo.git_dir, repo.root)
        last = switch.read(repo, commit)
        with scratch_for(repo) as scratch:
            began, status = time.time_ns(), self._status(last.before.branch)
            ours = _snapshot(scratch, status, [last.before.files, last.after.files])
            whole = plan.finished(scratch, ours, last.before, last.after) if status.busy else ours
            planned = plan.undo(scratch, whole, last.before, last.after, last.moves)
            self._check(planned, "the last bring was not undone", "pi-hive bring --undo")
            if ends_line and not self._dry_run:  # so that no other node takes the undo for an edit
                name = f"{work.checkout_key(self._hive, self._project)}-{began}"
                carry.write_line(self._hive, self._project, Line(name, self._line().time, "", last.taken))
            if not self._dry_run:
                record = Record(ours, planned.after, planned.moves, {}, last.earlier, is_undo=True)
                switch.switch(repo, scratch, record, status.ignored, began)
            return _described(scratch, ours, planned)._replace(changed=True)

    def _switch(self, scratch: Scratch, record: Record, status: Status, began: int) -> None:
        try:
            switch.switch(self._repo, scratch, record, status.ignored, began)
        except (OSError, HiveError) as error:
            with suppress(OSError, HiveError):
                if switch.cut_short(self._repo):
                    self._undo(ends_line=False)
            half = "It is half done: run `pi-hive bring` again, or `pi-hive bring --undo`."
            outcome = half if switch.cut_short(self._repo) else "The checkout is as it was."
            raise HiveError(f"the bring failed: {describe(error).rstrip('.')}. {outcome}") from error

    def _line(self) -> Line:
        return carry.read_line(self._hive, self._project, self._own)

    def _status(self, branch: str) -> Status:
        status = self._repo.status()
        if status.busy not in ("", "bring"):
            raise HiveError(f"a {status.busy} is in progress here. Finish or abort it first.")
        if folder := _other_worktrees(self._repo).get(branch):
            raise HiveError(f"the branch {branch} is checked out in {folder}. Run `pi-hive bring` there.")
        return status

    def _base(self, theirs: Work) -> Work:
        """The newest work that went into both theirs and this checkout. A forgetting may have removed it."""
        line = self._line()
        both = {name: each for name, each in theirs.holds.items() if name in (line.name, *line.taken)}
        older = {
            name: min(each, line.taken.get(name, each), key=itemgetter(0)) for name, each in both.items()
        }
        name = max(older, key=lambda each: older[each][0], default="")
        when, blob = older.get(name, (0, ""))
        if blob == theirs.blob:
            return theirs
        with suppress(GitError):
            if blob := blob or (name and format2.blob_of(self._hive, name, when)):
                return work.parse(self._hive.git.run("cat-file", "blob", blob))
        return Work()

    def _states(self, scratch: Scratch, theirs: Work) -> tuple[State, State | None]:
        """Their checkout, and the base. A file that stayed home there was not changed, as far as we know."""
        if commit := _missing(self._repo, theirs):
            raise HiveError(
                f"the work from {theirs.node} builds on commit {commit[:7]}, which this clone lacks. Run "
                f"`git fetch {self._repo.remote} {commit}`. If the remote lacks it too, push the branch from "
                f"{theirs.node}."
            )
        there, earlier = _rebuild(scratch, theirs), self._base(theirs)
        if not earlier.has_code or _missing(self._repo, earlier):
            return there, None
        base, listed = (
            _rebuild(scratch, earlier),
            {*(path for path, _ in theirs.home), *(theirs.ignored or ())},
        )
        for field in ("staged", "files"):
            changes = history.diff(scratch.git, getattr(base, field), getattr(there, field)).items()
            unseen = {
                path: new
                for path, (_, new) in changes
                if path in earlier.uncommitted
                and (is_listed(path, listed) or (theirs.ignored is None and not new))
            }
            base = base._replace(**{field: scratch.amend(getattr(base, field), unseen)}) if unseen else base
        return there, base

    def _fetch(self, theirs: Work) -> None:
        """By its id too, for a shallow clone or one of a single branch."""
        repo = self._repo
        if _missing(repo, theirs):
            self._run_fetch(repo.remote)
        if commit := _missing(repo, theirs):
            self._run_fetch(repo.remote, f"{commit}:{FETCHED}/{commit}")
        if _missing(repo, theirs):
            self._run_fetch("--all")

    def _run_fetch(self, *words: str) -> None:
        """With no terminal, so that ssh cannot ask for a passphrase on pi's screen."""
        command, quiet = ("git", "fetch", "--no-recurse-submodules", *words), subprocess.DEVNULL
        root, env = self._repo.root, self._repo.env
        with subprocess.Popen(
            command, cwd=root, env=env, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        ) as fetch:
            try:
                fetch.wait(self._hive.config.timeout)
            except subprocess.TimeoutExpired:
                os.killpg(fetch.pid, signal.SIGTERM)

    def _source(self, theirs: Work) -> str:
        return "" if theirs in self._others[:1] or theirs is self._own else f" --from {theirs.node}"

    def _check(self, planned: Plan, lead: str, command: str) -> None:
        problems, remedies = [], []
        if planned.clashes:
            problems.append(f"changes here to {some(planned.clashes, MOST_NAMED)}")
            remedies.append("marks the clashing lines, as `git merge` does")
        if planned.diverged:
            problems.append(
                f"commits that are only here: {some([c[:7] for c in planned.diverged], MOST_NAMED)}"
            )
            remedies.append("keeps those commits on a branch of their own")
        if problems and not self._merge:
            raise HiveError(
                f"{lead}: that clashes with {', and with '.join(problems)}. "
                f"`{command} --merge` goes ahead, and {' and '.join(remedies)}."
            )

    def _left_behind(self, works: Iterable[Work]) -> list[str]:
        notes = [
            f"The newest work on {each.node} stayed there: {each.problem}."
            for each in self._others
            if each.problem
        ]
        for each in works:
            notes += [f"Stayed on {each.node}: {carry.left_home(each)}."] if each.home else []
            if lacking := [
                path for path in each.ignored or () if not os.path.lexists(f"{self._repo.root}/{path}")
            ]:
                notes.append(f"Ignored on {each.node}, and not here: {some(lacking, MOST_NAMED)}.")
        return notes

    def _set_upstream(self, theirs: Work) -> None:
        repo, section = self._repo, f"branch.{theirs.branch}"
        if theirs.upstream and f"{section}.merge" not in repo.config:
            remote = theirs.upstream[0] or repo.remote
            if remote == "." or f"remote.{remote}.url" in repo.config:
                repo.run("config", f"{section}.remote", remote)
                repo.run("config", f"{section}.merge", theirs.upstream[1])


def _described(scratch: Scratch, ours: State, planned: Plan) -> Brought:
    git, after, notes = scratch.git, planned.after, []
    changes = history.diff(git, ours.files, after.files)
    dirty, still = history.diff(git, ours.head, ours.files), history.diff(git, ours.head, after.files)
    deleted = [path for path, change in changes.items() if not change.new]
    reverted = [path for path in changes if path in dirty and path not in still and changes[path].new]
    if planned.clashes:
        notes.append(f"Settle the clash in {some(planned.clashes, MOST_NAMED)}; look for <<<<<<<.")
    for branch, (old, new) in planned.moves.items():
        if new and branch.startswith(plan.KEPT) and branch != after.branch:
            notes.append(f"Commit {new[:7]}, which was here before, is kept on the branch {branch}.")
        elif old and new and not git.leads_to(new, old) and not git.unpushed(old, new):
            notes.append(
                "The branch goes back behind the remote's newer commits; `git pull` gets them again."
            )
    if any(is_submodule(*change) for change in changes.values()):
        notes.append("A submodule moved: run `git submodule update --init`.")
    found = Brought(after != ours, branch=after.branch, commit=after.head, notes=notes)
    return found._replace(files=list(changes), deleted=deleted, reverted=reverted)


def _other_worktrees(repo: Repo) -> dict[str, str]:
    """By branch, the folder in which it is checked out."""
    listing = "--format=%(HEAD)%(refname:lstrip=2) %(worktreepath)"
    rows = (
        row[1:].partition(" ")
        for row in files.decode(repo.run("for-each-ref", listing, BRANCHES)).split("\n")
        if row[:1] == " "
    )
    return {branch: folder for branch, _, folder in rows if folder}


def _known(hive: Hive) -> str:
    works = [each for each in work.stored(hive).values() if each.has_code]
    places = sorted({f"{each.project} ({each.folder} on {each.node})".lstrip() for each in works})
    if not places:
        return " A node with hive_carry_work carries unfinished work until it is pushed."
    remedy = "If one of them is this project, give this clone that remote with `git remote set-url`."
    return f" The hive has work for {some(places, MOST_NAMED)}. {remedy}"


def _newest(*several: Taken) -> Taken:
    pairs = (item for taken in several for item in taken.items())
    return dict(sorted(pairs, key=lambda item: item[1][0]))


def _missing(repo: Repo, carried: Work) -> str:
    """A commit that the work builds on, and that this clone lacks."""
    inside = {"", *(step.id for step in carried.commits)}
    needed = {carried.head, *(parent for step in carried.commits for parent in step.parents)} - inside
    return next((commit for commit in sorted(needed) if not repo.has(commit)), "")


def _rebuild(scratch: Scratch, carried: Work) -> State:
    def tree_after(step: Step, tree: str) -> str:
        format2.write_blobs(scratch.blobs, step.edits)
        return scratch.apply(tree, step.patch, step.entries) if step.entries else tree

    for step in carried.commits:
        if not scratch.git.has(step.id):
            if not step.commit.startswith(
                f"tree {tree_after(step, scratch.clean(step.parent).files)}\n".encode()
            ):
                raise HiveError(
                    f"commit {step.id[:7]} cannot be made again here. Push it from {carried.node}."
                )
            scratch.git.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=step.commit)
    index = tree_after(carried.staged, scratch.clean(carried.head).files)
    return State(carried.branch, carried.head, index, tree_after(carried.unstaged, index))


def _snapshot(scratch: Scratch, status: Status, trees: Iterable[str]) -> State:
    """The checkout, with whatever stands where one of the trees has a change: git may ignore or hide it."""
    root, paths = scratch.git.root, set()
    for path, change in status.changed.items():
        full = f"{root}/{path}"
        is_bulky = not change.staged and os.path.isfile(full) and os.lstat(full).st_size > MOST_BYTES
        is_unreadable = os.path.isfile(full) and not os.access(full, os.R_OK)
        if change.edited and not (
            is_submodule(change.staged) or path[-1] == "/" or is_bulky or is_unreadable
        ):
            paths.add(path)
    for tree in filter(None, trees):
        for path, (_, new) in history.diff(scratch.git, status.head, tree).items():
            if is_file(root, path):
                paths.add(path)
            elif new and (blocker := files.obstacle(root, path)):
                paths.add(blocker)
            elif new and not is_submodule(new):
                paths.update(inside for inside, _ in files.walk(root, path, links=True))
    return scratch.snapshot(status, status.head, paths)
