"""Fetching and pushing, over a shared SSH connection where there is one. No call can prompt or hang."""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import progress
from ..errors import EXIT_FAILED, EXIT_OFFLINE, OFFLINE, REJECTED, GitError, HiveError
from ..store import git_messages, history
from ..store.hive import Hive
from ..store.notes import State
from .preflight import drop_unfinished_packs

CONNECTION_IDLE_SECONDS = 330  # just over the default cron interval
CONNECTION_MOST_SECONDS = 600
SHARED_ANSWER_SECONDS = 4  # a connection that died while the machine slept gives no error, only silence
MOST_TIMEOUT_FACTOR = 8
REDIALS = 5
MIRROR_MAIN = "refs/pi-hive/mirror"
_NO_DELTAS = "'pack.window=0' 'pack.threads=1' 'core.bigFileThreshold=1m'"
# --keep: git reports progress while it stores a pack, but not while it unpacks one.
_FETCH = (
    "--progress",
    "--keep",
    "--no-tags",
    "--no-auto-gc",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
)
LONGEST_TRANSFER = 3600


class _TimeoutFactors(NamedTuple):
    fetch: int = 1
    push: int = 1


_TIMEOUTS = State("patience", _TimeoutFactors())


class RemoteError(HiveError):
    def __init__(self, outcome: str, cause: str, output: str) -> None:
        words = re.sub(r"://[^/@\s]*@", "://", " ".join(output.replace("@@", "").split()))  # a URL's password
        super().__init__(f"{cause}. It said: {words[:700]}" if words else f"{cause}.")
        self.outcome, self.output = outcome, output
        self.exit_code = EXIT_OFFLINE if outcome == OFFLINE else EXIT_FAILED


