"""Where a sync meets forgettings. A hive that never forgot anything imports no code for them."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..errors import GitError
from ..secrets.scanner import Secrets
from ..store import layout
from ..store.hive import Hive
from ..sync.hooks import Hooks

if TYPE_CHECKING:
    from ..sync.remote import Remote
    from ..sync.tree import Tree


class ForgetHooks(Hooks):
    def before_judging(self, tree: Tree, published: str | None, save: Callable[[], None]) -> str | None:
        """With a forgetting on one side only, all that it rewrote would pass for unpushed work."""
        fetched = published if published != tree.head else None
        if not _has_forgotten(tree.hive, fetched):
            return published
        from .forgettings import as_rewritten, has_news

        if has_news(tree.hive, fetched):
            from .follow import check_outgoing

            save()
            check_outgoing(tree, published)
        return as_rewritten(tree.hive, fetched, tree.head) if fetched and tree.head else published

    def keeps_home(self, tree: Tree, path: str) -> bool:
        if not _has_forgotten(tree.hive):
            return False
        from .remains import keeps_home

        return keeps_home(tree, path)

    def before_push(self, tree: Tree, published: str | None) -> None:
        if _has_forgotten(tree.hive):
            from .forgettings import is_settled

            if not is_settled(tree.hive, tree.head):
                from .follow import check_outgoing

                check_outgoing(tree, published)

    def after_fetch(self, tree: Tree, remote: Remote, theirs: str) -> str:
        """Where only one side has followed a forgetting, the other is rewritten first."""
        if not _has_forgotten(tree.hive, theirs):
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

    def unshareable(self, hive: Hive, secrets: Secrets) -> Secrets:
        if not _has_forgotten(hive):
            return secrets
        from .forgettings import SecretOrForgotten

        return SecretOrForgotten(hive, secrets)

    def before_report(self, hive: Hive) -> None:
        if _has_forgotten(hive):
            from .forgettings import FOLLOWED, stamp

            if FOLLOWED.read(hive).stamp != stamp(hive):
                from .remains import review

                review(hive)

    def mirror_is_ahead(self, hive: Hive) -> None:
        if _has_forgotten(hive):
            from .follow import clean_mirror

            clean_mirror(hive)


def _has_forgotten(hive: Hive, fetched: str | None = None) -> bool:
    """A node that followed and was then cut off has its note, and not yet the record."""
    if os.path.isdir(f"{hive.root}/{layout.FORGOTTEN}") or os.path.exists(hive.state_path("followed.json")):
        return True
    try:
        return bool(fetched and hive.blobs.read(f"{fetched}:{layout.FORGOTTEN}"))
    except GitError:
        return False
