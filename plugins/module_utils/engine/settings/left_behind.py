"""What the user keeps in and around the agent directory that does not sync."""

import os
import re
import shlex

from ..store import files, layout
from ..store.hive import Hive
from ..store.notices import Notice

OUTSIDE_SKILLS = "~/.agents/skills"
# Besides pi's node-local files: tools' own files, editors' copies, and what another check names.
_UNREMARKABLE = (
    r"\.git|\.DS_Store|\.venv|venv|node_modules|__pycache__|pi-hive-left|AGENTS\.override\.md"
    r"|.*(~|\.sw[op]|\.tmp|\.bak|\.log\.\d+)"
)


def left_behind(hive: Hive) -> list[Notice]:
    """Names at the top of the agent directory, a folder's with a slash; and pi's other folder of skills."""
    names = [
        n for n in os.listdir(hive.root) if not layout.is_local(n) and not re.fullmatch(_UNREMARKABLE, n)
    ]
    found = []
    for name in sorted(hive.git.ignored(names)) if names else ():
        path = os.path.join(hive.root, name)
        if not os.path.isdir(path):
            found.append(name)
        elif _has_content(path):
            found.append(f"{name}/")
    skills = os.path.realpath(os.path.expanduser(OUTSIDE_SKILLS))
    if _has_content(skills) and not skills.startswith(hive.root + "/"):
        found.append(OUTSIDE_SKILLS)
    on_purpose = _ignored_on_purpose(hive)
    return [_notice(name) for name in found if name.rstrip("/") not in on_purpose]


def _notice(name: str) -> Notice:
    plain = name.rstrip("/")
    remedy = (
        f"To share it with every node, run `pi-hive share {shlex.quote(plain)}`, "
        f"or add {plain} to hive_sync_extra. "
        f"To keep it here unremarked, add the line /{plain} at the end of .gitignore."
    )
    if name == OUTSIDE_SKILLS:
        remedy = "To share its skills, move them into skills/ in the agent directory."
    return Notice("left-behind", f"{name} stays on this node.", remedy, path=name)


def _has_content(folder: str) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return False


def _ignored_on_purpose(hive: Hive) -> set[str]:
    own = files.text(hive.root, ".gitignore").partition(layout.BLOCK_END)[2]
    return {line.strip().strip("/") for line in own.splitlines()}
