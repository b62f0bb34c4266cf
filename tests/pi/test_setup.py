"""What is set up in the real pi on one node works on the others, or is off there and named."""

import io
import json
import re
import shlex
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pi_hive.extensions import hooks as extension_hooks
from pi_hive.extensions import trial
from pi_hive.extensions.check import check
from pi_hive.features import open_hive

from tests.pi.harness import PACKAGE, TIMEOUT, eventually
from tests.pi.model import call
from tests.support.hive import git
from tests.support.keys import made_up


def tool(name, before=""):
    return f"""{before}
export default (pi) => pi.registerTool({{
  name: {name}, label: "t", description: "t", parameters: {{ type: "object", properties: {{}} }},
  execute: async () => ({{ content: [] }}),
}});"""


def tools(pi, model):
    """Those that a pi which starts now offers to the model."""
    model.will()
    pi.run("--no-session", "hello")
    return {each["function"]["name"] for each in model.requests[0]["tools"]}


def findings(node):
    return [each["problem"] for each in node.run("settings", "--json").json["problems"]]


def named(node, kind="extension-off"):
    return {each["path"]: f"{each['problem']} {each['remedy']}" for each in node.notices(kind)}


def settings(node):
    return json.loads(node.read("settings.json"))


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "pi-home"))
    monkeypatch.setenv("PI_OFFLINE", "1")


@pytest.fixture
def served(tmp_path):
    """A folder, and its address on loopback."""
    (folder := tmp_path / "served").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield folder, f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def release(served, tmp_path, monkeypatch):
    """Tags a git package. git fetches every https address from loopback."""
    folder, url = served
    for name, value in {"COUNT": "1", "KEY_0": f"url.{url}/.insteadOf", "VALUE_0": "https://"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)

    def add(address, tag, code):
        (work := tmp_path / "work" / address / "extensions").mkdir(parents=True, exist_ok=True)
        (work / "a.ts").write_text(code)
        (folder / address).parent.mkdir(parents=True, exist_ok=True)
        git(work.parent, "init", "-q", "-b", "main", f"--separate-git-dir={folder / address}")
        git(work, "add", ".")
        git(work, "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", tag)
        git(work, "tag", tag)
        git(work, "update-server-info")

    return add


@pytest.fixture
def publish(served, tmp_path, monkeypatch):
    """Puts a package on an npm registry on loopback."""
    folder, url = served
    monkeypatch.setenv("npm_config_registry", url)
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", url)
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm-cache"))

    def add(name, files, **fields):
        manifest = {"name": name, "version": "1.0.0", **fields}
        file = f"{name}-{manifest['version']}.tgz"
        with tarfile.open(folder / file, "w:gz") as archive:
            for path, text in {**files, "package.json": json.dumps(manifest)}.items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        versions = {manifest["version"]: {**manifest, "dist": {"tarball": f"{url}/{file}"}}}
        listing = {"name": name, "dist-tags": {"latest": manifest["version"]}, "versions": versions}
        (folder / name).write_text(json.dumps(listing))

    return add


@pytest.fixture
def author(wsl, pi_on):
    """wsl, with no pi to try what is written there."""
    wsl.git("config", "hive.pi", "/no/pi")
    return wsl


def send(node, files):
    for path, text in files.items():
        node.delete(path) if text is None else node.write(path, text)
    node.sync()


def test_a_dependency_is_installed_where_it_arrives_once_it_can_be(
    pi_on, model, author, air, publish, tmp_path
):
    pi = pi_on(air)
    author.write("extensions/kiln/package.json", '{"dependencies": {"glaze": "1.0.0"}}')
    send(author, {"extensions/kiln/index.ts": tool("glaze.name", 'import glaze from "glaze";')})
    (warning,) = air.sync().warnings
    assert "extensions/kiln" in warning and "404" in warning and not air.has("extensions/kiln")

    ran = tmp_path / "script-ran"
    publish("glaze", {"index.js": 'exports.name = "fire";'}, scripts={"postinstall": f"touch {ran}"})
    result = air.sync()
    assert not result.warnings and "extensions/kiln/index.ts" in result.updated
    assert "fire" in tools(pi, model) and not ran.exists() and not findings(air)
    assert not air.sync().changed and air.clean

    publish("slip", {"index.js": "throw new Error('too wet');"})
    author.write("extensions/kiln/package.json", '{"dependencies": {"slip": "1.0.0"}}')
    send(author, {"extensions/kiln/index.ts": tool('"slip"', 'import "slip";')})
    air.sync()
    assert "too wet" in named(air)["extensions/kiln"] and "fire" in tools(pi, model)


