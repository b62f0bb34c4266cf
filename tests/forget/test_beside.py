"""Forget removes the text and changes nothing else, beside settings, ignore rules and git used by hand."""

import json
import os
import shutil
import subprocess

import pytest
import yaml
from pi_hive.store import layout
from pi_hive.store.layout import EPISODIC, SEMANTIC

from tests.support import transcripts
from tests.support.forgetting import (
    at_a_distance,
    facts,
    forget_text,
    prompt,
    stashed,
    traces,
    traces_anywhere,
)
from tests.support.hive import Sandbox, git
from tests.support.keys import made_up

CODE = "door code 7741-zebra"
PROMPT = "prompts/old.md"
IN_QUARRY = "sessions/--code-quarry-site--/2026-03-01T10-00-00-000Z_site.jsonl"


def settings(node):
    return json.loads(node.read("settings.json"))


def log_in(node, key):
    node.write("auth.json", json.dumps({"provider": {"key": key}}))


@pytest.mark.slow
def test_a_shared_setting_stays_in_pis_own_file_and_nowhere_else_and_the_rest_goes_on_syncing(
    hive, master, wsl
):
    bot = {"owner": "Zebediah", "chatId": 918273645, "rooms": {"Zebediah": "kitchen"}}
    own = {"bot": bot, "themes": ["!Zebediah-*"]}
    wsl.write("settings.json", json.dumps({**own, "theme": "dark"}))
    hive.converge()

    said = [forget_text(master, "Zebediah", "918273645"), wsl.sync()]
    wsl.write("settings.json", json.dumps({**settings(wsl), "theme": "light"}))
    said += [wsl.sync(), master.sync(), wsl.run("status"), wsl.run("settings")]

    assert "Zebediah" not in str(said) and "918273645" not in str(said) and "clash" not in str(said)
    assert "remains in this node's own settings.json" in str(said[0]) and "settings.json" in said[-2].out
    kept = {"master": ["settings.json"], "wsl": ["settings.json"]}
    assert traces_anywhere(hive, "Zebediah", "918273645") == kept
    assert settings(master) == settings(wsl) == {**own, "theme": "light"}
    assert json.loads(wsl.read(layout.SETTINGS))["bot"]["chatId"] == 0
    idle = wsl.run("sync", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "nothing new" in idle.out and "forget.forgotten" not in idle.err

    wsl.write("settings.json", json.dumps({"theme": "light"}))
    wsl.sync()
    assert "remains" not in wsl.run("status").out and traces(wsl.root, "Zebediah") == []


def test_json_and_quoted_text_lose_it_and_still_parse(hive, master):
    contents = {
        "keybindings.json": '{"chatId": 918273645, "who": "Ask Zebediah", "ids": [1, -918273645.5]}',
        "projects/state": '[{"id": 918273645}]',
        "projects/log.jsonl": "[918273645, 2]\n",
        "projects/bot.yml": "owner: 'it is Zebediah'\n",
        "skills/call/SKILL.md": "---\nname: call\n---\nCall Zebediah.\n",
        "projects/bot.py": "print('Zebediah')\n",
    }
    for path, text in contents.items():
        master.write(path, text)

    forget_text(master, "Zebediah", "918273645")

    assert traces_anywhere(hive, "Zebediah", "918273645") == {}
    parsed = [json.loads(master.read(path)) for path in list(contents)[:3]]
    assert parsed == [{"chatId": 0, "who": "Ask [forgotten]", "ids": [1, 0]}, [{"id": 0}], [0, 2]]
    assert yaml.safe_load(master.read("projects/bot.yml")) == {"owner": "it is [forgotten]"}
    assert master.read("skills/call/SKILL.md").endswith("---\nCall [forgotten].\n")
    assert subprocess.check_output(["python3", master.root / "projects/bot.py"]) == b"[forgotten]\n"


def test_a_text_that_a_file_cannot_lose_unharmed_is_refused_and_a_later_one_stays_home(hive, master, wsl):
    contents = {
        "projects/bot.yml": "owner: Zebediah\n",
        "projects/bot.py": "zebediah_id = 7\n",
        "skills/call/SKILL.md": "---\nname: call\ndescription: Zebediah's line\n---\n",
    }
    for path, text in contents.items():
        master.write(path, text)
    hive.converge()
    (text := hive.folder / "text").write_text("Zebediah\n")
    wsl.write("projects/own.yml", "owner: Zebediah\n")

    ran = master.run("forget", "--text-file", text, "--yes")
    assert ran.code == 2 and all(path in ran.err for path in contents) and "Zebediah" not in ran.err
    for path, text in contents.items():
        master.write(path, text.replace("ebediah", ""))
    forget_text(master, "Zebediah")
    hive.converge()

    assert traces_anywhere(hive, "ebediah") == {"wsl": ["projects/own.yml"]}
    assert [each["path"] for each in wsl.notices("held")] == ["projects/own.yml"]
    assert wsl.read("projects/bot.yml") == "owner: Z\n" and not master.has("projects/own.yml")


@pytest.mark.slow
@pytest.mark.parametrize("then", ["sync", "edit", "amend", "push", "push past the door"])
def test_a_pull_by_hand_brings_back_no_old_work(hive, master, wsl, air, then):
    wsl.append(SEMANTIC, f"- {CODE}\n")
    wsl.sync()
    wsl.append(SEMANTIC, "- Lives in Leeds\n")
    wsl.write(PROMPT, "An old prompt\n")
    wsl.sync()
    air.sync()
    wsl.write(SEMANTIC, wsl.read(SEMANTIC).replace("Leeds", "York"))
    wsl.delete(PROMPT)
    wsl.sync()
    forget_text(master, CODE)

    air.git("pull", "--quiet", "--no-edit")
    assert air.has(PROMPT) and "Leeds" in air.read(SEMANTIC)
    typed = ["- Since the pull"] if then in ("edit", "amend") else []
    air.append(SEMANTIC, "".join(f"{line}\n" for line in typed))
    if then == "amend":
        air.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    if then == "push":
        air.git("push", "--quiet")
    if then == "push past the door":
        air.push_raw()
        at_a_distance(wsl)
        wsl.sync("rejected")
        master.sync()
    air.sync()
    hive.converge()

    facts = master.read(SEMANTIC).splitlines()[2:]
    assert facts == ["- Lives in York", *typed]
    assert not master.has(PROMPT) and master.set_aside() == [] and traces_anywhere(hive, CODE) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "way", ["pull", "fetch and pull", "rebase", "squash", "pull and commit", "pull and push"]
)
def test_a_rebase_by_hand_brings_back_no_deleted_line(hive, master, wsl, air, way):
    wsl.append(SEMANTIC, f"- {CODE}\n")
    wsl.sync()
    wsl.append(SEMANTIC, "- Lives in Leeds\n")
    wsl.sync()
    air.sync()
    wsl.write(SEMANTIC, wsl.read(SEMANTIC).replace("- Lives in Leeds\n", ""))
    wsl.sync()
    forget_text(master, CODE)
    air.append(SEMANTIC, "- From air\n")
    air.git("commit", "--quiet", "-am", "air's own words")

    if way in ("fetch and pull", "rebase", "squash"):
        air.git("fetch", "--quiet")
    if way == "rebase":
        air.git("rebase", "--quiet", "origin/main")
    elif way == "squash":
        air.git("merge", "--quiet", "--squash", "origin/main")
        air.git("commit", "--quiet", "-m", "squashed")
    else:
        air.git("pull", "--quiet", "--rebase")
    later = ["- Since the pull"] if way == "pull and commit" else []
    if later:
        air.append(SEMANTIC, "- Since the pull\n")
        air.git("commit", "--quiet", "-am", "later words")
    if way == "pull and push":
        air.git("push", "--quiet")
    hive.converge()

    assert facts(master) == ["- From air", *later] and traces_anywhere(hive, CODE) == {}
    subjects = master.git("log", "--format=%s").splitlines()
    assert subjects.count("air's own words") == 1 and subjects.count("later words") == len(later)


