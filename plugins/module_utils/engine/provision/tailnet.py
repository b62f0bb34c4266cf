"""Bring a host onto the tailnet, and leave alone one that is there already."""

import json
import platform
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import HiveError, UsageError
from ..sync import tailscale
from .changes import Changes, run_program

# Its presence says that pi-hive, not the user, turned Tailscale SSH on, and so may turn it off.
SSH_RECORD = Path("/var/lib/pi-hive/tailscale-ssh")

_STATUS_TIMEOUT = 10.0
_CONNECTING = ("NoState", "Starting")
_SUGGESTION = "\n\ttailscale up "


@dataclass(frozen=True)
class Standing:
    """`present` says whether the host has Tailscale, and `ssh` whether Tailscale's SSH server is on."""

    present: bool
    name: str = ""
    ip: str = ""
    ssh: bool = False


@dataclass(frozen=True)
class Login:
    auth_key: str
    server: str
    flags: Sequence[str]
    timeout: int


def inspect() -> tuple[Standing, str]:
    """Where the host stands, and what it lacks: "install", "start", "login" or nothing."""
    state = _settled(_STATUS_TIMEOUT)
    if state is None:
        return _standing(state), "" if _is_wsl() else "install"
    lacks = {tailscale.RUNNING: "", tailscale.NO_DAEMON: "start"}.get(state.backend, "login")
    return _standing(state), lacks


def join(login: Login, changes: Changes) -> None:
    state = _settled(login.timeout)
    if state is None or state.backend == tailscale.NO_DAEMON:
        if not changes.dry_run:
            raise HiveError(state.trouble if state else "Tailscale is not installed on this machine.")
        changes.needed("Tailscale", "not running\n", f"{tailscale.RUNNING}\n")
        return
    if state.backend not in (tailscale.RUNNING, tailscale.STOPPED, tailscale.NEEDS_LOGIN):
        raise HiveError(state.trouble)
    if state.backend == tailscale.NEEDS_LOGIN and not login.auth_key:
        raise UsageError(state.trouble)
    if not changes.needed("Tailscale", f"{state.backend}\n", f"{tailscale.RUNNING}\n"):
        return
    if state.backend == tailscale.STOPPED:
        # With no flag at all, `up` keeps every setting. The limit has to come from outside.
        run_program("timeout", str(login.timeout), "tailscale", "up")
    else:
        _log_in(login)


def serve_ssh(standing: Standing, wanted: bool, changes: Changes) -> Standing:
    """Turn Tailscale SSH on if it is wanted, and off only if pi-hive turned it on."""
    if wanted and not standing.ssh:
        changes.file(SSH_RECORD, "pi-hive turned Tailscale SSH on.\n")
        _set_ssh(True, changes)
    elif not wanted and SSH_RECORD.exists():
        if standing.ssh:
            _set_ssh(False, changes)
        changes.absent(SSH_RECORD)
    else:
        return standing
    return replace(standing, ssh=wanted)


def apt_release() -> str:
    """This system as the vendor's apt repository names it, such as `ubuntu/noble`; empty without apt."""
    release = platform.freedesktop_os_release()
    if "UBUNTU_CODENAME" in release:
        return f"ubuntu/{release['UBUNTU_CODENAME']}"
    codename = release.get("DEBIAN_CODENAME") or release.get("VERSION_CODENAME")
    if not codename or "debian" not in f"{release['ID']} {release.get('ID_LIKE', '')}".split():
        return ""
    return f"{'raspbian' if release['ID'] == 'raspbian' else 'debian'}/{codename}"


def _is_wsl() -> bool:
    # A kernel that the user built need not have Microsoft's name.
    return "microsoft" in platform.release().lower() or Path("/run/WSL").is_dir()


def _standing(state: tailscale.State | None) -> Standing:
    if state is None or state.backend == tailscale.NO_DAEMON:
        return Standing(present=state is not None)
    preferences = json.loads(run_program("tailscale", "debug", "prefs"))
    return Standing(True, state.name, state.ip, preferences["RunSSH"])


def _settled(timeout: float, unsettled: Sequence[str] = _CONNECTING) -> tailscale.State | None:
    deadline = time.monotonic() + timeout
    while True:
        state = tailscale.state(_STATUS_TIMEOUT)
        if state is None or state.backend not in unsettled or time.monotonic() > deadline:
            return state
        time.sleep(0.2)


def _log_in(login: Login) -> None:
    # On a pipe, the key is in no process list and no file.
    flags = ["--auth-key=file:/dev/stdin", f"--timeout={login.timeout}s", *login.flags]
    if login.server:
        flags.append(f"--login-server={login.server}")
    complaint = _up(flags, login)
    if _SUGGESTION in complaint:
        # `up` refuses to drop the settings of an earlier login, and prints the flags that keep them.
        complaint = _up(shlex.split(complaint.partition(_SUGGESTION)[2]), login)
    if not complaint:
        return
    # After a refused key, `up` can report that old refusal although the new key is being accepted.
    state = _settled(2, (*_CONNECTING, tailscale.NEEDS_LOGIN))
    if state and state.backend == tailscale.NEEDS_APPROVAL:
        raise HiveError(state.trouble)
    if not state or state.backend != tailscale.RUNNING:
        raise HiveError(
            f"Could not join the tailnet ({complaint}). Check that hive_tailscale_auth_key is reusable and "
            "has not expired, and that this machine can reach Tailscale's control server."
        )


def _up(flags: Sequence[str], login: Login) -> str:
    """What `tailscale up` complained of; empty if it succeeded."""
    try:
        run_program("tailscale", "up", *flags, stdin=login.auth_key)
    except HiveError as error:
        return str(error).replace(login.auth_key.strip(), "********")
    return ""


def _set_ssh(on: bool, changes: Changes) -> None:
    before, after = ("off", "on") if on else ("on", "off")
    if not changes.needed("Tailscale SSH", f"{before}\n", f"{after}\n"):
        return
    words = ("tailscale", "set", f"--ssh={str(on).lower()}")
    try:
        run_program(*words)
    except HiveError as error:
        raise HiveError(
            f"Could not turn Tailscale SSH {after} ({error}). Tailscale refuses if that would cut Ansible's "
            f"own connection. Run `sudo {shlex.join(words)}` on the master, then rerun."
        ) from None
