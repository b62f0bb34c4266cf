"""Doctor's checks of the agent directory: its git rules, its memory and its history."""

import os
import shlex
from collections.abc import Iterator

from ..provision.tree import SETTINGS
from ..secrets.leaks import leaks
from ..store import files, layout
from ..store.hive import Hive
from ..store.notices import HARMLESS, RERUN, Notice, some

OVERRIDE = "AGENTS.override.md"
_REMEDY = (
    "Rotate it. Then run `pi-hive forget --secrets` here and, if this is another node, next on the master. "
    "If it is no secret, add it to hive_secret_allow first."
)
LARGE_LINES, LARGE_BYTES = 1000, 32 * 1024


def git_settings(hive: Hive) -> Iterator[Notice]:
    get = hive.config.get
    wrong = [f"{name} should be {value or 'unset'}" for name, value in SETTINGS.items() if get(name) != value]
    wrong += [f"{name} is not set" for name in ("hive.node", "remote.origin.url") if not get(name)]
    if wrong:
        yield Notice("git-settings", f"In .git/config, {'; '.join(wrong)}.", RERUN)


def rule_files(hive: Hive) -> Iterator[Notice]:
    """The role's templates may be edited, so the measure is what site.yml last wrote."""
    for name in layout.RULE_FILES:
        subjects = ("--grep=^starter: ", "--grep=^join: the hive's git rules")
        commit = hive.git.text("log", "-1", "--format=%H", *subjects, "--ignore-missing", "HEAD", "--", name)
        written = files.decode(hive.git.run("cat-file", "blob", f"{commit}:{name}") if commit else b"")
        block = written.partition(layout.BLOCK_BEGIN)[2].partition(layout.BLOCK_END)[0].split("\n")
        wanted = [*(line for line in block if line and line[0] != "#"), layout.BLOCK_BEGIN]
        present = files.text(hive.root, name).split("\n")
        if missing := [line for line in wanted if line not in present]:
            problem = f"{name} lacks {len(missing)} of the hive's rules, starting with `{missing[0]}`."
            yield Notice("rule-files", problem, f"Run `pi-hive restore {name}`, or rerun site.yml.")


def permissions(hive: Hive) -> Iterator[Notice]:
    if os.stat(hive.root).st_mode & 0o077:
        problem = "Other users can enter the agent directory and read its transcripts."
        yield Notice("permissions", problem, f"Run `chmod 700 {shlex.quote(hive.root)}`.")


def pi_files(hive: Hive) -> Iterator[Notice]:
    if os.path.isfile(os.path.join(hive.root, OVERRIDE)):
        problem = f"pi reads {OVERRIDE} on this node in place of the shared {layout.AGENTS}."
        yield Notice("agents-override", problem, f"Move its text into {layout.AGENTS}, then delete it.")
    if not os.path.isfile(os.path.join(hive.root, layout.EXTENSION)):
        yield Notice("extension", f"{layout.EXTENSION} is missing, so pi loads no memory.", RERUN)


def secrets_in_history(hive: Hive) -> Iterator[Notice]:
    found = leaks(hive)
    for rule in sorted({leak.rule for leak in found}):
        places = sorted({leak.place for leak in found if leak.rule == rule})
        yield Notice("secret-in-history", f"History holds a secret ({rule}) in {some(places, 10)}.", _REMEDY)


def semantic_size(hive: Hive) -> Iterator[Notice]:
    data = files.encode(files.text(hive.root, layout.SEMANTIC))
    count = sum(1 for line in data.splitlines() if line.strip())
    if count > LARGE_LINES or len(data) > LARGE_BYTES:
        problem = (
            f"{layout.SEMANTIC} is large: {count} lines, {len(data) // 1024} KB. Every prompt carries it."
        )
        remedy = "Ask pi to tidy its semantic memory. You see the change before it is made."
        yield Notice("semantic-size", problem, remedy, HARMLESS)
