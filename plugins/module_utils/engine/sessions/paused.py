"""Which projects a private session may have changed. Their work is not carried until the user says so.

A mark is on a project, on a clone, or on a folder and so on every repo under it. No file is tracked.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ..store import files, layout
from ..store.hive import Hive
from ..store.notes import Folders, State
from ..store.notices import HARMLESS, Notice
from . import held_files
from . import project as projects
from .private import Private, is_under, short_hash
from .project import Project

PAUSED = "paused"
ASKED, RELEASED = "asked", "released"
MOST_FOLDERS_SEARCHED, MOST_MATCHES, LONGEST_PATH = 2000, 200, 4096


class _Marks(NamedTuple):
    """By the hash of what is marked: for each clone's hash, whether the user was asked or has released it."""

    marks: Mapping[str, Mapping[str, str]] = {}


class _Roots(NamedTuple):
    roots: Sequence[str] = ()


_MARKS = State("paused", _Marks())
_ROOTS = Folders("paused", _Roots())  # only to name them


def pause(hive: Hive, folders: Iterable[str]) -> None:
    """Pause each project that holds one of the folders, or lies under it."""
    tops, marks = set(map(os.path.realpath, folders)), _MARKS.read(hive).marks
    # The folder's mark covers them all. One of its own stays with a project that is moved away.
    below = [root for top in tops if marks.get(short_hash(top)) != {} for root in _repos_under(top)]
    pause_around(hive, [*tops, *below])
    _mark(hive, tops)


def pause_around(hive: Hive, folders: Iterable[str]) -> None:
    """Pause each project that holds one of the folders."""
    found = [project for folder in set(folders) if (project := projects.of(folder, hive.root))]
    _mark(hive, [name for project in found for name in (project.id, project.git_dir) if name])
    _remember(hive, found)


def pause_project(hive: Hive, project_id: str) -> None:
    _mark(hive, [projects.canonical(project_id)])


def pause_named(hive: Hive, folder: str, texts: Iterable[str]) -> None:
    """Pause what a tool that runs in `folder` may change, given these arguments."""
    words = {os.path.expanduser(os.path.expandvars(word)) for text in texts for word in _words(text)}
    paths = {folder, *_paths([folder], words)}
    paths |= _paths(filter(os.path.isdir, paths), words)  # after a `cd`
    pause(hive, (path for path in paths if os.path.isdir(path) and (path != "/" or path == folder)))
    pause_around(hive, map(_nearest_folder, paths))


def is_paused(hive: Hive, project: Project) -> bool:
    return any(answer != RELEASED for answer in _answers(hive, project))


def is_in_private_folder(hive: Hive, project: Project) -> bool:
    return any(map(Private(hive).has_folder, projects.worktrees(project)))


def should_ask(hive: Hive, project: Project) -> bool:
    """Whether the user has yet to be asked, since a private session last worked there."""
    return "" in _answers(hive, project) and _could_be_carried(hive, project)


def answer(hive: Hive, project: Project, given: str) -> None:
    """Note that the user was ASKED, or has RELEASED the project."""
    own = map(short_hash, (project.id, project.git_dir))

    def answered(note: _Marks) -> _Marks:
        marks = dict(note.marks)
        for key in _covering(project) & marks.keys():
            marks[key] = {**marks[key], short_hash(project.git_dir): given}
        for key in own if given == RELEASED else ():
            marks.pop(key, None)
        return _Marks(marks)

    _MARKS.change(hive, answered)


def release(hive: Hive, path: str) -> list[str]:
    """Release the project that holds `path`, or else those under it. Returns their folders."""
    top = os.path.realpath(path)
    around = projects.of(_nearest_folder(top), hive.root) if os.path.exists(top) else None
    found = [around] if around else [each for each in listed(hive) if is_under(each.root, top)]
    found = [each for each in found if is_paused(hive, each)]
    for project in found:
        answer(hive, project, RELEASED)
    if not around:
        key = short_hash(top)
        _MARKS.change(hive, lambda note: _Marks({k: v for k, v in note.marks.items() if k != key}))
    return [project.root for project in found]


