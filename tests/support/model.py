"""Three nodes under random use, beside a model of what they must end up with.

The model knows nothing of git or of the merge rules. Every text written is a unique word, and the model only
tracks which words somebody deliberately removed, having seen them. One file is kept as people keep
notes, with headings and repeated lines, and has a ledger of its own.
"""

import json
import random
import re
from collections import Counter

from pi_hive.store.layout import AGENTS, EPISODIC, SEMANTIC, WORKING

from tests.support import notes, transcripts
from tests.support.hive import Sandbox
from tests.support.keys import made_up
from tests.support.kills import interrupted_sync

NODES = ("master", "wsl", "air")
DIARY = "memory/diary/20260301.md"
NOTES = "memory/notes.md"
LOGS = (EPISODIC, SEMANTIC, DIARY)
FILES = ("skills/a", "skills/b", "skills/b/c", "projects/d")
GUARDED = (AGENTS, EPISODIC, ".gitignore")
SECRET = rb"sk-(master|wsl|air)-\w+|pw-\w+|\[masked by pi-hive \w+\]"
# The moves that only take a node's name.
HABITS = ("recipe", "note_password", "back_up", "put_back_backup", "save_stale")


def words(data):
    return re.findall(r"word\d+x", data.decode() if isinstance(data, bytes) else data)


