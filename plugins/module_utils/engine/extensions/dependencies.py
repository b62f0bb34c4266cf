"""What extensions and skills need besides their own files: npm packages, and code elsewhere in the hive."""

import glob
import os
import re
from collections.abc import Callable, Iterator

from ..errors import HiveError
from ..sessions import headless
from ..settings import hooks, rules, settings_file
from ..store import files, layout
from ..store.git import unpack
from ..store.hive import Hive
from .hooks import is_set_up
from .trial import INSTALL_SECONDS, MAX_ERROR

MANIFEST = "package.json"
# --no-save follows a lock file, and writes none. pi supplies the peers itself.
_OPTIONS = [
    "--ignore-scripts",
    "--no-save",
    "--legacy-peer-deps",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
]
_IMPORT = r"""\b(?:from|import|require)\s*\(?\s*["'](\.\.?/[^"'\n]*)["']"""
_CODE = r"\.[cm]?[jt]sx?$"


def imports(hive: Hive, name: str) -> list[str]:
    """The hive's files and folders outside the extension that it imports, directly or not."""
    found: dict[str, None] = {}
    queue = list(_files(hive, name))
    for path in queue:
        if not re.search(_CODE, path):
            continue
        for target in re.findall(_IMPORT, files.text(hive.root, path)):
            stem = re.sub(_CODE, "", os.path.normpath(os.path.join(os.path.dirname(path), target)))
            if rules.is_outside(stem) or f"{stem}/".startswith(f"{name}/") or stem in found:
                continue
            found[stem] = None
            for pattern in (".*", "/index.*"):
                queue += glob.glob(glob.escape(stem) + pattern, root_dir=hive.root)
    return list(found)


def folders(hive: Hive, name: str, imported: list[str]) -> list[str]:
    """Those with a manifest that Node would look for this extension's packages in."""
    entries = [path for path in _files(hive, name) if path.endswith(("/index.ts", "/index.js"))]
    around = {folder for path in (f"{name}/", *entries, *imported) for folder in layout.parents(path)}
    return sorted(folder for folder in (".", *around) if _declared(hive, folder, "dependencies"))


def other_folders(hive: Hive) -> list[str]:
    """The same for the agent directory, its shared folders and its skills. A deeper manifest is a sample."""
    tracked = (path for path in unpack(hive.git.run("ls-files", "-z")) if os.path.basename(path) == MANIFEST)
    candidates = (os.path.dirname(path) or "." for path in tracked if is_set_up(path))
    return [
        folder
        for folder in candidates
        if "/" not in folder or _is_skill(hive, folder.removesuffix("/scripts"))
        if _declared(hive, folder, "dependencies")
    ]


def code_files(hive: Hive, name: str) -> list[str]:
    return [path for path in _files(hive, name) if re.search(_CODE, path)]


def _is_skill(hive: Hive, folder: str) -> bool:
    return os.path.isfile(os.path.join(hive.root, folder, "SKILL.md"))


def fingerprint(hive: Hive, folder: str) -> str:
    return hooks.digest([files.read(hive.root, f"{folder}/{name}") for name in layout.MANIFESTS])


def is_complete(hive: Hive, folder: str) -> bool:
    return all(_is_there(hive, folder, package) for package in _declared(hive, folder, "dependencies"))


def install(hive: Hive, folder: str, node_folder: Callable[[], str]) -> str:
    """npm's complaint; empty on success."""
    env = {**headless.environment(hive), "npm_config_ignore_scripts": "true", "npm_config_fetch_retries": "0"}
    if not headless.find(hive, "npm"):
        env["PATH"] = f"{node_folder()}{os.pathsep}{env['PATH']}"
    # npm would remove the development tools of somebody who works on the extension here.
    developed = any(
        _is_there(hive, folder, package) for package in _declared(hive, folder, "devDependencies")
    )
    full = os.path.normpath(os.path.join(hive.root, folder))
    command = ("npm", "install", *_OPTIONS, "--include=dev" if developed else "--omit=dev", "--prefix", full)
    try:
        done = headless.execute(hive, (*command, "--loglevel=error"), env, INSTALL_SECONDS, cwd=full)
    except HiveError as error:
        return str(error)
    if done.code is None:
        return f"npm did not finish within {INSTALL_SECONDS} s"
    said = re.sub(r"(?m)^npm (error|ERR!)|A complete log.*|^.*  at .*", "", done.stderr)
    return f"npm exited with {done.code}: {' '.join(said.split())[:MAX_ERROR]}" if done.code else ""


def _files(hive: Hive, name: str) -> Iterator[str]:
    full = os.path.join(hive.root, name)
    if os.path.isfile(full):
        yield name
    for folder, inner, names in os.walk(full):
        inner[:] = set(inner) - {"node_modules", ".git"}
        yield from (os.path.relpath(os.path.join(folder, each), hive.root) for each in names)


def _declared(hive: Hive, folder: str, kind: str) -> list[str]:
    """Nothing for a linked folder: that one belongs to whoever made the link."""
    if files.obstacle(hive.root, f"{folder}/{MANIFEST}"):
        return []
    try:
        found = settings_file.read(hive, f"{folder}/{MANIFEST}").get(kind)
    except settings_file.UnusableError:
        return []
    return list(found) if isinstance(found, dict) else []


def _is_there(hive: Hive, folder: str, package: str) -> bool:
    return os.path.exists(os.path.join(hive.root, folder, "node_modules", package))
