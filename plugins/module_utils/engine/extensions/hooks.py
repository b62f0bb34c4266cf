"""Where a sync meets pi's extensions. An idle sync only compares fingerprints, and imports little else."""

import os
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import BusyError, HiveError
from ..settings import hooks, settings_file
from ..settings.hooks import ARRIVAL, MODEL_LOGIN, SHARING
from ..settings.rules import Document
from ..settings.settings_file import UnusableError
from ..store import layout, notices
from ..store.hive import Hive
from ..store.notes import Cache
from ..store.notices import Notice
from ..sync.hooks import Hooks

RETRY_SECONDS = 3600
OFF, PACKAGE, UNCHECKED = "extension-off", "package", "extension-check"
HIDDEN = "extension-hidden"
KINDS = (OFF, PACKAGE, UNCHECKED, HIDDEN, MODEL_LOGIN)
AGAIN = "`pi-hive settings --check` tries again now."


class ExtensionHooks(Hooks):
    def before_update(self, hive: Hive, paths: Collection[str]) -> None:
        """Switch off the extensions that these files could break, before the first of them is written."""
        manifests = (path for path in paths if os.path.basename(path) in layout.MANIFESTS)
        if arriving := [os.path.dirname(path) or "." for path in manifests if is_set_up(path)]:
            hooks.announce(hive, arriving)
        uses = CHECKED.read(hive).uses
        code = ("extensions/", *(stem for stems in uses.values() for stem in stems))
        if paths := [path for path in paths if path.startswith(code)]:
            from ..sessions import headless
            from ..settings import switches

            if headless.find(hive):
                with suppress(UnusableError, BusyError, PermissionError):  # the check names what then fails
                    switches.await_check(hive, switches.affected(hive, paths, uses))

    def after_sync(self, hive: Hive, *, wait: bool) -> None:
        try:
            if not wait and __name__.startswith(
                "pi_hive."
            ):  # Ansible's copy of the engine ends with the module
                if is_check_due(hive):
                    _check_in_background(hive)
            elif is_check_due(hive) or CHECKED.read(hive).uninstalled:
                from .check import check

                check(hive)
        except (HiveError, OSError) as error:
            name_unchecked(hive, error)


def name_unchecked(hive: Hive, error: Exception) -> None:
    problem = f"New extensions could not be checked, and stay off: {error}."
    notices.stand(hive, [UNCHECKED], [Notice(UNCHECKED, problem, "The next sync tries again.")])


def is_set_up(path: str) -> bool:
    """As opposed to the user's work and what the hive keeps."""
    top = path.partition("/")[0]
    return top in layout.RESOURCES or top not in layout.FOLDERS


class Checked(NamedTuple):
    """The last check of extensions and models."""

    stamp: str = ""
    when: float = 0
    watched: Sequence[str] = ()  # paths outside extensions/ that a verdict depends on
    uses: Mapping[str, Sequence[str]] = {}  # by extension: the hive's paths that its code comes from
    errors: Mapping[str, str] = {}  # by extension
    without_pi: bool = False  # pi was not found, though it may be on another caller's PATH
    installed: Mapping[str, str] = {}  # by folder: a hash of the manifest whose dependencies are there
    uninstalled: Mapping[str, str] = {}  # by folder: npm's error
    sources: Mapping[str, str] = {}  # by package: the source that it was last brought to
    places: Mapping[str, str] = {}  # by package: where pi has it
    failed: Mapping[str, str] = {}  # by package: why it is missing, or at another version
    environments: Sequence[str] = ()  # those that this verdict was reached in
    troubled: bool = False  # it left a notice


CHECKED = Cache("extensions", Checked())


def check_stamp(hive: Hive, document: Document, watched: Iterable[str]) -> str:
    """Of what decides whether extensions load and models work. Empty if there is nothing to check."""
    lists = [document.get("packages"), document.get("extensions"), SHARING.read(hive).models]
    found = [*_stats(os.path.join(hive.root, "extensions"), deep=True)][1:]
    if not found and not any(lists):
        return ""
    for path in watched:
        found += _stats(hooks.resolve(hive, path), deep=not os.path.isabs(path))
    downloads = [*_downloads(hive)] if document.get("packages") else []
    return hooks.digest(lists, found, downloads, hive.config.get("hive.pi"), hive.config.get("hive.path"))


def is_check_due(hive: Hive) -> bool:
    """A failure may be down to a variable that cron lacks, or to something that no file shows."""
    note = CHECKED.read(hive)
    if ARRIVAL.read(hive).mark or note.stamp != check_stamp(hive, settings_file.in_force(hive), note.watched):
        return True
    stale = abs(time.time() - note.when) > RETRY_SECONDS
    return bool(note.troubled or note.without_pi) and (stale or environment() not in note.environments)


def environment() -> str:
    return hooks.digest(sorted(set(os.environ) - {"_", "OLDPWD", "PWD", "SHLVL"}))


def _downloads(hive: Hive) -> Iterator[object]:
    """These change when pi itself installs a package that the check could not."""
    yield from _stats(os.path.join(hive.root, "npm/package-lock.json"), deep=False)
    for folder, inner, _ in os.walk(os.path.join(hive.root, "git")):
        inner.sort()
        if ".git" in inner:
            inner.clear()
            yield folder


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
