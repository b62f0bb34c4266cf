"""Running pi with no terminal, from an environment as bare as cron's."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import HiveError
from ..secrets import credentials
from ..store.hive import Hive
from . import held_files, messages, transcripts

MAX_COMPLAINT = 400
MAX_OUTPUT = 2**24
POLL_SECONDS = 0.1
NO_INSTRUCTIONS = ("--no-context-files", "--system-prompt", "", "--append-system-prompt", "")


class Done(NamedTuple):
    """`code` is None if the program had to be ended. Secrets in `stderr` are masked."""

    code: int | None
    stdout: str
    stderr: str


class _Answer:
    """Follows the events that pi prints in JSON mode. `reply` is the model's, once it is whole."""

    def __init__(self) -> None:
        self.reply: str | None = None
        self.error, self.was_asked = "", False
        self._unfinished = b""

    def is_over(self, printed: bytes) -> bool:
        *whole, self._unfinished = (self._unfinished + printed).split(b"\n")
        for event in map(transcripts.read, whole):
            if event.get("type") == "message_end" and isinstance(event.get("message"), dict):
                self._take(event["message"])
            if self.reply is not None or (self.error and event.get("type") == "agent_settled"):
                return True
        return False

    def _take(self, message: dict[str, Any]) -> None:
        if message.get("role") == messages.USER:
            self.was_asked = True
        elif message.get("stopReason") in ("error", "aborted"):  # pi may try again
            self.error = messages.encodable(message.get("errorMessage"))
        elif message.get("role") == messages.ASSISTANT:
            said = messages.passages([{"type": "message", "message": message}])
            self.reply = "".join(each.text for each in said if each.role == messages.ASSISTANT)


def ask(hive: Hive, prompt: str, model: messages.Model, timeout: float) -> str:
    """The model's reply. With no tools and no transcript, pi can change nothing.

    pi is ended as soon as the reply is whole, since any extension can keep it from exiting.
    """
    env, words = environment(hive), ["--no-session", "--no-tools", "--no-skills", "--mode", "json"]
    words += ["--provider", model.provider] if model.provider else []  # or pi would match the name elsewhere
    words += ["--model", model.name] if model.name else []
    # The reply travels, and a private session may have written the instructions that pi would load.
    words += NO_INSTRUCTIONS if held_files.held_now(hive) else ()

    def attempt(*more: str) -> tuple[_Answer, Done]:
        answer = _Answer()
        return answer, execute(
            hive, (program(hive), *more, *words), env, timeout, prompt, until=answer.is_over
        )

    answer, done = attempt("--no-mcp")
    if not answer.was_asked and "--no-mcp" in done.stderr:  # pi has the option since 1.0.4
        answer, done = attempt()
    if not answer.was_asked and (retried := attempt("--no-extensions"))[0].was_asked:
        answer, done = retried  # an extension failed or hung. Only some supply the model.
    if answer.reply is not None:
        return answer.reply
    if answer.error:
        raise HiveError(f"the model failed: {_complaint(_masked(hive, answer.error.encode()))}")
    raise _failure(done.code, done.stderr, timeout)


def run(hive: Hive, *words: str, timeout: float, bare: bool = False) -> str:
    """pi's output. With `bare` it gets none of the caller's variables, such as keys that cron lacks."""
    env = environment(hive, bare=bare)
    done = execute(hive, (program(hive), *words), env, timeout)
    if done.code and "Failed to load extension" in done.stderr:
        # It may load for the user and not here, for want of a variable. Only some supply the model.
        retried = execute(hive, (program(hive), "--no-extensions", *words), env, timeout)
        done = retried if retried.code == 0 else done
    if done.code != 0:
        raise _failure(done.code, done.stderr or _masked(hive, done.stdout.encode()), timeout)
    return done.stdout


def _failure(code: int | None, said: str, timeout: float) -> HiveError:
    if code is None:
        return HiveError(f"pi gave no answer within {timeout:g} s")
    return HiveError(f"pi exited with {code}: {_complaint(said)}")


def _complaint(said: str) -> str:
    return " ".join(said.split())[:MAX_COMPLAINT]


def program(hive: Hive) -> str:
    return hive.config.get("hive.pi") or "pi"


def find(hive: Hive, name: str = "") -> str:
    """The path of a program, by default pi; empty if this node has none."""
    paths = (os.path.join(folder, name or program(hive)) for folder in _search_path(hive).split(os.pathsep))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), "")


def environment(hive: Hive, *, bare: bool = False) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if not bare or name.startswith("PI_")},
        "HOME": os.path.expanduser("~"),
        "PATH": _search_path(hive),
        "PI_CODING_AGENT_DIR": hive.root,
        "PI_SKIP_VERSION_CHECK": "1",
    }


def execute(
    hive: Hive,
    command: Sequence[str],
    env: Mapping[str, str],
    timeout: float,
    stdin: str = "",
    cwd: str = "/",
    until: Callable[[bytes], bool] = lambda _: False,
) -> Done:
    """`until` is given each new part of the output, and ends the program by returning true.

    Files take the output, because a server that the program starts would keep a pipe open.
    """
    from tempfile import TemporaryFile

    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=given,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        except OSError as error:
            raise HiveError(f"cannot run {command[0]}: {error.strerror}") from None
        with process:
            try:
                code = _wait(process, out.fileno(), timeout, until)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with any servers that it started
        out.seek(0)
        err.seek(0)
        return Done(code, out.read(MAX_OUTPUT).decode(errors="replace"), _masked(hive, err.read(MAX_OUTPUT)))


def _wait(
    process: subprocess.Popen[bytes], output: int, timeout: float, until: Callable[[bytes], bool]
) -> int | None:
    deadline, seen = time.monotonic() + timeout, 0
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_SECONDS)
        printed = os.pread(output, os.fstat(output).st_size - seen, seen)
        seen += len(printed)
        if until(printed) or process.returncode is not None or time.monotonic() > deadline:
            return process.returncode


def _search_path(hive: Hive) -> str:
    folders = (hive.config.get("hive.path"), os.environ.get("PATH", os.defpath), "/usr/local/bin")
    return os.pathsep.join(filter(None, folders))


def _masked(hive: Hive, said: bytes) -> str:
    return credentials.secrets(hive).mask(said).decode(errors="replace")
