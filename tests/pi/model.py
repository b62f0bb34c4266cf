"""A scripted OpenAI-compatible model on loopback, for the real pi to talk to."""

import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

FROM_THE_HIVE = ("News from the hive", "From the hive")


def say(text, **more):
    return {"text": text, **more}


def bash(command):
    return call("bash", command=command)


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def refuse(status):
    return {"status": status}


HANG = {"hang": True}
MID_CONVERSATION = {"id": "m3", "compat": {"supportsMidConvoSystemMessages": True}}


class Model(ThreadingHTTPServer):
    """Answers each request with the next scripted step, and with "ok" once they run out."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps = []
        self.requests, self.headers = [], []
        self.asked = threading.Condition()
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def will(self, *steps):
        """A step may be a function, which runs when the request arrives and returns the step."""
        self.steps = list(steps)
        self.requests.clear()
        self.headers.clear()

    def wait_for(self, count, timeout):
        with self.asked:
            assert self.asked.wait_for(lambda: len(self.requests) >= count, timeout)

    def heard(self, request=0, role=None):
        """The text of one request's messages."""
        messages = [each for each in self.requests[request]["messages"] if role in (None, each["role"])]
        return "\n".join(map(_text, messages))

    def turns(self, request=-1):
        """What the user and the model have said, as one request has it."""
        messages = self.requests[request]["messages"]
        texts = [_text(each) for each in messages if each["role"] in ("user", "assistant")]
        return [text for text in texts if not text.startswith(FROM_THE_HIVE)]

    def news(self, request=-1):
        """What the hive has added to the conversation, as one request has it."""
        texts = map(_text, self.requests[request]["messages"])
        return [text for text in texts if text.startswith(FROM_THE_HIVE)]

    def shared_beginnings(self):
        """For each request but the last, the share of it that the next one begins with."""
        sent = [json.dumps([each.get("tools"), *each["messages"]])[:-1] for each in self.requests]
        return [_shared_length(one, other) / len(one) for one, other in pairwise(sent)]

    def models_json(self):
        url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        provider = {
            "baseUrl": url,
            "api": "openai-completions",
            "apiKey": "mock-key",
            "models": [{"id": "m1", "input": ["text", "image"]}, {"id": "m2"}, MID_CONVERSATION],
        }
        return json.dumps({"providers": {"mock": provider}})

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        model.headers.append({name.lower(): value for name, value in self.headers.items()})
        step = model.steps.pop(0) if model.steps else say("ok")
        step = step() if callable(step) else step
        with model.asked:
            model.asked.notify_all()
        if "hang" in step:
            model.released.wait()
        elif "status" in step:
            self._reply(
                step["status"], "application/json", json.dumps({"error": {"message": "scripted error"}})
            )
        else:
            self._reply(200, "text/event-stream", _events(step))

    def _reply(self, status, content_type, text):
        with suppress(ConnectionError):  # pi was stopped while it waited
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _shared_length(one, other):
    if other.startswith(one):
        return len(one)
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(other))


def _text(message):
    content = message.get("content") or ""
    return (
        content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)
    )


def _events(step):
    delta, finish = {"role": "assistant", "content": step.get("text")}, step.get("finish", "stop")
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["arguments"])}
        delta["tool_calls"] = [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]
        finish = "tool_calls"
    choices = ({"delta": delta, "finish_reason": None}, {"delta": {}, "finish_reason": finish})
    chunks = (
        json.dumps({"id": "mock", "model": "m1", "choices": [{"index": 0, **each}]}) for each in choices
    )
    return "".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]"))
