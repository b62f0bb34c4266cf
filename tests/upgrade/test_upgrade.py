"""A hive that a release built is upgraded, while air is switched off."""

import json
import re

from pi_hive import __version__

from tests.provision.playbooks import ROOT
from tests.support.keys import made_up
from tests.upgrade.fleet import SKILL, Fleet

REMEMBER = "skills/remember/SKILL.md"
MANAGED = {".gitignore", ".gitattributes", "extensions/pi-hive.ts", "settings.json", "AGENTS.md", REMEMBER}
SETTINGS = {
    "master": {"theme": "dark", "compaction": {"enabled": False}, "deviceId": "device-of-master"},
    "wsl": {"theme": "light", "compaction": {"reserveTokens": 9000}, "deviceId": "device-of-wsl"},
    "air": {"theme": "ember", "quietStartup": True, "deviceId": "device-of-air"},
}
DOOR_CODE = "The door code is 4711-0815"


def test_an_upgrade_loses_nothing_and_a_node_on_the_old_engine_keeps_up(released, tmp_path):
    fleet = Fleet(tmp_path / "sandbox")
    master, wsl, air = fleet.nodes
    fleet.play(released, "site")
    use(fleet)
    before = {node: (node.files(), node.commits(), node.cron_jobs()) for node in fleet.nodes}

    fleet.play(ROOT, "site", "--limit", "master,wsl")

    assert [__version__ in node.do("--version").out for node in fleet.nodes] == [True, True, False]
    for node in (master, wsl):
        assert_nothing_is_lost(node, *before[node])
    assert master.read("projects/notes.md") == "Committed, and never pushed.\n"
    assert master.read(REMEMBER) == (ROOT / "roles/mind/templates/SKILL.md.j2").read_text()
    assert master.read("AGENTS.md") == (ROOT / "roles/mind/templates/AGENTS.md.j2").read_text()
    assert fleet.play(ROOT, "site", "--limit", "master,wsl").count("changed") == {"master": 0, "wsl": 0}

    assert_the_old_engine_converges_both_ways(fleet)
    assert_the_old_engine_is_named(fleet, released.name)
    assert_the_old_engine_carries_what_is_new(fleet)
    if released.name == "1.0.0":
        assert_nothing_is_forgotten(fleet, tmp_path)

    fleet.play(ROOT, "site")

    for node in fleet.nodes:
        assert_nothing_is_lost(node, *before[node])
    assert "is behind" not in master.run("doctor").out
    assert "device-of-" not in master.git("log", "--all", "--patch")
    master.do("resolve", SKILL, "--keep", "other")
    fleet.converge()
    assert air.set_aside() == []


def use(fleet):
    master, wsl, air = fleet.nodes
    for node in fleet.nodes:
        node.write("settings.json", json.dumps(SETTINGS[node.name]))
        node.talk(f"talk-{node.name}", f"The greenhouse sensor, as {node.name} sees it")
        node.close(f"talk-{node.name}", f"Closed on {node.name}")
    master.append("memory/semantic-memory.md", f"- {DOOR_CODE}\n")
    master.append(".gitignore", "*.mine\n")
    fleet.clash()
    for node in fleet.nodes:
        assert node.do("recall", "greenhouse", "--json").json["total"] == 3

    wsl.go_offline()
    wsl.write("projects/notes.md", "Committed, and never pushed.\n")
    assert wsl.run("sync").code == 75
    wsl.go_online()
    wsl.write("projects/draft.md", "Not even committed.\n")
    air.append("memory/semantic-memory.md", "- Written on air while it was off\n")


def assert_nothing_is_lost(node, files, commits, cron_jobs):
    assert commits <= node.commits()
    now = node.files()
    for path in files.keys() - MANAGED:
        if path.startswith("memory/"):
            assert set(files[path].splitlines()) <= set(now[path].splitlines()), path
        elif not path.startswith(".hive/"):
            assert now[path] == files[path], path
    assert "*.mine\n" in node.read(".gitignore")
    assert node.read(".gitignore").count("# BEGIN pi-hive") == 1
    assert node.cron_jobs() == cron_jobs
    assert_no_setting_is_lost(node, files)
    assert node.do("recall", "greenhouse", "--json").json["total"] == 3
    assert [clash["path"] for clash in node.do("resolve", "--json").json["conflicts"]] == [SKILL]


def assert_no_setting_is_lost(node, files):
    """The release may have settled the clash of themes. Then the node's own is still on offer."""
    now = values(json.loads(node.read("settings.json"))).items()
    assert values(json.loads(files["settings.json"])).items() <= now
    for _, value in values(SETTINGS[node.name]).items() - now:
        assert json.dumps(value) in node.do("settings").out


def values(settings, above=()):
    found = {}
    for key, value in settings.items():
        found |= values(value, (*above, key)) if isinstance(value, dict) else {(*above, key): value}
    return found


def assert_the_old_engine_converges_both_ways(fleet):
    master, wsl, air = fleet.nodes
    shared_state, files = master.git("rev-parse", "main:.hive"), air.files()
    wsl.close("new", "From the new engine")
    air.close("old", "From the old engine")

    fleet.converge()

    for node in fleet.nodes:
        assert node.clean
        loaded = node.do("load").out
        for text in ("From the new engine", "From the old engine", "Written on air while it was off"):
            assert text in loaded
    assert air.git("rev-parse", "main:.hive") == shared_state
    assert_no_setting_is_lost(air, files)


def assert_the_old_engine_is_named(fleet, version):
    _, wsl, _ = fleet.nodes
    behind = f"air is behind: it runs pi-hive {version}"
    assert behind in fleet.play(ROOT, "status", "--limit", "master", expect=2).text
    assert behind in wsl.run("doctor").out


def assert_the_old_engine_carries_what_is_new(fleet):
    master, wsl, air = fleet.nodes
    wsl.write("memory/diary/20260101.md", "New year.\n")
    fleet.converge()
    wsl.delete("memory/diary/20260101.md")
    wsl.write("memory/diary/archive/20260101.md", "New year.\n")
    wsl.write("skills/held.sh", f"ghp_{made_up(36)}")
    fleet.converge()
    assert not air.has("memory/diary/20260101.md") and "wsl needs a person" in master.run("status").out
    wsl.delete("skills/held.sh")
    fleet.converge()


def assert_nothing_is_forgotten(fleet, tmp_path):
    """Release 1.0 would bring it back."""
    master = fleet.nodes[0]
    (tmp_path / "text").write_text(f"{DOOR_CODE}\n")
    head = master.head
    refused = master.run("forget", "--text-file", tmp_path / "text", "--yes")
    assert refused.code == 1
    assert re.search(r"\bair\b", refused.err)
    assert master.head == head
    assert DOOR_CODE in master.read("memory/semantic-memory.md")