def test_each_kind_of_failure_waits_alone_and_a_fix_goes_in(pi_on, model, author, air, monkeypatch):
    pi = pi_on(air)
    send(author, {"extensions/old.ts": tool('"old"')})
    air.sync()
    broken = {
        "extensions/a clash.ts": (tool('"old"'), 'Tool "old" conflicts'),
        "extensions/syntax.ts": ("export default (", "ParseError"),
        "extensions/throws.ts": ('export default () => { throw new Error("no kiln"); };', "no kiln"),
        "extensions/y-exits.ts": ("process.exit(0);", "pi exited with 0"),
    }
    send(author, {path: code for path, (code, _) in broken.items()} | {"extensions/new.ts": tool('"new"')})
    air.sync()
    said = named(air)
    assert said.keys() == broken.keys() and all(error in said[path] for path, (_, error) in broken.items())
    assert {"old", "new"} <= tools(pi, model) and air.clean

    with monkeypatch.context() as patch:
        patch.setattr("pi_hive.extensions.check.check", None)
        assert not air.sync().warnings  # an idle sync starts no check
    found = air.git("config", "hive.pi")
    air.git("config", "hive.pi", "/no/pi")
    air.sync()
    assert named(air).keys() == broken.keys() and not any(map(air.has, broken))
    air.git("config", "hive.pi", found)

    author.sync()
    assert all(map(author.has, broken))  # waiting here deleted nothing there
    send(author, dict.fromkeys(broken) | {"extensions/syntax.ts": tool('"fixed"')})
    with monkeypatch.context() as killed_before_the_check:
        killed_before_the_check.setattr(extension_hooks.ExtensionHooks, "after_sync", lambda *_, **__: None)
        air.sync()
    assert not air.has("extensions/syntax.ts")
    air.sync(wait=False)
    eventually(lambda: air.has("extensions/syntax.ts"))
    check(open_hive(str(air.root)))  # waits for the one in the background
    assert "fixed" in tools(pi, model) and not named(air)


def test_a_broken_update_leaves_the_version_that_worked(pi_on, model, author, air):
    pi = pi_on(air)
    working = {
        "extensions/plain.ts": tool('"plain"'),
        "extensions/moved.ts": tool('"moved"'),
        "extensions/user.ts": tool("name", 'import { name } from "./lib/name.js";'),
        "extensions/lib/name.ts": 'export const name = "user";',
        "extensions/far.ts": tool("name", 'import { name } from "../projects/shop/name.js";'),
        "projects/shop/name.ts": 'export const name = "far";',
    }
    send(author, working)
    assert not air.sync().warnings
    broken = ["extensions/plain.ts", "extensions/moved/index.ts", "projects/shop/name.ts"]
    removed = ["extensions/moved.ts", "extensions/lib/name.ts"]
    send(
        author, dict.fromkeys(broken, "export const (") | dict.fromkeys(removed) | {"projects/shop/a.md": "a"}
    )
    air.sync()
    assert set(named(air)) == {"extensions/plain.ts", "extensions/moved", "extensions/lib", "projects/shop"}
    assert {path: air.read(path) for path in working} == working and air.has("projects/shop/a.md")
    assert {"plain", "moved", "user", "far"} <= tools(pi, model)

    air.sync()
    author.sync()
    assert author.read("extensions/plain.ts") == "export const (" and not author.has("extensions/moved.ts")


