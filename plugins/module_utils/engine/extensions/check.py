"""The check: download what has arrived, try it in pi, and put in place what loads.

It is slow, so it runs under a lock of its own, and takes the sync lock only to read and to put in place.
"""

import copy
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from ..errors import BusyError, HiveError
from ..sessions import headless
from ..settings import rules, settings_file, share_settings
from ..settings.followed import LOGIN_FILES, PROVIDERS, UNSETTLED, is_met
from ..settings.settings_file import UnusableError
from ..store import layout, locks, notices
from ..store.hive import Hive
from ..store.notices import Notice
from ..sync import commits, preflight
from ..sync.report import SyncReport
from ..sync.tree import Tree
from . import causes, dependencies, packages, paths, scratch, untried
from .arrivals import Arrival, gather
from .hooks import CHECKED, KINDS, Checked, check_stamp, environment, is_check_due, name_unchecked
from .trial import Start, Trial

ROUNDS = 4
ENVIRONMENTS_KEPT = 8


def check(hive: Hive, *, force: bool = False, wait: bool = True) -> None:
    """Raises BusyError if another check is running, and without `wait` at once."""
    with locks.job_lock(hive, "check", packages.INSTALL_SECONDS if wait else 0):
        for _ in range(ROUNDS):
            try:
                scratch.remove_all(hive)
                if _Check(hive).run(due=force or is_check_due(hive)):
                    return
                force = True
            except BusyError as error:  # nobody reads what a check in the background says
                name_unchecked(hive, error)
                raise
            finally:
                scratch.remove_all(hive)


def take(hive: Hive, names: Collection[str]) -> set[str]:
    """Put these waiting extensions in place with no trial. Returns the names that were such."""
    with _locked_tree(hive) as tree:
        chosen = [each for each in _arrivals(tree) if each.files and each.name in names]
        tree.release({path for each in chosen for path in each.files})
        if chosen:
            untried.note_as_tried(tree, CHECKED.read(hive).used)
    return {each.name for each in chosen}


@contextmanager
def _locked_tree(hive: Hive) -> Iterator[Tree]:
    with locks.sync_lock(hive, 3 * hive.config.timeout):
        if kind := preflight.unfinished(hive):
            raise BusyError(f"a {kind} by hand is not finished")
        tree = Tree(hive, hive.git.resolve("HEAD"), SyncReport(hive))
        if tree.parked and not commits.is_own(hive, tree.head):
            raise BusyError("a commit by hand is not synced yet")
        tree.resume()
        yield tree


def _arrivals(tree: Tree) -> list[Arrival]:
    return gather(tree, rules.flatten(_settings(tree.hive)))


def _settings(hive: Hive) -> rules.Document:
    with settings_file.locked(hive):  # pi writes in place
        return settings_file.in_force(hive)


