"""Where a sync meets pi's settings. An idle sync only compares a fingerprint, and imports little else."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .. import __version__
from ..errors import BusyError
from ..secrets.scanner import Secrets
from ..store import layout, notices
from ..store.hive import Hive
from ..store.notes import KEEP, REWRITE, Note
from ..store.notices import URGENT, Notice
from ..sync.hooks import Hooks, Publish, Rule
from . import rules, settings_file
from .rules import Flat
from .settings_file import UnusableError

KINDS = STAYS, PATH, DIFFERS, WAITING = "setting-stays", "setting-path", "setting-differs", "settings-wait"
MODEL_LOGIN = "model-login"  # the check of extensions gives it, since that asks pi for its models
LIVE_KINDS = ("settings-file", "session-dir")
SESSION_DIR = "PI_CODING_AGENT_SESSION_DIR"
Pairs = Sequence[tuple[Sequence[str], Any]]  # a Flat, as JSON can hold it
LOGIN_FILES = ("auth.json", "models.json")


class SettingsHooks(Hooks):
    def merge_rule(self, path: str) -> Rule | None:
        return rules.merge if path == layout.SETTINGS else None

    def share(self, hive: Hive, secrets: Secrets, publish: Publish) -> None:
        note = SHARING.read(hive)
        if not _is_sharing(hive):
            SHARING.write(hive, Sharing())
            notices.stand(hive, KINDS)
            return
        try:
            with suppress(UnusableError):  # `notices` names it, also when the remote is out of reach
                if note.stamp != sharing_stamp(hive, note.missing):
                    from .sharing import share

                    share(hive, secrets, publish)
        except (BusyError, PermissionError, NotADirectoryError) as error:
            notices.stand(
                hive, [WAITING], [Notice(WAITING, f"{error}, so the settings wait for the next sync.")]
            )

    def notices(self, hive: Hive) -> list[Notice]:
        return [*(_unusable_files(hive) if _is_sharing(hive) else ()), *_session_dir(hive)]


def _is_sharing(hive: Hive) -> bool:
    return hive.config.is_on("hive.shareSettings", True)


def _unusable_files(hive: Hive) -> list[Notice]:
    try:
        for name in (settings_file.NAME, layout.SETTINGS):
            settings_file.read(hive, name)
        settings_file.require_writable(hive)
    except UnusableError as error:
        remedy = "Fix that, or set hive_share_settings: false for this node."
        return [Notice("settings-file", f"{error}. No settings are shared or taken.", remedy, URGENT)]
    return []


def _session_dir(hive: Hive) -> list[Notice]:
    from_variable = os.environ.get(SESSION_DIR)
    folder = from_variable or settings_file.in_force(hive).get("sessionDir")
    if not folder or not isinstance(folder, str):
        return []
    sessions, full = os.path.join(hive.root, layout.SESSIONS), os.path.expanduser(folder.replace("\0", ""))
    if os.path.isabs(full) and f"{os.path.realpath(full)}/".startswith(f"{sessions}/"):
        return []
    cause = SESSION_DIR if from_variable else f"sessionDir in {settings_file.NAME}"
    return [
        Notice(
            "session-dir",
            f"{cause} has pi keep its sessions in {folder}, where they do not sync.",
            f"Remove it, and move the transcripts into {sessions}.",
            URGENT,
        )
    ]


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
