"""A project with a remote of its own, and a clone of it on each node."""

import os
import shutil
from pathlib import Path

from pi_hive.features import open_hive
from pi_hive.projects import bring, checkout
from pi_hive.sessions import paused

from tests.support.hive import Node, git

URL = "https://example.com/me/shop.git"
CART = "".join(f"def price_{number}():\n    return {number}\n" for number in range(20))
FIRST_FILES = {
    "cart.py": CART,
    "README.md": "# Shop\n",
    "src/old.py": "pass\n",
    ".gitignore": "build/\n*.log\n",
}


class Clone(Node):
    def __init__(self, node, root):
        super().__init__(node.name, root)
        self.node = node

    @property
    def hive(self):
        return open_hive(str(self.node.root))

    def commit(self, message="Work"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.head

    def carry(self, transcript=""):
        return checkout.after_answer(self.hive, str(self.root), transcript)

    def answer(self, transcript=""):
        """What the extension does when pi has answered here."""
        described = self.carry(transcript)
        self.node.sync()
        return described

    def bringer(self, **options):
        return bring.Bringer(self.hive, bring.project_at(self.hive, str(self.root)), **options)

    def bring(self, *, sync=True, **options):
        if sync:
            self.node.sync()
        return self.bringer(**options).bring()

    def undo(self, **options):
        return self.bringer(**options).undo()

    def is_offered(self, node):
        self.node.sync()
        offer = self.bringer(dry_run=True).offer(node)
        return bool(offer and offer.changed)

    def private_tool(self, *texts, folder=None):
        """What the extension does before a tool of a private session runs here."""
        paused.pause_named(self.hive, str(folder or self.root), texts)

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def within_reach(self):
        """Every object that a ref, a stash or the index leads to."""
        stashes = self.git("stash", "list", "--format=%H").split()
        ids = self.git("rev-list", "--objects", "--no-object-names", "--all", "--indexed-objects", *stashes)
        return self.git("cat-file", "--batch", stdin=f"{ids}\n".encode())

    def command(self, *args):
        return ["env", "-C", str(self.root), *self.node.command(*args)]

    def state(self):
        """The branch, the commit, what is staged, and each file with its kind."""
        files = {
            path: (data, (self.root / path).is_symlink() or os.lstat(self.root / path).st_mode & 0o100)
            for path, data in self.files().items()
        }
        place = self.git("branch", "--show-current"), self.git("rev-parse", "HEAD", check=False)
        return *place, self.git("ls-files", "--stage"), files

    def every_byte(self):
        """With all of .git."""
        return {file: file.read_bytes() for file in self.root.rglob("*") if file.is_file()}


class Shop:
    """Its URL is never contacted: each clone rewrites it to the folder of the bare repo."""

    def __init__(self, folder: Path):
        self.folder, self.remote = folder, folder / "shop.git"
        git(folder, "init", "--quiet", "--bare", "--template=", "-b", "main", str(self.remote))
        self._seed = Clone(Node("seed", folder), folder / "seed")
        git(folder, "init", "--quiet", "--template=", "-b", "main", "seed")
        with open(folder / "seed/.git/config", "a") as config:
            config.write(
                f'[user]\nname = Me\nemail = me@example.com\n[url "{self.remote}"]\ninsteadOf = {URL}\n'
                f'[remote "origin"]\nurl = {URL}\nfetch = +refs/heads/*:refs/remotes/origin/*\n'
            )
        for path, text in FIRST_FILES.items():
            self._seed.write(path, text)
        self._seed.commit("Open the shop")
        self._seed.git("push", "--quiet", "-u", "origin", "main")

    def clone(self, node, root=None):
        node.git("config", "hive.carryWork", "true")
        root = root or self.folder / node.name / "code/shop"
        shutil.copytree(self._seed.root, root)
        return Clone(node, root)

    def real_clone(self, node, *options):
        """For what only `git clone` makes, such as a shallow one."""
        node.git("config", "hive.carryWork", "true")
        root, rewrite = self.folder / node.name / "cloned", f"url.file://{self.remote}.insteadOf={URL}"
        identity = ("-c", "user.name=Me", "-c", "user.email=me@example.com")
        git(self.folder, "clone", "--quiet", "-c", rewrite, *identity, *options, URL, str(root))
        return Clone(node, root)


def carried(node):
    """The files of carried work that this node has."""
    return {path: data for path, data in node.files().items() if path.startswith(".hive/work/")}
