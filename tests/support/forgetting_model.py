"""The model's three nodes, in a hive that is also told to forget."""

from unittest import mock

from pi_hive.sync import safe_replace

from tests.support.forgetting import forget_text, interrupted, traces_anywhere
from tests.support.model import World, words

# Following waits for programs that may still write to a replaced file. Here there are none.
no_grace = mock.patch.object(safe_replace, "GRACE_SECONDS", 0)


class ForgettingWorld(World):
    def __init__(self, folder):
        super().__init__(folder)
        self.forgotten = []

    def doom(self, name, choice):
        """One of the words that this node holds, pushed or not. The master must be online to forget it."""
        held = sorted(set(words(b" ".join(self.nodes[name].files().values()))) - set(self.forgotten))
        if not held:
            return None
        if "master" in self.offline:
            self.toggle_network("master")
        self.forgotten.append(word := held[choice % len(held)])
        self.removed.add(word)
        return word

    def purge(self, name, choice, kill_at=None):
        master = self.nodes["master"]
        if word := self.doom(name, choice):
            with no_grace:
                if kill_at:
                    interrupted(lambda: forget_text(master, word), kill_at)
                forget_text(master, word)

    def sync(self, name):
        with no_grace:
            super().sync(name)

    def kill(self, name, step):
        with no_grace:
            super().kill(name, step)

    def audit(self):
        with no_grace:
            found = super().audit()
        found["leaked"] += [word for word in self.forgotten if traces_anywhere(self.hive, word)]
        return found
