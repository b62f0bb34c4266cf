"""Where a sync meets the pi set-up. An idle sync only compares fingerprints, and imports little else."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Collection
from contextlib import suppress

from ..errors import BusyError, HiveError
from ..secrets.scanner import Secrets
from ..store import layout
from ..store.hive import Hive
from . import settings_file, state
from .settings_file import UnusableError
from .state import CHECKED, SHARING, Problem, Sharing

# What stops pi from working as the user expects, as against what only differs between nodes.
URGENT = ("settings-file", "session-dir", "extension-off")
TOLD_ONCE = ("setting-stays", "setting-path")  # by sync; status and doctor always name them
SESSION_DIR = "PI_CODING_AGENT_SESSION_DIR"


def before_update(hive: Hive, paths: Collection[str]) -> None:
    """Switch off the extensions that these files could break, before the first of them is written."""
    code = ("extensions/", *(stem for stems in CHECKED.read(hive).uses.values() for stem in stems))
    if paths := [path for path in paths if path.startswith(code)]:
        from ..sessions import headless
        from . import switches

        if headless.find(hive):
            with suppress(UnusableError, BusyError, PermissionError):  # the check names what then fails
                switches.await_check(hive, switches.affected(hive, paths))


def share_settings(hive: Hive, secrets: Secrets, publish: Callable[[bytes, str], None]) -> list[str]:
    """Returns warnings."""
    note = SHARING.read(hive)
    if not state.is_sharing(hive):
        SHARING.update(hive, Sharing())
        return []
    try:
        if note.stamp == state.sharing_stamp(hive, note.missing):
            return []
        from .sharing import share

        return share(hive, secrets, publish)
    except UnusableError:
        return []  # `problems` names it, also when the remote is out of reach
    except (BusyError, PermissionError, NotADirectoryError) as error:
        return [f"{error}, so the settings wait for the next sync."]


def after_sync(hive: Hive, *, wait: bool) -> list[str]:
    """Check what needs it, now that the sync lock is free. Returns warnings."""
    warnings = []
    try:
        if not wait and __name__.startswith("pi_hive."):  # Ansible's copy of the engine ends with the module
            if state.is_check_due(hive):
                _check_in_background(hive)
        elif state.is_check_due(hive) or CHECKED.read(hive).uninstalled:
            from ..extensions.check import check

            check(hive)
    except (HiveError, OSError) as error:
        warnings.append(f"new extensions could not be checked, and stay off until the next sync: {error}")
    named = (each for each in problems(hive) if each.name in URGENT or (wait and each.name not in TOLD_ONCE))
    return warnings + [each.sentences for each in named]


def problems(hive: Hive) -> list[Problem]:
    """What does not work here as it was set up, or does not reach the other nodes."""
    found = []
    if state.is_sharing(hive):
        try:
            for name in (settings_file.NAME, layout.SETTINGS):
                settings_file.read(hive, name)
            settings_file.require_writable(hive)
            state.kept_local(hive)
        except UnusableError as error:
            remedy = "Fix that, or set hive_share_settings: false for this node."
            found.append(Problem("settings-file", f"{error}. No settings are shared or taken.", remedy))
    noted = (*CHECKED.read(hive).problems, *SHARING.read(hive).problems)
    return [*found, *_session_dir(hive), *(Problem(*fields) for fields in noted)]


def _session_dir(hive: Hive) -> list[Problem]:
    from_variable = os.environ.get(SESSION_DIR)
    folder = from_variable or settings_file.in_force(hive).get("sessionDir")
    if not folder or not isinstance(folder, str):
        return []
    sessions, full = os.path.join(hive.root, layout.SESSIONS), os.path.expanduser(folder.replace("\0", ""))
    if os.path.isabs(full) and f"{os.path.realpath(full)}/".startswith(f"{sessions}/"):
        return []
    cause = SESSION_DIR if from_variable else f"sessionDir in {settings_file.NAME}"
    return [
        Problem(
            "session-dir",
            f"{cause} has pi keep its sessions in {folder}, where they do not sync.",
            f"Remove it, and move the transcripts into {sessions}.",
        )
    ]


def _check_in_background(hive: Hive) -> None:
    """The child forks again, so that nobody has to wait for it."""
    library = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    script = (
        "import os, sys; os.fork() and os._exit(0); sys.path.insert(0, sys.argv.pop(1)); "
        "from pi_hive.cli.main import main; main()"
    )
    words = ("--dir", hive.root, "--cron", "settings", "--check-if-due")
    null = subprocess.DEVNULL
    command = (sys.executable, "-I", "-c", script, library, *words)
    subprocess.run(
        command, cwd="/", stdin=null, stdout=null, stderr=null, start_new_session=True, check=False
    )