@pytest.mark.slow
@pytest.mark.parametrize("on_a_branch", [False, True])
def test_a_node_that_fetched_by_hand_and_learned_a_key_follows_before_it_judges(
    hive, master, wsl, on_a_branch
):
    key = made_up(32)
    wsl.write(PROMPT, "An old prompt\n")
    wsl.append(SEMANTIC, f"- {CODE}\n")
    wsl.sync()
    wsl.write("projects/ids.txt", f"{key}\n")
    wsl.write("prompts/later.md", "A later prompt\n")
    wsl.sync()
    master.sync()
    master.delete("prompts/later.md")
    forget_text(master, CODE)

    wsl.git("fetch", "--quiet")
    if on_a_branch:
        wsl.git("checkout", "--quiet", "-b", "side")
    log_in(wsl, key)
    wsl.delete(PROMPT)
    wsl.go_offline()
    wsl.sync("offline")
    wsl.append(SEMANTIC, f"- Again: {CODE}\n")
    wsl.go_online()
    hive.converge()

    assert "before-pi-hive" not in wsl.git("branch") and traces_anywhere(hive, CODE) == {}
    assert not master.has(PROMPT) and not master.has("prompts/later.md")
    assert master.read(SEMANTIC).splitlines()[2:] == ["- Again: [forgotten]"]


