"""Whatever reads or extends a conversation does so as if the node had synced first."""

import json

import pytest

from tests.pi.model import say
from tests.pi.terminal import ENTER, terminal
from tests.pi.test_handoff import transcripts


@pytest.fixture
def behind(pi_on, wsl, air):
    """pi on wsl, which has the first turn of a session and lacks air's second."""
    on_wsl, on_air = pi_on(wsl), pi_on(air)
    on_wsl.run("One")
    on_air.run("-c", "Two")
    return on_wsl


def session_id(node):
    return transcripts(node)[0].stem.partition("_")[2]


def test_a_fork_on_the_command_line_has_the_newest_turn(behind, model, wsl):
    behind.run("--fork", session_id(wsl), "Three")

    assert model.turns() == ["One", "ok", "Two", "ok", "Three"]
    assert ["Three" in each.read_text() for each in transcripts(wsl)] == [False, True]


def test_json_mode_prints_the_header_of_the_session_that_it_continues(pi_on, model, wsl, air):
    on_wsl = pi_on(wsl)
    pi_on(air).run("One")

    header = json.loads(on_wsl.run("-c", "--mode", "json", "Two").splitlines()[0])

    assert header["id"] == session_id(air) and len(transcripts(wsl)) == 1
    assert model.turns() == ["One", "ok", "Two"]


def test_a_new_name_goes_to_the_session_that_is_continued(pi_on, wsl, air):
    on_wsl = pi_on(wsl)
    on_wsl.run("--name", "Older", "Zero")
    pi_on(air).run("One")

    on_wsl.run("-c", "--name", "Newer", "Two")

    listed = wsl.run("sessions", "--json").json["sessions"]
    assert {each["session"] == session_id(wsl): each["title"] for each in listed} == {
        True: "Older",
        False: "Newer",
    }


def test_compact_and_fork_take_in_a_turn_that_came_a_moment_ago(pi_on, model, wsl, air):
    on_wsl, on_air = pi_on(wsl), pi_on(air)
    settings = {**json.loads(wsl.read("settings.json")), "compaction": {"keepRecentTokens": 1}}
    wsl.write("settings.json", json.dumps(settings))
    with terminal(on_wsl, "One") as screen:
        screen.sees("ok", "hive: synced")
        screen.until(lambda: air.sync() and transcripts(air) and "ok" in transcripts(air)[0].read_text())
        on_air.run("-c", "The second turn")
        screen.enter("/fork")
        screen.sees("The second turn", "Fork")
        screen.press("\x1b")

        on_air.run("-c", "The third turn")
        model.will(say("Summed up."), say("Summed up."))
        screen.press("/compact")
        screen.sees("/compact")
        screen.press(ENTER)
        screen.sees("Compacted")

    entries = [json.loads(line) for line in transcripts(wsl)[0].read_text().splitlines()[1:]]
    by_id, branch = {each["id"]: each for each in entries}, []
    entry = next(each for each in entries if each["type"] == "compaction")
    while entry := by_id.get(entry["parentId"]):
        branch.append(json.dumps(entry))
    assert "The third turn" in "".join(branch) and "The second turn" in "".join(branch)