def test_two_changes_that_need_each_other_go_in_beside_a_broken_one(pi_on, model, author, air):
    pi = pi_on(air)

    def pair(word):
        return {
            "extensions/a.ts": tool(f"{word}()", f'import {{ {word} }} from "./lib/name.js";'),
            "extensions/lib/name.ts": f'export const {word} = () => "{word}";',
        }

    send(author, pair("one"))
    air.sync()
    send(author, pair("two") | {"extensions/exits.ts": "process.exit(3);"})
    air.sync()
    assert set(named(air)) == {"extensions/exits.ts"} and "two" in tools(pi, model)


def test_what_waits_can_be_mended_taken_or_restored_here(pi_on, author, air):
    pi_on(air)
    lines = "const a = {};\n\n\n\nconst b = {};\nexport default () => {{ a.x; b.x; }};\n"
    names = [f"extensions/{name}.ts" for name in ("mended", "taken", "restored")]
    send(author, dict.fromkeys(names, lines.format(1, 1)))
    air.sync()
    before = author.head
    send(author, dict.fromkeys(names, lines.format("c", 1)))
    air.sync()
    mended, taken, restored = names
    air.write(mended, lines.format(1, 1).replace("const b", "const b = 2, d"))
    air.sync()
    assert "d = 1" in air.read(mended) and set(named(air)) == set(names)
    air.write("extensions/0.ts", "globalThis.c = 1; export default () => {};")
    assert air.run("restore", restored, "--at", before).code == 0
    air.sync()
    author.sync()
    assert "a = c" in author.read(mended) and "d = 1" in author.read(mended)
    assert author.read(restored) == lines.format(1, 1)

    send(author, {taken: "export default ("})
    air.sync()
    assert air.run("settings", "--take", taken).code == 0
    assert air.read(taken) == "export default (" and "ParseError" in named(air)[taken]


def test_a_broken_extension_that_git_pulled_is_taken_back_and_ones_own_is_not(pi_on, model, author, air):
    pi = pi_on(air)
    send(author, {"extensions/kiln.ts": tool('"kiln"')})
    air.sync()
    author.sync()
    send(author, {"extensions/kiln.ts": "export default (", "extensions/new.ts": "export default ("})
    air.git("pull", "-q")
    air.sync()
    assert set(named(air)) == {"extensions/kiln.ts", "extensions/new.ts"} and "kiln" in tools(pi, model)

    air.write("extensions/mine.ts", "export default (")
    send(author, {"extensions/good.ts": tool('"good"')})
    air.sync()
    assert (
        air.has("extensions/mine.ts") and "extensions/mine.ts" in named(air) and air.has("extensions/good.ts")
    )


def test_the_trial_sees_new_files_by_way_of_home_and_changes_no_real_one(pi_on, author, air, monkeypatch):
    pi_on(air)
    monkeypatch.setenv("HOME", str(air.root.parent))
    (air.root.parent / "beside.js").write_text('export const name = "beside";')
    reading = """import fs from "node:fs"; import os from "node:os";
    import { name } from "../../../beside.js";
    fs.readFileSync(os.homedir() + "/agent/extensions/kiln/config.json");"""
    send(author, {"extensions/kiln/index.ts": tool("name", reading), "extensions/kiln/config.json": "{}"})
    assert not air.sync().warnings and air.has("extensions/kiln/config.json")
    assert air.clean and not air.has(".git/pi-hive/cache/trial")


def test_one_that_hangs_waits_and_a_slow_one_goes_in(pi_on, author, air, monkeypatch):
    pi_on(air)
    monkeypatch.setattr(trial, "LOAD_SECONDS", 12)
    slow = "export default () => new Promise((done) => setTimeout(done, 2000));"
    hangs = "export default () => new Promise(() => setInterval(() => {}, 99));"
    send(author, {"extensions/hangs.ts": hangs, "extensions/slow.ts": slow})
    air.sync()
    assert "did not start within" in named(air)["extensions/hangs.ts"] and air.has("extensions/slow.ts")


