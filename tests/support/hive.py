"""A hive of real git repos in a scratch folder."""

import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pi_hive.features import open_hive
from pi_hive.store import layout
from pi_hive.sync.run import Request, sync

COMMAND = [sys.executable, "-m", "pi_hive"]
CLOSED_PORT = socket.socket()
CLOSED_PORT.bind(("127.0.0.1", 0))
TEMPLATES = Path(__file__).parents[2] / "roles/mind/templates"
RECIPE = """
git add -A
git commit -m "$1"
git pull --no-edit
git push || (git pull --no-edit && git push)
"""


def rule_file(name):
    """The role's rules, without the Jinja that adds hive_sync_extra."""
    rules = [line for line in (TEMPLATES / f"{name}.j2").read_text().splitlines() if "{" not in line]
    return "\n".join([layout.BLOCK_BEGIN, *rules, layout.BLOCK_END, ""])


STARTERS = {
    ".gitattributes": rule_file("gitattributes"),
    ".gitignore": rule_file("gitignore"),
    layout.AGENTS: "# Agent instructions\n",
    layout.SEMANTIC: "# Semantic memory\n\n",
    layout.WORKING: "# Working memory\n",
    layout.EPISODIC: "# Episodic memory\n\n",
    f"{layout.DIARY}/.gitkeep": "",
}


def git(folder, *args, check=True, stdin=None):
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    # Maintenance in the background would still be changing .git when the test looks at it.
    command = ["git", "-c", "maintenance.autoDetach=false", *args]
    done = subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True)
    assert not check or done.returncode == 0, done.stderr.decode(errors="replace")
    return os.fsdecode(done.stdout).strip()


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Node:
    def __init__(self, name, root):
        self.name, self.root = name, root

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def append(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        with open(self.root / path, "ab") as file:
            file.write(text.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def has(self, path):
        return os.path.lexists(self.root / path)

    def delete(self, path):
        subprocess.run(["rm", "-r", "--", self.root / path], check=True)

    def git(self, *args, **options):
        return git(self.root, *args, **options)

    def shell(self, script, *args):
        """In cron's bare environment."""
        env = {"PATH": f"{os.path.dirname(shutil.which('git'))}:/usr/bin:/bin", "HOME": str(self.root.parent)}
        command = ["sh", "-c", script, "sh", *args]
        return subprocess.run(
            command, cwd=self.root, env=env, capture_output=True, text=True, errors="replace"
        )

    def recipe(self, message):
        """The way to end a session with git alone."""
        return self.shell(RECIPE, message)

    def push_raw(self, ref="main"):
        """As a plain clone would, past the door."""
        self.git("send-pack", self.git("config", "remote.origin.url"), ref)

    def command(self, *args):
        return [*COMMAND, "--dir", str(self.root), *map(str, args)]

    def run(self, *args, env=None, stdin=""):
        """The real command, in a process of its own."""
        done = subprocess.run(self.command(*args), env=env, input=stdin, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    def sync(self, expect="synced", **options):
        result = sync(open_hive(str(self.root)), Request(**options))
        assert result.outcome == expect, result
        return result

    def notices(self, kind=None, level=None):
        """As `status` gives them."""
        found = self.run("status", "--local", "--json").json["notices"]
        return [each for each in found if kind in (None, each["kind"]) and level in (None, each["level"])]

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    @property
    def clean(self):
        return self.git("status", "--porcelain", "--branch").splitlines()[1:] == [] and self.on_main

    @property
    def on_main(self):
        return self.git("symbolic-ref", "HEAD", check=False) == "refs/heads/main"

    def files(self):
        """Every working file's bytes, by path."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name != ".git"]
            for file in (Path(folder, name) for name in names):
                data = os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
                found[str(file.relative_to(self.root))] = data
        return found

    def set_aside(self):
        """The texts under conflicts/."""
        return [data.decode() for path, data in self.files().items() if path.startswith("conflicts/")]

    def go_offline(self):
        """A real ssh meets a refused connection: the port is bound here, and nothing listens on it."""
        self._origin = self.git("config", "remote.origin.url")
        self.git("config", "remote.origin.url", f"ssh://127.0.0.1:{CLOSED_PORT.getsockname()[1]}/pi.git")

    def go_online(self):
        self.git("config", "remote.origin.url", self._origin)


class Sandbox:
    def __init__(self, folder, remote=None):
        self.folder, self.remote, self.nodes = folder, remote or folder / "pi.git", {}
        self.make_remote()

    def make_remote(self):
        git(self.folder, "init", "--quiet", "--bare", "--template=", "-b", "main", str(self.remote))
        for key in ("receive.denyNonFastForwards=true", "receive.denyDeletes=true", "receive.autogc=false"):
            git(self.remote, "config", *key.split("="))

    def bare_node(self, name):
        """A node that has not joined, and may be given a past first."""
        node = self.nodes[name] = Node(name, self.folder / name / "agent")
        node.root.mkdir(parents=True)
        return node

    def configure(self, node):
        if not node.has(".git"):
            node.git("init", "--quiet", "--template=", "-b", "main")
        with open(node.root / ".git/config", "a") as config:
            config.write(
                f"[user]\nname = {node.name}\nemail = pi@{node.name}\n"
                f"[hive]\nnode = {node.name}\ntransport = local\n"
                "[pull]\nrebase = false\n[merge]\nconflictStyle = diff3\n[rerere]\nenabled = true\n"
                f'[remote "origin"]\nurl = {self.remote}\nfetch = +refs/heads/*:refs/remotes/origin/*\n'
                '[branch "main"]\nremote = origin\nmerge = refs/heads/main\n'
            )
        return node

    def join(self, name):
        node = self.configure(self.nodes.get(name) or self.bare_node(name))
        node.sync(starters={path: text.encode() for path, text in STARTERS.items()})
        return node

    def converge(self):
        for node in [*self.nodes.values()] * 2:
            node.sync()
        if self.nodes and "needs a person" in git(self.remote, "log", "-1", "--format=%s"):
            for node in self.nodes.values():  # trouble that began in the second round
                node.sync()
        assert len({node.head for node in self.nodes.values()}) == 1

    def everything_pushed(self):
        """The bytes of every object in the remote, reachable or not."""
        return os.fsencode(git(self.remote, "cat-file", "--batch-all-objects", "--batch"))
