"""What the hive has forgotten, and how a file, a name or a commit message looks without it.

Every node must get the same bytes from these rules, so that a commit rewritten twice stays one commit. A
record therefore names their version, and a change to what they give needs a new one.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..secrets.scanner import MARKER, spellings
from ..sessions import transcripts
from ..store import layout, lines
from . import look_ups, syntax
from .fingerprints import Finder, Fingerprint, digest
from .forgotten_sessions import Sessions

RULES = 2  # version 1 is that of release 1.1, whose records name none
DAMAGED = (ValueError, KeyError, TypeError)
_RULE_FILES = (*layout.RULE_FILES, ".ignore", ".fdignore")
_UUID = rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(_STRING + rb"|-?\d[\d.eE+-]*")
_STRUCTURE = (b'"type"', b'"role"', b'"id"', b'"parentId"', b'"timestamp"')
_ID_OR_TIME = re.compile(rb'"([0-9a-f]{8}|\d{4}-\d\d-\d\dT[\d:.]+Z)"')
_EMPTIED_LINE = re.compile(rb"[ \t]*(?:[-*+] +)?" + re.escape(MARKER) + rb"[ \t\r]*")


class _Place(NamedTuple):
    """The kind of entry that a text stands in. `sessions` are the forgotten ones that an output names."""

    shows_memory: bool = False
    is_news: bool = False  # the extension's, about one of them
    sessions: Sequence[bytes] = ()


def is_rule_file(path: str) -> bool:
    return os.path.basename(path) in _RULE_FILES


class Forgotten:
    def __init__(self, rules: int = RULES) -> None:
        self.rules, self.texts, self.sessions = rules, Finder(), Sessions()

    def add_texts(self, texts: Iterable[str]) -> None:
        self.texts.add(spelling for text in texts for spelling in spellings(text))

    def add_session(self, session: str) -> None:
        self.sessions.ids.add([os.fsencode(session)])
        if re.fullmatch(_UUID, os.fsencode(session)):  # any other id may be an ordinary word
            self.add_texts([session])

    def learn(self, versions: Iterable[tuple[str, bytes]], memory: Iterable[bytes]) -> None:
        """Find the sessions' words in these versions of files, oldest first. `memory` is today's."""
        if written := {line for path, data in versions for line in self.sessions.learn(path, data)}:
            self.sessions.claim(written, memory)
            quotes = self.sessions.quotes
            for quote in quotes.found_in(b"\n".join(written)):
                quotes.add(spellings(quote.decode(errors="replace")))

    def record(self) -> bytes:
        """Fingerprints and digests only."""
        sets = {"lines": self.sessions.lines, "entries": self.sessions.entries}
        marks = {name: finder.fingerprints for name, finder in self._finders().items()}
        fields: dict[str, object] = {"rules": self.rules}
        fields |= {name: sorted(each) for name, each in marks.items()}
        return json.dumps(fields | {name: sorted(each) for name, each in sets.items()}).encode() + b"\n"

    def add_record(self, record: bytes) -> None:
        """The newest rules that any record names hold for all. Raises one of DAMAGED for a damaged one."""
        fields = dict(json.loads(record))
        self.rules = max(self.rules, int(fields.get("rules", 1)))  # first: newer rules may store other fields
        for name, finder in self._finders().items():
            marks = [Fingerprint(int(size), str(hint), str(hashed)) for size, hint, hashed in fields[name]]
            finder.add_fingerprints(marks)
        self.sessions.lines.update(fields["lines"])
        self.sessions.entries.update(fields["entries"])

    def covers(self, other: Forgotten) -> bool:
        return (
            other.texts.fingerprints <= self.texts.fingerprints
            and other.sessions.ids.fingerprints <= self.sessions.ids.fingerprints
        )

    def name(self, path: str) -> str:
        """For a file or a ref. Two names that differed still differ."""
        if path.startswith(layout.FORGOTTEN):
            return path
        name = os.fsencode(path)
        for text in self.texts.found_in(name):
            name = name.replace(text, b"forgotten-" + digest(text)[:6].encode())
        return os.fsdecode(name)

    def content(self, path: str, data: bytes) -> bytes | None:
        """None if the whole file goes."""
        if path.startswith(layout.FORGOTTEN):
            return data
        if self.sessions and self.sessions.owns(path, data):
            return None
        if path.endswith(".jsonl"):
            return self.json_lines(self.sessions.without_entries(data))
        if b"\0" in data:  # a binary format counts on its offsets
            for text in self.texts.found_in(data):
                data = data.replace(text, b"*" * len(text))
            return data
        new = self.text(data if self.rules == 1 else self._keeping_syntax(path, data))
        if new != data and path.endswith(".md"):
            old = set(data.split(b"\n"))
            new = b"\n".join(
                row for row in new.split(b"\n") if row in old or not _EMPTIED_LINE.fullmatch(row)
            )
        return None if new != data and layout.is_diary(path) and not new.strip() else new

    def message(self, message: bytes) -> bytes:
        return self.text(self.sessions.without_summary(message, MARKER))

    def text(self, data: bytes) -> bytes:
        return _replace(self._without_sessions(data), self.texts)

    def json_lines(self, data: bytes) -> bytes:
        """Each line that was JSON stays JSON, and keeps its bytes outside the values that change."""
        found = self.texts.found_in(data) + self.sessions.ids.found_in(data)
        starts = {data.rfind(b"\n", 0, at) + 1 for text in found for at in _first_in_each_line(data, text)}
        if self.sessions.quotes.fingerprints:
            showing = self._showing_memory(data)
            starts.update(start for start, line in showing if self.sessions.quotes.found_in(line))
        parts, done = [], 0
        for start in sorted(starts):
            line = _line_at(data, start)
            parts += [data[done:start], self._entry(line, data)]
            done = start + len(line)
        return b"".join([*parts, data[done:]]) if parts else data

    def _without_sessions(self, data: bytes) -> bytes:
        return self.sessions.without_memory(self.sessions.without_listings(data, MARKER))

    def _keeping_syntax(self, path: str, data: bytes) -> bytes:
        """The part of a file's cleaning that the marker would do harm in."""
        if is_rule_file(path):  # as a rule, the marker would match other files
            return b"".join(row for row in data.splitlines(keepends=True) if not self.texts.found_in(row))
        if self.sessions.ids.found_in(data):
            data = self._json(data, _Place()) if self._is_json(data) else self._without_sessions(data)
        end = syntax.parsed_length(path, data)
        return syntax.without(data[:end], self.texts.found_in(data[:end])) + data[end:]

    def _showing_memory(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """Stored prompts, and output that names a memory file. The rest is another session's own talk."""
        for sign in (b'"system"', b"memory/", *(look_ups.OWN_ENTRY if self.rules > 1 else ())):
            for at in _first_in_each_line(data, sign):
                start = data.rfind(b"\n", 0, at) + 1
                yield start, _line_at(data, start)

    def _entry(self, line: bytes, transcript: bytes) -> bytes:
        place = _Place(shows_memory=any(self._showing_memory(line)))
        if self.rules > 1 and (named := self.sessions.ids.found_in(line)) and look_ups.is_output(line):
            unique = [session for session in named if re.fullmatch(_UUID, session)]
            line = look_ups.without_answer(line, transcript, unique, MARKER)
            place = place._replace(sessions=unique, is_news=look_ups.is_own(line))
        return self._json(line, place)

    def _is_json(self, data: bytes) -> bool:
        is_list = self.rules > 1 and data.lstrip().startswith(b"[")
        return bool(transcripts.read(b'{"":%b}' % data if is_list else data))

    def _json(self, line: bytes, place: _Place) -> bytes:
        if not self._is_json(line):
            return self._plain(line, place)
        line = _TOKEN.sub(lambda token: self._token(token, place), line)
        for text in self.texts.found_in(line):
            line = _without_values_under(line, text)
        return line

    def _token(self, token: re.Match[bytes], place: _Place) -> bytes:
        raw, sessions = token[0], self.sessions
        found = (
            self.texts.found_in(raw)
            or sessions.ids.found_in(raw)
            or (place.shows_memory and (place.is_news or sessions.quotes.found_in(raw)))
        )
        if not found or (_is_structure(token) and _ID_OR_TIME.fullmatch(raw)):
            return raw
        if not raw.startswith(b'"'):
            return b"0" if self.texts.found_in(raw) else raw
        old = json.loads(raw.decode(errors="surrogateescape")).encode(errors="surrogatepass")
        new = self._json(old, place)  # a tool's output may itself be JSON
        if new == old:
            return raw
        return json.dumps(new.decode(errors="surrogatepass"), ensure_ascii=False).encode(
            errors="backslashreplace"
        )

    def _plain(self, data: bytes, place: _Place) -> bytes:
        if place.is_news:
            data = self.sessions.without_rest_of_entry(data, MARKER)
        if place.sessions:  # providers refuse an empty text
            data = look_ups.without_rows(self._without_sessions(data), place.sessions) or MARKER
        return _replace(self.text(data), self.sessions.quotes) if place.shows_memory else self.text(data)

    def _finders(self) -> dict[str, Finder]:
        return {"texts": self.texts, "sessions": self.sessions.ids, "quotes": self.sessions.quotes}


def _replace(data: bytes, finder: Finder) -> bytes:
    for text in finder.found_in(data):
        data = data.replace(text, MARKER)
    return data


def _line_at(data: bytes, start: int) -> bytes:
    return data[start : lines.end_of_line(data, start)]


def _first_in_each_line(data: bytes, text: bytes) -> Iterator[int]:
    end = 0
    while (at := data.find(text, end)) >= 0:
        yield at
        end = lines.end_of_line(data, at + 1)


def _is_structure(token: re.Match[bytes]) -> bool:
    return token.string[max(0, token.start() - 20) : token.start()].rstrip(b": ").endswith(_STRUCTURE)


def _without_values_under(line: bytes, text: bytes) -> bytes:
    """For a text that spans JSON's punctuation, as `"pin":"4711"` does."""
    spans = [match.span() for match in re.finditer(re.escape(text), line)]

    def blank(token: re.Match[bytes]) -> bytes:
        start, end = token.span()
        crossed = any(low < end and start < high and (low <= start or end <= high) for low, high in spans)
        is_key = line[end : end + 2].lstrip().startswith(b":")
        return b'"%b"' % MARKER if crossed and not is_key and not _is_structure(token) else token[0]

    return _TOKEN.sub(blank, line)
