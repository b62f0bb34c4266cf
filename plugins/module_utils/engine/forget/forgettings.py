"""The hive's records of what it forgot, and this node's note of how far it has followed them.

A forgetting is two files. NAME.commits lists each rewritten commit beside the one that replaced it.
NAME.json has the fingerprints of what went; deleting it lets that be written again.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ..store import history, layout
from ..store.hive import Hive
from ..store.notes import KEEP, Note

if TYPE_CHECKING:
    from .forgotten import Forgotten

COMMITS, FINGERPRINTS = ".commits", ".json"


class Followed(NamedTuple):
    names: Sequence[str] = ()  # the forgettings of which this node holds no trace
    tip: str = ""  # the newest commit that was checked against them
    fetched: bool = False  # old history was fetched since, and waits to be purged
    remotes: Sequence[str] = ()  # bare repos whose old objects wait to be purged


FOLLOWED = Note("followed", Followed(), KEEP)


def note(hive: Hive, **fields: Any) -> None:
    FOLLOWED.change(hive, lambda followed: followed._replace(**fields))


def is_settled(hive: Hive, head: str | None) -> bool:
    """Whether there is nothing to follow, purge or check. It starts no process."""
    followed = FOLLOWED.read(hive)
    present = {name for name in os.listdir(f"{hive.root}/{layout.FORGOTTEN}") if name.endswith(COMMITS)}
    done = {name + COMMITS for name in followed.names}
    return present <= done and not followed.remotes and head == followed.tip


class Forgettings:
    """Those that any of `commits` records."""

    def __init__(self, hive: Hive, *commits: str | None) -> None:
        self._hive = hive
        self._files: dict[str, str] = {}
        self._lifted: set[str] = set()
        self.names: set[str] = set()
        self.held_by: dict[str | None, set[str]] = {}
        for commit in commits:
            entries = history.entries(hive.git, commit, layout.FORGOTTEN) if commit else {}
            found = {path.rpartition("/")[2]: entry.blob for path, entry in entries.items()}
            names = self.held_by[commit] = {n.removesuffix(COMMITS) for n in found if n.endswith(COMMITS)}
            self._lifted |= {name for name in names if name + FINGERPRINTS not in found}
            self._files |= found
            self.names |= names

    @cached_property
    def forgotten(self) -> Forgotten:
        from .forgotten import Forgotten

        forgotten = Forgotten()
        for name in sorted(self.names - self._lifted):
            with suppress(ValueError, KeyError, TypeError):  # one that was edited by hand counts as deleted
                forgotten.add_record(self._hive.blobs.read(self._files[name + FINGERPRINTS]))
        return forgotten

    @cached_property
    def replaced(self) -> dict[str, str]:
        """The new commit for each old one. A later forgetting may have replaced that in turn."""
        lists = (self._hive.blobs.read(self._files[name + COMMITS]) for name in sorted(self.names))
        words = b" ".join(lists).decode(errors="replace").split()
        return dict(zip(words[::2], words[1::2], strict=False))

    def is_old(self, tip: str, clean: Sequence[str]) -> bool:
        """Whether `tip` lacks a forgetting, as after a restore, or was merged with the history before one."""
        known = (f"^{each}" for each in clean)
        new = self._hive.git.text("rev-list", "--ignore-missing", tip, *known, "--").split()
        return bool(new) and (self.held_by[tip] != self.names or not self.replaced.keys().isdisjoint(new))

    def replaced_within(self, tips: Sequence[str]) -> dict[str, str]:
        """The commit in the history of `tips` that stands for each old one, where there is one."""
        current = set(
            self._hive.git.text("rev-list", "--ignore-missing", *tips, "--").split() if tips else ()
        )
        found = {}
        for old, new in self.replaced.items():
            for _ in self.names:
                new = new if new in current else self.replaced.get(new, new)
            if new in current:
                found[old] = new
        return found
