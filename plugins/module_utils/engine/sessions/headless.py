"""Running pi with no terminal, from an environment as bare as cron's."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import HiveError
from ..secrets import credentials
from ..store.hive import Hive

MAX_COMPLAINT = 400
MAX_OUTPUT = 2**24


class Done(NamedTuple):
    """`code` is None if the time ran out. Secrets in `stderr` are masked."""

    code: int | None
    stdout: str
    stderr: str


def ask(hive: Hive, prompt: str, timeout: float) -> str:
    """The model's reply. With no tools and no transcript, pi can change nothing."""
    model = hive.config.get("hive.checkpointModel")
    words = ("--no-session", "--no-tools", "--no-skills", *(("--model", model) if model else ()), "--print")
    return run(hive, *words, stdin=prompt, timeout=timeout)


def run(hive: Hive, *words: str, stdin: str = "", timeout: float, bare: bool = False) -> str:
    """pi's output. With `bare` it gets none of the caller's variables, such as keys that cron lacks."""
    env = environment(hive, bare=bare)
    done = execute(hive, (program(hive), *words), env, timeout, stdin=stdin)
    if done.code and "Failed to load extension" in done.stderr:
        # It may load for the user and not here, for want of a variable. Only some supply the model.
        retried = execute(hive, (program(hive), "--no-extensions", *words), env, timeout, stdin=stdin)
        done = retried if retried.code == 0 else done
    if done.code is None:
        raise HiveError(f"pi gave no answer within {timeout:g} s")
    if done.code:
        said = " ".join((done.stderr or _masked(hive, done.stdout.encode())).split())
        raise HiveError(f"pi exited with {done.code}: {said[:MAX_COMPLAINT]}")
    return done.stdout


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
) -> Done:
    """Files take the output, because a server that the program starts would keep a pipe open."""
    from tempfile import TemporaryFile

    with TemporaryFile() as out, TemporaryFile() as err:
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        except OSError as error:
            raise HiveError(f"cannot run {command[0]}: {error.strerror}") from None
        with process:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(stdin.encode(errors="replace"), timeout)
                code = process.returncode
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with any servers that it started
        out.seek(0)
        err.seek(0)
        return Done(code, out.read(MAX_OUTPUT).decode(errors="replace"), _masked(hive, err.read(MAX_OUTPUT)))


def _search_path(hive: Hive) -> str:
    folders = (hive.config.get("hive.path"), os.environ.get("PATH", os.defpath), "/usr/local/bin")
    return os.pathsep.join(filter(None, folders))


def _masked(hive: Hive, said: bytes) -> str:
    return credentials.secrets(hive).mask(said).decode(errors="replace")
