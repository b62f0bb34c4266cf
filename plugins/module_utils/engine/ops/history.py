"""Bringing back an earlier version as a new change."""

from typing import NamedTuple

from ..errors import HiveError, UsageError
from ..markdown import semantic
from ..memory import tidy
from ..results import SyncResult
from ..secrets.masks import Masks
from ..store import dates, files, history, layout
from ..store.hive import Hive
from ..sync.reconcile import read_version
from ..sync.report import SyncReport
from ..sync.run import Request, sync
from ..sync.tree import refuse_held
from .status import uncommitted

RESTORE = "restore:"
CATCH_UP_SECONDS = 5
CHANGES_SEARCHED = 100
RETRACTING = ("session:", "checkpoint:", tidy.SUBJECT)


def retracted(hive: Hive, commit: str) -> tuple[str, ...]:
    lines = semantic.removed(semantic_at(hive, f"{commit}^"), semantic_at(hive, commit))
    return tuple(files.encode(line).decode(errors="replace") for line in lines)


def semantic_at(hive: Hive, commit: str) -> str:
    """Empty if the commit, or the file in it, does not exist."""
    data = hive.git.run("cat-file", "blob", f"{commit}:{layout.SEMANTIC}", ok=(0, 128))
    return files.decode(Masks(hive).unmask(data, layout.SEMANTIC))


class Restored(NamedTuple):
    """`paths` changed to what they were in the commit `source`."""

    source: str
    paths: tuple[str, ...]
    sync: SyncResult


def restore(hive: Hive, path: str, at: str | None) -> Restored:
    """Files added to a folder since then stay, unless this undoes the restore that added them.

    So do facts added to semantic memory, where a retraction is being undone.
    """
    git = hive.git
    edited = any(path in (".", changed, *layout.parents(changed)) for changed in uncommitted(hive))
    before_edit, named = git.resolve("HEAD"), _named(hive, at) if at is not None else None
    caught_up = sync(hive, Request(timeout=CATCH_UP_SECONDS, quiet=True))
    refuse_held(caught_up.held, [path])
    last, _, subject = git.text("log", "-1", "--format=%H %s", "HEAD", "--", path).partition(" ")
    if not last:
        raise HiveError(f"the hive has never held {path}. `pi-hive log` lists what it has.")
    if path == layout.SEMANTIC and (retraction := _retraction(hive, named)):
        return _bring_back(hive, *retraction)
    source = _source(hive, path, named) if named else before_edit if edited else git.resolve(f"{last}^")
    undoing = not named and not edited and subject.startswith(RESTORE)
    if not source or not (undoing or history.entries(git, source, path)):
        raise HiveError(
            f"{path} did not exist {f'at {at}' if at else 'before its last change'}. See `pi-hive log`."
        )
    versions = {
        name: read_version(hive, new)
        for name, (_, new) in history.diff(git, "HEAD", source, path).items()
        if (not layout.refusal(name, new.mode) if new else undoing)
    }
    hive.blobs.close()
    if not undoing and (version := versions.get(layout.SEMANTIC)) and _has_retraction(hive, source):
        old, current = semantic_at(hive, source), files.text(hive.root, layout.SEMANTIC)
        kept = tidy.merged(semantic.without_lost(old, current), old, current, SyncReport(hive))
        versions[layout.SEMANTIC] = version._replace(data=files.encode(kept))
    if not versions:
        return Restored(source, (), caught_up)
    message = f"{RESTORE} {' '.join(path.split())} from {source[:12]}"
    deletions_first = dict(sorted(versions.items(), key=lambda item: item[1] is not None))
    return Restored(
        source,
        tuple(versions),
        sync(hive, Request(versions=deletions_first, message=message, allow_deletes=undoing)),
    )


def _has_retraction(hive: Hive, since: str) -> bool:
    changes = history.log(hive.git, "HEAD", f"^{since}", paths=[layout.SEMANTIC])
    return any(each.subject.startswith(RETRACTING) and retracted(hive, each.id) for each in changes)


def _retraction(hive: Hive, named: str | float | None) -> tuple[str, str] | None:
    """The id and subject of the retraction to undo: the one named, or one with only additions after it."""
    if isinstance(named, float):
        return None
    revisions = (f"{named}^!" if named else "HEAD", f"-{CHANGES_SEARCHED}")
    for commit, _, _, subject, *_ in history.log(hive.git, *revisions, paths=[layout.SEMANTIC]):
        if subject.startswith((RESTORE, tidy.SUBJECT)) or retracted(hive, commit):
            return (commit, subject) if subject.startswith(RETRACTING) else None
    return None


def _bring_back(hive: Hive, commit: str, subject: str) -> Restored:
    """A close keeps the facts that it added. A tidy is undone whole, or reworded facts would be doubled."""
    source = hive.git.text("rev-parse", f"{commit}^")
    before, after = semantic_at(hive, source), semantic_at(hive, commit)
    changed = []

    def restored(data: bytes | None) -> bytes:
        current = files.decode(data)
        base = after if subject.startswith(tidy.SUBJECT) else semantic.without_lost(before, after, current)
        text = tidy.merged(base, before, current, SyncReport(hive))
        changed.extend([layout.SEMANTIC] if text != current else [])
        return files.encode(text)

    message = f"{RESTORE} {layout.SEMANTIC} from {source[:12]}"
    synced = sync(hive, Request(message=message, edit=lambda rewrite: rewrite(layout.SEMANTIC, restored)))
    return Restored(source, tuple(changed), synced)


def _named(hive: Hive, at: str) -> str | float:
    """A commit, or a time in epoch seconds. A day stands for its end."""
    if span := dates.parse(at):
        return float(span.last)
    if not at.startswith("-") and (commit := hive.git.resolve(f"{at}^{{commit}}")):
        return commit
    raise UsageError(f"--at {at!r} is no time or commit. Use an id from `pi-hive log`, or {dates.FORMS}.")


def _source(hive: Hive, path: str, named: str | float) -> str:
    if isinstance(named, str):
        return named
    return hive.git.text("rev-list", "-1", f"--min-age={max(0, int(named))}", "HEAD", "--", path)
