"""log and restore."""

import os
import re

import pytest
from pi_hive.store.layout import AGENTS, WORKING

from tests.memory.sessions import close_here, path_of, run, talk, user


def commit_at(node, day, path, text, monkeypatch, subject=None):
    node.write(path, text)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00")
        node.git("add", "-A")
        node.git("commit", "-m", subject or day)
    node.sync()


def test_log_says_which_node_changed_what(hive, master, wsl, air):
    for node in (wsl, air):
        node.write(f"skills/{node.name}", "x")
    hive.converge()
    (commit,) = master.run("log", "skills/air", "--json").json["commits"]
    assert (commit["node"], commit["files"]) == ("air", {"skills/air": "added"})
    listing = master.run("log", "--node", "wsl").out
    assert "skills/wsl" in listing and "skills/air" not in listing


@pytest.mark.slow
def test_log_folds_each_node_s_syncs_and_tells_what_they_carried(hive, master, wsl, air):
    wsl.write("skills/old", "x")
    talk(wsl, "pump", user("Why is the pump slow?"))
    close_here(wsl, "pump", "Cleaned the filter")
    wsl.delete("skills/old")
    for turn in range(3):
        for node, session in ((wsl, "fan"), (air, "trip")):
            talk(node, session, user(f"About the {session}, part {turn}"))
            node.write(f"projects/{session}", str(turn))
            node.sync()
    hive.converge()

    entries = re.split(r"(?m)^\d{4}-\d\d-\d\d \d\d:\d\d  ", run(master, "log", "-n", "3").out)[1:]
    on_air, on_wsl, closed = sorted(entries, key=lambda entry: ("session:" in entry, entry))

    assert re.match(r"air  \w{12}  3 syncs since ", on_air) and re.match(
        r"wsl  \w{12}  3 syncs since ", on_wsl
    )
    assert on_wsl.splitlines()[1:] == [
        "    talked  fan in /root: About the fan, part 0",
        "    deleted skills/old",
        "    added   projects/fan",
    ]
    assert closed.splitlines()[0].endswith("session: Cleaned the filter")
    assert len(re.findall(r"1 sync\n", run(master, "log", "projects/fan").out)) == 3
    commits = run(master, "log", "--json", "--node", "air", "-n", "3").json["commits"]
    assert [each["subject"] for each in commits] == ["sync: 2 files from air"] * 3
    assert all(path_of("trip") in each["files"] for each in commits)


def test_log_keeps_days_apart_and_names_a_deleted_transcript_by_its_path(wsl, monkeypatch):
    talk(wsl, "gone", user("Hello"))
    for turn, day in enumerate(("2040-01-01", "2040-01-01", "2040-01-02")):
        if turn == 2:
            wsl.delete(path_of("gone"))
        commit_at(wsl, day, "skills/x", str(turn), monkeypatch, f"sync: 1 file from {wsl.name}")

    text = run(wsl, "log", "-n", "2").out

    assert re.findall(r"(?m)^(\S+) .*  (\d) sync", text) == [("2040-01-02", "1"), ("2040-01-01", "2")]
    assert f"deleted {path_of('gone')}" in text
    assert run(wsl, "log", "-n", "9" * 20).out.startswith(text)


def test_a_deleted_skill_comes_back_everywhere_and_that_can_be_undone(hive, master, wsl, air):
    wsl.write("skills/x/SKILL.md", "words")
    wsl.write("skills/x/run", "#!/bin/sh\n")
    (wsl.root / "skills/x/run").chmod(0o755)
    hive.converge()
    wsl.delete("skills/x")
    wsl.sync()
    assert air.run("restore", "skills/x").code == 0
    hive.converge()
    assert master.read("skills/x/SKILL.md") == "words" and os.access(master.root / "skills/x/run", os.X_OK)
    assert wsl.run("restore", "skills/x/").code == 0
    hive.converge()
    assert not master.has("skills/x")


@pytest.mark.slow
@pytest.mark.parametrize("synced", [True, False])
def test_overwritten_working_memory_comes_back_and_the_overwrite_stays_in_history(hive, wsl, air, synced):
    wsl.write(WORKING, "precious\n")
    hive.converge()
    air.write(WORKING, "rubbish\n")
    if synced:
        hive.converge()
    air.run("restore", air.root / WORKING)
    hive.converge()
    assert wsl.read(WORKING) == "precious\n"
    wsl.run("restore", WORKING)
    assert wsl.read(WORKING) == "rubbish\n"


def test_restoring_a_file_just_deleted_goes_no_further_back(hive, wsl):
    wsl.write(AGENTS, "latest\n")
    wsl.sync()
    wsl.delete(AGENTS)
    assert wsl.run("restore", AGENTS).code == 0 and wsl.read(AGENTS) == "latest\n"


def test_at_takes_a_time_or_a_commit_and_keeps_newer_files(wsl, monkeypatch):
    commit_at(wsl, "2020-01-01", "skills/x", "first", monkeypatch)
    commit_at(wsl, "2020-02-01", "skills/x", "second", monkeypatch)
    second = wsl.head
    commit_at(wsl, "2020-03-01", "skills/newer", "newer", monkeypatch)
    wsl.run("restore", "skills", "--at", "2020-01-01")
    assert (wsl.read("skills/x"), wsl.read("skills/newer")) == ("first", "newer")
    wsl.run("restore", "skills/x", "--at", second[:10])
    assert wsl.read("skills/x") == "second"


def test_a_restore_that_cannot_be_done_says_why_and_changes_nothing(wsl):
    wsl.write("auth.json", '{"key": "sk-0123456789abcdef"}')
    wsl.write("skills/x", "first")
    wsl.sync()
    assert "did not exist" in wsl.run("restore", "skills/x").err
    wsl.write("skills/x", "second")
    wsl.sync()
    wsl.write("skills/x", "sk-0123456789abcdef")
    wsl.sync()
    before = wsl.files()
    assert "held back" in wsl.run("restore", "skills/x").err
    assert "never held" in wsl.run("restore", "skills/y").err
    assert wsl.run("restore", "skills/x", "--at", "last tuesday-ish").code == 2
    assert wsl.run("restore", "/etc/passwd").code == 2
    assert wsl.files() == before
