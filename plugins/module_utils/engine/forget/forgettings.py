"""The hive's records of what it forgot, and this node's note of how far it has followed them.

A forgetting is two files. NAME.commits lists each rewritten commit beside the one that replaced it.
NAME.json has the fingerprints of what went; deleting it lets that be written again.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import __version__
from ..errors import GitError, HiveError
from ..secrets.scanner import Found, Secrets
from ..store import files, history, layout, lines
from ..store.hive import Hive
from ..store.notes import SYNC, State

if TYPE_CHECKING:
    from .forgotten import Forgotten

COMMITS, FINGERPRINTS = ".commits", ".json"
# They do not sync, and pi or git would work differently without the text.
OWN_FILES = ("settings.json", *layout.KEYED_CONFIG, "auth.json", ".git/config", ".git/info/exclude")


class Followed(NamedTuple):
    names: Sequence[str] = ()  # the forgettings of which this node holds no trace
    tip: str = ""  # the newest commit that was checked against them
    fetched: bool = False  # old history was fetched since, and waits to be purged
    remotes: Sequence[str] = ()  # bare repos whose old objects wait to be purged
    stamp: str = ""  # of this node's own files, as they were last searched for the text


FOLLOWED = State("followed", Followed())


def note(hive: Hive, **fields: Any) -> None:
    FOLLOWED.change(hive, lambda followed: followed._replace(**fields))


def is_settled(hive: Hive, head: str | None) -> bool:
    """Whether there is nothing to follow, purge or check. It starts no process."""
    followed = FOLLOWED.read(hive)
    return not has_news(hive) and not followed.remotes and head == followed.tip


def has_news(hive: Hive, fetched: str | None = None) -> bool:
    """Whether the working files, or a commit that they have not reached, record one that is not followed."""
    names = {name.removesuffix(COMMITS) for name in _working_files(hive) if name.endswith(COMMITS)}
    return not names.union(recorded_in(hive, fetched) if fetched else ()) <= set(FOLLOWED.read(hive).names)


def recorded_in(hive: Hive, commit: str) -> set[str]:
    """Their names, read from the folder's tree object without starting a process for each commit."""
    try:
        listing = hive.blobs.read(f"{commit}:{layout.FORGOTTEN}")
    except GitError:
        return set()
    names = map(os.fsdecode, re.findall(rb"(?s)\d+ ([^\0]+)\0.{20}", listing))
    return {name.removesuffix(COMMITS) for name in names if name.endswith(COMMITS)}


def as_rewritten(hive: Hive, fetched: str, head: str) -> str:
    """For a remote that went back to before a forgetting: how far `head` has its history, under new ids."""
    if recorded_in(hive, head) <= recorded_in(hive, fetched):
        return fetched
    replaced = Forgettings(hive, head).replaced_within([head])
    old = hive.git.text("rev-list", "--topo-order", fetched, f"^{head}", "--").split()
    return next((replaced[commit] for commit in old if commit in replaced), fetched)


def in_force(hive: Hive) -> Forgotten:
    """What the working files record, to judge what no commit holds yet."""
    from .forgotten import DAMAGED, Forgotten

    forgotten = Forgotten()
    for name in _working_files(hive):
        if name.endswith(FINGERPRINTS):
            with suppress(*DAMAGED):
                forgotten.add_record(files.read(hive.root, f"{layout.FORGOTTEN}/{name}") or b"")
    return forgotten


def stamp(hive: Hive) -> str:
    """Changes with this node's own files and with its notes, but for those that an idle sync writes."""
    names = set(os.listdir(hive.state_dir)) - {f"{each.name}.json" for each in (FOLLOWED, SYNC)}
    paths = [hive.state_path(name) for name in sorted(names) if name.endswith(".json")]
    paths += [f"{hive.root}/{path}" for path in (*OWN_FILES, layout.FORGOTTEN)]
    times = []
    for path in paths:
        with suppress(OSError):
            times.append(os.stat(path).st_ctime_ns)
    return str(sum(times))


class SecretOrForgotten(Secrets):
    """pi's own files keep a forgotten text, so a value that holds one stays on its node as a secret does."""

    def __init__(self, hive: Hive, secrets: Secrets) -> None:
        super().__init__(secrets.known, secrets.allowed)
        self._hive = hive

    @cached_property
    def _forgotten(self) -> Forgotten:
        return in_force(self._hive)

    def find(self, data: bytes, *arguments: Any, **options: Any) -> list[Found]:
        found = super().find(data, *arguments, **options)
        for text in self._forgotten.texts.found_in(data):
            for start in lines.positions(data, text, 0, len(data)):
                end = start + len(text)
                if not any(each.start < end and start < each.end for each in found):
                    found.append(Found(start, end, "forgotten", text))
        return sorted(found)


def _working_files(hive: Hive) -> list[str]:
    return [entry.name for _, entry in files.walk(hive.root, layout.FORGOTTEN)]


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
        from .forgotten import DAMAGED, RULES, Forgotten

        forgotten = Forgotten(rules=1)
        for name in sorted(self.names - self._lifted):
            with suppress(*DAMAGED):  # one that was edited by hand counts as deleted
                forgotten.add_record(self._hive.blobs.read(self._files[name + FINGERPRINTS]))
        if forgotten.rules > RULES:
            raise HiveError(
                f"the hive forgot something by newer rules than this node's pi-hive {__version__} has. "
                "Update your pi-hive checkout and rerun site.yml. Until then, work is committed on this node."
            )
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
