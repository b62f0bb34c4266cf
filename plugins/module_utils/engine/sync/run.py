"""One sync, from lock to report."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..errors import GitError, HiveError
from ..results import FAILED, REJECTED, SYNCED, SyncResult
from ..rules import layout
from ..rules.secrets import Secrets
from ..store import history, outcomes
from ..store.files import Version
from ..store.history import Entry
from ..store.hive import Hive
from ..store.locks import sync_lock
from . import bare, causes, heal, spare
from .exchange import exchange
from .merge import STARTER, merge
from .remote import Remote, RemoteError
from .snapshot import snapshot
from .tally import Tally
from .tree import Rewrite, Tree
from .vet import mark_vetted, vet

GIT_LOCK_SECONDS = 5
LEAST_SILENCE = 5


def sync(
    hive: Hive,
    *,
    message: str | None = None,
    edit: Callable[[Rewrite], None] | None = None,
    versions: Mapping[str, Version | None] | None = None,
    allow_deletes: bool = False,
    timeout: float | None = None,
    mirror: bool = True,
    starters: Mapping[str, bytes] | None = None,
    from_mirror: bool = False,
) -> SyncResult:
    """Commit, exchange with the remote, update the tree. An unreachable or refusing remote is an outcome.

    `edit` changes files under the lock, and `versions` replace them, for the commit that `message` names.
    `timeout` bounds the wait for the lock and for a silent network.
    Each of `starters` is added if the hive turns out to lack it.
    """
    tally = Tally()
    if spare.put_back(hive):
        tally.warnings.append(f"put back the last .git/config that worked. See .git/{spare.DAMAGED}.")
    silence, started = timeout or hive.settings.timeout, time.monotonic()
    with sync_lock(hive, timeout or 3 * silence):
        # Runs that queue behind a dead link must not each wait for it in full.
        silence = max(min(silence, LEAST_SILENCE), silence - (time.monotonic() - started))
        request = _Request(message, edit, versions or {}, starters or {}, allow_deletes, from_mirror)
        run = _Run(hive, Remote(hive, silence), request, tally)
        try:
            head, outcome, detail = run.with_repair(), SYNCED, ""
        except RemoteError as error:
            head, outcome, detail = hive.git.resolve("HEAD"), error.outcome, str(error)
        except (HiveError, OSError) as error:
            outcomes.record(hive, "sync", FAILED, str(error), good=False)
            raise
        held = [held._asdict() for held in tally.held.values()]
        outcomes.record(hive, "sync", outcome, detail, good=outcome == SYNCED, held=held)
    if mirror and head and hive.settings.mirror:
        from .mirror import push

        tally.warnings += filter(None, [push(hive, head)])
    return tally.result(outcome, detail)


class _Request(NamedTuple):
    message: str | None
    edit: Callable[[Rewrite], None] | None
    versions: Mapping[str, Version | None]
    starters: Mapping[str, bytes]
    allow_deletes: bool
    from_mirror: bool


class _Run:
    def __init__(self, hive: Hive, remote: Remote, request: _Request, tally: Tally) -> None:
        self.hive, self.remote, self.request, self.tally = hive, remote, request, tally

    def with_repair(self) -> str | None:
        """Every step can be run again, so damage on either side is met by mending it and starting over."""
        try:
            return self._steps()
        except GitError as error:
            if causes.is_disk_full(str(error)) or heal.is_out_of_room(self.hive):
                heal.drop_unfinished_packs(self.hive)
                raise HiveError(
                    f"the disk is full ({error}). Free some space; the next sync carries on."
                ) from error
            from .repair import repair

            if path := bare.local_remote(self.hive):
                bare.mend(path)
            repair(self.hive, self.remote)
            self.tally.warnings.append(f"mended .git after this: {error}")
        except RemoteError as error:
            if error.outcome != REJECTED or not (path := bare.local_remote(self.hive)):
                raise
            bare.mend(path)
        return self._steps()

    def _steps(self) -> str | None:
        hive = self.hive
        tree, published = self._open()
        secrets = self._commit(tree, published)
        if path := bare.local_remote(hive):
            bare.tend(path)
        try:
            if self.request.from_mirror and (saved := Remote(hive, self.remote.timeout, mirror=True).fetch()):
                tree.advance(merge(hive, tree.head, saved, self.tally))
            exchange(tree, self.remote, published)
            self._plant(tree)
        finally:
            mark_vetted(tree, secrets)
        tree.collect_late_writes()
        return tree.head

    def _open(self) -> tuple[Tree, str | None]:
        """The tree, on main and with no update half done; and the remote's main as last seen."""
        hive = self.hive
        spare.keep(hive)
        heal.write_rules(hive)
        refs = heal.read_refs(hive)
        tree = Tree(hive, refs.head, self.tally)
        try:
            heal.clear_locks(hive, min(GIT_LOCK_SECONDS, self.remote.timeout))
            if kind := heal.unfinished(hive):
                raise heal.merge_by_hand(kind)
        except HiveError:
            self._edit(tree)  # a session's closing words wait in the files for the next sync
            raise
        tree.resume()
        if not refs.on_main:
            self._return_to_main(tree, refs.main)
        return tree, refs.published

    def _commit(self, tree: Tree, published: str | None) -> Secrets:
        request = self.request
        secrets, untrack = vet(tree, published, allow_deletes=request.allow_deletes)
        if versions := request.versions:
            snapshot(tree, secrets, None, untrack, allow_deletes=False)  # history gets what they replace
            self.request, untrack = request._replace(versions={}), set()
            tree.put(versions)
        self._edit(tree)
        snapshot(tree, secrets, request.message, untrack, allow_deletes=request.allow_deletes)
        mark_vetted(tree, secrets)
        return secrets

    def _edit(self, tree: Tree) -> None:
        edit, self.request = self.request.edit, self.request._replace(edit=None)
        if edit:
            edit(tree.rewrite)

    def _return_to_main(self, tree: Tree, main: str | None) -> None:
        """Bring the work of a checked-out branch or commit along. The branch itself stays as it is."""
        git = self.hive.git
        if tree.head:
            git.run("update-ref", "--no-deref", "HEAD", tree.head)
        if main:
            tree.advance(merge(self.hive, tree.head, main, self.tally))
        if tree.head:
            git.run("update-ref", history.MAIN, tree.head)
        git.run("symbolic-ref", "HEAD", history.MAIN)

    def _plant(self, tree: Tree) -> None:
        hive, published = self.hive, tree.head
        starters = self.request.starters
        taken = history.entries(hive.git, tree.head, *starters) if starters else {}
        missing = {
            path: Entry(layout.FILE, hive.blobs.write(data))
            for path, data in starters.items()
            if not os.path.lexists(os.path.join(hive.root, path)) and path not in taken
        }
        if missing:
            planted = history.amend(hive.git, tree.head, missing, hive.state_path("index"))
            tree.advance(history.commit(hive.git, planted, [tree.head], f"{STARTER} {', '.join(missing)}"))
            self.tally.committed = True
            exchange(tree, self.remote, published)
