"""A move harms nothing in pi, and the user is told what they must know."""

import json
import shutil

import pytest

from tests.pi.harness import PACKAGE, eventually
from tests.pi.model import HANG, bash, say
from tests.pi.terminal import terminal
from tests.pi.test_handoff import transcripts
from tests.pi.test_prompt import extension

SHOUT = 'pi.on("input", ({ text }) => ({ action: "transform", text: text + "!" }));'
ASK = (
    'pi.registerCommand("ask", { handler: async (_, ctx) => { pi.sendUserMessage("Asked");'
    'await new Promise((done) => pi.on("agent_settled", done)); ctx.ui.notify("Heard it"); } });'
)


def with_plan_mode(node, name):
    shutil.copytree(PACKAGE / "examples/extensions/plan-mode", node.root / "extensions" / name)


@pytest.mark.parametrize("name", ["my-plan-mode", "zzz-plan-mode"], ids=["loaded before", "loaded after"])
def test_plan_mode_follows_to_another_home_and_back_in_the_terminal(
    pi_on, model, hive, wsl, air, tmp_path, name
):
    on_wsl = pi_on(wsl, tmp_path / "root", tmp_path / "root/app")
    on_air = pi_on(air, tmp_path / "me", tmp_path / "me/app")
    with_plan_mode(wsl, name)
    wsl.sync(), air.sync()
    model.will(say("Planned."), bash("touch one"), say("Blocked."), bash("touch two"), say("Touched."))

    with terminal(on_wsl) as first:
        first.sees("hive: synced")
        first.enter("/plan")
        first.sees("Plan mode enabled")
        first.enter("Plan it")
        first.sees("Planned.", "hive: synced")
        first.until(lambda: b"Planned." in hive.everything_pushed())
        with terminal(on_air, "-c") as second:
            second.sees("Planned.", "Continuing the session that began on wsl")
            second.enter("Do it")
            second.sees("Blocked.")
            second.enter("/plan")
            second.sees("Plan mode disabled")
            second.until(lambda: b'"enabled":false' in hive.everything_pushed())
        first.enter("Do it now")
        first.sees("Blocked.", "Touched.")

    assert (list(on_air.cwd.iterdir()), list(on_wsl.cwd.iterdir())) == ([], [on_wsl.cwd / "two"])
    assert model.turns().count("Do it now") == 1
    assert len(transcripts(air)) == 1


def test_the_provider_s_cache_key_is_the_real_session_s_id(pi_on, model, wsl, air, tmp_path):
    on_air = pi_on(air, tmp_path / "me")
    providers = json.loads(model.models_json())
    providers["providers"]["mock"]["compat"] = {"sendSessionAffinityHeaders": True}
    air.write("models.json", json.dumps(providers))
    pi_on(wsl).run("q1")

    on_air.run("-c", "q2")

    assert transcripts(air)[0].stem.partition("_")[2] in model.headers[-1].values()
    assert "Continuing the session that began on wsl" in on_air.told


def test_other_extensions_change_a_message_once_and_hear_the_answer_to_their_own(pi_on, model, wsl, air):
    wsl.write("extensions/aaa.ts", extension(SHOUT + ASK))
    wsl.sync(), air.sync()
    with pi_on(wsl).endless() as send:
        send("q1")
        wsl.sync()
        pi_on(air).run("-c", "q2")
        send.request("set_model", provider="mock", modelId="m2")
        send("q3")
        assert model.requests[-1]["model"] == "m2"
        wsl.sync()
        pi_on(air).run("-c", "q4")
        send("/ask")

    assert model.turns()[::2] == ["q1!", "q2!", "q3!", "q4!", "Asked!"]
    assert "Heard it" in send.told


@pytest.mark.parametrize("command", ["git reset --hard", "git stash -u", "git rm -rf ../../sessions"])
def test_git_in_a_project_without_a_repo_of_its_own_costs_the_transcript_nothing(pi_on, model, wsl, command):
    wsl.write("projects/shop/README.md", "A shop.\n")
    pi = pi_on(wsl, cwd=wsl.root / "projects/shop")
    pi.run("q1")
    model.will(bash(f"git config user.name me; git config user.email me@wsl; {command}"), say("a2"))

    pi.run("-c", "q2")
    pi.run("-c", "q3")

    assert [turn for turn in model.turns() if turn] == ["q1", "ok", "q2", "a2", "q3"]


def test_a_long_turn_travels_while_it_runs_under_a_true_footer(pi_on, model, hive, wsl):
    model.will(bash("echo $((6 * 7))-so-far"), HANG)
    with pi_on(wsl).endless() as send:
        send.request("prompt", "tool_execution_end", message="A long job")
        assert send.footer == "hive: syncing"
        eventually(lambda: b"42-so-far" in hive.everything_pushed())


def test_both_nodes_are_told_once_of_a_turn_that_air_added_while_wsl_answered(pi_on, model, hive, wsl, air):
    on_air = pi_on(air)

    def air_cuts_in():
        wsl.sync()
        on_air.run("-c", "Use Postgres, not SQLite")
        return say("Built on SQLite.")

    model.will(say("a1"), air_cuts_in)
    with pi_on(wsl).endless() as send:
        send("q1")
        send("Build it")
        send.until(lambda: '/tree has the other: "Use Postgres, not SQLite"' in send.told)

    on_air.run("-c", "And?")
    assert '/tree has the other: "Use Postgres, not SQLite"' in on_air.told
    assert "Use Postgres" in model.heard(-1) and model.turns()[-2:] == ["Built on SQLite.", "And?"]
    on_air.run("-c", "And then?")
    assert on_air.told == ""


def test_a_program_s_session_on_the_master_is_joined_only_by_choice(pi_on, model, master, air):
    pi_on(master).run("-c", "From the chat")
    air.sync()
    on_air = pi_on(air)

    on_air.run("-c", "From the laptop")
    assert model.turns() == ["From the laptop"]

    pi_on(master).run("-c", "Chat again")
    assert model.turns() == ["From the chat", "ok", "Chat again"]

    chat = transcripts(master)[0].stem.partition("_")[2]
    assert on_air.typed("continue", chat, "--", "--print", "By choice").returncode == 0
    assert model.turns() == ["From the chat", "ok", "Chat again", "ok", "By choice"]
