"""The hourly job: repack each repo whole, drop what nothing refers to, and bring the caches up to date."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import FAILED, BusyError, GitError, HiveError, describe
from ..projects import carry
from ..search import index
from ..sessions.commits import Past
from ..store import fleet, locks, notes
from ..store.git import Git
from ..store.hive import Hive
from ..sync import repair, textmerge
from ..sync.remote import Remote
from . import growth

MOST_PACKS = 40
MOST_LOOSE = 1000
MOST_WASTE = 0.1  # of the largest pack


class Upkeep(NamedTuple):
    """Sizes of the object store, in bytes."""

    path: str
    before: int
    after: int


def upkeep(hive: Hive) -> list[Upkeep]:
    """Holds no sync lock while it packs, so that a session can start or close meanwhile."""
    os.nice(10)
    try:
        done = [_upkeep_node(hive)]
        if remote := repair.own_remote(hive):
            done.append(upkeep_bare(remote))
        fleet.summarise(hive)
        Past(hive, whole=True)  # brings its note up to date
        with suppress(BusyError), locks.sync_lock(hive, 0):
            textmerge.read_resolutions(hive)
        index.refresh(hive)
        carry.drop_finished(hive)
    except Exception as error:
        notes.UPKEEP.record(hive, FAILED, describe(error), good=False)
        raise
    notes.UPKEEP.record(hive, "ok", "", good=True)
    return done


def upkeep_bare(path: str, *, only_growth: bool = False) -> Upkeep:
    if not os.path.isdir(os.path.join(path, "objects")):
        raise HiveError(f"{path} is not a bare repo.")
    repair.unblock_remote(path)
    before = Git(path).size()
    if only_growth:
        growth.repack(path)
    elif not repair.as_owner(path, lambda: _repack(Git(path))):
        repair.repair_remote(path)
        if not repair.as_owner(path, lambda: _repack(Git(path))):
            raise HiveError(f"{path} could not be repacked. Check its disk space and file ownership.")
    return Upkeep(path, before, Git(path).size())


def _upkeep_node(hive: Hive) -> Upkeep:
    before = hive.git.size()
    try:
        _repack(hive.git)
    except GitError:
        with locks.sync_lock(hive, hive.config.timeout):
            repair.repair_node(hive, Remote(hive, hive.config.timeout))
        _repack(hive.git)
    return Upkeep(hive.git_dir, before, hive.git.size())


def _repack(git: Git) -> None:
    counts = git.object_counts()
    largest = max((pack.stat().st_size for pack in Path(git.git_dir).glob("objects/pack/*.pack")), default=0)
    waste = git.size() - largest
    if waste > MOST_WASTE * largest or counts["packs"] > MOST_PACKS or counts["count"] > MOST_LOOSE:
        # A sync in progress has objects that nothing refers to yet, so young ones stay.
        options = ("-A", "-d", "-q", "--unpack-unreachable=1.day.ago", "--window-memory=256m", "--threads=1")
        with locks.packing(git):
            git.run("repack", *options, "--no-write-bitmap-index")
            git.run("prune", "--expire=1.day.ago")
