"""Who may reach the bare repo: the two accounts, a node's key, the master's host keys and sudo."""

import grp
import os
import pwd
import re
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import HiveError, UsageError
from .changes import Changes, MissingError, read, run_program

LIBRARY = "/usr/local/lib/pi-hive"
SHELL = f"{LIBRARY}/git-only"
KEY = ".ssh/pi_hive_ed25519"
PUBLIC_KEY = KEY + ".pub"
KNOWN_HOSTS = ".ssh/pi_hive_known_hosts"
SUDOERS = Path("/etc/sudoers.d/pi-hive")
GIT_HOME = "/var/lib/pi-hive"
SERVICES = ("git-upload-pack", "git-receive-pack")


def user_account(name: str) -> pwd.struct_passwd:
    """The account that runs pi, which the user provides."""
    try:
        return pwd.getpwnam(name)
    except KeyError:
        raise UsageError(f"There is no account {name}. Set hive_user to the one that runs pi.") from None


def git_account(name: str) -> pwd.struct_passwd:
    """The account that owns the bare repo, which site.yml makes."""
    try:
        return pwd.getpwnam(name)
    except KeyError:
        raise MissingError(f"There is no account {name}. Run site.yml on the master.") from None


def keys_file(account: str, *, or_planned: bool = False) -> Path:
    """With `or_planned`, the account need not exist yet."""
    if or_planned:
        with suppress(MissingError):
            return keys_file(account)
    return Path(GIT_HOME if or_planned else git_account(account).pw_dir, ".ssh/authorized_keys")


def local_command(account: str, *, root: bool) -> str:
    """How the master runs the git account's shell: as the repo's owner, so that no file changes hands."""
    name = shlex.quote(account)
    if root:
        return f"env -C / setpriv --reuid={name} --regid=$(id -g {name}) --clear-groups --reset-env {SHELL}"
    return f"env -C / sudo -n -H -u {name} {SHELL}"


def allow_local(user: str, sudoers: str, changes: Changes) -> None:
    """Install the sudo rule that lets `user` run what `local_command` gives. Root needs none."""
    if user_account(user).pw_uid == 0:
        changes.absent(SUDOERS)
        return
    if sudoers != read(SUDOERS) and not changes.dry_run:
        # The visudo of sudo-rs does not read standard input.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.write(sudoers)
            file.flush()
            run_program("/usr/sbin/visudo", "-c", "-f", file.name)
    changes.file(SUDOERS, sudoers, 0o440)


def sshd_refusal(account: str, sshd: Sequence[str] = ("/usr/sbin/sshd",)) -> str:
    """Which line of sshd's configuration shuts the git account out, and what to do; empty if none does."""
    try:
        listing = run_program(*sshd, "-T", "-C", f"user={account},host=node,addr=0.0.0.0")
        ids = os.getgrouplist(account, git_account(account).pw_gid)
    except HiveError:
        return ""  # an sshd that cannot say leaves it to the nodes' own login
    groups = [group.gr_name for group in grp.getgrall() if group.gr_gid in ids]
    for kind, names in (("Users", [account]), ("Groups", groups)):
        denied, allowed = (re.findall(rf"(?im)^{verb}{kind} (\S+)", listing) for verb in ("Deny", "Allow"))
        # USER@HOST names only some nodes, so it counts as allowing and not as denying.
        if _any_matches(names, [pattern.removesuffix("@*") for pattern in denied]):
            return f"Deny{kind} shuts the account {account} out. Change that line, and reload sshd."
        if allowed and not _any_matches(names, [pattern.partition("@")[0] for pattern in allowed]):
            remedy = f"Add {' or '.join(names)} to that line, and reload sshd."
            return f"Allow{kind} shuts the account {account} out. {remedy}"
    return ""


def _any_matches(names: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def host_keys() -> list[str]:
    """The public keys that this host may present. Tailscale SSH makes its own where OpenSSH has none."""
    found = [read(path) for path in sorted(Path("/etc/ssh").glob("ssh_host_*_key.pub"))]
    for private in sorted(Path("/var/lib/tailscale/ssh").glob("ssh_host_*_key")):
        found.append(run_program("ssh-keygen", "-y", "-f", str(private)))
    return [" ".join(key.split()[:2]) for key in found if key.strip()]


def public_key(home: Path) -> str:
    return read(home / PUBLIC_KEY).strip() if (home / KEY).exists() else ""


def ensure_key(home: Path, changes: Changes, *, renew: bool = False) -> str:
    """The public half; empty in a dry run that would have made the key."""
    if renew or not public_key(home):
        if not changes.needed(home / KEY, "", "a new key pair\n"):
            return ""
        (home / KEY).parent.mkdir(0o700, exist_ok=True)
        (home / KEY).unlink(missing_ok=True)
        run_program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "pi-hive", "-f", str(home / KEY))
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
