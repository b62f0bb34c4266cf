#!/usr/bin/env python3
"""Rewrite build_ignore in galaxy.yml, so that a built collection holds only what is ours.

A checkout also holds the user's inventories and secrets, under any name. galaxy.yml's `manifest` could list
what to pack, but installing from git would then need distlib. So the list is turned into patterns of what to
ignore: every name that stops short of ours, or departs from them at some letter.
"""

import json
import subprocess
import textwrap
from collections.abc import Collection, Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
TOP = ("CHANGELOG.md", "LICENSE", "README.md", "docs", "inventory", "meta", "playbooks", "plugins", "roles")
# Deeper down, it is enough to go by the kind of file.
ELSEWHERE = (
    "*/.*",
    "*/__pycache__",
    "*_vars",
    "docs/*.*[!d]",
    "meta/[!r]*",
    "plugins/*.*[!y]",
    "roles/*/defaults/[!m]*",
    "roles/*/vars/[!m]*",
)


def all_but(folder: str, names: Collection[str]) -> Iterator[str]:
    for start in sorted({name[:length] for name in names for length in range(len(name) + 1)}):
        following = {f"{name}/"[len(start)] for name in names if name.startswith(start)}
        if start and start not in names:
            yield folder + start
        yield f"{folder}{start}[!{''.join(sorted(following))}]*"


def main() -> None:
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT / "playbooks", text=True).split()
    patterns = [
        *ELSEWHERE,
        *all_but("", TOP),
        *all_but("inventory/", ["local.yml"]),
        *all_but("playbooks/", {path.partition("/")[0] for path in tracked}),
    ]
    lines = textwrap.fill(json.dumps(patterns), 118, initial_indent="  ", subsequent_indent="   ")
    head, key, _ = (ROOT / "galaxy.yml").read_text().partition("build_ignore:\n")
    (ROOT / "galaxy.yml").write_text(f"{head}{key}{lines}\n")


if __name__ == "__main__":
    main()
