"""Find the pi and Node that a user's own shell finds, so that cron can run the same ones."""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SHELL_TIMEOUT = 10.0

# nvm and its kin set PATH in files that only an interactive shell reads, and bash reads different
# ones at login. The last mode is for start-up files that hand an interactive shell over to tmux.
_SHELL_MODES = (("-l", "-i"), ("-i",), ("-l",))
_MARK = "pi-hive-path="
# Asking sh makes the words and the answer the same in every shell, fish included.
_PRINT_PATH = f"""/bin/sh -c 'echo; echo "{_MARK}$PATH"'"""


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
