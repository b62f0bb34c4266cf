"""What has arrived from other nodes and waits for a trial: extensions' files, and entries of the settings."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ..settings import rules, share_settings
from ..settings.rules import Changes
from ..store.files import Version
from ..sync.tree import Tree
from . import paths


class Arrival(NamedTuple):
    """Changes that go in together or not at all: one extension's `files`, or one entry of the `settings`."""

    name: str
    files: Mapping[str, Version | None]
    settings: Changes
    is_update: bool  # this node has an earlier version

    @property
    def download(self) -> str:
        """The source, if it is a package that pi downloads."""
        for (kind, _), text in self.settings.items():
            if kind == "packages" and text and not rules.local_path(kind, entry := json.loads(text)):
                return rules.source(entry)
        return ""

    def is_named_in(self, error: str) -> bool:
        return bool(re.search(rf"(?<![\w/]){re.escape(self.name)}(?![\w.-])", error))


def gather(tree: Tree, listed: rules.Flat) -> list[Arrival]:
    """`listed` has this node's settings. Needs the sync lock."""
    groups: dict[str, list[str]] = defaultdict(list)
    for path in sorted(tree.waiting):
        # kiln.ts may have become kiln/index.ts, and package-lock.json belongs with package.json.
        groups[re.sub(r"(-lock)?\.\w+$", "", paths.owner(path))].append(path)
    found = []
    for group in groups.values():
        versions = {path: tree.preview(path) for path in group}
        name = paths.owner(max(group, key=lambda path: (versions[path] is not None, path)))
        is_update = any(tree.waiting[path].old for path in group)
        found.append(Arrival(name, versions, {}, is_update))
    for key, text in share_settings.waiting(tree.hive).items():
        if key[0] in rules.LOADED:
            is_taken = any(each.name == key[1] for each in found)
            found.append(Arrival(rules.name(key) if is_taken else key[1], {}, {key: text}, key in listed))
    return found
