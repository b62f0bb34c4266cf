"""A checkout in a few words and hashes, for a transcript; and what to say when its conversation has moved."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import UsageError
from ..sessions import project as projects
from ..sessions import transcripts
from ..sessions.private import Private, is_private
from ..store.hive import Hive
from ..store.locks import job_lock
from . import carry, held
from .private_work import PrivateWork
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
    left_home: Sequence[str] = ()  # of the changed paths, those that carried work lacks


def describe(hive: Hive, folder: str) -> Checkout:
    project = projects.of(folder, hive.root)
    if not project:
        return Checkout(hive.config.node)
    repo = Repo(project.root)
    return _described(hive, repo, PrivateWork(hive, project, repo).without(repo.status()))


def after_answer(hive: Hive, folder: str, transcript: str = "") -> Checkout:
    """Describe the checkout, and carry its work if this node and this session may."""
    project = projects.of(folder, hive.root)
    if not project or Private(hive).has_folder(project.root):
        return describe(hive, folder)
    repo = Repo(project.root)
    with job_lock(hive, carry.LOCK):
        status, private = repo.status(), PrivateWork(hive, project, repo)
        if is_private(hive, folder, transcript or None):
            private.add(status, held.read(hive, project, None).origins)
            return _described(hive, repo, status)
        private.update(status)
        described = _described(hive, repo, private.without(status))
        if not carry.is_on(hive):
            return described
        if not project.id:
            return described._replace(stays="the repo has no remote")
        work = carry.carry(hive, project, repo, status, private, transcripts.session_id(transcript))
    home = {path for path, _ in work.home}
    left_home = [path for path, _ in described.changed if path in home]
    return described._replace(
        carried=work.has_code and not work.problem, stays=work.problem, left_home=left_home
    )


def parse(fields: Any) -> Checkout:
    """A later release may add fields."""
    try:
        there = Checkout(**{key: value for key, value in fields.items() if key in Checkout._fields})
        changed = [(str(path), str(version)) for path, version in there.changed]
        return there._replace(
            branch=str(there.branch),
            commit=str(there.commit),
            changed=changed,
            more=int(there.more),
            left_home=list(map(str, there.left_home)),
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise UsageError("the input is not what `pi-hive checkout --json` printed.") from error


def compare(hive: Hive, folder: str, there: Checkout) -> tuple[Checkout, str]:
    """This checkout, and the message for a conversation that comes from `there`."""
    project, node = projects.of(folder, hive.root), hive.config.node
    repo, here = Repo(project.root) if project else None, describe(hive, folder)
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
    if there.left_home:
        words.append(f"{_named(there.left_home)} stayed on {there.node}.")
    if there.carried and (not repo or _has_something_to_bring(repo, here, there)):
        words.append("Typing `/hive bring` brings that work here.")
    elif there.stays:
        words.append(f"That work stayed on {there.node}: {there.stays}.")
    return here, " ".join(words)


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


def _has_something_to_bring(repo: Repo, here: Checkout, there: Checkout) -> bool:
    carried = ((path, version) for path, version in there.changed if path not in there.left_home)
    is_elsewhere = (here.branch, here.commit) != (there.branch, there.commit)
    return (
        is_elsewhere or bool(there.more) or any(_version(repo, path) != version for path, version in carried)
    )


def _position(checkout: Checkout) -> str:
    branch = f"on branch {checkout.branch}" if checkout.branch else "on no branch"
    return f"{branch} at {checkout.commit[:7]}" if checkout.commit else f"{branch} with no commit"


def _named(paths: Sequence[str], unlisted: int = 0) -> str:
    more = len(paths[MOST_NAMED:]) + unlisted
    return ", ".join(paths[:MOST_NAMED]) + (f" and {more} more" if more else "")