def test_packages_follow_and_a_broken_one_or_pin_waits(pi_on, model, author, air, publish, monkeypatch):
    pi = pi_on(air)
    monkeypatch.delenv("PI_OFFLINE")
    publish("good", {"extensions/a.ts": tool('"packaged"')})
    publish("bad", {"extensions/a.ts": 'import "absent";'})
    send(author, {"settings.json": '{"packages": ["npm:good@1.0.0", "npm:bad"]}'})
    air.sync()
    assert "Cannot find module 'absent'" in named(air)["npm:bad"] and "packaged" in tools(pi, model)
    air.sync()
    author.sync()
    assert settings(author)["packages"] == ["npm:good@1.0.0", "npm:bad"]

    assert air.run("settings", "--share", "packages.npm:bad").code == 0
    author.sync()
    assert settings(author)["packages"] == ["npm:good@1.0.0"]
    publish("good", {"extensions/a.ts": "export default ("}, version="2.0.0")
    send(author, {"settings.json": json.dumps(settings(author) | {"packages": ["npm:good@2.0.0"]})})
    air.sync()
    assert set(named(air)) == {"npm:good"} and settings(air)["packages"] == ["npm:good@1.0.0"]
    assert "packaged" in tools(pi, model)


def test_a_root_extension_and_a_listed_file_can_be_off_too(pi_on, model, wsl, air):
    pi = pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    for path in ("extensions/index.ts", "projects/a.ts", "projects/b.ts"):
        wsl.write(path, "export default (")
    wsl.write("settings.json", '{"extensions": ["projects/a.ts"], "packages": ["projects/b.ts"]}')
    wsl.sync()
    air.sync()
    assert set(named(air)) == {"extensions/index.ts", "projects/a.ts", "projects/b.ts"}
    assert "bash" in tools(pi, model)


def test_a_default_model_waits_for_its_login(pi_on, model, wsl, air):
    pi, _ = pi_on(air), pi_on(wsl)
    air.sync()
    wsl.sync()
    wsl.write("settings.json", '{"defaultProvider": "acme", "defaultModel": "m2", "theme": "light"}')
    wsl.sync()
    air.sync()
    wsl.sync()
    assert settings(air) == {"defaultProvider": "mock", "defaultModel": "m1", "theme": "light"}
    assert settings(wsl)["defaultModel"] == "m2" and "no login for acme" in findings(air)[0]

    air.write("models.json", model.models_json().replace('"mock"', '"acme"').replace('"m1"', '"m2"'))
    assert not air.sync().warnings
    tools(pi, model)
    assert model.requests[0]["model"] == settings(air)["defaultModel"] == "m2"


