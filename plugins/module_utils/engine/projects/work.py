"""Carried work as the hive stores it: a file of JSON lines for each checkout, written by its node."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..sessions.project import Project
from ..store import files, layout
from ..store.git import blob_id
from ..store.history import Entry
from ..store.hive import Hive
from .edits import Piece

FOLDER = f"{layout.HIVE}/work"


class File(NamedTuple):
    """What became of a path. With no `blob` it was deleted; with no `edit`, git has that blob already."""

    path: str
    mode: str = ""
    blob: str = ""
    old: str = ""  # the blob that `edit` starts from
    edit: Sequence[Piece] | None = None

    @property
    def entry(self) -> Entry | None:
        return Entry(self.mode, self.blob) if self.blob else None


class Commit(NamedTuple):
    """`text` is git's own object, so that the commit keeps its id. `files` are against `parent`."""

    id: str
    text: str
    parent: str
    files: Sequence[File]


class Work(NamedTuple):
    """`home` has each changed path that stayed on the node, and why. `problem` says why newer work did.

    `clock` has, for each checkout whose work went into this, the time of that work in milliseconds.
    """

    node: str = ""
    folder: str = ""
    session: str = ""
    clock: Mapping[str, int] = {}
    branch: str = ""
    head: str = ""
    home: Sequence[Sequence[str]] = ()
    ignored: Sequence[str] = ()
    problem: str = ""
    commits: Sequence[Commit] = ()
    files: Sequence[File] = ()
    intact: bool = True

    @property
    def time(self) -> int:
        return max(self.clock.values(), default=0)

    @property
    def has_code(self) -> bool:
        return bool(self.commits or self.files)

    @property
    def marks(self) -> set[str]:
        return {tip_mark(self.branch, self.head), *(mark(file.path, file.entry) for file in self.files)}

    def went_into(self, clock: Mapping[str, int]) -> bool:
        return all(clock.get(key, 0) >= time for key, time in self.clock.items())


def mark(path: str, entry: Entry | None) -> str:
    """Stands for one version of one path."""
    return short_hash(f"{path}\0{entry.blob if entry else ''}\0{entry.mode if entry else ''}")


def tip_mark(branch: str, commit: str) -> str:
    return short_hash(f"\0{branch}\0{commit}")


def checkout_key(hive: Hive, project: Project) -> str:
    return f"{hive.config.node}-{short_hash(project.root)[:8]}"


def path_of(hive: Hive, project: Project) -> str:
    return f"{FOLDER}/{short_hash(project.id)}-{checkout_key(hive, project)}.jsonl"


def of_project(hive: Hive, project: Project) -> dict[str, Work]:
    """Every checkout's work, by its path in the hive."""
    return stored(hive, short_hash(project.id))


def stored(hive: Hive, prefix: str = "") -> dict[str, Work]:
    paths = (path for path, entry in files.walk(hive.root, FOLDER) if entry.name.startswith(prefix))
    return {path: parse(data) for path in sorted(paths) if (data := files.read(hive.root, path))}


def remove(hive: Hive, path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(hive.root, path))


def line(value: object) -> bytes:
    """Bytes that are not UTF-8 become JSON's escapes, so all else stays readable for masking and forget."""
    return (
        json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"
    )


def render(work: Work) -> bytes:
    """What changes with every answer comes last, where it costs git the smallest delta."""
    header = {
        key: getattr(work, key) for key in ("node", "folder", "branch", "head", "home", "ignored", "problem")
    }
    # It names its session as a transcript does, so that forgetting the session removes it too.
    rows: list[object] = [{"type": "session", "id": work.session, **header}]
    rows += [{"commit": commit} for commit in work.commits]
    rows += [{"file": file} for file in work.files]
    body = b"".join(map(line, rows))
    return body + line({"clock": work.clock, "check": blob_id(body)[:12]})


def parse(data: bytes) -> Work:
    """A file that was changed since it was written, as by a forgetting, keeps only its origin and time."""
    try:
        *body, last = data.splitlines(keepends=True)
        header, *rows = map(json.loads, body)
        footer = json.loads(last)
        clock = {key: int(time) for key, time in footer["clock"].items()}
        if footer["check"] != blob_id(b"".join(body))[:12]:
            return Work(str(header["node"]), str(header["folder"]), clock=clock, intact=False)
        commits = [Commit(*row["commit"]) for row in rows if "commit" in row]
        return Work(
            **{key: value for key, value in header.items() if key in Work._fields},
            session=header["id"],
            clock=clock,
            commits=[each._replace(files=[File(*file) for file in each.files]) for each in commits],
            files=[File(*row["file"]) for row in rows if "file" in row],
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        return Work("another node", intact=False)


def short_hash(text: str) -> str:
    return blob_id(os.fsencode(text))[:12]
