"""The hourly checkpoint, with the real pi, always from an environment as bare as cron's."""

import json
import shutil
from datetime import datetime, timezone

import pytest

from tests.memory.sessions import (
    EPISODIC,
    SEMANTIC,
    WORKING,
    assistant,
    close,
    diaries,
    memory,
    path_of,
    run,
    subjects,
    system,
    talk,
    tool,
    user,
)
from tests.pi.model import HANG, bash, refuse, say

WORDS = {
    "summary": "Planned the trip",
    "diary": "Chose the ferry.",
    "working": "Pack",
    "semantic": "- No flights",
}
REPLY = say(f"```json\n{json.dumps(WORDS)}\n```")


@pytest.fixture
def pi(pi_on, master):
    return pi_on(master)


def checkpoint(pi, *words, code=0):
    done = pi.from_cron("checkpoint", "--json", *words)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def checkpoints(node):
    return [subject for subject in subjects(node) if subject.startswith("checkpoint: ")]


def test_pulled_sessions_are_not_activity(pi, model, master, wsl):
    master.sync()  # shares pi's settings, which makes a commit
    talk(wsl, "s1", user("on wsl"))
    wsl.sync()

    assert [checkpoint(pi)["outcome"] for _ in range(2)] == ["idle", "idle"]

    assert (master.root / path_of("s1")).exists()
    assert model.requests == []
    assert subjects(master) == subjects(wsl)


def test_local_activity_makes_one_commit_that_reaches_air(pi, model, master, air):
    pi.run("Plan a trip to Bornholm")
    (transcript,) = (master.root / "sessions").rglob("*.jsonl")
    model.will(REPLY)

    assert pi.from_cron("checkpoint", "--cron").returncode == 0
    assert checkpoint(pi)["outcome"] == "idle"
    air.sync()

    (request,) = model.requests
    assert not request.get("tools")
    assert "user: Plan a trip to Bornholm" in model.heard()
    assert "hive_" not in model.heard()
    assert list((master.root / "sessions").rglob("*.jsonl")) == [transcript]
    assert len(checkpoints(air)) == 1
    assert air.read(EPISODIC).endswith(f" | {transcript.stem.split('_')[1]} | Planned the trip\n")
    assert "Chose the ferry." in diaries(air)
    assert "## Active focus\n\nPack\n" in air.read(WORKING)
    assert "- No flights" in air.read(SEMANTIC)


def test_the_model_gets_no_instructions_that_are_held_as_private(pi, model, master):
    model.will(bash(f"cd {master.root}; echo gout | tee -a AGENTS.md SYSTEM.md APPEND_SYSTEM.md"))
    pi.run("--private", "Note it")
    pi.run("Plan a trip to Bornholm")
    model.will(REPLY)

    assert checkpoint(pi)["outcome"] == "ok"
    assert "Bornholm" in model.heard() and "gout" not in model.heard()


def test_only_what_the_master_added_since_is_distilled_even_with_its_notes_deleted(pi, model, master, air):
    def reply_while_the_user_talks():
        talk(master, "s1", user("said during the checkpoint"))
        return REPLY

    talk(master, "s1", user("said before"))
    model.will(reply_while_the_user_talks)
    checkpoint(pi)
    air.sync()
    talk(air, "s1", user("said on air"))
    air.sync()
    talk(master, "s1", user("said after"))
    shutil.rmtree(master.root / ".git/pi-hive")

    model.will(REPLY)
    checkpoint(pi)

    said = ["said before", "said during the checkpoint", "said on air", "said after"]
    assert [text for text in said if text in model.heard()] == ["said during the checkpoint", "said after"]


def test_a_moved_or_restored_transcript_is_not_activity(pi, model, master, wsl):
    talk(wsl, "s1", user("on wsl"))
    talk(wsl, "s2", user("on wsl too"))
    wsl.sync()
    master.sync()
    master.write(path_of("s1").replace("--root--", "--srv--"), master.read(path_of("s1")))
    (master.root / path_of("s1")).unlink()
    (master.root / path_of("s2")).unlink()
    master.sync()
    run(master, "restore", path_of("s2"))

    assert checkpoint(pi)["outcome"] == "idle"
    assert model.requests == []


def test_a_first_checkpoint_leaves_old_and_adopted_sessions_alone(pi_on, model, hive, wsl, monkeypatch):
    talk(wsl, "s1", user("last year"))
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T10:00:00Z")
        wsl.git("add", "sessions")
        wsl.git("commit", "-m", "old work")
    talk(hive.bare_node("nas"), "s2", user("before joining"))

    assert [checkpoint(pi_on(node))["outcome"] for node in (wsl, hive.join("nas"))] == ["idle", "idle"]
    assert model.requests == []


def test_the_checkpoint_retracts_a_fact_and_its_sessions_count_as_closed(pi, model, master, air):
    master.append(SEMANTIC, "- Flights are fine\n")
    for session in ("s1", "s2"):
        talk(master, session, user("No more flights", f"{datetime.now(timezone.utc):%FT%T}.000Z"))
    assert "No more flights" in run(master, "load").out
    model.will(say(json.dumps({**WORDS, "retract": "- Flights are fine"})))

    assert checkpoint(pi)["retracted"] == ["- Flights are fine"]

    sections = run(air, "load", "--json").json["sections"]
    assert (sections["semantic"], sections["unclosed"]) == ("# Semantic memory\n\n- No flights", "")


