"""Deleting what git keeps beside the history of its refs: unreachable objects, reflogs and leftovers."""

from __future__ import annotations

import os
import shutil
from glob import escape, glob

from ..store.git import Git

STASH_LOG = "logs/refs/stash"  # it is the list of stashes
_LEFTOVERS = (
    *("*_HEAD", "*MSG", "AUTO_MERGE", "MERGE_RR", "fast_import_crash_*", "gc.log", "info/refs"),
    *("rr-cache", "damaged", "lost-found", "objects/info/commit-graph*", "objects/pack/multi-pack-index*"),
    *(
        "objects/*incoming-*",
        "objects/tmp_*",
        "objects/*/tmp_*",
        "objects/pack/.tmp-*",
        "objects/pack/*.keep",
    ),
)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        os.unlink(path)


def drop_reflogs(git: Git) -> None:
    for folder, _, names in os.walk(f"{git.git_dir}/logs", topdown=False):
        for name in names:
            if f"{folder}/{name}" != f"{git.git_dir}/{STASH_LOG}":
                os.unlink(f"{folder}/{name}")
        if not os.listdir(folder):
            os.rmdir(folder)


def repack(git: Git, *options: str) -> None:
    """Copy what is reachable out of the packs that also hold something else. Other packs stay as they are."""
    listing = ("--objects", "--no-object-names", "--all", "--reflog", "--indexed-objects")
    reachable = set(git.run("rev-list", *listing).split())
    packs, clean = (
        [pack for pack in _matching(git, "objects/pack/*.pack") if os.path.exists(_index(pack))],
        [],
    )
    for pack in packs:
        with open(_index(pack), "rb") as index:
            rows = git.run("show-index", stdin=index.read()).splitlines()
        if all(row.split()[1] in reachable for row in rows):
            clean.append(f"--keep-pack={os.path.basename(pack)}")
    if len(clean) < len(packs):
        git.run(
            "repack", "-a", "-n", "-q", "--window-memory=256m", "--no-write-bitmap-index", *clean, *options
        )


def purge(git: Git) -> None:
    """The caller holds `locks.packing`, and keeps other writers away."""
    drop_reflogs(git)
    unindexed = [pack for pack in _matching(git, "objects/pack/*.pack") if not os.path.exists(_index(pack))]
    for path in _matching(git, *_LEFTOVERS) + unindexed:
        remove(path)
    repack(git, "-d")
    git.run("prune", "--expire=now")


def _matching(git: Git, *patterns: str) -> list[str]:
    return [path for pattern in patterns for path in glob(f"{escape(git.git_dir)}/{pattern}")]


def _index(pack: str) -> str:
    return pack.removesuffix(".pack") + ".idx"
