"""Running git, shut off from the user's global settings, hooks and environment."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from ..errors import GitError, HiveError, KilledError
from . import git_messages

_SETTINGS = {
    "core.attributesFile": os.devnull,
    "core.autocrlf": "false",
    "core.compression": "1",  # for the copy of its base that a fetched delta is stored with
    "core.fileMode": "true",
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.ignoreCase": "false",
    "core.ignoreStat": "false",
    "core.multiPackIndex": "false",
    "core.packedGitLimit": "128m",  # by default git maps whole packs, which fails under `ulimit -v`
    "core.packedGitWindowSize": "16m",
    "core.protectNTFS": "false",
    "core.safecrlf": "false",
    "core.symlinks": "true",
    "filter.pi-hive.clean": "",  # these two are for git used by hand
    "filter.pi-hive.smudge": "",
    "gc.auto": "0",
    "i18n.commitEncoding": "UTF-8",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showSignature": "false",
    "maintenance.auto": "false",
    "pack.compression": "-1",  # zlib's default, which core.compression would replace
    "rerere.enabled": "true",
}
CHUNK = 2**20
_KILLED = (-1, -2, -9, -15, 137, 143)  # by SIGHUP, SIGINT, SIGKILL or SIGTERM; a wrapper adds 128
_KEPT = ("GIT_EXEC_PATH", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO")


class Git:
    def __init__(self, git_dir: str, work_tree: str = "", settings: Mapping[str, str] | None = None) -> None:
        self.git_dir = git_dir
        self.cwd = work_tree or git_dir
        self.inherited: tuple[int, ...] = ()  # the descriptors of locks
        self.env = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name in _KEPT}
        self.env.update(
            GIT_DIR=git_dir,
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            GIT_LITERAL_PATHSPECS="1",
            GIT_NO_REPLACE_OBJECTS="1",
            GIT_TERMINAL_PROMPT="0",
            LC_ALL="C",
        )
        if work_tree:
            self.env["GIT_WORK_TREE"] = work_tree
        self.env.update(self.with_settings({**_SETTINGS, **(settings or {})}))

    def with_settings(self, settings: Mapping[str, str]) -> dict[str, str]:
        """The variables that add these to git's configuration."""
        count = int(self.env.get("GIT_CONFIG_COUNT", 0))
        env = {"GIT_CONFIG_COUNT": str(count + len(settings))}
        for index, (key, value) in enumerate(settings.items(), count):
            env[f"GIT_CONFIG_KEY_{index}"], env[f"GIT_CONFIG_VALUE_{index}"] = key, value
        return env

    def start(self, *args: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                ("git", *args),
                cwd=(env or {}).get("GIT_WORK_TREE", self.cwd),
                env={**self.env, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=self.inherited,
            )
        except FileNotFoundError as error:
            raise HiveError(f"cannot run git ({error}). Install it, or rerun site.yml.") from error

    def run(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: Iterable[int] = (0,)
    ) -> bytes:
        return self.run_with_warnings(*args, stdin=stdin, env=env, ok=ok)[0]

    def run_with_warnings(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: Iterable[int] = (0,)
    ) -> tuple[bytes, bytes]:
        process = self.start(*args, env=env)
        output, complaint = process.communicate(stdin)
        if process.returncode not in ok:
            raise failure(args[0], complaint, process.returncode)
        return output, complaint

    def text(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: Iterable[int] = (0,)
    ) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env, ok=ok)).strip()

    def succeeds(self, *args: str) -> bool:
        """Raises KilledError where git gave no answer."""
        try:
            self.run(*args)
        except GitError:
            return False
        return True

    def resolve(self, name: str) -> str | None:
        """The object id that `name` stands for, if any."""
        if name.startswith("refs/"):  # one that has lately moved has a file of its own, which saves a process
            with suppress(OSError), open(f"{self.git_dir}/{name}", "rb") as file:
                if found := re.fullmatch(rb"([0-9a-f]{40})\n", file.read()):
                    return found[1].decode()
        return self.text("rev-parse", "--quiet", "--verify", name, ok=(0, 1)) or None

    def object_counts(self) -> dict[str, int]:
        """`git count-objects`: sizes are in KiB."""
        rows = (row.partition(": ") for row in self.text("count-objects", "-v").splitlines())
        return {name: int(value) for name, _, value in rows if value.isdigit()}

    def size(self) -> int:
        """Bytes in the object store."""
        counts = self.object_counts()
        return (counts["size"] + counts["size-pack"] + counts["size-garbage"]) * 1024

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that the ignore rules cover, tracked or not."""
        stdin = pack(f"./{path}" for path in paths)  # "./" keeps a leading colon from being read as magic
        literal = {"GIT_LITERAL_PATHSPECS": "0"}
        output = self.run("check-ignore", "--no-index", "-z", "--stdin", stdin=stdin, env=literal, ok=(0, 1))
        return {path[2:] for path in unpack(output)}


def failure(command: str, complaint: bytes, code: int | None = None) -> HiveError:
    text = " ".join(complaint.decode(errors="replace").split())[-600:]
    if code in _KILLED or git_messages.is_killed(text):
        cause = f"git {command} was killed or ran out of memory ({text or 'it gave no message'})"
        return KilledError(f"{cause}. Try again later.")
    return GitError(f"git {command} failed: {text}")


def pack(fields: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(field) + b"\0" for field in fields)


def unpack(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def blob_id(data: bytes) -> str:
    return blob_id_of([data], len(data))


def blob_id_of(chunks: Iterable[bytes], size: int) -> str:
    import hashlib

    digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


class Blobs:
    """File contents in the object store, through one long-lived git process each way."""

    def __init__(self, git: Git, scratch: str) -> None:
        self._git = git
        self._scratch = scratch
        self._processes: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    def size(self, blob: str) -> int:
        return self._look_up(blob, "--batch-check")

    def read(self, blob: str) -> bytes:
        return b"".join(self.chunks(blob, most=None))

    def chunks(self, blob: str, most: int | None = CHUNK) -> Iterator[bytes]:
        left, command = self._look_up(blob, "--batch"), ("cat-file", "--batch")
        # Until all is read, the process is of no use to another request.
        process = self._processes.pop(command)
        assert process.stdout
        try:
            while left and (chunk := process.stdout.read(min(left, most or left))):
                left -= len(chunk)
                yield chunk
        except BaseException:
            process.kill()
            process.communicate()
            raise
        if process.stdout.read(1) != b"\n":
            complaint = process.communicate()[1] or f"object {blob} is cut short".encode()
            raise failure("cat-file", complaint, process.returncode)
        self._processes[command] = process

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

    def _look_up(self, blob: str, option: str) -> int:
        header = self._ask(blob, "cat-file", option)
        if header.endswith(b" missing"):
            raise failure("cat-file", header)
        return int(header.split()[2])

    def _ask(self, request: str, *command: str) -> bytes:
        if command not in self._processes:
            self._processes[command] = self._git.start(*command)
        process = self._processes[command]
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), os.fsencode(request) + b"\n")
        answer = process.stdout.readline().rstrip()
        if not answer:
            raise failure(command[0], self._processes.pop(command).communicate()[1], process.returncode)
        return answer
