"""Finding what differs between HEAD and the working files."""

import os
from collections.abc import Mapping

from ..store import git_messages, history, layout
from ..store.git import unpack
from ..store.history import Entry
from ..store.hive import Hive


class Scan:
    """`changed` maps each path to its entry in HEAD. `skipped` maps a path that stays home to why.

    `unreachable` does the same for a folder that ought to travel and cannot.
    """

    def __init__(self) -> None:
        self.changed: dict[str, Entry | None] = {}
        self.deleted: dict[str, Entry] = {}
        self.skipped: dict[str, str] = {}
        self.unreachable: dict[str, str] = {}
        self.staged = self.unmerged = False


def scan(hive: Hive, env: Mapping[str, str] | None = None) -> Scan:
    options = ("--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
    found, untracked = Scan(), []
    rows, warnings = hive.git.run_with_warnings("status", *options, env=env)
    for folder in git_messages.unreadable_folders(os.fsdecode(warnings)):
        _give_up(folder, found)
    for row in unpack(rows):
        if row[0] == "?" and layout.is_too_deep(row[2:]):
            _give_up(row[2:], found)
        elif row[0] == "?":
            untracked.append(row[2:])
        elif row[0] == "u":
            found.unmerged = True
        elif row[0] == "1":
            _, states, _, mode, _, _, blob, _, path = row.split(" ", 8)
            found.staged |= states[0] != "."
            old = history.entry(mode, blob)
            if old and states[1] == "D":
                found.deleted[path] = old
            else:
                found.changed[path] = old
    _add_untracked(hive, untracked, found)
    return found


def _give_up(path: str, found: Scan) -> None:
    """The whole path of something too deep would fill a screen, so its first folders stand for it."""
    if layout.is_too_deep(path):
        found.unreachable["/".join(path.split("/")[:3]) + "/..."] = layout.TOO_DEEP
    else:
        found.unreachable[path] = "git cannot read this folder; check its permissions"


def _add_untracked(hive: Hive, paths: list[str], found: Scan) -> None:
    """git lists a nested repo as one folder at first, and file by file once any of its files is tracked."""
    folders = {folder for path in paths for folder in layout.parents(path)}
    environments = {f for f in folders if os.path.exists(os.path.join(hive.root, f, "pyvenv.cfg"))}
    repos = {f: _repo_files(hive, f) for f in folders if os.path.lexists(os.path.join(hive.root, f, ".git"))}
    nested: list[str] = []
    for path in paths:
        above = layout.parents(path)
        if environment := next((folder for folder in above if folder in environments), ""):
            found.skipped[environment] = "it is a virtual environment"
        elif any(path not in repos[folder] for folder in above if folder in repos and path != folder + "/"):
            found.skipped[path] = "its own repo ignores it"
        elif path.endswith("/"):
            nested += repos.get(path[:-1], ())
        else:
            found.changed[path] = None
    if nested:
        _add_untracked(hive, sorted(set(nested) - hive.git.ignored(nested)), found)


def _repo_files(hive: Hive, folder: str) -> set[str]:
    """What a nested repo does not ignore. Listed through our own .git, so that its config never runs."""
    top = os.path.join(hive.root, folder)
    exclude = os.path.join(top, ".git", "info", "exclude")
    options = ["--exclude-per-directory=.gitignore"]
    if os.path.isfile(exclude):
        options.append(f"--exclude-from={exclude}")
    env = {"GIT_WORK_TREE": top, "GIT_INDEX_FILE": hive.state_path("no-index")}
    listed = {
        f"{folder}/{path}" for path in unpack(hive.git.run("ls-files", "-z", "--others", *options, env=env))
    }
    inner = [path[:-1] for path in listed if path.endswith("/")]
    return listed.union(*(_repo_files(hive, repo) for repo in inner))
