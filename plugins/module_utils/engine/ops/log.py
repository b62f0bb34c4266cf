"""Who changed what, and when. A commit's author is the node that made it."""

from __future__ import annotations

from typing import NamedTuple

from ..markdown import semantic
from ..store import files, layout
from ..store.dates import stamp
from ..store.git import unpack
from ..store.hive import Hive

_VERBS = {"A": "added", "D": "deleted"}


class Commit(NamedTuple):
    """`files` maps each path to added, changed or deleted. `retracted` has the facts that it removed."""

    id: str
    time: str | None
    node: str
    subject: str
    files: dict[str, str]
    retracted: tuple[str, ...] = ()


def log(hive: Hive, path: str, limit: int, node: str | None = None) -> list[Commit]:
    """Newest first. Merges are left out: they only repeat their parents' changes."""
    options = ["--no-merges", "--no-renames", "--full-history", "--root", "--name-status", "-z", f"-{limit}"]
    options += ["--fixed-strings", f"--author={node} <"] if node else []
    output = hive.git.run(
        "log", "--format=%H%n%at%n%an%n%s", *options, "--ignore-missing", "HEAD", "--", path
    )
    commits: list[Commit] = []
    fields = iter(unpack(output))
    for field in fields:
        if len(field.strip()) == 1:
            commits[-1].files[next(fields)] = _VERBS.get(field.strip(), "changed")
        else:
            commit, seconds, author, subject = field.split("\n", 3)
            commits.append(Commit(commit, stamp(int(seconds)), author, subject, {}))
    return [
        each._replace(retracted=retracted(hive, each.id)) if layout.SEMANTIC in each.files else each
        for each in commits
    ]


def retracted(hive: Hive, commit: str) -> tuple[str, ...]:
    lines = semantic.removed(semantic_at(hive, f"{commit}^"), semantic_at(hive, commit))
    return tuple(files.encode(line).decode(errors="replace") for line in lines)


def semantic_at(hive: Hive, commit: str) -> str:
    """Empty if the commit, or the file in it, does not exist."""
    return files.decode(hive.git.run("cat-file", "blob", f"{commit}:{layout.SEMANTIC}", ok=(0, 128)))
