"""Every command has the same idea of a session, its nodes, and a date."""

import json
import time
from datetime import date, timedelta

import pytest
from pi_hive.store import dates
from pi_hive.store.layout import SEMANTIC

from tests.support.transcripts import PATH, entry, header


def listed(node, *words):
    return node.run("sessions", "--json", *words).json["sessions"]


def test_an_extension_s_logs_are_no_sessions(hive, wsl, air):
    logs = [f"sessions/--work--/subagent-artifacts/run-{number}.jsonl" for number in range(12)]
    for path in logs:
        wsl.write(path, json.dumps({"type": "tool_end", "timestamp": "2026-03-01T10:00:00.000Z"}) + "\n")
    wsl.write(PATH, header() + entry("a", None))
    wsl.write("sessions/--work--/one/run-0/session.jsonl", header("child") + entry("c", None, text="quokka"))
    hive.converge()
    assert [each["session"] for each in listed(air)] == ["one"]
    assert "child" in air.run("recall", "quokka").out and "quokka" in air.run("show", "child").out
    wsl.delete("sessions/--work--/subagent-artifacts")
    assert not wsl.sync().warnings and not air.sync().warnings
    assert not air.has(logs[0])


def test_a_turn_is_credited_to_the_node_where_it_was_typed(hive, master, wsl, air):
    wsl.write(PATH, header() + entry("a", None, text="begun with a quokka"))
    hive.converge()
    air.append(PATH, entry("b", "a", 1, "went on with a wombat"))
    wsl.append(PATH, entry("c", "a", 2, "and a numbat meanwhile"))
    hive.converge()
    for word, node in (("quokka", "wsl"), ("wombat", "air"), ("numbat", "wsl")):
        assert [hit["node"] for hit in master.run("recall", word, "--json").json["hits"]] == [node]
    assert master.run("recall", "quokka", "--node", "air", "--json").json["hits"] == []
    (session,) = listed(master, "--node", "air")
    assert (session["node"], session["nodes"]) == ("wsl", ["wsl", "air"])


def test_a_session_that_went_on_after_its_close_is_open_for_every_command(wsl):
    wsl.write(PATH, header() + entry("a", None))
    wsl.run("close", "--session-id", "one", "--summary", "Said hello")
    assert listed(wsl)[0]["closed"] and not wsl.run("load", "--json").json["sections"]["unclosed"]
    now = time.strftime("%Y-%m-%dT%H:%M", time.gmtime())
    wsl.append(PATH, entry("b", "a", text="one more thing").replace("2026-03-01T10:00", now))
    assert "one more thing" in wsl.run("load", "--json").json["sections"]["unclosed"]
    assert not listed(wsl)[0]["closed"]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["today", "now", "%F", "%F 23:59", "%d %B %Y", "%Y-%m", "0 days ago"])
def test_every_date_option_takes_every_form(wsl, form):
    typed = date.today().strftime(form)
    wsl.write(PATH, header() + entry("a", None))
    wsl.sync()
    assert len(listed(wsl, "--until", typed)) == 1 and listed(wsl, "--since", typed) == []
    assert wsl.run("recall", "hello", "--until", typed, "--json").json["total"] == 1
    assert "already holds" in wsl.run("restore", SEMANTIC, "--at", typed).out


def test_a_day_has_a_start_and_an_end_and_nonsense_is_no_date():
    assert dates.parse("yesterday") == dates.parse(str(date.today() - timedelta(1)))
    assert dates.parse("March 2, 2026") == dates.parse("2026-03-02") == dates.parse("20260302")
    assert dates.parse("2026-03-02").last + 1 == dates.parse("2026-03-03").first
    assert dates.parse("2026-02").last + 1 == dates.parse("March 2026").first
    assert dates.parse("2026-03-02T10:00Z") == dates.parse("2026-03-02 11:00+01:00")
    assert not any(map(dates.parse, ["", "2026-02-30", "2026-13", "soon", "march on", "1234abcd", "25:61"]))


@pytest.mark.parametrize("words", ["sessions", "recall hello", "log"])
def test_a_misspelt_node_gets_the_known_ones_named(master, air, words):
    assert "The nodes are air, master." in air.run(*words.split(), "--node", "ari").err


def test_no_command_prints_a_stored_control_code(wsl):
    nasty = "quokka \x1b[2J\x1b]0;title\x07 a\b\b\u202eevil\x9b"
    wsl.write(PATH, header() + entry("a", None, text=nasty))
    wsl.write("memory/diary/20260301.md", f"{nasty}\n")
    wsl.write(f"projects/{nasty}", "text")
    wsl.sync(message=nasty)
    for words in ("show one", "load", "recall quokka", "sessions", "log"):
        printed = wsl.run(*words.split()).out
        assert "quokka" in printed and printed.replace("\n", "").isprintable()
