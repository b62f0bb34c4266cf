"""Moving a checkout between two states, so that a failure, a kill or a change of mind loses nothing.

Both states are written down in the repo's .git first, with a copy of each file. Every step can then run
twice, and in either direction.
"""

import json
import os
import shutil
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ..errors import HiveError, describe
from ..store import files, history, layout
from ..store.git import pack
from ..store.history import Entry
from .held import Held
from .repo import BRANCHES, Repo, is_submodule

FOLDER = "pi-hive-bring"
BEFORE, AFTER = "before", "after"
_PLAN = "plan.json"


class Side(NamedTuple):
    """`head` is a ref, or a commit if it is detached. An empty id in `refs` is a branch that is not there."""

    head: str
    refs: Mapping[str, str]
    files: Mapping[str, Entry | None]
    staged: Mapping[str, Entry | None]
    held: Held


class Move(NamedTuple):
    """`goal` is BEFORE or AFTER: the side that the checkout is at, or while `pending` on its way to."""

    before: Side
    after: Side
    goal: str = AFTER
    pending: bool = True

    @property
    def target(self) -> Side:
        return self.after if self.goal == AFTER else self.before


def last(repo: Repo) -> Move | None:
    try:
        before, after, goal, pending = json.loads(files.read(_folder(repo), _PLAN) or b"")
    except ValueError:
        return None
    return Move(_side(*before), _side(*after), goal, pending)


def interrupted(repo: Repo) -> Move | None:
    """One that a person has worked on since is theirs, and is left as it is."""
    move = last(repo)
    return move if move and move.pending and not changed_since(repo, move) else None


def changed_since(repo: Repo, move: Move) -> list[str]:
    """The files and branches that are at neither side."""
    before, after = move.before, move.after
    found = [path for path in after.files if not _is_at_a_side(repo, move, path)]
    for ref in after.refs:
        if (repo.resolve(ref) or "") not in (before.refs[ref], after.refs[ref]):
            found.append(f"the branch {ref.removeprefix(BRANCHES)}")
    head = repo.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)) or repo.resolve("HEAD")
    return found + ([] if head in (before.head, after.head) else ["HEAD"])


def prepare(repo: Repo, move: Move, new_files: str) -> None:
    """Write the move down, in place of the last. The folder `new_files` has the content that it brings."""
    folder = _folder(repo)
    fresh = f"{folder}.new"
    shutil.rmtree(fresh, ignore_errors=True)
    for name, side, source in ((BEFORE, move.before, repo.root), (AFTER, move.after, new_files)):
        for path, entry in side.files.items():
            if entry:
                _copy(os.path.join(source, path), os.path.join(fresh, name, path))
    _record(fresh, move)
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(folder, _PLAN))  # first, so that no plan is ever without its files
    shutil.rmtree(folder, ignore_errors=True)
    os.rename(fresh, folder)


def run(repo: Repo, move: Move, arrived: Callable[[Held], None]) -> None:
    """Go to the move's goal. If a step fails, go back."""
    if os.path.exists(lock := f"{repo.git_dir}/index.lock"):
        raise HiveError(f"another git is at work here. Wait for it, or delete {lock} if there is none.")
    with _uninterrupted():
        try:
            _go(repo, move, arrived)
        except (HiveError, OSError) as error:
            _go(repo, move._replace(goal=BEFORE if move.goal == AFTER else AFTER), arrived)
            raise HiveError(f"the checkout is as it was, because a step failed: {describe(error)}") from error


def _go(repo: Repo, move: Move, arrived: Callable[[Held], None]) -> None:
    side = move.target
    _record(_folder(repo), move._replace(pending=True))
    # Deletions first: they may free a name that a folder needs.
    for path, entry in sorted(side.files.items(), key=lambda item: bool(item[1])):
        if repo.on_disk(path) != entry and _is_at_a_side(repo, move, path):
            _place(repo, os.path.join(_folder(repo), move.goal, path) if entry else "", path)
    _make_submodule_folders(repo, move)
    history.stage(repo, side.staged)
    # Without this, a file that only this node ignores would count as deleted on the way back.
    untracked = [path for path, entry in side.files.items() if entry and not side.staged[path]]
    if move.goal == AFTER and (ignored := repo.ignored(untracked)):
        options = ("--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
        repo.run("add", *options, stdin=pack(ignored))
    _move_refs(repo, side)
    repo.run("update-index", "-q", "--refresh", ok=(0, 1))
    arrived(side.held)
    _record(_folder(repo), move._replace(pending=False))


def _make_submodule_folders(repo: Repo, move: Move) -> None:
    """git takes a submodule with no folder for deleted. A folder that has content stays."""
    for path, wanted in move.target.staged.items():
        folder = os.path.join(repo.root, path)
        if is_submodule(wanted):
            os.makedirs(folder, exist_ok=True)
        elif is_submodule(move.before.staged[path]) or is_submodule(move.after.staged[path]):
            with suppress(OSError):
                os.rmdir(folder)


def _move_refs(repo: Repo, side: Side) -> None:
    why = ("-m", "pi-hive bring")
    for ref, commit in side.refs.items():
        if (now := repo.resolve(ref) or "") != commit:
            repo.run("update-ref", *why, *((ref, commit, now) if commit else ("-d", ref, now)))
    if side.head.startswith(BRANCHES):
        repo.run("symbolic-ref", *why, "HEAD", side.head)
    else:
        repo.run("update-ref", *why, "--no-deref", "HEAD", side.head)


def _place(repo: Repo, source: str, path: str) -> None:
    """With no `source`, delete."""
    target = os.path.join(repo.root, path)
    if not source:
        os.unlink(target)
        for folder in (os.path.join(repo.root, each) for each in reversed(layout.parents(path))):
            with suppress(OSError):
                if folder != os.getcwd():  # pi runs there
                    os.rmdir(folder)
        return
    if blocker := files.obstacle(repo.root, path):
        raise HiveError(f"{blocker} stands where {path} needs a folder.")
    if not os.path.islink(target):
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    staged = os.path.join(_folder(repo), "staged")
    with suppress(FileNotFoundError):
        os.unlink(staged)
    _copy(source, staged)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.stat(os.path.dirname(target)).st_dev != os.lstat(staged).st_dev:  # a worktree on another disk
        staged = shutil.move(staged, f"{target}.pi-hive")
    os.replace(staged, target)


def _copy(source: str, target: str) -> None:
    """With a new time, so that build tools see the change."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    shutil.copy(source, target, follow_symlinks=False)


def _is_at_a_side(repo: Repo, move: Move, path: str) -> bool:
    """By content, since some disks keep no mode."""
    now, *sides = (
        each and each.blob for each in (repo.on_disk(path), move.before.files[path], move.after.files[path])
    )
    return now in sides


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _record(folder: str, move: Move) -> None:
    files.replace(os.path.join(folder, _PLAN), json.dumps(move).encode(), durable=True)


def _side(head: str, refs: dict[str, str], on_disk: Any, index: Any, held: Any) -> Side:
    def entries(rows: dict[str, list[str] | None]) -> dict[str, Entry | None]:
        return {path: Entry(*row) if row else None for path, row in rows.items()}

    return Side(head, refs, entries(on_disk), entries(index), Held(*held))


def _folder(repo: Repo) -> str:
    return os.path.join(repo.git_dir, FOLDER)
