"""A conversation goes to no provider that it has not been with, unless the user chose that."""

import json

import pytest

from tests.memory.sessions import EPISODIC
from tests.pi.harness import TIMEOUT
from tests.pi.model import Model, refuse, say
from tests.pi.terminal import DOWN, ENTER, terminal
from tests.pi.test_checkpoint import WORDS, checkpoint
from tests.pi.test_handoff import transcripts


@pytest.fixture
def homelab():
    server = Model()
    yield server
    server.stop()


def with_homelab(node, model, homelab):
    providers = json.loads(model.models_json())["providers"]
    providers["homelab"] = json.loads(homelab.models_json())["providers"]["mock"]
    node.write("models.json", json.dumps({"providers": providers}))


@pytest.fixture
def on_air(pi_on, model, homelab, wsl, air):
    """pi on air, after a chat with a model that only wsl has."""
    on_wsl, on_air = pi_on(wsl), pi_on(air)
    with_homelab(wsl, model, homelab)
    on_wsl.run("--model", "homelab/m2", "My diagnosis")
    return on_air


def summary(text):
    return say(json.dumps({**WORDS, "summary": text}))


def test_without_a_screen_it_is_refused_unless_a_model_is_given(on_air, model):
    with on_air.running("--print", "-c", "Go on") as process:
        printed, told = process.communicate(timeout=TIMEOUT)
    assert (process.returncode, printed, model.requests) == (1, "", []) and "--model mock/m1" in told

    on_air.run("-c", "--model", "mock/m1", "Go on")
    assert model.turns() == ["My diagnosis", "ok", "Go on"]


def test_the_terminal_asks_and_no_is_the_default(on_air, model):
    with terminal(on_air, "-c") as screen:
        screen.sees("This session used homelab/m2", "history to mock/m1")
        screen.enter("Go on")
        screen.sees("No, send nothing")
        screen.press(ENTER)
        screen.sees("Go on")
        assert model.requests == []
        screen.press(ENTER)
        screen.sees("No, send nothing")
        screen.press(DOWN + ENTER)
        screen.until(lambda: model.requests)

    assert model.turns() == ["My diagnosis", "ok", "Go on"]


def test_the_checkpoint_takes_each_session_to_its_own_provider_also_after_an_outage(
    pi_on, model, homelab, master
):
    pi = pi_on(master)
    with_homelab(master, model, homelab)
    pi.run("--model", "homelab/m2", "My diagnosis")
    pi.run("The weather")
    model.will(summary("Talked of rain")), homelab.will(refuse(400), summary("Saw the doctor"))

    assert checkpoint(pi)["outcome"] == "ok" and len(master.notices("undistilled")) == 1
    assert checkpoint(pi)["outcome"] == "ok" and master.notices("undistilled") == []
    assert checkpoint(pi)["outcome"] == "idle"

    assert len(model.requests) == 1 and "The weather" in model.heard() and "diagnosis" not in model.heard()
    assert "My diagnosis" in homelab.heard(-1) and homelab.requests[-1]["model"] == "m2"
    assert [master.read(EPISODIC).count(text) for text in ("Talked of rain", "Saw the doctor")] == [1, 1]


def test_a_session_that_the_provider_always_rejects_is_named_and_holds_up_no_other(pi_on, model, master):
    pi = pi_on(master)
    pi.run("A forbidden word")
    rejected = transcripts(master)[0].stem.partition("_")[2]
    for topic in ("rain", "snow"):
        model.will()
        pi.run(f"Talk of {topic}")

        def reply(topic=topic):
            return refuse(400) if "forbidden" in model.heard(-1) else summary(f"Talked of {topic}")

        model.will(*[reply] * 4)

        assert checkpoint(pi)["outcome"] == "ok"

        assert master.read(EPISODIC).count(f"Talked of {topic}") == 1
        assert [each["path"] for each in master.notices("undistilled")] == [rejected]


def test_an_abandoned_session_does_not_go_to_the_master_s_provider(on_air, pi_on, model, master):
    pi = pi_on(master)
    master.git("config", "hive.checkpointAbandoned", "true")
    master.git("config", "hive.abandonedMinutes", "0")

    assert checkpoint(pi)["outcome"] == "idle"

    assert model.requests == [] and "homelab" in master.notices("undistilled")[0]["problem"]


def test_no_warning_outlasts_a_checkpoint_that_failed_and_then_succeeded(pi_on, model, master):
    pi = pi_on(master)
    pi.run("The weather")
    model.will(refuse(400), refuse(400), summary("Talked of rain"))
    for code in (1, 1, 0):
        checkpoint(pi, code=code)

    pi.run("Hello")

    assert "checkpoint" not in pi.told and "failing" not in model.heard(-1)
