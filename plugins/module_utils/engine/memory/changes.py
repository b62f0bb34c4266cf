"""Who has changed a synced file since a conversation saw it."""

from ..store.history import MAIN
from ..store.hive import Hive


def changers(hive: Hive, path: str, commit: str, node: str) -> list[str]:
    """The nodes that changed `path` after `commit`, but for `node`, where the conversation saw it.

    A commit that is not here, as after a forgetting, has seen nothing.
    """
    is_here = commit.isalnum() and hive.git.resolve(f"{commit}^{{commit}}")
    since = [f"^{commit}"] if is_here else []
    authors = hive.git.text("log", "--full-history", "--no-merges", "--format=%an", MAIN, *since, "--", path)
    return sorted(set(authors.splitlines()) - {node})
