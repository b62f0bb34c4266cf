"""Reading and making commits without touching the working tree."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .git import Git, pack, unpack

MAIN = "refs/heads/main"
REMOTE_MAIN = "refs/remotes/origin/main"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
SUBMODULE = "160000"
OLDEST_FIRST = ("--reverse", "--topo-order")
NO_OBJECT = "0" * 40
STARTER = "starter:"  # opens the subject of a commit that holds nothing but templates


class Entry(NamedTuple):
    mode: str
    blob: str


class Change(NamedTuple):
    old: Entry | None
    new: Entry | None


def entry(mode: str, blob: str) -> Entry | None:
    return None if blob == NO_OBJECT else Entry(mode, blob)


def diff(git: Git, old: str | None, new: str | None, *paths: str) -> dict[str, Change]:
    """Changes by path. None stands for the empty tree."""
    output = git.run(
        "diff-tree", "-r", "-z", "--no-renames", old or EMPTY_TREE, new or EMPTY_TREE, "--", *paths
    )
    return next(_diffs(["", *unpack(output)]))


def entries(git: Git, commit: str | None, *paths: str) -> dict[str, Entry]:
    """The files at or under `paths`."""
    return {path: change.new for path, change in diff(git, None, commit, *paths).items() if change.new}


def changes_by_commit(git: Git, *revisions: str, paths: Iterable[str] = ()) -> Iterator[dict[str, Change]]:
    """What each commit itself changed, newest first. For a merge, that is what differs from every parent."""
    ids = git.run("rev-list", "--topo-order", "--ignore-missing", *revisions, "--", *paths)
    return _diffs(unpack(git.run("diff-tree", "--stdin", "-r", "-z", "-c", "--root", stdin=ids)))


class Commit(NamedTuple):
    """`changes` are against the first parent. None deletes."""

    id: str
    parents: list[str]
    changes: dict[str, Entry | None]


def commits(git: Git, tips: Iterable[str], known: Iterable[str] = ()) -> list[Commit]:
    """The history of `tips` without that of `known`, parents first."""
    wanted = "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in known)]).encode()
    options = ("--topo-order", "--reverse", "--parents", "--ignore-missing", "--stdin")
    rows = [row.split() for row in git.text("rev-list", *options, stdin=wanted).splitlines()]
    pairs = "".join(" ".join(row[:2]) + "\n" for row in rows).encode()
    output = git.run("diff-tree", "--stdin", "-r", "-z", "--root", "--no-renames", "--always", stdin=pairs)
    return [
        Commit(row[0], row[1:], {path: change.new for path, change in changes.items()})
        for row, changes in zip(rows, _diffs(unpack(output)), strict=True)
    ]


def versions(found: Iterable[Commit]) -> list[tuple[str, str]]:
    """Each path and blob that these commits brought in, oldest first."""
    entries = ((path, new) for commit in found for path, new in commit.changes.items())
    return list(dict.fromkeys((path, new.blob) for path, new in entries if new and new.mode != SUBMODULE))


def by_path(found: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    blobs: dict[str, list[str]] = {}
    for path, blob in found:
        blobs.setdefault(path, []).append(blob)
    return blobs


class Logged(NamedTuple):
    """`node` is the author. `files` has what became of each path, where that was asked for."""

    id: str
    time: int
    node: str
    subject: str
    body: str
    files: dict[str, Entry | None]
    added: set[str]


def log(git: Git, *revisions: str, paths: Iterable[str] = (), files: bool = False) -> list[Logged]:
    """Newest first. Merges are left out: they only repeat their parents' changes."""
    options = ("--no-merges", "--full-history", "--ignore-missing", "-z", "--format=/%H %ct %an%n%s%n%b")
    shown = ("--raw", "--root", "--no-abbrev", "--no-renames") if files else ()
    found: list[Logged] = []
    fields = iter(unpack(git.run("log", *options, *shown, *revisions, "--", *paths)))
    for field in fields:
        if field.startswith("/"):
            first, subject, body = field[1:].split("\n", 2)
            commit, seconds, node = first.split(" ", 2)
            found.append(Logged(commit, int(seconds), node, subject, body, {}, set()))
        else:
            _, mode, _, blob, status = field.split()
            found[-1].files[path := next(fields)] = entry(mode, blob)
            if status == "A":
                found[-1].added.add(path)
    return found


def merge_base(git: Git, one: str | None, other: str | None) -> str | None:
    return (git.text("merge-base", one, other, ok=(0, 1)) or None) if one and other else None


def stage(git: Git, changes: Mapping[str, Entry | None], env: Mapping[str, str] | None = None) -> None:
    ordered = sorted(changes.items(), key=lambda item: item[1] is not None)
    rows = (f"{new.mode} {new.blob}\t{path}" if new else f"0 {NO_OBJECT}\t{path}" for path, new in ordered)
    git.run("update-index", "-z", "--index-info", stdin=pack(rows), env=env)


def amend(git: Git, commit: str | None, changes: Mapping[str, Entry | None], scratch: str) -> str:
    """The tree of `commit` with `changes` applied."""
    with suppress(FileNotFoundError):
        os.unlink(scratch + ".lock")
    env = {"GIT_INDEX_FILE": scratch}
    git.run("read-tree", commit or EMPTY_TREE, env=env)
    stage(git, changes, env)
    return git.text("write-tree", env=env)


def commit(
    git: Git, tree: str, parents: Iterable[str | None], message: str, times: Sequence[str] = ()
) -> str:
    """`times` are the author's and the committer's, in epoch seconds."""
    options = [word for parent in parents if parent for word in ("-p", parent)]
    env = {
        f"GIT_{role}_DATE": f"@{time} +0000"
        for role, time in zip(("AUTHOR", "COMMITTER"), times, strict=False)
    }
    return git.text("commit-tree", tree, *options, stdin=message.encode(errors="replace") + b"\n", env=env)


def _diffs(fields: list[str]) -> Iterator[dict[str, Change]]:
    """Parse raw diffs: a commit id, then pairs of ":MODES IDS STATUS" and path, with a colon per parent."""
    at = 0
    while at < len(fields):
        changes, at = {}, at + 1
        while at < len(fields) and fields[at].startswith(":"):
            words = fields[at].lstrip(":").split()
            sides = len(words) // 2
            changes[fields[at + 1]] = Change(
                entry(words[0], words[sides]), entry(words[sides - 1], words[-2])
            )
            at += 2
        yield changes
