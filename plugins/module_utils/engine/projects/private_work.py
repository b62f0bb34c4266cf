"""What is private in a shared project: its private folders, and whatever a private session changed."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..sessions.private import Private
from ..sessions.project import Project
from ..store import history
from ..store.hive import Hive
from ..store.notes import State
from .repo import Repo, Status
from .work import short_hash, tip_mark

MOST_KEPT = 2000


class _Left(NamedTuple):
    """`paths` are hashes. `versions` has marks and commits, and outlasts them: a stash can come back."""

    paths: Sequence[str] = ()
    versions: Sequence[str] = ()


class PrivateWork:
    def __init__(self, hive: Hive, project: Project, repo: Repo) -> None:
        self._hive, self._repo, self._private = hive, repo, Private(hive)
        self._note = State(f"private-work-{short_hash(project.root)}", _Left())
        self._left = self._note.read(hive)

    def has_path(self, path: str) -> bool:
        return self._is_listed(path) or self._private.has_folder(os.path.join(self._repo.root, path))

    def has_commit(self, commit: str) -> bool:
        return commit in self._left.versions

    def listed_in(self, status: Status) -> list[str]:
        return [path for path in status.changed if self._is_listed(path)]

    def without(self, status: Status) -> Status:
        changed = {path: change for path, change in status.changed.items() if not self.has_path(path)}
        return status._replace(
            changed=changed, ignored=[path for path in status.ignored if not self.has_path(path)]
        )

    def add(self, status: Status, public: Collection[str]) -> None:
        """After an answer in a private session. `public` has the marks of what was carried before it."""
        repo = self._repo
        marks = self._marks(status)
        paths = [path for path, mark in marks.items() if mark not in public]
        versions = [marks[path] for path in paths]
        for commit in repo.unpushed(status.head)[:-MOST_KEPT:-1]:
            if tip_mark(status.branch, commit) in public:
                break
            versions.append(commit)
        if commits := versions[len(paths) :]:
            paths += [
                path for each in history.log(repo, "--no-walk", *commits, files=True) for path in each.files
            ]
        self._keep([*self._left.paths, *map(short_hash, paths)], [*self._left.versions, *versions])

    def update(self, status: Status) -> None:
        """After any other answer. A path is private until it is pushed, or put back as it was."""
        if not self._left.versions:
            return
        marks = self._marks(status)
        paths = [path for path, mark in marks.items() if mark in self._left.versions]
        still = (
            self._left.paths if self._repo.unpushed(status.head) else map(short_hash, self.listed_in(status))
        )
        self._keep([*still, *map(short_hash, paths)], self._left.versions)

    def _marks(self, status: Status) -> dict[str, str]:
        return {
            path: self._repo.mark(path, status.changed[path]) for path in list(status.changed)[:MOST_KEPT]
        }

    def _is_listed(self, path: str) -> bool:
        return bool(self._left.paths) and short_hash(path) in self._left.paths

    def _keep(self, paths: Sequence[str], versions: Sequence[str]) -> None:
        self._left = _Left(sorted(set(paths)), list(dict.fromkeys(versions))[-MOST_KEPT:])
        self._note.write(self._hive, self._left)
