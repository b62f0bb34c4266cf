"""Whether an extension fails for want of something that stays on the node where it was made."""

import glob
import os
import re
from collections.abc import Sequence

from ..settings.lacking import share_remedy
from ..store import files, layout
from ..store.hive import Hive
from . import dependencies

FIX_IT = "Fix it on any node: the change reaches every node, and it comes back by itself."
_OWN_FAULT = r"ParseError|SyntaxError|Cannot find module| conflicts with "
_READS_ENV = r"""["'`/]\.env\b|\bdotenv\b|\bloadEnvFile\b"""


def missing_paths(hive: Hive, error: str, imported: Sequence[str]) -> list[str]:
    """What it could not open or import. A path in the agent directory is relative."""
    unopened = re.findall(r"ENOENT[^']*'([^']+)'|Cannot find module '(/[^']+)'", error)
    paths = (os.path.normpath("".join(found)).removeprefix(hive.root + "/") for found in unopened)
    absent = [path for path in paths if not os.path.exists(os.path.join(hive.root, path))]
    return absent + [stem for stem in imported if not glob.glob(glob.escape(stem) + "*", root_dir=hive.root)]


def remedy(hive: Hive, name: str, error: str, imported: Sequence[str]) -> str:
    for path in missing_paths(hive, error, imported):
        top = path.partition("/")[0]
        if top in ("", ".."):
            return f"It needs {path}, which is outside the agent directory. Put a copy on this node."
        if layout.is_local(path) or (hive.git.ignored([path]) and not hive.git.ignored([top])):
            return f"It needs {path}, which stays on each node. Put a copy on this one."
        if hive.git.ignored([top]):
            return f"It needs {path}, which is not shared. {share_remedy(top)}"
    if re.search(_OWN_FAULT, error):
        return FIX_IT
    code = {path: files.text(hive.root, path) for path in dependencies.code_files(hive, name)}
    for path, text in code.items():
        has_env = any(os.path.exists(f"{hive.root}/{folder}/.env") for folder in ("", *layout.parents(path)))
        if not has_env and re.search(_READS_ENV, text):
            return "It reads a .env file, which stays on each node. Put a copy on this one."
    for variable in re.findall(r"process\.env\.([A-Z_0-9]+)", "".join(code.values())):
        if re.search(rf"\b{variable}\b", error) and variable not in os.environ:
            return f"It needs the variable {variable}. Set it in the shell that starts pi on this node."
    return FIX_IT