class _Check:
    """One round."""

    def __init__(self, hive: Hive) -> None:
        self.hive, self.pi, self.before = hive, headless.find(hive), CHECKED.read(hive)
        with _locked_tree(hive) as tree:
            self.document, self.arrivals = _settings(hive), _arrivals(tree)
            self.waiting = share_settings.waiting(hive)
            self.used = self._used()
            self.code = [path for path in paths.tracked(hive, self.used) if paths.is_code(path)]
        self.trial = Trial(hive, self.document, self.code)
        self.uninstalled: dict[str, str] = {}  # npm's complaint, by arrival or by manifest
        self.undownloaded: dict[str, str] = {}  # pi's complaint, by package
        # What failed before waits for the next round, so that an extension that hangs delays no other.
        self.chosen = [each for each in self.arrivals if each.name not in self.before.errors] or self.arrivals

    def run(self, *, due: bool) -> bool:
        """False if another round is needed. Unless it is `due`, only npm is tried again."""
        if not due and not self.before.uninstalled:
            return True
        if not self.pi:
            return self._conclude(Start([], "", has_hive=True), _logins(self.hive))
        self._install_dependencies()
        if not due and self.uninstalled.keys() == set(self.before.uninstalled):
            return True
        present = self.trial.start([])
        if present.errors or present.failure:
            with _locked_tree(self.hive) as tree:
                if untried.withdraw(tree, self.used, present.errors):
                    return False
        self._download_packages()
        failed = {**self.uninstalled, **self.undownloaded}
        self.trial.choose([each for each in self.chosen if each.name not in failed])
        start = self.trial.start(self.trial.accepted)
        models = self.trial.models() if self.waiting.keys() & set(rules.MODEL_KEYS) else []
        self._install_packages()
        return self._conclude(start, models)

    def _used(self) -> list[str]:
        document = copy.deepcopy(self.document)
        rules.apply(document, self.waiting)
        arriving = {path: version for each in self.arrivals for path, version in each.files.items()}
        return paths.used_elsewhere(self.hive, document, arriving)

    def _install_dependencies(self) -> None:
        """An arrival's go into a scratch copy. What is in place gets those that it lacks."""
        arriving = {path for each in self.arrivals for path in each.files}
        for folder in dependencies.incomplete(self.hive, set(self.code) - arriving):
            with _noting_error(self.uninstalled, os.path.normpath(f"{folder}/{paths.MANIFEST}")):
                dependencies.install(self.hive, self.hive.root, folder)
        for number, each in enumerate(self.chosen):
            with _noting_error(self.uninstalled, each.name):
                self.trial.modules[each.name] = dependencies.download(self.hive, each, self.code, str(number))

    def _download_packages(self) -> None:
        for each in filter(self._has_new_source, self.chosen):
            with _noting_error(self.undownloaded, each.name):
                place = packages.download(self.hive, each.download, is_update=each.is_update)
                self.trial.places[each.name] = place

    def _install_packages(self) -> None:
        for each in filter(self._has_new_source, self.trial.accepted):
            with _noting_error(self.undownloaded, each.name):
                packages.install(self.hive, each.download)

    def _has_new_source(self, arrival: Arrival) -> bool:
        sources = map(rules.source, rules.listed(self.document, "packages"))
        return bool(arrival.download) and arrival.download not in sources

    def _conclude(self, start: Start, models: list[str]) -> bool:
        hive = self.hive
        accepted = [each for each in self.trial.accepted if each.name not in self.undownloaded]
        with _locked_tree(hive) as tree:
            arrivals = _arrivals(tree)
            if any(each not in arrivals for each in accepted):
                return False
            is_current = arrivals == self.arrivals and share_settings.waiting(hive) == self.waiting
            is_done = is_current and self.chosen == self.arrivals
            problems = self._put_in_place(tree, accepted, models)
            errors = self._errors([each for each in self.arrivals if each not in accepted])
            problems += self._name(start, errors)
            if self.pi:
                untried.note_as_tried(tree, self.used)
            self._remember(errors, start, problems, is_done=is_done)
        return is_done

    def _put_in_place(self, tree: Tree, accepted: list[Arrival], models: list[str]) -> list[Notice]:
        """Returns the notices of models that cannot be used."""
        hive = self.hive
        for each in accepted:
            dependencies.move_in(hive, self.trial.modules.get(each.name, {}))
        tree.release({path for each in accepted for path in each.files})
        try:
            share_settings.apply_waiting(hive, {k: v for each in accepted for k, v in each.settings.items()})
            settings_file.edit(hive, lambda document: paths.list_own_extension(hive.root, document))
            return share_settings.apply_models(hive, models)
        except UnusableError:  # every report names such a file
            return []

    def _errors(self, refused: list[Arrival]) -> dict[str, str]:
        found = {**self.before.errors, **self.trial.errors, **self.uninstalled, **self.undownloaded}
        return {each.name: found.get(each.name, "pi was not found to try it") for each in refused}

    def _name(self, start: Start, errors: dict[str, str]) -> list[Notice]:
        hive, missing = self.hive, {**self.undownloaded, **self.uninstalled}
        refused = [each for each in self.arrivals if each.name in errors and each.name not in missing]
        found = [causes.refused(hive, each, errors[each.name]) for each in refused]
        found += [causes.stops_pi(hive, error) for error in (*start.errors, start.failure) if error]
        has_extension = os.path.exists(os.path.join(hive.root, layout.EXTENSION))
        if has_extension and not start.has_hive and not start.failure:
            found.append(causes.hidden())
        return found + causes.not_installed(missing)

    def _remember(
        self, errors: dict[str, str], start: Start, problems: list[Notice], *, is_done: bool
    ) -> None:
        hive, before = self.hive, self.before
        self.document, self.waiting = _settings(hive), share_settings.waiting(hive)
        used = self._used()
        watched = sorted(set(self._watched(used, [*errors.values(), *start.errors])))
        stamp = check_stamp(hive, used, watched) if is_done else UNSETTLED
        earlier = before.environments[-ENVIRONMENTS_KEPT:] if stamp == before.stamp else ()
        notices.stand(hive, KINDS, problems)
        retry = bool(problems or (stamp and not self.pi))
        environments = [*earlier, environment()]
        note = Checked(stamp, time.time(), used, watched, errors, [*self.uninstalled], environments, retry)
        CHECKED.write(hive, note)

    def _watched(self, used: list[str], errors: list[str]) -> Iterator[str]:
        hive = self.hive
        names = [path for path in paths.tracked(hive, used) if not path.startswith(paths.FOLDER + "/")]
        names += ["npm/package-lock.json", *paths.listed(hive, self.document)]
        if errors:  # what an extension may have lacked
            names += [".env", "../node_modules", *(p for e in errors for p in causes.missing_paths(hive, e))]
        if self.waiting:
            names += LOGIN_FILES
        yield from (os.path.join(hive.root, name) for name in names)
        if self.pi:
            yield self.pi
        else:
            yield from (os.path.join(folder, "pi") for folder in os.get_exec_path(headless.environment(hive)))


@contextmanager
def _noting_error(errors: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except HiveError as error:
        errors[name] = str(error)


def _logins(hive: Hive) -> list[str]:
    """With no pi to ask, every model of a provider that is named and lacks nothing counts as usable."""
    providers: list[str] = []
    for name in LOGIN_FILES:
        with suppress(UnusableError):
            document = settings_file.read(hive, name)
            found = document.get("providers", document)
            providers += found if isinstance(found, dict) else ()
    lacking = [need.entry for need in PROVIDERS.note.read(hive).lacking if not is_met(hive, need)]
    return [f"{provider}/*" for provider in providers if provider not in lacking]
