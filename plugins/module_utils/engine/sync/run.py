"""One sync, from lock to report."""

import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from .. import __version__
from ..errors import FAILED, REJECTED, SYNCED, GitError, HiveError, describe
from ..results import SyncResult
from ..secrets import credentials
from ..sessions import held_files
from ..store import files, fleet, git_messages, history, layout, notes, notices
from ..store.files import Version
from ..store.history import STARTER, Entry
from ..store.hive import Hive
from ..store.locks import sync_lock
from . import by_hand, health, preflight, repair, stay_home, step_back, travelled_keys
from .commits import is_own, mark_own
from .door import Door
from .exchange import exchange, merge
from .hooks import features
from .remote import Remote, RemoteError
from .report import HELD_KINDS, SyncReport
from .snapshot import snapshot
from .tree import Rewrite, Tree, parked_paths

GIT_LOCK_SECONDS = 5
LEAST_SILENCE = 5


class Request(NamedTuple):
    """What a caller wants of one sync. By default: commit what changed, and exchange it."""

    message: str | None = None  # for the commit
    edit: Callable[[Rewrite], None] | None = None  # changes files under the lock, before the commit
    versions: Mapping[str, Version | None] | None = None  # replace files, once their old content is committed
    starters: Mapping[str, bytes] | None = None  # each is added if the hive turns out to lack it
    allow_deletes: bool = False
    timeout: float | None = None  # bounds the wait for the lock and for a silent network
    mirror: bool = True
    from_mirror: bool = False
    record_engine: bool = True  # false where this code is not the node's installed command
    wait: bool = True  # for the check of extensions that arrived; otherwise it runs in the background
    quiet: bool = False  # nobody reads the result, so new notices stay unsaid


ORDINARY = Request()


def sync(hive: Hive, request: Request = ORDINARY) -> SyncResult:
    """Commit, exchange with the remote, update the tree. An unreachable or refusing remote is an outcome."""
    report = SyncReport(hive)
    try:
        head, outcome, detail = _locked(hive, request, report)
    except Exception as error:
        notes.SYNC.record(hive, FAILED, describe(error), good=False)
        raise
    if request.mirror and head and hive.config.mirror:
        from .mirror import update_mirror

        update_mirror(hive, head)
    parked = parked_paths(hive)
    for feature in features(hive):
        feature.after_sync(hive, wait=request.wait)
    stay_home.name_travelled(hive)
    report.updated |= parked - parked_paths(hive)
    if outcome == SYNCED and request.record_engine and fleet.outdated_records(hive, health.published(hive)):
        _, outcome, detail = _locked(hive, Request(timeout=request.timeout), report)  # to publish the change
    return report.result(outcome, detail, health.news(hive, health.current(hive), saying=not request.quiet))


def _locked(hive: Hive, request: Request, report: SyncReport) -> tuple[str | None, str, str]:
    """HEAD afterwards, the outcome, and its cause."""
    if repair.restore_config(hive):
        report.tell(
            "repaired", f"Sync put back the last .git/config that worked. See .git/{repair.DAMAGED_CONFIG}."
        )
    silence, started = request.timeout or hive.config.timeout, time.monotonic()
    with sync_lock(hive, request.timeout or 3 * silence):
        # Runs that queue behind a dead link must not each wait for it in full.
        silence = max(min(silence, LEAST_SILENCE), silence - (time.monotonic() - started))
        try:
            head = _Run(hive, Remote(hive, silence), request, report).with_repair()
            outcome, detail = SYNCED, ""
        except RemoteError as error:
            head, outcome, detail = hive.git.resolve("HEAD"), error.outcome, str(error)
        notices.stand(hive, HELD_KINDS, sorted(report.held.values()))
        notes.SYNC.record(hive, outcome, detail, good=outcome == SYNCED)
    return head, outcome, detail


