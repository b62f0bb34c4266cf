"""Settling conflicts."""

import os
import shlex

import pytest

pytestmark = pytest.mark.slow

SKILL = "skills/my deploy/SKILL.md"
STEPS = "".join(f"step {number}\n" for number in range(9))


def clash(hive, first, second, path=SKILL):
    first.write(path, STEPS)
    hive.converge()
    for node, word in ((first, "blue"), (second, "green")):
        node.write(path, STEPS.replace("step 1", word))
        node.sync()
    hive.converge()


@pytest.fixture(autouse=True)
def conflict(hive, master, wsl, air):
    clash(hive, wsl, air)


def test_the_listing_names_both_versions_and_their_nodes(master):
    (found,) = master.run("resolve", "--json").json["conflicts"]
    assert (found["path"], found["current"]["node"], found["other"]["node"]) == (SKILL, "wsl", "air")
    assert "blue" in found["current"]["text"] and "green" in found["other"]["text"]


@pytest.mark.parametrize(("side", "word"), [("current", "blue"), ("other", "green")])
def test_a_printed_command_settles_it_everywhere(hive, master, air, side, word):
    (command,) = [line for line in master.run("resolve").out.splitlines() if line.endswith(f"--keep {side}")]
    assert master.run(*shlex.split(command)[1:]).code == 0
    hive.converge()
    assert air.read(SKILL) == STEPS.replace("step 1", word)
    assert not air.has("conflicts") and air.run("resolve").out == "No open conflicts.\n"


def test_a_resolution_is_reused_when_the_clash_recurs_on_other_nodes(hive, master, wsl, air, tmp_path):
    (tmp_path / "merged").write_text(STEPS.replace("step 1", "teal"))
    assert master.run("resolve", SKILL, "--merged", tmp_path / "merged").code == 0
    assert list(master.root.glob(".git/rr-cache/*/postimage"))
    clash(hive, air, wsl, "skills/copy.md")
    assert master.read("skills/copy.md") == STEPS.replace("step 1", "teal")
    assert not master.set_aside()


def test_bad_input_changes_nothing(master, tmp_path):
    (tmp_path / "marked").write_text("<<<<<<< a\n1\n||||||| base\n=======\n2\n>>>>>>> b\n")
    before = master.files()
    for words in (
        [SKILL, "--merged", tmp_path / "marked"],
        [SKILL, "--merged", tmp_path / "missing"],
        ["skills/other", "--keep", "other"],
        ["../outside", "--keep", "other"],
        ["--keep", "other"],
    ):
        assert master.run("resolve", *words).code == 2
    assert master.files() == before


def test_a_clash_learns_only_the_resolution_that_fits(hive, master, wsl, air):
    for number in range(3):
        path = f"skills/{number}"
        for node in (wsl, air):
            node.write(path, f"{node.name} {number}\n")
        hive.converge()
        assert air.run("resolve", path, "--keep", "other").code == 0
    before = len(os.listdir(master.root / ".git/rr-cache")) if master.has(".git/rr-cache") else 0
    wsl.write("skills/again", "wsl 1\n")
    wsl.sync()
    master.write("skills/again", "air 1\n")
    assert not master.sync().conflicts and master.read("skills/again") == "air 1\n"
    assert len(os.listdir(master.root / ".git/rr-cache")) == before + 1


def test_a_resolution_of_format_1_is_still_reused(hive, master, wsl, air):
    master.go_offline()
    master.run("resolve", SKILL, "--keep", "other")
    master.git("commit", "--amend", "-m", master.git("log", "-1", "--format=%B").rpartition("\nClash:")[0])
    master.go_online()
    clash(hive, wsl, air, "skills/copy.md")
    assert "green" in master.read("skills/copy.md") and not master.set_aside()


def test_with_three_versions_each_is_given_to_its_writer(hive, master):
    for name in ("one", "two", "three"):
        hive.bare_node(name).write("prompts/p.md", f"by {name}\n")
        hive.join(name)
    master.sync()
    found = master.run("resolve", "prompts/p.md", "--json").json["conflicts"]
    sides = [clash[side] for clash in found for side in ("current", "other")]
    assert len(sides) == 4 and all(side["text"] == f"by {side['node']}\n" for side in sides)
