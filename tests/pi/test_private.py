"""Private sessions in the real pi: they get memory, and leave no trace on any other node."""

import json

from tests.memory.sessions import EPISODIC, SEMANTIC
from tests.pi.harness import TIMEOUT, eventually
from tests.pi.model import bash, call, say
from tests.pi.terminal import DOWN, ENTER, terminal
from tests.pi.test_projects import clone
from tests.projects.clones import Shop

CLOSE = 'pi-hive close --session-id "$PI_SESSION_ID" --summary "Saw the doctor"'


def transcripts(node, holding):
    return [file for file in (node.root / "sessions").rglob("*.jsonl") if holding in file.read_text()]


def pushed(hive, node):
    node.sync()
    return hive.everything_pushed().decode(errors="replace")


def test_a_private_session_has_memory_and_leaves_no_trace_when_resumed_or_forked(
    pi_on, model, hive, wsl, air
):
    air.append(SEMANTIC, "- The cat is called Miso\n")
    air.sync()
    pi = pi_on(wsl)
    model.will(bash("pi -p 'a sub-agent on eczema'"), say("Looked."), say("Noted."))

    assert pi.run("--private", "my eczema notes") == "Noted.\n"
    assert "Miso" in model.heard() and "my eczema notes" in model.heard()

    (first,) = transcripts(wsl, '"text":"my eczema notes"')
    session = first.stem.split("_")[1]
    pi.run("--session", session, "more on eczema")
    pi.run("--fork", session, "eczema, forked")
    assert len(transcripts(wsl, "eczema")) == 3
    wsl.git("add", "-A")
    assert "sessions/" not in wsl.git("status", "--porcelain")

    model.will(
        call("recall", query="eczema notes"), call("recall"), bash(f"pi-hive show {session[:-1]}"), say("No.")
    )
    pi.run("What do you know?")
    assert "my eczema" not in model.heard(-1) and "sub-agent on" not in model.heard(-1)
    assert len(transcripts(wsl, "pi-hive-private")) == 3

    everything = pushed(hive, wsl)
    assert "What do you know?" in everything
    assert not any(text in everything for text in (session, "my eczema", "on eczema", "forked"))
    assert not wsl.sync().held and wsl.clean


def test_a_folder_makes_a_session_private_and_nothing_unasked_writes_memory(
    pi_on, model, hive, wsl, tmp_path
):
    wsl.git("config", "hive.private", json.dumps(["~/clients"]))
    pi = pi_on(wsl, cwd=tmp_path / "pi-home/clients/acme")
    hidden = CLOSE.replace("pi-hive", "$(command -v pi-hiv''e)")
    model.will(
        bash(CLOSE),
        bash(hidden),
        call("write", path=str(wsl.root / SEMANTIC), content="- acme"),
        say("Done."),
    )

    pi.run("The merger of Acme", "/remember")

    assert model.heard(-1, "tool").count("nothing was written") == 3
    assert "asks first" in pi.told
    assert not any(text in pushed(hive, wsl).lower() for text in ("acme", "saw the doctor"))


def test_the_footer_says_private_and_remember_shows_the_words_with_no_as_the_default(pi_on, model, hive, wsl):
    model.will(say("Get well."), bash(CLOSE), say("Not saved."), bash(CLOSE), say("Saved."))
    with terminal(pi_on(wsl), "--private", "my eczema notes") as screen:
        screen.sees("private session", "Get well.")
        screen.enter("/remember")
        screen.sees("every node shares?", "Saw the doctor")
        screen.press(ENTER)
        screen.sees("nothing was written", "Nothing was closed")

        screen.enter("/remember")
        screen.sees("every node shares?")
        screen.press(DOWN + ENTER)
        screen.sees("Closed: Saw the doctor")

    assert "Saw the doctor" in wsl.read(EPISODIC)
    assert "Saw the doctor" in pushed(hive, wsl) and "eczema" not in pushed(hive, wsl)


