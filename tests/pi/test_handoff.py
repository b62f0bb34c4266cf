"""A conversation follows its user from node to node, in the real pi."""

import json
import socket

from tests.pi.harness import eventually
from tests.pi.model import bash, say

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def transcripts(node):
    return sorted((node.root / "sessions").rglob("*.jsonl"))


def test_an_answer_reaches_the_remote_while_pi_stays_open_and_after_pi_is_killed(pi_on, model, hive, wsl):
    model.will(say("First answer."), say("Last answer."))
    with pi_on(wsl).endless() as send:
        send("One")
        eventually(lambda: b"First answer." in hive.everything_pushed())
        send("Two")
    eventually(lambda: b"Last answer." in hive.everything_pushed())


def test_answers_never_wait_for_a_sync_and_those_made_meanwhile_share_the_next(pi_on, model, hive, wsl):
    gate, pushes = hive.folder / "gate", hive.folder / "pushes"
    hook = hive.remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    with pi_on(wsl).endless() as send:
        send.request("get_state")
        hook.write_text(f"#!/bin/sh\necho >> {pushes}\nuntil [ -e {gate} ]; do echo >&2; sleep 0.1; done\n")
        hook.chmod(0o755)
        send("Question 0")
        eventually(pushes.exists)
        model.will(say("a"), say("b"), say("Last answer."))
        for number in (1, 2, 3):
            send(f"Question {number}")
        gate.touch()
        eventually(lambda: b"Last answer." in hive.everything_pushed())

    assert pushes.read_text().count("\n") == 2


def test_pi_c_takes_the_newest_turn_from_any_node_but_a_named_session_stays(pi_on, model, wsl, air):
    model.will(*map(say, ("old", "a1", "a2", "a3", "older", "new")))
    pi_on(air).run("Last week")
    (old,) = transcripts(air)
    pi_on(wsl).run("--model", "mock/m2", "q1")

    pi_on(air).run("-c", "q2")
    assert model.turns() == ["q1", "a1", "q2"]
    assert model.requests[-1]["model"] == "m2"

    with pi_on(wsl).endless("-c") as send:
        shown = send.request("get_messages")["data"]["messages"]
        assert "a2" in json.dumps(shown)
        send("q3")
    assert model.turns() == ["q1", "a1", "q2", "a2", "q3"]

    pi_on(air).run("--session", old, "Back to that")
    assert model.turns() == ["Last week", "old", "Back to that"]
    assert len(transcripts(air)) == 2


def test_a_pi_left_open_sees_air_s_turn_and_sends_the_message_and_its_image_once(pi_on, model, wsl, air):
    model.will(*map(say, ("a1", "a2", "a3", "a4")))
    with pi_on(wsl).endless() as send:
        send("q1")
        wsl.sync()
        pi_on(air).run("-c", "q2")
        send("q3", images=[{"type": "image", "data": PIXEL, "mimeType": "image/png"}])
        send("q4")

    assert model.turns(2) == ["q1", "a1", "q2", "a2", "q3"]
    assert model.turns(3) == ["q1", "a1", "q2", "a2", "q3", "a3", "q4"]
    assert json.dumps(model.requests[2]).count("data:image/png") == 1
    assert model.heard(2, "system").count("wsl") == model.heard(0, "system").count("wsl") > 0
    assert model.requests[2]["messages"][:2] == model.requests[0]["messages"]


def test_a_note_that_an_idle_pi_put_on_an_old_turn_does_not_hide_the_new_ones(pi_on, model, wsl, air):
    model.will(*map(say, ("a1", "a2")))
    with pi_on(wsl).endless() as send:
        send("q1")
        wsl.sync()
        pi_on(air).run("-c", "q2")
        send.request("set_session_name", name="Garden")
    wsl.sync()

    pi_on(air).run("-c", "q3")

    assert model.turns() == ["q1", "a1", "q2", "a2", "q3"]


def test_a_silent_remote_is_said_so_and_waited_for_again_when_it_is_back(pi_on, model, wsl, air):
    model.will(*map(say, ("a1", "a2", "a3", "a4")))
    pi = pi_on(wsl)
    pi.run("q1")
    origin = wsl.git("config", "remote.origin.url")

    with socket.create_server(("127.0.0.1", 0)) as silent:
        wsl.git("config", "remote.origin.url", f"git://127.0.0.1:{silent.getsockname()[1]}/pi.git")
        with pi.endless("-c") as send:
            send("q2")
            assert "this conversation may be behind" in send.told
            assert "offline since" in send.footer

            pi_on(air).run("-c", "q3")
            wsl.git("config", "remote.origin.url", origin)
            silent.close()
            send("q4")

            send.until(lambda: send.footer == "hive: synced")
            assert "/tree has the other" in send.told
    assert model.turns() == ["q1", "a1", "q3", "a3", "q4"]

    wsl.go_offline()
    pi.run("-c", "q5")
    assert "this conversation may be behind" in pi.told


def test_a_folder_under_another_home_is_the_same_folder(pi_on, model, wsl, air, tmp_path):
    model.will(*map(say, ("a1", "other")), bash("pwd"), *map(say, ("a2", "a3")))
    on_wsl = pi_on(wsl, tmp_path / "srv/pi", tmp_path / "srv/pi/code/my app")
    on_air = pi_on(air, tmp_path / "me", tmp_path / "me/code/my app")
    on_wsl.run("q1")
    pi_on(wsl, on_wsl.home, on_wsl.home / "old/code/my app").run("Another project")

    done = on_air.typed("continue", "--", "--print", "q2")

    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "a2\n",
        "pi-hive: This conversation moved from wsl to air.\n",
    )
    assert model.turns(2) == ["q1", "a1", "q2"]
    assert model.heard(3, "tool").strip() == str(on_air.cwd)

    on_air.run("-c", "q3")
    on_wsl.run("-c", "q4")
    assert [turn for turn in model.turns() if turn] == ["q1", "a1", "q2", "a2", "q3", "a3", "q4"]


def test_a_session_is_continued_by_its_id_where_its_folder_does_not_exist(pi_on, model, wsl, air, tmp_path):
    model.will(*map(say, ("a1", "a2")))
    on_wsl = pi_on(wsl, cwd=tmp_path / "mnt/disk")
    on_wsl.run("q1")
    on_wsl.cwd.rmdir()
    session = transcripts(wsl)[0].stem.partition("_")[2]

    done = pi_on(air).typed("continue", session, "--", "--no-extensions", "--print", "q2")

    assert (done.returncode, done.stdout) == (0, "a2\n")
    assert f"no folder for {on_wsl.cwd}" in done.stderr
    on_wsl.cwd.mkdir()
    assert on_wsl.typed("continue", session, "--", "--print", "q3").returncode == 0
    assert model.turns() == ["q1", "a1", "q2", "a2", "q3"]


def test_a_session_kept_outside_the_hive_is_named_with_the_remedy(pi_on, wsl, tmp_path):
    with pi_on(wsl).endless("--session-dir", tmp_path / "elsewhere") as send:
        send("Hello")

    assert send.told.count(f"{tmp_path}/elsewhere, outside the hive") == 1
    assert "Remove sessionDir" in send.told
    assert "needs attention" in send.footer
