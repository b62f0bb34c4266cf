"""A conversation that met a secret: whole on its own node, masked on the others."""

import json

from tests.memory.sessions import SEMANTIC
from tests.pi.model import bash, call, say
from tests.pi.test_prompt import extension, skill
from tests.support.keys import made_up

MASK = "[masked by pi-hive"


def with_env_file(pi):
    key = made_up(32)
    (pi.cwd / ".env").write_text(f"STRIPE_SECRET_KEY={key}\nDEBUG=0\n")
    return key


def test_on_its_own_node_it_goes_on_as_it_was_and_keeps_its_prompt_cache(pi_on, model, hive, wsl):
    pi = pi_on(wsl)
    key = with_env_file(pi)
    edit = {"oldText": f"{key}\nDEBUG=0", "newText": f"{key}\nDEBUG=1"}
    model.will(bash("cat .env"), say("Read."), call("edit", path=".env", edits=[edit]), say("Edited."))

    pi.run("Read the settings")
    hive.converge()
    pi.run("-c", "Turn debugging on")

    assert model.shared_beginnings() == [1, 1, 1] and key in model.heard(-1, "tool")
    assert (pi.cwd / ".env").read_text() == f"STRIPE_SECRET_KEY={key}\nDEBUG=1\n"
    assert b"Edited." in hive.everything_pushed() and key.encode() not in hive.everything_pushed()
    assert key not in pi.typed("recall", "STRIPE_SECRET_KEY").stdout


def test_on_another_node_the_model_knows_what_a_mask_is_and_cannot_write_one(pi_on, model, wsl, air):
    on_wsl, on_air = pi_on(wsl), pi_on(air)
    key = with_env_file(on_wsl)
    model.will(bash("cat .env"), say("Read."))
    on_wsl.run("Read the settings")

    def seen():
        return model.heard(0, "tool").strip()

    model.will(
        lambda: call("write", path=".env", content=seen()),
        lambda: call("edit", path=".env", edits=[{"oldText": "DEBUG=0", "newText": seen()}]),
        lambda: bash(f"echo '{seen()}' > .env"),
    )
    on_air.run("-c", "Write them again")

    assert MASK in seen() and key not in model.heard(-1) and "is a mask" in model.heard(0, "system")
    assert model.heard(-1, "tool").count("Read the file again") == 3
    assert key in (on_air.cwd / ".env").read_text()


def test_two_values_of_one_name_in_the_instructions_stay_in_their_places(pi_on, model, wsl):
    pi = pi_on(wsl)
    text = f"## NAS\n- password: {made_up(16)}\n\n## Router\n- password: {made_up(16)}\n"
    wsl.append("AGENTS.md", text)

    pi.run("One")
    pi.run("-c", "Two")

    assert text in model.heard(-1, "system") + "\n" and model.shared_beginnings() == [1]


def test_thinking_is_not_sent_behind_a_beginning_that_has_changed(pi_on, model, wsl, air, tmp_path):
    on_wsl, on_air, seen = pi_on(wsl), pi_on(air), tmp_path / "seen"
    signed = (
        'pi.on("message_end", ({ message }) => message.role === "assistant" ? { message: { ...message, '
        'api: "anthropic-messages", content: [{ type: "thinking", thinking: `Hm${message.content[0].text}`, '
        'thinkingSignature: "s" }, ...message.content] } } : undefined);'
        'pi.on("context_with_system", ({ messages }) => require("fs").appendFileSync('
        f'"{seen}", JSON.stringify(JSON.stringify(messages).match(/Hm\\d/g) ?? []) + "\\n"));'
    )
    for node in (wsl, air):
        node.write("extensions/zzz.ts", extension(signed))
    model.will(*map(say, "1234"))

    on_wsl.run(f"My token is ghp_{made_up(36)}")
    on_air.run("-c", "Two")
    on_wsl.run("-c", "Three", "Four")

    assert MASK in model.heard(1, "user") and MASK not in model.heard(2, "user")
    assert list(map(json.loads, seen.read_text().split())) == [[], [], ["Hm1"], ["Hm1", "Hm3"]]


def test_a_whole_file_is_not_written_over_a_change_that_the_model_never_saw(pi_on, model, wsl, air):
    path = "skills/ferry/SKILL.md"
    wsl.write(path, skill("ferry"))
    file = str(wsl.root / path)
    model.will(call("read", path=file), say("Read."))
    with pi_on(wsl).endless() as send:
        send("Read the skill")
        send.until(lambda: send.footer == "hive: synced")
        air.sync()
        air.append(path, "Buy tickets.\n")
        air.sync()
        model.will(
            call("write", path=file, content=skill("ferry") + "Pack.\n"),
            call("read", path=file),
            call("write", path=file, content=skill("ferry") + "Buy tickets.\nPack.\n"),
        )
        send("Add a step")

    assert "changed on air" in model.heard(1, "tool") and "Read it again" in model.heard(1, "tool")
    assert wsl.read(path).endswith("Buy tickets.\nPack.\n")


def test_the_checkpoint_reads_memory_masked_and_its_reply_keeps_the_value(pi_on, model, master):
    pi, token = pi_on(master), f"ghp_{made_up(36)}"
    master.append(SEMANTIC, f"- The old token is {token}\n")
    pi.run("The old token is void")

    def reply():
        line = next(each for each in model.heard(0).splitlines() if each.startswith("- The old token"))
        return say(
            json.dumps({"summary": "Void", "diary": "It is void.", "working": "Rotate", "retract": line})
        )

    model.will(reply)
    assert pi.from_cron("checkpoint").returncode == 0

    assert token not in model.heard(0) and token not in master.read(SEMANTIC)
