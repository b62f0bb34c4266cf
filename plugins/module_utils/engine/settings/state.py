"""What a node notes about its pi set-up, and the fingerprints that tell an idle sync that nothing changed."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..store import layout
from ..store.hive import Hive
from ..store.notes import Note
from . import settings_file
from .rules import Document, Flat

Pairs = Sequence[Sequence[Any]]  # a Flat, as JSON can hold it
RETRY_SECONDS = 3600
LOGIN_FILES = ("auth.json", "models.json")


class Problem(NamedTuple):
    """`name` is doctor's name for this kind of problem."""

    name: str
    problem: str
    remedy: str

    @property
    def sentences(self) -> str:
        return f"{self.problem} {self.remedy}"


class Sharing(NamedTuple):
    """Both sides' settings as the last sync left them. With no `stamp`, the node has not shared yet."""

    stamp: str = ""
    local: Pairs = ()
    shared: Pairs = ()
    sent: Pairs = ()  # changes that were committed, and may or may not have reached the remote
    own: Sequence[Sequence[str]] = ()  # keys that keep the value they had before they were first shared
    home: Sequence[Sequence[str]] = ()  # keys that were kept out of it
    models: Pairs = ()  # the hive's model settings, until pi says that it can use them
    lost: Pairs = ()  # this node's values that lost a clash
    missing: Sequence[str] = ()  # paths that the hive's settings name and this node lacks
    problems: Sequence[Sequence[str]] = ()


class Checked(NamedTuple):
    """The last check of extensions and models."""

    stamp: str = ""
    when: float = 0
    arrival: str = ""  # changes whenever something is switched off to await a check
    watched: Sequence[str] = ()  # paths outside extensions/ that a verdict depends on
    uses: Mapping[str, Sequence[str]] = {}  # by extension: the hive's paths that its code comes from
    errors: Mapping[str, str] = {}  # by extension
    without_pi: bool = False  # pi was not found, though it may be on another caller's PATH
    installed: Mapping[str, str] = {}  # by folder: a hash of the manifest whose dependencies are there
    uninstalled: Mapping[str, str] = {}  # by folder: npm's error
    environments: Sequence[str] = ()  # those that this verdict was reached in
    problems: Sequence[Sequence[str]] = ()


SHARING = Note("settings", Sharing())
CHECKED = Note("extensions", Checked())


def flat(pairs: Pairs) -> Flat:
    return {tuple(key): text for key, text in pairs}


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def is_sharing(hive: Hive) -> bool:
    return hive.config.get("hive.shareSettings").lower() not in ("false", "no", "off", "0")


def kept_local(hive: Hive) -> list[str]:
    """The keys in hive_settings_local."""
    text = hive.config.get("hive.settingsLocal") or "[]"
    with suppress(ValueError):
        if isinstance(names := json.loads(text), list):
            return list(map(str, names))
    raise settings_file.UnusableError(f"hive.settingsLocal in .git/config is {text!r}, not a JSON list")


def sharing_stamp(hive: Hive, missing: Iterable[str]) -> str:
    contents = [settings_file.content(hive, name) for name in (settings_file.NAME, layout.SETTINGS)]
    options = [hive.config.get(f"hive.{name}") for name in ("settingsLocal", "secretAllow")]
    return digest(contents, options, [os.path.exists(resolve(hive, path)) for path in missing])


def check_stamp(hive: Hive, document: Document, watched: Iterable[str]) -> str:
    """Of what decides whether extensions load and models work. Empty if there is nothing to check."""
    lists = [document.get("packages"), document.get("extensions"), SHARING.read(hive).models]
    found = [*_stats(os.path.join(hive.root, "extensions"), deep=True)][1:]
    if not found and not any(lists):
        return ""
    for path in watched:
        found += _stats(resolve(hive, path), deep=not os.path.isabs(path))
    return digest(lists, found, hive.config.get("hive.pi"), hive.config.get("hive.path"))


def is_check_due(hive: Hive) -> bool:
    """A failure may be down to a variable that cron lacks, or to something that no file shows."""
    note = CHECKED.read(hive)
    if note.arrival or note.stamp != check_stamp(hive, settings_file.in_force(hive), note.watched):
        return True
    stale = abs(time.time() - note.when) > RETRY_SECONDS
    return bool(note.problems or note.without_pi) and (stale or environment() not in note.environments)


def environment() -> str:
    return digest(sorted(set(os.environ) - {"_", "OLDPWD", "PWD", "SHLVL"}))


def resolve(hive: Hive, path: str) -> str:
    """A path from the settings, as pi resolves it."""
    return os.path.normpath(os.path.join(hive.root, os.path.expanduser(path)))


def _stats(path: str, *, deep: bool) -> Iterator[tuple[object, ...]]:
    """A folder that is read file by file counts by its name alone."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return
    if not deep or not os.path.isdir(path) or path.endswith(("/node_modules", "/.git")):
        yield path, found.st_size, found.st_ctime_ns
        return
    yield (path,)
    with suppress(OSError):
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            if not entry.path.endswith((layout.EXTENSION, layout.EXTENSIONS_OFF)):
                yield from _stats(entry.path, deep=path.endswith("/extensions") or not entry.is_symlink())
