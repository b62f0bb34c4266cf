"""Carried work as the hive stores it: a file of JSON lines for each checkout, written by its node."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ..sessions.private import short_hash
from ..sessions.project import Project
from ..store import files, layout
from ..store.git import blob_id
from ..store.history import Entry
from ..store.hive import Hive

FOLDER = layout.WORK
# By line of work: the time of the newest of it that a checkout has, and the blob of that file in the hive.
Taken = Mapping[str, Sequence[Any]]
_HEADER = (
    *("node", "folder", "sessions", "project", "spelled"),
    *("branch", "head", "upstream", "home", "ignored", "problem"),
)


class Step(NamedTuple):
    """From one tree to the next. `entries` has each changed path, and `patch` makes the blobs that are new.

    For a commit, `commit` is git's own object, so that it keeps its id, and the step begins at `parent`.
    """

    entries: Mapping[str, Entry | None] = {}
    patch: bytes = b""
    commit: bytes = b""
    parent: str = ""
    edits: Sequence[Any] = ()  # format 2 has these in place of a patch

    @property
    def id(self) -> str:
        return hashlib.sha1(
            b"commit %d\0%s" % (len(self.commit), self.commit), usedforsecurity=False
        ).hexdigest()

    @property
    def parents(self) -> list[str]:
        return re.findall(r"(?m)^parent (\w+)$", files.decode(self.commit.partition(b"\n\n")[0]))


class Work(NamedTuple):
    """`home` has each changed path that stayed on the node, and why. `problem` says why newer work did.

    A `line` is the work of one checkout since its last undo. `ignored` is None where git lists no new file.
    """

    node: str = ""
    folder: str = ""
    session: str = ""
    project: str = ""
    spelled: str = ""
    branch: str = ""
    head: str = ""
    upstream: Sequence[str] = ()  # the remote, or nothing for the project's own; and its branch
    home: Sequence[Sequence[str]] = ()
    ignored: Sequence[str] | None = ()
    problem: str = ""
    commits: Sequence[Step] = ()
    staged: Step = Step()
    unstaged: Step = Step()
    line: str = ""
    time: int = 0  # in milliseconds, and later than that of all work that its node knew
    taken: Taken = {}  # noqa: RUF012
    blob: str = ""
    intact: bool = True
    sessions: Sequence[str] = ()  # all whose work is in this, so that forgetting any of them removes it

    @property
    def uncommitted(self) -> dict[str, Entry | None]:
        return {**self.staged.entries, **self.unstaged.entries}

    @property
    def has_code(self) -> bool:
        return bool(self.commits or self.uncommitted)

    @property
    def holds(self) -> Taken:
        """All the work that went into this, itself included."""
        return {**self.taken, self.line: [self.time, self.blob]}

    @property
    def fingerprint(self) -> str:
        """Equal for two checkouts that are alike."""
        changes = (sorted(step.entries.items()) for step in (self.staged, self.unstaged))
        return short_hash(json.dumps([self.branch, self.head, *changes]))

    def is_in(self, taken: Taken) -> bool:
        return self.line in taken and bool(taken[self.line][0] >= self.time)


def checkout_key(hive: Hive, project: Project) -> str:
    return f"{hive.config.node}-{short_hash(project.root)[:8]}"


def path_of(hive: Hive, project: Project) -> str:
    return f"{FOLDER}/{short_hash(project.id)}-{checkout_key(hive, project)}.jsonl"


def is_own(hive: Hive, project: Project, path: str) -> bool:
    return path.partition("-")[2] == f"{checkout_key(hive, project)}.jsonl"


def of_project(hive: Hive, project: Project) -> dict[str, Work]:
    """Every checkout's work, by its path in the hive. Format 2 named it by the remote as it was spelled."""
    return stored(hive, (short_hash(project.id), short_hash(project.spelled)))


def stored(hive: Hive, prefixes: tuple[str, ...] = ("",)) -> dict[str, Work]:
    paths = (path for path, entry in files.walk(hive.root, FOLDER) if entry.name.startswith(prefixes))
    return {path: parse(data) for path in sorted(paths) if (data := files.read(hive.root, path))}


def render(work: Work) -> bytes:
    """What changes with every answer comes last, where it costs git the smallest delta."""
    # It names its session as a transcript does, so that forgetting the session removes it too.
    rows: list[object] = [
        {"type": "session", "id": work.session, **{key: getattr(work, key) for key in _HEADER}}
    ]
    for step in (*work.commits, work.staged, work.unstaged):
        fields = {"commit": _text(step.commit), "parent": step.parent, "entries": step.entries}
        rows.append({"step": {**fields, "patch": _runs(step.patch), "edits": step.edits}})
    body = b"".join(map(_line, rows))
    return body + _line(
        {"line": work.line, "time": work.time, "taken": work.taken, "check": blob_id(body)[:12]}
    )


def parse(data: bytes) -> Work:
    """A file that was changed since it was written, as by a forgetting, keeps only its origin and time."""
    try:
        *body, last = data.splitlines(keepends=True)
        header, *rows = map(json.loads, body)
        footer = json.loads(last)
        if "clock" in footer:
            from .format2 import upgraded

            rows, footer = upgraded(rows, footer)
        found = Work(line=footer["line"], time=int(footer["time"]), taken=footer["taken"], blob=blob_id(data))
        if footer["check"] != blob_id(b"".join(body))[:12]:
            return found._replace(node=str(header["node"]), folder=str(header["folder"]), intact=False)
        *commits, staged, unstaged = (_step(**row["step"]) for row in rows)
        found = found._replace(session=header["id"], commits=commits, staged=staged, unstaged=unstaged)
        return found._replace(**{key: header[key] for key in _HEADER if key in header})
    except (ValueError, KeyError, TypeError, AttributeError):
        return Work("another node", intact=False)


def _step(entries: Any, patch: Any = (), commit: str = "", parent: str = "", edits: Any = ()) -> Step:
    signed = (sign + line for sign, text in patch for line in re.findall(r".*\n", text))
    changes = {path: Entry(*new) if new else None for path, new in entries.items()}
    return Step(changes, files.encode("".join(signed)), files.encode(commit), parent, edits)


def _runs(patch: bytes) -> list[list[str]]:
    """Added or removed lines are stored as one text, since a text to forget may span lines."""
    text = re.sub(r"(?m)^(@@ [^@]* @@).*", r"\1", _text(patch))  # after @@, git quotes an unchanged line
    runs = groupby(re.findall(r".*\n", text), lambda line: line[0] if line[0] in "+-" else "")
    return [[sign, "".join(line[len(sign) :] for line in lines)] for sign, lines in runs]


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _line(value: object) -> bytes:
    """Bytes that are not UTF-8 become JSON's escapes, so all else stays readable for forget."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def remove(hive: Hive, path: str) -> None:
    files.remove(os.path.join(hive.root, path))
