"""Running git in one of the user's own repos, and reading what is unfinished there."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..sessions.private import is_under
from ..sessions.project import Project, own_git_dir
from ..store import history, layout
from ..store.git import Git, unpack
from ..store.history import Entry

BRANCHES = "refs/heads/"
FETCHED = "refs/pi-hive/fetched"  # pushed commits that no remote-tracking branch here leads to
CUT_SHORT = "pi-hive-bringing"  # in .git, while a bring or an undo changes the checkout
SHOW_UNTRACKED = "status.showuntrackedfiles"
_SETTINGS = {
    "apply.ignoreWhitespace": "no",
    "apply.whitespace": "nowarn",
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "core.safecrlf": "false",
    "log.showSignature": "false",
}
_USERS_OWN = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH", "GIT_SSH")
_OPERATIONS = {
    CUT_SHORT: "bring",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


class Changed(NamedTuple):
    """A path that `git status` lists: its entries in HEAD and the index, and whether its file differs."""

    old: Entry | None = None
    staged: Entry | None = None
    edited: bool = True


class Status(NamedTuple):
    """A detached HEAD has no `branch`, and a new repo no `head`. `busy` is such as "rebase"."""

    branch: str
    head: str
    changed: dict[str, Changed]
    ignored: list[str]
    busy: str


class Repo(Git):
    """Unlike in the hive, the user's settings hold: they say what is ignored, and how lines end.

    No hook runs. Unless it is `writable`, neither does a filter or a fetch: they write under .git.
    """

    def __init__(self, project: Project, *, writable: bool = False, config: Mapping[str, str] | None = None):
        super().__init__(own_git_dir(project.root), project.root)
        self.root, self.common_dir = project.root, project.git_dir
        self.env = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k.startswith(_USERS_OWN)}
        self.env.update(LC_ALL="C", GIT_LITERAL_PATHSPECS="1", GIT_NO_REPLACE_OBJECTS="1")
        self.env.update(GIT_OPTIONAL_LOCKS="0", GIT_TERMINAL_PROMPT="0")
        if config is None:
            config = dict(row.partition("\n")[::2] for row in unpack(self.run("config", "-z", "--list")))
        self.config, self.settings = config, dict(_SETTINGS)
        self.filters = {key.rpartition(".")[0] for key in config if key.startswith("filter.")}
        if not writable:
            self.env["GIT_ALLOW_PROTOCOL"] = "none"
            for name in self.filters:
                self.settings |= {f"{name}.clean": "", f"{name}.process": "", f"{name}.required": "false"}
        self.configure({})

    def configure(self, settings: Mapping[str, str]) -> None:
        self.settings = {**self.settings, **settings}
        for index, (key, value) in enumerate(self.settings.items()):
            self.env[f"GIT_CONFIG_KEY_{index}"], self.env[f"GIT_CONFIG_VALUE_{index}"] = key, value
        self.env["GIT_CONFIG_COUNT"] = str(len(self.settings))

    @property
    def remote(self) -> str:
        """The one that the project is known by."""
        names = [key[7:-4] for key in self.config if key.startswith("remote.") and key.endswith(".url")]
        return "origin" if "origin" in names or not names else names[0]

    @property
    def shows_untracked(self) -> bool:
        """In a repo of dotfiles, the untracked files are the whole home directory."""
        is_home = is_under(os.path.realpath(os.path.expanduser("~")), self.root)
        return not is_home and self.config.get(SHOW_UNTRACKED, "").lower() not in ("no", "false", "off", "0")

    def status(self) -> Status:
        options = ("--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none")
        listed = ("-uall", "--ignored=matching") if self.shows_untracked else ("-uno",)
        rows = unpack(self.run("status", "--porcelain=v2", "-z", *options, *listed))
        header = dict(row[2:].split(" ", 1) for row in rows if row[0] == "#")
        changed: dict[str, Changed] = {}
        for row in rows:
            if row[0] == "?":
                changed[row[2:]] = changed.get(row[2:], Changed())._replace(edited=True)
            elif row[0] == "1":
                _, states, _, old_mode, mode, _, old, staged, path = row.split(" ", 8)
                entries = history.entry(old_mode, old), history.entry(mode, staged)
                changed[path] = Changed(*entries, edited=states[1] != ".")
        under_way = [name for file, name in _OPERATIONS.items() if os.path.exists(f"{self.git_dir}/{file}")]
        under_way += ["merge" for row in rows if row[0] == "u"]
        return Status(
            branch=header["branch.head"].replace("(detached)", ""),
            head=header["branch.oid"].replace("(initial)", ""),
            changed=changed,
            ignored=[row[2:] for row in rows if row[0] == "!"],
            busy=under_way[0] if under_way else "",
        )

    def tip(self, branch: str) -> str:
        return self.text("rev-parse", "--quiet", "--verify", BRANCHES + branch, ok=(0, 1))

    def has(self, commit: str) -> bool:
        return self.succeeds("cat-file", "-e", f"{commit}^{{commit}}")

    def leads_to(self, tip: str, commit: str) -> bool:
        return commit in ("", tip) or self.succeeds("merge-base", "--is-ancestor", commit, tip)

    def unpushed(self, tip: str, *excluded: str) -> list[str]:
        """The commits that the project's remote lacks, parents first. The other nodes may have no other."""
        known = (f"--remotes={self.remote}", f"--glob={FETCHED}", *filter(None, excluded))
        return self.text("rev-list", *history.OLDEST_FIRST, tip, "--not", *known, "--").split() if tip else []


def is_submodule(*entries: Entry | None) -> bool:
    return any(entry and entry.mode == history.SUBMODULE for entry in entries)


def is_listed(path: str, listing: Collection[str]) -> bool:
    """In git's lists, a folder stands for all that is in it."""
    return path in listing or any(f"{folder}/" in listing for folder in layout.parents(path))
