"""A side node's SSH key, and the master's host keys that it trusts."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from . import programs
from .changes import Changes, read

KEY = ".ssh/pi_hive_ed25519"
PUBLIC_KEY = KEY + ".pub"
KNOWN_HOSTS = ".ssh/pi_hive_known_hosts"


def public_key(home: Path) -> str:
    return read(home / PUBLIC_KEY).strip() if (home / KEY).exists() else ""


def ensure_key(home: Path, changes: Changes) -> str:
    """The public half; empty in a dry run that would have made the key."""
    if not public_key(home) and changes.needed(home / KEY, "", "a new key pair\n"):
        (home / KEY).parent.mkdir(0o700, exist_ok=True)
        (home / KEY).unlink(missing_ok=True)
        programs.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "pi-hive", "-f", str(home / KEY))
    return public_key(home)


def pin(home: Path, origin: str, host_keys: Sequence[str], connect_to: str, changes: Changes) -> str:
    """Trust `host_keys` alone for the host in `origin`, and return the ssh command that does so."""
    host = urlsplit(origin).hostname
    changes.file(home / KNOWN_HOSTS, "".join(f"{host} {key}\n" for key in host_keys))
    options = {
        "IdentityFile": _ssh_path(home / KEY),
        "IdentitiesOnly": "yes",
        "UserKnownHostsFile": _ssh_path(home / KNOWN_HOSTS),
        "GlobalKnownHostsFile": "/dev/null",
        "HostKeyAlias": host,
        "StrictHostKeyChecking": "yes",
        "CheckHostIP": "no",
        "UpdateHostKeys": "no",
        "HostName": connect_to,
    }
    return "ssh" + "".join(
        f" -o {shlex.quote(f'{name}={value}')}" for name, value in options.items() if value
    )


def _ssh_path(path: Path) -> str:
    """ssh splits an option's value at spaces and expands % in it."""
    text = str(path).replace("%", "%%")
    return f'"{text}"' if " " in text else text
