"""What memory does not cover yet: the checkpoint's new activity, and load's list of unclosed sessions."""

import shutil
from datetime import datetime, timedelta, timezone

import pytest
from pi_hive.doctor import own_tools
from pi_hive.memory.load import load

from tests.memory.sessions import (
    EPISODIC,
    assistant,
    close_here,
    fork,
    hive_of,
    new_activity,
    path_of,
    system,
    talk,
    tool,
    user,
)
from tests.pi.harness import SKILL

SESSION = "019cae5b-7c1e-7a40-9d3b-5f2a8c41e6d7"


def ago(**span):
    return f"{datetime.now(timezone.utc) - timedelta(**span):%Y-%m-%dT%H:%M:%S}.000Z"


def said(text, **span):
    return user(text, ago(**span))


def undistilled(node):
    node.sync()
    found = new_activity(node)
    return {session: [each.text for each in passages] for session, passages in found.items()}


def unclosed(node, current=""):
    return load(hive_of(node), current).sections["unclosed"].splitlines()[1:]


def test_the_words_of_a_close_in_a_tool_s_output_close_nothing(master):
    talk(master, "s1", user("Read the log"), tool("cat log", "Closed session s1: wrote memory/x."))

    assert undistilled(master)["s1"][0] == "Read the log"


@pytest.mark.parametrize("written", [SESSION, SESSION[:8]], ids=["format 1", "own skill"])
def test_a_close_with_no_trailer_is_known_by_its_episodic_line(master, air, written):
    talk(master, SESSION, said("Fix the pump"))
    master.append(EPISODIC, f"- 2026-03-02 14:05 | {written} | Fixed the pump\n")
    master.sync(message="session: Fixed the pump (2026-03-02 14:05)")
    talk(master, SESSION, assistant("Saved."))
    assert (undistilled(master), unclosed(air)) == ({}, [])

    talk(master, SESSION, said("Now the valve"))

    assert undistilled(master) == {SESSION: ["Now the valve"]}
    assert unclosed(air)[0].endswith('"Fix the pump", then after its close: "Now the valve"')


def test_a_turn_that_wrote_an_episodic_line_with_no_id_is_not_distilled_again(master):
    line = "- 2026-03-02 14:05 | unknown | Fixed the pump"
    talk(master, "s1", user("Fix it and save"), tool(f"echo '{line}' >> memory/episodic-memory.md", ""))
    talk(master, "s2", user("Unrelated"))
    master.append(EPISODIC, f"{line}\n")

    assert list(undistilled(master)) == ["s2"]


def test_a_close_on_air_covers_the_turns_that_it_had_from_the_master(master, air):
    talk(master, "s1", said("Begun on the master"))
    master.sync()
    air.sync()
    talk(air, "s1", said("Carried on on air"))
    air.sync()
    assert undistilled(air) == {"s1": ["Carried on on air"]}
    assert " | master, air | /root | s1 | " in unclosed(master)[0]

    close_here(air, "s1")

    assert (undistilled(master), unclosed(master)) == ({}, [])


def test_a_repeated_close_covers_the_turns_since_the_first(master):
    for text in ("One", "Two"):
        talk(master, "s1", said(text))
        close_here(master, "s1", "The same summary")

    assert (undistilled(master), unclosed(master)) == ({}, [])


@pytest.mark.parametrize("parent_is_gone", [False, True])
def test_only_a_fork_s_own_turns_are_new(master, wsl, parent_is_gone):
    talk(wsl, "s1", said("Copied", minutes=5))
    close_here(wsl, "s1")
    master.sync()
    fork(master, "s1", "s2", ago(minutes=1))
    if parent_is_gone:
        master.delete(path_of("s1"))
    assert (undistilled(master), unclosed(master)) == ({}, [])

    talk(master, "s2", said("Its own"))

    assert undistilled(master) == {"s2": ["Its own"]}
    assert unclosed(wsl)[0].endswith('s2 | "Its own"')


@pytest.mark.parametrize("how", ["copied", "moved in two steps"])
def test_a_session_in_another_folder_is_new_only_where_it_goes_on(master, wsl, how):
    talk(wsl, "s1", user("On wsl"))
    wsl.sync()
    master.sync()
    text = master.read(path_of("s1"))
    if how != "copied":
        master.delete(path_of("s1"))
        master.sync()
    master.write(path_of("s1").replace("--root--", "--srv--"), text.replace("/root", "/srv") + user("Here"))

    assert undistilled(master) == {"s1": ["Here"]}


def test_the_list_is_short_stable_and_without_old_current_or_sub_agent_sessions(wsl, air):
    talk(air, "old", said("Last year", days=400))
    talk(air, "resumed", said("Long ago", days=400))
    air.write("sessions/--root--/parent/scout/run-0/session.jsonl", said("A sub-agent's task"))
    talk(air, "s1", system("memory " * 30_000), said("We chose\nPostgres " + "because " * 500, hours=2))
    talk(air, "resumed", said("Again"))
    talk(wsl, "mine", said("Hello"))
    air.sync()

    first = unclosed(wsl, "mine")
    assert [line.split(" | ")[1:4] for line in first] == [["air", "/root", "resumed"], ["air", "/root", "s1"]]
    assert ' | "We chose Postgres because' in first[1] and len(first[1]) < 200

    talk(air, "s1", assistant("Good."), said("And Redis"))
    air.sync()
    assert unclosed(wsl, "mine") == first
    shutil.rmtree(wsl.root / ".git/pi-hive")
    assert unclosed(wsl, "mine") == first

    for n in range(9):
        talk(wsl, f"more{n}", said("Hello"))
    assert len(unclosed(wsl)) == 5


def test_a_session_closed_before_its_node_joined_is_listed_only_if_it_goes_on(hive, master):
    nas = hive.bare_node("nas")
    talk(nas, "s1", said("Before joining", hours=2))
    nas.write(EPISODIC, f"- {ago(hours=1)[:16].replace('T', ' ')} | s1 | Done\n")
    assert unclosed(hive.join("nas")) == []

    talk(nas, "s1", said("After joining"))

    assert unclosed(nas)[0].endswith('after its close: "After joining"')


@pytest.mark.parametrize(
    ("body", "script", "fault"),
    [
        (SKILL.read_text(), "", ""),
        ("Append to episodic-memory.md, then run `pi-hive sync`. Do not use git push.", "", ""),
        ("Rewrite memory/working-memory.md.", "", "writes the memory files itself"),
        ("Run close.sh, then pi-hive sync.", "git -C ~/.pi/agent push", "runs git push itself"),
    ],
    ids=["starter", "hands over", "writes", "script"],
)
def test_doctor_names_a_remember_skill_that_goes_round_the_hive(master, monkeypatch, body, script, fault):
    monkeypatch.setenv("HOME", str(master.root.parent))
    master.write("skills/mine/SKILL.md", f"---\r\nname: remember\r\n---\r\n{body}")
    master.write("skills/mine/close.sh", script)
    master.write("skills/ship/SKILL.md", "---\nname: ship\n---\nRemember to git push.")

    problems = [
        finding.problem
        for finding in own_tools.redundant(hive_of(master))
        if finding.kind == "remember-skill"
    ]

    assert [fault in problem and "skills/mine/SKILL.md" in problem for problem in problems] == [True] * bool(
        fault
    )
