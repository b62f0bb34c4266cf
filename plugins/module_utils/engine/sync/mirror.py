"""Copying main to the optional second remote, and taking in what it holds."""

from ..errors import FAILED, SYNCED, HiveError
from ..store import git_messages, notes
from ..store.git import blob_id
from ..store.hive import Hive
from .exchange import merge, mergeable
from .hooks import features
from .remote import Remote, RemoteError
from .tree import Tree

SILENCE_SECONDS = 10
_AHEAD = "it holds commits that the hive lacks. Take them in with `pi-hive sync --from-mirror`."


def update_mirror(hive: Hive, commit: str) -> None:
    """The mirror's trouble is noted, and never fails a sync."""
    sent = blob_id(f"{hive.config.mirror} {commit}".encode(errors="replace"))  # the URL may hold a token
    if notes.MIRROR.read(hive).sent == sent:
        return
    try:
        if not _push(hive, commit):
            for feature in features(hive):
                feature.mirror_is_ahead(hive)
            if not _push(hive, commit):
                raise HiveError(_AHEAD)
    except HiveError as error:
        notes.MIRROR.record(hive, FAILED, str(error), good=False, sent="")
    else:
        notes.MIRROR.record(hive, SYNCED, "", good=True, sent=sent)


def take_in_mirror(tree: Tree, timeout: float) -> None:
    remote = Remote(tree.hive, timeout, mirror=True)
    if saved := remote.fetch():
        saved = mergeable(tree, remote, saved)
        tree.advance(merge(tree.hive, tree.head, saved, tree.report))


def _push(hive: Hive, commit: str) -> bool:
    """False if the mirror holds commits that the hive lacks."""
    try:
        Remote(hive, min(SILENCE_SECONDS, hive.config.timeout), mirror=True).push(commit)
    except RemoteError as error:
        if git_messages.is_behind(error.output):
            return False
        raise
    return True
