"""What bringing some work would change in a checkout, and what of the checkout's own stands in the way."""

import os
from collections.abc import Callable

from ..store import files, history
from ..store.git import unpack
from ..store.history import Entry
from . import rebuild
from .held import Held
from .move import Move, Side
from .repo import BRANCHES, Changed, Repo, Status, is_listed, is_submodule
from .work import Work, tip_mark


class Plan:
    """`obstacles` would be lost. `kept` are the checkout's own changes that stay beside the work.

    `stays_home` says whether a changed file here is of a kind that never travels.
    """

    def __init__(
        self,
        repo: Repo,
        status: Status,
        work: Work,
        held: Held,
        stays_home: Callable[[str], bool],
        scratch: str,
    ) -> None:
        self._repo, self._status, self._work, self._held = repo, status, work, held
        self._replaceable = held.seen_by(work)
        self._index, self._hidden = _read_index(repo)
        self.obstacles: list[str] = []
        self.kept: list[str] = []
        # The entry in the work's last commit, for each path that is to be made as the work has it.
        self._committed = {path: new for path, (_, new) in history.diff(repo, status.head, work.head).items()}
        self.moves_submodule = any(map(is_submodule, self._committed.values()))
        for file in work.files:
            self._committed.setdefault(file.path, self._change(file.path).old)
        self._sort_own_changes(stays_home)
        carried = {file.path for file in work.files}
        rest = (path for path, new in self._committed.items() if new and not is_submodule(new))
        self.new_files = rebuild.working_files(repo, work, set(rest) - carried, scratch)
        self.move = self._move()

    def lost_commits(self) -> list[str]:
        """Those that no branch would lead to any more."""
        repo, status, work = self._repo, self._status, self._work
        tips = {work.branch: repo.resolve(BRANCHES + work.branch) or ""} if work.branch else {}
        tips |= {} if status.branch else {"": status.head}
        return [
            commit
            for branch, tip in tips.items()
            if tip_mark(branch, tip) not in self._replaceable
            for commit in repo.commits(
                tip, work.head, "--remotes", *(() if branch else ("--branches", "--tags"))
            )
        ]

    def _sort_own_changes(self, stays_home: Callable[[str], bool]) -> None:
        """For the paths that the work does not have. Two lines of work in tracked files are not mixed."""
        left_there = {path for path, _ in self._work.home} | {*self._work.ignored}
        for path, change in self._status.changed.items():
            if path in self._committed:
                continue
            if is_listed(path, left_there) or change.is_submodule:
                self.kept.append(path)
            elif self._is_replaceable(path):
                self._committed[path] = change.old
            elif not change.tracked or stays_home(path):
                self.kept.append(path)
            else:
                self.obstacles.append(path)

    def _move(self) -> Move:
        repo, status, work = self._repo, self._status, self._work
        before: dict[str, Entry | None] = {}
        after: dict[str, Entry | None] = {}
        for path in sorted(self._committed):
            found = files.summary(self.new_files, path)
            now, new = repo.on_disk(path), Entry(found.mode, found.blob) if found else None
            if self._would_lose(path, now, new):
                self.obstacles.append(path)
            if now != new:
                before[path], after[path] = now, new
        deleted = {path for path, new in after.items() if not new}
        for path in after.keys() - deleted:
            self.obstacles += sorted(_in_the_way(repo.root, path) - deleted - {*self.obstacles})
        staged = [
            path for path, new in self._committed.items() if path in after or new != self._index.get(path)
        ]
        refs = {
            BRANCHES + name: repo.resolve(BRANCHES + name) or ""
            for name in (status.branch, work.branch)
            if name
        }
        here = BRANCHES + status.branch if status.branch else status.head
        there = BRANCHES + work.branch if work.branch else work.head
        return Move(
            Side(here, refs, before, {path: self._index.get(path) for path in staged}, self._held),
            Side(
                there,
                refs | ({there: work.head} if work.branch else {}),
                after,
                {path: self._committed[path] for path in staged},
                self._held.after(work),
            ),
        )

    def _would_lose(self, path: str, now: Entry | None, new: Entry | None) -> bool:
        change = self._change(path)
        if path in self._hidden:
            return True
        if (change.tracked and path not in self._status.changed) or self._is_replaceable(path):
            return False
        if change.staged not in (change.old, now, new, self._committed[path], None):
            return True
        return now not in (new, change.old) and not change.is_submodule

    def _is_replaceable(self, path: str) -> bool:
        return self._repo.mark(path, self._change(path)) in self._replaceable

    def _change(self, path: str) -> Changed:
        return self._status.changed.get(path) or Changed(self._index.get(path), self._index.get(path))


def _read_index(repo: Repo) -> tuple[dict[str, Entry], set[str]]:
    """Also the paths whose changes git status hides, as with assume-unchanged or a sparse checkout."""
    entries, hidden = {}, set()
    for row in unpack(repo.run("ls-files", "--stage", "-v", "-z")):
        fields, _, path = row.partition("\t")
        flag, mode, blob, _ = fields.split()
        entries[path] = Entry(mode, blob)
        if flag != "H":
            hidden.add(path)
    return entries, hidden


def _in_the_way(root: str, path: str) -> set[str]:
    """A file where `path` needs a folder, or all that is in a folder where it needs to be a file."""
    if blocker := files.obstacle(root, path):
        return {blocker}
    if os.path.islink(os.path.join(root, path)):
        return set()
    inner_repo = {f"{path}/.git"} if os.path.isdir(os.path.join(root, path, ".git")) else set()
    return inner_repo | {inside for inside, _ in files.walk(root, path, links=True)}