class World:
    def __init__(self, folder):
        self.hive = Sandbox(folder)
        self.nodes = {name: self.hive.join(name) for name in NODES}
        self.keys = {name: f"sk-{name}-0123456789abcdef" for name in NODES}
        for name, node in self.nodes.items():
            node.write("auth.json", json.dumps({"provider": {"key": self.keys[name]}}))
        self.nodes["master"].write(transcripts.PATH, transcripts.header())
        self.nodes["master"].write(NOTES, notes.START)
        self.ledger = notes.Ledger()
        self.hive.converge()
        self.count, self.offline = 0, set()
        self.home, self.removed = {}, set()  # a word's home is None if it may move
        self.secrets = []  # each with its node, its file and the word before it
        self.backups = {}

    def _word(self, home):
        self.count += 1
        word = f"word{self.count}x"
        self.home[word] = home
        return word

    def append(self, name, path):
        if self.nodes[name].has(path) or path == DIARY:
            self.nodes[name].append(path, f"- {self._word(path)}\n")

    def take_notes(self, name, seed):
        node, dice = self.nodes[name], random.Random(seed)
        for _ in range(3):
            node.write(NOTES, self.ledger.edit(node.read(NOTES), dice))

    def talk(self, name, print_key):
        node, word = self.nodes[name], self._word(transcripts.PATH)
        parent = transcripts.ids(node.read(transcripts.PATH))[-1]
        text = f"{word} {self.keys[name] if print_key else ''}"
        node.append(transcripts.PATH, transcripts.entry(f"e{self.count}", parent, self.count % 60, text))
        self.secrets += [(self.keys[name], name, transcripts.PATH, word)] * print_key

    def note_password(self, name):
        node, word, password = self.nodes[name], self._word(EPISODIC), f"pw-{made_up(12)}7"
        node.append(EPISODIC, f"- {word} password: {password}\n")
        self.secrets.append((password, name, EPISODIC, word))

    def back_up(self, name):
        self.backups[name] = self.nodes[name].read(transcripts.PATH)

    def put_back_backup(self, name):
        """Right after a sync, so that no turn is only in the file that it overwrites."""
        self.sync(name)
        if name in self.backups and not self.removed.intersection(words(self.backups[name])):
            self.nodes[name].write(transcripts.PATH, self.backups[name])

    def save_stale(self, name):
        """An editor has semantic memory open while another node's fact arrives."""
        other = NODES[NODES.index(name) - 1]
        self.sync(name)
        opened = self.nodes[name].read(SEMANTIC)
        self.append(other, SEMANTIC)
        self.sync(other)
        self.sync(name)
        self.nodes[name].write(SEMANTIC, f"{opened}- {self._word(SEMANTIC)}\n")
        self.sync(name)

    def recipe(self, name):
        """The spec's four git commands."""
        ran = self.nodes[name].recipe(f"session: {self.count}")
        assert ran.returncode == (name in self.offline), ran.stderr

    def forget(self, name):
        """In a save of its own: with a new fact beside it, it could be a save from an older copy."""
        node = self.nodes[name]
        self.sync(name)
        for word in words(node.read(SEMANTIC))[:1]:
            node.write(SEMANTIC, node.read(SEMANTIC).replace(f"- {word}\n", ""))
            self.removed.add(word)
        self.sync(name)

    def rewrite(self, name, path):
        """Two nodes that rewrite one file apart make a clash."""
        node = self.nodes[name]
        if not (node.root / path).parent.is_file():
            self.delete(name, path)
            node.write(path, f"{self._word(WORKING if path == WORKING else None)}\n")

    def delete(self, name, path):
        node = self.nodes[name]
        if node.has(path):
            inside = [data for at, data in node.files().items() if f"{at}/".startswith(f"{path}/")]
            self.removed.update(words(b"".join(inside)))
            node.delete(path)

    def rename(self, name, path):
        node = self.nodes[name]
        if (node.root / path).is_file():
            self.count += 1
            (node.root / path).rename(node.root / f"{path}-{self.count}")

    def wipe(self, name, path):
        """An accident: right after a sync, so that all it destroys is in history."""
        self.sync(name)
        self.nodes[name].delete(path)
        self.sync(name)

    def leak(self, name):
        self.nodes[name].write(f"projects/{name}.conf", self.keys[name])

    def toggle_network(self, name):
        (self.nodes[name].go_online if name in self.offline else self.nodes[name].go_offline)()
        self.offline ^= {name}

    def kill(self, name, step):
        interrupted_sync(self.nodes[name], step)

    def sync(self, name):
        self.nodes[name].sync("offline" if name in self.offline else "synced")

    def audit(self):
        """Bring every node online, sync all round, and list the broken promises by kind."""
        for name in sorted(self.offline):
            self.toggle_network(name)
        self.hive.converge()
        trees = [self._shared_files(node) for node in self.nodes.values()]
        where = Counter((word, path) for path, data in trees[0].items() for word in words(data))
        found, pushed = {word for word, _ in where}, self.hive.everything_pushed()
        wanted = {word: home for word, home in self.home.items() if word not in self.removed}
        page = trees[0][NOTES].decode()
        return {
            "lost": [w for w, home in wanted.items() if (not where[w, home] if home else w not in found)]
            + self.ledger.lost(page)
            + self.ledger.unwritten(page)
            + [f"the secret after {each[-1]}" for each in self.secrets if not self._has_secret(*each)]
            + self._orphans(trees[0][transcripts.PATH])
            + [path for path in GUARDED if path not in trees[0]],
            "doubled": [word for (word, _), count in where.items() if count > 1]
            + self.ledger.doubled(page)
            + [word for word in self.removed if where[word, SEMANTIC]],
            "stuck": [
                n for n, tree in zip(NODES, trees, strict=True) if tree != trees[0] or self._restless(n)
            ]
            + ["markers"] * (b"\n<<<<<<< " in pushed),
            "leaked": [name for name, key in self.keys.items() if key.encode() in pushed]
            + [word for secret, *_, word in self.secrets if secret.encode() in pushed],
        }

    def _has_secret(self, secret, name, path, word):
        written = rf"{word} (password: )?{secret}"
        return word in self.removed or re.search(written, self.nodes[name].read(path))

    def _restless(self, name):
        node = self.nodes[name]
        changed, rows = node.sync().changed, node.git("status", "--porcelain", "-uall").splitlines()
        return changed or not node.on_main or not all(self._is_own(row.split()[-1]) for row in rows)

    def _is_own(self, path):
        return path.endswith((".conf", "auth.json"))

    def _shared_files(self, node):
        """A secret and its mask count as the same."""
        shared = {path: data for path, data in node.files().items() if not self._is_own(path)}
        return {path: re.sub(SECRET, b"SECRET", data) for path, data in shared.items()}

    def _orphans(self, data):
        seen, orphans = set(), []
        for entry in map(json.loads, data.splitlines()):
            orphans += [entry["id"]] * (entry.get("parentId") not in {None, *seen})
            seen.add(entry["id"])
        return orphans
