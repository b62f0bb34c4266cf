"""Where a sync meets forgettings. A hive that never forgot anything imports no code for them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..errors import GitError
from ..store import layout
from ..store.hive import Hive
from ..sync.hooks import Hooks

if TYPE_CHECKING:
    from ..sync.remote import Remote
    from ..sync.tree import Tree


class ForgetHooks(Hooks):
    def before_push(self, tree: Tree, published: str | None) -> None:
        if _has_forgotten(tree.hive):
            from .forgettings import is_settled

            if not is_settled(tree.hive, tree.head):
                from .follow import check_outgoing

                check_outgoing(tree, published)

    def after_fetch(self, tree: Tree, remote: Remote, theirs: str) -> str:
        """Where only one side has followed a forgetting, the other is rewritten first."""
        if not _has_forgotten(tree.hive):
            try:
                tree.hive.blobs.read(f"{theirs}:{layout.FORGOTTEN}")
            except GitError:
                return theirs
        from .follow import check_incoming

        return check_incoming(tree, remote, theirs)

    def after_exchange(self, tree: Tree) -> None:
        """Both sides of the exchange were checked, so the next sync need not check the result."""
        if _has_forgotten(tree.hive):
            from .forgettings import FOLLOWED, note

            note(tree.hive, tip=tree.head or "")
            if FOLLOWED.read(tree.hive).fetched:
                from .follow import drop_fetched

                drop_fetched(tree.hive)

    def mirror_is_ahead(self, hive: Hive) -> None:
        if _has_forgotten(hive):
            from .follow import clean_mirror

            clean_mirror(hive)


def _has_forgotten(hive: Hive) -> bool:
    return os.path.isdir(f"{hive.root}/{layout.FORGOTTEN}")
