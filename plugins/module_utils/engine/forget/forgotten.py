"""What the hive has forgotten, and how a file, a name or a commit message looks without it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterable

from ..secrets.scanner import MARKER, spellings
from ..sessions import transcripts
from ..store import layout, lines
from .fingerprints import Finder, Fingerprint, digest
from .forgotten_sessions import Sessions, is_unique

DAMAGED = (ValueError, KeyError, TypeError)
_RULE_FILES = (*layout.RULE_FILES, ".ignore", ".fdignore")
_PARSED = (".json", ".jsonc", ".yaml", ".yml", ".toml", ".js", ".cjs", ".mjs", ".ts", ".py")
_FRONT_MATTER = re.compile(rb"(?s)(\xef\xbb\xbf)?---\r?\n.*?\n---")
_QUOTED = re.compile(rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')
_STRUCTURE = (b'"type"', b'"role"', b'"id"', b'"parentId"', b'"timestamp"')
_ID_OR_TIME = re.compile(rb'"([0-9a-f]{8}|\d{4}-\d\d-\d\dT[\d:.]+Z)"')
_EMPTIED_LINE = re.compile(rb"[ \t]*(?:[-*+] +)?" + re.escape(MARKER) + rb"[ \t\r]*")


def is_rule_file(path: str) -> bool:
    return os.path.basename(path) in _RULE_FILES


def is_parsed(path: str) -> bool:
    """Whether git or another program may read it by a syntax. Nothing reads a version that lost a clash."""
    is_live = not path.startswith(f"{layout.CONFLICTS}/")
    return is_live and (is_rule_file(path) or path.endswith((*_PARSED, ".md")))


def in_every_case(text: str) -> set[bytes]:
    """A Finder ignores the case of ASCII letters only, so these cover the others."""
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize())
    return {spelling.lower() for each in cases for spelling in spellings(each)}


class Forgotten:
    def __init__(self) -> None:
        self.texts, self.sessions = Finder(), Sessions()

    def add_texts(self, texts: Iterable[str], *, any_case: bool = False) -> None:
        for text in texts:
            self.texts.add(in_every_case(text) if any_case else spellings(text), any_case=any_case)

    def add_session(self, session: str, starts: Collection[str], now: str) -> None:
        """With no start known, it is any session of this id that began until `now`."""
        name = os.fsencode(session)
        self.sessions.ids.add([name])
        self.sessions.starts[digest(name)] = [[start, start] for start in starts] or [["", now]]
        self.sessions.recent.add(digest(name))
        if is_unique(name):
            self.add_texts([session])

    def record(self) -> bytes:
        """Fingerprints and digests only. `rules` stops an engine that would misread it."""
        sessions = self.sessions
        fields = {name: sorted(finder.fingerprints) for name, finder in self._finders().items()}
        sets = {"lines": sorted(sessions.lines), "entries": sorted(sessions.entries)}
        return json.dumps({"rules": 3, **fields, **sets, "starts": sessions.starts}).encode() + b"\n"

    def add_record(self, record: bytes, time: str = "", *, is_recent: bool = False) -> None:
        """`time` is when it was made, in digits. Raises one of DAMAGED for a damaged one."""
        fields, sessions = {"others": [], "starts": {}, **json.loads(record)}, self.sessions
        for name, finder in self._finders().items():
            marks = [Fingerprint(int(size), str(hint), *rest) for size, hint, *rest in fields[name]]
            finder.add_fingerprints(marks if is_recent or finder is not sessions.quotes else ())
        for _, _, session, *_ in fields["sessions"]:
            sessions.starts.setdefault(session, []).extend(fields["starts"].get(session, [["", time]]))
            sessions.recent.update([session] if is_recent else [])
        sessions.lines.update(fields["lines"])
        sessions.entries.update(fields["entries"])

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
            return self._json_lines(self.sessions.without_entries(data))
        if self.texts.found_in(text := lines.from_utf16(data)):
            return self.text(text).decode().encode("utf-16")
        if b"\0" in data:  # a binary format counts on its offsets
            for text in self.texts.found_in(data):
                data = data.replace(text, b"*" * len(text))
            return data
        if is_rule_file(path):  # as a rule, the marker would match other files
            return b"".join(row for row in data.splitlines(keepends=True) if not self.texts.found_in(row))
        new = self.sessions.without_facts(data) if path.endswith((layout.SEMANTIC, layout.WORKING)) else data
        if self._found_in(new):
            new = self._value(new, is_shown=False)
        if new != data and path.endswith(".md"):
            old = set(data.split(b"\n"))
            new = b"\n".join(
                row
                for row, below in _with_next(new.split(b"\n"))
                if row in old or not _is_emptied(row, below)
            )
        return None if new != data and layout.is_diary(path) and not new.strip() else new

    def would_break(self, path: str, data: bytes) -> bool:
        """Whether taking the text out would change a file's syntax, or what an ignore rule matches."""
        if path.endswith(".md"):
            data = front[0] if (front := _FRONT_MATTER.match(data)) else b""
        if not is_parsed(path) or not self.texts.found_in(data) or _is_json(data):
            return False
        return is_rule_file(path) or _QUOTED.sub(b'""', data) != _QUOTED.sub(b'""', self.text(data))

    def text(self, data: bytes) -> bytes:
        data = self.sessions.without_closes(data)
        for text in self.texts.found_in(data):
            data = data.replace(text, MARKER)
        return data

    def words(self, text: str) -> str:
        return os.fsdecode(self.text(os.fsencode(text)))

    def _found_in(self, data: bytes) -> list[bytes]:
        return [
            text for each in self._finders().values() if each.fingerprints for text in each.found_in(data)
        ]

    def _json_lines(self, data: bytes) -> bytes:
        """Each line that was JSON stays JSON, and keeps its bytes outside the values that change."""
        starts = set()
        for text in self._found_in(data):
            end = 0
            while (at := data.find(text, end)) >= 0:
                starts.add(data.rfind(b"\n", 0, at) + 1)
                end = lines.end_of_line(data, at + 1)
        parts, done = [], 0
        for start in sorted(starts):
            end = lines.end_of_line(data, start)
            parts += [data[done:start], self._entry(data[start:end])]
            done = end
        return b"".join([*parts, data[done:]]) if parts else data

    def _entry(self, line: bytes) -> bytes:
        """What a program showed loses what it quoted from a session. What was said there is the user's."""
        entry = transcripts.read(line) if self.sessions else {}
        message = entry["message"] if isinstance(entry.get("message"), dict) else entry
        role, is_own = message.get("role"), str(entry.get("customType")).startswith("pi-hive")
        is_output = role in ("toolResult", "bashExecution") or (is_own and "content" in entry)
        if is_output and self.sessions.are_named_in(line):
            blank = MARKER.decode()
            field, value = ("output", blank) if "output" in message else ("content", [_text_part(blank)])
            if message.get(field) != value or "details" in message:
                message[field] = value
                message.pop("details", None)
                line = _dumps(entry)
        return self._value(line, is_shown=is_output or is_own or role == "system")

    def _value(self, data: bytes, *, is_shown: bool) -> bytes:
        """For a line, a file or a string. Any of them may be JSON, as a tool's output often is."""
        if not _is_json(data):
            if is_shown and self.sessions.are_named_in(data):
                return MARKER
            return self.sessions.without_quotes(self.text(data)) if is_shown else self.text(data)
        data = _TOKEN.sub(lambda token: self._token(token, is_shown=is_shown), data)
        for keys in (False, True):
            for text in self.texts.found_in(data):
                data = _without_tokens_under(data, text, keys=keys)
        return data

    def _token(self, token: re.Match[bytes], *, is_shown: bool) -> bytes:
        raw = token[0]
        if not self._found_in(raw) or (_is_structure(token) and _ID_OR_TIME.fullmatch(raw)):
            return raw
        if not raw.startswith(b'"'):
            return b"0" if self.texts.found_in(raw) else raw
        old = json.loads(raw.decode(errors="surrogateescape")).encode(errors="surrogatepass")
        new = self._value(old, is_shown=is_shown)
        # Providers refuse an empty text.
        return raw if new == old else _dumps((new or MARKER).decode(errors="surrogatepass"))

    def _finders(self) -> dict[str, Finder]:
        sessions = self.sessions
        return {
            "texts": self.texts,
            "sessions": sessions.ids,
            "quotes": sessions.quotes,
            "others": sessions.others,
        }


