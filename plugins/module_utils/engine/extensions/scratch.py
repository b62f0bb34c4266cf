"""A scratch copy of the agent directory. It is made of links, but for the paths that are given new content.

It mirrors the folders above the directory too, up to home, so that `../x` and `~/.pi/agent/x` work in it.
"""

import os
import shutil
from collections.abc import Iterable, Mapping

from ..store import files, layout, notes
from ..store.files import Version
from ..store.hive import Hive


def remove_all(hive: Hive) -> None:
    files.remove(notes.cache_path(hive, "trial"))


class Scratch:
    def __init__(self, hive: Hive, name: str) -> None:
        self.hive, home = hive, os.path.realpath(os.path.expanduser("~"))
        self.mirrors_home = hive.root.startswith(home + "/")
        self.real_top = home if self.mirrors_home else os.path.dirname(hive.root)
        self.top = notes.cache_path(hive, f"trial/{name}")
        self.root = self.mirrored(hive.root)
        files.remove(self.top)
        os.makedirs(os.path.dirname(self.top), exist_ok=True)
        os.symlink(self.real_top, self.top)
        for path in (".git", layout.SESSIONS, *(n for n in os.listdir(hive.root) if n.endswith(".lock"))):
            self.clear(path)

    def mirrored(self, full: str) -> str:
        """Where a real path is in the copy; itself if the copy does not reach that far."""
        relative = os.path.relpath(full, self.real_top)
        return full if relative.partition("/")[0] == ".." else os.path.join(self.top, relative)

    def clear(self, path: str) -> str:
        """Free a path of the agent directory, so that writing to it changes only the copy. Returns it."""
        full = os.path.normpath(os.path.join(self.root, path))
        for folder in layout.parents(full):
            if len(folder) >= len(self.top):
                self._make_own(folder)
        files.remove(full)
        return full

    def copy(self, paths: Iterable[str]) -> None:
        """Node looks for a file's imports beside its real path, so linked code would miss the new files."""
        for path in paths:
            source = os.path.join(self.hive.root, path)
            if os.path.isfile(source) and not os.path.islink(source):
                shutil.copy(source, self.clear(path))

    def put(self, versions: Mapping[str, Version | None]) -> None:
        """None deletes. That comes first, since it may free a name that a folder needs."""
        for path in sorted(versions, key=lambda path: versions[path] is not None):
            full, version = self.clear(path), versions[path]
            if version and version.mode == layout.LINK:
                os.symlink(version.data, full)
            elif version:
                with open(full, "xb") as file:
                    file.write(version.data)
                os.chmod(full, 0o700 if version.mode == layout.RUNNABLE else 0o600)

    def _make_own(self, folder: str) -> None:
        """Replace a link to a folder with a real folder of links."""
        if os.path.isdir(folder) and not os.path.islink(folder):
            return
        target = os.path.realpath(folder)
        entries = list(os.scandir(target)) if os.path.isdir(target) else []
        files.remove(folder)
        os.mkdir(folder)
        for entry in entries:
            real = os.path.realpath(entry.path)
            # A link to a place in the agent directory must lead to that place in the copy.
            leads_in = entry.is_symlink() and os.path.commonpath([real, self.hive.root]) in (
                real,
                self.hive.root,
            )
            os.symlink(self.mirrored(real) if leads_in else entry.path, os.path.join(folder, entry.name))
