"""MCP servers and providers follow the user entry by entry, and their keys stay where they are."""

import json
import random
import uuid

import pytest
from pi_hive.settings import entries_file
from pi_hive.settings.entries import STAND_IN

from tests.support.keys import made_up

SECTIONS = {"mcp.json": "mcpServers", "models.json": "providers"}
NOTES = {"command": "sh", "args": ["notes.sh"]}


def provider(**fields):
    return {
        "baseUrl": "https://lab.example/v1",
        "api": "openai-completions",
        "models": [{"id": "m"}],
    } | fields


def read(node, file="mcp.json"):
    return json.loads(node.read(file))[SECTIONS[file]] if node.has(file) else {}


def put(node, file="mcp.json", **entries):
    merged = {name: entry for name, entry in (read(node, file) | entries).items() if entry is not None}
    node.write(file, json.dumps({SECTIONS[file]: merged}))


def said(node):
    return node.run("settings").out


def state(node):
    return b"".join(path.read_bytes() for path in (node.root / ".git/pi-hive").rglob("*") if path.is_file())


def test_entries_from_two_nodes_merge_and_a_removal_follows(hive, wsl, air):
    exposure = {"get_*": "direct", "*": "hidden"}
    put(wsl, notes=NOTES | {"toolExposure": exposure})
    put(air, docs={"url": "https://docs.example/mcp"})
    put(wsl, "models.json", lab=provider(apiKey="none"))
    hive.converge()
    assert read(wsl) == read(air) and set(read(air)) == {"notes", "docs"}
    assert list(read(air)["notes"]["toolExposure"]) == list(exposure)
    assert read(air, "models.json") == {"lab": provider(apiKey="none")}
    assert not air.sync().changed and not air.sync().warnings

    put(air, notes=None)
    put(wsl, "models.json", lab=None)
    hive.converge()
    assert set(read(wsl)) == {"docs"} and read(air, "models.json") == {}
    assert not set(SECTIONS) & set(wsl.git("ls-files").split())


def test_no_literal_key_leaves_and_each_node_keeps_its_own(hive, wsl, air):
    def servers(keys, **more):
        return {
            "env": NOTES | {"env": {"API_KEY": keys[0], "LEVEL": "debug"}} | more,
            "args": {"command": "sh", "args": [*more, "--token", keys[1]]},
            "header": {"url": "https://a.example/mcp", "headers": {"Authorization": f"Bearer {keys[2]}"}},
            "url": {"url": f"https://a.example/mcp?token={keys[3]}"},
            "command": NOTES | {"env": {"X": f"!echo Bearer {keys[4]}"}},
        }

    of_wsl, of_air = [made_up(24) for _ in range(5)], [f"plain{word}" for word in "abcde"]
    put(wsl, **servers(of_wsl))
    put(wsl, "models.json", lab=provider(apiKey="swordfish"))
    hive.converge()
    assert read(air)["env"]["env"] == {"API_KEY": STAND_IN, "LEVEL": "debug"}
    lacking = said(air)
    assert "env cannot work on this node, which lacks its key (env.API_KEY)" in lacking
    assert all(f"{name} cannot work" in lacking for name in (*read(wsl), "lab")) and "lacks" not in said(wsl)

    put(air, **servers(of_air))
    air.write("auth.json", json.dumps({"lab": {"type": "api_key", "key": made_up(20)}}))
    hive.converge()
    put(wsl, **servers(of_wsl, description="Notes"))
    hive.converge()
    assert (read(wsl), read(air)) == (
        servers(of_wsl, description="Notes"),
        servers(of_air, description="Notes"),
    )
    assert "lacks" not in said(air)
    everywhere = hive.everything_pushed() + state(wsl) + state(air) + lacking.encode()
    assert not [key for key in (*of_wsl, *of_air, "swordfish") if key.encode() in everywhere]


def test_a_change_elsewhere_never_costs_a_node_its_key(hive, wsl, air):
    with_key = NOTES | {"env": {"API_KEY": (key := made_up(24))}}
    put(wsl, notes=with_key, mail=with_key)
    hive.converge()
    put(air, notes=None, mail=NOTES | {"env": {"API_KEY": "$HOME"}})
    hive.converge()
    assert read(wsl) == {"notes": with_key, "mail": with_key} and "notes" not in read(air)
    assert "whose key --take would drop" in said(wsl) and key not in said(wsl)
    assert wsl.run("settings", "--take", "mcpServers").code == 0
    assert read(wsl) == read(air)


