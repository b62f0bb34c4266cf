"""Repair a damaged .git, and the bare repo where it is on this machine. No working file is touched."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ..errors import HiveError
from ..store import files, history, locks
from ..store.git import CHUNK, Git
from ..store.hive import Hive
from ..store.notes import Cache
from .commits import CHECKED
from .remote import Remote, RemoteError
from .tree import ADVANCE

if TYPE_CHECKING:
    from pathlib import Path

_REFLOG_DEPTH = 20
DAMAGED_CONFIG = "config.damaged"
_IN_EVERY_CONFIG = "core.repositoryFormatVersion"


class _Config(NamedTuple):
    text: str = ""


_CONFIG = Cache("config", _Config())


def repair_node(hive: Hive, remote: Remote) -> None:
    git = hive.git
    hive.blobs.close()
    drop_damaged(git)
    tips = _recent_tips(hive)
    with suppress(FileNotFoundError):
        os.unlink(f"{hive.git_dir}/index")
    _keep_intact(git, history.REMOTE_MAIN, [git.resolve(history.REMOTE_MAIN)])
    if not is_intact(git, tips[0] if tips else None):
        # Most missing objects are on the remote. Fetch asks for them only while no ref claims to have them.
        _keep_intact(git, history.MAIN, tips)
        with suppress(RemoteError):
            remote.fetch()
    # Commits that stay lost were never pushed; what they held is in the working files.
    _keep_intact(git, history.MAIN, tips)
    git.run("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", "--all")
    if not is_intact(git, ADVANCE.read(hive).to):
        ADVANCE.write(hive, ADVANCE.empty)
    if not is_intact(git, CHECKED.read(hive).tip):
        CHECKED.write(hive, CHECKED.empty)


def drop_damaged(git: Git) -> bool:
    """Move unreadable objects and refs to damaged/, so that git writes them again. True if there were any."""
    from pathlib import Path  # every sync imports this module, and few repair anything

    git_dir = Path(git.git_dir)
    for folder in ("objects", "refs"):
        (git_dir / folder).mkdir(exist_ok=True)
    head = git_dir / "HEAD"
    if not head.exists() or not re.match(rb"ref: refs/|[0-9a-f]{40}", head.read_bytes()):
        head.write_text(f"ref: {history.MAIN}\n")
    packed = git_dir / "packed-refs"
    if packed.exists() and not re.fullmatch(rb"((#|\^?[0-9a-f]{40}).*\n)*", packed.read_bytes()):
        _set_aside(git_dir, [packed])
    git.run("rev-parse", "--git-dir")  # if git cannot run here at all, everything would look damaged
    if (tables := git_dir / "reftable").is_dir() and not git.succeeds("symbolic-ref", "HEAD"):
        _set_aside(git_dir, list(tables.iterdir()))
        git.run("symbolic-ref", "HEAD", history.MAIN)
    damaged = [path for path in git_dir.glob("objects/??/" + "?" * 38) if not _inflates(path)]
    for index in git_dir.glob("objects/pack/pack-*.idx"):
        if not (_matches_checksum(index) and _matches_checksum(index.with_suffix(".pack"))):
            damaged += index.parent.glob(f"{index.stem}.*")
    _set_aside(git_dir, damaged)
    refs = [path for path in git_dir.glob("refs/**/*") if path.is_file() and path.suffix != ".lock"]
    broken = [path for path in refs if not tables.is_dir() and not _points_somewhere(git, path)]
    _set_aside(git_dir, broken)
    # Packed refs and reftables have no file of their own.
    listed = (
        row.split() for row in git.text("for-each-ref", "--format=%(objectname) %(refname)").splitlines()
    )
    dangling = [ref for target, ref in listed if damaged and not git.succeeds("cat-file", "-e", target)]
    for ref in dangling:
        git.run("update-ref", "-d", ref)
    return bool(damaged or broken)


def _set_aside(git_dir: Path, paths: list[Path]) -> None:
    for path in paths:
        kept = git_dir / "damaged" / path.relative_to(git_dir)
        kept.parent.mkdir(parents=True, exist_ok=True)
        path.replace(kept)


def _points_somewhere(git: Git, ref: Path) -> bool:
    target = re.match(rb"ref: |[0-9a-f]{40}", ref.read_bytes())
    return bool(target and (target[0] == b"ref: " or git.succeeds("cat-file", "-e", target[0].decode())))


def is_intact(git: Git, tip: str | None) -> bool:
    return bool(tip and git.succeeds("rev-list", "--quiet", "--objects", tip, "--"))


def _keep_intact(git: Git, ref: str, tips: list[str | None]) -> None:
    """Point `ref` at the first of `tips` whose history is whole, or delete it."""
    if tip := next((tip for tip in tips if is_intact(git, tip)), None):
        git.run("update-ref", "-m", "pi-hive: repair", ref, tip)
    else:
        git.run("update-ref", "-d", ref)
        with suppress(FileNotFoundError):
            os.unlink(f"{git.git_dir}/logs/{ref}")


def _recent_tips(hive: Hive) -> list[str | None]:
    """Where main has been, newest first. Not the remote's tip: the files may not have reached it."""
    log = files.read(hive.git_dir, f"logs/{history.MAIN}") or b""
    logged = re.findall(rb"(?m)^[0-9a-f]{40} ([0-9a-f]{40}) ", log)
    tips = [*(tip.decode() for tip in reversed(logged[-_REFLOG_DEPTH:])), CHECKED.read(hive).tip]
    current = hive.git.resolve(history.MAIN)  # from packed-refs, and stale, if the ref's own file was lost
    return list(dict.fromkeys(filter(None, [*tips, current] if current in tips else [current, *tips])))