def test_what_remember_closed_is_not_distilled_again(pi, model):
    model.will(
        say("Hi"), bash('pi-hive close --session-id "$PI_SESSION_ID" --summary greeted'), say("Saved.")
    )
    pi.run("Hello", "/remember")

    assert checkpoint(pi)["outcome"] == "idle"


@pytest.mark.parametrize(
    ("step", "timeout", "cause"),
    [
        (refuse(401), "60", "401"),
        (HANG, "4", "no answer within 4 s"),
        (say("", finish="length"), "60", "empty"),
        (say("Sure, I will remember that."), "60", "not the JSON"),
        (say(json.dumps({**WORDS, "working": ""})), "60", "no text for 'working'"),
    ],
    ids=["401", "hang", "empty", "prose", "blank working memory"],
)
def test_a_failing_model_loses_nothing(pi, model, master, air, step, timeout, cause):
    talk(master, "s1", user("Plan a trip"))
    before = memory(master)
    model.will(step)

    assert cause in checkpoint(pi, "--timeout", timeout, code=1)["detail"]

    air.sync()
    assert memory(master) == before
    assert "Plan a trip" in air.read(path_of("s1"))
    assert cause in pi.from_cron("status").stdout

    model.will(REPLY)
    assert not checkpoint(pi)["sync"]["warnings"]
    assert "Plan a trip" in model.heard()
    assert len(checkpoints(master)) == 1


MISBEHAVING = {
    "never exits": 'setInterval(() => {}, 1000); pi.on("agent_end", () => new Promise(() => {}));',
    "crashes": 'pi.on("session_start", () => process.exit(3));',
}


@pytest.mark.parametrize("code", MISBEHAVING.values(), ids=MISBEHAVING)
def test_the_reply_is_used_whatever_an_extension_does_and_no_server_starts(pi, model, master, tmp_path, code):
    master.write("extensions/unruly.ts", f"export default function (pi) {{ {code} }}")
    server = {"command": "touch", "args": [str(tmp_path / "started")]}
    master.write("mcp.json", json.dumps({"mcpServers": {"notes": server}}))
    talk(master, "s1", user("Plan a trip"))
    model.will(REPLY)

    assert checkpoint(pi)["outcome"] == "ok"

    assert len(model.requests) == 1 and not (tmp_path / "started").exists()


def test_abandoned_sessions_reach_memory_once_if_asked_and_leave_the_focus_alone(pi, model, master, wsl, air):
    close(air, "s0", "Today's work", working="Ship the shop", semantic="- Flights are fine")
    talk(wsl, "left", user("Plan a trip"))
    talk(wsl, "closed", user("Count the stock"))
    talk(wsl, "live", user("Still typing", f"{datetime.now(timezone.utc):%FT%T}.000Z"))
    close(wsl, "closed", "Counted")
    assert checkpoint(pi)["outcome"] == "idle"
    master.git("config", "hive.checkpointAbandoned", "true")
    model.will(say(json.dumps({**WORDS, "retract": "- Flights are fine"})))

    assert checkpoint(pi)["sessions"] == ["left"]
    assert checkpoint(pi)["outcome"] == "idle"

    air.sync()
    assert len(model.requests) == 1 and "Plan a trip" in model.heard()
    assert "- 2026-03-02 14:05 | left | Planned the trip" in air.read(EPISODIC)
    assert "Chose the ferry." in diaries(air) and "- No flights" in air.read(SEMANTIC)
    assert "Ship the shop" in air.read(WORKING) and "Pack" not in air.read(WORKING)
    assert "Flights are fine" in air.read(SEMANTIC)


def test_load_leads_with_one_line_while_the_checkpoint_keeps_failing(pi, master):
    master.git("config", "hive.pi", "/no/such/pi")
    talk(master, "s1", user("Plan a trip"))

    for _ in range(2):
        checkpoint(pi, code=1)

    lead = run(master, "load").out.splitlines()[0]
    assert lead.startswith("TROUBLE: checkpoint has kept failing since")
    assert "cannot run /no/such/pi" in lead


def test_a_rewrite_that_arrives_while_the_model_writes_is_kept(pi, model, master, air):
    def reply_after_air_closes():
        close(air, "s2", "air's", working="Cancel the trip")
        master.sync()
        return REPLY

    talk(master, "s1", user("Plan a trip"))
    model.will(reply_after_air_closes)

    checkpoint(pi)

    assert "Cancel the trip" in master.read(WORKING)
    assert "Pack" in master.read(WORKING)


def test_the_digest_is_bounded_and_holds_no_prompt_or_key(pi, model, master):
    key = "sk-test-4f9a8b7c6d5e4f3a2b1c0d9e"
    master.write("auth.json", json.dumps({"other": {"type": "api_key", "key": key}}))
    chatter = (assistant(f"turn {n} " + "blah " * 2000) for n in range(200))
    talk(master, "long", system("PROMPT"), user("The start"), *chatter, user("The end"))
    talk(master, "short", user("Show my key"), tool("cat auth.json", key))
    model.will(REPLY)

    checkpoint(pi)

    digest = model.heard(0, "user")
    assert len(digest) < 65_000
    assert all(text in digest for text in ("The start", "The end", "Show my key"))
    assert not any(text in digest for text in ("PROMPT", key))
    assert "| long | Planned the trip" in master.read(EPISODIC)
    assert "Also covers the sessions short." in diaries(master)
