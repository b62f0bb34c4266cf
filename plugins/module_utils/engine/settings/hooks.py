"""Where a sync meets pi's settings, servers and providers. An idle sync only compares fingerprints."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ..errors import BusyError
from ..secrets.scanner import Secrets
from ..store import layout, notices
from ..store.hive import Hive
from ..store.notices import URGENT, Notice
from ..sync.hooks import Hooks, Publish, Rule
from . import rules, settings_file
from .followed import FILES, PROVIDERS, SERVERS, UNSETTLED, Followed, Sharing, is_met, sharing_stamp
from .settings_file import UnusableError

KINDS = tuple(kind for file in FILES for kind in file.kinds)
LIVE_KINDS = ("settings-file", "session-dir")
SESSION_DIR = "PI_CODING_AGENT_SESSION_DIR"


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


def _interrupted(hive: Hive, file: Followed, problem: str, remedy: str = "") -> None:
    kind = file.kinds[-1]
    notices.stand(hive, [kind], [Notice(kind, problem, remedy)])
    # The next sync looks again, so that the notice ends even if the file goes back to what it was.
    with suppress(OSError):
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
