"""Which sessions count as abandoned, and what happens when the model or the user comes in between."""

import json

import pytest
from pi_hive.errors import HiveError
from pi_hive.memory import activity
from pi_hive.memory.checkpoint import checkpoint
from pi_hive.sessions import headless

from tests.memory.sessions import EPISODIC, close_here, fork, hive_of, new_activity, talk, user

LATER = "2026-03-03T09:00:00.000Z"
REPLY = json.dumps({"summary": "Distilled", "diary": "It happened."})


def abandoned(node):
    node.sync()
    found = activity.abandoned(hive_of(node), 0)
    return {each.session: [said.text for said in each.activity.passages] for each in found}


def test_only_what_no_close_covers_is_abandoned(master, wsl):
    talk(wsl, "reopened", user("before the close"))
    close_here(wsl, "reopened")
    talk(wsl, "reopened", user("in the same minute"))
    fork(wsl, "reopened", "forked", LATER)
    talk(wsl, "forked", user("the fork's own", LATER))
    fork(wsl, "reopened", "unused", LATER)
    wsl.sync()

    assert abandoned(master) == {"reopened": ["in the same minute"], "forked": ["the fork's own"]}
    master.git("config", "hive.private", "/root")
    assert abandoned(master) == {}


@pytest.fixture
def asks(master, monkeypatch):
    """Scripts the model with a function of its prompt."""
    master.git("config", "hive.checkpointAbandoned", "true")
    return lambda model: monkeypatch.setattr(headless, "ask", lambda _hive, prompt, *_: model(prompt))


def test_one_session_that_the_model_fails_on_keeps_back_no_other(master, wsl, asks):
    def model(prompt):
        if "refused" in prompt:
            raise HiveError("no")
        return REPLY

    talk(wsl, "first", user("refused"))
    talk(wsl, "second", user("fine", LATER))
    wsl.sync()
    asks(model)

    result = checkpoint(hive_of(master))

    assert (result.outcome, result.sessions) == ("ok", ("second",))
    assert [each["path"] for each in master.notices("undistilled")] == ["first"]
    assert list(abandoned(master)) == ["first"]
    wsl.sync()
    assert list(new_activity(wsl)) == ["first"]  # for wsl's own checkpoint


def test_a_session_that_goes_on_while_the_model_writes_is_not_closed(master, wsl, asks):
    def model(_):
        talk(wsl, "s1", user("back again", LATER))
        wsl.sync()
        master.sync()
        return REPLY

    talk(wsl, "s1", user("hello"))
    wsl.sync()
    asks(model)

    checkpoint(hive_of(master))

    assert "Distilled" not in master.read(EPISODIC)
    assert abandoned(master) == {"s1": ["hello", "back again"]}