def _text_part(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _dumps(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode(errors="backslashreplace")


def _is_json(data: bytes) -> bool:
    is_list = data.lstrip().startswith(b"[")
    return bool(transcripts.read(b'{"":%b}' % data if is_list else data))


def _with_next(rows: list[bytes]) -> Iterable[tuple[bytes, bytes]]:
    return zip(rows, [*rows[1:], b""], strict=True)


def _is_emptied(row: bytes, below: bytes) -> bool:
    """An item stays for the sake of what is indented under it, which would else join the item above."""
    is_parent = below.strip() and len(below) - len(below.lstrip()) > len(row) - len(row.lstrip())
    return bool(_EMPTIED_LINE.fullmatch(row)) and not is_parent


def _is_structure(token: re.Match[bytes]) -> bool:
    return token.string[max(0, token.start() - 20) : token.start()].rstrip(b": ").endswith(_STRUCTURE)


def _without_tokens_under(line: bytes, text: bytes, *, keys: bool) -> bytes:
    """For a text that spans JSON's punctuation, as `"pin":"4711"` does."""
    spans = [match.span() for match in re.finditer(re.escape(text), line)]

    def blank(token: re.Match[bytes]) -> bytes:
        start, end = token.span()
        crossed = any(low < end and start < high and (low <= start or end <= high) for low, high in spans)
        is_key = line[end : end + 2].lstrip().startswith(b":")
        is_needed = _is_structure(token) or token[0] in _STRUCTURE
        return b'"%b"' % MARKER if crossed and is_key == keys and not is_needed else token[0]

    return _TOKEN.sub(blank, line)
