"""The quick checks at the start of every sync: locks, refs, disk space and git's local rules."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from ..errors import BusyError, GitError, HiveError
from ..store import attributes, files, history, layout, locks
from ..store.hive import Hive

LEAST_ROOM = 2**20  # not zero: a git that ran out of room deletes its temporary files
_BY_HAND = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_LOCKS_NEEDED = ("index.lock", "HEAD.lock", "main.lock", "tables.list.lock")
_NEWEST_FOLDERS = 12


class Refs(NamedTuple):
    head: str | None
    main: str | None
    published: str | None
    on_main: bool


def merge_by_hand(kind: str) -> HiveError:
    return HiveError(
        f"a {kind} begun by hand is unfinished, so sync leaves the tree alone. See `git status`."
    )


def unfinished(hive: Hive) -> str:
    """The kind of git operation that somebody is in the middle of; empty if none."""
    return next((kind for name, kind in _BY_HAND.items() if os.path.exists(f"{hive.git_dir}/{name}")), "")


def write_rules(hive: Hive) -> None:
    """git's attributes, and the rules that stand in while .gitignore lacks the hive's block."""
    attributes.write(hive)
    joined = layout.BLOCK_BEGIN.encode() in (files.read(hive.root, ".gitignore") or b"")
    ignore = b"" if joined else "".join(f"{rule}\n" for rule in layout.IGNORE_WHILE_JOINING).encode()
    if files.read(hive.state_dir, "exclude") != ignore:
        files.replace(hive.state_path("exclude"), ignore)


def clear_locks(hive: Hive, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while True:
        live = locks.clear_dead(hive.git_dir, hive.root)
        lock = next((lock for lock in live if os.path.basename(lock) in _LOCKS_NEEDED), None)
        if not lock:
            return
        if time.monotonic() > deadline:
            raise BusyError(f"process {live[lock]} holds {lock}. Sync again when it has finished.")
        time.sleep(0.1)


def is_out_of_room(hive: Hive) -> bool:
    """git does not always say why a write failed. Some file systems report no size at all."""
    disk = os.statvfs(hive.git_dir)
    return disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < LEAST_ROOM


def drop_unfinished_packs(hive: Hive) -> None:
    """A fetch that is cut off or runs out of room leaves what it wrote, and git never uses that again.

    A repack, or a git that was run by hand, writes under the same kind of name.
    """
    if paths := unfinished_packs(hive.git_dir):
        with suppress(BusyError, FileNotFoundError), locks.packing(hive.git, timeout=0):
            for path in paths:
                if not locks.is_open(path):
                    os.unlink(path)


def unfinished_packs(git_dir: str) -> list[str]:
    """What git is writing, or was when it was stopped."""
    folder = f"{git_dir}/objects/pack"
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [f"{folder}/{name}" for name in names if name.startswith("tmp_")]


def read_refs(hive: Hive) -> Refs:
    """Raises GitError on the marks of a power cut, which git itself may pass over in silence."""
    if hive.config.get("extensions.objectFormat") not in ("", "sha1"):
        raise HiveError("this repo uses SHA-256, and the hive SHA-1. Move .git away and rerun site.yml.")
    form = "--format=%(refname) %(objectname) %(objecttype) %(HEAD)"
    listing = hive.git.text("for-each-ref", form, history.MAIN, history.REMOTE_MAIN)
    refs = {name: fields for name, *fields in map(str.split, listing.splitlines())}
    for name in {history.MAIN, history.REMOTE_MAIN} - refs.keys():
        if any(os.path.isfile(os.path.join(hive.git_dir, folder, name)) for folder in ("", "logs")):
            raise GitError(f"{name} is damaged")
    if _has_empty_object(hive.git_dir):
        raise GitError("an object file is empty")
    main, published = (
        refs[name][0] if name in refs else None for name in (history.MAIN, history.REMOTE_MAIN)
    )
    on_main = "*" in refs.get(history.MAIN, ())
    return Refs(main if on_main else hive.git.resolve("HEAD"), main, published, on_main)


def _has_empty_object(git_dir: str) -> bool:
    """Looks only where objects were written last; upkeep reads them all."""
    with suppress(FileNotFoundError):  # upkeep may be packing them away
        folders = [folder for folder in os.scandir(f"{git_dir}/objects") if len(folder.name) == 2]
        for folder in sorted(folders, key=lambda folder: -folder.stat().st_mtime)[:_NEWEST_FOLDERS]:
            if any(len(file.name) == 38 and not file.stat().st_size for file in list(os.scandir(folder))):
                return True
    return False