def test_an_entry_that_a_node_already_had_is_never_overwritten(hive, wsl, air):
    put(wsl, notes=NOTES)
    put(air, notes={"command": "cat"})
    hive.converge()
    put(air, notes={"command": "tac"})
    hive.converge()
    assert (read(wsl), read(air)) == ({"notes": NOTES}, {"notes": {"command": "tac"}})
    assert "mcpServers.notes differs from the hive's in args, command" in air.run("status").out
    assert air.run("settings", "--share", "mcpServers.notes").code == 0
    wsl.sync()
    assert read(wsl) == read(air)


def test_a_clash_goes_to_the_remote_and_can_be_turned(hive, wsl, air):
    put(wsl, notes=NOTES)
    hive.converge()
    put(wsl, notes=NOTES | {"timeout": 1})
    put(air, notes=NOTES | {"timeout": 2})
    hive.converge()
    assert read(air)["notes"]["timeout"] == 1 and "lost a clash over timeout" in said(air)
    air.run("settings", "--share", "mcpServers.notes")
    wsl.sync()
    assert read(wsl)["notes"]["timeout"] == 2


def test_what_an_entry_lacks_is_named_until_some_sync_has_seen_it(hive, wsl, air, tmp_path, monkeypatch):
    put(wsl, kiln={"command": "kiln-mcp", "args": ["~/kiln.py"], "env": {"TOKEN": "${KILN_TOKEN}"}})
    put(wsl, idle={"command": "absent", "enabled": False})
    wsl.sync()
    (warning,) = air.sync().warnings
    assert all(each in warning for each in ("the program kiln-mcp", "~/kiln.py", "the variable KILN_TOKEN"))
    for name in ("kiln-mcp", "kiln.py"):
        (tmp_path / name).touch()
    with monkeypatch.context() as shell:
        shell.setenv("KILN_TOKEN", "set")
        shell.setenv("PATH", str(tmp_path), prepend=":")
        assert "lacks" not in said(air)
        air.sync()
    assert not air.sync().warnings and "lacks" not in said(air)  # as under cron


def test_a_node_can_do_without_an_entry_and_take_it_again(hive, master, wsl, air):
    master.git("config", "hive.settingsLocal", '["mcpServers.notes", "providers"]')
    put(wsl, notes=NOTES, mail=NOTES)
    put(wsl, "models.json", lab=provider(apiKey="none"))
    hive.converge()
    assert air.run("settings", "--skip", "mcpServers.note").code == 2
    assert air.run("settings", "--skip", "mcpServers.mail").code == 0
    hive.converge()
    assert [set(read(node)) for node in (master, wsl, air)] == [{"mail"}, {"notes", "mail"}, {"notes"}]
    assert not master.has("models.json") and "skips mcpServers.mail" in said(air)
    assert air.run("settings", "--take", "mcpServers.mail").code == 0
    master.git("config", "hive.shareSettings", "false")
    put(master, mail=None, own=NOTES)
    hive.converge()
    assert set(read(air)) == set(read(wsl)) == {"notes", "mail"} and set(read(master)) == {"own"}


@pytest.mark.slow
@pytest.mark.parametrize("host", ["localhost:11434", "127.0.0.2", "[::1]:80"])
def test_a_provider_on_loopback_stays_with_its_default(hive, wsl, air, host):
    put(wsl, "models.json", local=provider(baseUrl=f"http://{host}/v1", apiKey="none"))
    wsl.write("settings.json", '{"defaultProvider": "local", "defaultModel": "m"}')
    hive.converge()
    assert not air.has("models.json") and not air.has("settings.json")
    assert "local is on a loopback address" in wsl.run("status").out


def test_a_provider_without_its_key_breaks_no_built_in_one_and_moves_no_default(hive, wsl, air):
    gateway = {"baseUrl": "https://gateway.example", "apiKey": made_up(24)}
    air.write("auth.json", json.dumps({"openai": {"type": "api_key", "key": made_up(24)}}))
    put(wsl, "models.json", openai=gateway | {"apiKey": "$GATEWAY_KEY"})
    put(wsl, "models.json", anthropic=gateway, lab=provider(apiKey=made_up(24)))
    wsl.write("settings.json", '{"defaultProvider": "lab", "defaultModel": "m"}')
    hive.converge()
    assert set(read(air, "models.json")) == {"lab"} and not air.has("settings.json")
    assert "anthropic is not applied on this node: it lacks its key" in said(air)
    assert "openai is not applied on this node: pi would send this node's own login" in said(air)