class Remote:
    """`origin`, or with `mirror` the second URL, which is reached with the user's own ssh and git set-up."""

    def __init__(self, hive: Hive, timeout: float, *, mirror: bool = False, share: bool = True) -> None:
        self.hive, self.timeout, self.is_mirror = hive, timeout, mirror
        self._name, self._ref = (
            (hive.config.mirror, MIRROR_MAIN) if mirror else ("origin", history.REMOTE_MAIN)
        )
        self._url = hive.config.mirror if mirror else hive.config.origin
        self._env = {
            **hive.git.env,
            "SSH_ASKPASS_REQUIRE": "never",
            "GIT_ASKPASS": "",
            "GIT_SSH_VARIANT": "ssh",
        }
        own = "" if mirror else hive.config.get("core.sshCommand")
        self._ssh = own or os.environ.get("GIT_SSH_COMMAND") or "ssh"
        # Relative to the tree, where git runs ssh: a socket's path may be only 108 bytes long.
        identity = zlib.crc32(os.fsencode(self._ssh + hive.config.origin))
        self._socket = f".git/pi-hive/ssh-{identity:x}" if share and not mirror else "none"
        if mirror:
            del self._env["GIT_CONFIG_GLOBAL"], self._env["GIT_CONFIG_NOSYSTEM"]
        elif not hive.config.origin:
            raise HiveError(f"{hive.root} has no origin. Run site.yml to join it to the hive.")

    @property
    def path(self) -> str:
        """Where it is on this machine; empty if it is elsewhere."""
        config = self.hive.config
        place = (config.mirror if self.is_mirror else config.origin).removeprefix("file://")
        return place if place.startswith("/") and os.path.isdir(place) else ""

    def fetch(self) -> str | None:
        """The remote's main; None if it has none yet."""
        try:
            self._git("fetch", *_FETCH, "--", self._name, f"+{history.MAIN}:{self._ref}")
        except RemoteError as error:
            if not git_messages.is_missing_ref(error.output):
                raise
            return None
        finally:
            drop_unfinished_packs(self.hive)
        return self.hive.git.resolve(self._ref)

    def push(self, commit: str, *options: str) -> None:
        self.push_refs({history.MAIN: commit}, *options)

    def push_refs(self, refs: Mapping[str, str], *options: str) -> None:
        """An empty id deletes its ref."""
        plain = ("--progress", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        name, url = self._name, self._url
        if self.is_mirror:
            name = url = self._git("ls-remote", "--get-url", "--", name)  # with the user's own insteadOf
        # The longest rule wins, so this outranks the one that turns a push into a sync (by_hand.py).
        # site.yml may change the URL meanwhile, to a path or to ssh://.
        rules = {f"url.{start}.pushInsteadOf": start for start in (url[0], "/", "s")}
        self._env.update(self.hive.git.with_settings(rules))
        self._git("push", *plain, *options, "--", name, *(f"{tip}:{ref}" for ref, tip in refs.items()))

    def refs(self) -> dict[str, str]:
        listing = self._git("ls-remote", "--refs", "--", self._name)
        return {ref: tip for tip, ref in re.findall(r"(?m)^([0-9a-f]{40})\t(refs/\S+)$", listing)}

    def peek(self) -> str | None:
        """The remote's main, without fetching it."""
        listed = re.search(rf"(\w+)\t{history.MAIN}$", self._git("ls-remote", "--", self._name, history.MAIN))
        return listed[1] if listed else None

    def peek_objects(self, env: Mapping[str, str]) -> None:
        """Fetch main's objects into the store that `env` names, and move no ref."""
        self._env.update(env)
        self.fetch_objects([history.MAIN])

    def fetch_objects(self, refs: Iterable[str]) -> None:
        """Move no ref of this node."""
        if names := list(refs):
            self._git("fetch", *_FETCH, "--refmap=", "--", self._name, *names)

    def _git(self, *args: str) -> str:
        shared = self._connection_age() < CONNECTION_MOST_SECONDS
        if shared:
            code, output, began = self._attempt(args, min(SHARED_ANSWER_SECONDS, self.timeout / 2))
        if not shared or (
            code != 0 and not began and (code is None or git_messages.is_shared_connection_lost(output))
        ):
            self._hang_up()
            code, output, began = self._dial(args)
        if began:
            self._adjust_timeout(args[0], stalled=code is None)
        if code == 0:
            return output
        if git_messages.is_killed(output):
            return self._retry_without_deltas(args, output)
        if git_messages.is_local_damage(output):
            raise GitError(f"git {args[0]} failed: {' '.join(output.split())[-600:]}")
        outcome, cause = git_messages.explain(output)
        if outcome:
            raise RemoteError(outcome, cause, output)
        cut_off = began and git_messages.is_cut_off(output) and not self._url.startswith("/")
        if code is None or git_messages.is_network(output) or cut_off:
            raise RemoteError(OFFLINE, self._out_of_reach(silent=code is None), output)
        raise RemoteError(REJECTED, f"git {args[0]} exited with {code}, and the network is not why", output)

    def _retry_without_deltas(self, args: tuple[str, ...], output: str) -> str:
        """To find a delta git holds several versions of a file. Without, it sends more but needs only one."""
        if self._env.get("GIT_CONFIG_PARAMETERS") == _NO_DELTAS:
            cause = "git was killed or ran out of memory, here or on the master. Free some memory"
            raise RemoteError(REJECTED, cause, output)
        self._env["GIT_CONFIG_PARAMETERS"] = _NO_DELTAS
        return self._git(*args)

    def _dial(self, args: tuple[str, ...]) -> Finished:
        """sshd drops logins at random while ten are under way, as when the whole fleet syncs at once."""
        halfway = time.monotonic() + self.timeout / 2
        done = self._attempt(args, self.timeout)
        for _ in range(REDIALS):
            pause = os.urandom(1)[0] / 255
            if done.began or not git_messages.is_dropped(done.output) or time.monotonic() + pause > halfway:
                break
            time.sleep(pause)
            done = self._attempt(args, self.timeout / 2)
        return done

    def _attempt(self, args: tuple[str, ...], first: float) -> Finished:
        options = (
            "BatchMode=yes",
            f"ConnectTimeout={max(1, round(self.timeout / 2))}",
            f"ServerAliveInterval={max(1, round(self.hive.config.timeout / 3))}",
            "ControlMaster=auto",
            f"ControlPath={self._socket}",
            f"ControlPersist={CONNECTION_IDLE_SECONDS}",
        )
        env = {**self._env, "GIT_SSH_COMMAND": " -o ".join((self._ssh, *options))}
        factor = _TIMEOUTS.read(self.hive)._asdict().get(args[0], 1)
        return _watched(("git", *args), self.hive.root, env, first, self.timeout * factor)

    def _adjust_timeout(self, verb: str, *, stalled: bool) -> None:
        """git is silent while it compresses one huge file, so a transfer that stalls gets longer next time.

        A dead link is still caught on time, by ssh's keepalives.
        """
        factors = _TIMEOUTS.read(self.hive)._asdict()
        if verb in factors:
            factors[verb] = min(2 * factors[verb], MOST_TIMEOUT_FACTOR) if stalled else 1
            _TIMEOUTS.write(self.hive, _TimeoutFactors(**factors))

    def _connection_age(self) -> float:
        with suppress(FileNotFoundError):
            if self._socket != "none":
                return abs(time.time() - os.stat(os.path.join(self.hive.root, self._socket)).st_mtime)
        return float("inf")

    def _hang_up(self) -> None:
        if self._connection_age() != float("inf"):
            leave = ("ssh", "-F", "none", "-S", self._socket, "-O", "exit", "hive")
            _watched(leave, self.hive.root, self._env, 0.5, 0.5)
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(self.hive.root, self._socket))

    def _out_of_reach(self, *, silent: bool) -> str:
        cause = f"the remote was silent for {self.timeout:g} s" if silent else "the remote is out of reach"
        if self._name == "origin" and self.hive.config.transport.startswith("tailscale"):
            from . import tailscale

            # A policy that denies the port drops packets, which looks just like a master that is off.
            denied = "If the master is up, check that the tailnet policy lets this node reach its port 22"
            state = tailscale.state()
            return f"{cause}. {state.trouble.rstrip('.') if state and state.trouble else denied}"
        return cause


