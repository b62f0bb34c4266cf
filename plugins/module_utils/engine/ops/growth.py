"""Repacking what a repo has just gained, at a cost that does not depend on the size or age of the hive.

Each sync of a transcript stores it whole. `git repack` would make deltas of those versions too, but it first
walks all of history. Here objects are only moved from some files into one, and none is dropped.
"""

import os
from contextlib import suppress
from typing import NamedTuple

from ..errors import HiveError
from ..store import locks
from ..store.git import Git
from ..store.hive import MEGABYTE, Hive
from ..sync import repair
from ..sync.preflight import unfinished_packs

LEAST_GROWTH = 16 * MEGABYTE  # less can wait for the upkeep
# A file is repacked once the smaller ones together are this many times its size: by the third new version
# of a transcript. The repo then stays under twice the transcript, and a large pack is seldom rewritten.
OUTWEIGHED = 2.5
LARGE_FILE = 2 * MEGABYTE
LOOSE_NAME = 38  # an id, less the two digits that name its folder


class _File(NamedTuple):
    """A pack, or a loose object."""

    size: int
    path: str


def repack_grown(hive: Hive, *, wait: bool) -> None:
    """This node's repo, and the remote where this user may. Without `wait`, in the background."""
    grown = [path for path in (repair.own_remote(hive), hive.git_dir) if path and _outweighed(path)]
    if not grown or (not wait and os.fork()):
        return
    try:
        if not wait:
            _detach()
        for path in grown:
            repack(path)
    finally:
        if not wait:
            os._exit(0)


def repack(git_dir: str) -> None:
    """A failure is left to the upkeep, which meets it too, and repairs or reports it."""
    repair.as_owner(git_dir, lambda: _repack(Git(git_dir)))


def _detach() -> None:
    """The caller reads our output to its end."""
    os.setsid()
    os.nice(10)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)


def _outweighed(git_dir: str) -> list[_File]:
    """The files that are worth joining, largest first."""
    found = sorted(_files(git_dir), reverse=True)
    smaller = sum(file.size for file in found)
    for index, file in enumerate(found):
        smaller -= file.size
        if smaller > max(LEAST_GROWTH, OUTWEIGHED * file.size):
            return found[index:]
    return []


def _files(git_dir: str) -> list[_File]:
    found: list[_File] = []
    with suppress(OSError):  # another repack is moving them
        for folder in os.listdir(f"{git_dir}/objects"):
            if folder == "pack" or len(folder) == 2:
                names = os.listdir(f"{git_dir}/objects/{folder}")
                paths = (f"{folder}/{name}" for name in names if _is_settled(name, names))
                found += [_File(os.path.getsize(f"{git_dir}/objects/{path}"), path) for path in paths]
    return found


def _is_settled(name: str, beside: list[str]) -> bool:
    """A pack with no index is still being written, and one with a .keep belongs to a fetch."""
    stem, _, suffix = name.partition(".")
    if suffix == "pack":
        return f"{stem}.idx" in beside and f"{stem}.keep" not in beside
    return len(name) == LOOSE_NAME


def _repack(git: Git) -> None:
    with locks.packing(git, timeout=0):
        if not (joined := _outweighed(git.git_dir)):
            return
        packs = [os.path.basename(file.path).removesuffix(".pack") for file in joined if _is_pack(file)]
        ids = {file.path.replace("/", "") for file in joined if not _is_pack(file)}
        folder = f"{git.git_dir}/objects/pack"
        for pack in packs:
            with open(f"{folder}/{pack}.idx", "rb") as index:
                ids.update(row.split()[1] for row in git.text("show-index", stdin=index.read()).splitlines())
        # The newest version of a large transcript will soon be a delta itself, so it is packed in haste.
        hasty = any(file.size > LARGE_FILE and not _is_pack(file) for file in joined)
        written = _write_pack(git, ids, *(["--compression=1"] if hasty else []))
        for name in sorted(os.listdir(folder)):  # so each index goes before its pack
            if name.partition(".")[0] in set(packs) - written or name.startswith("multi-pack-index"):
                os.unlink(f"{folder}/{name}")
        git.run("prune-packed")


def _is_pack(file: _File) -> bool:
    return file.path.startswith("pack/")


def _write_pack(git: Git, ids: set[str], *options: str) -> set[str]:
    """Returns the names of the packs that it wrote. git finds the versions of a file by their path."""
    recent = git.run("rev-list", "--objects", "--all", f"--max-count={len(ids)}").split(b"\n")
    named = [row for row in recent if row[:40].decode() in ids]
    listing = b"\n".join([*named, *(each.encode() for each in sorted(ids)), b""])  # git skips a repeat
    earlier = unfinished_packs(git.git_dir)
    try:
        options += ("-q", "--delta-base-offset", "--window-memory=256m", "--threads=1")
        sums = git.text("pack-objects", *options, "objects/pack/pack", stdin=listing)
    except HiveError:
        for path in set(unfinished_packs(git.git_dir)).difference(earlier):  # or a full disk would stay full
            if not locks.is_open(path):
                os.unlink(path)
        raise
    return {f"pack-{each}" for each in sums.split()}
