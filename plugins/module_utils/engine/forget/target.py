"""What the user asks to have forgotten, and the checks that it can be."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..errors import UsageError
from ..markdown import episodic
from ..secrets.leaks import leaks
from ..secrets.masks import Masks
from ..secrets.scanner import MARKER, TAGGED_MASK
from ..sessions import catalogue, transcripts
from ..sessions.transcripts import SHORTEST_ID, fitting
from ..store import files, fleet, history, layout
from ..store.hive import Hive
from ..store.notices import some
from . import forgettings
from .forgotten import DAMAGED, Forgotten
from .forgotten_sessions import start_of

FOUND = f"{layout.HIVE}/found"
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
        "details display command bashExecution pi-hive",
        "checkpoint: Distilled-through: Resolution: Closed-session: Remembered-by:",
        "Allow-Deletes: starter: restore: engine",
        *(*layout.CORE_FILES, *layout.SHARED_FILES, *layout.FOLDERS),
        *(layout.DIARY, layout.FORMAT, layout.NODES, layout.FORGOTTEN, FOUND, MARKER.decode()),
    )
)


class Target(NamedTuple):
    """A session, or texts. One from a file has its line number, and goes in any case. A secret has 0."""

    session: str = ""
    texts: tuple[tuple[int, str], ...] = ()
    starts: tuple[str, ...] = ()  # the times that tell the session from another of its id
    aliases: tuple[str, ...] = ()  # other names of the session, so that a rerun knows them too
    handed_over: Mapping[str, bytes] = {}  # the fingerprints of what other nodes found, by file

    @property
    def is_anything(self) -> bool:
        return bool(self.session or self.texts or self.handed_over)

    def forgotten(self) -> Forgotten:
        forgotten = Forgotten()
        for number, text in self.texts:
            forgotten.add_texts([text], any_case=bool(number))
        for name in filter(None, (self.session, *self.aliases)):
            forgotten.add_session(name, self.starts, forgettings.now())
        for record in self.handed_over.values():
            with suppress(*DAMAGED):
                forgotten.add_record(record)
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
            f"A line needs {SHORTEST} characters or more, and must not be in pi's formats. "
            "Add the words around it."
        )
    return Target(texts=(*texts, *_as_masked(hive, texts)))


def _as_masked(hive: Hive, texts: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """History has a line's secret as a mask. A mask alone says nothing, and stays."""
    masks = Masks(hive)
    for number, text in texts:
        for masked in sorted(masks.as_travelled(files.encode(text))):
            if not re.fullmatch(TAGGED_MASK, masked):
                yield number, files.decode(masked)


def secrets_found(hive: Hive) -> Target:
    """What `doctor --history` finds, here or on a node that has handed it over.

    In a transcript it is spelt as JSON, perhaps twice over.
    """
    texts = {leak.value.decode(errors="replace") for leak in leaks(hive)}
    for _ in range(2):
        for text in list(texts):
            with suppress(ValueError):
                texts.add(json.loads(f'"{text}"'))
    structure = _structure(hive)
    found = history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN), FOUND)
    return Target(
        texts=tuple((0, text) for text in sorted(texts) if not _is_too_common(text, structure)),
        handed_over={path: hive.blobs.read(entry.blob) for path, entry in found.items()},
    )


def session_named(hive: Hive, wanted: str) -> Target:
    """By id, path or the start of an id. It may be only in history, in memory, or on the remote."""
    sessions = _sessions(hive)
    ids = {path: session for (session, _), paths in sessions.items() for path in paths}
    known = set(ids.values())
    fetched = history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN), layout.EPISODIC).values()
    logs = [files.read(hive.root, layout.EPISODIC), *(hive.blobs.read(entry.blob) for entry in fetched)]
    closes = filter(None, map(episodic.fields, "\n".join(map(files.decode, logs)).split("\n")))
    closed = {session for _, session, _ in closes if session}
    name = transcripts.session_id(wanted) if wanted.endswith(".jsonl") else wanted
    if not (wanted in ids or wanted in known | closed) and _was_forgotten(hive, name):
        return Target()
    named = known if fitting(wanted, known, SHORTEST_ID) else closed
    found = ids.get(wanted) or catalogue.only(wanted, {each: each for each in named}, SHORTEST_ID)
    if not found:
        raise UsageError(f"the hive has no session {wanted!r}. `pi-hive sessions` lists them.")
    starts = {start: paths for (session, start), paths in sessions.items() if session == found}
    starts = {start: paths for start, paths in starts.items() if wanted in paths or wanted not in ids}
    if len(starts) > 1:
        listed = "\n  ".join(paths[-1] for _, paths in sorted(starts.items()))
        raise UsageError(
            f"{found!r} is ambiguous: {len(starts)} sessions have that id. Give a path:\n  {listed}"
        )
    times = {
        *starts,
        *(start_of("", catalogue.header(hive, p).started) for each in starts.values() for p in each),
    }
    # A user's own skill may write only the start of an id into memory.
    cut = {each for each in closed if found.startswith(each) and fitting(each, known, SHORTEST_ID) == {found}}
    return Target(found, starts=tuple(sorted(times - {""})), aliases=tuple(sorted({name, *cut})))


def _sessions(hive: Hive) -> dict[tuple[str, str], list[str]]:
    """The paths that each session's transcript ever had, by its id and its start."""
    past = history.versions(history.commits(hive.git, ["HEAD", history.REMOTE_MAIN]))
    headers = {path: catalogue.header(hive, path) for path in catalogue.paths(hive)}
    for path, blob in past:
        if layout.is_transcript(path) and path not in headers:
            found = None if start_of(os.path.basename(path)) else transcripts.header(hive.blobs.read(blob))
            headers[path] = found or transcripts.Header(transcripts.session_id(path))
    sessions = defaultdict(list)
    for path, header in headers.items():
        sessions[header.session, start_of(os.path.basename(path), header.started)].append(path)
    return sessions


def _was_forgotten(hive: Hive, name: str) -> bool:
    records = forgettings.Forgettings(hive, hive.git.resolve("HEAD"))
    return records.forgotten.sessions.ids.has(os.fsencode(name))


def _structure(hive: Hive) -> str:
    nodes = (f"pi@{node} {fleet.record_path(node)}" for node in fleet.engines(hive))
    return " ".join((_STRUCTURE, *nodes)).lower()


def _is_too_common(text: str, structure: str) -> bool:
    return len(text) < SHORTEST or text.lower() in structure or not any(map(str.isalnum, text))