SERVER = """
import json, os, sys
for request in map(json.loads, sys.stdin):
    result = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "notes", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "notes of " + os.environ["OWNER"]}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@pytest.mark.skipif(PACKAGE.exists() and not (PACKAGE / "docs/mcp.md").exists(), reason="MCP came in pi 0.99")
def test_a_server_and_a_provider_from_wsl_work_on_air_and_no_key_travels(
    pi_on, hive, model, wsl, air, tmp_path
):
    pi, _ = pi_on(air), pi_on(wsl)
    keys = [made_up(24), made_up(24)]
    (tmp_path / "pi-home/srv.py").write_text(SERVER)
    options = ("--exposure", "direct", "--env", "OWNER=${NOTES_OWNER}")
    words = ("mcp", "add", "notes", *options, "--", sys.executable, "~/srv.py")
    trial.headless.run(open_hive(str(wsl.root)), *words, timeout=TIMEOUT)
    servers = json.loads(wsl.read("mcp.json"))
    servers["mcpServers"]["mail"] = {"command": "sh", "env": {"MAIL_TOKEN": keys[0]}, "enabled": False}
    wsl.write("mcp.json", json.dumps(servers))
    lab = {"baseUrl": "https://lab.example/v1", "api": "openai-completions", "models": [{"id": "big"}]}
    providers = json.loads(wsl.read("models.json"))
    providers["providers"] |= {
        "homelab": lab | {"apiKey": "$HOMELAB_KEY"},
        "paid": lab | {"apiKey": keys[1]},
        "typo": lab | {"apiKey": "none", "authHeader": "yes"},
    }
    wsl.write("models.json", json.dumps(providers))
    air.write("models.json", f"// air's own\n{air.read('models.json')}")
    wsl.sync()
    said = " ".join(air.sync().warnings)
    assert "the variable HOMELAB_KEY" in said and "paid cannot work on this node, which lacks its key" in said
    assert "typo is not applied on this node: pi rejects it" in said

    pi.variables |= {"NOTES_OWNER": "air", "HOMELAB_KEY": made_up(24)}
    model.will(call("mcp__notes__read"))
    pi.run("--no-session", "read my notes")
    assert "notes of air" in model.heard(1, "tool")
    with pi.running("--list-models") as process:
        listed = process.communicate(timeout=TIMEOUT)[0]
    assert "homelab" in listed and "paid" not in listed and air.read("models.json").startswith("// air's own")
    assert not any(key.encode() in hive.everything_pushed() for key in keys)


def test_a_pin_moves_and_a_package_is_found_however_it_is_spelled(
    pi_on, model, wsl, air, release, monkeypatch
):
    pi = pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    monkeypatch.delenv("PI_OFFLINE")
    for tag in ("v1", "v2"):
        release("git.example/me/kiln", tag, tool(f'"kiln_{tag}"'))
    broken = {
        "git:me/short": "me/short",
        "https://github.com/me/long/tree/main": "github.com/me/long/tree/main",
    }
    for address in broken.values():
        release(address, "v1", "export default (")
    wsl.write("settings.json", json.dumps({"packages": ["git:git.example/me/kiln@v1", *broken]}))
    wsl.sync()
    air.sync()
    assert ["ParseError" in text for text in named(air).values()] == [True, True]
    assert "kiln_v1" in tools(pi, model)

    wsl.write("settings.json", json.dumps({**settings(wsl), "packages": ["git:git.example/me/kiln@v2"]}))
    wsl.sync()
    assert not air.sync().warnings and "kiln_v2" in tools(pi, model)

    release("git.example/me/kiln", "v3", "export default (")
    send(wsl, {"settings.json": json.dumps({**settings(wsl), "packages": ["git:git.example/me/kiln@v3"]})})
    air.sync()
    assert set(named(air)) == {"git:git.example/me/kiln"} and "kiln_v2" in tools(pi, model)


def test_missing_packages_are_one_notice_with_npms_reason_and_its_remedy_spares_the_others(
    pi_on, author, air, publish, monkeypatch
):
    pi_on(air)
    monkeypatch.delenv("PI_OFFLINE")
    absent = ["npm:absent", "npm:@me/gone@1.0.0"]
    send(author, {"settings.json": json.dumps({"packages": absent})})
    (warning,) = air.sync().warnings
    assert (
        "npm:absent, npm:@me/gone " in warning and warning.count("E404") == 1 and "pi remove" not in warning
    )
    air.sync()
    assert warning in air.run("status").out
    skip = shlex.split(re.search(r"`pi-hive (settings --skip .*?)`", warning)[1])
    assert air.run(*skip).code == 0
    author.sync()
    assert settings(author)["packages"] == absent and not findings(air) and "packages" not in settings(air)


def test_declared_dependencies_arrive_and_what_stayed_home_is_named(
    pi_on, model, wsl, air, publish, tmp_path
):
    pi = pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    ran = tmp_path / "script-ran"
    publish("glaze", {"index.js": 'exports.name = "fire";'}, scripts={"postinstall": f"touch {ran}"})
    for folder in (".", "skills/kiln", "skills/kiln/sample", "projects/shop"):
        wsl.write(f"{folder}/package.json", '{"dependencies": {"glaze": "1.0.0"}}')
    wsl.write("skills/kiln/SKILL.md", "---\nname: kiln\ndescription: Fires pots\n---\n")
    wsl.write("extensions/fire.ts", tool("glaze.name", 'import glaze from "glaze";'))
    reading = 'import fs from "node:fs"; fs.readFileSync(`${process.env.PI_CODING_AGENT_DIR}/%s`);'
    for name, path in {"bell": "sounds/bell.ogg", "mail": "extensions/mail/.env"}.items():
        wsl.write(f"extensions/{name}/index.ts", tool(f'"{name}"', reading % path))
        wsl.write(path, "A=1")
    wsl.write("extensions/above.ts", 'import "@pots/clay/wet";')  # which wsl has from ~/.pi/package.json
    wsl.write("extensions/imports.ts", 'import "../lib/name.js"; export default () => {};')
    wsl.write("lib/name.ts", "")
    wsl.sync()
    air.sync()
    above, bell, imports, mail = named(air).values()
    assert "npm package @pots/clay must be declared" in above and "Fix it" not in above
    assert "`pi-hive share lib`" in imports
    assert "needs sounds/bell.ogg, which is not shared. Run `pi-hive share sounds`" in bell
    assert "needs extensions/mail/.env, which stays on each node" in mail and "Fix it" not in bell + mail
    installed = {str(path.parent.relative_to(air.root)) for path in air.root.rglob("node_modules")}
    assert installed == {".", "skills/kiln"} and not ran.exists()

    air.write("extensions/mail/.env", "A=2")
    air.sync()
    wsl.delete("extensions/above.ts")
    assert wsl.run("share", "sounds").code == wsl.run("share", "lib").code == 0
    assert not air.sync().warnings and {"fire", "bell", "mail"} <= tools(pi, model)


def test_the_hive_loads_beside_a_root_extension_and_says_when_it_is_hidden(pi_on, hive, model, wsl, air):
    pi = pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    wsl.write("extensions/index.ts", tool('"root"'))
    wsl.append("memory/semantic-memory.md", "- The kiln is blue\n")
    wsl.sync()
    assert not air.sync().warnings
    model.will()
    pi.run("hello")
    assert "root" in {each["function"]["name"] for each in model.requests[0]["tools"]}
    assert "The kiln is blue" in model.heard() and b"./pi-hive.ts" not in hive.everything_pushed()

    wsl.sync()
    wsl.delete("extensions/index.ts")
    wsl.write("settings.json", json.dumps({**settings(wsl), "extensions": ["-extensions/pi-hive.ts"]}))
    wsl.sync(allow_deletes=True)
    air.sync()
    assert "pi does not load extensions/pi-hive.ts" in air.run("status").out


def test_pi_says_which_providers_are_built_in(pi_on, author, air, monkeypatch):
    pi_on(air)
    monkeypatch.setattr("pi_hive.settings.providers._BUILT_IN", "")  # as for an id that is newer than pi-hive
    gateway = {"baseUrl": "https://gateway.example/v1", "api": "openai-completions", "models": [{"id": "m"}]}
    entries = dict.fromkeys(("openai", "lab"), gateway | {"apiKey": "none"})
    send(author, {"models.json": json.dumps({"providers": entries})})
    air.sync()
    assert set(json.loads(air.read("models.json"))["providers"]) == {"mock", "lab"}
    assert "gateway.example" in named(air, "provider")["providers.openai"]


def test_what_waits_outlasts_a_commit_by_hand_and_a_forgetting(pi_on, hive, model, master, author, air):
    pi, name = pi_on(air), "Zorblatt"
    send(author, {"extensions/kiln.ts": tool('"kiln"', f'const owner = "{name}";')})
    air.sync()
    author.sync()
    broken = {"extensions/kiln/index.ts": "export default (", "extensions/new.ts": "export default ("}
    send(author, broken | {"extensions/kiln.ts": None})
    air.sync()
    air.write("memory/note.md", "By hand\n")
    air.git("add", "-A")
    air.git("commit", "-qm", "By hand")
    air.run("settings", "--check")
    air.sync()
    (text := hive.folder / "text").write_text(name)
    assert master.run("forget", "--text-file", text, "--yes").code == 0
    hive.converge()
    assert set(named(air)) == {"extensions/kiln", "extensions/new.ts"} and "kiln" in tools(pi, model)
    assert name not in air.read("extensions/kiln.ts")
    assert (
        all(map(author.has, broken)) and not author.has("extensions/kiln.ts") and author.has("memory/note.md")
    )
