"""Transcripts in pi's format, and closes, for tests that need no real pi."""

import json
import os
import uuid

from pi_hive.features import open_hive
from pi_hive.memory import activity
from pi_hive.memory import close as closing
from pi_hive.memory.close_input import Words

EPISODIC = "memory/episodic-memory.md"
SEMANTIC = "memory/semantic-memory.md"
WORKING = "memory/working-memory.md"
TIME = "2026-03-02T14:05:00.000Z"


def path_of(session):
    return f"sessions/--root--/2026-03-02T14-05-00-000Z_{session}.jsonl"


def message(role, content, time=TIME, **more):
    body = {"role": role, "content": content, **more}
    return (
        json.dumps({"type": "message", "id": uuid.uuid4().hex[:8], "timestamp": time, "message": body}) + "\n"
    )


def user(text, time=TIME):
    return message("user", [{"type": "text", "text": text}], time)


def assistant(text):
    return message("assistant", [{"type": "text", "text": text}])


def system(text):
    return message("system", "", sections={"hive_working": text})


def tool(command, output):
    call = {"type": "toolCall", "id": uuid.uuid4().hex, "name": "bash", "arguments": {"command": command}}
    result = message("toolResult", [{"type": "text", "text": output}], toolCallId=call["id"])
    return message("assistant", [call]) + result


def talk(node, session, *entries):
    """Begin the session on this node, or carry it on."""
    header = json.dumps({"type": "session", "version": 3, "id": session, "timestamp": TIME, "cwd": "/root"})
    opening = "" if node.has(path_of(session)) else header + "\n"
    node.append(path_of(session), opening + "".join(entries))


def fork(node, parent, session, time):
    """As pi does it: a header that names the parent, then the parent's entries with their ids."""
    header, _, entries = node.read(path_of(parent)).partition("\n")
    origin = f"/home/me/.pi/agent/{path_of(parent)}"
    fields = {**json.loads(header), "id": session, "timestamp": time, "parentSession": origin}
    node.write(path_of(session), f"{json.dumps(fields)}\n{entries}")


def new_activity(node):
    """The passages that the node's next checkpoint would distil, by session."""
    hive = hive_of(node)
    found = activity.own(hive, node.head, activity.undistilled(hive))
    return {session: each.passages for session, each in found.items()}


def hive_of(node):
    return open_hive(str(node.root))


def close_here(node, session, summary="Done", caller="", **texts):
    """A close in this process, which is far cheaper than the command."""
    return closing.close(hive_of(node), Words(session, summary, **texts), caller)


def run(node, *words, code=0, env=None):
    ran = node.run(*words, env={**os.environ, **(env or {})})
    assert ran.code == code, ran
    return ran


def close(node, session, summary, *, code=0, env=None, **texts):
    words = []
    for name, text in texts.items():
        file = node.root.parent / f"{node.name}-{name}.txt"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        words += [f"--{name}", str(file)]
    return run(node, "close", "--session-id", session, f"--summary={summary}", *words, code=code, env=env)


def diaries(node):
    return "".join(path.read_text() for path in sorted((node.root / "memory/diary").glob("*.md")))


def memory(node):
    return {path: path.read_bytes() for path in (node.root / "memory").rglob("*") if path.is_file()}


def subjects(node):
    return node.git("log", "--format=%s").splitlines()
