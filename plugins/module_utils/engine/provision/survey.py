"""Look at a host before anything on it changes, and find the pi that the user's own shell finds."""

import importlib.util
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from . import access
from .changes import read

PACKAGES = {"git": "git", "crontab": "cron", "ssh": "openssh-client"}
OLDEST_PYTHON = (3, 10)
NO_LOGIN = ("nologin", "false", "git-shell")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SHELL_TIMEOUT = 10.0

# nvm and its kin set PATH in files that only an interactive shell reads, and bash reads different
# ones at login. The last mode is for start-up files that hand an interactive shell over to tmux.
_SHELL_MODES = (("-l", "-i"), ("-i",), ("-l",))
_MARK = "pi-hive-path="
# Asking sh makes the words and the answer the same in every shell, fish included.
_PRINT_PATH = f"""/bin/sh -c 'echo; echo "{_MARK}$PATH"'"""


@dataclass(frozen=True)
class Host:
    home: str
    root: bool
    missing_packages: list[str]
    systemd: bool
    cron_running: bool
    cron_at_boot: bool
    public_key: str


def host(user: str, *, master: bool) -> Host:
    if sys.version_info < OLDEST_PYTHON:
        raise UsageError(
            f"{sys.executable} is older than 3.10. Set ansible_python_interpreter to a newer one."
        )
    account = access.user_account(user)
    root = account.pw_uid == 0
    systemd = Path("/run/systemd/system").is_dir()
    return Host(
        home=account.pw_dir,
        root=root,
        missing_packages=_missing_packages(sshd=master, sudo=master and not root),
        systemd=systemd,
        cron_running=cron_running(),
        cron_at_boot=systemd or "cron" in read(Path("/etc/wsl.conf")),
        public_key=access.public_key(Path(account.pw_dir)),
    )


def machine() -> str:
    """What tells this machine from any other until it reboots, even from its copy or a container on it.

    The git account's shell works out the same text.
    """
    root = os.stat("/")
    return f"{read(Path('/proc/sys/kernel/random/boot_id')).strip()}-{root.st_dev}-{root.st_ino}"


def account_ready(name: str, shell: str) -> bool:
    """Whether the git account is as it should be. One that a person logs in to is never taken over."""
    try:
        current = pwd.getpwnam(name).pw_shell
    except KeyError:
        return False
    if current != shell and os.path.basename(current) not in NO_LOGIN:
        raise UsageError(
            f"The account {name} exists and has a login shell, which the hive would take away. Set "
            f"hive_remote_user to a new name, or hand the account over: usermod -s /usr/sbin/nologin {name}"
        )
    return current == shell


def _missing_packages(*, sshd: bool, sudo: bool) -> list[str]:
    wanted = PACKAGES | ({"sshd": "openssh-server"} if sshd else {}) | ({"sudo": "sudo"} if sudo else {})
    missing = [package for program, package in wanted.items() if not shutil.which(program, path=SYSTEM_PATH)]
    if not importlib.util.find_spec("git"):
        missing.append("python3-git")
    if missing and not shutil.which("apt-get", path=SYSTEM_PATH):
        raise UsageError(f"This host has no apt. Install its packages for {', '.join(missing)}, and rerun.")
    return missing


def cron_running() -> bool:
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # the process has just ended
            name, state = status.read_text(errors="replace").split()[1:3]
            if name in ("(cron)", "(crond)") and state != "Z":
                return True
    return False


@dataclass(frozen=True)
class Found:
    """`pi` and `node` are absolute, or empty if missing. `path` is the PATH under which both work."""

    pi: str
    node: str
    path: str


def find(owner: pwd.struct_passwd, timeout: float = SHELL_TIMEOUT) -> Found:
    """The caller is `owner` or root."""
    for mode in _SHELL_MODES:
        found = _search(_shell_path(owner, mode, timeout))
        if found.pi:
            return found
    return _search(SYSTEM_PATH)


def _search(path: str) -> Found:
    # fnm gives every shell a link of its own to the real folder, and the link does not last.
    folders = (os.path.realpath(folder) for folder in path.split(":") if os.path.isabs(folder))
    lasting = ":".join(dict.fromkeys(filter(os.path.isdir, folders)))
    return Found(shutil.which("pi", path=lasting) or "", shutil.which("node", path=lasting) or "", lasting)


def _shell_path(owner: pwd.struct_passwd, mode: tuple[str, ...], timeout: float) -> str:
    """The PATH that the owner's shell ends up with; empty if it does not say."""
    shell = owner.pw_shell or "/bin/sh"
    names = {"HOME": owner.pw_dir, "USER": owner.pw_name, "LOGNAME": owner.pw_name, "SHELL": shell}
    other = owner.pw_uid != os.geteuid()
    # A file, because an agent that the start-up files leave running would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [shell, *mode, "-c", _PRINT_PATH],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={**names, "PATH": SYSTEM_PATH, "TERM": "dumb"},
                start_new_session=True,
                user=owner.pw_uid if other else None,
                group=owner.pw_gid if other else None,
                extra_groups=os.getgrouplist(owner.pw_name, owner.pw_gid) if other else None,
            )
        except FileNotFoundError:
            return ""
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        return os.fsdecode(output.read()).partition(f"\n{_MARK}")[2].partition("\n")[0]
