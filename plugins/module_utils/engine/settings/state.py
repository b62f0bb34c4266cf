"""What a node notes about its pi settings, and the fingerprint that tells an idle sync to leave them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .. import __version__
from ..store import layout
from ..store.hive import Hive
from ..store.notes import KEEP, REWRITE, Note
from . import settings_file
from .rules import Flat

Pairs = Sequence[tuple[Sequence[str], Any]]  # a Flat, as JSON can hold it
LOGIN_FILES = ("auth.json", "models.json")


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


SHARING = Note("settings", Sharing(), REWRITE)


class Arrival(NamedTuple):
    mark: str = ""  # changes whenever something is switched off to await the check of extensions


ARRIVAL = Note("arrival", Arrival(), KEEP)


def flat(pairs: Pairs) -> Flat:
    return {tuple(key): text for key, text in pairs}


def digest(*parts: object) -> str:
    """An upgrade changes it, so that a new engine takes nothing as judged already."""
    return hashlib.sha256(ascii((__version__, parts)).encode()).hexdigest()[:24]


def sharing_stamp(hive: Hive, missing: Iterable[str]) -> str:
    contents = [settings_file.content(hive, name) for name in (settings_file.NAME, layout.SETTINGS)]
    options = [hive.config.get(f"hive.{name}") for name in ("settingsLocal", "secretAllow")]
    return digest(contents, options, [os.path.exists(resolve(hive, path)) for path in missing])


def resolve(hive: Hive, path: str) -> str:
    """A path from the settings, as pi resolves it."""
    return os.path.normpath(os.path.join(hive.root, os.path.expanduser(path)))
