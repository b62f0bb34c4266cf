"""What is set up in the real pi on one node works on the others, or is off there and named."""

import io
import json
import sys
import tarfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pi_hive.extensions import hooks as extension_hooks
from pi_hive.extensions import trial
from pi_hive.settings import hooks
from pi_hive.store.hive import Hive

from tests.pi.harness import PACKAGE, TIMEOUT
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
        with tarfile.open(folder / f"{name}.tgz", "w:gz") as archive:
            for path, text in {**files, "package.json": json.dumps(manifest)}.items():
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        versions = {"1.0.0": {**manifest, "dist": {"tarball": f"{url}/{name}.tgz"}}}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        (folder / name).write_text(json.dumps(listing))

    return add


def test_a_dependency_is_installed_where_it_arrives_once_it_can_be(pi_on, model, wsl, air, publish, tmp_path):
    pi = pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    wsl.write("extensions/kiln/package.json", '{"dependencies": {"glaze": "1.0.0"}}')
    wsl.write("extensions/kiln/index.ts", tool("glaze.name", 'import glaze from "glaze";'))
    wsl.sync()
    (warning,) = air.sync().warnings
    assert (
        "extensions/kiln is off" in warning and "Cannot find module 'glaze'" in warning and "404" in warning
    )
    assert "fire" not in tools(pi, model) and findings(air)[0] in air.run("status").out

    ran = tmp_path / "script-ran"
    publish("glaze", {"index.js": 'exports.name = "fire";'}, scripts={"postinstall": f"touch {ran}"})
    assert not air.sync().warnings
    assert "fire" in tools(pi, model) and not ran.exists() and not findings(air)
    assert not air.sync().changed and not air.has("extensions/.fdignore")


def test_each_kind_of_failure_is_off_alone_and_comes_back(pi_on, hive, model, wsl, air, monkeypatch):
    pi = pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    wsl.write("extensions/old.ts", tool("name", 'import { name } from "./lib/name.js";'))
    wsl.write("extensions/lib/name.ts", 'export const name = "old";')
    wsl.sync()
    air.sync()
    broken = {
        "a clash.ts": (tool('"old"'), 'Tool "old" conflicts'),
        "syntax.ts": ("export default (", "ParseError"),
        "throws.ts": ('export default () => { throw new Error("no kiln here"); };', "no kiln here"),
        "y-exits.ts": ("process.exit(0);", "pi exited with 0"),
    }
    for name, (code, _) in broken.items():
        wsl.write(f"extensions/{name}", code)
    wsl.write("extensions/new.ts", tool('"new"'))
    wsl.sync()
    said = air.sync().warnings
    assert len(said) == len(broken)
    for name, (_, error) in broken.items():
        assert any(f"extensions/{name} is off" in line and error in line for line in said), said
    assert {"old", "new"} <= tools(pi, model)
    assert b"fdignore" not in hive.everything_pushed() and air.clean

    with monkeypatch.context() as patch:
        patch.setattr(trial, "Trial", None)
        patch.setattr("pi_hive.extensions.check.check", None)
        assert not air.sync().warnings  # an idle sync starts no check
    found = air.git("config", "hive.pi")
    air.git("config", "hive.pi", "/no/pi")
    air.sync()
    assert len(findings(air)) == len(broken)  # losing sight of pi switches nothing on
    air.git("config", "hive.pi", found)

    for name in broken:
        wsl.delete(f"extensions/{name}")
    wsl.write("extensions/syntax.ts", tool('"fixed"'))
    wsl.write("extensions/lib/name.ts", "export const (")
    wsl.sync()
    with monkeypatch.context() as patch:
        patch.setattr(
            extension_hooks.ExtensionHooks, "after_sync", lambda *_, **__: []
        )  # as if killed before the check
        air.sync()
    assert tools(pi, model) & {"old", "new", "fixed"} == {"new"}
    air.sync(wait=False)
    deadline = time.monotonic() + 3 * TIMEOUT
    while hooks.ARRIVAL.read(Hive(str(air.root))).mark and time.monotonic() < deadline:
        time.sleep(0.2)
    assert tools(pi, model) & {"old", "new", "fixed"} == {"new", "fixed"}


