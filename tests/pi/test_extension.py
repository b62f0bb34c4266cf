"""The extension and the skill, in the real pi."""

import json
import re
import socket

import pytest

from tests.memory.sessions import EPISODIC, close, run, subjects
from tests.pi.harness import PACKAGE, SKILL, TIMEOUT
from tests.pi.model import HANG, bash, say


def follow_the_skill(summary, diary, focus):
    """The skill's own close command, filled in as a model would."""
    script = re.search(r"```bash\n(.*?)```", SKILL.read_text(), re.DOTALL)[1]
    script = re.sub(r"What happened, .*", diary, script).replace("One line on what this session did", summary)
    return bash(script.replace("## Active focus\n", f"## Active focus\n{focus}\n"))


def test_after_remember_on_wsl_a_fresh_pi_on_air_already_knows(pi_on, model, wsl, air):
    closing = follow_the_skill("Fixed wsl's $pump", "The gasket had split.", "Order a spare gasket")
    model.will(say("It is the gasket."), closing, say("Saved."))
    pi = pi_on(wsl)
    pi.run("Why does the pump leak?", "/remember mention the gasket")
    assert "Closed: Fixed wsl's $pump" in pi.told
    assert "pi-hive close" in model.heard(1, "user")
    assert "mention the gasket" in model.heard(1, "user")

    model.will(say("Hello."))
    pi_on(air).run("Hello")

    prompt = model.heard(0)
    assert "The gasket had split." in prompt
    assert "Order a spare gasket" in prompt
    session = re.search(r"- [-\d]{10} \d\d:\d\d \| ([-0-9a-f]{36}) \| Fixed wsl's \$pump", prompt)[1]
    assert "user:\nWhy does the pump leak?" in run(air, "show", session).out
    assert set(re.findall(r"[-0-9a-f]{36}", run(air, "recall", "gasket").out)) == {session}


def test_the_master_s_running_pi_knows_what_air_closed_between_two_messages(pi_on, model, master, air):
    with pi_on(master).endless() as send:
        send("Good morning")
        air.append("AGENTS.md", "Answer in French.\n")
        close(air, "s1", "Booked the ferry", working="Pack for Bornholm")
        send("What is new?")

    for news in ("Booked the ferry", "Pack for Bornholm", "Answer in French."):
        assert news not in model.heard(0)
        assert news in model.heard(1)


def test_a_skill_from_wsl_is_offered_in_air_s_very_next_session(pi_on, model, wsl, air):
    wsl.write("skills/ferry/SKILL.md", "---\nname: ferry\ndescription: Books ferries.\n---\nCall them.\n")
    wsl.sync()

    pi_on(air).run("Hello")

    assert model.heard(0).count("Books ferries.") == 1
    assert model.heard(0).count("<name>remember</name>") == 1


def test_a_pi_killed_mid_session_gets_its_transcript_to_air_at_the_next_sync(pi_on, model, wsl, air):
    model.will(say("First answer."), HANG)
    with pi_on(wsl).running("--print", "First question", "Last words") as process:
        process.stdin.close()
        model.wait_for(2, TIMEOUT)

    wsl.sync()
    air.sync()

    assert "Last words" in run(air, "recall", "last", "words").out


def test_with_the_master_silent_pi_answers_from_local_memory_and_says_so(pi_on, model, wsl):
    close(wsl, "s1", "Fixed the pump")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        wsl.git("config", "remote.origin.url", f"git://127.0.0.1:{silent.getsockname()[1]}/pi.git")
        pi_on(wsl).run("Hello")

    assert "Fixed the pump" in model.heard(0)
    assert "may be behind" in model.heard(0)


@pytest.mark.parametrize(
    "script",
    [None, "echo Traceback; exit 1", "echo null", "exec sleep 8"],
    ids=["missing", "crash", "null", "hang"],
)
def test_a_broken_pi_hive_never_stops_pi(pi_on, model, wsl, script):
    pi = pi_on(wsl)
    pi.replace_command(script)
    model.will(say("Still here."))

    assert pi.run("Hello") == "Still here.\n"
    assert "pi-hive did not answer" in model.heard(0)


def test_remember_runs_the_user_s_own_skill_and_shares_what_it_wrote(pi_on, model, wsl, air):
    wsl.write("skills/remember/SKILL.md", "---\nname: remember\ndescription: Mine.\n---\nMy own checklist.\n")
    model.will(bash(f"echo '- 2026-03-02 14:05 | s1 | by hand' >> {wsl.root / EPISODIC}"))

    with pi_on(wsl).endless() as send:
        send("/remember")
        air.sync()

    assert "My own checklist." in model.heard(0, "user")
    assert "by hand" in air.read(EPISODIC)


def test_remember_warns_if_the_model_closes_nothing_or_passes_the_unfilled_template(pi_on, model, wsl):
    close(wsl, "s1", "Fixed the pump", working="Order a gasket")
    model.will(say("Done!"), bash(re.search(r"```bash\n(.*?)```", SKILL.read_text(), re.DOTALL)[1]))

    with pi_on(wsl).endless() as send:
        send("/remember")
        send("/remember")

    assert send.told.count("Nothing was closed") == 2
    assert "Order a gasket" in wsl.read("memory/working-memory.md")


def test_remember_works_with_no_skill_at_all(pi_on, model, wsl):
    model.will(bash('pi-hive close --session-id "$PI_SESSION_ID" --summary bare'))

    pi_on(wsl).run("--no-skills", "/remember")

    assert "pi-hive close --help" in model.heard(0, "user")
    assert any(subject.startswith("session: bare") for subject in subjects(wsl))


def test_upgrading_the_extension_on_one_node_changes_nothing_on_the_others(pi_on, hive, wsl, air):
    pi_on(wsl), pi_on(air)
    hive.converge()
    before = air.read("extensions/pi-hive.ts"), subjects(air)

    wsl.append("extensions/pi-hive.ts", "// a newer version\n")
    wsl.sync()
    air.sync()

    assert (air.read("extensions/pi-hive.ts"), subjects(air)) == before


def test_a_pi_that_is_too_old_answers_and_names_the_version_that_is_needed(pi_on, wsl, tmp_path):
    pi, old = pi_on(wsl), tmp_path / "old"
    old.mkdir()
    (old / "dist").symlink_to(PACKAGE / "dist")
    package = json.loads((PACKAGE / "package.json").read_text())
    (old / "package.json").write_text(json.dumps({**package, "version": "0.85.1"}))
    pi.variables["PI_PACKAGE_DIR"] = str(old)

    assert pi.run("Hello") == "ok\n"
    assert "pi 0.85.1 is too old" in pi.told and "0.87.0 or later" in pi.told
