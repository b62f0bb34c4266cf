"""Having pi download a package: first into a scratch store for its trial, and then for good."""

import os
import re

from ..errors import HiveError
from ..sessions import headless
from ..settings import rules, settings_file
from ..store import files, notes
from ..store.git import Git
from ..store.hive import Hive
from .trial import one_line, pi_environment

INSTALL_SECONDS = 300
# Lines of npm's and git's output that say nothing of the cause.
_NOISE = (
    r"(?m)^npm (warn|notice).*|^npm (error|ERR!)|A complete log.*|^.*  at .*|^Cloning into.*"
    r"|^Error: .* code \d+$|404 +(Note that you can|tarball, folder).*"
)


def download(hive: Hive, source: str, *, is_update: bool) -> str:
    """Where the package is for its trial. Raises HiveError with the cause."""
    here = _locate(hive, _store(hive, real=True), source)
    if _is_offline():
        if here and not is_update:
            return here
        raise HiveError("PI_OFFLINE is set, so nothing was downloaded")
    if here and os.path.isdir(f"{here}/.git"):
        edited = Git(f"{here}/.git", here).text("diff", "--name-only", "HEAD", "--").splitlines()
        if set(edited) - {"package-lock.json"}:
            raise HiveError(f"{here} has edits that pi would discard; save and undo them")
    store = _store(hive, real=False)
    _pi(hive, store, "install", source)
    if not (place := _locate(hive, store, source)):
        raise HiveError("pi installed it, but does not list it")
    return place


def install(hive: Hive, source: str) -> None:
    """Into the agent directory. pi moves a clone that is there to the new pin. Raises HiveError."""
    if not _is_offline():
        _pi(hive, _store(hive, real=True), "install", source)


def complaint(program: str, done: headless.Done) -> str:
    """Why an installation failed, in the words of npm or git."""
    if done.code is None:
        return f"{program} did not finish within {INSTALL_SECONDS} s"
    return one_line(re.sub(_NOISE, "", done.stderr)) or f"{program} exited with {done.code}"


def _store(hive: Hive, *, real: bool) -> str:
    """An agent directory for pi to install in. Its settings are a copy, since pi lists the package there."""
    folder = notes.cache_path(hive, "trial/real-store" if real else "trial/store")
    if not os.path.isdir(folder):
        os.makedirs(folder)
        # A package in the scratch store may import one that is installed already.
        os.symlink(os.path.join(hive.root, "npm/node_modules"), os.path.join(folder, "node_modules"))
        for name in ("npm", "git") if real else ():
            os.makedirs(os.path.join(hive.root, name), exist_ok=True)
            os.symlink(os.path.join(hive.root, name), os.path.join(folder, name))
    return folder


def _locate(hive: Hive, store: str, source: str) -> str:
    """Empty if it is not installed. A package has many spellings, so pi is asked."""
    found = re.search(r"(?m)^    (/.*)", _pi(hive, store, "list", source))
    return os.path.realpath(found[1]) if found else ""


def _pi(hive: Hive, store: str, verb: str, source: str) -> str:
    document = settings_file.in_force(hive) | {"packages": [source], "extensions": []}
    files.replace(os.path.join(store, settings_file.NAME), rules.dump(document))
    command = (headless.program(hive), verb, *([source] if verb == "install" else []))
    done = headless.execute(hive, command, pi_environment(hive, store), INSTALL_SECONDS)
    if done.code != 0:
        raise HiveError(complaint("pi", done._replace(stderr=done.stderr.replace(store, hive.root))))
    return done.stdout


def _is_offline() -> bool:
    return os.environ.get("PI_OFFLINE", "").lower() in ("1", "true", "yes")
