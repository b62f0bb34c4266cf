"""The check: install what extensions need, try them in pi, and switch on those that load.

It is slow, so it runs under a lock of its own and takes the sync lock only to read and to set the switches.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache

from ..errors import HiveError
from ..sessions import headless
from ..settings import hooks, settings_file, sharing, switches
from ..settings.hooks import ARRIVAL, SHARING, Arrival
from ..settings.settings_file import UnusableError
from ..store import locks, notices
from ..store.hive import Hive
from ..store.locks import sync_lock
from ..store.notices import URGENT, Notice
from . import dependencies
from .hooks import CHECKED, KINDS, OFF, PACKAGE, Checked, check_stamp, environment, is_check_due
from .trial import INSTALL_SECONDS, Trial

ROUNDS = 3
ENVIRONMENTS_KEPT = 8
_AGAIN = "`pi-hive settings --check` tries again now."


def check(hive: Hive, *, force: bool = False, wait: bool = True) -> None:
    """Raises BusyError if another check is running, and without `wait` at once."""
    with locks.job_lock(hive, "check", INSTALL_SECONDS if wait else 0):
        for _ in range(ROUNDS):
            if _Check(hive).run(force=force):
                return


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
        for folder in sorted({folder for found in self.folders.values() for folder in found}):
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
            self._install_packages()
            present = [name for name in self.names if os.path.exists(switches.location(self.hive, name))]
            if not present and not self.wanted_models:
                self.errors = {}
                return None
            self.errors, models = self.trial.judge(present)
        except HiveError as error:
            self.errors = dict.fromkeys(self.errors, f"pi does not start without it either: {error}")
            return None
        return models

    def _install_packages(self) -> None:
        downloaded = (name for name in self.names if name.startswith(("npm:", "git:")))
        needed = [
            n for n in downloaded if n in self.off or not os.path.exists(switches.location(self.hive, n))
        ]
        if needed and os.environ.get("PI_OFFLINE", "").lower() not in ("1", "true", "yes"):
            for name, complaint in self.trial.install_packages().items():
                if name in needed and not os.path.exists(switches.location(self.hive, name)):
                    remedy = f"pi tries again each time it starts. {_AGAIN}"
                    self.problems.append(
                        Notice(
                            PACKAGE,
                            f"{name} is not installed: {complaint}",
                            remedy,
                            path=name,
                            reason=complaint,
                        )
                    )

    def _conclude(self, models: list[str]) -> None:
        hive, before = self.hive, self.before
        try:
            switches.switch(hive, self.errors)
            self.problems += sharing.apply_models(hive, models)
        except UnusableError:
            pass  # every report names such a file, and the switches outside it are set
        document = settings_file.in_force(hive)
        self.problems += self._name_errors(switches.switched_off(hive, document))
        watched = sorted(set(self._watched()))
        stamp = check_stamp(hive, document, watched)
        earlier = before.environments[-ENVIRONMENTS_KEPT:] if stamp == before.stamp else ()
        note = Checked(
            stamp=stamp,
            when=time.time(),
            watched=watched,
            uses={name: [name, *found] for name, found in self.imports.items()},
            errors=self.errors,
            without_pi=bool(self.names) and not self.pi,
            installed=self.installed,
            uninstalled={
                folder: complaint
                for folder, complaint in self.uninstalled.items()
                if any(folder in self.folders.get(name, ()) for name in self.errors)
            },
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
            remedy = f"Fix it on any node, and it comes back by itself. {_AGAIN}"
            yield Notice(OFF, f"The extension {name} {verdict}: {cause}.", remedy, URGENT, name, cause)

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
                yield from (switches.location(hive, name) + end for end in inside)
        for error in self.errors.values():  # such as the file that it could not open
            paths = re.findall(r"""(?<![\w/:.])/[^\s'":,]+/[^\s'":,]+""", error)
            yield from (path for path in paths if not os.path.exists(path))
        if SHARING.read(hive).models:
            yield from (os.path.join(hive.root, name) for name in hooks.LOGIN_FILES)


def _is_in_hive(name: str) -> bool:
    return not name.startswith(("/", "npm:", "git:"))


def _logins(hive: Hive) -> list[str]:
    """With no pi to ask, every model of a provider that pi's files name counts as usable."""
    providers: list[str] = []
    for name in hooks.LOGIN_FILES:
        with suppress(UnusableError):
            document = settings_file.read(hive, name)
            found = document.get("providers", document)
            providers += found if isinstance(found, dict) else ()
    return [f"{provider}/*" for provider in providers]
