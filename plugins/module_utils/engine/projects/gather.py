"""Reading a checkout's unfinished work out of its repo, and showing all of it to the door."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping

from ..errors import HiveError
from ..sessions.private import Private, literal_rule
from ..store import files, history, layout
from ..store.git import pack, unpack
from ..store.history import Change, Entry
from ..store.hive import MEGABYTE, Hive
from ..sync.door import Door
from .repo import Changed, Repo, Status, is_submodule
from .scratch import CLASH, Scratch, is_file
from .work import Step, Work

MOST_FILES, MOST_COMMITS, MOST_IGNORED_NAMED = 1000, 100, 200
MOST_FILE_BYTES, MOST_BYTES = 2 * MEGABYTE, 5 * MEGABYTE
TOO_LARGE = f"it is over {MOST_FILE_BYTES // MEGABYTE} MB"
NO_ROOM = f"it would take the work over {MOST_BYTES // MEGABYTE} MB"
PUSH = "Push it with git"


class StaysHomeError(HiveError):
    """Its text is the reason."""


def without_private(hive: Hive, repo: Repo, status: Status) -> Status:
    """What lies in a folder of hive_private is not even named."""
    kept = Private(hive)
    hidden = {path for path in (*status.changed, *status.ignored) if kept.has_folder(f"{repo.root}/{path}")}
    changed = {path: change for path, change in status.changed.items() if path not in hidden}
    return status._replace(changed=changed, ignored=[path for path in status.ignored if path not in hidden])


class Gatherer:
    """Code is never masked: it would arrive broken. What the door objects to stays home."""

    def __init__(self, hive: Hive, repo: Repo, scratch: Scratch) -> None:
        self._repo, self._scratch, self._git = repo, scratch, scratch.git
        self._door, self._private = Door(hive, folder=repo.root), Private(hive)
        self._pushed = ""  # the newest commit of this branch that the remote has
        self._room = MOST_BYTES

    def work(self, status: Status) -> Work:
        """A file that cannot travel is left out and named. Raises StaysHomeError if nothing can."""
        repo, config = self._repo, self._repo.config
        if status.busy == "bring":
            raise StaysHomeError("a bring was cut short. Run `pi-hive bring` there to finish it")
        if status.busy:
            raise StaysHomeError(f"a {status.busy} is in progress. Finish it")
        if config.get("extensions.objectformat", "sha1") != "sha1":
            raise StaysHomeError(f"the repo's ids are not SHA-1. {PUSH}")
        if len(status.changed) > MOST_FILES:
            raise StaysHomeError(
                f"over {MOST_FILES} files are changed or new. Ignore some, or push them with git"
            )
        remote, merge = (config.get(f"branch.{status.branch}.{key}", "") for key in ("remote", "merge"))
        upstream = ["" if remote == repo.remote else remote, merge] if merge and "/" not in remote else []
        if reason := self._door.text(os.fsencode(" ".join([status.branch, *upstream]))):
            raise StaysHomeError(f"the branch needs another name, since {reason}")
        unpushed = repo.unpushed(status.head)
        if len(unpushed) > MOST_COMMITS:  # as after a rebase on the repo that this one is a fork of
            unpushed = repo.unpushed(status.head, "--remotes")
        if len(unpushed) > MOST_COMMITS:
            raise StaysHomeError(f"no remote has its last {len(unpushed)} commits. {PUSH}")
        self._pushed = f"{unpushed[0]}^" if unpushed else status.head
        commits = [self._commit(commit) for commit in unpushed]
        staged, unstaged, home = self._uncommitted(status)
        ignored = sorted(status.ignored, key=lambda path: path.rstrip("/").count("/"))[:MOST_IGNORED_NAMED]
        return Work(
            branch=status.branch,
            head=status.head,
            upstream=upstream,
            home=[[self.name(path), reason] for path, reason in sorted(home.items())],
            ignored=list(map(self.name, ignored)) if repo.shows_untracked else None,
            commits=commits,
            staged=staged,
            unstaged=unstaged,
        )

    def name(self, text: str) -> str:
        """A path or a branch, as it may be written down."""
        return "(name withheld)" if self._door.text(os.fsencode(text)) else text

    def _commit(self, commit: str) -> Step:
        """A commit travels whole or not at all, since its id covers all of it."""
        step = Step(commit=self._scratch.blobs.read(commit))
        diffs = {parent: history.diff(self._git, parent, commit) for parent in step.parents or [""]}
        parent = min(diffs, key=lambda each: len(diffs[each]))  # a merge differs little from one of them
        changes = diffs[parent]
        if any(self._private.has_folder(f"{self._repo.root}/{path}") for path in changes):
            raise StaysHomeError(f"commit {commit[:7]} has private work")
        known = {old.blob for old, _ in changes.values() if old}
        problems = {"its message": self._door.text(step.commit)}
        if len(changes) > MOST_FILES:
            raise StaysHomeError(f"commit {commit[:7]} changes over {MOST_FILES} files. {PUSH}")
        for path in self._filtered((path for path in changes if changes[path].new), ["filter.lfs"]):
            problems[path] = "git-lfs keeps its content outside the commit"
        for path, change in changes.items():
            problems[path] = problems.get(path) or self._objection(path, change, known)
        for place, reason in problems.items():
            if reason:
                lead = f"commit {commit[:7]} cannot travel without {self.name(place)}"
                raise StaysHomeError(f"{lead}: {reason}. Change that commit, or push it with git")
        return self._step(parent, commit, changes, known)._replace(commit=step.commit, parent=parent)

    def _uncommitted(self, status: Status) -> tuple[Step, Step, dict[str, str]]:
        """The trees hold only the changed paths, so that the size of the repo does not matter."""
        scratch, home = self._scratch, self._unreadable(status.changed)
        changed = {path: change for path, change in status.changed.items() if path not in home}
        if not changed:
            return Step(), Step(), home
        head = scratch.amend("", {path: change.old for path, change in changed.items()})
        edited = (path for path, change in changed.items() if change.edited)
        state = scratch.snapshot(status._replace(changed=changed), head, edited)
        pairs = ((head, state.staged), (state.staged, state.files))
        diffs = [history.diff(self._git, *pair) for pair in pairs]
        known = {change.old.blob for change in changed.values() if change.old}
        for path, change in (item for changes in diffs for item in changes.items()):
            if path not in home and (reason := self._objection(path, change, known)):
                home[path] = reason
        for path in changed:  # a file cannot arrive where one that stays home is in its way
            if any(each.startswith(f"{path}/") or path.startswith(f"{each}/") for each in home):
                home.setdefault(path, "it replaces a file or folder that stays")
        staged, unstaged = (
            self._step(*pair, {path: each for path, each in changes.items() if path not in home}, known)
            for pair, changes in zip(pairs, diffs, strict=True)
        )
        return staged, unstaged, home

    def _unreadable(self, changed: Mapping[str, Changed]) -> dict[str, str]:
        """The paths that stay home whatever they hold, with the reason."""
        root, room = self._repo.root, self._room
        home = dict.fromkeys(self._filtered(changed, self._repo.filters), "git stores it through a filter")
        excluded = set(files.text(self._repo.common_dir, "info/exclude").split("\n"))
        sizes = {path: os.lstat(f"{root}/{path}").st_size for path in changed if is_file(root, path)}
        for path in sorted(changed, key=lambda each: sizes.get(each, 0)):
            change, size = changed[path], sizes.get(path, 0)
            # `bring` excludes what was ignored before it, and a .gitignore can outrank that.
            was_ignored = not excluded.isdisjoint(map(literal_rule, layout.parents(f"{path}/")))
            if is_submodule(change.old, change.staged) or path.endswith("/"):
                home[path] = "it is a repo of its own"
            elif path in sizes and not change.staged and (was_ignored or not change.edited):
                home[path] = "it is ignored"
            elif size > MOST_FILE_BYTES:
                home[path] = TOO_LARGE
            elif path in sizes and not os.access(f"{root}/{path}", os.R_OK, follow_symlinks=False):
                home[path] = "it cannot be read"
            elif not change.old and (room := room - size) < 0:
                home[path] = NO_ROOM
        return home

    def _objection(self, path: str, change: Change, known: set[str]) -> str:
        """Why this change may not leave. A file that was deleted or moved sends only its name."""
        blobs, door = self._scratch.blobs, self._door
        if reason := door.text(os.fsencode(path)):
            return reason
        if not _needs_patch(change.new, known):
            return ""
        sides = [each.blob if each and not is_submodule(each) else "" for each in change]
        if any(blob and blobs.size(blob) > MOST_FILE_BYTES for blob in sides):
            return TOO_LARGE
        old, new = (blobs.read(blob) if blob else b"" for blob in sides)
        reason = door.carried(path, new, old, self._is_pushed)
        if old and not reason:  # a patch also quotes the lines that it removes
            reason = door.carried(path, old, new, self._is_pushed)
        if not reason and CLASH in new and CLASH not in old:
            return "it has a clash from `pi-hive bring --merge` that is not settled"
        lines = Counter(new.splitlines(keepends=True))
        lines.subtract(old.splitlines(keepends=True))
        size = sum(len(line) * abs(count) for line, count in lines.items())
        if reason or size > self._room:
            return reason or NO_ROOM
        self._room -= size
        return ""

    def _step(self, old: str, new: str, changes: Mapping[str, Change], known: set[str]) -> Step:
        paths = [path for path, change in changes.items() if _needs_patch(change.new, known)]
        patch = self._scratch.patch(old, new, paths) if paths else b""
        return Step({path: change.new for path, change in changes.items()}, patch)

    def _is_pushed(self, value: bytes) -> bool:
        search = ("grep", "--quiet", "--fixed-strings", "--all-match", "-f", "-", self._pushed, "--")
        if not self._pushed or not value.strip():
            return False
        process = self._git.start(*search)
        process.communicate(value)
        return process.returncode == 0

    def _filtered(self, paths: Iterable[str], filters: Iterable[str]) -> list[str]:
        """Those that git stores through one of the filters, such as git-lfs or git-crypt."""
        wanted = self._repo.filters.intersection(filters)
        answers = (
            unpack(self._repo.run("check-attr", "-z", "--stdin", "filter", stdin=pack(paths)))
            if wanted
            else []
        )
        return [
            path for path, name in zip(answers[::3], answers[2::3], strict=True) if f"filter.{name}" in wanted
        ]


def _needs_patch(new: Entry | None, known: set[str]) -> bool:
    return bool(new and new.blob not in known and not is_submodule(new))
