"""The hive's starting files and its list of nodes, and what a node that leaves does with them."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..features import open_hive
from ..results import SyncResult
from ..store import files, fleet, history, layout
from ..store.files import Version
from ..store.git import blob_id
from ..store.history import STARTER
from ..store.locks import sync_lock
from ..sync import by_hand
from . import tree
from .changes import Changes, read, summary, with_block

SKILL = "skills/remember/SKILL.md"


@dataclass(frozen=True)
class Content:
    """The first three are by path. The options of the shared_content module describe them all."""

    starters: Mapping[str, str]
    blocks: Mapping[str, str]
    upgrades: Mapping[str, Collection[str]]
    nodes: Collection[str]
    left: Collection[str]


def ensure(root: Path, content: Content, changes: Changes) -> Iterator[SyncResult]:
    """Yields each sync that shares the changes, so that the caller can stop at one that failed."""
    trial = changes if changes.dry_run else Changes(dry_run=True)
    _missing(root, content, trial)
    _outdated(root, content, trial)
    if changes.dry_run or not trial.made:
        return
    from ..sync.run import Request, sync

    hive, request = open_hive(str(root)), Request(record_engine=False)
    yield sync(hive, request)  # a node that has just joined may have brought files that seem to be missing
    missing = _missing(root, content, changes)
    yield sync(hive, request._replace(message="join: the hive's git rules", starters=missing))
    if outdated := _outdated(root, content, changes):
        versions = {path: Version(layout.FILE, data) for path, data in outdated.items()}
        subject = f"leave: {', '.join(content.left)}" if content.left else f"{STARTER} {', '.join(versions)}"
        yield sync(hive, request._replace(message=subject, versions=versions))


def leave(root: Path, changes: Changes) -> list[str]:
    """Move away what would mislead a pi that has no pi-hive. Returns where each file went."""
    changes.absent(root / layout.EXTENSION)
    if not (root / ".git").is_dir():
        return []
    hive = open_hive(str(root))
    with sync_lock(hive, 3 * hive.config.timeout):  # cron may have started one last sync
        if not changes.dry_run:
            by_hand.uninstall(hive)
        names = [SKILL] if b"pi-hive" in (files.read(hive.root, SKILL) or b"") else []
        if _has_other_instructions(root) and _is_unedited(root, layout.AGENTS):
            names.append(layout.AGENTS)
        listed = {*read(root / tree.LEFT_LIST).splitlines(), *names, SKILL}
        changes.file(root / tree.LEFT_LIST, "".join(f"{name}\n" for name in sorted(listed)))
        moves = {root / name: root / tree.LEFT_FOLDER / name for name in names}
        for file, place in moves.items():
            if changes.needed(file, f"{file}\n", f"{place}\n"):
                _make_room(place)
                os.renames(file, place)
    return [str(place) for place in moves.values()]


def _missing(root: Path, content: Content, changes: Changes) -> dict[str, bytes]:
    """Bring the managed blocks up to date, and return the missing files for a sync to create."""
    wanted = {path: text.encode() for path, text in content.starters.items()}
    if _has_other_instructions(root):
        wanted.pop(layout.AGENTS, None)
    wanted |= {fleet.record_path(node): fleet.record() for node in content.nodes}
    wanted |= _records_of_leavers(content)
    for name, body in content.blocks.items():
        text = with_block(read(root / name), body, str(root / name))
        if (root / name).exists():
            changes.file(root / name, text, via=root / ".git")
        else:
            wanted[name] = text.encode()
    missing = {name: data for name, data in wanted.items() if not os.path.lexists(root / name)}
    for name, data in missing.items():
        changes.needed(root / name, "", summary(data.decode()) or "an empty file\n")
    return missing


def _outdated(root: Path, content: Content, changes: Changes) -> dict[str, bytes]:
    """The new content of files that exist and are pi-hive's to replace."""
    wanted = {path: text.encode() for path, text in content.starters.items() if path in content.upgrades}
    outdated = {
        path: data
        for path, data in (wanted | _records_of_leavers(content)).items()
        if files.read(str(root), path) not in (None, data)
        and (path not in wanted or _is_unedited(root, path, content.upgrades[path]))
    }
    for path, data in outdated.items():
        changes.needed(root / path, read(root / path), data.decode())
    return outdated


def _is_unedited(root: Path, path: str, released: Collection[str] = ()) -> bool:
    """Whether the file is, byte for byte, a starter that a release shipped or that this hive was given."""
    found = files.version(str(root), path)
    if not found or found.mode == layout.LINK:
        return False
    if (blob := blob_id(found.data)) in released:
        return True
    if not (root / ".git").is_dir():  # a dry run before the first real one
        return False
    options = ("--full-history", f"--grep=^{STARTER}", "HEAD")
    commits = history.changes_by_commit(open_hive(str(root)).git, *options, paths=[path])
    return any((new := commit[path].new) and new.blob == blob for commit in commits if path in commit)


def _has_other_instructions(root: Path) -> bool:
    """pi loads these only where there is no AGENTS.md."""
    return any((root / name).is_file() for name in layout.INSTRUCTIONS if name != layout.AGENTS)


def _records_of_leavers(content: Content) -> dict[str, bytes]:
    return {fleet.record_path(node): fleet.record(left=True) for node in content.left}


def _make_room(place: Path) -> None:
    """What an earlier leave put there may be the only copy."""
    if os.path.lexists(place):
        place.rename(f"{place}.{place.lstat().st_mtime_ns}")