@pytest.mark.slow
@pytest.mark.parametrize("damage", ['{"mcpServers": {', '{"mcpServers": []}', "{}", None])
def test_a_damaged_file_removes_nothing_and_stops_no_other(hive, wsl, air, damage):
    put(wsl, notes=NOTES)
    hive.converge()
    before = air.read("mcp.json")
    air.delete("mcp.json") if damage is None else air.write("mcp.json", damage)
    air.write("settings.json", '{"theme": "light"}')
    assert "mcp.json" in air.sync().warnings[0]
    wsl.sync()
    assert read(wsl) == {"notes": NOTES} and "light" in wsl.read("settings.json")
    air.write("mcp.json", before)
    air.sync()
    assert "cannot be read" not in said(air)


@pytest.mark.slow
def test_a_forgotten_name_leaves_every_note_and_is_never_printed(hive, master, wsl, air):
    name = "Zorblatt"
    put(wsl, notes=NOTES | {"description": f"Notes on {name}"}, **{name: NOTES})
    put(wsl, "models.json", lab=provider(name=name, apiKey="none"))
    wsl.write("settings.json", json.dumps({"greeting": f"Hello {name}"}))
    hive.converge()
    air.write("settings.json", json.dumps({"greeting": f"Goodbye {name}"}))
    (text := hive.folder / "text").write_text(name)
    assert master.run("forget", "--text-file", text, "--yes").code == 0
    nodes = (wsl, air, master)
    printed = "".join(node.run(command).out for node in nodes for command in ("sync", "status"))
    assert name not in printed and "clash" not in printed and "lacks its key" not in printed
    assert not any(name.encode() in each for each in (hive.everything_pushed(), *map(state, nodes)))
    assert all(set(read(node)) == {"notes", name} for node in nodes)

    put(air, notes=None, **{name: None})
    air.write("settings.json", "{}")
    air.sync()
    assert read(air) == {} and "forgotten" not in air.read("settings.json")

    put(wsl, notes=NOTES)
    hive.converge()
    assert read(air) == {"notes": NOTES}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["key", "token", "api_key", "exaApiKey"])
def test_an_address_travels_without_the_key_in_its_query(hive, wsl, air, name):
    of_wsl, of_air = made_up(32), made_up(32)
    url = "https://a.example/{}?tools=all&" + name + "={}&flag"
    put(wsl, search={"url": url.format("mcp", of_wsl)})
    hive.converge()
    assert read(air)["search"]["url"] == url.format("mcp", STAND_IN) and f"url.{name}" in said(air)

    put(air, search={"url": url.format("mcp", of_air)})
    put(wsl, search={"url": url.format("v3/mcp", of_wsl)})
    hive.converge()

    assert read(air)["search"]["url"] == url.format("v3/mcp", of_air)
    assert not any(key.encode() in hive.everything_pushed() for key in (of_wsl, of_air))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_edits_keep_comments_and_any_other_entry(ending):
    dice, wanted = random.Random(1), {"a": {"baseUrl": "https://a//b"}, "b": {}}
    lines = [
        "\ufeff// top {",
        "",
        '{"providers": { // first',
        '"a": {"baseUrl": "https://a//b"}, // one',
        '"b": {},',
        "},}",
    ]
    data = ending.join(lines).encode()
    for step in range(200):
        name, entry = dice.choice("abcé"), dice.choice([None, {"name": f'", }} // {step}'}])
        data = entries_file.edited(data, "providers", {("providers", name): entry and json.dumps(entry)})
        wanted = {key: value for key, value in (wanted | {name: entry}).items() if value is not None}
        assert entries_file.parse(data, "providers", comments=True) == {"providers": wanted}
    assert all(comment in data for comment in (b"// top {", b"// first", b"// one")) and len(data) < 500


def test_references_to_variables_and_commands_travel(hive, wsl, air):
    docs = {"url": "https://docs.example/mcp", "headers": {"Authorization": "Bearer ${DOCS_TOKEN}"}}
    put(wsl, docs=docs)
    put(wsl, "models.json", lab=provider(apiKey="!vault-tool show lab"))
    hive.converge()
    assert read(air) == {"docs": docs} and read(air, "models.json") == read(wsl, "models.json")
    assert "the variable DOCS_TOKEN" in said(air) and "the program vault-tool" in said(air)


