"""Where a sync meets pi's extensions. An idle sync only compares fingerprints, and imports little else."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import HiveError
from ..settings import rules, settings_file
from ..settings.followed import MODEL_LOGIN, SHARING, digest
from ..store import history, layout, notices
from ..store.hive import Hive
from ..store.notes import Cache
from ..store.notices import Notice
from ..sync.hooks import Hooks
from . import paths

RETRY_SECONDS = 3600
OFF, PACKAGE, UNCHECKED, HIDDEN = "extension-off", "package", "extension-check", "extension-hidden"
KINDS = (OFF, PACKAGE, UNCHECKED, HIDDEN, MODEL_LOGIN)


class Checked(NamedTuple):
    """The last check of extensions and models."""

    stamp: str = ""
    when: float = 0
    used: Sequence[str] = ()  # projects and skills that pi loads code from
    watched: Sequence[str] = ()  # full paths outside extensions/ that the outcome depends on
    errors: Mapping[str, str] = {}  # why each arrival still waits
    uninstalled: Sequence[str] = ()  # those of them, and the folders, for which npm failed
    environments: Sequence[str] = ()  # those that gave this outcome
    retry: bool = False  # something did not work, or pi was not found


CHECKED = Cache("extension-check", Checked())


class ExtensionHooks(Hooks):
    def waits(self, hive: Hive, path: str) -> bool:
        if not paths.is_code(path) and not path.startswith(paths.FOLDER + "/"):
            return False
        from ..sessions import headless

        note = CHECKED.read(hive)
        has_failed = paths.owner(path) in note.errors  # losing sight of pi must not let that in
        return paths.is_tried(path, note.used) and (has_failed or bool(headless.find(hive)))

    def after_sync(self, hive: Hive, *, wait: bool) -> None:
        can_outlast = __name__.startswith("pi_hive.")  # Ansible deletes its copy of the engine after the task
        try:
            if not wait and can_outlast:
                if is_check_due(hive):
                    _check_in_background(hive)
            elif is_check_due(hive) or CHECKED.read(hive).uninstalled:
                from .check import check

                check(hive)
        except (HiveError, OSError) as error:
            name_unchecked(hive, error)


def name_unchecked(hive: Hive, error: Exception) -> None:
    problem = f"New extensions could not be tried, and wait: {error}."
    notices.stand(hive, [UNCHECKED], [Notice(UNCHECKED, problem, "The next sync tries again.")])


def is_check_due(hive: Hive) -> bool:
    """A failure may be down to a variable that cron lacks, or to something that no file shows."""
    note = CHECKED.read(hive)
    if note.stamp != check_stamp(hive, note.used, note.watched):
        return True
    is_stale = abs(time.time() - note.when) > RETRY_SECONDS
    return note.retry and (is_stale or environment() not in note.environments)


def check_stamp(hive: Hive, used: Sequence[str], watched: Iterable[str]) -> str:
    """A hash of what decides whether extensions load and models work. Empty if there is nothing to check."""
    from ..sync.tree import parked_paths

    document = settings_file.in_force(hive)
    lists = [*map(document.get, rules.LOADED), SHARING.read(hive).waiting]
    stats = [*_stats(os.path.join(hive.root, paths.FOLDER), deep=True)][1:]
    stats += (row for path in watched for row in _stats(path, deep=False))
    parked = sorted({paths.owner(path) for path in parked_paths(hive) if paths.is_tried(path, used)})
    if not stats and not any(lists) and not parked:
        return ""
    arrived = history.entries(hive.git, "HEAD", *parked) if parked else {}
    return digest(lists, stats, parked, arrived, hive.config.get("hive.pi"), hive.config.get("hive.path"))


def environment() -> str:
    return digest(sorted(set(os.environ) - {"_", "OLDPWD", "PWD", "SHLVL"}))


def _stats(path: str, *, deep: bool) -> Iterator[tuple[object, ...]]:
    """A file's size and time of change. With `deep`, a folder's name and then the same for all in it."""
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
            if not entry.path.endswith(layout.EXTENSION):
                yield from _stats(entry.path, deep=path.endswith("/extensions") or not entry.is_symlink())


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
