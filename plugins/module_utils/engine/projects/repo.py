"""Running git in one of the user's own repos, and reading what is unfinished there."""

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ..store import files, history, layout
from ..store.git import Git, pack, unpack
from ..store.history import Entry
from .work import mark

BRANCHES = "refs/heads/"
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.safecrlf": "false",
    "log.showSignature": "false",
}
_USERS_OWN = (
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_EXEC_PATH",
    "GIT_SSH_COMMAND",
)
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
# By the number of fields that `git status --porcelain=v2` puts before the path.
_FIELDS = {"1": 8, "u": 10}


class Changed(NamedTuple):
    """A path that `git status` lists, with its entries in HEAD and in the index."""

    old: Entry | None = None
    staged: Entry | None = None

    @property
    def tracked(self) -> bool:
        return bool(self.old or self.staged)

    @property
    def is_submodule(self) -> bool:
        return is_submodule(self.old) or is_submodule(self.staged)


class Status(NamedTuple):
    """A detached HEAD has no `branch`, and a new repo no `head`. `busy` is such as "rebase"."""

    branch: str
    head: str
    changed: dict[str, Changed]
    ignored: list[str]
    busy: str


class Repo(Git):
    """Unlike in the hive, the user's settings hold: they say what is ignored, and how lines end.

    No hook runs, and no command takes a lock that it can do without.
    """

    def __init__(self, root: str, *, run_filters: bool = False) -> None:
        super().__init__(root)
        self.root = root
        self.env = {
            name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name in _USERS_OWN
        }
        self.env.update(
            GIT_LITERAL_PATHSPECS="1",
            GIT_OPTIONAL_LOCKS="0",
            GIT_NO_REPLACE_OBJECTS="1",
            GIT_TERMINAL_PROMPT="0",
            LC_ALL="C",
        )
        self.git_dir = self.text("rev-parse", "--absolute-git-dir")
        self.config = dict(row.partition("\n")[::2] for row in unpack(self.run("config", "-z", "--list")))
        self._filters = {key.rpartition(".")[0] for key in self.config if key.startswith("filter.")}
        settings = dict(_SETTINGS)
        if not run_filters:  # git-lfs writes under .git when it runs, and so does a partial clone's fetch
            self.env["GIT_ALLOW_PROTOCOL"] = "none"
            for name in self._filters:
                settings |= {f"{name}.clean": "", f"{name}.process": "", f"{name}.required": "false"}
        for index, (key, value) in enumerate(settings.items()):
            self.env[f"GIT_CONFIG_KEY_{index}"], self.env[f"GIT_CONFIG_VALUE_{index}"] = key, value
        self.env["GIT_CONFIG_COUNT"] = str(len(settings))

    def status(self) -> Status:
        options = ("--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none")
        listed = ("--untracked-files=all", "--ignored=matching")
        rows = unpack(self.run("status", "--porcelain=v2", "-z", *options, *listed))
        header = dict(row[2:].split(" ", 1) for row in rows if row[0] == "#")
        changed: dict[str, Changed] = {}
        for row in rows:
            if row[0] == "?":
                changed.setdefault(row[2:], Changed())
            elif row[0] in _FIELDS:
                *fields, path = row.split(" ", _FIELDS[row[0]])
                changed[path] = Changed(
                    history.entry(fields[3], fields[-2]), history.entry(fields[4], fields[-1])
                )
        under_way = [name for file, name in _OPERATIONS.items() if os.path.exists(f"{self.git_dir}/{file}")]
        under_way += ["merge" for row in rows if row[0] == "u"]
        return Status(
            branch=header["branch.head"].replace("(detached)", ""),
            head=header["branch.oid"].replace("(initial)", ""),
            changed=changed,
            ignored=[row[2:] for row in rows if row[0] == "!"],
            busy=under_way[0] if under_way else "",
        )

    def on_disk(self, path: str) -> Entry | None:
        """The file's very bytes, as they would be without git's line endings and filters."""
        found = files.summary(self.root, path.rstrip("/"))
        return Entry(found.mode, found.blob) if found else None

    def mode(self, change: Changed, on_disk: str) -> str:
        """On a Windows drive every file looks runnable, and git is told not to believe it."""
        if on_disk == layout.LINK or self.config.get("core.filemode") != "false":
            return on_disk
        return change.staged.mode if change.staged else layout.FILE

    def mark(self, path: str, change: Changed) -> str:
        """The working file's mark, as carried work would have it."""
        try:
            now = self.on_disk(path)
        except OSError:
            return mark(path, Entry("", "unreadable"))
        return mark(path, Entry(self.mode(change, now.mode), now.blob) if now else None)

    def filtered(self, paths: Iterable[str]) -> set[str]:
        """Those that git stores through a filter, such as git-lfs or git-crypt."""
        if not self._filters:
            return set()
        answers = unpack(self.run("check-attr", "-z", "--stdin", "filter", stdin=pack(paths)))
        pairs = zip(answers[::3], answers[2::3], strict=True)
        return {path for path, name in pairs if f"filter.{name}" in self._filters}

    def worktree_of(self, branch: str) -> str:
        rows = self.text("for-each-ref", "--format=%(refname) %(worktreepath)", BRANCHES).split("\n")
        return dict(row.partition(" ")[::2] for row in rows).get(BRANCHES + branch, "")

    def has(self, commit: str) -> bool:
        return self.succeeds("cat-file", "-e", f"{commit}^{{commit}}")

    def commits(self, tip: str, *excluded: str) -> list[str]:
        """The history of `tip` without that of the `excluded` revisions, parents first."""
        return (
            self.text("rev-list", *history.OLDEST_FIRST, tip, "--not", *excluded, "--").split() if tip else []
        )

    def unpushed(self, tip: str) -> list[str]:
        return self.commits(tip, "--remotes")


def is_submodule(entry: Entry | None) -> bool:
    return bool(entry and entry.mode == history.SUBMODULE)


def is_listed(path: str, listing: Collection[str]) -> bool:
    """In git's lists, a folder stands for all that is in it."""
    return path in listing or any(f"{folder}/" in listing for folder in layout.parents(path))
