"""The model's three nodes, in a hive that is also told to forget, and whose users run git by hand."""

import json
from unittest import mock

from pi_hive.store.layout import FORGOTTEN, SETTINGS
from pi_hive.sync import safe_replace

from tests.support.forgetting import forget_text, interrupted, traces_anywhere
from tests.support.keys import made_up
from tests.support.model import World, words

# The moves that meet a forgetting. Each takes a node's name.
BESIDE = ("pull", "fetch", "configure", "ignore", "rotate_key", "add_prompt", "drop_prompt")
IGNORED = "This file is ignored."
EXCLUDE = ".git/info/exclude"
# Following waits for programs that may still write to a replaced file. Here there are none.
no_grace = mock.patch.object(safe_replace, "GRACE_SECONDS", 0)


class ForgettingWorld(World):
    def __init__(self, folder):
        super().__init__(folder)
        self.forgotten, self.settings, self.retired = [], {}, []

    def configure(self, name):
        """A setting of its own for each word, so that none clashes."""
        word = self._word(None)
        del self.home[word]
        self.settings[f"option{self.count}"] = word
        document = {**self._settings(name), f"option{self.count}": word}
        self.nodes[name].write("settings.json", json.dumps(document))

    def ignore(self, name):
        """A rule and a file that it keeps at home. The rule names a forgotten word, if there is one."""
        self.count += 1
        folder, ignored = f"projects/{name}-{self.count}", self.forgotten[-1] if self.forgotten else "local"
        self.nodes[name].write(f"{folder}/.gitignore", f"*.{ignored}\n")
        self.nodes[name].write(f"{folder}/plan.{ignored}", IGNORED)

    def add_prompt(self, name):
        self.nodes[name].write(f"prompts/{self.count}.md", f"{self._word(None)}\n")

    def drop_prompt(self, name):
        for path in sorted(path for path in self.nodes[name].files() if path.startswith("prompts/"))[:1]:
            self.delete(name, path)

    def rotate_key(self, name):
        """Only after a sync: a node cannot mask a key that it never saw in use."""
        self.sync(name)
        self.retired.append(self.keys[name])
        self.keys[name] = f"sk-{name}-{made_up(16)}"
        self.nodes[name].write("auth.json", json.dumps({"provider": {"key": self.keys[name]}}))

    def fetch(self, name):
        self.nodes[name].git("fetch", "--quiet", check=False)

    def pull(self, name):
        """git merges only across a forgetting. Elsewhere its union is cruder than the model allows."""
        node = self.nodes[name]
        self.fetch(name)
        across = node.git("diff", "--name-only", "HEAD", "origin/main", "--", FORGOTTEN)
        node.git("pull", "--quiet", "--no-edit", "--ff" if across else "--ff-only", check=False)
        if node.has(".git/MERGE_HEAD"):
            node.git("merge", "--abort")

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
        pushed, master = self.hive.everything_pushed(), self.nodes["master"]
        found["leaked"] += [text for text in (IGNORED, *self.retired) if text.encode() in pushed]
        for word in self.forgotten:
            for name, places in traces_anywhere(self.hive, word).items():
                leaks = (at for at in places if not self._is_own(at) and not self._is_named_rule(name, at))
                leaks = (at for at in leaks if not self._is_added_rule(name, at, word))
                found["leaked"] += [f"{word} in {name}'s {at}" for at in leaks]
        prompts = [data for path, data in master.files().items() if path.startswith("prompts/")]
        found["doubled"] += [word for word in words(b" ".join(prompts)) if word in self.removed]
        wanted = {key: word for key, word in self.settings.items() if word not in self.forgotten}
        for name in self.nodes:
            found["lost"] += [f"{key} on {name}" for key, _ in wanted.items() - self._settings(name).items()]
        return found

    def _settings(self, name):
        node = self.nodes[name]
        return json.loads(node.read("settings.json")) if node.has("settings.json") else {}

    def _is_own(self, path):
        """pi's settings stay on their node, and so may a rule and what it ignores."""
        folders = tuple(f"projects/{name}-" for name in self.nodes)
        return super()._is_own(path) or path == "settings.json" or path.startswith(folders)

    def _is_named_rule(self, name, path):
        """Sync lists an ignored file there to keep it home, and must then say that the text remains."""
        said = self.nodes[name].run("status", "--local").out if path == EXCLUDE else ""
        return any("Forgotten text remains" in line and EXCLUDE in line for line in said.splitlines())

    def _is_added_rule(self, name, place, word):
        """`git add` by hand stores a rule that was written after the forgetting, in this node's own repo."""
        if place != "an object" or name not in self.nodes:
            return False
        objects = self.nodes[name].git("cat-file", "--batch-all-objects", "--batch")
        return objects.count(word) == objects.count(f"*.{word}")

    def _shared_files(self, node):
        """The hive's copy of the settings has its own ledger."""
        return {path: data for path, data in super()._shared_files(node).items() if path != SETTINGS}
