"""This node's own git attributes, which outrank every .gitattributes. They are for git used by hand."""

import os
import re
from collections.abc import Iterable

from . import files
from .hive import Hive

_FILE = "info/attributes"
_RULES = (
    # Sync stores exact bytes, whatever a project's own attributes say, and `git status` should agree.
    "* -filter -ident -working-tree-encoding",
    "/*/** -text",
    "/memory/** text=auto merge=pi-hive",
    "/sessions/** merge=pi-hive",
)
_FILTERED = " filter=pi-hive"


def write(hive: Hive, filtered: Iterable[str] | None = None) -> None:
    """`filtered` replaces the patterns of the files that hold masked values. Other lines stay."""
    before = files.text(hive.git_dir, _FILE).splitlines()
    filters = [line for line in before if line.endswith(_FILTERED)]
    others = [line for line in before if line not in _RULES and not line.endswith(_FILTERED)]
    if filtered is not None:
        filters = [re.sub(r"[^\w./*-]+", "*", pattern, flags=re.A) + _FILTERED for pattern in filtered]
    if (wanted := [*others, *_RULES, *filters]) != before:
        files.replace(os.path.join(hive.git_dir, _FILE), files.encode("\n".join(wanted) + "\n"))
