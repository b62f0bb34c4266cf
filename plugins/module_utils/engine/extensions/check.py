"""The check: install what extensions need, try them in pi, and switch on those that load.

It is slow, so it runs under a lock of its own and takes the sync lock only to read and to set the switches.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache

from ..errors import BusyError, HiveError
from ..sessions import headless
from ..settings import hooks, settings_file, share_settings, switches
from ..settings.hooks import ARRIVAL, PROVIDERS, SHARING, Arrival
from ..settings.lacking import skip_remedy
from ..settings.rules import Document
from ..settings.settings_file import UnusableError
from ..store import layout, locks, notices
from ..store.hive import Hive
from ..store.locks import sync_lock
from ..store.notices import URGENT, Notice
from . import causes, dependencies
from .hooks import (
    AGAIN,
    CHECKED,
    HIDDEN,
    KINDS,
    OFF,
    PACKAGE,
    Checked,
    check_stamp,
    environment,
    is_check_due,
    name_unchecked,
)
from .packages import Packages
from .trial import INSTALL_SECONDS, Trial

ROUNDS = 3
ENVIRONMENTS_KEPT = 8


def check(hive: Hive, *, force: bool = False, wait: bool = True) -> None:
    """Raises BusyError if another check is running, and without `wait` at once."""
    with locks.job_lock(hive, "check", INSTALL_SECONDS if wait else 0):
        try:
            for _ in range(ROUNDS):
                if _Check(hive).run(force=force):
                    return
        except BusyError as error:  # nobody reads what a check in the background says
            name_unchecked(hive, error)
            raise


class _Check:
    def __init__(self, hive: Hive) -> None:
        self.hive, self.pi = hive, headless.find(hive)
        with self._sync_lock(), settings_file.locked(hive):
            self.before, self.arrival = CHECKED.read(hive), ARRIVAL.read(hive)
            self.document = settings_file.in_force(hive)
            self.off = switches.switched_off(hive, self.document)
            self.wanted_models = SHARING.read(hive).models
            names = switches.extensions(hive, self.document)
        # What worked before comes first, so that it wins a clash with a newcomer.
        self.names = sorted(names, key=lambda name: (name in self.off, name not in self.before.uses))
        self.trial = Trial(hive, self.document)
        self.packages = Packages(hive, self.trial, self.before)
        self.other_folders = dependencies.other_folders(hive)
        self.has_hive = not notices.stored(hive, [HIDDEN])
        self.imports = {name: dependencies.imports(hive, name) for name in names if _is_in_hive(name)}
        self.folders = {name: dependencies.folders(hive, name, found) for name, found in self.imports.items()}
        self.installed, self.uninstalled = dict[str, str](), dict[str, str]()
        # Until pi says otherwise, what is off stays off.
        self.errors = {
            name: self.before.errors.get(name, "pi was not found to try it")
            for name in names
            if name in self.off
        }
        self.problems: list[Notice] = []

    def run(self, *, force: bool) -> bool:
        """False if more arrived meanwhile, so that the verdict is out of date."""
        due = force or is_check_due(self.hive)
        if not due and not self.before.uninstalled:
            return True
        if self.pi:
            self._install_dependencies()
        if not due and self.uninstalled.keys() == self.before.uninstalled.keys():
            return True
        models = self._judge() if self.pi else None
        with self._sync_lock():
            if ARRIVAL.read(self.hive) != self.arrival:
                return False
            if SHARING.read(self.hive).models != self.wanted_models:
                return False
            self._conclude(_logins(self.hive) if models is None else models)
        return True

    def _sync_lock(self) -> AbstractContextManager[None]:
        return sync_lock(self.hive, 3 * self.hive.config.timeout)

    def _install_dependencies(self) -> None:
        hive, node_folder = self.hive, cache(self.trial.node_folder)
        arrived = {folder for name in self.off for folder in self.folders.get(name, ())}
        arrived.update(self.arrival.manifests)
        for folder in sorted({*self.other_folders}.union(*self.folders.values())):
            manifest = dependencies.fingerprint(hive, folder)
            outdated = folder in arrived and self.before.installed.get(folder) != manifest
            needed = outdated or not dependencies.is_complete(hive, folder)
            if needed and (complaint := dependencies.install(hive, folder, node_folder)):
                self.uninstalled[folder] = complaint
            else:
                self.installed[folder] = manifest

    def _judge(self) -> list[str] | None:
        """The models that pi can use, if it was asked."""
        try:
            self.packages.install(self.off)
            present = [name for name in self.names if os.path.exists(self.trial.location(name))]
            if not present and not self.wanted_models and not self._may_hide_hive():
                self.errors, self.has_hive = {}, True
                return None
            self.errors, self.has_hive = self.trial.judge(present)
            working = [name for name in present if name not in self.errors]
            return self.trial.models(working) if self.wanted_models else None
        except BusyError:
            raise
        except HiveError as error:
            self.errors = dict.fromkeys(self.errors, f"pi does not start without it either: {error}")
            return None

    def _may_hide_hive(self) -> bool:
        ignore_files = (f"{self.hive.root}/{switches.FOLDER}/{name}" for name in (".gitignore", ".ignore"))
        listed = switches.entries(self.trial.document, "extensions")
        return bool(listed) or any(map(os.path.exists, ignore_files))

    def _conclude(self, models: list[str]) -> None:
        hive, before = self.hive, self.before
        try:
            switches.switch(hive, self.errors)
            self.problems += share_settings.apply_models(hive, models)
        except UnusableError:
            pass  # every report names such a file, and the switches outside it are set
        document = settings_file.in_force(hive)
        self.problems += self._name_errors(switches.switched_off(hive, document))
        self.problems += [*self.packages.notices(), *self._name_uninstalled(), *self._name_hidden(document)]
        watched = sorted(set(self._watched()))
        stamp = check_stamp(hive, document, watched)
        earlier = before.environments[-ENVIRONMENTS_KEPT:] if stamp == before.stamp else ()
        note = Checked(
            stamp=stamp,
            when=time.time(),
            watched=watched,
            uses={name: [name, *found] for name, found in self.imports.items()},
            errors=self.errors,
            without_pi=bool(self.names or self.other_folders) and not self.pi,
            installed=self.installed,
            uninstalled={
                folder: complaint
                for folder, complaint in self.uninstalled.items()
                if folder in self.other_folders or self._keeps_off(folder)
            },
            sources=self.packages.settled,
            places=self.trial.places,
            failed=self.packages.failed,
            environments=[*earlier, environment()],
            troubled=bool(self.problems),
        )
        notices.stand(hive, KINDS, self.problems)
        CHECKED.write(hive, note)
        ARRIVAL.write(hive, Arrival())

    def _name_errors(self, off: set[str]) -> Iterator[Notice]:
        for name, error in self.errors.items():
            npm = [self.uninstalled[f] for f in self.folders.get(name, ()) if f in self.uninstalled]
            cause = "; ".join([error, *npm]).rstrip(".")
            verdict = "is off on this node" if name in off else "stops pi, and cannot be switched off"
            if name in self.packages.sources:
                skip = skip_remedy(f"packages.{name}")
                remedy = f"Install a version that works, which every node then gets. {skip}"
            elif npm:
                remedy = "Each sync tries npm again."
            else:
                remedy = causes.remedy(self.hive, name, error, self.imports.get(name, ()))
            remedy += f" {AGAIN}"
            yield Notice(OFF, f"The extension {name} {verdict}: {cause}.", remedy, URGENT, name, cause)

    def _keeps_off(self, folder: str) -> bool:
        return any(folder in self.folders.get(name, ()) for name in self.errors)

    def _name_uninstalled(self) -> Iterator[Notice]:
        for folder, complaint in self.uninstalled.items():
            if folder in self.other_folders and not self._keeps_off(folder):
                path = os.path.normpath(f"{folder}/{dependencies.MANIFEST}")
                problem = f"The dependencies in {path} are not installed: {complaint.rstrip('.')}."
                yield Notice(PACKAGE, problem, "Each sync tries again.", path=path, reason=complaint)

    def _name_hidden(self, document: Document) -> Iterator[Notice]:
        if not os.path.exists(os.path.join(self.hive.root, layout.EXTENSION)):
            return
        problem = f"pi does not load {layout.EXTENSION}, so it has no memory here, and only cron syncs."
        listed = switches.OWN_ENTRY in switches.entries(document, "extensions")
        if switches.is_one_extension(self.hive) and not listed:
            cause = f"pi takes {switches.FOLDER}/ for one extension, and its settings cannot be written."
            remedy = "Move its index or package.json into a folder of its own, which reaches every node."
            yield Notice(HIDDEN, f"{problem} {cause}", remedy, URGENT)
        elif not self.has_hive:
            remedy = (
                f"Remove what hides it from `extensions` in {settings_file.NAME}, or from an ignore file in "
                f"{switches.FOLDER}/. That reaches every node."
            )
            yield Notice(HIDDEN, problem, remedy, URGENT)

    def _watched(self) -> Iterator[str]:
        """A relative path is watched file by file, an absolute one only itself."""
        hive = self.hive
        if self.pi:
            yield self.pi
        else:
            yield from (os.path.join(folder, "pi") for folder in os.get_exec_path(headless.environment(hive)))
        for name in self.names:
            if name in self.imports:
                if name.partition("/")[0] != switches.FOLDER:
                    yield name
                yield from (stem + end for stem in self.imports[name] for end in ("", ".ts", ".js"))
            else:
                inside = ("", "/package.json", "/node_modules", "/.git/HEAD")
                place = self.trial.location(name)
                yield from (place + end for end in inside if place)
        for error in self.errors.values():  # such as the file that it could not open
            unopened = (".env", *causes.missing_paths(hive, error, ()))
            yield from (os.path.join(hive.root, path) for path in unopened)
            paths = re.findall(r"""(?<![\w/:.])/[^\s'":,]+/[^\s'":,]+""", error)
            yield from (path for path in paths if not os.path.exists(path))
        if SHARING.read(hive).models:
            yield from (os.path.join(hive.root, name) for name in hooks.LOGIN_FILES)


def _is_in_hive(name: str) -> bool:
    return not name.startswith(("/", "npm:", "git:"))


def _logins(hive: Hive) -> list[str]:
    """With no pi to ask, every model of a provider that is named and lacks nothing counts as usable."""
    providers: list[str] = []
    for name in hooks.LOGIN_FILES:
        with suppress(UnusableError):
            document = settings_file.read(hive, name)
            found = document.get("providers", document)
            providers += found if isinstance(found, dict) else ()
    lacking = [need.entry for need in PROVIDERS.note.read(hive).lacking if not hooks.is_met(hive, need)]
    return [f"{provider}/*" for provider in providers if provider not in lacking]
