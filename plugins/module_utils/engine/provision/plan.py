"""Check the values of one host's variables, and work out from them what it should have."""

import json
import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ..errors import UsageError
from ..settings import extras
from .access import LIBRARY, SHELL

_NAME = re.compile(r"\w[\w.@+:-]*")
_ADDRESS = re.compile(r"(?P<host>\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(?::(?P<port>\d+))?")
_SCHEDULE = re.compile(r"@(hourly|daily|weekly|monthly)|[\d*][\d*/,-]*( +[\w*/,-]+){4}")
_LIMITS = {
    "hive_sync_minutes": 60,
    "hive_master_port": 65535,
    "hive_timeout": 3600,
    "hive_max_file_mb": 100_000,
    "hive_max_transcript_mb": 100_000,
}

Variables = Mapping[str, Any]


@dataclass(frozen=True)
class Places:
    """`crontab` is a file in the sandbox, and empty on a real host."""

    agent_dir: str
    remote_path: str
    command: str
    library: str
    crontab: str


@dataclass(frozen=True)
class Remote:
    """An empty `address` means that it is the master's tailnet name. `suffix` follows it in the URL.

    `local_owner` is the account as which this host opens the repo on its own disk; otherwise empty.
    """

    user: str
    shell: str
    address: str
    suffix: str
    local_owner: str


@dataclass(frozen=True)
class Plan:
    """Ansible prints it with -v, so it must not hold the mirror's URL. `guessed` names unset variables."""

    master: str
    user: str
    guessed: list[str]
    local: bool
    needs_key: bool
    on_tailnet: bool
    checkpoint: bool
    places: Places
    remote: Remote
    settings: dict[str, str]
    extra: list[str]


def plan(
    node: str, master: str, master_is_local: bool, variables: Variables, chosen: Collection[str]
) -> Plan:
    """`variables` are the hive_* variables of `node`, already of the right types. The user set `chosen`."""
    _check(node, variables)
    is_master = node == master
    transport = variables["hive_transport"]
    local = transport == "local"
    if local != master_is_local:
        raise UsageError(f"Only one of {node} and {master} has hive_transport local. Set it for all or none.")
    places = _places(node, variables)
    return Plan(
        master=master,
        user=variables["hive_user"],
        guessed=[name for name in ("hive_user", "hive_agent_dir") if name not in chosen],
        local=local,
        needs_key=not (local or is_master),
        on_tailnet=transport.startswith("tailscale"),
        checkpoint=variables["hive_checkpoint"],
        places=places,
        remote=_remote(variables, places, is_master),
        settings=_settings(variables, places, master),
        extra=_extra(variables),
    )


def _check(node: str, variables: Variables) -> None:
    names = {name: variables[name] for name in ("hive_user", "hive_remote_user")}
    for label, name in {"The inventory name": node, **names}.items():
        if not _NAME.fullmatch(name):
            raise UsageError(f"{label} is {name!r}. Use letters, digits, dots, dashes and underscores.")
    if names["hive_remote_user"] in ("root", names["hive_user"]):
        raise UsageError(
            "hive_remote_user gets no shell. Set it to an account other than root and hive_user."
        )
    for name, most in _LIMITS.items():
        if variables[name] is True or not 1 <= variables[name] <= most:
            raise UsageError(f"{name} is {variables[name]}. Set it to a whole number from 1 to {most}.")
    if isinstance(minutes := variables["hive_abandoned_minutes"], bool) or minutes < 0:
        raise UsageError(f"hive_abandoned_minutes is {minutes}. Set it to a whole number, 0 or more.")
    for name in ("hive_checkpoint_schedule", "hive_upkeep_schedule"):
        if not _SCHEDULE.fullmatch(variables[name]):
            raise UsageError(f"{name} is {variables[name]!r}. Set it to five cron fields: '0 * * * *'.")


def _path(name: str, variables: Variables) -> str:
    path: str = variables[name]
    if not path.startswith("/") or not posixpath.normpath(path).strip("/"):
        raise UsageError(f"{name} is {path!r}. Set it to an absolute path below /, with no ~.")
    if "\\" in path or not path.isprintable():
        raise UsageError(f"{name} is {path!r}. Set it to a path with no backslash or control character.")
    return "/" + posixpath.normpath(path).lstrip("/")