def test_a_node_that_fetched_a_restored_remote_does_not_take_the_new_history_for_its_own(hive, master, wsl):
    wsl.write("projects/ids.txt", f"{CODE}\n{(key := made_up(32))}\n")
    wsl.sync()
    shutil.copytree(hive.remote, hive.folder / "backup")
    forget_text(master, CODE)
    wsl.sync()
    shutil.rmtree(hive.remote)
    (hive.folder / "backup").rename(hive.remote)

    wsl.git("fetch", "--quiet")
    log_in(wsl, key)
    wsl.sync()

    assert "before-pi-hive" not in wsl.git("branch") and traces_anywhere(hive, CODE) == {}


@pytest.mark.slow
@pytest.mark.parametrize("followed", [True, False])
def test_a_session_in_a_folder_with_a_forgotten_name_stays_home_whole(hive, master, wsl, followed):
    forget_text(master, "quarry")
    if followed:
        wsl.sync()
    talk = transcripts.header("site") + transcripts.entry("a", None, 0, "the quarry")
    wsl.write(IN_QUARRY, talk)

    results = [wsl.sync(), wsl.sync()]

    assert wsl.read(IN_QUARRY) == talk and traces(hive.remote, "quarry") == []
    for result in results:
        [held] = result.held
        assert held.path.endswith("_site.jsonl") and held.harmless and "quarry" not in str(result)
    assert not results[1].changed and "in sync" in wsl.run("status").out


def test_it_refuses_a_text_in_an_ignore_rule_and_a_rule_that_is_written_later_stays_home(hive, master, wsl):
    master.write("projects/a/.gitignore", "*.tmp\nquarry-notes/\n")
    (text := hive.folder / "text").write_text("quarry\n")
    ran = master.run("forget", "--text-file", text, "--yes")
    assert ran.code == 2 and "projects/a/.gitignore" in ran.err and "quarry" not in ran.err

    wsl.write("projects/b/.gitignore", "*.log\nquarry*\n")
    master.write("projects/a/.gitignore", "*.tmp\n")
    forget_text(master, "quarry")
    master.append(".gitignore", "quarry*\n")
    hive.converge()
    for node in (master, wsl):
        node.write("projects/b/quarry-plan", "private plan")
        node.write("projects/b/f", "one letter")
    hive.converge()

    assert [held.path for held in master.sync().held + wsl.sync().held] == [
        ".gitignore",
        "projects/b/.gitignore",
    ]
    assert traces(hive.remote, "quarry", "private plan") == [] and b"one letter" in hive.everything_pushed()
    assert wsl.read("projects/b/.gitignore") == "*.log\nquarry*\n"


