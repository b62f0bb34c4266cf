"""Who may reach the bare repo, and what they can do there."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from ..errors import UsageError
from . import accounts, programs
from .changes import Changes, read

SUDOERS = Path("/etc/sudoers.d/pi-hive")
SERVICES = ("git-upload-pack", "git-receive-pack")

_NODE_LINE = re.compile(r'restrict,command="node \w+" .* pi-hive:(\S+)')
_PUBLIC_KEY = re.compile(r"(\S+ [A-Za-z0-9+/=]+)(?: .*)?")

# The limit is in the login shell because Tailscale SSH ignores authorized_keys.
_SHELL = """\
#!/bin/sh
# The login shell of the hive's git account: fetch and push on one repo. site.yml rewrites this file.
refuse() {{ echo "pi-hive refuses: $1" >&2; exit 128; }}
request=$2
# Tailscale SSH tries this first. If it fails, Tailscale serves SFTP itself, past this shell.
[ "$request" != true ] || exit 0
case $request in "node "*)
    # A shared connection outlives the check that sshd made when it was opened.
    known=
    while read -r line; do
        case $line in "restrict,command=\\"$request\\" "*) known=yes ;; esac
    done < {keys}
    [ "$known" ] || refuse "this node's key has been revoked."
    request=$SSH_ORIGINAL_COMMAND
esac
case $request in
    {fetch}) exec git-upload-pack {repo} ;;
    {push}) exec git-receive-pack {repo} ;;
esac
refuse "this account only serves git fetch and push for the hive."
"""


def shell_script(repo: str, keys: Path) -> str:
    as_git_sends_it = "'" + re.sub("['!]", r"'\\\g<0>'", repo) + "'"
    fetch, push = (shlex.quote(f"{service} {as_git_sends_it}") for service in SERVICES)
    return _SHELL.format(keys=shlex.quote(str(keys)), repo=shlex.quote(repo), fetch=fetch, push=push)


def keys_file(account: str) -> Path:
    return Path(accounts.remote(account).pw_dir, ".ssh/authorized_keys")


def authorised(keys: Path) -> list[str]:
    return [match[1] for match in map(_NODE_LINE.fullmatch, read(keys).splitlines()) if match]


def authorise(keys: Path, nodes: Mapping[str, str], changes: Changes) -> None:
    """Give each named node the key beside it, or none if that is empty. Other lines stay."""
    lines: dict[str | int, str] = {}
    for number, line in enumerate(read(keys).splitlines()):
        match = _NODE_LINE.fullmatch(line)
        lines[match[1] if match else number] = line + "\n"
    lines.update({node: _key_line(node, key) if key else "" for node, key in nodes.items()})
    changes.file(keys, "".join(lines.values()))


def _key_line(node: str, public_key: str) -> str:
    match = _PUBLIC_KEY.fullmatch(public_key.strip())
    if not match:
        raise UsageError(f"The key of {node} is not one OpenSSH public key.")
    token = hashlib.sha256(f"{node} {match[1]}".encode()).hexdigest()[:16]
    return f'restrict,command="node {token}" {match[1]} pi-hive:{node}\n'


def local_command(service: str, account: str, *, root: bool) -> str:
    """How the master's own tree runs `service`: as the repo's owner, so that no file there changes hands."""
    name = shlex.quote(account)
    if root:
        return f"env -C / setpriv --reuid={name} --regid=$(id -g {name}) --clear-groups --reset-env {service}"
    return f"env -C / sudo -n -H -u {name} /usr/bin/{service}"


def allow_local(user: str, account: str, repo: str, changes: Changes) -> None:
    """Let an unprivileged `user` run what `local_command` gives."""
    if accounts.user(user).pw_uid == 0:
        changes.absent(SUDOERS)
        return
    argument = re.sub(r"[^\w/.-]", r"\\\g<0>", repo)
    commands = ", ".join(f"/usr/bin/{service} {argument}" for service in SERVICES)
    rule = f'"{user}" ALL=("{account}") NOPASSWD: {commands}\n'
    if rule != read(SUDOERS):
        programs.run("/usr/sbin/visudo", "--check", "--file=-", stdin=rule)
    changes.file(SUDOERS, rule, 0o440)


def host_keys() -> list[str]:
    """The public keys that this host may present. Tailscale SSH makes its own where OpenSSH has none."""
    found = [read(path) for path in sorted(Path("/etc/ssh").glob("ssh_host_*_key.pub"))]
    for private in sorted(Path("/var/lib/tailscale/ssh").glob("ssh_host_*_key")):
        found.append(programs.run("ssh-keygen", "-y", "-f", str(private)))
    return [" ".join(key.split()[:2]) for key in found if key.strip()]
