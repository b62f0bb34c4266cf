"""The packages that pi downloads: having it install them, and move each to the version that is pinned."""

import os
import re
from collections.abc import Collection, Iterator

from ..errors import GitError
from ..settings import rules, settings_file, switches
from ..settings.lacking import skip_remedy
from ..store import files
from ..store.git import Git
from ..store.hive import Hive
from ..store.notices import Notice
from .hooks import AGAIN, PACKAGE, Checked
from .trial import Trial

OFFLINE = "PI_OFFLINE is set, so nothing was downloaded"
_GIT_PIN = r"(?:@|#|/tree/)([^@#:]+)$"
_NPM_PIN = r"npm:.+@(\d+\.\d+\.\d+(?:-[\w.-]+)?)"


class Packages:
    """By name: `sources` is what the settings ask for, `settled` what is installed, `failed` why not."""

    def __init__(self, hive: Hive, trial: Trial, before: Checked) -> None:
        self.hive, self.trial, self.before = hive, trial, before
        listed = switches.entries(trial.document, "packages")
        named = ((switches.name_of(hive, "packages", each), rules.source(each)) for each in reversed(listed))
        self.sources = {name: source for name, source in named if name.startswith(("npm:", "git:"))}
        self.settled = {name: source for name, source in before.sources.items() if name in self.sources}
        self.failed = {name: why for name, why in before.failed.items() if name in self.sources}
        trial.places = {name: place for name, place in before.places.items() if name in self.sources}

    def install(self, off: Collection[str]) -> None:
        changed = [name for name, source in self.sources.items() if self.settled.get(name) != source]
        needed = [name for name in self.sources if name in (*changed, *off) or not self._is_there(name)]
        if not needed:
            self.failed = {}
            return
        online = os.environ.get("PI_OFFLINE", "").lower() not in ("1", "true", "yes")
        complaints = self.trial.install_packages() if online else {}
        self.trial.locate_packages()
        earlier, self.failed = self.failed, {}
        for name in needed:
            if not self._is_there(name) or self._is_other_version(name):
                unsaid = "pi gave no reason" if online else earlier.get(name, OFFLINE)
                self.failed[name] = complaints.get(name, unsaid)
            elif name in changed and self._is_off_its_pin(name) and (why := self._move(name, online=online)):
                self.failed[name] = why
            else:
                self.settled[name] = self.sources[name]

    def notices(self) -> Iterator[Notice]:
        for name, why in self.failed.items():
            state = "is not at its pinned version" if self._is_there(name) else "is not installed"
            remedy = f"{AGAIN} {skip_remedy(f'packages.{name}')}"
            yield Notice(PACKAGE, f"{name} {state}: {why.rstrip('.')}.", remedy, path=name, reason=why)

    def _is_there(self, name: str) -> bool:
        return os.path.exists(self.trial.places.get(name, ""))

    def _is_other_version(self, name: str) -> bool:
        """pi itself replaces an npm package of another version, and skips it if that fails."""
        if not (pin := re.fullmatch(_NPM_PIN, self.sources[name])):
            return False
        try:
            manifest = settings_file.read(self.hive, f"{self.trial.places[name]}/package.json")
        except settings_file.UnusableError:
            return True
        return bool(manifest.get("version") != pin[1])

    def _is_off_its_pin(self, name: str) -> bool:
        """pi leaves a clone where it is. One that was never pinned is the user's to update."""
        if not name.startswith("git:"):
            return False
        if not (pin := _pin(self.sources[name])):
            return bool(_pin(self.settled.get(name, "")))
        refs = [f"refs/tags/{pin}", f"refs/remotes/origin/{pin}"]
        if f"'{pin}' of " in files.text(self.trial.places[name], ".git/FETCH_HEAD").partition("\n")[0]:
            refs.append("FETCH_HEAD")  # pi moves a clone without storing the ref that it fetched
        if re.fullmatch(r"[0-9a-f]{7,40}", pin):
            refs.append(pin)
        git = self._git(name)
        return git.resolve("HEAD") not in (git.resolve(f"{ref}^{{commit}}") for ref in refs)

    def _move(self, name: str, *, online: bool) -> str:
        """Why it was not moved; empty on success. pi would discard edits in the clone."""
        if not online:
            return self.before.failed.get(name, OFFLINE)
        try:
            edited = self._git(name).text("diff", "--name-only", "HEAD", "--").splitlines()
        except GitError as error:
            return str(error)
        if set(edited) - {"package-lock.json"}:
            return f"{self.trial.places[name]} has edits that the move would discard; save and undo them"
        return self.trial.update_package(self.sources[name])

    def _git(self, name: str) -> Git:
        return Git(os.path.join(self.trial.places[name], ".git"), self.trial.places[name])


def _pin(source: str) -> str:
    """After the host, since a user's name may stand before an @ too."""
    found = re.search(_GIT_PIN, re.sub(r"^\w+://", "", source.removeprefix("git:")).partition("/")[2])
    return found[1] if found else ""
