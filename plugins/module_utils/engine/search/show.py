"""One transcript, by the id in an episodic line."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import HiveError, UsageError
from ..sessions import catalogue, messages, transcripts
from ..sessions.messages import Passage
from ..store import files, lines
from ..store.hive import Hive


class Transcript(NamedTuple):
    session: str
    path: str
    node: str
    cwd: str
    passages: tuple[Passage, ...]
    damaged_lines: tuple[int, ...]


def show(hive: Hive, wanted: str) -> Transcript:
    if not wanted.strip():
        raise UsageError("give a session id, as in an episodic line.")
    path = catalogue.transcript(hive, wanted.strip())
    if path is None:
        raise HiveError(f"no transcript here has the id {wanted!r}. Run `pi-hive sync`, or `pi-hive recall`.")
    numbered = enumerate(lines.split(files.read(hive.root, path) or b""), 1)
    entries = {number: transcripts.read(line) for number, line in numbered if line.strip()}
    session, cwd = catalogue.header(hive, path)
    return Transcript(
        session,
        path,
        catalogue.Nodes(hive).of(path),
        cwd,
        tuple(messages.passages(entries.values())),
        tuple(number for number, entry in entries.items() if not entry),
    )
