"""Open conflicts: the files under conflicts/, each the losing version of the path that it repeats."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..rules import layout
from ..store.hive import Hive


class Conflict(NamedTuple):
    """`node` wrote the version at `copy`, which lost `path`."""

    id: str
    path: str
    copy: str
    node: str


def open_conflicts(hive: Hive) -> list[Conflict]:
    found = []
    for folder, folders, names in os.walk(os.path.join(hive.root, layout.CONFLICTS)):
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        for name in names + links:
            copy = os.path.relpath(os.path.join(folder, name), hive.root)
            label, _, path = copy.partition("/")[2].partition("/")
            if path and "-" in label:
                found.append(Conflict(label, path, copy, label.rpartition("-")[0]))
    return sorted(found, key=lambda conflict: (conflict.path, conflict.id))
