"""The npm packages that an extension or a skill declares in its package.json."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping

from ..errors import HiveError
from ..sessions import headless
from ..settings import rules
from ..store import files, layout, notes
from ..store.hive import Hive
from .arrivals import Arrival
from .packages import INSTALL_SECONDS, complaint
from .paths import MANIFEST
from .scratch import Scratch
from .trial import LOAD_SECONDS, pi_environment

MODULES = "node_modules"
# --no-save follows a lock file, and writes none. pi supplies the peers itself.
_OPTIONS = "--ignore-scripts --no-save --legacy-peer-deps --no-audit --no-fund --no-update-notifier"


def incomplete(hive: Hive, paths: Iterable[str]) -> list[str]:
    """The folders of these files that lack a dependency."""
    return [
        folder
        for folder in _with_dependencies(hive.root, paths)
        if not all(_installed(hive.root, folder, "dependencies"))
    ]


def download(hive: Hive, arrival: Arrival, code: Iterable[str], name: str) -> dict[str, str]:
    """Install what an arrival declares in the scratch copy `name`. Returns where each node_modules is."""
    if not any(os.path.basename(path) in layout.MANIFESTS for path in arrival.files):
        return {}
    scratch, found = Scratch(hive, name), {}
    scratch.copy(code)
    scratch.put(arrival.files)
    for folder in _with_dependencies(scratch.root, arrival.files):
        path = os.path.normpath(f"{folder}/{MODULES}")
        found[path] = scratch.clear(path)
        if os.path.isdir(earlier := os.path.join(hive.root, path)):  # it may have modules that were built
            shutil.copytree(earlier, found[path], symlinks=True)
        install(hive, scratch.root, folder)
    return found


def move_in(hive: Hive, modules: Mapping[str, str]) -> None:
    """Replace each node_modules with the one that was tried."""
    for path, installed in modules.items():
        target = os.path.join(hive.root, path)
        if os.path.isdir(installed) and not files.obstacle(hive.root, path):
            if os.path.lexists(target):
                os.rename(target, f"{installed}.old")
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.rename(installed, target)


def install(hive: Hive, root: str, folder: str) -> None:
    """Raises HiveError with npm's complaint."""
    env = {**headless.environment(hive), "npm_config_ignore_scripts": "true", "npm_config_fetch_retries": "0"}
    if not headless.find(hive, "npm"):
        env["PATH"] = f"{_node_folder(hive)}{os.pathsep}{env['PATH']}"
    # npm would remove the development tools of somebody who works on the extension here.
    tools = "--include=dev" if any(_installed(root, folder, "devDependencies")) else "--omit=dev"
    full = os.path.normpath(os.path.join(root, folder))
    command = ("npm", "install", *_OPTIONS.split(), tools, "--prefix", full, "--loglevel=error")
    done = headless.execute(hive, command, env, INSTALL_SECONDS, cwd=full)
    if done.code != 0:
        raise HiveError(complaint("npm", done))


def _with_dependencies(root: str, paths: Iterable[str]) -> list[str]:
    """The folders of the manifests among these. One deep in a folder with no entry point is a sample."""
    folders = {os.path.dirname(path) or "." for path in paths if os.path.basename(path) in layout.MANIFESTS}
    found = []
    for folder in sorted(folders):
        entry_points = ["SKILL.md", "../SKILL.md"] if folder.endswith("/scripts") else ["SKILL.md"]
        entry_points += [] if folder.startswith("skills/") else ["index.ts", "index.js"]
        is_used = folder.count("/") < 2 or any(os.path.exists(f"{root}/{folder}/{n}") for n in entry_points)
        if is_used and _installed(root, folder, "dependencies"):
            found.append(folder)
    return found


def _installed(root: str, folder: str, kind: str) -> list[bool]:
    """For each package that the manifest lists, whether it is there. A linked folder lists none."""
    try:
        declared = rules.parse(files.read(root, f"{folder}/{MANIFEST}") or b"").get(kind)
    except (ValueError, OSError):
        return []
    names = declared if isinstance(declared, dict) else ()
    return [os.path.exists(os.path.join(root, folder, MODULES, name)) for name in names]


def _node_folder(hive: Hive) -> str:
    """Where the Node that runs pi is. pi's launcher may keep it, and so npm, off PATH."""
    folder = notes.cache_path(hive, "trial/node")
    script = b'export default () => { console.error("node: " + process.execPath); process.exit(); };\n'
    files.replace(f"{folder}/extensions/where.js", script)
    command = (headless.program(hive), "--print", "--no-session")
    said = headless.execute(hive, command, pi_environment(hive, folder) | {"PI_OFFLINE": "1"}, LOAD_SECONDS)
    found = re.search(r"(?m)^node: (.+)", said.stderr)
    return os.path.dirname(found[1]) if found else ""
