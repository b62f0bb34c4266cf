"""What was said and done in a pi transcript, without the system prompts that pi stores beside it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from . import transcripts

USER = "user"
ASSISTANT = "assistant"
SUMMARY = "summary"
NOTE = "note"
CALL = "tool call"
OUTPUT = "tool output"
# In place of a call's id, for a command that the user ran with `!`.
_TYPED = "!"

# pi pastes a skill's whole text into the message that invokes it.
_SKILL = re.compile(r'\A<skill name="([^"]*)".*?\n</skill>', re.DOTALL)
# A call of the extension's tool, or of the command anywhere in a shell line.
_LOOKUP = (
    r"(?s)(?:hive_)?recall |bash .*?\bpi-hive[\"']?(?:\s+(?:--json|--dir[= ](?:\"[^\"]*\"|'[^']*'|\S+))){0,3}"
    r"\s+(?:recall|load|show|sessions)\b"
)


class Passage(NamedTuple):
    """`time` is UTC, to the minute. An `echo` is a look-up in the hive, or what one printed."""

    time: str
    role: str
    text: str
    echo: bool = False
    entry: str = ""  # its id

    @property
    def from_tool(self) -> bool:
        return self.role in (CALL, OUTPUT)


class Model(NamedTuple):
    """With no `provider`, `name` is as `pi --model` takes it. With neither, it is pi's default."""

    provider: str = ""
    name: str = ""


def last_model(transcript: bytes) -> Model:
    """The last that was asked. A model that was only picked has seen nothing, so it counts if none was."""
    picked = Model()
    for entry in (
        transcripts.read(line) for line in reversed(transcript.split(b"\n")) if b"provider" in line
    ):
        message = entry.get("message")
        if isinstance(message, dict) and message.get("role") == ASSISTANT and message.get("provider"):
            return Model(encodable(message["provider"]), encodable(message.get("model")))
        if entry.get("type") == "model_change" and not picked.provider:
            picked = Model(encodable(entry.get("provider")), encodable(entry.get("modelId")))
    return picked


def passages(entries: Iterable[dict[str, Any]]) -> Iterator[Passage]:
    lookups = set()
    for each in entries:
        time = minute(encodable(each.get("timestamp", "")))
        for role, text, call in _parts(each):
            if role == CALL and ("recall " in text or "pi-hive" in text) and re.match(_LOOKUP, text):
                lookups.add(call)
            elif role == CALL:
                lookups.discard(call)  # some providers number the calls of each answer from zero
            if text.strip():
                yield Passage(
                    time,
                    role,
                    encodable(text).strip(),
                    bool(call) and call in lookups,
                    str(each.get("id", "")),
                )


def minute(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")


def encodable(value: object) -> str:
    """JSON can carry half of a surrogate pair, which nothing downstream can encode."""
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def new_lines(before: bytes, after: bytes) -> list[bytes]:
    """The lines of `after` whose entries `before` lacks. An entry's id outlasts any rewrite of its line."""
    if after.startswith(before):
        return after[len(before) :].split(b"\n")
    known = {marks(transcripts.read(line))[0] for line in before.split(b"\n")}
    return [line for line in after.split(b"\n") if known.isdisjoint(marks(transcripts.read(line)))]


def marks(entry: dict[str, Any]) -> tuple[str, str]:
    """The entry's id and its time, which stands in for the id in pi's first format."""
    return str(entry.get("id", entry.get("timestamp"))), str(entry.get("timestamp"))


def _parts(entry: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The role, the text and the tool call's id of each part of an entry."""
    kind, message = entry.get("type"), entry.get("message")
    if str(entry.get("customType")).startswith("pi-hive"):  # memory and notices that the extension put in
        return
    if kind in ("compaction", "branch_summary"):
        yield SUMMARY, _text(entry.get("summary")), ""
    elif kind in ("custom_message", "session_info"):
        yield NOTE, _text(entry.get("content") or entry.get("name")), ""
    elif kind == "message" and isinstance(message, dict):
        yield from _message_parts(message)


def _message_parts(message: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    role, content = message.get("role"), message.get("content")
    if role == "user":
        yield USER, _SKILL.sub(r"/skill:\1", _text(content)), ""
    elif role == "assistant":
        yield ASSISTANT, _text(content), ""
        for call in _blocks(content, "toolCall"):
            yield CALL, f"{call.get('name')} {_arguments(call.get('arguments'))}", str(call.get("id", ""))
    elif role == "toolResult":
        yield OUTPUT, _text(content), str(message.get("toolCallId", ""))
    elif role == "bashExecution" and not message.get("excludeFromContext"):
        yield CALL, f"bash command: {message.get('command')}", _TYPED
        yield OUTPUT, _text(message.get("output")), _TYPED
    elif role in ("custom", "hookMessage"):
        yield NOTE, _text(content), ""


def _blocks(content: object, kind: str) -> list[dict[str, Any]]:
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(block.get("text", "")) for block in _blocks(content, "text"))


def _arguments(value: object) -> str:
    """Not JSON, whose `\\n` would glue an `n` to the first word of each line."""
    if isinstance(value, dict):
        return "\n".join(f"{name}: {_arguments(inner)}" for name, inner in value.items())
    return "\n".join(map(_arguments, value)) if isinstance(value, list) else str(value)