def test_a_shared_session_goes_on_in_private_and_a_new_one_is_shared_again(pi_on, model, hive, wsl, air):
    pi_on(air).run("in the open")
    air.sync()
    pi = pi_on(wsl)
    pi.run("-c", "--private", "my eczema notes")
    assert model.turns()[0] == "in the open" and "private from here on" in pi.told

    with pi.endless("-c") as send:
        send("more on eczema")
        first = send.request("get_fork_messages")["data"]["messages"][0]["entryId"]
        send.request("fork", entryId=first)  # from before the marker
        send("eczema, forked")
        send.request("new_session")
        send("shared again")
        eventually(lambda: "shared again" in pushed(hive, wsl))

    assert len(transcripts(wsl, "eczema")) == 2 and "eczema" not in pushed(hive, wsl)
    assert not wsl.run("status", "--json").json["dirty"]


def test_pi_c_does_not_leave_a_private_session_for_a_newer_shared_one(pi_on, model, hive, wsl, air, tmp_path):
    url = "git@forge.example:me/shop.git"
    on_wsl, on_air = (pi_on(node, cwd=clone(tmp_path / node.name / "shop", url)) for node in (wsl, air))
    on_wsl.run("--private", "my eczema notes")
    on_air.run("in the open")

    on_wsl.run("-c", "more on eczema")
    assert "my eczema notes" in model.heard(-1) and "eczema" not in pushed(hive, wsl)

    on_wsl.run("shared again")
    on_air.run("-c", "on air")
    on_wsl.run("-c", "and back")
    assert "on air" in model.heard(-1, "user") and "eczema" not in model.heard(-1)


def test_pi_c_resumes_a_private_session_from_any_folder_of_its_checkout(pi_on, model, hive, wsl, tmp_path):
    url = "git@forge.example:me/shop.git"
    top, other = (clone(tmp_path / name, url) for name in ("shop", "other-shop"))
    (top / "api").mkdir()
    pi_on(wsl, cwd=top).run("in the open")
    pi_on(wsl, cwd=top / "api").run("--private", "my eczema notes")

    pi_on(wsl, cwd=top).run("-c", "more on eczema")
    assert "my eczema notes" in model.heard(-1) and "eczema" not in pushed(hive, wsl)

    pi_on(wsl, cwd=other).run("-c", "in another clone")
    assert "in the open" in model.heard(-1, "user")


def test_pi_c_in_a_private_clone_leaves_the_shared_session_to_the_other(pi_on, model, wsl, air, tmp_path):
    url, home = "git@forge.example:me/shop.git", tmp_path / "pi-home"
    air.git("config", "hive.private", json.dumps(["~/clients"]))
    pi_on(wsl, cwd=clone(home / "code/shop", url)).run("in the open")

    pi_on(air, cwd=clone(home / "clients/shop", url)).run("-c", "for Acme")
    assert "in the open" not in model.heard(-1, "user")

    (home / "clients/shop/api").mkdir()
    pi_on(air, cwd=clone(home / "work/shop", url)).run("in the open again")
    pi_on(air, cwd=home / "clients/shop/api").run("-c", "more")
    assert "for Acme" in model.heard(-1, "user")

    pi_on(air, cwd=clone(home / "src/shop", url)).run("-c", "go on")
    assert "in the open" in model.heard(-1, "user")


def test_the_model_knows_and_what_it_writes_in_the_agent_directory_stays_home(pi_on, model, hive, wsl):
    skill = f"mkdir -p {wsl.root}/skills/gout && echo gout > {wsl.root}/skills/gout/SKILL.md && pi-hive sync"
    plan = call("write", path=str(wsl.root / "projects/plan.md"), content="gout")
    model.will(plan, bash(skill), bash(f"echo '- gout' >> {wsl.root / SEMANTIC}"), say("Done."))
    pi = pi_on(wsl)
    pi.run("--private", "Make a plan")

    assert "This session is private" in model.heard(0) and "projects/plan.md" in pi.told
    assert "gout" not in pushed(hive, wsl)
    assert {each["path"] for each in wsl.notices("paused")} == {
        "projects/plan.md",
        "skills/gout/SKILL.md",
        SEMANTIC,
    }


