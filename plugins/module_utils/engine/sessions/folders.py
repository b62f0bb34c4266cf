"""Which sessions belong to a folder on this node, and which folder to a session.

A repo is one project wherever it is cloned. A folder under the home directory is the same on every node.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial

from ..store import dates, layout
from ..store.history import MAIN
from ..store.hive import Hive, node_name
from . import catalogue, commits, project, reading
from .commits import Past
from .private import Private, is_under

_USUAL_HOME = r"(/root|(/var)?/home/[^/]+|/Users/[^/]+)(?=/|$)"
# pi keeps one directory for each folder, so its last transcripts speak for all. One may lack its record.
_SPEAKERS = 3


class Folders:
    def __init__(self, hive: Hive) -> None:
        self._hive, self._home = hive, os.path.expanduser("~")
        self._header = cache(partial(reading.header, hive))
        self._record = cache(partial(reading.record, hive))
        self._repo = cache(lambda folder: project.of(folder, hive.root) or project.Project("", ""))

    def of(self, path: str) -> list[str]:
        """What the transcript's folder may be called here, the likeliest first. None of them need exist."""
        cwd, record = self._header(path).cwd, self._record(path)
        if not os.path.isabs(cwd) or "\0" in cwd:
            return []
        home, typed = (record.home, record.cwd) if record.cwd else (self._guess_home(cwd), cwd)
        if not is_under(typed, home):
            return [cwd]
        return [os.path.realpath(os.path.join(self._home, os.path.relpath(typed, home))), cwd]

    def node(self, path: str) -> str:
        """Where the session began."""
        return self._past.nodes(path)[0]

    def newest_in(self, folder: str, *, by_program: bool = False) -> str | None:
        """The transcript that `pi -c` carries on in `folder`. Those of sub-agents don't count.

        A program on the master keeps to its own session, and the other nodes keep out of it. A private folder
        takes no other clone's session, which would become private too.
        """
        kept, second_best = Private(self._hive), None
        is_private_folder = kept.has_folder(folder)
        wanted = "" if is_private_folder else self._repo(folder).id
        paths = [path for _, path in catalogue.by_last_activity(self._hive, self.sessions_of(folder))]
        private = self._last_if_private(paths, kept)
        paths.sort(key=lambda path: path != private)
        on_master = self._hive.config.node == self._master
        if on_master and by_program:
            paths.sort(key=lambda path: not (self._is_run_by_master(path) and self._began_in(path, folder)))
        for path in paths:
            if not self.of(path) or (not on_master and self._is_run_by_master(path)):
                continue
            in_any_folder = path == private or (is_private_folder and kept.has(path))
            if self._began_in(path, folder) or (in_any_folder and self._began_in_checkout(path, folder)):
                return path
            if wanted and self._record(path).project == wanted:
                if self._moved_to(path, folder):
                    return path
                if not second_best and not kept.has(path):
                    second_best = path
        return second_best

    def sessions_of(self, folder: str) -> list[str]:
        """The transcripts in each of pi's directories that stands for this folder or its project."""
        wanted, found = self._repo(folder).id, []
        for name, paths in self.directories():
            same_path = folder in next(filter(None, map(self.of, paths)), [])
            projects = (self._record(path).project for path in paths[:_SPEAKERS])
            if (
                name == pi_name(folder)
                or same_path
                or (wanted and wanted == next(filter(None, projects), ""))
            ):
                found += paths
        return found

    def to_open(self, path: str, here: str) -> str:
        """The folder in which a session goes on when it is chosen in `here`; empty if this node has none."""
        wanted = self._record(path).project
        own = [each for each in self.of(path) if _can_enter(each) and not self._is_other_project(path, each)]
        if not wanted or (own and self._repo(own[0]).id == wanted):
            return own[0] if own else ""
        for repo in map(self._repo, self._places_of(wanted, here)):
            if repo.id == wanted:
                inside = os.path.normpath(os.path.join(repo.root, self._inside(path)))
                return inside if is_under(inside, repo.root) and _can_enter(inside) else repo.root
        return own[0] if own else ""

    def named(self, name: str, paths: Iterable[str]) -> list[str]:
        """The transcripts whose folder or remote has this whole name in it, and the others of their projects.

        A path, such as `.`, also names the repo that it leads to.
        """
        wanted = f"/{name.removeprefix('~').strip('/')}/".casefold()
        projects = {path: self._record(path).project for path in paths}
        by_folder = {path for path in projects if wanted in f"/{self._header(path).cwd}/".casefold()}
        ids = {each for each in projects.values() if wanted in f"/{each}/".casefold()}
        # A clone's own name stands for its project. That of a folder inside it or above it does not.
        tops = {path: f"/{self._record(path).root}/".casefold() for path in by_folder}
        ids.update(projects[path] for path, top in tops.items() if top.endswith(wanted))
        if name.startswith((".", "/", "~")):
            ids.add(self._repo(os.path.expanduser(name)).id)
        return [path for path, remote in projects.items() if path in by_folder or (remote and remote in ids)]

    def directories(self) -> Iterator[tuple[str, list[str]]]:
        """Each of pi's directories, with its transcripts from the last begun to the first."""
        top = os.path.join(self._hive.root, layout.SESSIONS)
        for name in _listing(top):
            names = sorted(
                (each for each in _listing(f"{top}/{name}") if each.endswith(".jsonl")), reverse=True
            )
            yield name, [f"{layout.SESSIONS}/{name}/{each}" for each in names]

    def _last_if_private(self, paths: list[str], kept: Private) -> str | None:
        """If this node last talked in private, no shared session may take the next message."""
        private = next(filter(kept.lists, paths), None)
        if not private or private == paths[0]:
            return private
        written = os.path.getmtime(f"{self._hive.root}/{private}")
        return None if self._talked_since(written, paths) else private

    def _talked_since(self, time: float, paths: list[str]) -> bool:
        """Whether this node added a message to one of these transcripts after `time`.

        A commit alone does not tell: it may come long after its turn, or hold only what pi notes on opening.
        """
        hive = self._hive
        for commit in commits.read(hive, MAIN, f"--max-age={int(time)}"):
            written = set(commit.transcripts).intersection(paths)
            if commit.node == hive.config.node and written:
                added = commits.added_entries(hive, commit.id, written)
                times = (str(entry.get("timestamp")) for entry in added if entry.get("type") == "message")
                if any((dates.seconds(each) or 0) > time for each in times):
                    return True
        return False

    def _places_of(self, wanted: str, here: str) -> Iterator[str]:
        """Where this node may have the project: here, or where any session of it began."""
        yield here
        for _, paths in self.directories():
            for path in paths[:_SPEAKERS]:
                if self._record(path).project == wanted:
                    yield from self.of(path)

    def _began_in(self, path: str, folder: str) -> bool:
        same_path = path.split("/")[1] == pi_name(folder) or folder in self.of(path)
        return same_path and not self._is_other_project(path, folder)

    def _began_in_checkout(self, path: str, folder: str) -> bool:
        root = self._repo(folder).root
        return bool(root) and self._record(path).root == root

    def _is_other_project(self, path: str, folder: str) -> bool:
        """Two nodes may have different repos at one path. On one node, it is the remote that was renamed."""
        theirs, ours = self._record(path).project, self._repo(folder).id
        return bool(theirs and ours) and theirs != ours and self.node(path) != self._hive.config.node

    def _moved_to(self, path: str, folder: str) -> bool:
        """Whether `folder` is this node's counterpart of the one that the session has on another node."""
        repo, (likeliest, *others) = self._repo(folder), self.of(path)
        has_own_worktree = bool(others) and self._repo(likeliest).id == repo.id
        same_part = self._inside(path) == os.path.relpath(folder, repo.root)
        return same_part and not has_own_worktree and self.node(path) != self._hive.config.node

    def _inside(self, path: str) -> str:
        """The session's folder, from the top of its repo."""
        cwd, root = self._header(path).cwd, self._record(path).root
        return os.path.relpath(cwd, root) if is_under(cwd, root) else "."

    def _is_run_by_master(self, path: str) -> bool:
        """Such as a chat bridge's."""
        return self._record(path).program and self.node(path) == self._master

    @cached_property
    def _master(self) -> str:
        return node_name(self._hive.config.get("hive.master") or "master")

    def _guess_home(self, cwd: str) -> str:
        """For a session that recorded none: a home that is in use in the hive, or else a usual one."""
        usual = re.match(_USUAL_HOME, cwd)
        known = [home for home in self._known_homes if home != "/" and is_under(cwd, home)]
        return max([*known, usual[0] if usual else ""], key=len)

    @cached_property
    def _known_homes(self) -> set[str]:
        latest = Past(self._hive, whole=False).latest
        return {os.path.realpath(self._home), *(self._record(path).home for path in latest)}

    @cached_property
    def _past(self) -> Past:
        return Past(self._hive, whole=True)


def pi_name(folder: str) -> str:
    """What pi calls the directory of this folder's sessions."""
    return "--" + re.sub(r"[/\\:]", "-", folder.removeprefix("/")) + "--"


def _can_enter(folder: str) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.X_OK)


def _listing(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []
