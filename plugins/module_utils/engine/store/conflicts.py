"""Open conflicts: the files under conflicts/, each the losing version of the path that it repeats."""

from typing import NamedTuple

from . import files, layout
from .hive import Hive


class Conflict(NamedTuple):
    """`node` wrote the version at `copy`, which lost `path`."""

    id: str
    path: str
    copy: str
    node: str


def open_conflicts(hive: Hive) -> list[Conflict]:
    found = []
    for copy, _ in files.walk(hive.root, layout.CONFLICTS, links=True):
        label, _slash, path = copy.partition("/")[2].partition("/")
        if path and "-" in label:
            found.append(Conflict(label, path, copy, label.rpartition("-")[0]))
    return sorted(found, key=lambda conflict: (conflict.path, conflict.id))


def working_versions(hive: Hive) -> dict[str, str]:
    """Working memory by path, with each version that a merge displaced to conflicts/."""
    copies = (conflict.copy for conflict in open_conflicts(hive) if conflict.path == layout.WORKING)
    return {path: files.text(hive.root, path) for path in (layout.WORKING, *copies)}
