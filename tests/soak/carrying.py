"""Two or three clones work at random. Every write is a word of its own, so any loss or leak has a name."""

import os
import random
import re
import shutil
import sys
from collections import Counter
from contextlib import suppress
from unittest import mock

from pi_hive.errors import HiveError
from pi_hive.projects import carry
from pi_hive.sessions import paused

from tests.projects.clones import Shop
from tests.support.forgetting import interrupted
from tests.support.hive import Sandbox

PATHS = ("cart.py", "cart.py", "README.md", "src/old.py", "new.py", "docs/ü x.md", "logo.bin")
LEAK = "a private word or name reached the remote"
WEIGHTS = {
    "edit": 10,
    "answer": 8,
    "bring": 8,
    "stage": 2,
    "commit": 3,
    "amend": 1,
    "switch": 2,
    "stash": 1,
    "clean": 1,
    "push": 1,
    "cron": 1,
    "undo": 2,
    "kill": 2,
    "private_answer": 0.5,
    "release": 2,
}


def words_in(text):
    return set(re.findall(r"word\d+x", text))


class Player:
    """`owed` has the words that were written here, and that nobody deleted here."""

    def __init__(self, game, clone):
        self.game, self.dice, self.clone = game, game.dice, clone
        self.owed, self.ever_seen = set(), set()
        self.is_paused = False

    def in_files(self):
        return words_in(os.fsdecode(b" ".join(self.clone.files().values())))

    def in_reach(self):
        return self.in_files() | words_in(self.clone.within_reach())

    def git(self, *words):
        """git may refuse, as it would for a user."""
        self.clone.git(*words, check=False)

    def edit(self):
        path, word = self.dice.choice(PATHS), self.game.new_word()
        lines = (
            self.clone.files().get(path, b"\0\n" if path.endswith(".bin") else b"").splitlines(keepends=True)
        )
        at, replaced = self.dice.randint(0, len(lines)), self.dice.random() < 0.3
        lines[at : at + replaced] = [f"{word}\n".encode()]
        self.clone.write(path, b"".join(lines))
        self.owed.add(word)

    def stage(self):
        self.git("add", self.dice.choice([".", *PATHS]))

    def commit(self):
        self.git("commit", self.dice.choice(["-am", "-m"]), "Work")

    def amend(self):
        self.git("commit", "--amend", "-am", "Amended")

    def switch(self):
        branch = self.dice.choice(["main", "coupons", "hotfix"])
        self.git("switch", *self.dice.choice([[branch], ["-c", branch], ["-c", branch], ["--detach"]]))

    def stash(self):
        self.git("stash", *self.dice.choice([[], ["-u"]]))

    def clean(self):
        self.git("reset", "--hard", *self.dice.choice([[], ["origin/main"]]))
        self.git("clean", "-fd")

    def push(self):
        if not self.is_paused:
            self.git("push", "origin", "HEAD")

    def answer(self):
        self.clone.answer()

    def cron(self):
        carry.carry_recent(self.clone.hive)
        self.clone.node.sync()

    def private_answer(self):
        self.is_paused, name = True, f"hidden{self.dice.getrandbits(16)}"
        self.clone.private_tool(folder=self.dice.choice([self.clone.root, self.clone.root.parent]))
        self.git("switch", "-c", name)
        self.clone.append(self.dice.choice([name, "cart.py"]), "hidden\n")

    def release(self):
        """The user first removes all that is private, with plain git."""
        if self.is_paused:
            self.git("switch", "--discard-changes", "-C", "main", "origin/main")
            self.clean()
            self.git("stash", "clear")
            for ref in self.clone.git(
                "for-each-ref", "--format=%(refname)", "refs/heads", "refs/pi-hive"
            ).split():
                if ref != "refs/heads/main":
                    self.git("update-ref", "-d", ref)
            self.is_paused = not paused.release(self.clone.hive, str(self.clone.root))

    def bring(self):
        clone, others = self.clone, [each for each in self.game.players if each is not self]
        before, commits = clone.state(), clone.git("rev-list", "--branches").split()
        unseen = self.in_files().difference(*(each.ever_seen for each in others))
        try:
            clone.bring()
        except HiveError as error:
            assert clone.state() == before, error
            assert re.search("--merge|no carried work|nothing to bring", str(error)), error
            self.game.count("clashes" if "--merge" in str(error) else "nothing")
            if "--merge" in str(error) and self.dice.random() < 0.5:
                clone.bring(merge=True)
        else:
            self.game.count("brings")
            on_branches = words_in(clone.git("log", "-p", "--text", "--branches", "--remotes"))
            assert not unseen - self.in_files() - on_branches, "work that nobody else saw was taken away"
            brought = clone.state()
            assert not clone.bring(sync=False).changed and clone.state() == brought
        assert not set(commits) - set(clone.git("rev-list", "--branches", "--remotes").split())

    def undo(self):
        before = self.clone.state()
        try:
            self.clone.undo()
            self.game.count("undos")
        except HiveError as error:
            assert re.search("--merge|no bring to undo", str(error)), error
            assert self.clone.state() == before, error

    def kill(self):
        self.clone.node.sync()
        work = self.dice.choice([self.clone.carry, lambda: self.clone.bring(sync=False), self.clone.undo])

        def attempt():
            with suppress(HiveError):
                work()

        self.game.count("kills", interrupted(attempt, self.dice.randint(1, 110)))
        if self.clone.has(".git/pi-hive-bringing"):
            self.clone.answer()
            self.clone.undo()


