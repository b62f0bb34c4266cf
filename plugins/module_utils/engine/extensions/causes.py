"""Telling the user what does not load or install, why, and what to do about it."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping

from ..settings import rules, settings_file
from ..settings.lacking import share_remedy, skip_remedy
from ..store import files, layout
from ..store.hive import Hive
from ..store.notices import URGENT, Notice, some
from . import paths
from .arrivals import Arrival
from .hooks import HIDDEN, OFF, PACKAGE

AGAIN = "`pi-hive settings --check` tries again now."
FIX_IT = "Fix it where it was made: the change reaches every node, and is tried again."
_READS_ENV = r"""["'`/]\.env\b|\bdotenv\b|\bloadEnvFile\b"""


def refused(hive: Hive, arrival: Arrival, error: str) -> Notice:
    """For an arrival that pi did not load, or whose dependencies npm did not install."""
    name, error = arrival.name, error.rstrip(".")
    cause = error.removeprefix(f"{name}: ")
    verdict = "keeps its earlier version on this node" if arrival.is_update else "is off on this node"
    if arrival.download:
        skip = skip_remedy(f"packages.{name}")
        drop = f"`pi-hive settings --share {shlex.quote(f'packages.{name}')}`"
        remedy = f"Install a version that works, or undo the change on every node with {drop}. {skip}"
    else:
        code = (each.data for path, each in arrival.files.items() if each and paths.is_code(path))
        remedy = _remedy(hive, name, error, files.decode(b"\n".join(code)))
    if arrival.files and arrival.is_update:
        remedy += " Edits made to it here stay here meanwhile."
    if arrival.files:
        remedy += f" To have it here untried, run `pi-hive settings --take {shlex.quote(name)}`."
    problem = f"The extension {name} {verdict}: {cause}."
    return Notice(OFF, problem, f"{remedy} {AGAIN}", URGENT, name, cause.replace(name, "it"))


def stops_pi(hive: Hive, error: str) -> Notice:
    """For what is in place already, such as an extension that was written on this node."""
    path = error.partition(": ")[0]
    is_in_hive = not rules.is_outside(path) and os.path.isfile(os.path.join(hive.root, path))
    remedy = _remedy(hive, paths.owner(path), error, files.text(hive.root, path) if is_in_hive else "")
    problem = f"An extension stops pi on this node: {error.rstrip('.')}."
    return Notice(
        OFF, problem, f"{remedy} Meanwhile `pi -ne` starts without extensions.", URGENT, path, error
    )


def not_installed(errors: Mapping[str, str]) -> list[Notice]:
    """One notice for all the packages and manifests, which gives each cause once."""
    by_cause = defaultdict(list)
    for name, error in errors.items():
        spelled = re.escape(name.partition(":")[2]).replace("/", "(/|%2[fF])")
        cause = re.sub(rf"(?<![\w-]){spelled}(@[\w.^~*-]+)?(?![\w-])", "NAME", error) if spelled else error
        by_cause[cause].append(name)
    sentences = [
        f"{some(names, 10)} {'are' if names[1:] else 'is'} not installed: "
        f"{(cause if names[1:] else errors[names[0]]).rstrip('.')}."
        for cause, names in by_cause.items()
    ]
    packages = [f"packages.{name}" for name in errors if name.startswith(("npm:", "git:"))]
    remedy = f"{AGAIN} {skip_remedy(*packages)}" if packages else "Each sync tries again."
    problem = " ".join(sentences)
    return [Notice(PACKAGE, problem, remedy, path=next(iter(errors)), reason=problem)] if errors else []


def hidden() -> Notice:
    problem = f"pi does not load {layout.EXTENSION}, so it has no memory here, and only cron syncs."
    remedy = (
        f"Remove what hides it from `extensions` in {settings_file.NAME}, or from an ignore file in "
        f"{paths.FOLDER}/. If that folder has an index, move it into a folder of its own."
    )
    return Notice(HIDDEN, problem, remedy, URGENT)


def missing_paths(hive: Hive, error: str) -> list[str]:
    """What pi could not open or import. A path in the agent directory is relative to it."""
    found = re.findall(r"ENOENT[^']*'([^']+)'", error)
    for module, importer in re.findall(
        r"Cannot find module '([./][^']+)'(?: Require stack: - (\S+))?", error
    ):
        found.append(os.path.join(os.path.dirname(importer or error.partition(": ")[0]), module))
    return [
        path for path in map(os.path.normpath, found) if not os.path.exists(os.path.join(hive.root, path))
    ]


def _remedy(hive: Hive, name: str, error: str, code: str) -> str:
    """Most often an extension lacks something that stayed on the node where it was made."""
    for path in missing_paths(hive, error):
        top = path.partition("/")[0]
        if top in ("", ".."):
            return f"It needs {path}, which is outside the agent directory. Put a copy on this node."
        if layout.is_local(path) or (hive.git.ignored([path]) and not hive.git.ignored([top])):
            return f"It needs {path}, which stays on each node. Put a copy on this one."
        if hive.git.ignored([top]):
            return f"It needs {path}, which is not shared. {share_remedy(top)}"
    if module := re.search(r"Cannot find (?:module|package) '((?:@[^/']+/)?[^./'][^/']*)", error):
        return (
            f"The npm package {module[1]} must be declared in a package.json beside it, or at the top of the "
            "agent directory. One further up, such as ~/.pi/package.json, does not travel."
        )
    if re.search(r"ParseError|SyntaxError|Cannot find module| conflicts with ", error):
        return FIX_IT
    has_env = any(os.path.exists(f"{hive.root}/{folder}/.env") for folder in ("", paths.FOLDER, name))
    if not has_env and re.search(_READS_ENV, code):
        return "It reads a .env file, which stays on each node. Put a copy on this one."
    for variable in re.findall(r"process\.env\.([A-Z_0-9]+)", code):
        if re.search(rf"\b{variable}\b", error) and variable not in os.environ:
            return f"It needs the variable {variable}. Set it in the shell that starts pi on this node."
    return FIX_IT
