"""What a forgotten session leaves behind: transcripts, entries in forks, and lines of memory."""

import json
import os
import re
from collections.abc import Iterator

from ..secrets.scanner import MARKER
from ..sessions import transcripts
from ..store import layout, lines
from .fingerprints import Finder, digest

SHORTEST_QUOTE = 16  # a shorter text, in the middle of a line, may as well be anybody's
BLANK_OR_RULE = (b"", b"---")
_UUID = re.compile(rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PI_NAME = re.compile(r"(\d{4}-\d\d-\d\dT[\d-]+Z)_")
_EPISODE = rb"(?:[-*+] +)?(\d{4}-\d\d-\d\d(?: \d\d?:\d\d)?)[^|\n]{0,20}\| *%b *\|(.*)"
_HEADING = rb"## \d{4}-\d\d-\d\d \d\d:\d\d \| [^|\n]+ \| %b[ \t\r]*$"
_AFTER_ENTRY = re.compile(rb"\n(?:\n---\n\n## |## \d{4}-\d\d-\d\d \d\d:\d\d \| |\[memory/diary/)")
_SEPARATOR = b"\n---\n\n"
_BULLET = re.compile(rb"\s*(?:(?:[-*+]|\d+[.)]) +(?:\[.\] +)?)?")
_LABEL = re.compile(rb"\*\*.*\*\*:?\s*|[^-*+\s].*:\s*")
# Where an id that may be an ordinary word stands for a session: in a dated row, a file name or a field.
_AS_AN_ID = rb'(?:\d{4}-\d\d-\d\d [^\n\\]{0,80}\| |\dZ_|Session |session\\*": ?\\*")%b(?![\w-])'


def is_unique(session: bytes) -> bool:
    """An id that the user chose may be an ordinary word."""
    return bool(_UUID.fullmatch(session))


def start_of(name: str, header_time: str = "") -> str:
    """When a session began, in digits: by the name that pi gave its file, or else by its header."""
    named = _PI_NAME.match(name)
    return re.sub(r"\D", "", named[1] if named else header_time)


def quote(row: bytes) -> bytes:
    """What a line of memory is known by. A short one needs its list marker to be told from other text."""
    words = _BULLET.sub(b"", row, count=1).strip()
    return words if len(words) >= SHORTEST_QUOTE else row.strip()


class Sessions:
    """A session is its id and its start: another session may get the same id later."""

    def __init__(self) -> None:
        self.ids = Finder()
        self.starts: dict[str, list[list[str]]] = {}  # by an id's digest: spans, as the first and last time
        self.others = Finder()  # the ids of sessions that a checkpoint closed together with one of these
        self.lines: set[str] = set()  # digests of episodic lines and of the lines of diary entries
        self.entries: set[str] = set()  # digests of their transcripts' entries
        # These two hold only for work from before the forgetting. Later, the words are free to use again.
        self.quotes = Finder()  # lines that they added to memory
        self.recent: set[str] = set()  # digests of ids

    def __bool__(self) -> bool:
        return bool(self.ids.fingerprints)

    def named_by(self, path: str) -> bool:
        """For a transcript, a copy of it, and the files of its sub-agents."""
        inside = f"/{path}".partition(f"/{layout.SESSIONS}/")[2]
        if not self.ids.found_in(os.fsencode(inside)):
            return False
        names = (re.sub(r"\.jsonl.*", "", name) for name in inside.split("/"))
        return any(self._has(name.split("_", 1)[-1], start_of(name)) for name in names)

    def owns(self, path: str, data: bytes) -> bool:
        header = _header(data)
        start = start_of(os.path.basename(path), header.started)
        first = transcripts.read(data.partition(b"\n")[0]) if path.startswith(f"{layout.WORK}/") else {}
        has_worked = any(self._has(str(session), "") for session in first.get("sessions", ()))
        return has_worked or self.named_by(path) or self._has(header.session, start)

    def are_named_in(self, text: bytes) -> bool:
        return any(
            is_unique(session)
            or (digest(session) in self.recent and re.search(_AS_AN_ID % re.escape(session), text))
            for session in self.ids.found_in(text)
        )

    def add_entries(self, transcript: bytes) -> None:
        """What a fork copied belongs to its parent."""
        begun = _header(transcript).forked_at
        entries = map(transcripts.read, transcript.split(b"\n")[1:])
        self.entries.update(_mark(each) for each in entries if str(each.get("timestamp", "")) >= begun)

    def without_entries(self, data: bytes) -> bytes:
        """A fork without the entries that it copied from them. Its own hang from the last one that stays."""
        if not self.entries or not _header(data).parent:
            return data
        kept: list[bytes] = []
        parents: dict[str, object] = {}
        for line in data.split(b"\n"):
            entry = transcripts.read(line)
            parent = str(entry.get("parentId"))
            if "parentId" in entry and _mark(entry) in self.entries:
                parents[str(entry.get("id"))] = parents.get(parent, entry["parentId"])
            elif parent in parents:
                kept.append(
                    json.dumps({**entry, "parentId": parents[parent]}, separators=(",", ":")).encode()
                )
            else:
                kept.append(line)
        return b"\n".join(kept)

    def without_closes(self, data: bytes) -> bytes:
        """A memory file, or any text that shows one, without their episodic lines and diary entries."""
        for session in self.ids.found_in(data) + self.others.found_in(data):
            every = is_unique(session) and self.ids.has(session)
            for episode, key, _ in reversed(list(_episodes(session, data))):
                if every or key in self.lines:
                    start, end = episode.span()
                    data = data[:start] + data[end + (data[start - 1 : start] in (b"", b"\n")) :]
            for heading, key, _ in reversed(list(_diary_entries(session, data))):
                if every or key in self.lines:
                    before, after = data[: heading.start()], data[self._end_of_entry(data, heading) :]
                    if before.endswith(_SEPARATOR):
                        data = before.removesuffix(_SEPARATOR) + after
                    else:
                        data = before + after.removeprefix(_SEPARATOR)
        return data

    def without_facts(self, data: bytes) -> bytes:
        """Semantic or working memory without their lines. The lines of others keep their place."""
        if not (found := set(self.quotes.found_in(data))):
            return data
        kept: list[bytes] = []
        below, is_cut = b"", False
        for row in reversed(data.split(b"\n")):
            if not row.strip():
                kept += [] if is_cut and kept and not kept[-1].strip() else [row]
                continue
            if quote(row) in found:
                if is_cut := not below or _depth(below) <= _depth(row, below):
                    continue
                if _depth(row, below) >= _depth(b""):  # an item with details under it; a heading stays
                    row = row[: len(row) - len(_BULLET.sub(b"", row, count=1))] + MARKER
            kept.append(row)
            below, is_cut = row, False
        return b"\n".join(reversed(kept))

    def without_quotes(self, text: bytes) -> bytes:
        """For what a program showed of memory, in whatever form."""
        for found in self.quotes.found_in(text):
            ending = b"" if len(found) >= SHORTEST_QUOTE else rb"(?=[ \t\r]*$)"
            text = re.sub(re.escape(found) + ending, MARKER, text, flags=re.MULTILINE)
        return text

    def _has(self, session: str, start: str) -> bool:
        name = os.fsencode(session)
        if not self.ids.has(name):
            return False
        if not start:
            return is_unique(name) or digest(name) in self.recent
        return any(first <= start <= last for first, last in self.starts[digest(name)])

    def _end_of_entry(self, data: bytes, heading: re.Match[bytes]) -> int:
        """After its last known line. A line that was edited in between goes too."""
        end = at = heading.end() + 1
        unbroken = True
        for line in data[at : _limit(data, heading)].split(b"\n"):
            at += len(line) + 1
            if (words := line.strip()) not in BLANK_OR_RULE:
                unbroken = digest(words) in self.lines and (unbroken or len(words) >= SHORTEST_QUOTE)
                end = at if unbroken else end
        return end


_Close = tuple[re.Match[bytes], str, list[bytes]]  # where it begins, a digest that names it, and its lines


def closes(session: bytes, data: bytes) -> dict[str, list[bytes]]:
    """The lines of each episode and diary entry under this id, by a digest that names it."""
    return {key: rows for _, key, rows in (*_episodes(session, data), *_diary_entries(session, data))}


def _episodes(session: bytes, data: bytes) -> Iterator[_Close]:
    for episode in _matches(_EPISODE, session, data):
        summary = episode[2].strip()
        yield episode, digest(b"%b (%b)" % (summary, episode[1])), [summary]


def _diary_entries(session: bytes, data: bytes) -> Iterator[_Close]:
    for heading in _matches(_HEADING, session, data):
        body = [line.strip() for line in data[heading.end() : _limit(data, heading)].split(b"\n")]
        yield heading, digest(heading[0].strip() + next(filter(None, body), b"")), body


def _matches(pattern: bytes, session: bytes, data: bytes) -> Iterator[re.Match[bytes]]:
    """Tries only the lines that name the session, which is far quicker than one search of the whole."""
    compiled, end = re.compile(pattern % re.escape(session)), 0
    while (at := data.find(session, end)) >= 0:
        end = lines.end_of_line(data, at)
        if match := compiled.search(data, data.rfind(b"\n", 0, at) + 1, end):
            yield match


def _limit(data: bytes, heading: re.Match[bytes]) -> int:
    following = _AFTER_ENTRY.search(data, heading.end())
    return following.start() if following else len(data)


def _depth(row: bytes, below: bytes = b"") -> int:
    """A heading's level; 7 for a label or a table's header; else more, by its indent."""
    if level := re.match(rb"#{1,6} ", row):
        return len(level[0]) - 1
    is_table_header = below.startswith(b"|") and lines.is_layout(below)
    return 7 if is_table_header or _LABEL.fullmatch(row) else 8 + len(row) - len(row.lstrip())


def _header(data: bytes) -> transcripts.Header:
    return (b'"session"' in data[:8192] and transcripts.header(data)) or transcripts.Header("")


def _mark(entry: dict[str, object]) -> str:
    return digest(f"{entry.get('id')} {entry.get('timestamp')}".encode(errors="replace"))[:16]