class Game:
    def __init__(self, folder, seed):
        self.dice, self.hive, self.counts, self._words = random.Random(seed), Sandbox(folder), {}, 0
        shop, names = Shop(folder), ["wsl", "air", "master"][: self.dice.choice([2, 3])]
        self.players = [Player(self, shop.clone(self.hive.join(name))) for name in names]

    def new_word(self):
        self._words += 1
        return f"word{self._words}x"

    def count(self, what, number=1):
        self.counts[what] = self.counts.get(what, 0) + number

    def play(self, steps):
        player = self.players[0]
        for number in range(steps):
            if self.dice.random() < 0.25:
                player.answer()
                player = self.dice.choice(self.players)
            [action] = self.dice.choices(list(WEIGHTS), list(WEIGHTS.values()))
            getattr(player, action)()
            player.ever_seen |= (reach := player.in_reach())
            if action in ("edit", "stage", "commit", "amend", "switch", "clean", "release"):
                player.owed &= reach  # with plain git the user may delete
            assert not player.owed - reach, f"step {number}: {action} on {player.clone.name} lost words"
        for player in self.players:
            player.answer()
            player.clone.git("fsck", "--connectivity-only")
        assert b"hidden" not in self.hive.everything_pushed(), LEAK
        return self.counts


def play(folder, seed, steps=60):
    """Raises AssertionError at a loss or a leak. Returns how often it brought, clashed, undid and killed."""
    folder.mkdir(parents=True, exist_ok=True)
    with mock.patch.dict(os.environ, GIT_CONFIG_GLOBAL=os.devnull):
        return Game(folder, seed).play(steps)


def carrying(folder, faults, seeds=40, steps=120):
    """The long run, for `make soak`."""
    counts = Counter()
    for seed in range(100, 100 + seeds):
        try:
            counts.update(play(folder / str(seed), seed, steps))
        except AssertionError as error:
            faults["leaked" if LEAK in str(error) else "lost"] += 1
            print(f"seed {seed}: {error}", file=sys.stderr)
        shutil.rmtree(folder / str(seed))
    tally = ", ".join(f"{counts[what]} {what}" for what in ("brings", "clashes", "undos", "kills"))
    return f"{seeds * steps:,} random steps in two or three clones ({tally})"
