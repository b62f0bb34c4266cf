"""Transcripts in pi's format."""

import json

PATH = "sessions/--work--/2026-03-01T10-00-00-000Z_one.jsonl"


def header(session="one"):
    fields = {"type": "session", "version": 3, "id": session, "timestamp": "2026-03-01T10:00:00.000Z"}
    return json.dumps({**fields, "cwd": "/work"}) + "\n"


def entry(name, parent, minute=0, text="hello"):
    fields = {
        "type": "message",
        "id": name,
        "parentId": parent,
        "timestamp": f"2026-03-01T10:{minute:02}:00.000Z",
    }
    return json.dumps({**fields, "message": {"role": "user", "content": text}}) + "\n"


def ids(text):
    return [json.loads(line)["id"] for line in text.splitlines()]
