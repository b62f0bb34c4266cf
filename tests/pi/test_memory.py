"""Load, close and the remember skill, in the real pi."""

import json
import re
import time

from tests.memory.sessions import EPISODIC, SEMANTIC, WORKING, close_here, memory, run
from tests.pi.harness import SKILL
from tests.pi.model import bash, say

SCRIPT = re.search(r"```bash\n(.*?)```", SKILL.read_text(), re.DOTALL)[1]
DISTILLED = say(json.dumps({"summary": "Distilled", "diary": "Words.", "working": "Work"}))


def closing(summary, **texts):
    """The skill's own close script, filled in as a model would."""
    script = re.sub(r"What happened, .*", "It went well.", SCRIPT)
    for name, text in {"working": "Carry on", **texts}.items():
        script = script.replace(f"/{name}\" <<'END'\n", f"/{name}\" <<'END'\n{text}\n")
    return bash(script.replace("One line on what this session did", summary))


def only_session(node):
    (transcript,) = (node.root / "sessions").rglob("*.jsonl")
    return transcript.stem.split("_")[1]


def test_pi_on_wsl_is_told_where_it_is_and_what_air_left_unclosed(pi_on, model, wsl, air):
    air.write("projects/shop/README.md", "A shop.\n")
    pi = pi_on(air)
    pi.run("We decided on Postgres for the shop")
    session = only_session(air)

    model.will()
    pi_on(wsl).run("Hello", "Hello again")

    line = (
        rf'- [-\d]{{10}} \d\d:\d\d \| air \| {pi.home} \| {session} \| "We decided on Postgres for the shop"'
    )
    assert re.search(line, model.heard(0))
    assert re.search(rf"node wsl\. Today is \w+ {time.strftime('%Y')}-.*\n.*: shop\.", model.heard(0))
    assert model.heard(1, "system") == model.heard(0, "system")
    assert '"Hello"' not in model.heard(1)


def test_a_close_keeps_what_air_and_a_second_terminal_wrote_during_its_turn(pi_on, model, wsl, air):
    close_here(air, "s0", working="the old plan")
    pi = pi_on(wsl)

    def close_after_the_others():
        model.will(closing("Second terminal", working="the terminal's thread"))
        pi.run("/remember")
        close_here(air, "s1", working="air's thread")
        wsl.sync()
        return closing("First terminal", working="wsl's thread")

    model.will(close_after_the_others)
    pi.run("/remember")
    air.sync()

    assert air.read(WORKING).count("'s thread") == 3
    assert "the old plan" not in air.read(WORKING)


def test_after_three_ticks_offline_pi_hears_only_since_when(pi_on, model, wsl):
    pi = pi_on(wsl)
    wsl.go_offline()
    for _ in range(3):
        wsl.sync(expect="offline")

    pi.run("Hello")

    assert "offline since" in model.heard(0)
    assert not re.search("TROUBLE|Connection refused|fatal:", model.heard(0))


def test_no_alarm_outlasts_a_remote_that_refused_three_syncs(pi_on, model, hive, wsl):
    hook = hive.remote / "hooks/pre-receive"
    with pi_on(wsl).endless() as send:
        send("Hello")
        send.until(lambda: send.footer == "hive: synced")
        hook.parent.mkdir(exist_ok=True)
        hook.write_text("#!/bin/sh\nexit 1\n")
        hook.chmod(0o755)
        wsl.write("prompts/review.md", "Review it.\n")
        for _ in range(3):
            wsl.sync(expect="rejected")
        assert "TROUBLE" in run(wsl, "load", "--no-sync").out
        hook.unlink()

        send("Hello again")

    assert "TROUBLE" not in model.heard(-1) + send.told


def test_the_unfilled_script_closes_nothing_and_a_filled_one_retracts_a_fact(pi_on, model, wsl, air):
    close_here(wsl, "s0", working="the old plan", semantic="## Shop\n- Postgres is on port 5432")
    before = memory(wsl)

    with pi_on(wsl).endless() as send:
        model.will(bash(SCRIPT))
        send("/remember")
        assert "nothing was closed" in model.heard(1, "tool")
        assert memory(wsl) == before

        old, new = (f"## Shop\n- Postgres is on port {port}" for port in (5432, 6543))
        model.will(closing("Moved Postgres", retract=old, semantic=new))
        send("/remember")

    air.sync()
    assert air.read(SEMANTIC).endswith("## Shop\n\n- Postgres is on port 6543\n")
    assert "Retracted: - Postgres is on port 5432" in model.heard(1, "tool")


def test_a_session_that_the_user_s_own_skill_closed_is_distilled_once(pi_on, model, master):
    script = (
        f'cd {master.root}; echo "- $(date -u "+%F %R") | $PI_SESSION_ID | By hand" >> {EPISODIC}; '
        "git add memory; git commit -m saved; git push"
    )
    master.write("skills/remember/SKILL.md", f"---\nname: remember\ndescription: Mine.\n---\n{script}\n")
    pi = pi_on(master)
    model.will(say("Hi"), bash(script), say("Saved."))
    pi.run("Hello", "/remember")

    assert json.loads(pi.from_cron("checkpoint", "--json").stdout)["outcome"] == "idle"
    assert run(master, "load", "--json").json["sections"]["unclosed"] == ""
    assert "remember skill, skills/remember/SKILL.md, runs git add" in pi.from_cron("doctor").stdout


def test_the_checkpoint_reads_only_the_new_turns_of_a_fork(pi_on, model, master, wsl):
    pi_on(wsl).run("Said on wsl")
    master.sync()
    pi = pi_on(master)
    pi.run("--fork", only_session(master), "Said in the fork")

    model.will(DISTILLED)
    assert pi.from_cron("checkpoint").returncode == 0

    assert "Said in the fork" in model.heard(0)
    assert "Said on wsl" not in model.heard(0)


def test_pi_cannot_apply_a_tidy_until_the_user_has_answered(pi_on, model, wsl):
    close_here(wsl, "s0", semantic="- Use tabs\n- Tabs are used\n- Use uv")
    copies = f"cp {wsl.root / SEMANTIC} before; grep -v 'are used' before > after; "

    def apply():
        code = re.search(r"--apply (\w+)", model.heard(1, "tool"))[1]
        return bash(f"pi-hive tidy before after --apply {code}")

    def ask_the_user():
        assert "Tabs are used" in wsl.read(SEMANTIC)
        return say("May I?")

    model.will(bash(f"{copies}pi-hive tidy before after"), apply, ask_the_user, apply)
    pi_on(wsl).run("Tidy your memory", "Yes")

    assert "has not answered yet" in model.heard(2, "tool")
    assert wsl.read(SEMANTIC).endswith("- Use tabs\n- Use uv\n")