class _Run:
    def __init__(self, hive: Hive, remote: Remote, request: Request, report: SyncReport) -> None:
        self.hive, self.remote, self.request, self.report = hive, remote, request, report
        self.edited = self.replaced = False  # the steps run again after a repair, but these happen once

    def with_repair(self) -> str | None:
        """Every step can be run again, so damage on either side is met by repairing it and starting over."""
        try:
            return self._steps()
        except GitError as error:
            if git_messages.is_disk_full(str(error)) or preflight.is_out_of_room(self.hive):
                preflight.drop_unfinished_packs(self.hive)
                raise HiveError(
                    f"the disk is full ({error}). Free some space; the next sync carries on."
                ) from error
            if path := repair.local_remote(self.hive):
                repair.repair_remote(path)
            repair.repair_node(self.hive, self.remote)
            self.report.tell("repaired", f"Sync repaired .git after this: {error}")
        except RemoteError as error:
            if error.outcome != REJECTED or not (path := repair.local_remote(self.hive)):
                raise
            repair.repair_remote(path)
        return self._steps()

    def _steps(self) -> str | None:
        hive = self.hive
        tree, refs = self._open()
        judged = published = refs.published
        for feature in features(hive):
            judged = feature.before_commit(tree, judged)
        if not refs.on_main:
            self._return_to_main(tree)
        self._commit(tree, judged)
        fleet.check_format(files.read(hive.root, layout.FORMAT))
        if path := repair.local_remote(hive):
            repair.unblock_remote(path)
        try:
            if self.request.from_mirror:
                from .mirror import take_in_mirror

                take_in_mirror(tree, self.remote.timeout)
            exchange(tree, self.remote, published)
            if tree.head:
                travelled_keys.search(hive, tree.head)
            self._add_own_files(tree)
            self._share(tree)
        finally:
            mark_own(hive, tree.head)
        tree.collect_late_writes()
        return tree.head

    def _open(self) -> tuple[Tree, preflight.Refs]:
        """The tree, with no update half done, and on no branch but main; and the refs as they were."""
        hive = self.hive
        for feature in features(hive):
            feature.prepare(hive)
        held_files.settle(hive)
        by_hand.install(hive)
        repair.back_up_config(hive)
        preflight.write_rules(hive)
        refs = preflight.read_refs(hive)
        tree = Tree(hive, refs.head, self.report)
        try:
            preflight.clear_locks(hive, min(GIT_LOCK_SECONDS, self.remote.timeout))
            if kind := preflight.unfinished(hive):
                raise preflight.merge_by_hand(kind)
        except HiveError:
            self._edit(tree)  # a session's closing words wait in the files for the next sync
            raise
        if tree.head and not os.path.exists(f"{hive.git_dir}/index"):
            tree.rebuild_index()
        tree.resume(retry_parked=is_own(hive, tree.head))
        if tree.head and not refs.on_main:
            hive.git.run("update-ref", "--no-deref", "HEAD", tree.head)
        return tree, refs

    def _commit(self, tree: Tree, published: str | None) -> None:
        request, door = self.request, Door(self.hive)
        credentials.remember(self.hive)
        was_own = is_own(self.hive, tree.head)
        untrack = step_back.from_commits_by_hand(tree, published)
        if not was_own:
            tree.resume()
        door.send_allowed(tree.head)
        if self._must_commit_first():
            snapshot(tree, door, None, untrack)
            untrack = set()
        if request.versions and not self.replaced:
            self.replaced = True
            tree.put(request.versions)
        self._edit(tree)
        snapshot(tree, door, request.message, untrack, allow_deletes=request.allow_deletes)
        if step_back.from_new_secrets(tree, published):
            snapshot(tree, door, request.message, allow_deletes=request.allow_deletes)
        mark_own(self.hive, tree.head)

    def _must_commit_first(self) -> bool:
        """History gets the files that a request replaces, and a close's commit holds that close alone."""
        request = self.request
        if request.versions:
            return not self.replaced
        is_close = request.edit and request.message and not self.edited
        return bool(is_close and self.hive.git.run("status", "--porcelain", "--", "memory"))

    def _edit(self, tree: Tree) -> None:
        if self.request.edit and not self.edited:
            self.edited = True
            self.request.edit(tree.rewrite)

    def _return_to_main(self, tree: Tree) -> None:
        """Bring the work of a detached HEAD along. A branch that was checked out stays as it is."""
        git = self.hive.git
        if main := git.resolve(history.MAIN):
            tree.advance(merge(self.hive, tree.head, main, self.report))
        if tree.head:
            git.run("update-ref", history.MAIN, tree.head)
        git.run("symbolic-ref", "HEAD", history.MAIN)

    def _add_own_files(self, tree: Tree) -> None:
        """Starters and this node's record wait for the exchange, which shows what the hive has already."""
        hive, published = self.hive, tree.head
        starters = self.request.starters or {}
        taken = history.entries(hive.git, tree.head, *starters) if starters else {}
        missing = {
            path: data
            for path, data in starters.items()
            if not os.path.lexists(os.path.join(hive.root, path)) and path not in taken
        }
        self._add(tree, missing, f"{STARTER} {', '.join(missing)}")
        if self.request.record_engine:
            subject = f"engine: {hive.config.node} runs pi-hive {__version__}"
            notices.stand(hive, HELD_KINDS, sorted(self.report.held.values()))
            trouble = health.published(hive)
            subject += f", and needs a person ({', '.join(trouble)})" if trouble else ""
            self._add(tree, fleet.outdated_records(hive, trouble), subject)
        if tree.head != published:
            exchange(tree, self.remote, published)

    def _share(self, tree: Tree) -> None:
        secrets = credentials.secrets(self.hive)
        for feature in features(self.hive):
            secrets = feature.unshareable(self.hive, secrets)
        for feature in features(self.hive):
            feature.share(self.hive, secrets, partial(self._publish, tree))

    def _publish(self, tree: Tree, contents: Mapping[str, bytes], subject: str) -> None:
        published = tree.head
        self._add(tree, contents, subject)
        exchange(tree, self.remote, published)

    def _add(self, tree: Tree, contents: Mapping[str, bytes], subject: str) -> None:
        hive = self.hive
        entries = {path: Entry(layout.FILE, hive.blobs.write(data)) for path, data in contents.items()}
        if entries and not entries.items() <= history.entries(hive.git, tree.head, *entries).items():
            added = history.amend(hive.git, tree.head, entries, hive.state_path("index"))
            tree.advance(history.commit(hive.git, added, [tree.head], subject))
            self.report.committed = True
