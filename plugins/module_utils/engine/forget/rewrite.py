"""Writing a history again without what is forgotten. No ref moves here.

git fast-import builds the new trees and commits. A commit that needs no change keeps its id.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from .. import progress
from ..store import history, layout
from ..store.git import Git, blob_id, failure
from ..store.history import Commit, Entry
from ..store.hive import Hive
from .closes import Closes, without_summary
from .forgotten import Forgotten

_BRANCH = b"refs/pi-hive/rewriting"  # fast-import needs a name. The ref is never written.
_OBJECT_ID = re.compile(rb"\b[0-9a-f]{40}\b")
_PERSON = re.compile(rb"^(author|committer) ([^<\n]*)<([^>\n]*)>(.*)$", re.MULTILINE)


class Rewriter:
    """Remembers its work, so that a second call reads only the commits that are new.

    The history of `clean` is taken as it is, and `replaced` gives commits that were rewritten before.
    """

    def __init__(
        self,
        hive: Hive,
        forgotten: Forgotten,
        clean: Sequence[str] = (),
        replaced: Mapping[str, str] | None = None,
    ) -> None:
        self.hive, self.forgotten = hive, forgotten
        self.replaced = dict(replaced or {})
        self.left_out: set[str] = set()  # paths whose changes the new commits do not repeat
        self.removed: set[str] = set()  # paths
        self.edited: set[str] = set()
        self.messages: set[str] = set()  # commits
        self.merges: dict[str, list[str]] = {}  # those that were rewritten here, with their old parents
        self._done = [*clean, *self.replaced]
        self._closes = Closes(hive, forgotten.sessions)
        self._unchanged: set[tuple[str, str]] = set()
        self._written: dict[tuple[str, str], str | None] = {}
        self._blobs: dict[str, str] = {}

    def survey(self, tips: Sequence[str]) -> None:
        """Fill `removed`, `edited` and `messages`, and write nothing."""
        found = self._commits(tips)
        for _ in self._changed_versions(found):
            pass
        for commit in found:
            self._description(commit.id)

    def rewrite(self, tips: Sequence[str]) -> dict[str, str]:
        """The new id for each of `tips`, which are commits or tags."""
        found = self._commits(tips)
        with _Importer(self.hive.git) as importer:
            for path, blob, data in self._changed_versions(found):
                new = self._written[path, blob] = None if data is None else importer.blob(data)
                self._blobs[blob] = new or blob
            for commit in found:
                self._write(commit, importer)
        self._done += tips
        return {tip: self._tip(tip) for tip in tips}

    def _new_ids(self, text: bytes) -> bytes:
        """Trailers name commits and blobs."""

        def new(match: re.Match[bytes]) -> bytes:
            old = match[0].decode()
            return (self.replaced.get(old) or self._blobs.get(old, old)).encode()

        return _OBJECT_ID.sub(new, text)

    def content(self, path: str, data: bytes) -> bytes | None:
        """`Forgotten.content`, with a note of the path if it is affected."""
        new = self.forgotten.content(path, data)
        if new is None:
            self.removed.add(path)
        elif new != data or self.forgotten.name(path) != path:
            self.edited.add(path)
        return new

    def _commits(self, tips: Sequence[str]) -> list[Commit]:
        return history.commits(self.hive.git, tips, self._done)

    def _changed_versions(self, found: list[Commit]) -> Iterator[tuple[str, str, bytes | None]]:
        """Path by path, so that git can store each version as a delta of the one before."""
        self._closes.read(found)
        every, read = history.versions(found), self.hive.blobs.read
        fresh = [each for each in every if each not in self._unchanged and each not in self._written]
        blobs = history.by_path(fresh)
        for path in progress.counting("Reading history", sorted(blobs)):
            passed = b""
            for blob in blobs[path]:
                data = read(blob)
                new = data if self._only_grew(path, passed, data) else self.content(path, data)
                if new == data:
                    self._unchanged.add((path, blob))
                    passed = data
                else:
                    yield path, blob, new

    def _only_grew(self, path: str, passed: bytes, data: bytes) -> bool:
        """A transcript is committed after every answer, and only its new lines need reading."""
        if not (layout.is_transcript(path) and passed.endswith(b"\n") and data.startswith(passed)):
            return False
        news = passed[: passed.find(b"\n") + 1] + data[len(passed) :]
        return self.forgotten.content(path, news) == news

    def _description(self, commit: str) -> tuple[bytes, bytes, bool]:
        """The new author and committer lines, the new message, and whether either changed."""
        header, _, message = self.hive.blobs.read(commit).partition(b"\n\n")
        people, text = _PERSON.findall(header), self.forgotten.text
        new_people = [(role, text(name), text(mail), time) for role, name, mail, time in people]
        renamed = self._new_ids(message)
        new_message = text(without_summary(renamed) if commit in self._closes.commits else renamed)
        if new_message != renamed:
            self.messages.add(commit)
        lines = b"".join(b"%b %b<%b>%b\n" % person for person in new_people)
        return lines, new_message, (new_people, new_message) != (people, message)

    def _write(self, commit: Commit, importer: _Importer) -> None:
        people, message, reworded = self._description(commit.id)
        parents = list(dict.fromkeys(self.replaced.get(parent, parent) for parent in commit.parents))
        changes: dict[str, Entry | None] = {}
        for path, old in commit.changes.items():
            blob = self._written.get((path, old.blob), old.blob) if old else None
            if path not in self.left_out:
                changes[self.forgotten.name(path)] = Entry(old.mode, blob) if old and blob else None
        if reworded or parents != commit.parents or changes != commit.changes:
            self.replaced[commit.id] = importer.commit(people, message, parents, changes)
            if len(commit.parents) == 2:
                self.merges[commit.id] = commit.parents

    def _tip(self, tip: str) -> str:
        if tip in self.replaced or not (old := self.hive.blobs.read(tip)).startswith(b"object "):
            return self.replaced.get(tip, tip)
        header, _, message = self._new_ids(old).partition(b"\n\n")
        header = re.sub(
            rb"(?m)^tag .*", lambda row: os.fsencode(self.forgotten.name(os.fsdecode(row[0]))), header
        )
        tag = self.forgotten.text(header + b"\n\n" + message)
        return self.hive.git.text("hash-object", "-w", "-t", "tag", "--stdin", stdin=tag)


class _Importer:
    """One git fast-import, started when there is something to write."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._process: subprocess.Popen[bytes] | None = None
        self._marks: dict[str, bytes] = {}  # it cannot read its own commits by id until it ends

    def __enter__(self) -> _Importer:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            complaint = self._process.communicate(b"reset %b\n\ndone\n" % _BRANCH)[1]
            if self._process.returncode:
                raise failure("fast-import", complaint)

    def blob(self, data: bytes) -> str:
        self._send(b"blob\ndata %d\n" % len(data), data, b"\n")
        return blob_id(data)

    def commit(
        self, people: bytes, message: bytes, parents: list[str], changes: dict[str, Entry | None]
    ) -> str:
        mark = b":%d" % (len(self._marks) + 1)
        rows = [] if parents else [b"reset %b\n" % _BRANCH]
        rows.append(b"commit %b\nmark %b\n%bdata %d\n%b\n" % (_BRANCH, mark, people, len(message), message))
        for index, parent in enumerate(parents):
            rows.append(
                b"%b %b\n" % (b"merge" if index else b"from", self._marks.get(parent, parent.encode()))
            )
        for path, new in sorted(changes.items(), key=lambda change: bool(change[1])):
            action = f"M {new.mode} {new.blob}" if new else "D"
            quoted = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            rows.append(os.fsencode(f'{action} "{quoted}"\n'))
        output = self._send(*rows, b"\nget-mark %b\n" % mark).stdout
        assert output
        if not (commit := output.readline().decode().strip()):
            raise failure("fast-import", b"it ended early")
        self._marks.setdefault(commit, mark)
        return commit

    def _send(self, *parts: bytes) -> subprocess.Popen[bytes]:
        options = ("--quiet", "--done", "--date-format=raw-permissive")
        process = self._process = self._process or self._git.start("fast-import", *options)
        assert process.stdin
        with suppress(BrokenPipeError):  # its own complaint says more, and follows
            process.stdin.writelines(parts)
            process.stdin.flush()
        return process
