"""Every command, flag, variable and playbook in the manual exists: in today's, and in the last release's."""

import re
import subprocess
from functools import cache

import pytest
import yaml
from pi_hive.provision.inventory import ARGUMENTS, GROUPS

from tests.support import releases
from tests.support.hive import COMMAND

ROOT = releases.ROOT
NOT_THE_MANUAL = ("architecture.md", "benchmarks.md")
TOOLS_OF_THE_MODEL = ("hive_recall", "hive_remember")
# Flags that the manual shows with no command, and that are not pi-hive's.
OF_OTHER_PROGRAMS = (
    "--private",
    "--check",
    "--diff",
    "--limit",
    "--advertise-tags",
    "--no-verify",
    "--fork",
    "--mode",
    "--model",
)


@pytest.fixture(scope="module", params=["today", releases.LAST])
def manual(request, tmp_path_factory):
    """Each span and each line of code in it."""
    root = ROOT
    if request.param != "today":
        root = releases.check_out(tmp_path_factory.mktemp("manual") / "release")
    pages = [
        root / "README.md",
        *(page for page in root.glob("docs/*.md") if page.name not in NOT_THE_MANUAL),
    ]
    code = []
    for page in pages:
        parts = page.read_text().split("```")
        code += [line for block in parts[1::2] for line in block.splitlines()]
        code += [" ".join(span.split()) for text in parts[::2] for span in re.findall(r"`([^`]+)`", text)]
    return code


@cache
def flags_of(command):
    done = subprocess.run([*COMMAND, "help", command], capture_output=True, text=True)
    assert done.returncode == 0, f"There is no command {command}."
    return set(re.findall(r"--[a-z-]+", done.stdout))


def test_commands_and_their_flags(manual):
    calls = [call for code in manual for call in re.findall(r"(?:^|[$/&|] ?)pi-hive ([a-z]+)([^#&|]*)", code)]
    assert len(calls) > 30
    for command, rest in calls:
        assert set(re.findall(r"--[a-z-]+", rest.partition(" -- ")[0])) <= flags_of(command), command

    offered = {flag for command, _ in calls for flag in flags_of(command)}
    alone = {flag for code in manual for flag in re.findall(r"^--[a-z-]+", code)}
    assert alone - offered - set(OF_OTHER_PROGRAMS) == set()


def test_variables(manual):
    specs = (yaml.safe_load(path.read_text()) for path in ROOT.glob("roles/*/meta/argument_specs.yml"))
    entry_points = [entry for spec in specs for entry in spec["argument_specs"].values()]
    known = {name for entry in entry_points for name in entry.get("options", ())}
    named = {name for code in manual for name in re.findall(r"\bhive_[a-z_]+", code)}
    assert named - {*ARGUMENTS, *GROUPS, *TOOLS_OF_THE_MODEL} == known


def test_playbooks(manual):
    pattern = r"playbooks/(\w+)\.yml|pi_hive\.mind\.(\w+)|\b(site|status|leave)\.yml"
    named = {"".join(match) for code in manual for match in re.findall(pattern, code)}
    assert named == {path.stem for path in ROOT.glob("playbooks/*.yml")}
    assert (ROOT / "site.yml").exists()
