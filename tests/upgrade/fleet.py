"""A sandbox hive that any release can provision. Each node runs the command that it was last given."""

import json
import os
import subprocess

from tests.provision.playbooks import play
from tests.support import transcripts
from tests.support.hive import Node, git

SHOP_URL = "https://example.com/me/shop.git"  # never contacted
ME = ("-c", "user.name=me", "-c", "user.email=me@example.com")


class InstalledNode(Node):
    def command(self, *args):
        return [self.root.parent / "bin/pi-hive", *map(str, args)]

    def do(self, *args, **options):
        done = self.run(*args, **options)
        assert done.code == 0, done
        return done

    def do_in(self, folder, *args):
        done = subprocess.run(self.command(*args), cwd=folder, input="", capture_output=True, text=True)
        assert done.returncode == 0, done
        return done.stdout

    def answer_in(self, folder):
        """What today's extension asks of the engine after an answer."""
        request = {"id": 1, "name": "projects.after_answer", "given": {}, "cwd": str(folder)}
        assert (
            '"result"' in self.do("serve", stdin=json.dumps({**request, "env": dict(os.environ)}) + "\n").out
        )

    def close(self, session, text):
        self.do("close", "--session-id", session, "--summary", text, "--diary", "-", stdin=f"{text}\n")

    def talk(self, session, text, first=""):
        """Returns the transcript's path. `first` is an entry that comes before the text."""
        path = f"sessions/--work--/2026-03-01T10-00-00-000Z_{session}.jsonl"
        self.write(path, transcripts.header(session) + first + transcripts.entry("m1", None, text=text))
        return path

    def commit_offline(self):
        self.go_offline()
        assert self.run("sync").code == 75
        self.go_online()

    def settings(self):
        return json.loads(self.read("settings.json"))


class Fleet:
    def __init__(self, folder):
        self.folder = folder
        self.nodes = [InstalledNode(name, folder / name / "agent") for name in ("master", "wsl", "air")]

    def play(self, checkout, name, *words, expect=0):
        extra = json.dumps({"hive_sandbox": str(self.folder), "hive_carry_work": True})
        arguments = ("-i", "inventory/local.yml", f"playbooks/{name}.yml", "-e", extra, *words)
        env = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(checkout / "collections")}
        return play(*arguments, cwd=checkout, env=env, expect=expect)

    def converge(self):
        for node in self.nodes * 2:
            node.do("sync")

    def published(self):
        """The bytes of every object in the remote."""
        return git(self.folder / "pi.git", "cat-file", "--batch-all-objects", "--batch")

    def clone(self, project, name):
        """A clone of a project of the user's, whose one pushed commit has cart.py."""
        origin, folder = self.folder / f"{project}.git", self.folder / name
        if not origin.exists():
            git(self.folder, "init", "--initial-branch=main", origin)
            (origin / "cart.py").write_text("total = 0\n")
            git(origin, "add", ".")
            git(origin, *ME, "commit", "--message", "Open the shop")
        git(self.folder, "clone", origin, folder)
        git(folder, "remote", "set-url", "origin", SHOP_URL.replace("shop", project))
        return folder
