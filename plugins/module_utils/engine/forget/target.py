"""What the user asked the hive to forget, checked before anything is read or changed."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

from ..errors import UsageError
from ..markdown import episodic
from ..secrets.leaks import leaks
from ..sessions import catalogue, transcripts
from ..sessions.transcripts import SHORTEST_ID, fitting
from ..store import files, fleet, history, layout
from ..store.hive import Hive
from ..store.notices import some
from .forgettings import Forgettings
from .forgotten import MARKER, Forgotten

SHORTEST = 6
MOST_LINES = 1000
MOST_BYTES = 1024 * 1024
# A text that occurs in these would wreck every transcript, or the hive's own files.
_STRUCTURE = " ".join(
    (
        '{"type":"session","version":3,"id":"","timestamp":"","cwd":"","parentSession":""}',
        '{"type":"message","id":"","parentId":null,"message":{"role":"assistant","content":[{"type":"text",',
        "system toolResult toolCallId toolName arguments thinkingSignature thinkingLevel stopReason provider",
        "modelId model_change thinking_level_change compaction firstKeptEntryId branch_summary session_info",
        "customType custom_message sections isError totalTokens cacheRead cacheWrite output mimeType .jsonl",
        "checkpoint: Distilled-through: Resolution: Closed-session: Allow-Deletes: starter: restore: engine",
        *(*layout.CORE_FILES, *layout.SHARED_FILES, *layout.FOLDERS),
        *(layout.DIARY, layout.FORMAT, layout.NODES, layout.FORGOTTEN, MARKER.decode()),
    )
)


class Target(NamedTuple):
    """A session's id, or texts, each with its line number or 0."""

    session: str = ""
    texts: tuple[tuple[int, str], ...] = ()
    aliases: tuple[str, ...] = ()  # other names of the session, so that a rerun knows them too

    def forgotten(self) -> Forgotten:
        forgotten = Forgotten()
        forgotten.add_texts(text for _, text in self.texts)
        for name in filter(None, (self.session, *self.aliases)):
            forgotten.add_session(name)
        return forgotten


def read_text_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"the text file cannot be read: {error.strerror}.") from None


def texts_in(hive: Hive, data: bytes) -> Target:
    """Each line, without its list marker and the space around it. Messages give line numbers, never text."""
    if len(data) > MOST_BYTES:
        raise UsageError("the text file is over 1 MB. Split it, and forget one part at a time.")
    try:
        rows = re.split(r"\r\n|\r|\n", data.decode())
    except UnicodeDecodeError:
        rows = ["\0"]
    if any("\0" in row for row in rows):
        raise UsageError("the text file is not UTF-8. Save it as UTF-8.")
    stripped = (re.sub(r"^[-*+]\s+", "", row.removeprefix("\ufeff").strip()) for row in rows)
    texts = tuple((number, text) for number, text in enumerate(stripped, 1) if text)
    if not 0 < len(texts) <= MOST_LINES:
        raise UsageError(f"the text file has {len(texts)} lines of text. Give it from 1 to {MOST_LINES}.")
    structure = _structure(hive)
    if common := [str(number) for number, text in texts if _is_too_common(text, structure)]:
        raise UsageError(
            f"line {some(common, 10)} of the text file is too short or too common: it would shred others. "
            f"A line needs {SHORTEST} characters or more, and must not be in pi's formats or .gitignore. "
            "Add the words around it."
        )
    return Target(texts=texts)


def secrets_found(hive: Hive) -> Target:
    """What `doctor --history` finds. In a transcript it is spelt as JSON, perhaps twice over."""
    texts = {leak.value.decode(errors="replace") for leak in leaks(hive)}
    for _ in range(2):
        for text in list(texts):
            with suppress(ValueError):
                texts.add(json.loads(f'"{text}"'))
    structure = _structure(hive)
    return Target(texts=tuple((0, text) for text in sorted(texts) if not _is_too_common(text, structure)))


def session_named(hive: Hive, wanted: str) -> Target:
    """By id, path or the start of an id. It may be left only in history, or only in memory."""
    name, earlier = os.fsencode(wanted), Forgettings(hive, hive.git.resolve("HEAD")).forgotten.sessions
    if name in earlier.ids.found_in(name):
        return Target(wanted)
    current = {path: catalogue.header(hive, path).session for path in catalogue.paths(hive)}
    past = (path for path, _ in history.versions(history.commits(hive.git, ["HEAD", history.REMOTE_MAIN])))
    deleted = {
        transcripts.session_id(path) for path in past if layout.is_transcript(path) and path not in current
    }
    known = {*current.values(), *deleted}
    closes = filter(None, map(episodic.fields, files.text(hive.root, layout.EPISODIC).split("\n")))
    closed = {session for _, session, _ in closes if session}
    ids = known if fitting(wanted, known, SHORTEST_ID) else closed
    found = current.get(wanted) or catalogue.only(wanted, {each: each for each in ids}, SHORTEST_ID)
    if not found:
        raise UsageError(f"the hive has no session {wanted!r}. `pi-hive sessions` lists them.")
    # A user's own skill may write only the start of an id into memory.
    cut = {each for each in closed if found.startswith(each) and fitting(each, known, SHORTEST_ID) == {found}}
    return Target(found, aliases=tuple(sorted({wanted, *cut})))


def _structure(hive: Hive) -> str:
    """Without its rule, an ignored file would start to sync."""
    nodes = (f"pi@{node} {fleet.record_path(node)}" for node in fleet.engines(hive))
    return " ".join((_STRUCTURE, *nodes, *(files.text(hive.root, path) for path in layout.RULE_FILES)))


def _is_too_common(text: str, structure: str) -> bool:
    return len(text) < SHORTEST or text in structure or not any(map(str.isalnum, text))
