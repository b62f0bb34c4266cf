"""What a transcript quotes from a forgotten session, known by where it stands and not by how it is worded."""

import json
import re
from collections.abc import Collection

from ..sessions import transcripts
from ..store import lines

_SHORTEST_START = 4  # of an id, as a command takes it
# The extension's own entries, which hold memory and news of it.
OWN_ENTRY = (b'"customType":"pi-hive', b'"customType": "pi-hive')
_ROW = rb"(?m)^(?=.*%b)([ \t]*).*(?:\n\1[ \t].*)*\n?"


def is_own(line: bytes) -> bool:
    return any(sign in line for sign in OWN_ENTRY)


def is_output(line: bytes) -> bool:
    """Whether a program wrote this entry. The others are what the user and the model said."""
    message = transcripts.read(line).get("message")
    role = message.get("role") if isinstance(message, dict) else None
    return role in ("system", "toolResult", "bashExecution") or is_own(line)


def without_rows(text: bytes, sessions: Collection[bytes]) -> bytes:
    """Each line that names one of the sessions goes, with the lines that are indented under it."""
    for session in sessions:
        text = re.sub(_ROW % re.escape(session), b"", text)
    return text


def without_answer(line: bytes, transcript: bytes, sessions: Collection[bytes], marker: bytes) -> bytes:
    """An entry without a tool's output, if that was asked for by the id of one of the sessions."""
    entry = transcripts.read(line)
    message = entry.get("message")
    if not isinstance(message, dict):
        return line
    words = re.findall(rb"[\w-]{%d,}" % _SHORTEST_START, json.dumps(_question(message, transcript)).encode())
    if not any(session.startswith(word) or session in word for session in sessions for word in words):
        return line
    if "output" in message:
        message["output"] = marker.decode()
    else:
        message["content"] = [{"type": "text", "text": marker.decode()}]
        message.pop("details", None)
    return json.dumps(entry, separators=(",", ":"), ensure_ascii=False).encode(errors="backslashreplace")


def _question(message: dict[str, object], transcript: bytes) -> object:
    """The user's command, or the arguments of the call that this message answers."""
    if message.get("role") == "bashExecution":
        return message.get("command")
    call = message.get("toolCallId")
    for at in lines.positions(transcript, json.dumps(call).encode(), 0, len(transcript)) if call else ():
        line = transcript[transcript.rfind(b"\n", 0, at) + 1 : lines.end_of_line(transcript, at)]
        asked = transcripts.read(line).get("message")
        parts = asked.get("content") if isinstance(asked, dict) else None
        for part in parts if isinstance(parts, list) else ():
            if isinstance(part, dict) and part.get("id") == call:
                return part.get("arguments")
    return None