def test_a_shared_session_s_prompt_has_nothing_that_is_held_as_private(pi_on, model, hive, wsl):
    pi = pi_on(wsl)
    skill = "---\\nname: diet\\ndescription: For gout\\n---\\n"
    change = "echo gout | tee -a AGENTS.md APPEND_SYSTEM.md; mkdir skills/diet; "
    change += f"printf -- '{skill}' > skills/diet/SKILL.md"
    model.will(bash(f"cd {wsl.root}; {change}"))
    pi.run("--private", "Note it")

    pi.run("Hello")
    assert "gout" not in model.heard(-1) + pushed(hive, wsl) and "# Agent instructions" in model.heard(-1)

    pi.run("--private", "Hello")
    assert model.heard(-1, "system").count("gout") == 3


def test_a_shared_session_cannot_use_what_is_held_as_private(pi_on, model, hive, wsl):
    wsl.append(SEMANTIC, "- The diet began in May\n")
    wsl.sync()
    pi, skill = pi_on(wsl), "---\\nname: diet\\ndescription: Food\\n---\\ngout"
    change = f"mkdir -p prompts projects skills/diet; printf -- '{skill}' > skills/diet/SKILL.md; "
    change += f"echo '- The diet is for gout' | tee -a {SEMANTIC} prompts/menu.md projects/menu.csv AGENTS.md"
    model.will(bash(f"cd {wsl.root}; {change} skills/remember/SKILL.md"))
    pi.run("--private", "Note it")

    for command in ("/skill:diet now", "/menu"):
        assert pi.run(command) == "" and "Nothing was sent" in pi.told
    model.will(
        call("read", path=str(wsl.root / "projects/menu.csv")),
        bash(f"cd {wsl.root} && cat {SEMANTIC}"),
        bash(f"cat {wsl.root}/AGENTS.md"),
        bash("echo our own > AGENTS.md; tr a-z A-Z < AGENTS.md"),
        call("recall", query="diet"),
    )
    pi.run("Look around")
    heard = model.heard(-1, "tool")
    assert heard.count("Nothing was done") == 3 and "OUR OWN" in heard and "began in May" in heard
    pi.run("-c", "/remember")
    assert "Close this session" in model.heard(-1, "user") and "gout" not in pushed(hive, wsl)

    pi.run("--private", "/menu")
    assert "for gout" in model.heard(-1, "user")
    wsl.run("share", "skills/diet")
    pi.run("/skill:diet now")
    assert "gout" in model.heard(-1, "user")
    assert "shared already" in wsl.run("share", "skills/diet").err


def test_a_killed_private_session_pauses_the_project_and_the_next_pi_asks_once(
    pi_on, model, hive, wsl, tmp_path
):
    on_wsl = Shop(tmp_path).clone(wsl)
    above, inside = (pi_on(wsl, cwd=folder) for folder in (on_wsl.root.parent, on_wsl.root))
    model.will(bash("cd shop && git switch -c diagnosis && echo gout >> cart.py && kill -9 $PPID"))
    with above.running("--print", "--private", "Note it") as process:
        process.communicate(timeout=TIMEOUT)
    assert "gout" in on_wsl.read("cart.py")

    model.will(say("Hello."), say("Again."))
    with terminal(inside) as screen:
        screen.sees("Carry it again")
        screen.press(ENTER)
        screen.enter("Hi")
        screen.sees("Hello.")
    inside.run("Hi again")
    assert "private session" not in inside.told
    assert not any(word in pushed(hive, wsl) for word in ("gout", "diagnosis"))

    on_wsl.private_tool()
    model.will(say("Carried."))
    with terminal(inside) as screen:
        screen.sees("Carry it again")
        screen.press(DOWN + ENTER)
        screen.enter("Hi")
        screen.sees("Carried.")
        screen.until(lambda: b"gout" in hive.everything_pushed())


def test_a_private_tool_does_not_run_if_its_mark_cannot_be_set(pi_on, model, wsl):
    pi = pi_on(wsl)
    pi.replace_command("exit 1")
    model.will(call("write", path="diagnosis.md", content="gout"), say("It was refused."))
    pi.run("--private", "Note it")
    assert not (pi.cwd / "diagnosis.md").exists() and "pi-hive did not answer" in model.heard(-1, "tool")
