"""A program on pi's SDK, such as a chat bridge or a sub-agent, is a pi like any other."""

import subprocess

from tests.memory.sessions import SEMANTIC
from tests.pi.harness import PACKAGE, PI_BIN, TIMEOUT, eventually
from tests.pi.model import bash, say
from tests.pi.test_engine import engines
from tests.pi.test_handoff import transcripts

ONE_SESSION = """
const { session } = await sdk.createAgentSession();
await session.prompt(process.argv[2]);
session.dispose();
"""


def program(pi, text):
    (pi.home / "bot.mjs").write_text(f'import * as sdk from "{PACKAGE}/dist/index.js";\n{text}')
    return [str(PI_BIN / "node"), str(pi.home / "bot.mjs")]


def run(pi, text, *words):
    command = [*program(pi, text), *words]
    subprocess.run(command, cwd=pi.home, env=pi.env, check=True, timeout=TIMEOUT, stdin=subprocess.DEVNULL)


def test_one_that_sends_no_session_start_has_memory_and_travels(pi_on, model, hive, wsl, air):
    air.append(SEMANTIC, "- The kiln is new\n")
    air.sync()

    run(pi_on(wsl), ONE_SESSION, "From the bot")

    assert "The kiln is new" in model.heard(0, "system")
    eventually(lambda: b"From the bot" in hive.everything_pushed() and not engines(wsl))


def test_its_sessions_share_one_engine_and_a_disposed_one_is_not_written_again(pi_on, model, wsl):
    counted = []
    model.will(*[lambda: counted.append(len(engines(wsl))) or say("ok")] * 3)
    sessions = """
    import { rmSync } from "node:fs";
    for (const text of ["One", "Two", "Three"]) {
      const { session } = await sdk.createAgentSession();
      await session.prompt(text);
      const file = session.sessionFile;
      session.dispose();
      rmSync(file);
    }
    await new Promise((done) => setTimeout(done, 1500));
    """

    run(pi_on(wsl), sessions)

    eventually(lambda: not engines(wsl))
    assert counted == [1, 1, 1] and transcripts(wsl) == []


def test_a_private_session_s_sub_agent_stays_home(pi_on, model, hive, wsl):
    pi = pi_on(wsl)
    model.will(bash(" ".join([*program(pi, ONE_SESSION), "quokka"])), say("A marsupial."), say("Done."))

    pi.run("--private", "Ask a helper")
    eventually(lambda: not engines(wsl))
    wsl.sync()

    assert model.turns(1) == ["quokka"] and len(transcripts(wsl)) == 2
    assert b"quokka" not in hive.everything_pushed() and b"marsupial" not in hive.everything_pushed()


def test_a_bridge_takes_in_the_turn_that_another_node_added(pi_on, model, wsl, air):
    on_wsl, on_air = pi_on(wsl), pi_on(air)
    on_wsl.run("One")
    on_air.run("-c", "Two")
    bridge = """
    const sessionManager = sdk.SessionManager.continueRecent(process.cwd());
    const { session } = await sdk.createAgentSession({ sessionManager });
    await session.prompt("Three");
    session.dispose();
    """

    run(on_wsl, bridge)

    assert model.turns() == ["One", "ok", "Two", "ok", "Three"]


def test_it_keeps_its_new_session_whatever_its_own_flags(pi_on, model, wsl):
    pi = pi_on(wsl)
    pi.run("q1")
    printing = """
    const create = async ({ cwd, ...session }) => {
      const services = await sdk.createAgentSessionServices({ cwd });
      const made = await sdk.createAgentSessionFromServices({ services, ...session });
      return { ...made, services, diagnostics: [] };
    };
    const [cwd, agentDir] = [process.cwd(), sdk.getAgentDir()];
    const sessionManager = sdk.SessionManager.create(cwd);
    const runtime = await sdk.createAgentSessionRuntime(create, { cwd, agentDir, sessionManager });
    await sdk.runPrintMode(runtime, { mode: "text", initialMessage: "From the bot" });
    """

    run(pi, printing, "-c", "bot.yml")

    assert model.turns() == ["From the bot"]
    assert "<hive_here>" in model.heard(-1)
