"""Reading a checkout's unfinished work out of its repo."""

import errno

from ..errors import HiveError
from ..store import files, history
from ..store.git import Blobs, blob_id
from ..store.history import Change, Entry
from ..store.hive import MEGABYTE
from . import edits
from .private_work import PrivateWork
from .repo import Changed, Repo, Status, is_listed
from .screen import MOST_FILE_BYTES, TOO_LARGE, Screen
from .work import Commit, File, Work, line

MOST_FILES, MOST_COMMITS, MOST_BYTES = 1000, 100, 5 * MEGABYTE
MOST_IGNORED_NAMED = 50
PUSH = "Push it with git"


class StaysHomeError(HiveError):
    """Its text is the reason."""


class Gatherer:
    def __init__(self, repo: Repo, blobs: Blobs, screen: Screen, private: PrivateWork) -> None:
        self._repo, self._blobs, self._screen, self._private = repo, blobs, screen, private
        self._size = 0

    def work(self, status: Status) -> Work:
        """A file that cannot travel is left out and named. Raises StaysHomeError if nothing can."""
        if status.busy:
            raise StaysHomeError(f"a {status.busy} is in progress. Finish it")
        if self._repo.config.get("extensions.objectformat", "sha1") != "sha1":
            raise StaysHomeError(f"the repo's ids are not SHA-1. {PUSH}")
        if len(status.changed) > MOST_FILES:
            raise StaysHomeError(
                f"over {MOST_FILES} files are changed or new. Ignore some, or push them with git"
            )
        unpushed = self._repo.unpushed(status.head)
        if len(unpushed) > MOST_COMMITS:
            raise StaysHomeError(f"no remote has its last {len(unpushed)} commits. {PUSH}")
        commits = [self._commit(commit) for commit in unpushed]
        carried, home = self.working_files(status)
        ignored = sorted(status.ignored, key=lambda path: path.rstrip("/").count("/"))[:MOST_IGNORED_NAMED]
        return Work(
            branch=status.branch,
            head=status.head,
            home=home,
            ignored=[self._screen.name(path) for path in ignored],
            commits=commits,
            files=carried,
        )

    def working_files(self, status: Status) -> tuple[list[File], list[list[str]]]:
        carried, home = [], []
        filtered, ignored = self._repo.filtered(status.changed), set(status.ignored)
        for path, change in sorted(status.changed.items()):
            try:
                if path in filtered:
                    raise StaysHomeError("git stores it through a filter")
                # After `git rm --cached`, a file is listed as deleted and as ignored.
                if not change.staged and is_listed(path, ignored):
                    raise StaysHomeError("it is ignored")
                file = self._working_file(path, change)
            except StaysHomeError as reason:
                home.append([self._screen.name(path), str(reason)])
            else:
                carried += [file] if file.entry != change.old else []
            self._check_size()
        return carried, home

    def _working_file(self, path: str, change: Changed) -> File:
        if change.is_submodule or path.endswith("/"):
            raise StaysHomeError("it is a repo of its own")
        try:
            found = files.version(self._repo.root, path, MOST_FILE_BYTES)
        except OSError as error:
            raise StaysHomeError(TOO_LARGE if error.errno == errno.EFBIG else "it cannot be read") from error
        if not found:
            return self._passed(File(path))
        new = Entry(self._repo.mode(change, found.mode), blob_id(found.data))
        if change.old and change.old.blob == new.blob:
            return self._passed(File(path, *new))
        return self._edited(path, Change(change.old, new), found.data)

    def _commit(self, commit: str) -> Commit:
        """A commit travels whole or not at all, since its id covers all of it."""
        text = self._blobs.read(commit)
        parents = parents_in(text) or [""]
        # A merge differs little from one of its parents.
        diffs = {parent: history.diff(self._repo, parent, commit) for parent in parents}
        parent = min(diffs, key=lambda each: len(diffs[each]))
        if self._private.has_commit(commit) or any(map(self._private.has_path, diffs[parent])):
            raise StaysHomeError(f"commit {commit[:7]} has private work")
        known = {old.blob for old, _ in diffs[parent].values() if old}
        found, place = [], "its message"
        try:
            decoded = text.decode(errors="surrogateescape")
            if reason := self._screen.text(text) or self._screen.text(line(decoded)):
                raise StaysHomeError(reason)
            for path, change in diffs[parent].items():
                place = self._screen.name(path)
                found.append(self._committed_file(path, change, known))
                if self._size > MOST_BYTES:
                    break
        except StaysHomeError as reason:
            raise StaysHomeError(
                f"commit {commit[:7]} cannot travel without {place}: {reason}. "
                "Change that commit, or push it with git"
            ) from reason
        self._check_size()
        return Commit(commit, decoded, parent, found)

    def _committed_file(self, path: str, change: Change, known: set[str]) -> File:
        if not change.new:
            return self._passed(File(path))
        if change.new.blob in known or change.new.mode == history.SUBMODULE:
            return self._passed(File(path, *change.new))
        if self._blobs.size(change.new.blob) > MOST_FILE_BYTES:
            raise StaysHomeError(TOO_LARGE)
        return self._edited(path, change, self._blobs.read(change.new.blob))

    def _edited(self, path: str, change: Change, data: bytes) -> File:
        assert change.new
        old = change.old.blob if change.old and change.old.mode != history.SUBMODULE else ""
        if old and self._blobs.size(old) > MOST_FILE_BYTES:
            old = ""
        before = self._blobs.read(old) if old else b""
        if reason := self._screen.file(path, data, before):
            raise StaysHomeError(reason)
        return self._passed(File(path, *change.new, old, edits.between(before, data)))

    def _passed(self, file: File) -> File:
        stored = line(file)
        if reason := self._screen.text(stored):
            raise StaysHomeError(reason)
        self._size += len(stored)
        return file

    def _check_size(self) -> None:
        if self._size > MOST_BYTES:
            raise StaysHomeError(f"it is over {MOST_BYTES // MEGABYTE} MB. {PUSH}")


def parents_in(commit: bytes) -> list[str]:
    header = commit.partition(b"\n\n")[0].split(b"\n")
    return [row.removeprefix(b"parent ").decode() for row in header if row.startswith(b"parent ")]