@pytest.mark.slow
def test_doctors_remedy_removes_a_key_that_only_another_node_knows(hive, master, wsl):
    key = made_up(32)
    at_a_distance(wsl)
    wsl.write("projects/ids.txt", f"one {key}\n")
    wsl.sync()
    log_in(wsl, key)

    clean = master.run("forget", "--secrets", "--yes")
    assert clean.code == 0 and "Nothing to forget" in clean.out and "another node" in clean.out
    assert "forget --secrets` here and" in wsl.run("doctor", "--history").out
    for node in (wsl, master):
        assert node.run("forget", "--secrets", "--yes").code == 0
    wsl.sync()

    assert traces_anywhere(hive, key) == {"wsl": ["auth.json"]} and not wsl.has(".hive/found")
    assert wsl.read("projects/ids.txt") == "one [forgotten]\n"


@pytest.mark.slow
def test_a_session_that_the_master_has_not_pulled_is_shown_and_forgotten(hive, master, wsl):
    wsl.write(transcripts.PATH, transcripts.header() + transcripts.entry("a", None, 0, "private talk"))
    wsl.append(EPISODIC, "- 2026-03-01 10:00 | only-closed | A summary\n")
    wsl.sync()

    assert f"whole: {transcripts.PATH}" in master.run("forget", "--session", "one", "--dry-run").out
    assert f"from: {EPISODIC}" in master.run("forget", "--session", "only-closed", "--dry-run").out
    assert master.run("forget", "--session", "one", "--yes").code == 0
    assert traces(hive.remote, "private talk") == []


def test_repos_that_keep_their_refs_in_tables_forget_too(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    hive = Sandbox(tmp_path)
    if not os.path.isdir(hive.remote / "reftable"):
        pytest.skip("reftables need git 2.45")
    master = hive.join("master")
    git(hive.remote, "config", "core.logAllRefUpdates", "true")
    master.append(SEMANTIC, "- The quarry\n")
    master.git("commit", "--quiet", "-am", "about the quarry")
    master.git("branch", "quarry-plans")
    master.git("push", "--quiet", "origin", "quarry-plans")
    for number in (1, 2):
        master.append(SEMANTIC, f"- stashed {number}\n")
        master.git("stash", "--quiet")

    forget_text(master, "quarry")

    assert traces_anywhere(hive, "quarry") == {} and len(stashed(master)) == 2
    assert "quarry" not in master.git("reflog", "--all") + master.git("stash", "list")


def test_a_line_with_a_secret_goes_in_its_masked_form_too(hive, master):
    line, other = (f"the {name} deploys with ghp_{made_up(36)}" for name in ("quarry", "bakery"))
    master.append(SEMANTIC, f"- {line}\n- {other}\n")
    master.write(IN_QUARRY, prompt("p", None, line))
    master.sync()

    result = forget_text(master, line)

    assert not result.unmatched and b"quarry deploys" not in hive.everything_pushed()
    assert other in master.read(SEMANTIC)


def test_a_line_that_another_node_masked_goes_from_every_file_by_its_masked_form(hive, master, wsl):
    old, new = (f"the quarry deploys with ghp_{made_up(36)}" for _ in range(2))
    wsl.write(IN_QUARRY, prompt("p", None, old))
    wsl.sync()
    wsl.append(SEMANTIC, f"- {old}\n- {new}\n")
    wsl.sync()
    master.sync()
    masked, other = master.read(SEMANTIC).splitlines()[-2:]
    wsl.append(SEMANTIC, "- Not synced yet\n")
    wsl.append(IN_QUARRY, prompt("q", "p", "Not synced yet"))

    forget_text(master, masked)
    wsl.sync()

    assert not traces_anywhere(hive, masked.removeprefix("- ")) and not traces_anywhere(hive, old)
    assert other in master.read(SEMANTIC) and new in wsl.read(SEMANTIC)
