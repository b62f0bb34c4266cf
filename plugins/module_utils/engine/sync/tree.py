"""Moving the working tree to another commit, keeping whatever is written meanwhile.

HEAD always names what the working files grew from, so it moves last. A path that cannot be written is
parked: sync remembers what it last held, leaves it out of snapshots, and tries it again on each run.
"""

import errno
import os
import shlex
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from .. import progress
from ..errors import HiveError, KilledError
from ..secrets.masks import Masks
from ..store import files, history, layout
from ..store.files import Version
from ..store.git import blob_id, pack, unpack
from ..store.history import Change, Entry
from ..store.hive import Hive
from ..store.notes import State
from ..store.notices import Notice, some
from . import accidents, safe_replace, stale_saves, stay_home
from .hooks import features
from .reconcile import Side, read_version, reconcile
from .report import SyncReport
from .safe_replace import Swaps

Rewrite = Callable[[str, Callable[[bytes | None], bytes | None]], None]


MANY = 100
PATH_ERRORS = (OSError, MemoryError, RecursionError, KilledError)


def reason_to_hold(error: Exception) -> str:
    """Trouble with one path holds that path back. A full disk ends the run."""
    if not isinstance(error, OSError):
        return "there was not enough memory for it; every sync tries again"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error
    return error.strerror or str(error)


def refuse_held(held: Iterable[Notice], paths: Container[str]) -> None:
    for item in held:
        if item.path in paths:
            raise HiveError(f"{item.path} has changes that are held back and would be lost. Move it first.")


class _Advance(NamedTuple):
    """An update of the tree that is under way."""

    from_: str = ""
    to: str = ""


class _Parked(NamedTuple):
    """The mode and blob that each parked path last held."""

    paths: Mapping[str, Sequence[str] | None]


ADVANCE = State("advance", _Advance())
_PARKED = State(
    "parked", _Parked({"": None})
)  # no path is empty, so this tells a lost note from an empty one


def park(hive: Hive, paths: Mapping[str, Entry | None]) -> None:
    """Have the next update of the tree take these files as grown from these entries, whatever HEAD says."""
    _PARKED.write(hive, _Parked({**paths, **_PARKED.read(hive).paths}))


def parked_paths(hive: Hive) -> set[str]:
    return set(_PARKED.read(hive).paths) - {""}


class _WaitsError(Exception):
    """A feature wants to try the new content first."""


