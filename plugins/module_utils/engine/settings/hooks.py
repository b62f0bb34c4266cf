"""Where a sync meets pi's settings, servers and providers. An idle sync only compares fingerprints."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from .. import __version__
from ..errors import BusyError
from ..secrets.scanner import Secrets
from ..store import layout, notices
from ..store.hive import Hive
from ..store.notes import Cache
from ..store.notices import URGENT, Notice
from ..sync.hooks import Hooks, Publish, Rule
from . import rules, settings_file
from .rules import Flat
from .settings_file import UnusableError

STAYS, PATH, DIFFERS, WAITING = "setting-stays", "setting-path", "setting-differs", "settings-wait"
SERVER, PROVIDER = "mcp-server", "provider"
KINDS = (STAYS, PATH, DIFFERS, WAITING, SERVER, PROVIDER)
MODEL_LOGIN = "model-login"  # the check of extensions gives it, since that asks pi for its models
LIVE_KINDS = ("settings-file", "session-dir")
SESSION_DIR = "PI_CODING_AGENT_SESSION_DIR"
Pairs = Sequence[tuple[Sequence[str], Any]]  # a Flat, as JSON can hold it
LOGIN_FILES = ("auth.json", "models.json")
KEY, VARIABLE, PROGRAM, FILE = "key", "variable", "program", "file"


class SettingsHooks(Hooks):
    def merge_rule(self, path: str) -> Rule | None:
        if file := next((each for each in (PROVIDERS, SERVERS) if each.shared == path), None):
            from .entries import flatten

            return partial(rules.merge, flatten=partial(flatten, section=file.section))
        return rules.merge if path == layout.SETTINGS else None

    def share(self, hive: Hive, secrets: Secrets, publish: Publish) -> None:
        for file in FILES:
            if not _is_sharing(hive):
                file.note.write(hive, Sharing())
                notices.stand(hive, file.kinds)
                continue
            try:
                note = file.note.read(hive)
                if note.stamp != sharing_stamp(hive, file, note):
                    from .run import share

                    share(hive, file, secrets, publish)
            except UnusableError as error:
                if file.section:  # `notices` names settings.json, also when the remote is out of reach
                    remedy = f"Fix that, or add {file.section} to hive_settings_local for this node."
                    _interrupted(hive, file, f"{error}. It does not follow the hive.", remedy)
            except (BusyError, PermissionError, NotADirectoryError) as error:
                _interrupted(hive, file, f"{error}, so {file.name} waits for the next sync.")

    def notices(self, hive: Hive) -> list[Notice]:
        found = [*_unusable_files(hive), *_lacking(hive)] if _is_sharing(hive) else []
        return [*found, *_session_dir(hive)]


def _interrupted(hive: Hive, file: "Followed", problem: str, remedy: str = "") -> None:
    kind = file.kinds[-1]
    notices.stand(hive, [kind], [Notice(kind, problem, remedy)])
    with suppress(OSError):  # the notice must end even if the file goes back to what it was
        file.note.change(hive, lambda note: note._replace(stamp=note.stamp and UNSETTLED))


def _lacking(hive: Hive) -> Iterator[Notice]:
    """Judged afresh, because the caller may have a variable or a PATH that the last sync lacked."""
    for file in (PROVIDERS, SERVERS):
        if unmet := [need for need in file.note.read(hive).lacking if not is_met(hive, need)]:
            from .lacking import name_lacking

            yield from name_lacking(hive, file, unmet)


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
    own: Sequence[Sequence[str]] = ()  # keys that keep the value they had before they were first shared
    home: Sequence[Sequence[str]] = ()  # keys that were kept out of it
    skipped: Sequence[Sequence[str]] = ()  # keys that this node does without
    taken: Sequence[Sequence[str]] = ()  # keys that get the hive's value, whatever is lost by that
    models: Pairs = ()  # the hive's model settings, until pi says that it can use them
    lost: Pairs = ()  # this node's values that lost a clash
    missing: Sequence[str] = ()  # paths that the hive's settings name and this node lacks
    lacking: Sequence[Need] = ()
    found: Sequence[Need] = ()  # variables and programs that some sync had, though cron's may not


class Followed(NamedTuple):
    """A file of pi's whose content follows the user. `section` holds its entries, if it is made of such."""

    name: str
    shared: str
    note: Cache[Sharing]
    kinds: Sequence[str]  # of its notices
    section: str = ""


def _note(name: str) -> Cache[Sharing]:
    return Cache(name, Sharing(), lacking=Need, found=Need)


UNSETTLED = "unsettled"  # a stamp that matches nothing, so that the next sync looks again
SHARING = _note("settings")
SETTINGS = Followed(settings_file.NAME, layout.SETTINGS, SHARING, (STAYS, PATH, DIFFERS, WAITING))
SERVERS = Followed("mcp.json", layout.SERVERS, _note("servers"), (SERVER,), "mcpServers")
PROVIDERS = Followed("models.json", layout.PROVIDERS, _note("providers"), (PROVIDER,), "providers")
FILES = (PROVIDERS, SERVERS, SETTINGS)  # a provider goes before the default model that names it


class Arrival(NamedTuple):
    mark: str = ""  # changes whenever something arrives for the check of extensions
    manifests: Sequence[str] = ()  # folders whose package.json arrived


ARRIVAL = Cache("arrival", Arrival())


def announce(hive: Hive, manifests: Iterable[str] = ()) -> None:
    """Make a check of extensions due, and outdate one that is running."""
    ARRIVAL.change(hive, lambda note: Arrival(os.urandom(8).hex(), sorted({*note.manifests, *manifests})))


def flat(pairs: Pairs) -> Flat:
    return {tuple(key): text for key, text in pairs}


def digest(*parts: object) -> str:
    """An upgrade changes it, so that a new engine takes nothing as judged already."""
    return hashlib.sha256(ascii((__version__, parts)).encode()).hexdigest()[:24]


def sharing_stamp(hive: Hive, file: Followed, note: Sharing) -> str:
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
