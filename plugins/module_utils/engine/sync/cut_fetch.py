"""Carrying on with a fetch that was cut off. git itself would start again, and leave what it had written.

What arrived whole is kept, and the remote is asked for the rest. No ref moves until a fetch has ended,
so if any step here fails, an ordinary fetch is still right.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..errors import OFFLINE, BusyError, GitError, HiveError
from ..store import cut_pack, files, locks
from ..store.git import Git
from ..store.hive import Hive
from .preflight import unfinished_packs
from .remote import CUT_FETCH, CutFetch, Remote, RemoteError

IDS_AT_ONCE = 10_000  # they must fit on a command line


def carry_on(remote: Remote) -> str | None:
    """Returns the remote's main, as a fetch does."""
    hive = remote.hive
    _unmark_shallow(hive, CUT_FETCH.read(hive).tip)  # a killed run leaves the mark
    _keep_what_arrived(hive)
    theirs = None
    try:
        if tip := CUT_FETCH.read(hive).tip:
            theirs = _fetch_the_rest(remote, tip)
    except RemoteError as error:
        if error.outcome == OFFLINE:
            raise
    except GitError:
        pass
    # A remote may not serve objects by id, and after a forgetting it no longer has them.
    theirs = theirs or remote.fetch_main()
    CUT_FETCH.write(hive, CutFetch())
    return theirs


def _keep_what_arrived(hive: Hive) -> None:
    """A repack writes its pack under the same kind of name, so it must not be running."""
    with suppress(BusyError), locks.packing(hive.git, timeout=0):
        for path in sorted(unfinished_packs(hive.git_dir), key=os.path.getsize, reverse=True):
            with suppress(FileNotFoundError):  # a git that was run by hand has finished with it
                if _take_in(hive, path) or not locks.is_open(path):
                    os.unlink(path)


def _take_in(hive: Hive, path: str) -> bool:
    """False for what a repack left, and for a fetch that was cut before its first file."""
    with open(path, "rb") as file:
        first = cut_pack.first_commit(file)
        is_new = first and not hive.git.succeeds("cat-file", "-e", first)
        tip = first if is_new else CUT_FETCH.read(hive).tip
        if not tip or not (whole := cut_pack.whole_part(file)).has_files:
            return False
        CUT_FETCH.write(hive, CutFetch(tip))
        with suppress(HiveError):  # it is damaged, or the disk has no room for both copies
            cut_pack.store(hive.git, file, whole)
    return True


def _fetch_the_rest(remote: Remote, tip: str) -> str | None:
    git, unfetched = remote.hive.git, (tip, "--not", "--all")
    if not _missing(git, "--filter=blob:none", *unfetched):
        _fetch_by_id(remote, _missing(git, *unfetched))
        return remote.fetch_main(f"--negotiation-tip={tip}", "--negotiation-tip=refs/*")
    # To ask for an old folder by id would bring all its files again. But a shallow clone is sent its
    # history without the files that it has.
    _fetch_by_id(remote, _missing(git, f"{tip}^{{tree}}"))
    with _as_shallow(remote.hive, tip):
        return remote.fetch_main("--unshallow")


def _missing(git: Git, *revisions: str) -> list[str]:
    rows = git.text("rev-list", "--objects", "--quiet", "--missing=print", *revisions, "--").split()
    return [row.removeprefix("?") for row in rows]


def _fetch_by_id(remote: Remote, ids: list[str]) -> None:
    for start in range(0, len(ids), IDS_AT_ONCE):
        remote.fetch_objects(ids[start : start + IDS_AT_ONCE])


@contextmanager
def _as_shallow(hive: Hive, tip: str) -> Iterator[None]:
    _write_shallow(hive, {*_read_shallow(hive), tip})
    try:
        yield
    finally:
        _unmark_shallow(hive, tip)


def _unmark_shallow(hive: Hive, tip: str) -> None:
    if tip in (commits := _read_shallow(hive)):
        _write_shallow(hive, commits - {tip})


def _read_shallow(hive: Hive) -> set[str]:
    return set(files.text(hive.git_dir, "shallow").split())


def _write_shallow(hive: Hive, commits: set[str]) -> None:
    """Even an empty file would make the repo shallow."""
    path = os.path.join(hive.git_dir, "shallow")
    if commits:
        files.replace(path, "".join(f"{commit}\n" for commit in sorted(commits)).encode())
    else:
        os.unlink(path)
