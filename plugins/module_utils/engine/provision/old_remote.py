"""Close the remote that a hive has moved away from, so that a node that slept cannot go on using it."""

import shlex
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import HiveError
from ..store.hive import Config
from . import access, keys
from .changes import Changes, run_program

MARK = "pi-hive-moved"  # in the bare repo; the git account's shell writes it, and then refuses every request
CLOSED, SAME, SILENT = "closed", "same", "silent"
SECONDS = "20"


def close(agent_dir: Path, master: str, machine: str, account: str) -> str:
    """Tell the node's remote where the hive is now. On `machine` itself, the shell answers SAME.

    A remote on this host is told as `account`, which needs root.
    """
    config, request = Config(str(agent_dir / ".git")), f"moved {master} {machine}"
    if config.origin.startswith("/"):
        command = ["sh", "-c", access.local_command(account, root=True) + ' -c "$0"', request]
    else:
        url = urlsplit(config.origin)
        command = shlex.split(config.get("core.sshCommand") or "ssh")
        command += ["-o", "BatchMode=yes", "-l", str(url.username), *([f"-p{url.port}"] if url.port else [])]
        command += ["--", str(url.hostname), request]
    try:
        answer = run_program("timeout", SECONDS, *command).strip()
    except HiveError:
        return SILENT
    return answer if answer in (CLOSED, SAME) else SILENT


def is_closed(repo: Path) -> bool:
    return (repo / MARK).exists()


def reopen(repo: Path, account: str, changes: Changes) -> None:
    """Its keys are those of the day it closed, and some may have been revoked since."""
    if is_closed(repo):
        keys.revoke(access.keys_file(account), [keys.EVERY_NODE], changes)
        changes.absent(repo / MARK)