def test_slow_extensions_stay_on_and_one_that_hangs_is_off(pi_on, air, monkeypatch):
    pi_on(air)
    monkeypatch.setattr(trial, "LOAD_SECONDS", 10)
    monkeypatch.setattr(trial, "HANG_SECONDS", 6)
    for name in "ab":  # together they pass the limit; one alone leaves pi 5 s to start and compile it
        air.write(
            f"extensions/{name}.ts", "export default () => new Promise((done) => setTimeout(done, 5000));"
        )
    assert not air.sync().warnings
    air.delete("extensions/a.ts")
    air.write("extensions/b.ts", "export default () => new Promise(() => setInterval(() => {}, 99));")
    (warning,) = air.sync().warnings
    assert "extensions/b.ts is off on this node: pi did not start within" in warning


def test_packages_follow_and_a_broken_one_is_off(pi_on, hive, model, wsl, air, publish, monkeypatch):
    pi, _ = pi_on(air), pi_on(wsl)
    monkeypatch.delenv("PI_OFFLINE")
    publish("good", {"extensions/a.ts": tool('"packaged"')})
    publish("bad", {"extensions/a.ts": 'import "absent";'})
    for name in ("good", "bad"):
        trial.headless.run(Hive(str(wsl.root)), "install", f"npm:{name}", timeout=TIMEOUT)
    wsl.git("config", "hive.pi", "/no/pi")
    wsl.sync()
    (warning,) = air.sync().warnings
    assert "npm:bad is off" in warning and "Cannot find module 'absent'" in warning
    assert "packaged" in tools(pi, model)
    air.sync()
    wsl.sync()
    assert settings(wsl)["packages"] == ["npm:good", "npm:bad"]
    assert b"pi-hive-off" not in hive.everything_pushed()


def test_a_root_extension_and_a_listed_file_can_be_off_too(pi_on, model, wsl, air):
    pi = pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    for path in ("extensions/index.ts", "projects/a.ts", "projects/b.ts"):
        wsl.write(path, "export default (")
    wsl.write("settings.json", '{"extensions": ["projects/a.ts"], "packages": ["projects/b.ts"]}')
    wsl.sync()
    assert ["is off" in line for line in air.sync().warnings] == [True] * 3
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
    trial.headless.run(Hive(str(wsl.root)), *words, timeout=TIMEOUT)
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
    assert ["is off" in line and "ParseError" in line for line in air.sync().warnings] == [True, True]
    assert "kiln_v1" in tools(pi, model)

    wsl.write("settings.json", json.dumps({**settings(wsl), "packages": ["git:git.example/me/kiln@v2"]}))
    wsl.sync()
    assert not air.sync().warnings and "kiln_v2" in tools(pi, model)


def test_a_missing_package_stays_named_and_its_remedy_spares_the_others(
    pi_on, wsl, air, publish, monkeypatch
):
    pi_on(air)
    wsl.git("config", "hive.pi", "/no/pi")
    monkeypatch.delenv("PI_OFFLINE")
    wsl.write("settings.json", '{"packages": ["npm:absent"]}')
    wsl.sync()
    (warning,) = air.sync().warnings
    assert "npm:absent is not installed" in warning and "pi remove" not in warning
    monkeypatch.setenv("PI_OFFLINE", "1")
    air.sync()
    assert warning in air.run("status").out
    assert "`pi-hive settings --skip packages.npm:absent`" in warning
    assert air.run("settings", "--skip", "packages.npm:absent").code == 0
    wsl.sync()
    assert settings(wsl)["packages"] == ["npm:absent"] and not findings(air) and not settings(air)["packages"]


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
    wsl.sync()
    bell, mail = air.sync().warnings
    assert "needs sounds/bell.ogg, which is not shared. Run `pi-hive share sounds`" in bell
    assert "needs extensions/mail/.env, which stays on each node" in mail and "Fix it" not in bell + mail
    installed = {str(path.parent.relative_to(air.root)) for path in air.root.rglob("node_modules")}
    assert installed == {".", "skills/kiln"} and not ran.exists()

    air.write("extensions/mail/.env", "A=2")
    air.sync()
    assert wsl.run("share", "sounds").code == 0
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
