"""The engine beside one pi. It answers the extension, syncs once more at the end of its input, and exits.

A request is a line of JSON: `id`, `name`, `given`, and pi's `cwd` and `env`. The name MODULE.NAME runs
`serve_NAME(hive, **given)` in cli/MODULE.py. Two lines answer it: `{"id"}` when it begins, then `{"id",
"result"}` or `{"id", "error"}`.

Requests run in forked workers, so that one which waits for the network holds up no other. One idle worker
is kept, with its imports. Nothing else outlives a request: each gets a new `Hive`.
"""

import gc
import importlib
import json
import os
import select
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any, NoReturn

from ..errors import describe
from ..features import open_hive
from ..results import plain
from .reply import Reply

Message = dict[str, Any]


def serve_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "pi's extension starts this command, and talks to it in lines of JSON."


def run_serve(options: Namespace) -> Reply:
    importlib.import_module(".conversation", __package__)  # once, for every worker
    gc.freeze()
    pi = _Channel(os.dup(0), os.dup(1))
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):  # so that nothing which a request reads or prints can get between the lines
        os.dup2(null, stream)
    _Server(os.path.abspath(os.path.expanduser(options.dir)), pi).run()
    return Reply({}, "")


class _Channel:
    """Lines over a pair of pipes."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing, self._unfinished = incoming, outgoing, bytearray()

    def fileno(self) -> int:
        return self._incoming

    def read(self) -> list[Message] | None:
        """The messages that have come whole, which may be none yet. None once the other side has ended."""
        try:
            chunk = os.read(self._incoming, 2**16)
        except ConnectionError:  # Node's pipes are sockets, which a killed pi resets
            return None
        self._unfinished += chunk
        if b"\n" not in chunk:
            return [] if chunk else None
        *lines, self._unfinished = self._unfinished.split(b"\n")
        return [json.loads(line) for line in lines if line.strip()]

    def write(self, message: Message) -> None:
        data = memoryview(json.dumps(message).encode() + b"\n")
        with suppress(ConnectionError):  # the next read finds that the other side has ended
            while data:
                data = data[os.write(self._outgoing, data) :]

    def close(self) -> None:
        os.close(self._incoming)
        os.close(self._outgoing)


class _Server:
    def __init__(self, directory: str, pi: _Channel) -> None:
        self._directory, self._pi = directory, pi
        self._workers: dict[_Channel, Message | None] = {}  # each with its request, oldest first

    def run(self) -> None:
        last: Message = {"cwd": "/", "env": dict(os.environ), "given": {}}
        while True:
            ready = select.select([self._pi, *self._workers], [], [])[0]
            self._relay(ready)
            if self._pi in ready:
                if (requests := self._pi.read()) is None:
                    break
                for last in requests:
                    self._hand_out(last)
        self._finish()
        if not last["given"].get("last"):  # a pi that exits in good order has asked for it
            self._hand_out({**last, "id": None, "name": "conversation.sync", "given": {"last": True}})
            self._finish()
        for worker in list(self._workers):
            self._dismiss(worker)
        with suppress(ChildProcessError):
            while True:
                os.wait()

    def _finish(self) -> None:
        while any(self._workers.values()):
            self._relay(select.select(list(self._workers), [], [])[0])

    def _hand_out(self, request: Message) -> None:
        worker = next(iter(self._idle()), None) or self._fork()
        self._workers[worker] = request
        worker.write(request)

    def _relay(self, ready: list[_Channel]) -> None:
        for worker in filter(self._workers.__contains__, ready):
            messages, request = worker.read(), self._workers[worker]
            for message in messages or ():
                self._pi.write(message)
                if "result" in message or "error" in message:
                    self._workers[worker] = None
            if messages is None:
                self._dismiss(worker)
                if request:
                    self._pi.write({"id": request["id"], "error": "the request's process was killed."})
        for spare in self._idle()[1:]:
            self._dismiss(spare)
        _reap()

    def _idle(self) -> list[_Channel]:
        return [worker for worker, request in self._workers.items() if not request]

    def _dismiss(self, worker: _Channel) -> None:
        del self._workers[worker]
        worker.close()

    def _fork(self) -> _Channel:
        (requests, to_worker), (answers, to_server) = os.pipe(), os.pipe()
        worker, server = _Channel(answers, to_worker), _Channel(requests, to_server)
        if not os.fork():
            for channel in (self._pi, worker, *self._workers):
                channel.close()
            _work(self._directory, server)
        server.close()
        return worker


def _work(directory: str, server: _Channel) -> NoReturn:
    try:
        while (requests := server.read()) is not None:
            for request in requests:
                server.write({"id": request["id"]})
                server.write({"id": request["id"], **_answer(directory, request)})
                _reap()
    finally:
        os._exit(0)


def _answer(directory: str, request: Message) -> Message:
    try:
        _enter(request["cwd"], request["env"])
        module, _, name = request["name"].partition(".")
        function = getattr(importlib.import_module(f".{module}", __package__), f"serve_{name}")
        hive = open_hive(directory)
        try:
            return {"result": plain(function(hive, **request["given"]))}
        finally:
            if "blobs" in vars(hive):
                hive.blobs.close()
    except Exception as error:  # noqa: BLE001  # pi gets it as the answer
        return {"error": describe(error)}


def _enter(folder: str, env: dict[str, str]) -> None:
    os.chdir(folder if os.path.isdir(folder) else "/")  # the model may have removed it
    if env != dict(os.environ):
        os.environ.clear()
        os.environ.update(env)


def _reap() -> None:
    """Workers that were dismissed, and the repacks that a sync left running."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
