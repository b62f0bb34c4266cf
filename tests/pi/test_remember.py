"""Saving a fact in a sentence, and what the user and the model are each told."""

import base64
import re

from tests.memory.sessions import SEMANTIC, WORKING, close
from tests.pi.model import bash, call, say
from tests.pi.terminal import DOWN, ENTER, terminal
from tests.pi.test_handoff import transcripts
from tests.pi.test_prompt import extension

PNPM = "- Uses pnpm"


def test_a_fact_is_saved_at_once_reaches_an_open_pi_as_news_and_can_be_retracted(pi_on, model, wsl, air):
    wsl.append(SEMANTIC, "## Tools\n- Uses vim\n\n## Never do\n- Deploy on Fridays\n")
    wsl.sync()
    with pi_on(wsl).endless() as on_wsl, pi_on(air).endless() as on_air:
        on_air("Hello")
        model.will(call("remember", add="Uses pnpm", heading="Tools"), say("Saved."))
        on_wsl("Remember that I use pnpm")
        assert f"- Uses vim\n{PNPM}\n" in wsl.read(SEMANTIC)
        assert len(on_wsl.told.splitlines()) == 1 and "Uses pnpm" in on_wsl.told
        on_wsl("Thanks")
        assert model.news() == []

        on_wsl.until(lambda: on_wsl.footer == "hive: synced")
        model.will(call("remember", retract=PNPM), say("Retracted."))
        on_air("That is no longer true")
        assert PNPM in model.news(0)[-1] and PNPM not in air.read(SEMANTIC)

        on_air.until(lambda: on_air.footer == "hive: synced")
        on_wsl("And now?")
        assert re.search(f"(?s)Retracted.*{PNPM}", model.news()[-1])


def test_in_a_private_session_it_asks_first_with_the_words(pi_on, model, hive, wsl):
    model.will(
        call("remember", add="Has gout"), say("Not saved."), call("remember", add="Likes tea"), say("Saved.")
    )
    with terminal(pi_on(wsl), "--private", "Remember it") as screen:
        screen.sees("every node shares?", "Has gout")
        screen.press(ENTER)
        screen.sees("Not saved.")
        screen.enter("And this")
        screen.sees("every node shares?", "Likes tea")
        screen.press(DOWN + ENTER)
        screen.sees("Saved.")
        screen.until(lambda: b"Likes tea" in hive.everything_pushed())

    assert "gout" not in wsl.read(SEMANTIC) and b"gout" not in hive.everything_pushed()


def test_another_extension_s_remember_tool_keeps_its_name(pi_on, model, wsl):
    own = 'pi.registerTool({ name: "remember", description: "", parameters: {}, execute() {} });'
    wsl.write("extensions/zzz.ts", extension(own))
    model.will(call("hive_remember", add="Uses pnpm"))

    pi_on(wsl).run("Remember that I use pnpm")

    assert PNPM in wsl.read(SEMANTIC)


def test_a_transcript_and_its_export_hold_neither_memory_nor_news(pi_on, model, wsl, air):
    pi = pi_on(wsl)
    close(wsl, "s0", "Fixed the pump", working="Pack for Bornholm", semantic="- The kiln is new")
    pi.run("One")
    air.sync()
    close(air, "s1", "Booked the ferry", semantic="- The loom is old")
    pi.run("-c", "Two")
    [transcript] = transcripts(wsl)

    pi.typed("--export", transcript, "page.html", program="pi")

    page = (pi.cwd / "page.html").read_text()
    exported = base64.b64decode(re.search(r'id="session-data"[^>]*>([^<]*)', page)[1]).decode()
    assert "Two" in exported
    for text in ("pump", "Bornholm", "kiln", "ferry", "loom"):
        assert text in model.heard(-1) and text not in transcript.read_text() + exported


def test_its_own_close_is_no_news_and_the_user_sees_what_it_dropped(pi_on, model, wsl):
    close(wsl, "s0", "Planned", working="\n".join(f"- Open item {number}" for number in range(25)))
    lazy = 'echo "- Open item 0" | pi-hive close --session-id "$PI_SESSION_ID" --summary Lazy --working -'
    model.will(say("Hello."), bash(lazy), say("Closed."))
    with pi_on(wsl).endless() as send:
        send("Hi")
        send("/remember")
        send("And now?")

    assert "Open item 24" not in wsl.read(WORKING) and "(24)" in send.told and "Open item 24" in send.told
    assert model.news() == []


def test_the_model_gets_the_trouble_and_only_the_user_the_remedy(pi_on, model, wsl, air):
    for node in (air, wsl):
        node.write("prompts/plan.md", f"As {node.name} has it\n")
        node.sync()
    with pi_on(wsl).endless() as send:
        send("Hi")

    assert "prompts/plan.md has an open conflict" in model.heard() and "pi-hive resolve" not in model.heard()
    assert "pi-hive resolve" in send.told and "Tell the user" not in send.told
    assert not re.search("[^<]/hive", model.heard())


def test_words_that_are_no_close_and_no_search_do_what_the_user_meant(pi_on, model, wsl, air):
    with pi_on(wsl).endless() as send:
        send("Hi")
        air.write("prompts/review.md", "Review it.\n")
        air.sync()
        wsl.append(SEMANTIC, "- The kiln is new\n")
        for typed in ("/remember load", "/hive help", "/hive forget a secret", "/review"):
            send(typed)
        assert len(model.requests) == 1
        send("And now?")

    assert "The kiln is new" in model.heard(-1, "system")
    for words in ("/hive status", "pi-hive forget --session", "on the master", "/reload"):
        assert words in send.told
    assert "a secret" not in send.told