def listed(hive: Hive) -> list[Project]:
    """The paused projects that would otherwise be carried."""
    found = {projects.of(root, hive.root) for root in _ROOTS.read(hive).roots}
    return sorted(each for each in found if each and _could_be_carried(hive, each) and is_paused(hive, each))


def notices(hive: Hive) -> list[Notice]:
    """For the user alone: told to a model, even the names would travel in its transcript."""
    may_have, has = "a private or forgotten session may have changed it", "a private session changed it"
    return [
        *(_notice("Carrying is paused for {}", each.root, may_have) for each in listed(hive)),
        *(_notice("{} stays on this node", path, has) for path in held_files.listed(hive)),
    ]


def _notice(outcome: str, path: str, reason: str) -> Notice:
    remedy = f"`pi-hive share {shlex.quote(path)}` releases it."
    return Notice(PAUSED, f"{outcome.format(path)}: {reason}.", remedy, HARMLESS, path, reason)


def _could_be_carried(hive: Hive, project: Project) -> bool:
    return (
        hive.config.is_on("hive.carryWork") and bool(project.id) and not is_in_private_folder(hive, project)
    )


def _answers(hive: Hive, project: Project) -> list[str]:
    """One for each mark that covers the project; empty text where the user was not asked."""
    for root in projects.worktrees(project):  # format 2 kept a note for each checkout
        if os.path.exists(old_note := hive.state_path(f"private-work-{short_hash(root)}.json")):
            pause_around(hive, [project.root])
            files.remove(old_note)
    marks = _MARKS.read(hive).marks
    found = [marks[key].get(short_hash(project.git_dir), "") for key in _covering(project) & marks.keys()]
    _remember(hive, [project] if found else [])
    return found


def _covering(project: Project) -> set[str]:
    folders = {folder or "/" for root in projects.worktrees(project) for folder in layout.parents(f"{root}/")}
    return set(map(short_hash, {project.id, project.git_dir, *folders} - {""}))


def _mark(hive: Hive, names: Iterable[str]) -> None:
    new: dict[str, Mapping[str, str]] = {short_hash(name): {} for name in names}
    _MARKS.change(hive, lambda note: _Marks({**note.marks, **new}))


def _remember(hive: Hive, found: list[Project]) -> None:
    if found:
        _ROOTS.change(hive, lambda note: _Roots(sorted({*note.roots, *(each.root for each in found)})))


def _repos_under(top: str) -> Iterator[str]:
    """Nearest first, and only so many folders are looked into."""
    queue = [top]
    for folder in islice(queue, MOST_FOLDERS_SEARCHED):
        if os.path.lexists(os.path.join(folder, ".git")):
            yield folder
            if folder != top:
                continue
        with suppress(OSError), os.scandir(folder) as entries:
            inside = (each for each in entries if each.is_dir(follow_symlinks=False))
            queue += [each.path for each in inside if each.name[0] != "." and each.name != "node_modules"]


def _words(text: str) -> set[str]:
    """All that may be a path: the whole text, its words as a shell splits them, and what stands in quotes."""
    words = {text.removeprefix("@"), *re.findall(r"""[^\s'"`;|&<>()=,:]+""", text)}
    words.update(*re.findall(r"""'([^'\n]*)'|"([^"\n]*)\"""", text))
    with suppress(ValueError):
        words.update(word.rstrip(";") for word in shlex.split(text))
    return {word for word in words if 0 < len(word) < LONGEST_PATH and "\0" not in word}


def _paths(folders: Iterable[str], words: set[str]) -> set[str]:
    """The paths that the words stand for in any of the folders. A bare word counts only if it exists."""
    found = set()
    for folder in list(folders):
        for word in words:
            path = os.path.join(folder, word)
            if "/" in word or os.path.lexists(path):
                found.update(
                    [path, *islice(glob.iglob(os.path.join(glob.escape(folder), word)), MOST_MATCHES)]
                )
    return set(map(os.path.realpath, found))


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return path
