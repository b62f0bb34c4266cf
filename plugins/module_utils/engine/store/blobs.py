"""File contents in git's object store, through one long-lived process each way."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress

from .git import Git, failure


def blob_id(data: bytes) -> str:
    import hashlib

    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


class Blobs:
    def __init__(self, git: Git, scratch: str) -> None:
        self._git = git
        self._scratch = scratch
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def read(self, blob: str) -> bytes:
        header = self._ask(blob, "cat-file", "--batch")
        if header.endswith(b" missing"):
            raise failure("cat-file", header)
        output = self._processes["cat-file"].stdout
        assert output
        data = output.read(int(header.split()[2]))
        if output.read(1) != b"\n":
            raise failure("cat-file", f"object {blob} is cut short".encode())
        return data

    def write(self, data: bytes) -> str:
        try:
            with open(self._scratch, "wb") as file:
                file.write(data)
            name = os.path.relpath(self._scratch, self._git.cwd)
            return self._ask(name, "hash-object", "-w", "--no-filters", "--stdin-paths").decode()
        finally:
            with suppress(FileNotFoundError):
                os.unlink(self._scratch)

    def close(self) -> None:
        while self._processes:
            process = self._processes.popitem()[1]
            process.communicate()

    def _ask(self, request: str, *command: str) -> bytes:
        if command[0] not in self._processes:
            self._processes[command[0]] = self._git.start(*command)
        process = self._processes[command[0]]
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), os.fsencode(request) + b"\n")
        answer = process.stdout.readline().rstrip()
        if not answer:
            raise failure(command[0], self._processes.pop(command[0]).communicate()[1])
        return answer
