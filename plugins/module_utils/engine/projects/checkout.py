"""A checkout in a few words and hashes, for a transcript; and what to say when its conversation has moved."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import UsageError
from ..sessions import private
from ..sessions import project as projects
from ..store.hive import Hive
from ..store.locks import job_lock
from . import carry
from .repo import Repo, Status
from .screen import MOST_FILE_BYTES, holds_keys

MOST_LISTED, MOST_NAMED = 100, 8
DELETED, UNREAD = "deleted", "unread"


class Checkout(NamedTuple):
    """Outside a repo, only `node` is set. `changed` has the first changed paths, each with a hash.

    `more` counts the rest. `carried` says whether `bring` has something to bring from it.
    """

    node: str
    repo: bool = False
    branch: str = ""
    commit: str = ""
    changed: Sequence[tuple[str, str]] = ()
    more: int = 0
    carried: bool = False
    stays: str = ""  # why the work did not travel


def describe(hive: Hive, folder: str, *, carrying: bool = False, transcript: str | None = None) -> Checkout:
    project = projects.of(folder, hive.root)
    if not project:
        return Checkout(hive.config.node)
    repo = Repo(project.root)
    if not carrying or not carry.is_on(hive) or private.is_private(hive, folder, transcript):
        return _described(hive, repo, _status(hive, repo))
    if not project.id:
        return _described(hive, repo, _status(hive, repo))._replace(stays="the repo has no remote")
    with job_lock(hive, carry.LOCK):
        status = _status(hive, repo)
        work = carry.carry(hive, project, repo, status)
    carried = work.has_code and not work.problem
    return _described(hive, repo, status)._replace(carried=carried, stays=work.problem)


def parse(fields: Any) -> Checkout:
    """A later release may add fields."""
    try:
        there = Checkout(**{key: value for key, value in fields.items() if key in Checkout._fields})
        changed = [(str(path), str(version)) for path, version in there.changed]
        return there._replace(
            branch=str(there.branch), commit=str(there.commit), changed=changed, more=int(there.more)
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise UsageError("the input is not what `pi-hive checkout --json` printed.") from error


def compare(hive: Hive, folder: str, there: Checkout) -> tuple[Checkout, str]:
    """This checkout, and the message for a conversation that comes from `there`."""
    project, node = projects.of(folder, hive.root), hive.config.node
    repo = Repo(project.root) if project else None
    here = _described(hive, repo, _status(hive, repo)) if repo else Checkout(node)
    moved = f"This conversation moved from {there.node} to {node}."
    if not there.repo:
        return here, moved
    differences = _differences(repo, here, there) if repo else [f"{folder} is not in a git repo"]
    if not differences:
        return here, moved
    names = [path for path, _ in there.changed]
    changes = f"changes to {_named(names, there.more)}" if names else "no changed files"
    words = [moved, f"On {there.node} it was {_position(there)}, with {changes}."]
    words.append(f"Here, {'; '.join(differences)}.")
    if not repo:
        words.append("The project needs a `git clone` here.")
    if there.carried:
        words.append("The user can bring that work with `/hive bring`.")
    elif there.stays:
        words.append(f"That work stayed on {there.node}: {there.stays}.")
    return here, " ".join(words)


def _status(hive: Hive, repo: Repo) -> Status:
    """Without what lies in a private folder."""
    status = repo.status()
    folders = {os.path.dirname(path) for path in (*status.changed, *status.ignored)}
    hidden = {each for each in folders if private.is_private(hive, os.path.join(repo.root, each), None)}
    if private.is_private(hive, repo.root, None):
        return status  # the description stays in a private transcript
    return status._replace(
        changed={
            path: change for path, change in status.changed.items() if os.path.dirname(path) not in hidden
        },
        ignored=[path for path in status.ignored if os.path.dirname(path) not in hidden],
    )


def _described(hive: Hive, repo: Repo, status: Status) -> Checkout:
    paths = sorted(status.changed, key=lambda path: (not status.changed[path].tracked, path))
    changed = [(path, _version(repo, path)) for path in paths[:MOST_LISTED]]
    return Checkout(hive.config.node, True, status.branch, status.head, changed, len(paths) - len(changed))


def _version(repo: Repo, path: str) -> str:
    """The hash of a file of keys would let a weak password be guessed."""
    try:
        size = os.lstat(os.path.join(repo.root, path)).st_size
        if size > MOST_FILE_BYTES:
            return f"{size} bytes"
        found = None if holds_keys(path) else repo.on_disk(path)
    except (FileNotFoundError, NotADirectoryError):
        return DELETED
    except OSError:
        return UNREAD
    return found.blob[:8] if found else UNREAD


def _differences(repo: Repo, here: Checkout, there: Checkout) -> list[str]:
    found = []
    if (here.branch, here.commit) != (there.branch, there.commit):
        lacking = there.commit and not repo.has(there.commit)
        found.append(
            f"it is {_position(here)}" + (f", and lacks commit {there.commit[:7]}" if lacking else "")
        )
    theirs = dict(there.changed)
    ours = {path: _version(repo, path) for path in theirs}
    if missing := [path for path in theirs if ours[path] == DELETED != theirs[path]]:
        found.append(f"{_named(missing)} {'is' if len(missing) == 1 else 'are'} missing")
    if other := [path for path in theirs if ours[path] not in (theirs[path], DELETED)]:
        found.append(f"{_named(other)} {'differs' if len(other) == 1 else 'differ'}")
    if own := [path for path, _ in here.changed if path not in theirs]:
        found.append(f"it has its own changes to {_named(own, here.more)}")
    elif here.more != there.more:
        found.append(f"{len(here.changed) + here.more} files are changed")
    return found


def _position(checkout: Checkout) -> str:
    branch = f"on branch {checkout.branch}" if checkout.branch else "on no branch"
    return f"{branch} at {checkout.commit[:7]}" if checkout.commit else f"{branch} with no commit"


def _named(paths: list[str], unlisted: int = 0) -> str:
    more = len(paths[MOST_NAMED:]) + unlisted
    return ", ".join(paths[:MOST_NAMED]) + (f" and {more} more" if more else "")
