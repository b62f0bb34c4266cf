"""Doctor's checks of the agent directory and its history."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from ..provision.tree import SETTINGS
from ..results import FAILED, REJECTED, some
from ..secrets.leaks import leaks
from ..settings import hooks
from ..settings import left_behind as staying
from ..store import files, fleet, layout, notes
from ..store.conflicts import open_conflicts
from ..store.hive import Hive
from .findings import RERUN, Finding

OVERRIDE = "AGENTS.override.md"
_REMEDY = (
    "Rotate it. Then run `pi-hive forget --secrets` on the master. "
    "If it is no secret, add it to hive_secret_allow first."
)


def git_settings(hive: Hive) -> Iterator[Finding]:
    get = hive.config.get
    wrong = [f"{name} should be {value or 'unset'}" for name, value in SETTINGS.items() if get(name) != value]
    wrong += [f"{name} is not set" for name in ("hive.node", "remote.origin.url") if not get(name)]
    if wrong:
        yield Finding("git-settings", f"In .git/config, {'; '.join(wrong)}.", RERUN)


def rule_files(hive: Hive) -> Iterator[Finding]:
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
            yield Finding("rule-files", problem, f"Run `pi-hive restore {name}`, or rerun site.yml.")


def permissions(hive: Hive) -> Iterator[Finding]:
    if os.stat(hive.root).st_mode & 0o077:
        problem = "Other users can enter the agent directory and read its transcripts."
        yield Finding("permissions", problem, f"Run `chmod 700 {shlex.quote(hive.root)}`.")


def pi_files(hive: Hive) -> Iterator[Finding]:
    if os.path.isfile(os.path.join(hive.root, OVERRIDE)):
        problem = f"pi reads {OVERRIDE} on this node in place of the shared {layout.AGENTS}."
        yield Finding("agents-override", problem, f"Move its text into {layout.AGENTS}, then delete it.")
    if not os.path.isfile(os.path.join(hive.root, layout.EXTENSION)):
        yield Finding("extension", f"{layout.EXTENSION} is missing, so pi loads no memory.", RERUN)


def engines(hive: Hive) -> Iterator[Finding]:
    for node, version in fleet.behind(fleet.engines(hive)).items():
        remedy = (
            f"Rerun site.yml while it is on. If it is gone for good, run leave.yml with hive_leave={node}."
        )
        yield Finding("engine", f"{node} is behind: it runs pi-hive {version}.", remedy)


def last_runs(hive: Hive) -> Iterator[Finding]:
    """Being offline is left to the check of the remote, which knows whether it is still so."""
    for job in (notes.SYNC, notes.CHECKPOINT):
        note = job.read(hive)
        if note.outcome in (FAILED, REJECTED) and hive.config.get(f"hive.{job.name}") != "false":
            problem = f"The last {job.name} did not succeed: {' '.join(note.detail.split())}"
            yield Finding(job.name, problem, f"Fix that, then run `pi-hive {job.name}`.")


def waiting(hive: Hive) -> Iterator[Finding]:
    for each in notes.held(hive):
        if not each.harmless:
            remedy = "Fix that or move the file out, then run `pi-hive sync`."
            yield Finding("held", f"{each.path} is held back: {each.reason}.", remedy)
    for path in sorted({conflict.path for conflict in open_conflicts(hive)}):
        yield Finding("conflict", f"Two versions of {path} await a decision.", "Run `pi-hive resolve`.")


def secrets_in_history(hive: Hive) -> Iterator[Finding]:
    found = leaks(hive)
    for rule in sorted({leak.rule for leak in found}):
        places = sorted({leak.place for leak in found if leak.rule == rule})
        yield Finding("secret-in-history", f"History holds a secret ({rule}) in {some(places, 10)}.", _REMEDY)


def pi_setup(hive: Hive) -> Iterator[Finding]:
    return (Finding(*problem) for problem in hooks.problems(hive))


def left_behind(hive: Hive) -> Iterator[Finding]:
    return (Finding("left-behind", *staying.describe(name)) for name in staying.left_behind(hive))
