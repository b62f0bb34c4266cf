"""Copying main to the optional second remote, and taking in what it holds."""

from __future__ import annotations

from ..errors import HiveError
from ..results import FAILED, SYNCED
from ..store import git_messages, notes
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.locks import sync_lock
from .exchange import has_forgotten, mergeable
from .merge import merge
from .remote import Remote
from .tree import Tree

SILENCE_SECONDS = 10
AHEAD = "it holds commits that the hive lacks. Take them in with `pi-hive sync --from-mirror`."


def update_mirror(hive: Hive, commit: str) -> str:
    """Returns a warning, or nothing."""
    warning = push(hive, commit)
    return clean_mirror(hive) if warning.endswith(AHEAD) and has_forgotten(hive) else warning


def clean_mirror(hive: Hive) -> str:
    """Rewrite what it holds, then update it. Commits that the hive lacks stay in it, without the text."""
    from ..forget.follow import drop_fetched
    from ..forget.forgettings import Forgettings, note
    from ..forget.replace_history import purge_remotes, replace_history
    from ..forget.rewrite import Rewriter

    try:
        with sync_lock(hive, hive.config.timeout):
            head = hive.git.text("rev-parse", "HEAD")
            records, remote = Forgettings(hive, head), Remote(hive, hive.config.timeout, mirror=True)
            rewriter = Rewriter(hive, records.forgotten, [head], records.replaced_within([head]))
            note(hive, fetched=True)  # if this fails, the next sync purges what was fetched
            if replace_history(remote, rewriter):
                drop_fetched(hive)
            note(hive, fetched=False)
            purge_remotes(hive)
    except HiveError as error:
        return failed(hive, f"it may still hold forgotten text: {error}")
    return push(hive, head)


def take_in_mirror(tree: Tree, timeout: float) -> None:
    remote = Remote(tree.hive, timeout, mirror=True)
    if saved := remote.fetch():
        saved = mergeable(tree, remote, saved)
        tree.advance(merge(tree.hive, tree.head, saved, tree.report))


def push(hive: Hive, commit: str) -> str:
    """Returns a warning, or nothing. The mirror's trouble never fails a sync."""
    sent = blob_id(f"{hive.config.mirror} {commit}".encode(errors="replace"))  # the URL may hold a token
    if notes.MIRROR.read(hive).sent == sent:
        return ""
    try:
        Remote(hive, min(SILENCE_SECONDS, hive.config.timeout), mirror=True).push(commit)
    except HiveError as error:
        return failed(hive, AHEAD if git_messages.is_behind(str(error)) else str(error))
    notes.MIRROR.record(hive, SYNCED, "", good=True, sent=sent)
    return ""


def failed(hive: Hive, detail: str) -> str:
    notes.MIRROR.record(hive, FAILED, detail, good=False, sent="")
    return f"the mirror was not updated: {detail}"