def prove(hive: Hive, *, fetched: bool = False) -> None:
    """Check that this node can fetch and push, without changing either side.

    It opens a new connection: a shared one would hide a changed host key or policy.
    If the caller has just `fetched`, a trial push is enough.
    """
    remote = Remote(hive, hive.config.timeout, share=False)
    commit = hive.git.resolve(history.REMOTE_MAIN)
    if not (fetched and commit):
        remote.peek()
    if commit:
        try:
            remote.push(commit, "--dry-run")
        except RemoteError as error:
            if not git_messages.is_race(error.output):
                raise


class Finished(NamedTuple):
    """`code` is None if it was stopped for silence. `output` is both streams, less git's progress lines.

    `began` says whether there were any of those.
    """

    code: int | None
    output: str
    began: bool


def _watched(
    command: Sequence[str], cwd: str, env: Mapping[str, str], first: float, silence: float
) -> Finished:
    """Allow `first` seconds for a first sign of progress, and `silence` seconds between later ones."""
    # In a session of its own there is no terminal to prompt on. `timeout` ends it even if we are killed.
    process = subprocess.Popen(
        ("timeout", "--signal=KILL", str(LONGEST_TRANSFER), *command),
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout and process.stderr
    stdout, errors = process.stdout.fileno(), process.stderr.fileno()
    heard = {stdout: b"", errors: b""}
    watched, deadline, code = [stdout, errors], time.monotonic() + first, None
    with process:
        try:
            # A shared ssh connection may keep stderr open, so the end of stdout is the end of the command.
            while (left := deadline - time.monotonic()) > 0:
                ready = select.select(watched, [], [], left if stdout in watched else 0)[0]
                if not ready and stdout not in watched:
                    code = process.wait()
                    break
                for stream in ready:
                    if not (chunk := os.read(stream, 65536)):
                        watched.remove(stream)
                    elif re.search(git_messages.PROGRESS, chunk):
                        deadline = time.monotonic() + silence
                        progress.show(chunk)
                    heard[stream] = (heard[stream] + chunk)[-65536:]
        finally:
            if code is None:
                _stop(process)
    complaints, steps = re.subn(git_messages.PROGRESS, b"", heard[errors])
    output = (complaints + b"\n" + heard[stdout]).decode(errors="replace")
    return Finished(code, "\n".join(filter(str.strip, output.splitlines())), steps > 0)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)  # lets git remove its lock files
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
        os.killpg(process.pid, signal.SIGKILL)