class Tree:
    def __init__(self, hive: Hive, head: str | None, report: SyncReport) -> None:
        self.hive, self.head, self.report = hive, head, report
        self.masks = Masks(hive)
        self.swaps = Swaps(hive, self.masks)
        self.deliberate: set[str] = set()  # files that were wiped or deleted at the user's word
        self.new_copies: list[str] = []  # the losers that were set aside since the last scan
        self.parked = self._read_parked()
        self.waiting: dict[str, Change] = {}  # the paths that the last update parked for a feature
        self._released: Container[str] = ()

    def rebuild_index(self) -> None:
        """Only the index tells a deleted file from one that a sparse checkout hides, so both return."""
        root, tracked = self.hive.root, history.entries(self.hive.git, self.head)
        missing = sorted(path for path in tracked if not os.path.lexists(os.path.join(root, path)))
        park(self.hive, dict.fromkeys(missing))
        self.parked = self._read_parked()
        self.hive.git.run("read-tree", self.head or history.EMPTY_TREE)
        if missing:
            self.report.tell(
                "repaired", f"Sync put back {some(missing, 10)}, missing when git's index was lost."
            )

    def resume(self, *, retry_parked: bool = True) -> None:
        """Finish what an earlier run left undone."""
        note = ADVANCE.read(self.hive)
        if note.to and note.from_ == (self.head or ""):
            self.advance(note.to)
        elif note.to:
            ADVANCE.write(self.hive, _Advance())
        if self.head and self.parked and retry_parked:
            self.advance(self.head)
        self.collect_late_writes()

    def advance(self, target: str) -> None:
        git = self.hive.git
        changes, self.parked = history.diff(git, self.head, target), self._read_parked()
        named = self.parked if len(self.parked) < MANY else ()  # more would not fit on a command line
        wanted = history.entries(git, target, *named) if self.parked else {}
        work = {**changes, **{path: Change(base, wanted.get(path)) for path, base in self.parked.items()}}
        step = f"{self.head}..{target}" if changes else ""
        done = self.swaps.done(step) if step else set()
        self.waiting = {}
        ADVANCE.write(self.hive, _Advance(self.head or "", target))
        # Deletions first: they may free a name that a folder needs.
        paths = sorted(work, key=lambda path: bool(work[path].new))
        with stay_home.keeping_ignored(self.hive, paths, self.report):
            for path in progress.counting("Updating files", paths):
                self._update_or_park(path, work[path], step, path in done)
        self.save_parked()
        stale_saves.note_arrivals(self.hive, {path: work[path] for path in work.keys() - self.parked.keys()})
        history.stage(git, {path: change.new for path, change in work.items()})
        if hidden := [path for path in self.parked if work[path].new]:
            # So that a commit made by hand does not undo the change that could not be written.
            git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=pack(hidden))
        self.move_head(target)
        ADVANCE.write(self.hive, _Advance())
        if len(work) > MANY:  # or the next run pays for reading them all
            git.run("update-index", "-q", "--refresh", ok=(0, 1))

    def preview(self, path: str) -> Version | None:
        """What `release` would leave at a waiting path. An edit made here meanwhile is merged in."""
        old, new = self.waiting[path]
        return reconcile(self.hive, path, old, files.version(self.hive.root, path), new).kept

    def release(self, paths: Container[str]) -> None:
        """Update these waiting paths."""
        self._released = paths
        self.resume()
        self._released = ()

    def withdraw(self, earlier: Mapping[str, Entry | None]) -> None:
        """Give files their earlier content on this node alone, and park them. An edited file stays."""
        committed = history.entries(self.hive.git, self.head, *earlier) if earlier else {}
        for path, entry in earlier.items():
            summary = files.summary(self.hive.root, path)
            if (Entry(summary.mode, summary.blob) if summary else None) == committed.get(path) != entry:
                self.parked[path] = entry
                self.save_parked()
                self.swaps.replace(path, summary, entry)

    def keeps_home(self, path: str) -> bool:
        return any(feature.keeps_home(self, path) for feature in features(self.hive))

    def save_parked(self) -> None:
        _PARKED.write(self.hive, _Parked(self.parked))

    def move_head(self, commit: str) -> None:
        self.hive.git.run("update-ref", "-m", "pi-hive", "HEAD", commit, self.head or "")
        self.head = commit

    def collect_late_writes(self) -> None:
        for path, base, late in self.swaps.late_writes():
            try:
                current = files.version(self.hive.root, path)
                self.settle(
                    path, current, *reconcile(self.hive, path, base, late, current, report=self.report)
                )
            except PATH_ERRORS as error:
                reason_to_hold(error)
                self._set_aside(path, late)

    def rewrite(self, path: str, change: Callable[[bytes | None], bytes | None]) -> None:
        """Replace a file's content with `change` of it. None stands for no file."""
        seen = files.version(self.hive.root, path)
        if seen and seen.mode == layout.LINK:
            raise HiveError(f"{path} is a symbolic link. Replace it with a plain file.")
        committed = history.entries(self.hive.git, self.head, path).get(path)
        # An accidental deletion must not turn into a file that holds only the new words.
        old = read_version(self.hive, committed) if not seen else None
        if seen:
            old, loser = stale_saves.merged(self.hive, path, seen, committed, self.report)
            if loser:
                self._set_aside(path, loser)
        data = change(self.masks.unmask(old.data, path) if old else None)
        new = None if data is None else Version(old.mode if old else layout.FILE, data)
        self._settle_deliberately(path, seen, new)

    def put(self, versions: Mapping[str, Version | None]) -> None:
        """Overwrite files whose content is committed. None deletes."""
        refuse_held(self.report.held.values(), versions)
        if replaced := self.waiting.keys() & versions.keys():  # or the user's choice would never be committed
            history.stage(self.hive.git, {path: self.waiting[path].new for path in replaced})
            self.parked = {path: old for path, old in self.parked.items() if path not in replaced}
            self.save_parked()
        for path, version in versions.items():
            safe_replace.check_unused(self.hive.root, path)
            self._settle_deliberately(path, files.version(self.hive.root, path), version)

    def _settle_deliberately(self, path: str, seen: Version | None, new: Version | None) -> None:
        if new:
            new = new._replace(data=self.masks.unmask(new.data, path))
            stale_saves.note_written(self.hive, path, new.data)
        is_loss = accidents.is_wiped(path, seen.data, new.data) if seen and new else bool(seen)
        if is_loss and layout.original(path) == path:
            self.deliberate.add(path)
        self.settle(path, seen, new)

    def _update_or_park(self, path: str, change: Change, step: str, done: bool) -> None:
        try:
            if not done:
                self._update(path, change, step)
        except _WaitsError:
            self.parked[path], self.waiting[path] = change.old, change
        except stay_home.OwnLinkError as error:
            self.report.hold(path, reason_to_hold(error), harmless=True)
            self.parked[path] = None
        except stay_home.DanglingLinkError as error:
            self.report.hold_link(path, reason_to_hold(error))
            self.parked[path] = change.old
        except PATH_ERRORS as error:
            self.report.hold(path, f"it could not be updated: {reason_to_hold(error)}")
            self.parked[path] = change.old
        else:
            if path in self.parked:
                del self.parked[path]
                self.report.held.pop(path, None)
            if path not in self.report.held:
                stay_home.name_oversize(self.hive, self.report, [path])

    def _update(self, path: str, change: Change, step: str) -> None:
        hive, (old, new) = self.hive, change
        entry = new or old
        if not entry or layout.refusal(path, entry.mode):
            return
        summary = files.summary(hive.root, path)
        found = Entry(summary.mode, summary.blob) if summary else None
        if found == new:
            return
        stay_home.check_link(hive, path, found, new, parked=path in self.parked and found != old)
        if path not in self._released and any(feature.waits(hive, path) for feature in features(hive)):
            raise _WaitsError
        safe_replace.check_unused(hive.root, path)
        if found == old and not (found and self.masks.of(path)):
            self.swaps.replace(path, summary, new, step)
        else:
            if not old and hive.git.ignored([path]):
                raise OSError(errno.EEXIST, "an ignored file of this node is in the way; move it")
            seen = files.version(hive.root, path, hive.config.size_limit(path))
            if seen and not new and layout.is_memory(path) and self.masks.hide(seen.data, path) != seen.data:
                problem = (
                    f"Another node deleted or moved {path}, which held a secret that only this node has."
                )
                remedy = f"If you miss it, run `pi-hive restore {shlex.quote(path)}` here."
                self.report.tell("masked", problem, remedy)
            base, theirs = (self._unmasked(path, side, seen) for side in change)
            self.settle(path, seen, *reconcile(hive, path, base, seen, theirs, report=self.report), step=step)
        self.report.updated.add(path)

    def _unmasked(self, path: str, entry: Entry | None, seen: Version | None) -> Side:
        """A committed version as this node's file would hold it, for comparing it with that file."""
        if not self.masks.of(path) or not (version := read_version(self.hive, entry)):
            return entry
        self.masks.recognise(seen.data if seen else b"", path, version.data)
        return version._replace(data=self.masks.unmask(version.data, path))

    def settle(
        self,
        path: str,
        seen: Version | None,
        kept: Version | None,
        loser: Version | None = None,
        step: str = "",
    ) -> None:
        """Give the path, which held `seen`, to `kept`. A loser goes under conflicts/."""
        if loser:
            self._set_aside(path, loser)
        if kept != seen:
            self.swaps.replace(path, seen, kept, step)

    def _set_aside(self, path: str, loser: Version) -> None:
        copy = layout.conflict_copy(path, self.hive.config.node, blob_id(loser.data))
        self.settle(copy, files.version(self.hive.root, copy), loser)
        self.report.conflicts.add(path)
        self.new_copies.append(copy)
        if held := self.report.held.pop(path, None):
            self.report.hold(copy, held.reason, harmless=held.harmless)

    def _read_parked(self) -> dict[str, Entry | None]:
        note = _PARKED.read(self.hive)
        if note == _PARKED.empty:
            rows = unpack(self.hive.git.run("ls-files", "-t", "-z"))
            note = _Parked(dict.fromkeys(row[2:] for row in rows if row[0] == "S"))
            _PARKED.write(self.hive, note)
        return {path: Entry(*base) if base else None for path, base in note.paths.items()}
