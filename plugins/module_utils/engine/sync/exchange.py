"""Bringing this node and the remote to the same commit."""

import os
import time

from ..errors import OFFLINE
from ..store import git_messages
from .features import FEATURES
from .merge import merge
from .remote import Remote, RemoteError
from .tree import Tree

LOCKED_SECONDS = 3  # another node's push holds the remote's lock for far less
BUSY_TIMEOUTS = 4


def exchange(tree: Tree, remote: Remote, published: str | None) -> None:
    """What was fetched reaches the tree even if the push then fails."""
    for feature in FEATURES:
        feature.before_push(tree, published)
    attempt = _Exchange(tree, remote, published)
    try:
        attempt.run()
    except RemoteError:
        attempt.apply()
        raise
    attempt.apply()
    for feature in FEATURES:
        feature.after_exchange(tree)


def mergeable(tree: Tree, remote: Remote, theirs: str) -> str:
    """What to merge of a commit that was fetched."""
    for feature in FEATURES if theirs != tree.head else ():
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
