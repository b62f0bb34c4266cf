"""No trouble is silent, and none is a flood."""

import json
import os

import pytest
from pi_hive.store.layout import AGENTS

from tests.support.keys import made_up
from tests.support.transcripts import PATH, entry, header

pytestmark = pytest.mark.slow


def kinds(node):
    found = node.run("doctor", "--json").json
    return [each["name"] for each in found["findings"] + found["notes"]]


def test_what_cron_put_back_is_in_status_and_doctor_and_is_said_once(wsl):
    wsl.write(AGENTS, "")
    wsl.run("sync", "--cron")
    assert all("put back AGENTS.md" in wsl.run(command).out for command in ("status", "doctor", "sync"))
    assert not wsl.sync().warnings and "put-back" in kinds(wsl)
    wsl.run("status", "--dismiss")
    assert "put-back" not in kinds(wsl)


def test_the_notice_of_a_put_back_ends_with_its_remedy(wsl):
    for meant in (False, True):
        wsl.write(AGENTS, "")
        wsl.sync(allow_deletes=meant)
    assert "put-back" not in kinds(wsl)


def test_a_past_event_stays_for_a_week(wsl):
    wsl.write(AGENTS, "")
    wsl.sync()
    note = json.loads(wsl.read(".git/pi-hive/cache/notices.json"))
    for days, stays in ((6, True), (2, False)):
        note["notices"][0][-1] -= days * 86400
        wsl.write(".git/pi-hive/cache/notices.json", json.dumps(note))
        assert ("put-back" in kinds(wsl)) == stays


def test_other_nodes_learn_the_kind_of_trouble_and_an_idle_hive_still_makes_no_commit(hive, wsl, air):
    wsl.write("skills/clinic/run.sh", f"token=ghp_{made_up(36)}\n")
    hive.converge()
    head = air.head
    for command in ("status", "doctor", "load"):
        assert "wsl needs a person (held)" in air.run(command).out
    hive.converge()
    assert air.head == head and b"clinic" not in hive.everything_pushed()


def test_a_checkpoint_that_fails_twice_is_seen_on_the_other_nodes(master, air, tmp_path):
    master.git("config", "hive.pi", str(tmp_path / "no-pi"))
    master.write(PATH, header() + entry("a", None))
    for failures in (1, 2):
        assert master.run("checkpoint").code == 1
        air.sync()
        assert ("master needs a person (checkpoint)" in air.run("status").out) == (failures == 2)


def test_eighty_links_of_a_dotfiles_tool_are_one_notice(hive, wsl, air, tmp_path):
    dotfiles = tmp_path / "dotfiles"
    dotfiles.mkdir()
    (wsl.root / "prompts").mkdir()
    for number in range(80):
        (dotfiles / f"{number}.md").write_text("prompt")
        os.symlink(dotfiles / f"{number}.md", wsl.root / f"prompts/{number}.md")
    os.symlink(dotfiles, wsl.root / "skills")
    assert "dotfiles' job" in wsl.run("sync").out
    dotfiles.rename(tmp_path / "not-on-air")
    said = air.run("sync").out.splitlines()
    assert len(said) == 2 and "replace each link with the real file" in said[1]
    assert kinds(air).count("dotfiles") == 1 and "held" not in kinds(air)
    assert len(air.run("sync", "--json").json["held"]) == 80
