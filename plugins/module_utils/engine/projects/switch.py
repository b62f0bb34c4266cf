"""Changing a checkout to a planned state, after committing the old one where undo and plain git reach it."""

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import HiveError
from ..sessions.private import literal_rule, short_hash
from ..store import files, history, layout
from ..store.git import pack
from ..store.history import Change
from .plan import Moves
from .repo import BRANCHES, CUT_SHORT, Repo, is_submodule
from .scratch import Scratch, State, is_file
from .work import Taken

STAGING = ".pi-hive-bring"
_IDENTITY = {f"GIT_{role}_{key}": "pi-hive" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


class Record(NamedTuple):
    """One bring or undo. It is stored as a commit whose tree has the files from before it.

    `earlier` is the commit of the bring that an undo would take back once this one is undone or if it is one.
    """

    before: State
    after: State
    moves: Moves
    taken: Taken
    earlier: str
    is_undo: bool = False


def ref_of(repo: Repo) -> str:
    """Not under refs/worktree/, which another worktree's gc does not see."""
    own = "" if repo.git_dir == repo.common_dir else f"-{short_hash(os.path.basename(repo.git_dir))[:7]}"
    return f"refs/pi-hive/before{own}"


def cut_short(repo: Repo) -> str:
    """The commit of the bring that is half made or half undone, if any."""
    return files.text(repo.git_dir, CUT_SHORT).strip()


def last_bring(repo: Repo) -> str:
    """The commit of the bring that an undo takes back, if any."""
    newest = cut_short(repo) or repo.resolve(ref_of(repo)) or ""
    record = read(repo, newest) if newest else None
    return record.earlier if record and record.is_undo else newest


def read(repo: Repo, commit: str) -> Record:
    before, after, *rest = json.loads(repo.run("cat-file", "commit", commit).splitlines()[-1])
    return Record(State(*before), State(*after), *rest)


def switch(repo: Repo, scratch: Scratch, record: Record, ignored: Sequence[str], began: int) -> None:
    """Each file is replaced whole and HEAD moves last, so an undo can take back any part of it.

    `ignored` is what git ignored before, and `began` is when the files were read.
    """
    before, after = record.before, record.after
    staging = f"{repo.root}/{STAGING}"  # not in .git, which may be on another disk
    repo.env |= _IDENTITY
    changes = history.diff(scratch.git, before.files, after.files)
    written = [path for path, change in changes.items() if change.new and not is_submodule(change.new)]
    try:
        files.remove(staging)
        files.replace(f"{staging}/.gitignore", b"*\n", scratch=f"{staging}/.gitignore")
        scratch.git.run("read-tree", after.files)
        scratch.git.run("checkout-index", f"--prefix={staging}/new/", "-z", "--stdin", stdin=pack(written))
        commit = _commit(repo, scratch, record)
        for path in changes:
            with suppress(FileNotFoundError, NotADirectoryError):
                if began < os.lstat(f"{repo.root}/{path}").st_ctime_ns <= time.time_ns():
                    raise HiveError(f"{path} changed just now, so nothing was done. Run the command again.")
        to_undo = last_bring(repo) if record.is_undo else commit
        files.replace(f"{repo.git_dir}/{CUT_SHORT}", to_undo.encode(), durable=True)
        repo.run("update-ref", "--create-reflog", "-m", "pi-hive bring", ref_of(repo), commit)
        _stage(repo, record, changes)
        _replace_files(repo.root, f"{staging}/new", changes)
    finally:
        files.remove(staging)
    repo.run("update-index", "-q", "--refresh", ok=(0, 1))
    _move_branches(repo, record)
    if ignored and any(os.path.basename(path) == ".gitignore" for path in changes):
        _keep_ignored(repo, ignored)
    files.remove(f"{repo.git_dir}/{CUT_SHORT}")


def _commit(repo: Repo, scratch: Scratch, record: Record) -> str:
    """Its parents keep all that it names, and every earlier record, from git's garbage collection."""
    git, before, after = scratch.git, record.before, record.after
    git.env |= _IDENTITY
    trees = {
        "What was staged": before.staged,
        "Staged afterwards": after.staged,
        "Files afterwards": after.files,
    }
    parents = [
        repo.resolve(ref_of(repo)),
        before.head,
        after.head,
        *(old for old, _ in record.moves.values()),
    ]
    parents += [history.commit(git, tree, [], subject) for subject, tree in trees.items()]
    subject = f"The checkout before pi-hive bring{' --undo' if record.is_undo else ''}"
    commit = history.commit(git, before.files, dict.fromkeys(parents), f"{subject}\n\n{json.dumps(record)}")
    scratch.keep_objects(repo)
    return commit


def _stage(repo: Repo, record: Record, changed: Iterable[str]) -> None:
    """A file outside a sparse checkout is staged anew, or git would overlook its change."""
    before, after = record.before.staged, record.after.staged
    absent = {path for path in changed if not os.path.lexists(f"{repo.root}/{path}")}
    staged = history.entries(repo, after) if absent and "core.sparsecheckout" in repo.config else {}
    hidden = {path: staged[path] for path in absent & staged.keys()}
    history.stage(repo, hidden | {path: new for path, (_, new) in history.diff(repo, before, after).items()})


def _replace_files(root: str, staging: str, changes: Mapping[str, Change]) -> None:
    for path, (old, new) in changes.items():
        if (not new or is_submodule(new)) and not is_submodule(old) and is_file(root, path):
            os.unlink(f"{root}/{path}")
            with suppress(OSError):  # as git does, it leaves the current folder
                for folder in reversed(layout.parents(path)):
                    if f"{root}/{folder}" != os.getcwd():
                        os.rmdir(f"{root}/{folder}")
    for path, (_, new) in changes.items():
        if new and (blocker := files.obstacle(root, path)):
            raise HiveError(f"{blocker} is in the way of {path}. Move it.")
        if is_submodule(new):
            os.makedirs(f"{root}/{path}", exist_ok=True)
        elif new:
            _replace_file(f"{staging}/{path}", f"{root}/{path}")


def _replace_file(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isdir(target) and not os.path.islink(target):
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    elif os.path.isfile(target) and not os.path.islink(source) and not os.stat(target).st_mode & 0o077:
        os.chmod(source, os.stat(source).st_mode & 0o700)  # it was kept from other users
    os.replace(source, target)


def _move_branches(repo: Repo, record: Record) -> None:
    after, reason = record.after, ("-m", "pi-hive bring")
    for branch, (old, new) in record.moves.items():
        if new and new != old:
            repo.run("update-ref", *reason, BRANCHES + branch, new, old)
    if after.branch:
        repo.run("symbolic-ref", *reason, "HEAD", BRANCHES + after.branch)
    else:
        repo.run("update-ref", *reason, "--no-deref", "HEAD", after.head)
    for branch, (old, new) in record.moves.items():
        if old and not new:
            repo.run("update-ref", "-d", BRANCHES + branch, old)
            repo.succeeds("config", "--remove-section", f"branch.{branch}")


def _keep_ignored(repo: Repo, before: Sequence[str]) -> None:
    """What was ignored here stays ignored, whatever became of its rule on another node."""
    paths = [path.rstrip("/") for path in before if os.path.lexists(f"{repo.root}/{path}")]
    if rules := [literal_rule(path) for path in sorted(set(paths) - repo.ignored(paths))]:
        os.makedirs(f"{repo.common_dir}/info", exist_ok=True)
        with open(f"{repo.common_dir}/info/exclude", "ab") as file:
            file.write(os.fsencode("\n".join(["", "# Ignored before pi-hive bring", *rules, ""])))