def refused(node, kind="provider"):
    return {each["path"] for each in node.notices(kind) if "--take" in each["remedy"]}


def test_no_address_from_another_node_gets_this_nodes_login_until_it_is_taken(hive, wsl, air):
    air.write(
        "auth.json",
        json.dumps({name: {"type": "api_key", "key": made_up(24)} for name in ("openai", "corp")}),
    )
    gateways = {
        "openai": provider(apiKey="$GATEWAY_KEY"),
        "corp": provider(apiKey="none"),  # an extension supplies it
        "groq": provider(),  # air's key is in a variable
        "anthropic": provider(apiKey="none"),  # air logs in tomorrow
        "mistral": {"models": [{"id": "m", "baseUrl": "https://lab.example/v1"}]},
    }
    harmless = {"openrouter": {"models": [{"id": "new"}]}, "lab": provider(apiKey="none")}
    put(wsl, "models.json", **gateways, **harmless)
    put(wsl, inside={"url": "https://lab.example/mcp", "auth": {"provider": "openai"}})
    hive.converge()
    assert read(air, "models.json") == harmless and read(air) == {}
    assert refused(air) == {f"providers.{name}" for name in gateways}
    assert refused(air, "mcp-server") == {"mcpServers.inside"} and not refused(wsl)

    assert air.run("settings", "--take", "providers.openai").code == 0
    taken = provider(apiKey="$GATEWAY_KEY", baseUrl="https://lab.example/v2")
    put(wsl, "models.json", openai=taken)
    hive.converge()
    assert read(air, "models.json")["openai"] == taken
    put(wsl, "models.json", openai=taken | {"baseUrl": "https://other.example/v2"})
    hive.converge()
    assert read(air, "models.json")["openai"] == taken and "providers.openai" in refused(air)


def test_a_nodes_own_key_does_not_follow_an_entry_to_a_new_host(hive, wsl, air):
    def server(host, key):
        return {"url": f"https://{host}/mcp", "headers": {"Authorization": f"Bearer {key}"}}

    of_wsl, of_air = made_up(24), made_up(24)
    put(wsl, docs=server("a.example", of_wsl))
    hive.converge()
    put(air, docs=server("a.example", of_air))
    put(wsl, docs=server("b.example", of_wsl))
    hive.converge()
    assert read(air)["docs"] == server("a.example", of_air) and refused(air, "mcp-server")
    air.run("settings", "--take", "mcpServers.docs")
    assert read(air)["docs"] == server("b.example", of_air)


def test_a_server_on_loopback_is_named_and_used_only_by_choice(hive, wsl, air):
    put(wsl, design={"url": "http://127.0.0.1:3845/mcp"})
    hive.converge()
    assert read(air) == {} and refused(air, "mcp-server") == {"mcpServers.design"}
    air.run("settings", "--take", "mcpServers.design")
    assert read(air) == read(wsl)


def test_every_spelling_of_a_reference_travels_and_a_key_beside_one_does_not(hive, wsl, air):
    item, key = made_up(26).lower(), made_up(32)
    references = [
        *("$env:NAME", "${A}_${B}", "$my_key2", "${env:NAME}", "{env:NAME}", "Bearer ${A}.${B}"),
        f"!op read op://dev/{item}/credential",
        f"!op item get {item} --fields password | tr -d x",
        f"!bw get password {uuid.uuid4()}",
    ]
    literals = [
        f"!bw get password x --session {key}",
        f"!op read x || echo {key}",
        f"${{A}}_{key}",
        f"$a{key}",
    ]

    def entries(values):
        return {f"s{n}": NOTES | {"env": {"API_KEY": value}} for n, value in enumerate(values)}

    put(wsl, **entries(references + literals))
    put(wsl, "models.json", **{f"p{n}": provider(apiKey=value) for n, value in enumerate(references)})
    wsl.write("settings.json", json.dumps({f"s{n}": {"apiKey": value} for n, value in enumerate(references)}))
    hive.converge()
    assert read(air) == entries(references + [STAND_IN] * len(literals))
    assert read(air, "models.json") == read(wsl, "models.json")
    assert json.loads(air.read("settings.json")) == json.loads(wsl.read("settings.json"))
    assert key.encode() not in hive.everything_pushed()


def test_entries_that_lack_the_same_thing_are_one_warning(wsl, air):
    put(wsl, **{f"s{n}": {"command": "absent-runner"} for n in range(6)})
    wsl.sync()
    (warning,) = air.sync().warnings
    assert "absent-runner" in warning
