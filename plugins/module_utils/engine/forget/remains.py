"""Where removing a forgotten text would do harm, it stays on its node, and the user is told where."""

import os
from collections.abc import Collection
from contextlib import suppress

from ..sessions.folders import pi_name
from ..store import files, layout, notices
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice, some
from ..sync.tree import Tree
from . import forgettings
from .forgotten import Forgotten, is_parsed, is_rule_file

REMAINS = "forgotten-here"  # a kind of notice
_RUNS_PI = ("pi", "node", "nodejs", "bun")


def stays_home(tree: Tree, forgotten: Forgotten, path: str) -> bool:
    """Whether the working file must be left as it is. If so, it is named, without the text."""
    if reason := _harm(tree.hive, forgotten, path):
        tree.report.hold(forgotten.name(path), reason, harmless=True)
    return bool(reason)


def in_use(hive: Hive, forgotten: Forgotten, paths: Collection[str], own: Collection[str]) -> set[str]:
    """Those of the files that must stay as they are, and that this node is at work on.

    `own` are the paths that its unpushed work changed. The others become as on every node.
    """
    live = _live_folders()
    return {path for path in paths if (path in own or path.startswith(live)) and _harm(hive, forgotten, path)}


def drop_empty_folders(hive: Hive, forgotten: Forgotten) -> None:
    """A deleted transcript leaves its folder for pi, but under a forgotten name only while pi needs it."""
    live = _live_folders()
    for folder, _, _ in os.walk(f"{hive.root}/{layout.SESSIONS}", topdown=False):
        path = os.path.relpath(folder, hive.root)
        if (forgotten.name(path) != path or forgotten.sessions.named_by(path)) and f"{path}/" not in live:
            with suppress(OSError):
                os.rmdir(folder)


def in_own_files(hive: Hive, forgotten: Forgotten) -> list[Notice]:
    holding = [path for path in forgettings.OWN_FILES if forgotten.texts.found_in(_content(hive, path))]
    problem = f"Forgotten text remains in this node's own {some(holding, 10)}, and does not leave it."
    return (
        [Notice(REMAINS, problem, "Take it out by hand once nothing needs it.", HARMLESS)] if holding else []
    )


def name_own_files(hive: Hive, forgotten: Forgotten) -> None:
    forgettings.note(hive, stamp=forgettings.stamp(hive))
    notices.stand(hive, [REMAINS], in_own_files(hive, forgotten))


def _harm(hive: Hive, forgotten: Forgotten, path: str) -> str:
    """Why the text cannot be taken out of this working file, with the remedy; empty if it can."""
    if is_parsed(path) and forgotten.would_break(path, _content(hive, path)):
        if is_rule_file(path):
            return "a rule in it holds forgotten text; move that rule to .git/info/exclude"
        return "it holds forgotten text outside quotes, where a marker would break it; take that out by hand"
    is_named = path.startswith(f"{layout.SESSIONS}/") and forgotten.name(path) != path
    if is_named and not forgotten.sessions.owns(path, _content(hive, path)):
        return (
            "its name holds forgotten text, and pi writes to it by that name; "
            "delete it when you are done, and rename the project's folder"
        )
    return ""


def _content(hive: Hive, path: str) -> bytes:
    """pi follows a link to its own files."""
    with suppress(OSError):
        return files.read(*os.path.split(os.path.realpath(f"{hive.root}/{path}"))) or b""
    return b""


def _live_folders() -> tuple[str, ...]:
    """Those that a running pi may write to. It keeps no transcript open, so its own folder has to tell."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.path.basename(os.readlink(f"/proc/{pid}/exe")).removesuffix(" (deleted)") in _RUNS_PI:
                found.append(f"{layout.SESSIONS}/{pi_name(os.readlink(f'/proc/{pid}/cwd'))}/")
    return tuple(found)
