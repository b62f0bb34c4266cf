"""Making and merging trees of a repo, with an index and an object folder of our own."""

import copy
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import NamedTuple

from ..store import files, history
from ..store.git import Blobs, pack, unpack
from ..store.history import EMPTY_TREE, Entry
from .repo import Repo, Status, is_submodule

_SETTINGS = {
    "core.looseCompression": "0",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "index.sparse": "false",
    "merge.directoryRenames": "false",
}

CLASH = b"\n>>>>>>> brought"  # ends the lines that `Scratch.merge` marks


class State(NamedTuple):
    """A checkout. `staged` and `files` are trees: the index, and the working files."""

    branch: str
    head: str
    staged: str
    files: str


class Scratch:
    def __init__(self, repo: Repo, folder: str) -> None:
        self.folder, self.git = folder, copy.copy(repo)
        self.git.env = {**repo.env, "GIT_OBJECT_DIRECTORY": f"{folder}/objects"}
        self.git.env["GIT_INDEX_FILE"] = f"{folder}/index"
        self.git.configure(_SETTINGS)
        files.replace(f"{folder}/objects/info/alternates", os.fsencode(f"{repo.common_dir}/objects\n"))
        self.blobs = Blobs(self.git, f"{folder}/blob")

    def amend(self, tree: str, changes: Mapping[str, Entry | None]) -> str:
        return history.amend(self.git, tree, changes, f"{self.folder}/index")

    def clean(self, head: str) -> State:
        """A checkout of this commit, with no changes."""
        tree = self.git.text("rev-parse", f"{head}^{{tree}}") if head else EMPTY_TREE
        return State("", head, tree, tree)

    def snapshot(self, status: Status, tree: str, paths: Iterable[str]) -> State:
        """`tree` with what is staged, and then with the working files at `paths`, as `git add` reads them."""
        git, paths = self.git, set(paths)
        index = self.amend(
            tree, {path: each.staged for path, each in status.changed.items() if path[-1] != "/"}
        )
        present = {path for path in paths if is_file(git.root, path)}
        if paths - present:
            history.stage(git, dict.fromkeys(paths - present))
        git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=pack(sorted(present)))
        return State(status.branch, status.head, index, git.text("write-tree"))

    def patch(self, old: str, new: str, paths: Iterable[str]) -> bytes:
        """It quotes no unchanged line. A binary file is not encoded, so that forget can read it."""
        options = ("-r", "-p", "--text", "--unified=0", "--full-index", "--no-renames", "--diff-filter=d")
        return self.git.run("diff-tree", *options, old or EMPTY_TREE, new, "--", *paths)

    def apply(self, tree: str, patch: bytes, entries: Mapping[str, Entry | None]) -> str:
        """The patch makes the new blobs of `entries`. git writes no tree if one comes out wrong."""
        self.git.run("read-tree", tree or EMPTY_TREE)
        if patch:
            history.stage(self.git, {path: None for path, new in entries.items() if not new})
            self.git.run("apply", "--cached", "--unidiff-zero", stdin=patch)
        history.stage(self.git, entries)
        return self.git.text("write-tree")

    def merge(self, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The tree, and the paths that clash. In the tree, those are as `git merge` would leave them."""
        if base == ours or theirs in (base, ours):
            return theirs if base == ours else ours, []
        git, labels = self.git, {f"GITHEAD_{ours}": "here", f"GITHEAD_{theirs}": "brought"}
        with tempfile.TemporaryDirectory(dir=self.folder) as empty:
            env = {"GIT_WORK_TREE": empty, "GIT_DIR": git.git_dir, **labels}
            git.run("read-tree", ours)
            git.run("merge-recursive", base, "--", ours, theirs, env=env, ok=(0, 1))
            rows = [row.split("\t", 1) for row in unpack(git.run("ls-files", "-z", "--unmerged"))]
            sides = {path: Entry(*fields.split()[:2]) for fields, path in rows if fields[-1] != "1"}
            clashes = sorted({path for _, path in rows})
            if clashes:
                # git writes a file with markers, or PATH~LABEL beside a folder. Otherwise one side has it.
                written = [path[2:] for path, _ in files.walk(empty, ".", links=True)]
                marked = {
                    path: each
                    for path in clashes
                    for each in written
                    if path in (each, each.rpartition("~")[0])
                }
                history.stage(git, {path: None if path in marked else sides.get(path) for path in clashes})
                git.run("update-index", "--add", "-z", "--stdin", stdin=pack(marked.values()), env=env)
                history.stage(git, self._unmarked(rows))
        return git.text("write-tree"), clashes

    def _unmarked(self, unmerged: list[list[str]]) -> dict[str, Entry | None]:
        """git cannot mark a binary file or a link, and leaves ours. Theirs goes beside it."""
        ours, theirs = (
            {path: Entry(*fields.split()[:2]) for fields, path in unmerged if fields[-1] == stage}
            for stage in "23"
        )
        both = [path for path in ours.keys() & theirs if not is_submodule(ours[path], theirs[path])]
        merged = history.entries(self.git, self.git.text("write-tree"), *both) if both else {}
        unmarked = (path for path in both if merged.get(path) == ours[path])
        return {f"{path}~brought": theirs[path] for path in unmarked}

    def keep_objects(self, repo: Repo) -> None:
        """Copy the objects that were made here into the repo."""
        objects = f"{self.folder}/objects"
        ids = (
            top + name
            for top in os.listdir(objects)
            if len(top) == 2
            for name in os.listdir(f"{objects}/{top}")
        )
        packed = self.git.run(
            "pack-objects", "-q", "--stdout", "--window=0", stdin="\n".join([*ids, ""]).encode()
        )
        repo.run("unpack-objects", "-q", stdin=packed)


@contextmanager
def scratch_for(repo: Repo) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder, closing((scratch := Scratch(repo, folder)).blobs):
        yield scratch


def is_file(root: str, path: str) -> bool:
    """Or a link. As git sees it, nothing lies behind a link."""
    full = os.path.join(root, path)
    return not files.obstacle(root, path) and (os.path.islink(full) or os.path.isfile(full))
