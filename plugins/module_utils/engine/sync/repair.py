"""Mending a damaged .git from the working files and the remote. No working file is touched."""

from __future__ import annotations

import re
import zlib
from contextlib import suppress
from pathlib import Path

from ..store import history
from ..store.git import Git
from ..store.hive import Hive
from .remote import Remote, RemoteError

_REFLOG_DEPTH = 20


def repair(hive: Hive, remote: Remote) -> None:
    git, git_dir = hive.git, Path(hive.git_dir)
    hive.blobs.close()
    drop_damaged(git)
    tips = _recent_tips(hive)
    (git_dir / "index").unlink(missing_ok=True)
    _keep_intact(git, history.REMOTE_MAIN, [git.resolve(history.REMOTE_MAIN)])
    if not is_intact(git, tips[0] if tips else None):
        # Most missing objects are on the remote. Fetch asks for them only while no ref claims to have them.
        _keep_intact(git, history.MAIN, tips)
        with suppress(RemoteError):
            remote.fetch()
    # Commits that stay lost were never pushed; what they held is in the working files.
    _keep_intact(git, history.MAIN, tips)
    git.run("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", "--all")
    git.run("read-tree", git.resolve("HEAD") or history.EMPTY_TREE)
    if not is_intact(git, hive.note("advance").get("to")):
        hive.save_note("advance", {})
    if not is_intact(git, hive.note("vetted").get("tip")):
        hive.save_note("vetted", {})


def drop_damaged(git: Git) -> bool:
    """Move unreadable objects and refs to damaged/, so that git writes them again. True if there were any."""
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
    damaged = [path for path in git_dir.glob("objects/??/" + "?" * 38) if not _inflates(path)]
    for index in git_dir.glob("objects/pack/pack-*.idx"):
        if not git.succeeds("verify-pack", str(index)):
            damaged += index.parent.glob(f"{index.stem}.*")
    _set_aside(git_dir, damaged)
    refs = [path for path in git_dir.glob("refs/**/*") if path.is_file() and path.suffix != ".lock"]
    broken = [path for path in refs if not _points_somewhere(git, path)]
    _set_aside(git_dir, broken)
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
        Path(git.git_dir, "logs", ref).unlink(missing_ok=True)


def _recent_tips(hive: Hive) -> list[str | None]:
    """Where main has been, newest first. Not the remote's tip: the files may not have reached it."""
    log = Path(hive.git_dir, "logs", history.MAIN)
    logged = re.findall(rb"(?m)^[0-9a-f]{40} ([0-9a-f]{40}) ", log.read_bytes() if log.exists() else b"")
    tips = [*(tip.decode() for tip in reversed(logged[-_REFLOG_DEPTH:])), hive.note("vetted").get("tip")]
    current = hive.git.resolve(history.MAIN)  # from packed-refs, and stale, if the ref's own file was lost
    return list(dict.fromkeys(filter(None, [*tips, current] if current in tips else [current, *tips])))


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
