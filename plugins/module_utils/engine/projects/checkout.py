"""A checkout in a few words and hashes, for a transcript; and how another one differs from it."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..sessions import paused, transcripts
from ..sessions import project as projects
from ..sessions.private import is_private
from ..store import files, layout
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.locks import job_lock
from . import carry
from .gather import MOST_FILE_BYTES, without_private
from .repo import Repo, Status

MOST_LISTED, MOST_NAMED = 100, 8
DELETED, UNREAD = "deleted", "unread"


class Checkout(NamedTuple):
    """Outside a repo and in a paused one, only `node` is set.

    `changed` has the first changed paths, each with a hash. `more` counts the rest.
    """

    node: str
    repo: bool = False
    branch: str = ""
    commit: str = ""
    changed: Sequence[tuple[str, str]] = ()
    more: int = 0
    stays: str = ""  # why the work did not travel
    left_home: Sequence[str] = ()  # of the changed paths, those that carried work lacks


def after_answer(hive: Hive, folder: str, transcript: str = "") -> Checkout:
    """Describe the checkout, and carry its work if this node and this session may."""
    if is_private(hive, folder, transcript or None):
        paused.pause_around(hive, [folder])
    project, unnamed = projects.of(folder, hive.root), Checkout(hive.config.node)
    if not project or carry.is_private(hive, project):
        return unnamed
    with job_lock(hive, carry.LOCK):
        repo = Repo(project)
        status = repo.status()
        if carry.is_on(hive) and project.id:
            work = carry.carry(hive, project, repo, status, transcripts.session_id(transcript))
            described = _described(hive, repo, status, [path for path, _ in work.home])._replace(
                stays=work.problem
            )
        else:
            stays = "the repo has no remote" if carry.is_on(hive) else ""
            described = _described(hive, repo, status)._replace(stays=stays)
    return unnamed if carry.is_private(hive, project) else described  # it may have been paused meanwhile


def compare(hive: Hive, folder: str, noted: dict[str, Any]) -> str:
    """How this checkout differs from the one that a transcript noted. Empty if it does not."""
    there = Checkout(**{key: value for key, value in noted.items() if key in Checkout._fields})
    project = projects.of(folder, hive.root)
    if not there.repo:
        return ""
    if not project:
        differences = [f"{folder} is not in a git repo, so the project needs a `git clone`"]
    elif carry.is_private(hive, project):
        differences = ["the checkout may differ"]
    else:
        repo = Repo(project)
        differences = _differences(repo, _described(hive, repo, repo.status()), there)
    if not differences:
        return ""
    names = [path for path, _ in there.changed]
    changes = f"changes to {_named(names, there.more)}" if names else "no changed files"
    words = [
        f"On {there.node} it was {_position(there)}, with {changes}.",
        f"Here, {'; '.join(differences)}.",
    ]
    if there.left_home:
        words.append(f"{_named(there.left_home)} stayed on {there.node}.")
    if there.stays:
        words.append(f"That work stayed on {there.node}: {there.stays}.")
    return " ".join(words)


def _described(hive: Hive, repo: Repo, status: Status, home: Sequence[str] = ()) -> Checkout:
    changed = without_private(hive, repo, status).changed
    paths = sorted(changed, key=lambda path: (not changed[path].old, path))[:MOST_LISTED]
    versions = [(path, UNREAD if path in home else _version(repo, path)) for path in paths]
    found = Checkout(hive.config.node, True, status.branch, status.head, versions, len(changed) - len(paths))
    return found._replace(left_home=[path for path in paths if path in home])


def _version(repo: Repo, path: str) -> str:
    """The hash of a file of keys would let a weak password be guessed."""
    if not os.path.lexists(f"{repo.root}/{path}"):
        return DELETED
    try:
        found = None if layout.may_hold_keys(path) else files.version(repo.root, path, MOST_FILE_BYTES)
    except OSError:
        return UNREAD
    return blob_id(found.data.replace(b"\r\n", b"\n"))[:8] if found else UNREAD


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
    if other := [path for path in theirs if theirs[path] not in (ours[path], UNREAD) and path not in missing]:
        found.append(f"{_named(other)} {'differs' if len(other) == 1 else 'differ'}")
    if own := [path for path, _ in here.changed if path not in theirs]:
        found.append(f"it has its own changes to {_named(own, here.more)}")
    elif here.more != there.more:
        found.append(f"{len(here.changed) + here.more} files are changed")
    return found


def _position(checkout: Checkout) -> str:
    branch = f"on branch {checkout.branch}" if checkout.branch else "on no branch"
    return f"{branch} at {checkout.commit[:7]}" if checkout.commit else f"{branch} with no commit"


def _named(paths: Sequence[str], unlisted: int = 0) -> str:
    more = len(paths[MOST_NAMED:]) + unlisted
    return ", ".join(paths[:MOST_NAMED]) + (f" and {more} more" if more else "")