def _places(node: str, variables: Variables) -> Places:
    agent_dir, remote_path = _path("hive_agent_dir", variables), _path("hive_remote_path", variables)
    if posixpath.commonpath([agent_dir, remote_path]) in (agent_dir, remote_path):
        raise UsageError("hive_agent_dir and hive_remote_path overlap. Set them to separate places.")
    if variables["hive_transport"] != "local":
        return Places(agent_dir, remote_path, "/usr/local/bin/pi-hive", LIBRARY, "")
    sandbox = _path("hive_sandbox", variables)
    own = f"{sandbox}/{node}"
    return Places(f"{own}/agent", f"{sandbox}/pi.git", f"{own}/bin/pi-hive", f"{own}/lib", f"{own}/crontab")


def _remote(variables: Variables, places: Places, is_master: bool) -> Remote:
    address, port = variables["hive_master_address"], variables["hive_master_port"]
    if not address and variables["hive_transport"] == "ssh" and not is_master:
        raise UsageError(
            "hive_transport is ssh, so set hive_master_address to the name or IP address "
            "at which the nodes reach the master."
        )
    if address:
        bare_ipv6 = address.count(":") > 1 and "[" not in address
        match = _ADDRESS.fullmatch(f"[{address}]" if bare_ipv6 else address)
        if not match:
            raise UsageError(
                f"hive_master_address is {address!r}. Set it to a host name or IP address alone."
            )
        address, port = match["host"], int(match["port"] or port)
    suffix = ("" if port == 22 else f":{port}") + quote(places.remote_path)
    account = variables["hive_remote_user"]
    owner = account if is_master and variables["hive_transport"] != "local" else ""
    return Remote(account, SHELL, address, suffix, owner)


def _settings(variables: Variables, places: Places, master: str) -> dict[str, str]:
    return {
        "hive.master": master,
        "hive.transport": variables["hive_transport"],
        "hive.workingMemory": variables["hive_working_memory"],
        "hive.maxFileMb": str(variables["hive_max_file_mb"]),
        "hive.maxTranscriptMb": str(variables["hive_max_transcript_mb"]),
        "hive.timeout": str(variables["hive_timeout"]),
        "hive.syncMinutes": str(variables["hive_sync_minutes"]),
        "hive.shareSettings": str(variables["hive_share_settings"]).lower(),
        "hive.settingsLocal": json.dumps(variables["hive_settings_local"]),
        "hive.secretAllow": json.dumps(variables["hive_secret_allow"]),
        "hive.carryWork": str(variables["hive_carry_work"]).lower(),
        "hive.private": json.dumps(_private(variables)),
        "hive.checkpoint": str(variables["hive_checkpoint"]).lower(),
        "hive.checkpointModel": variables["hive_checkpoint_model"],
        "hive.checkpointAbandoned": str(variables["hive_checkpoint_abandoned"]).lower(),
        "hive.abandonedMinutes": str(variables["hive_abandoned_minutes"]),
        "hive.crontab": places.crontab,
        "hive.command": places.command,
    }


def _private(variables: Variables) -> list[str]:
    """A name that matches no folder would let a session travel, so anything doubtful is refused."""
    folders = [folder.strip() for folder in variables["hive_private"]]
    for folder in folders:
        if not re.fullmatch(r"~|~?/[^*?$]*", folder) or not folder.isprintable():
            raise UsageError(
                f"hive_private holds {folder!r}. List folders that begin with / or ~/, "
                "with no wildcard or variable. Each covers all that is under it."
            )
    return folders


def _extra(variables: Variables) -> list[str]:
    """The names of hive_sync_extra, escaped so that .gitignore reads each as one literal name."""
    names = [name.strip().strip("/") for name in variables["hive_sync_extra"]]
    for name in names:
        if reason := extras.refusal(name):
            raise UsageError(f"hive_sync_extra holds {name!r}, which {reason}. Take it out.")
    return [extras.pattern(name) for name in names]
