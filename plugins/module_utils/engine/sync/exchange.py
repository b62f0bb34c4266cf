"""Bringing this node and the remote to the same commit. Commits are merged away from the working tree."""

import os
import time
from functools import cached_property

from ..errors import OFFLINE, KilledError
from ..store import fleet, git_messages, history, layout, notices
from ..store.history import STARTER, Change, Entry
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice
from . import stay_home
from .hooks import features
from .reconcile import read_version, reconcile, write_version
from .remote import Remote, RemoteError
from .report import SyncReport
from .tree import Tree, park

LOCKED_SECONDS = 3  # another node's push holds the remote's lock for far less
BUSY_TIMEOUTS = 4


def exchange(tree: Tree, remote: Remote, published: str | None) -> None:
    """What was fetched reaches the tree even if the push then fails."""
    for feature in features(tree.hive):
        feature.before_push(tree, published)
    attempt = _Exchange(tree, remote, published)
    try:
        attempt.run()
    except RemoteError:
        attempt.apply()
        raise
    attempt.apply()


def mergeable(tree: Tree, remote: Remote, theirs: str) -> str:
    """What to merge of a commit that was fetched."""
    for feature in features(tree.hive) if theirs != tree.head else ():
        theirs = feature.after_fetch(tree, remote, theirs)
    return theirs


class _Exchange:
    def __init__(self, tree: Tree, remote: Remote, published: str | None) -> None:
        self.tree, self.remote = tree, remote
        self.tip, self.theirs = tree.head, published
        self.started = self.moved = time.monotonic()

    def run(self) -> None:
        """The first call is likely to be the only one: a push if there is news here, else a fetch."""
        if self.tip and self.theirs not in (None, self.tip):
            error = self._push()
            if not error:
                return
            if error.outcome == OFFLINE and not git_messages.is_race(error.output):
                raise error
        self._fetch()
        while error := self._push():
            self._back_off(error)
            self._fetch()

    def apply(self) -> None:
        if self.tip and self.tip != self.tree.head:
            self.tree.advance(self.tip)

    def _fetch(self) -> None:
        theirs, tree = self.remote.fetch(), self.tree
        if theirs:
            self.tip = None  # it may be about to go with the old history
            theirs = mergeable(tree, self.remote, theirs)
        if theirs != self.theirs:
            self.theirs, self.moved = theirs, time.monotonic()
        self.tip = merge(tree.hive, tree.head, theirs, tree.report) if theirs else tree.head

    def _push(self) -> RemoteError | None:
        if self.tip and self.tip != self.theirs:
            try:
                self.remote.push(self.tip)
            except RemoteError as error:
                return error
            self.tree.report.pushed = True
        return None

    def _back_off(self, error: RemoteError) -> None:
        now = time.monotonic()
        stuck = git_messages.is_locked(error.output) and now - self.moved > LOCKED_SECONDS
        if stuck or not git_messages.is_race(error.output):
            raise error
        if now - self.started > BUSY_TIMEOUTS * self.remote.timeout:
            raise RemoteError(OFFLINE, "other nodes kept pushing first; the next sync tries again", "")
        time.sleep(os.urandom(1)[0] / 255 * min(2, 0.1 + (now - self.started) / 2))


def merge(hive: Hive, ours: str | None, theirs: str, report: SyncReport) -> str:
    """A commit that holds both. Where they clash, `theirs` keeps the path."""
    base = history.merge_base(hive.git, ours, theirs) if ours != theirs else theirs
    if ours and base == theirs:
        return ours
    return _Merge(hive, base, ours, theirs, report).commit()


class _Merge:
    """Applies their changes to our tree, so that nothing enters it unexamined."""

    def __init__(
        self, hive: Hive, base: str | None, ours: str | None, theirs: str, report: SyncReport
    ) -> None:
        self.hive, self.report = hive, report
        self.base, self.ours, self.theirs = base, ours, theirs
        self.mine = history.diff(hive.git, base, ours) if ours != base else {}
        self.changes: dict[str, Entry | None] = {}

    def commit(self) -> str:
        git = self.hive.git
        incoming = history.diff(git, self.base, self.theirs)
        if layout.FORMAT in incoming and (mark := read_version(self.hive, incoming[layout.FORMAT].new)):
            fleet.check_format(mark.data)
        welcome = self._welcome(incoming)
        if self.ours == self.base and welcome == incoming:
            return self.theirs
        for path, (old, new) in welcome.items():
            mine = self.mine[path].new if path in self.mine else old
            if mine != new:
                self.changes[path] = new if mine == old else self._both_changed(path, old, mine, new)
        self._clear_the_way({path for path, (_, new) in welcome.items() if new})
        tree = history.amend(git, self.ours, self.changes, self.hive.state_path("index"))
        return history.commit(git, tree, (self.ours, self.theirs), f"merge: on {self.hive.config.node}")

    def _welcome(self, incoming: dict[str, Change]) -> dict[str, Change]:
        refused = set()
        for path, (_, new) in incoming.items():
            if new and (reason := layout.refusal(path, new.mode)):
                problem = f"Sync took {path[:200]} off main, where it does not belong: {reason}."
                notices.happened(self.hive, Notice("taken-off", problem, "", HARMLESS, path[:200], reason))
                refused.add(path)
        # A link that takes the place of a folder also deletes what was in it.
        welcome = (path for path in incoming if refused.isdisjoint([path, *layout.parents(path)]))
        return {path: incoming[path] for path in welcome} if refused else incoming

    def _both_changed(
        self, path: str, old: Entry | None, mine: Entry | None, new: Entry | None
    ) -> Entry | None:
        if path.startswith(layout.NODES + "/"):
            return new  # a node corrects its own record at its next sync
        if not old and path not in layout.RULE_FILES and {mine, new} & self._starters:
            return new if mine in self._starters else mine
        if self._is_own_link(path, mine) and new and new.mode == layout.LINK:
            return new  # and the update of the tree leaves this node's link alone
        try:
            kept, loser = reconcile(
                self.hive, path, old, mine, new, joining=self.base is None, report=self.report
            )
            merged = write_version(self.hive, kept) if kept else None
        except (MemoryError, RecursionError, KilledError):
            park(self.hive, {path: old})  # the working file keeps our side, and merges when it can
            return new
        if loser and mine:
            self._set_aside(path, mine)
        return merged

    def _is_own_link(self, path: str, mine: Entry | None) -> bool:
        link = read_version(self.hive, mine) if mine and mine.mode == layout.LINK else None
        return stay_home.leads_outside(self.hive, path, link) and os.path.exists(f"{self.hive.root}/{path}")

    def _clear_the_way(self, placed: set[str]) -> None:
        """Set aside our files that stand where they need a folder, or inside what they made a file."""
        folders = {folder for path in placed for folder in layout.parents(path)}
        for path, (_, mine) in self.mine.items():
            if mine and (path in folders or placed.intersection(layout.parents(path))):
                self.changes[path] = None
                self._set_aside(path, mine)

    def _set_aside(self, path: str, mine: Entry) -> None:
        self.changes[layout.conflict_copy(path, self.hive.config.node, mine.blob)] = mine
        self.report.conflicts.add(path)

    @cached_property
    def _starters(self) -> set[Entry | None]:
        tips = filter(None, (self.ours, self.theirs, self.base and f"^{self.base}"))
        commits = history.changes_by_commit(self.hive.git, f"--grep=^{STARTER}", *tips)
        return {change.new for changes in commits for change in changes.values() if change.new}
