"""The three files of pi's that follow the user, and what a node notes about each between syncs."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .. import __version__
from ..store import layout
from ..store.hive import Hive
from ..store.notes import Cache, State
from . import settings_file
from .rules import Flat, Key
from .settings_file import UnusableError

STAYS, PATH, DIFFERS, WAITING = "setting-stays", "setting-path", "setting-differs", "settings-wait"
SERVER, PROVIDER = "mcp-server", "provider"
MODEL_LOGIN = "model-login"  # the check of extensions gives it, since that asks pi for its models
KEY, VARIABLE, PROGRAM, FILE = "key", "variable", "program", "file"
LOGIN_FILES = ("auth.json", "models.json")
UNSETTLED = "unsettled"  # a stamp that matches nothing, so that the next sync looks again
Pairs = Sequence[tuple[Sequence[str], Any]]  # a Flat, as JSON can hold it
Keys = Sequence[Sequence[str]]


class Need(NamedTuple):
    """Something that a server or provider takes from the machine that it is on."""

    entry: str
    kind: str
    name: str
    by_login: bool = False  # a login to the provider does as well


class Sharing(NamedTuple):
    """Both sides of one file as the last sync left them. With no `stamp`, the node has not shared yet."""

    stamp: str = ""
    local: Pairs = ()
    shared: Pairs = ()
    sent: Pairs = ()  # changes that were committed, and may or may not have reached the remote
    own: Keys = ()  # keep the value that they had before they were first shared
    home: Keys = ()  # were kept out of the sharing
    skipped: Keys = ()  # this node does without them
    taken: Keys = ()  # get the hive's value, whatever is lost by that
    refused: Keys = ()  # entries of the hive's that are not applied here
    waiting: Pairs = ()  # the hive's changes to models, packages and extensions, until pi has tried them
    lost: Pairs = ()  # this node's values that lost a clash
    missing: Sequence[str] = ()  # paths that the hive's settings name and this node lacks
    lacking: Sequence[Need] = ()
    found: Sequence[Need] = ()  # variables and programs that some sync had, though cron's may not


class SharingNote(Cache[Sharing]):
    """A forgetting deletes it. A hashed copy stays, so that the node still knows which side changed what."""

    _PAIRS, _KEYS = ("local", "shared", "sent"), ("own", "home", "skipped")

    def __init__(self, name: str) -> None:
        super().__init__(name, Sharing(), lacking=Need, found=Need)
        self._hashed = State(f"{name}-hashes", Sharing())

    def write(self, hive: Hive, record: Sharing) -> None:
        super().write(hive, record)
        fields: dict[str, Any] = {"stamp": record.stamp and UNSETTLED}
        for name in self._KEYS:
            fields[name] = [_hash(tuple(key)) for key in getattr(record, name)]
        for name in self._PAIRS:
            fields[name] = [(_hash(tuple(key)), text and _hash(text)) for key, text in getattr(record, name)]
        self._hashed.write(hive, Sharing(**fields))

    def recover(self, hive: Hive, local: Flat, shared: Flat) -> Sharing:
        """The note, from its hashes and today's values. A value that neither side has stays a hash."""
        hashed = self._hashed.read(hive)
        keys = {_hash(key): list(key) for key in (*local, *shared)}
        texts = {_hash(text): text for text in (*local.values(), *shared.values())}
        fields: dict[str, Any] = {"stamp": hashed.stamp}
        for name in self._KEYS:
            fields[name] = [keys[key] for key in getattr(hashed, name) if key in keys]
        for name in self._PAIRS:
            pairs = getattr(hashed, name)
            fields[name] = [(keys[key], texts.get(text, text)) for key, text in pairs if key in keys]
        return Sharing(**fields)


def _hash(value: Key | str) -> str:
    """As JSON text. No value looks like it, since none escapes a slash. A hash is left as it is."""
    if isinstance(value, str) and value.startswith('"\\/'):
        return value
    return f'"\\/{hashlib.sha256(ascii(value).encode()).hexdigest()[:16]}"'


class Followed(NamedTuple):
    """`shared` is the hive's copy. `section` holds the file's entries, if it is made of such."""

    name: str
    shared: str
    note: SharingNote
    kinds: Sequence[str]  # of its notices
    section: str = ""


SHARING = SharingNote("settings")
SETTINGS = Followed(settings_file.NAME, layout.SETTINGS, SHARING, (STAYS, PATH, DIFFERS, WAITING))
SERVERS = Followed("mcp.json", layout.SERVERS, SharingNote("servers"), (SERVER,), "mcpServers")
PROVIDERS = Followed("models.json", layout.PROVIDERS, SharingNote("providers"), (PROVIDER,), "providers")
FILES = (PROVIDERS, SERVERS, SETTINGS)  # a provider goes before the default model that names it


def flat(pairs: Pairs) -> Flat:
    return {tuple(key): text for key, text in pairs}


def digest(*parts: object) -> str:
    """An upgrade changes it, so that a new engine takes nothing as judged already."""
    return hashlib.sha256(ascii((__version__, parts)).encode()).hexdigest()[:24]


def sharing_stamp(hive: Hive, file: Followed, note: Sharing) -> str:
    """A hash of everything that the outcome of sharing this file depends on."""
    contents = [settings_file.content(hive, name) for name in (file.name, file.shared)]
    options = [hive.config.get(f"hive.{name}") for name in ("settingsLocal", "secretAllow")]
    paths = [os.path.exists(resolve(hive, path)) for path in note.missing]
    return digest(contents, options, paths, [is_met(hive, need) for need in note.lacking])


def is_met(hive: Hive, need: Need) -> bool:
    if need.by_login and has_login(hive, need.entry):
        return True
    if need.kind == VARIABLE:
        return bool(os.environ.get(need.name))
    if need.kind == PROGRAM and "/" not in need.name:
        folders = [*hive.config.get("hive.path").split(os.pathsep), *os.get_exec_path()]
        return any(os.path.isfile(os.path.join(folder, need.name)) for folder in folders if folder)
    return need.kind != KEY and os.path.exists(resolve(hive, need.name.replace("\0", "")))


def has_login(hive: Hive, provider: str) -> bool:
    with suppress(UnusableError):
        return provider in settings_file.read(hive, "auth.json")
    return False


def resolve(hive: Hive, path: str) -> str:
    """A path from the settings, as pi resolves it."""
    return os.path.normpath(os.path.join(hive.root, os.path.expanduser(path)))