def _matches_checksum(path: Path) -> bool:
    """A pack and its index each end in the SHA-1 of the rest. git's own check can fail for lack of memory."""
    import hashlib

    digest = hashlib.sha1(usedforsecurity=False)
    try:
        with path.open("rb") as file:
            for left in range(path.stat().st_size - digest.digest_size, 0, -CHUNK):
                digest.update(file.read(min(left, CHUNK)))
            return file.read() == digest.digest()
    except FileNotFoundError:  # repacked meanwhile
        return True


def _inflates(path: Path) -> bool:
    inflater = zlib.decompressobj()
    try:
        with path.open("rb") as file:
            while chunk := file.read(65536):
                inflater.decompress(chunk)
    except zlib.error:
        return False
    except FileNotFoundError:  # packed meanwhile
        return True
    return inflater.eof


def back_up_config(hive: Hive) -> None:
    """Keep a copy of .git/config: neither the tree nor the remote can rebuild it. Needs the sync lock."""
    _CONFIG.write(hive, _Config(os.fsdecode(files.read(hive.git_dir, "config") or b"")))


def restore_config(hive: Hive) -> bool:
    """Replace a config that is missing, empty or unreadable, and say whether that was needed."""
    found = files.read(hive.git_dir, "config") or b""
    spare = os.fsencode(_CONFIG.read(hive).text)
    if spare in (b"", found) or Git(hive.git_dir).succeeds("config", "--file=config", _IN_EVERY_CONFIG):
        return False
    for name, data in ((DAMAGED_CONFIG, found), ("config", spare)):
        files.replace(
            os.path.join(hive.git_dir, name), data, scratch=hive.state_path(f"config.{os.getpid()}")
        )
    return True


def local_remote(hive: Hive) -> str:
    """The remote's path, if it is on this machine."""
    origin = hive.config.origin
    return os.path.realpath(origin) if origin[:1] == "/" and os.path.isdir(f"{origin}/objects") else ""


def own_remote(hive: Hive) -> str:
    """The remote's path, if it is on this machine and this user can act as its owner."""
    path = local_remote(hive)
    return path if path and os.geteuid() in (0, os.stat(path).st_uid) else ""


def as_owner(path: str, work: Callable[[], object]) -> bool:
    """Do `work` in a child with the rights of the repo's owner, and say whether it went well.

    As root it would leave files that the owner cannot change, and would trust the owner's links and config.
    """
    owner = os.stat(path)
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    code = 1
    try:
        if os.geteuid() == 0 and owner.st_uid != 0:
            os.setgroups([])
            os.setgid(owner.st_gid)
            os.setuid(owner.st_uid)
        with suppress(OSError, HiveError):
            work()
            code = 0
    finally:
        os._exit(code)


def unblock_remote(path: str) -> None:
    """On every sync: clear dead locks, and keep HEAD on main in a remote that was made again by hand."""
    head, wanted = os.path.join(path, "HEAD"), f"ref: {history.MAIN}\n"

    def point_head() -> None:
        with open(head, "w", encoding="ascii") as file:
            file.write(wanted)

    with suppress(OSError):  # a remote that this user may not read is left to upkeep
        if locks.lock_files(path):
            as_owner(path, lambda: locks.clear_dead(path))
        with open(head, "rb") as file:
            if file.read() != wanted.encode() and not os.path.isdir(f"{path}/reftable"):
                as_owner(path, point_head)


def repair_remote(path: str) -> None:
    """After a failure: drop what a power cut damaged, and main if that breaks it. The nodes refill it."""

    def work() -> None:
        git = Git(path)
        if drop_damaged(git) and not is_intact(git, history.MAIN):
            git.run("update-ref", "-d", history.MAIN)

    as_owner(path, work)
