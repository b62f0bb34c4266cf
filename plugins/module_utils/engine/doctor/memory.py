"""Doctor's checks of memory, and of the skill that writes it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator

from ..store import files, layout
from ..store.hive import Hive
from ..store.notices import Notice

LARGE_LINES, LARGE_BYTES = 1000, 32 * 1024
SKILL_BYTES = 256 * 1024

_NAME = re.compile(r"""^name:\s*["']?remember["']?\s*$""", re.MULTILINE)
_GIT = re.compile(r"\bgit\s+(?:-[Cc]\s+\S+\s+)*(add|commit|pull|push|merge|rebase|reset|stash)\b")
_FORBIDDING = re.compile(r"\b(?:never|not|don.t|no)\s+(?:\w+\s+){0,2}`?git\b", re.IGNORECASE)
_TIER = re.compile(r"\b(?:working|episodic|semantic)-memory\.md")
_HANDS_OVER = re.compile(r"\bpi-hive\s+(?:close|sync)\b")


def semantic_size(hive: Hive) -> Iterator[Notice]:
    data = files.encode(files.text(hive.root, layout.SEMANTIC))
    count = sum(1 for line in data.splitlines() if line.strip())
    if count > LARGE_LINES or len(data) > LARGE_BYTES:
        problem = (
            f"{layout.SEMANTIC} is large: {count} lines, {len(data) // 1024} KB. Every prompt carries it."
        )
        remedy = "Ask pi to tidy its semantic memory. You see the change before it is made."
        yield Notice("semantic-size", problem, remedy)


def remember_skill(hive: Hive) -> Iterator[Notice]:
    for path, text in _remember_skills(hive):
        verbs = {
            verb for line in text.split("\n") if not _FORBIDDING.search(line) for verb in _GIT.findall(line)
        }
        faults = [f"runs git {', '.join(sorted(verbs))}"] if verbs else []
        if _TIER.search(text) and not _HANDS_OVER.search(text):
            faults.append("writes the memory files")
        if faults:
            problem = f"Your remember skill, {path}, {' and '.join(faults)} itself, which can undo a sync."
            remedy = "Have it run `pi-hive load` and `pi-hive close`, or delete it and rerun site.yml."
            yield Notice("remember-skill", problem, remedy)


def _remember_skills(hive: Hive) -> Iterator[tuple[str, str]]:
    """Each skill that /remember may run, with the text of its scripts too."""
    for top in (os.path.join(hive.root, "skills"), os.path.expanduser("~/.agents/skills")):
        for path in _found(top, "*.md", "*/SKILL.md", "*/*/SKILL.md"):
            folder, text = os.path.dirname(path), _read(path)
            if _NAME.search(text) or "remember" in (os.path.basename(folder), os.path.basename(path)[:-3]):
                scripts = _found(folder, "*.sh", "*.py", "scripts/*", "bin/*") if folder != top else []
                yield path.removeprefix(hive.root + "/"), "\n".join((text, *map(_read, scripts)))


def _found(folder: str, *patterns: str) -> list[str]:
    paths = (path for pattern in patterns for path in glob.glob(f"{glob.escape(folder)}/{pattern}"))
    return sorted(filter(os.path.isfile, paths))


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return files.decode(file.read(SKILL_BYTES))
