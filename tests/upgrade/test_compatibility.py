"""What each release offered still works. The release itself says what that was."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.provision.playbooks import BIN, ROOT
from tests.support.keys import made_up
from tests.support.releases import ENGINE
from tests.upgrade.fleet import SKILL, Fleet, using

FOLDERS = {
    "module": "plugins/modules",
    "filter": "plugins/filter",
    "lookup": "plugins/lookup",
    "role": "roles",
}

# Each command of the release, in an order that gives every list in its JSON something to hold.
COMMANDS = [
    "sync",
    "load",
    "load --no-sync",
    "close --session-id one --summary Done --diary -",
    "checkpoint",
    "recall greenhouse --limit 1",
    "recall nothing-has-this",
    "show talk",
    "show no-such-session",
    "status",
    "status --local",
    "doctor",
    "log --node wsl -n 2",  # paths are keys here, and which node adds .hive/format before that is a race
    "resolve",
    f"resolve {SKILL} --keep other",
    f"restore {SKILL}",
    "restore no/such/file",
    "sync --allow-deletes",
    "upkeep",
    "sessions --node wsl --since 2026-03-01",
    "continue --dry-run talk",
    "settings",
    "peek",
    "keys",
    "tidy no-such-file no-such-file",
    "forget --session talk --dry-run",
]


def output(*words, **options):
    return subprocess.check_output(words, stdin=subprocess.DEVNULL, text=True, **options)


def documentation(checkout, kind, names):
    words = ("--json", "--type", kind, *names)
    return json.loads(output(BIN / "ansible-doc", *words, cwd=checkout, env=using(checkout)))


def assert_options_stand(old, new, where):
    assert old.keys() <= new.keys(), where
    for name, now in new.items():
        was, place = old.get(name, {}), f"{where} {name}"
        assert was.get("required") or not now.get("required"), f"{place} has become required"
        if was:
            for field in ("type", "elements", "default"):
                assert now.get(field) == was.get(field), f"{place} has another {field}"
            assert set(was.get("choices", [])) <= set(now.get("choices", was.get("choices", []))), place
            assert_options_stand(was.get("suboptions", {}), now.get("suboptions", {}), place)


@pytest.mark.parametrize("kind", FOLDERS)
def test_every_plugin_and_role_keeps_its_arguments_defaults_and_results(released, kind):
    """The install tests hold a module's documentation to its real arguments."""
    names = [f"pi_hive.mind.{path.stem}" for path in (released / FOLDERS[kind]).glob("[a-z]*")]
    old, new = (documentation(checkout, kind, names) for checkout in (released, ROOT))
    assert set(names) == set(old) == set(new)
    for name in names:
        was, now = (page[name].get("entry_points") or {"": page[name]["doc"]} for page in (old, new))
        for entry in was:
            assert_options_stand(was[entry].get("options", {}), now[entry].get("options", {}), name)
        for result, described in (old[name].get("return") or {}).items():
            assert new[name]["return"][result]["type"] == described["type"], f"{name} {result}"


def test_every_variable_keeps_its_default_and_every_playbook_its_name(released):
    for file in released.glob("roles/*/defaults/main.yml"):
        old, new = (yaml.safe_load(path.read_text()) for path in (file, ROOT / file.relative_to(released)))
        assert {name: new.get(name) for name in old} == old
    for file in (released / "site.yml", *released.glob("playbooks/*.yml")):
        assert (ROOT / file.relative_to(released)).is_file()


def test_the_released_playbooks_work_with_todays_roles(released, tmp_path):
    """They stand for a user's own playbooks."""
    assert_the_playbooks_work(released, tmp_path / "sandbox")


def test_the_released_roles_work_with_todays_plugins(released, tmp_path):
    """Copied beside the playbooks, they stand for a user's own roles."""
    own = tmp_path / "own"
    for source, target in {
        "inventory": "inventory",
        "playbooks": "playbooks",
        "roles": "playbooks/roles",
    }.items():
        shutil.copytree(released / source, own / target)
    for playbook in own.glob("playbooks/*.yml"):
        playbook.write_text(playbook.read_text().replace("name: pi_hive.mind.", "name: "))
    assert_the_playbooks_work(own, tmp_path / "sandbox")


def assert_the_playbooks_work(checkout, folder):
    fleet = Fleet(folder)
    master, wsl, _ = fleet.nodes

    def play(name, **variables):
        return fleet.play(checkout, name, "--limit", "master,wsl", collection=ROOT, **variables)

    play("site", hive_sync_extra=["notes"])
    assert any("sync --cron" in job for job in wsl.cron_jobs())
    wsl.write("notes/a.md", "from wsl\n")
    play("sync")
    assert master.read("notes/a.md") == "from wsl\n"
    assert re.search(r"wsl +in sync", play("status").output)
    play("leave", hive_leave="wsl")
    assert wsl.cron_jobs() == []


def help_of(checkout, *words):
    environment = {**os.environ, "PYTHONPATH": str(checkout / "plugins/module_utils"), "COLUMNS": "500"}
    return output(sys.executable, "-m", "engine", *words, "--help", env=environment)


def commands_of(checkout):
    return set(re.findall(r'(?m)^    "(\w+)": ', (checkout / ENGINE / "cli/main.py").read_text()))


def test_every_command_keeps_its_flags(released):
    assert "sync" in commands_of(released)
    for words in [(), *((command,) for command in commands_of(released))]:
        flags = r"(?<![\w-])--?[a-z][\w-]*|\{[\w,]+\}"
        old, new = (set(re.findall(flags, help_of(checkout, *words))) for checkout in (released, ROOT))
        assert old <= new, words


def keys(value, path=""):
    """Where each value stands in a JSON result, with its type."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in keys(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {(path, "list")} | {found for item in value for found in keys(item, f"{path}[]")}
    return {(path, "present")} | (set() if value is None else {(path, type(value).__name__)})


def answers(checkout, folder):
    """The exit code and JSON keys of each command, in a hive that `checkout` built."""
    fleet = Fleet(folder)
    master, wsl, _ = fleet.nodes
    fleet.play(checkout, "site", hive_max_file_mb=1)
    wsl.talk("talk", "The greenhouse sensor")
    fleet.clash()
    master.write("projects/large.txt", "too large\n" * 200_000)
    wsl.close("talk", "Fixed the sensor")
    master.append("memory/semantic-memory.md", f"- ghp_{made_up(36)}\n")
    master.write("settings.json", json.dumps({"mailer": {"password": made_up(12)}}))
    known = [line for line in COMMANDS if line.split()[0] in commands_of(checkout)]
    ran = {line: master.run(*line.split(), "--json", stdin="An entry.\n") for line in known}
    master.go_offline()
    ran |= {f"{line}, offline": master.run(line, "--json") for line in ("sync", "load", "status")}
    return {line: {("exit code", done.code)} | keys(done.json) for line, done in ran.items()}


@pytest.fixture(scope="session")
def todays_answers(tmp_path_factory):
    return answers(ROOT, tmp_path_factory.mktemp("today") / "sandbox")


def test_every_command_keeps_its_json_keys_and_exit_codes(released, todays_answers, tmp_path):
    assert {line.split()[0] for line in COMMANDS} >= commands_of(released)
    old, new = answers(released, tmp_path / "old"), todays_answers
    assert {line: lost for line in old if (lost := old[line] - new[line])} == {}
