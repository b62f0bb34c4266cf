"""What a person sees first: the bare command, the help, and times."""

import json
import os
import re
import time

import pytest
from pi_hive.cli.main import COMMANDS, EVERYDAY, FOR_PROGRAMS
from pi_hive.sessions import private
from pi_hive.store import dates

from tests.memory.sessions import run, talk, user

TOKYO = {"TZ": "JST-9"}


def test_the_bare_command_tells_what_each_node_last_did_and_who_needs_a_person(hive, master, wsl, air):
    talk(air, "lone", user("Plan the trip", "2026-01-05T20:00:00.000Z"))
    for day in range(1, 6):
        talk(wsl, f"day{day}", user(f"Work of day {day}", f"2026-03-0{day}T10:00:00.000Z"))
    wsl.git("config", "hive.maxFileMb", "0.001")
    wsl.write("projects/big", "x" * 2000)
    hive.converge()

    state, on_air, on_wsl, on_master, onward = run(master, env=TOKYO).out.split("\n\n")

    assert re.fullmatch(r"master: in sync since \d{4}-\d\d-\d\d \d\d:\d\d\n! wsl needs a person .*", state)
    assert on_air == "Last on air:\n2026-01-06 05:00 | lone | /root\n    Plan the trip"
    assert re.findall(r"Work of day (\d)", on_wsl) == ["5", "4", "3"]
    assert on_master == "No session on master yet." and "pi-hive help" in onward
    found = run(master, "--json").json
    assert (found["status"]["state"], found["sessions"]["air"][0]["date"]) == ("in sync", "2026-01-05 20:00")


def test_the_bare_command_changes_nothing_and_works_behind_or_offline(wsl, air):
    talk(wsl, "news", user("Not fetched yet"))
    wsl.sync()
    before = air.head, air.files()
    assert "`pi-hive sync` fetches it" in run(air).out
    assert (air.head, air.files()) == before
    wsl.go_offline()
    screen = run(wsl).out
    assert screen.startswith("wsl: offline") and "Not fetched yet" in screen


def test_private_sessions_are_not_shown_and_take_no_place_from_the_others(wsl):
    talk(wsl, "open", user("Plan the trip"))
    marker = json.dumps({"type": "custom", "customType": private.MARKER}) + "\n"
    for number in range(3):
        talk(wsl, f"own{number}", marker, user("My medical notes", "2026-04-01T10:00:00.000Z"))
    screen = run(wsl).out
    assert "Plan the trip" in screen and "medical" not in screen + run(wsl, "--json").out


def test_help_puts_everyday_commands_first_and_leaves_out_those_for_programs(wsl):
    text = run(wsl, "help").out
    everyday, upkeep = (re.findall(r"(?m)^  ([a-z]+)  ", part) for part in text.split("Upkeep:"))

    assert text == run(wsl, "--help").out
    assert {"continue", "recall", "status"} <= set(everyday) and len(everyday) <= 7
    assert {"doctor", "restore", "forget"} <= set(upkeep)
    assert {"load", "close", "serve"} <= set(COMMANDS) - {*everyday, *upkeep}


@pytest.mark.parametrize("group", [EVERYDAY, FOR_PROGRAMS])
def test_help_explains_one_command_whether_or_not_it_is_listed(wsl, group):
    name = next(name for name in COMMANDS if COMMANDS[name][0] == group)
    text = run(wsl, "help", name).out
    assert text.startswith(f"usage: pi-hive {name} ") and text == run(wsl, name, "--help").out


def test_a_mistyped_command_gets_the_nearest_one(wsl):
    for words in (["stauts"], ["help", "stauts"]):
        assert "Did you mean status?" in run(wsl, *words, code=2).err


def test_shared_options_stand_on_either_side_and_a_command_s_name_may_be_an_argument(wsl):
    talk(wsl, "s1", user("Please help with sync and --force"))
    before, after = run(wsl, "--json", "recall", "help", "sync"), run(wsl, "recall", "help", "sync", "--json")
    assert before.json["hits"] == after.json["hits"] != []
    assert "Please help" in run(wsl, "recall", "--", "--force").out


def test_status_gives_people_local_minutes_and_programs_the_zone(wsl):
    exact = run(wsl, "status", "--json", env=TOKYO).json["last_sync"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\+09:00", exact)
    assert re.search(rf"last sync +{exact[:16]}\n", run(wsl, "status", env=TOKYO).out)


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(os.environ, "TZ", TOKYO["TZ"])
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("in_tokyo")
def test_every_stored_form_of_a_time_reads_alike():
    forms = (1772481600, "2026-03-02 20:00", "2026-03-02T20:00:00.000Z", "2026-03-02 21:00:00+01:00")
    assert set(map(dates.local, forms)) == {"2026-03-03 05:00"}
    assert [dates.local(each) for each in (None, 0)] == ["never", "never"]
    for unchanged in ("", "2026-03-02", "soon", "25:61"):
        assert dates.local(unchanged) == unchanged
