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
from tests.support.kills import interrupted_sync

NODES = ("master", "wsl", "air")
DIARY = "memory/diary/20260301.md"
NOTES = "memory/notes.md"
LOGS = (EPISODIC, SEMANTIC, DIARY)
FILES = ("skills/a", "skills/b", "skills/b/c", "projects/d")
GUARDED = (AGENTS, EPISODIC, ".gitignore")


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

    def forget(self, name):
        node = self.nodes[name]
        for word in words(node.read(SEMANTIC))[:1]:
            node.write(SEMANTIC, node.read(SEMANTIC).replace(f"- {word}\n", ""))
            self.removed.add(word)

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
        self.nodes[name].write(f"projects/{name}.key", self.keys[name])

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
            + self._orphans(trees[0][transcripts.PATH])
            + [path for path in GUARDED if path not in trees[0]],
            "doubled": [word for (word, _), count in where.items() if count > 1]
            + self.ledger.doubled(page)
            + [word for word in self.removed if where[word, SEMANTIC]],
            "stuck": [
                n for n, tree in zip(NODES, trees, strict=True) if tree != trees[0] or self._restless(n)
            ]
            + ["markers"] * (b"\n<<<<<<< " in pushed),
            "leaked": [name for name, key in self.keys.items() if key.encode() in pushed],
        }

    def _restless(self, name):
        node = self.nodes[name]
        changed, rows = node.sync().changed, node.git("status", "--porcelain", "-uall").splitlines()
        return changed or not node.on_main or not all(self._is_own(row.split()[-1]) for row in rows)

    def _is_own(self, path):
        return path.endswith((".key", "auth.json"))

    def _shared_files(self, node):
        return {path: data for path, data in node.files().items() if not self._is_own(path)}

    def _orphans(self, data):
        seen, orphans = set(), []
        for entry in map(json.loads, data.splitlines()):
            orphans += [entry["id"]] * (entry.get("parentId") not in {None, *seen})
            seen.add(entry["id"])
        return orphans
