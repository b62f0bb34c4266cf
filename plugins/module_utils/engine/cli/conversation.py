"""What pi's extension asks for during a conversation. cli/serve.py runs these."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import SYNCED, HiveError
from ..memory import load, saved, standing
from ..secrets import credentials
from ..store import notes
from ..store.history import MAIN
from ..store.hive import Hive
from ..sync.remote import Remote, RemoteError
from ..sync.run import Request, sync
from .memory import calling_session, current_folder, require_consent


class Look(NamedTuple):
    """`outcome` is SYNCED if the remote answered. With no `briefing`, this node must sync first."""

    outcome: str
    behind: bool
    briefing: load.Briefing | None


def serve_look(hive: Hive, timeout: float) -> Look:
    """Ask the remote whether it has news, and take no lock: an answer's sync may still be pushing."""
    try:
        theirs = Remote(hive, timeout).peek()
    except RemoteError as error:
        return Look(error.outcome, False, serve_load(hive))
    is_known = theirs in (None, hive.git.resolve(MAIN))
    behind = not is_known and not hive.git.succeeds("merge-base", "--is-ancestor", str(theirs), "HEAD")
    must_sync = behind or notes.SYNC.read(hive).outcome != SYNCED
    return Look(SYNCED, behind, None if must_sync else serve_load(hive))


def serve_load(hive: Hive, timeout: float = 0) -> load.Briefing:
    """With a `timeout`, it syncs first."""
    return load.load(hive, calling_session(), folder=current_folder(), timeout=timeout, synced=bool(timeout))


def serve_sync(hive: Hive, last: bool = False) -> standing.Standing:
    """`last` says that pi has ended."""
    if last and hive.config.is_on("hive.carryWork"):
        from ..projects.carry import carry_recent

        carry_recent(hive)
    with suppress(HiveError, OSError):  # the outcome is in the node's note
        if sync(hive, Request(wait=False, quiet=True)).changed:
            from ..ops.growth import repack_grown

            repack_grown(hive, wait=False)
    return standing.current(hive, notes.SYNC.read(hive))


def serve_keys(hive: Hive, keys: Sequence[str]) -> int:
    return credentials.learn(hive, keys)


def serve_news(hive: Hive, old: Mapping[str, str], new: Mapping[str, str]) -> object:
    from ..memory import news

    return news.between(old, new, saved.take(hive, calling_session()))


def serve_closes(hive: Hive) -> load.Closes:
    return load.closes(hive, calling_session())


def serve_remember(hive: Hive, add: str, retract: str, heading: str, transcript: str) -> dict[str, str]:
    from ..memory.remember import remember

    try:
        require_consent(hive, calling_session(), transcript)
        return {"line": remember(hive, calling_session(), add, retract, heading)}
    except HiveError as error:
        return {"error": str(error)}


def serve_file(hive: Hive, path: str, commit: str = "", node: str = "") -> dict[str, object]:
    """For a model that reads or writes a file. It saw the file at `commit`, on `node`."""
    from ..memory.changes import changers

    now = hive.git.resolve(MAIN) or ""
    others = changers(hive, path, commit, node) if commit not in ("", now) else []
    return {"commit": now, "node": hive.config.node, "changers": others}


def serve_choices(hive: Hive, words: str) -> object:
    """The rows of /hive: what recall finds for `words`, or with none every session."""
    from ..search import choices

    try:
        found = (
            choices.matching(hive, [words], lambda _: None)
            if words
            else choices.every(hive, current_folder())
        )
    except HiveError as error:
        return {"error": str(error)}
    return {"choices": found}
