"""The functions of undocumented.ts, each of which fails by name when pi changes what it leans on."""

import json

from tests.pi.harness import CHECKOUT
from tests.pi.test_prompt import skill

PROBE = """
import {{ writeFileSync }} from "node:fs";
import * as it from "{checkout}/roles/node/files/extension/undocumented.ts";
export default (pi) => pi.registerCommand("probe", {{ handler: async (_, ctx) => {{
  const [manager, found] = [ctx.sessionManager, {{}}];
  const [file, first] = [manager.getSessionFile(), manager.getEntries()[0].id];
  const attempt = async (name, work) => (found[name] = await work().catch(String));
  await attempt("piFlags", async () => it.piFlags().continue);
  await attempt("switchedOn", async () =>
    (await it.switchedOn("{root}")).skills.map((path) => path.split("/").at(-2)).sort());
  await attempt("onCredentials", () => new Promise((heard) => {{
    it.onCredentials(({{ apiKey }}) => heard(apiKey));
    pi.on("agent_settled", () => heard("nothing"));
    pi.sendUserMessage("Hello");
  }}));
  await ctx.waitForIdle();
  await attempt("rereadInPlace", async () =>
    (it.rereadInPlace(ctx, file, first), manager.getLeafId() === first));
  await attempt("isDisposed", async () => it.isDisposed(ctx));
  await attempt("steerOpening", () => new Promise((opened) => {{
    it.steerOpening(file, "/", first);
    const withSession = async (next) =>
      opened([next.cwd, !next.sessionManager.getBranch().some((e) => e.message)]);
    ctx.switchSession(file, {{ withSession }});
  }}));
  writeFileSync("found.json", JSON.stringify(found));
}} }});
"""
EXPECTED = {
    "piFlags": True,
    "switchedOn": ["pond", "remember"],
    "onCredentials": "mock-key",
    "rereadInPlace": True,
    "isDisposed": False,
    "steerOpening": ["/", True],
}


def test_pi_still_does_what_it_does_not_document(pi_on, wsl):
    pi = pi_on(wsl)
    wsl.write("settings.json", json.dumps({**json.loads(wsl.read("settings.json")), "skills": ["!kiln"]}))
    for name in ("kiln", "pond"):
        wsl.write(f"skills/{name}/SKILL.md", skill(name))
    (pi.home / "probe.ts").write_text(PROBE.format(checkout=CHECKOUT, root=wsl.root))

    pi.run("-ne", "q1")
    pi.run("-ne", "-e", "probe.ts", "-c", "/probe")

    assert json.loads((pi.home / "found.json").read_text()) == EXPECTED


def test_a_key_s_command_runs_once_an_answer_and_the_key_that_was_sent_is_masked(pi_on, model, hive, wsl):
    pi = pi_on(wsl)
    mint = f"!od -An -N20 -tx1 /dev/urandom | tr -dc a-f0-9 | xargs | tee -a {pi.home}/minted"
    wsl.write("models.json", model.models_json().replace("mock-key", mint))
    model.will(lambda: {"text": f"I got {model.headers[-1]['authorization'].split()[1]}, I believe."})

    pi.run("What is my key?")

    (key,) = (pi.home / "minted").read_text().split()
    assert b"I believe." in hive.everything_pushed()
    assert key.encode() not in hive.everything_pushed()
