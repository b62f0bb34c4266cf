"""Making commits and files again from carried work."""

import os
from collections.abc import Iterable
from contextlib import closing

from ..errors import HiveError
from ..store import files, history, layout
from ..store.git import Blobs, blob_id, pack
from . import edits
from .gather import parents_in
from .repo import Repo
from .work import File, Work


def missing_commit(repo: Repo, work: Work) -> str:
    """One that the work builds on, and that this clone lacks."""
    needed = [work.head, *(parent for each in work.commits for parent in parents_in(_bytes(each.text)))]
    carried = {"", *(each.id for each in work.commits)}
    return next((commit for commit in needed if commit not in carried and not repo.has(commit)), "")


def commits(repo: Repo, work: Work, scratch: str) -> None:
    """Write their objects. No ref moves."""
    with closing(Blobs(repo, f"{scratch}/blob")) as blobs:
        for commit in work.commits:
            if repo.has(commit.id):
                continue
            for file in commit.files:
                if file.edit is not None:
                    blobs.write(_content(blobs, file))
            changes = {file.path: file.entry for file in commit.files}
            tree = history.amend(repo, commit.parent, changes, f"{scratch}/index")
            if not commit.text.startswith(f"tree {tree}\n"):
                raise HiveError(
                    f"commit {commit.id[:7]} cannot be made again here. Push it from {work.node}."
                )
            repo.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=_bytes(commit.text))


def working_files(repo: Repo, work: Work, committed: Iterable[str], scratch: str) -> str:
    """Returns a folder with the work's files, and with the `committed` paths as git would check them out."""
    folder, env = f"{scratch}/files", {"GIT_INDEX_FILE": f"{scratch}/index"}
    repo.run("read-tree", work.head or history.EMPTY_TREE, env=env)
    repo.run("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=pack(committed), env=env)
    with closing(Blobs(repo, "")) as blobs:
        for file in work.files:
            if {"", ".", "..", ".git"} & set(file.path.lower().split("/")) or (
                file.blob and files.obstacle(folder, file.path)
            ):
                raise HiveError(f"the work from {work.node} has a path that git does not allow: {file.path}")
            if file.blob:
                _write(repo, os.path.join(folder, file.path), file, _content(blobs, file))
    return folder


def _write(repo: Repo, target: str, file: File, data: bytes) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if file.mode == layout.LINK:
        os.symlink(data, target)
        return
    allowed = 0o777 if file.mode == layout.RUNNABLE else 0o666
    here = os.path.join(repo.root, file.path)
    if os.path.isfile(here) and not os.stat(here).st_mode & 0o077:  # it was kept from other users
        allowed &= 0o700
    with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, allowed), "wb") as stream:
        stream.write(data)


def _content(blobs: Blobs, file: File) -> bytes:
    if file.edit is None:
        return blobs.read(file.blob)
    data = edits.applied(blobs.read(file.old) if file.old else b"", file.edit)
    if blob_id(data) != file.blob:
        raise HiveError(f"{file.path} cannot be made again here. Push it with git from the other node.")
    return data


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
