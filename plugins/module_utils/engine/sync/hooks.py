"""The steps of a sync at which a feature may take part. The hive brings its features along."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..secrets.scanner import Secrets
    from ..store.hive import Hive
    from ..store.notices import Notice
    from .remote import Remote
    from .tree import Tree

# (base, ours, theirs) -> merged, or None for a clash. A missing base means that both sides added the file.
Rule = Callable[[bytes | None, bytes, bytes], bytes | None]
# Commits these files under this subject, and exchanges them with the remote.
Publish = Callable[[Mapping[str, bytes], str], None]


class Hooks:
    """Every sync calls each of these, so one that has nothing to do must import nothing more."""

    def prepare(self, hive: Hive) -> None:
        """The first step under the sync lock."""

    def merge_rule(self, path: str) -> Rule | None:
        """For a file of the feature's own."""

    def before_commit(self, tree: Tree, published: str | None) -> str | None:
        """Returns the commit after which unpushed work begins. It may move the tree."""
        return published

    def keeps_home(self, tree: Tree, path: str) -> bool:
        """Whether a changed file is left out of the commit. The feature names it in `tree.report`."""
        return False

    def before_push(self, tree: Tree, published: str | None) -> None:
        """`published` is the remote's main as last seen."""

    def after_fetch(self, tree: Tree, remote: Remote, theirs: str) -> str:
        """Returns the commit to merge. It may move the tree."""
        return theirs

    def waits(self, hive: Hive, path: str) -> bool:
        """Whether a change that arrived stays out of the working file until `Tree.release`."""
        return False

    def unshareable(self, hive: Hive, secrets: Secrets) -> Secrets:
        """What `share` must keep on this node."""
        return secrets

    def share(self, hive: Hive, secrets: Secrets, publish: Publish) -> None:
        """The last step under the sync lock, reached only if the remote answered."""

    def mirror_is_ahead(self, hive: Hive) -> None:
        """The mirror refused a push, which is tried again after this."""

    def after_sync(self, hive: Hive, *, wait: bool) -> None:
        """The sync lock is free. Without `wait`, slow work belongs in the background."""

    def notices(self, hive: Hive) -> list[Notice]:
        """Trouble that is quick to see, and therefore not stored."""
        return []


def features(hive: Hive) -> Sequence[Hooks]:
    return hive.features
