"""Exchanging history with the mirror, which may be older or newer than a forgetting."""

from __future__ import annotations

from ..errors import HiveError
from ..store.hive import Hive
from ..store.locks import sync_lock
from . import mirror_push
from .exchange import has_forgotten, mergeable
from .merge import merge
from .remote import Remote
from .tree import Tree


def update_mirror(hive: Hive, commit: str) -> str:
    """Returns a warning, or nothing."""
    warning = mirror_push.push(hive, commit)
    return clean_mirror(hive) if warning.endswith(mirror_push.AHEAD) and has_forgotten(hive) else warning


def clean_mirror(hive: Hive) -> str:
    """Rewrite what it holds, then update it. Commits that the hive lacks stay in it, without the text."""
    from ..forget.follow import drop_fetched
    from ..forget.forgettings import Forgettings, note
    from ..forget.replace_history import purge_remotes, replace_history
    from ..forget.rewrite import Rewriter

    try:
        with sync_lock(hive, hive.settings.timeout):
            head = hive.git.text("rev-parse", "HEAD")
            records, remote = Forgettings(hive, head), Remote(hive, hive.settings.timeout, mirror=True)
            rewriter = Rewriter(hive, records.forgotten, [head], records.replaced_within([head]))
            note(hive, fetched=True)  # if this fails, the next sync purges what was fetched
            if replace_history(remote, rewriter):
                drop_fetched(hive)
            note(hive, fetched=False)
            purge_remotes(hive)
    except HiveError as error:
        return mirror_push.failed(hive, f"it may still hold forgotten text: {error}")
    return mirror_push.push(hive, head)


def take_in_mirror(tree: Tree, timeout: float) -> None:
    remote = Remote(tree.hive, timeout, mirror=True)
    if saved := remote.fetch():
        saved = mergeable(tree, remote, saved)
        tree.advance(merge(tree.hive, tree.head, saved, tree.report))
