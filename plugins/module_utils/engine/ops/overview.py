"""How the hive is, at a glance: this node's state, and what each node last worked on."""

from typing import NamedTuple

from ..sessions import catalogue, transcripts
from ..sessions.catalogue import Session
from ..store.hive import Hive
from .status import Status, status

SESSIONS_A_NODE = 3


class Overview(NamedTuple):
    """`sessions` has each node's last ones, newest first, with this node last."""

    status: Status
    sessions: dict[str, list[Session]]


def overview(hive: Hive) -> Overview:
    """A session that moved between nodes stands under each of them, and a private one nowhere."""
    found, known = status(hive, ask=True), catalogue.Catalogue(hive)
    others = [node for node in found.engines if node != found.node]
    latest: dict[str, list[str]] = {node: [] for node in (*others, found.node)}
    paths = (path for path in catalogue.paths(hive) if not transcripts.is_sub_agent(path))
    for _, path in catalogue.by_last_activity(hive, paths):
        for node in known.past.nodes(path):
            if node in latest and len(latest[node]) < SESSIONS_A_NODE and catalogue.is_session(hive, path):
                latest[node].append(path)
    return Overview(found, {node: list(known.newest(paths)) for node, paths in latest.items()})
