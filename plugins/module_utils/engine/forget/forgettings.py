"""The hive's records of what it forgot, and this node's note of how far it has followed them.

A forgetting is two files. NAME.commits lists each rewritten commit beside the one that replaced it.
NAME.json has the fingerprints of what went; deleting it lets that be written again.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import GitError
from ..store import files, history, layout
from ..store.history import Entry
from ..store.hive import Hive
from ..store.notes import State

if TYPE_CHECKING:
    from .forgotten import Forgotten
    from .rewrite import Rewriter

COMMITS, FINGERPRINTS = ".commits", ".json"
# They do not sync, and pi or git would work differently without the text.
OWN_FILES = ("settings.json", *layout.KEYED_CONFIG, "auth.json", ".git/config", ".git/info/exclude")


class Followed(NamedTuple):
    names: Sequence[str] = ()  # the forgettings of which this node holds no trace
    checked: str = ""  # the newest commit that was checked against them
    fetched: bool = False  # old history was fetched since, and waits to be purged
    remotes: Sequence[str] = ()  # bare repos whose old objects wait to be purged
    stamp: str = ""  # of this node's own files, as they were last searched for the text


FOLLOWED = State("followed", Followed())


def note(hive: Hive, **fields: Any) -> None:
    FOLLOWED.change(hive, lambda followed: followed._replace(**fields))


def stamp(hive: Hive) -> str:
    """Changes with this node's own files, and with the records."""
    paths = (f"{hive.root}/{path}" for path in (*OWN_FILES, layout.FORGOTTEN))
    return str(sum(os.stat(path).st_ctime_ns for path in paths if os.path.exists(path)))


def recorded_in(hive: Hive, commit: str) -> set[str]:
    """Their names, read from the folder's tree object without starting a process for each commit."""
    try:
        listing = hive.blobs.read(f"{commit}:{layout.FORGOTTEN}")
    except GitError:
        return set()
    names = map(os.fsdecode, re.findall(rb"(?s)\d+ ([^\0]+)\0.{20}", listing))
    return {name.removesuffix(COMMITS) for name in names if name.endswith(COMMITS)}


def in_force(hive: Hive) -> Forgotten:
    """What the working files record, to judge what no commit holds yet."""
    paths = (path for path, _ in files.walk(hive.root, layout.FORGOTTEN) if path.endswith(FINGERPRINTS))
    return _read({os.path.basename(path): files.read(hive.root, path) or b"" for path in paths}, ())


def now() -> str:
    """In digits, as the start of a session is given. It counts as the end of this second."""
    return time.strftime("%Y%m%d%H%M%S999", time.gmtime())


def record(
    hive: Hive, main: str, subject: str, replaced: Mapping[str, str], fingerprints: bytes, *spent: str
) -> tuple[str, str]:
    """A commit on `main` that adds a record and deletes the `spent` files; and the record's path."""
    name = f"{layout.FORGOTTEN}/{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(2).hex()}"
    contents = {name + COMMITS: "".join(f"{old} {new}\n" for old, new in replaced.items()).encode()}
    contents |= {name + FINGERPRINTS: fingerprints} if fingerprints else {}
    entries: dict[str, Entry | None] = dict.fromkeys(spent)
    entries |= {path: Entry(layout.FILE, hive.blobs.write(data)) for path, data in contents.items()}
    tree = history.amend(hive.git, main, entries, hive.state_path("index"))
    return history.commit(hive.git, tree, [main], f"forget: {subject}"), name + FINGERPRINTS


def _read(records: Mapping[str, bytes], recent: Collection[str]) -> Forgotten:
    from .forgotten import DAMAGED, Forgotten

    forgotten = Forgotten()
    for name, data in records.items():
        with suppress(*DAMAGED):  # one that was edited by hand counts as deleted
            forgotten.add_record(data, name[:15].replace("T", "") + "999", is_recent=name in recent)
    return forgotten


class Forgettings:
    """Those that any of `commits` records."""

    def __init__(self, hive: Hive, *commits: str | None) -> None:
        self._hive = hive
        self._blobs: dict[str, str] = {}
        self._lifted: set[str] = set()
        self.names: set[str] = set()
        for commit in filter(None, commits):
            entries = history.entries(hive.git, commit, layout.FORGOTTEN)
            found = {os.path.basename(path): entry.blob for path, entry in entries.items()}
            names = {name.removesuffix(COMMITS) for name in found if name.endswith(COMMITS)}
            self._lifted |= {name for name in names if name + FINGERPRINTS not in found}
            self._blobs |= found
            self.names |= names

    @property
    def are_followed(self) -> bool:
        return self.names <= set(FOLLOWED.read(self._hive).names)

    @property
    def forgotten(self) -> Forgotten:
        """For work that was done after them all."""
        return self._forgotten(())

    def _forgotten(self, recent: Collection[str]) -> Forgotten:
        """For work that was done before the `recent` forgettings, and after the others."""
        names = sorted(self.names - self._lifted)
        return _read(
            {name: self._hive.blobs.read(self._blobs[name + FINGERPRINTS]) for name in names}, recent
        )

    @cached_property
    def replaced(self) -> dict[str, str]:
        """The new commit for each old one. A later forgetting may have replaced that in turn."""
        lists = (self._hive.blobs.read(self._blobs[name + COMMITS]) for name in sorted(self.names))
        words = b" ".join(lists).decode(errors="replace").split()
        return dict(zip(words[::2], words[1::2], strict=False))

    def is_old(self, tip: str, clean: Sequence[str]) -> bool:
        """Whether `tip` lacks a forgetting, as after a restore, or was merged with the history before one."""
        new = self._history([tip], clean)
        lacks_one = recorded_in(self._hive, tip) != self.names
        return bool(new) and (lacks_one or not self.replaced.keys().isdisjoint(new))

    def rewriter(self, tips: Sequence[str], clean: Sequence[str]) -> Rewriter:
        """For what `tips` have beyond `clean`. What the master rewrote is not rewritten again."""
        from .rewrite import Rewriter

        own = self._history(tips, clean)
        replaced = {} if self.replaced.keys().isdisjoint(own) else self._replaced_within([*tips, *clean])
        work = (
            recorded_in(self._hive, each) for each in (*tips, *own) if each not in replaced or each in tips
        )
        forgotten = self._forgotten(self.names - self.names.intersection(*work))
        return Rewriter(self._hive, forgotten, clean, replaced)

    def _replaced_within(self, tips: Sequence[str]) -> dict[str, str]:
        """The commit in the history of `tips` that stands for each old one, where there is one."""
        current, found = set(self._history(tips, ())) - self.replaced.keys(), {}
        for old, new in self.replaced.items():
            for _ in self.names:
                new = self.replaced.get(new, new)
            if new in current:
                found[old] = new
        return found

    def _history(self, tips: Sequence[str], known: Sequence[str]) -> list[str]:
        wanted = "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in known)]).encode()
        return self._hive.git.text("rev-list", "--ignore-missing", "--stdin", stdin=wanted).split()
