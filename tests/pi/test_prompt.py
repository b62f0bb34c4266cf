"""What reaches the model, beside other extensions and the user's own set-up."""

import json
import secrets

import pytest

from tests.memory.sessions import close
from tests.pi.harness import eventually
from tests.pi.model import bash, call, say

SEMANTIC = "memory/semantic-memory.md"
FACTS = [
    f"- Sensor {number} hangs in bay {number * 7} of the greenhouse, and costs $& 5" for number in range(2000)
]


def extension(hook):
    return f"export default (pi) => {{ {hook} }};\n"


def skill(name):
    return f"---\nname: {name}\ndescription: Looks after the {name}.\n---\nDo it.\n"


@pytest.mark.parametrize("name", ["aaa", "zzz"], ids=["loaded before", "loaded after"])
@pytest.mark.parametrize("prompt", ['event.systemPrompt + " Arr!"', '"Arr!"'], ids=["adds", "replaces"])
def test_the_model_gets_memory_and_another_extension_s_prompt(pi_on, model, wsl, name, prompt):
    hook = f'pi.on("before_agent_start", (event) => ({{ systemPrompt: {prompt} }}));'
    wsl.write(f"extensions/{name}.ts", extension(hook))
    wsl.append(SEMANTIC, "\n".join(FACTS[:100]) + "\n")
    close(wsl, "s1", "Fixed the pump")
    model.will(bash("true"))

    pi_on(wsl).run("Hello")

    for request in (0, 1):
        heard = model.heard(request, "system")
        assert [heard.count(text) for text in ("Arr!", "| Fixed the pump", FACTS[99])] == [1, 1, 1]
        assert ("coding assistant" in heard) == ("event" in prompt)


@pytest.mark.parametrize(
    ("name", "hook"),
    [
        ("zzz", '"before_agent_start", (event) => { event.systemPromptOptions.sections = { own: "Arr!" }; }'),
        (
            "aaa",
            '"context_with_system", ({ messages }) => ({ messages: '
            '[{ role: "system", content: "Arr!", timestamp: 1 }, '
            '...messages.filter((each) => each.role !== "system")] })',
        ),
    ],
    ids=["sections", "system message"],
)
def test_memory_returns_to_a_prompt_that_another_extension_rebuilt(pi_on, model, wsl, name, hook):
    wsl.write(f"extensions/{name}.ts", extension(f"pi.on({hook});"))
    wsl.append(SEMANTIC, f"{FACTS[0]}\n")

    pi_on(wsl).run("Hello", "Again")

    assert [model.heard(each).count(text) for each in (0, 1) for text in ("Arr!", FACTS[0])] == [1] * 4


def test_a_small_change_to_a_large_memory_adds_little_to_the_transcript(pi_on, model, wsl):
    wsl.append(SEMANTIC, "\n".join(FACTS) + "\n")
    with pi_on(wsl).endless() as send:
        send("One")
        (transcript,) = (wsl.root / "sessions").rglob("*.jsonl")
        before = transcript.stat().st_size
        changed = [*FACTS[:3], *FACTS[4:], "- The kiln is new"]
        wsl.write(SEMANTIC, "# Semantic memory\n\n" + "\n".join(changed) + "\n")
        send("Two")

    assert transcript.stat().st_size - before < 10_000
    assert "\n".join(FACTS) in model.heard(0)
    (news,) = model.news()
    assert news.endswith(f"Retracted from hive_semantic:\n{FACTS[3]}\nNew in hive_semantic:\n{changed[-1]}")


def test_a_skill_that_arrives_is_offered_at_the_next_message_unless_it_is_off(pi_on, model, wsl, air):
    pi = pi_on(air)
    off = ["-skills/kiln/SKILL.md", "!loom"]
    air.write("settings.json", json.dumps({**json.loads(air.read("settings.json")), "skills": off}))
    for name in ("kiln", "pond"):
        air.write(f"skills/{name}/SKILL.md", skill(name))

    with pi.endless() as send:
        send("One")
        wsl.sync()
        wsl.delete("skills/pond")
        for name in ("ferry", "loom"):
            wsl.write(f"skills/{name}/SKILL.md", skill(name))
        wsl.sync()
        send("Two")

    names = ("kiln", "pond", "ferry", "loom")
    retracted, new = model.news()[0].split("New in skills")
    texts = (model.heard(0), retracted, new)
    named = [[name for name in names if f"after the {name}" in text] for text in texts]
    assert named == [["pond"], ["pond"], ["ferry"]]


def test_claude_md_beside_agents_md_still_loads(pi_on, model, wsl):
    wsl.write("CLAUDE.md", "Always answer in Danish.\n")
    (wsl.root / "CLAUDE.MD").symlink_to("CLAUDE.md")

    pi_on(wsl).run("Hello")

    assert (
        model.heard(0).count("Always answer in Danish.") == model.heard(0).count("# Agent instructions") == 1
    )


def test_with_no_shell_the_model_recalls_and_reads_a_session_from_wsl(pi_on, model, wsl, air):
    model.will(say("The gasket has split."))
    pi_on(wsl).run("Why does the pump leak?")
    session = next((wsl.root / "sessions").rglob("*.jsonl")).stem.partition("_")[2]
    asked = [
        {"query": "--what about the gasket?", "node": "wsl"},
        {"query": "gasket", "until": "2020-01-01"},
        {"session": session},
        {},
        {"query": "gasket", "since": "soon"},
    ]
    model.will(*(call("recall", **each) for each in asked))

    pi_on(air).run("--tools", "recall", "What broke?")

    found, none, shown, listed, refused = (
        each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"
    )
    assert session in found and session in listed and session not in none
    assert "Why does the pump leak?" in shown and "The gasket has split." in shown
    assert "takes a time" in refused


def test_another_extension_s_recall_tool_keeps_its_name(pi_on, model, wsl):
    tool = (
        '{ name: "recall", label: "r", description: "Theirs", parameters: { type: "object" }, execute() {} }'
    )
    wsl.write("extensions/theirs.ts", extension(f"pi.registerTool({tool});"))

    pi_on(wsl).run("Hello")

    tools = {each["function"]["name"]: each["function"]["description"] for each in model.requests[0]["tools"]}
    assert tools["recall"] == "Theirs"
    assert "hive_recall" in tools


def test_a_key_that_pi_gets_from_a_command_is_masked_and_the_user_is_told(pi_on, model, hive, wsl, tmp_path):
    key = secrets.token_hex(20)
    (tmp_path / "vault").write_text(key)
    pi = pi_on(wsl)
    wsl.write("models.json", model.models_json().replace("mock-key", f"!cat {tmp_path}/vault"))
    model.will(say(f"It is {key}, I believe."))

    with pi.endless() as send:
        send("What is my key?")
        eventually(lambda: b"I believe." in hive.everything_pushed())
        send.until(lambda: "mask" in send.told.lower())

    assert key.encode() not in hive.everything_pushed()
