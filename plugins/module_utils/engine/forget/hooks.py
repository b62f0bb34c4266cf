"""Where a sync meets forgettings. While there is nothing to do, it imports little and starts no process."""

from __future__ import annotations

import os
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from ..secrets.scanner import Found, Secrets
from ..store import layout, lines
from ..store.hive import Hive
from ..sync.hooks import Hooks
from .forgettings import COMMITS, FOLLOWED, in_force, recorded_in, stamp

if TYPE_CHECKING:
    from ..sync.remote import Remote
    from ..sync.tree import Tree
    from .forgotten import Forgotten


class ForgetHooks(Hooks):
    def before_commit(self, tree: Tree, published: str | None) -> str | None:
        """With a forgetting on one side only, all that it rewrote would pass for unpushed work."""
        hive, fetched = tree.hive, published if published != tree.head else None
        if not (names := _names(hive, fetched)):
            return published
        if not names <= set(FOLLOWED.read(hive).names):
            from .follow import check_own

            check_own(tree, published)
        if FOLLOWED.read(hive).stamp != stamp(hive):
            from .remains import name_own_files

            name_own_files(hive, in_force(hive))
        if fetched and tree.head and not names <= recorded_in(hive, fetched):
            from .follow import as_rewritten

            return as_rewritten(hive, fetched, tree.head)
        return published

    def keeps_home(self, tree: Tree, path: str) -> bool:
        if not _names(tree.hive):
            return False
        from .remains import stays_home

        return stays_home(tree, _in_force(tree), path)

    def before_push(self, tree: Tree, published: str | None) -> None:
        followed = FOLLOWED.read(tree.hive)
        if followed.remotes or followed.fetched or (_names(tree.hive) and tree.head != followed.checked):
            from .follow import check_own

            check_own(tree, published)

    def after_fetch(self, tree: Tree, remote: Remote, theirs: str) -> str:
        """Where only one side has followed a forgetting, the other is rewritten first."""
        if not _names(tree.hive, theirs):
            return theirs
        from .follow import check_fetched

        return check_fetched(tree, remote, theirs)

    def unshareable(self, hive: Hive, secrets: Secrets) -> Secrets:
        return _SecretOrForgotten(hive, secrets) if _names(hive) else secrets

    def mirror_is_ahead(self, hive: Hive) -> None:
        if _names(hive):
            from .replace_history import clean_mirror

            clean_mirror(hive)


def _names(hive: Hive, fetched: str | None = None) -> set[str]:
    """The forgettings that this node knows of. One that followed and was cut off has only its note."""
    folder = f"{hive.root}/{layout.FORGOTTEN}"
    listed = os.listdir(folder) if os.path.isdir(folder) else ()
    names = {name.removesuffix(COMMITS) for name in listed if name.endswith(COMMITS)}
    return names.union(FOLLOWED.read(hive).names, recorded_in(hive, fetched) if fetched else ())


@lru_cache(maxsize=1)
def _in_force(tree: Tree) -> Forgotten:
    """Once a run: a first sync asks for thousands of transcripts."""
    return in_force(tree.hive)


class _SecretOrForgotten(Secrets):
    """pi's own files keep a forgotten text, so a value that holds one stays on its node as a secret does."""

    def __init__(self, hive: Hive, secrets: Secrets) -> None:
        super().__init__(secrets.known, secrets.allowed)
        self._hive = hive

    @cached_property
    def _forgotten(self) -> Forgotten:
        return in_force(self._hive)

    def find(self, data: bytes, *arguments: Any, **options: Any) -> list[Found]:
        found = super().find(data, *arguments, **options)
        for text in self._forgotten.texts.found_in(data):
            for start in lines.positions(data, text, 0, len(data)):
                end = start + len(text)
                if not any(each.start < end and start < each.end for each in found):
                    found.append(Found(start, end, "forgotten", text))
        return sorted(found)
