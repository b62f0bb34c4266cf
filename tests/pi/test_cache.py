"""Each request begins with the one before it, and the model still learns the news."""

import json

import pytest

from tests.memory.sessions import SEMANTIC, close, close_here
from tests.pi.harness import eventually
from tests.pi.model import say
from tests.pi.test_prompt import FACTS, extension, skill
from tests.support.forgetting import forget_text, traces_anywhere
from tests.support.forgetting_model import no_grace

OWN_PROMPT = 'pi.on("before_agent_start", (event) => ({ systemPrompt: event.systemPrompt + " Arr!" }));'
RELOAD = 'pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });'


def stir(air):
    """All that air can change about wsl's prompt."""
    air.sync()
    air.write(SEMANTIC, air.read(SEMANTIC).replace("- Deploy on Fridays\n", "- Feed the cat\n"))
    air.append("AGENTS.md", "Answer in French.\n")
    air.write("APPEND_SYSTEM.md", "Be brief.\n")
    air.write("skills/ferry/SKILL.md", skill("ferry"))
    air.write("projects/shop/README.md", "A shop.\n")
    close(air, "s1", "Booked the ferry", working="Pack for Bornholm", diary="The sea was calm.")


@pytest.mark.parametrize(
    ("name", "bridge", "hook"),
    [("m1", False, ""), ("m3", True, ""), ("m1", True, OWN_PROMPT)],
    ids=["left open", "a process a message", "beside another prompt"],
)
def test_news_is_appended_once(pi_on, model, wsl, air, name, bridge, hook):
    pi = pi_on(wsl)
    wsl.write("extensions/aaa.ts", extension(hook))
    wsl.append(SEMANTIC, "\n".join(FACTS[:60]) + "\n\nNever do:\n- Deploy on Fridays\n")
    steps = (lambda: None, lambda: stir(air), wsl.go_offline, wsl.go_online)
    if bridge:
        for step in steps:
            step()
            pi.run("-c", "--model", f"mock/{name}", "Hello")
    else:
        with pi.endless("--model", f"mock/{name}") as send:
            for step in steps:
                step()
                send("Hello")

    assert model.shared_beginnings() == [1, 1, 1]
    *_, changes, offline, online = model.news()
    assert "Retracted from hive_semantic, under never do:\n- Deploy on Fridays" in changes
    assert "New in hive_semantic, under never do:\n- Feed the cat" in changes
    for news in ("French", "Be brief", "after the ferry", "shop", "Booked", "Bornholm", "sea was calm"):
        assert (model.heard(0).count(news), model.heard(-1).count(news)) == (0, 1), news
    assert FACTS[0] not in changes
    assert "may be behind" in offline and "may be behind" not in online


def test_a_compaction_and_a_reload_start_from_current_memory_without_the_old_news(pi_on, model, wsl, hive):
    pi = pi_on(wsl)
    settings = {**json.loads(wsl.read("settings.json")), "compaction": {"keepRecentTokens": 1}}
    wsl.write("settings.json", json.dumps(settings))
    wsl.write("extensions/again.ts", extension(RELOAD))

    with pi.endless() as send:
        send("One")
        for fact, restart in (("- The kiln is new", "compact"), ("- The loom is old", "reload")):
            wsl.append(SEMANTIC, f"{fact}\n")
            send("Two")
            assert fact in model.news()[-1]
            if restart == "compact":
                model.will(say("The summary of it."), say("The summary of it."))
                send.request("compact")
                eventually(lambda: b"The summary of it." in hive.everything_pushed())
            else:
                send("/again")
            send("Three")
            assert fact in model.heard(-1, "system")
            assert model.news() == []


def test_an_open_pi_lets_go_of_what_was_forgotten_in_its_memory_and_its_news(pi_on, model, hive, master, wsl):
    close_here(wsl, "s0", semantic="- The door code is 7741-z")
    with pi_on(wsl).endless() as send:
        send("One")
        wsl.append(SEMANTIC, "- The shed has 7741-z too\n")
        send("Two")
        send.until(lambda: send.footer == "hive: synced")
        assert model.heard(-1).count("7741-z") == 2
        with no_grace:
            forget_text(master, "7741-z")
        send("Three")
        send.until(lambda: send.footer == "hive: synced")

    assert model.turns() == ["One", "ok", "Two", "ok", "Three"]
    assert "7741-z" not in model.heard(-1)
    with no_grace:
        hive.converge()
    assert traces_anywhere(hive, "7741-z") == {}
