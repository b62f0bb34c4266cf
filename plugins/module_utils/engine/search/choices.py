"""The rows of pi's /hive picker: every session, or those that recall finds."""

import re
from typing import NamedTuple

from ..sessions import catalogue, messages, reading, transcripts
from ..sessions.catalogue import Catalogue, Session
from ..sessions.folders import Folders
from ..store import layout
from ..store.hive import Hive
from . import index
from .filters import Filters
from .recall import SNIPPET_CHARACTERS, recall

HITS = 30
# A preview is the last two messages among this much of a transcript's end.
PREVIEW_BYTES = 128 * 1024
_SPOKEN = re.compile(rb'"role": ?"(user|assistant)"')


class Choice(NamedTuple):
    """`date` is the last activity, in UTC. `project` is the name of the repo, or else of the folder."""

    session: str
    nodes: list[str]
    date: str
    project: str
    cwd: str
    title: str
    preview: list[str]


def every(hive: Hive, folder: str) -> list[Choice]:
    """Those of the project in `folder`, then the others, each newest first."""
    paths = [path for path in catalogue.paths(hive) if not transcripts.is_sub_agent(path)]
    here = set(Folders(hive).sessions_of(folder))
    ordered = sorted(Catalogue(hive).newest(paths), key=lambda each: each.path not in here)
    return [_choice(each, _last_messages(hive, each.path)) for each in ordered]


def matching(hive: Hive, words: list[str], report: index.Report) -> list[Choice]:
    """Best first. A hit in memory stands for the session that wrote it, if that has a transcript."""
    hits = recall(hive, words, HITS, Filters(), "", report).hits
    paths = {hit.path for hit in hits if layout.is_transcript(hit.path)}
    if writers := {hit.session for hit in hits if hit.path not in paths}:
        paths.update(path for path in catalogue.paths(hive) if transcripts.session_id(path) in writers)
    sessions = {each.session: each for each in Catalogue(hive).newest(paths)}
    return [
        _choice(session, [f"{hit.role}: {hit.snippet}"])
        for hit in hits
        if (session := sessions.pop(hit.session, None))
    ]


def _choice(each: Session, preview: list[str]) -> Choice:
    project = (each.project or each.cwd).rpartition("/")[2] or each.cwd
    return Choice(each.session, each.nodes, each.date, project, each.cwd, each.title, preview)


def _last_messages(hive: Hive, path: str) -> list[str]:
    """The user's last message and the model's, in their order."""
    last: dict[str, str] = {}
    for line in reversed(reading.tail(hive, path, PREVIEW_BYTES).split(b"\n")):
        if (role := _SPOKEN.search(line, 0, 1024)) and role[1].decode() not in last:
            for each in messages.passages([transcripts.read(line)]):
                if not each.from_tool:
                    last[each.role] = catalogue.shortened(each.text, SNIPPET_CHARACTERS)
        if len(last) == 2:
            break
    return [f"{role}: {text}" for role, text in reversed(last.items())]
