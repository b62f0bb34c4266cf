"""What is set up in the real pi on one node works on the others, or is off there and named."""

import io
import json
import tarfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pi_hive.extensions import trial
from pi_hive.settings import hooks
from pi_hive.store.hive import Hive

from tests.pi.harness import TIMEOUT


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
def publish(tmp_path, monkeypatch):
    """Puts a package on an npm registry on loopback."""
    (folder := tmp_path / "registry").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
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

    yield add
    server.shutdown()
    server.server_close()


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
        assert air.sync().warnings == said  # an idle sync starts no check
    found = air.git("config", "hive.pi")
    air.git("config", "hive.pi", "/no/pi")
    assert air.sync().warnings == said  # losing sight of pi switches nothing on
    air.git("config", "hive.pi", found)

    for name in broken:
        wsl.delete(f"extensions/{name}")
    wsl.write("extensions/syntax.ts", tool('"fixed"'))
    wsl.write("extensions/lib/name.ts", "export const (")
    wsl.sync()
    with monkeypatch.context() as patch:
        patch.setattr(hooks, "after_sync", lambda *_, **__: [])  # as if killed before the check
        air.sync()
    assert tools(pi, model) & {"old", "new", "fixed"} == {"new"}
    air.sync(wait=False)
    deadline = time.monotonic() + 3 * TIMEOUT
    while hooks.ARRIVAL.read(Hive(str(air.root))).mark and time.monotonic() < deadline:
        time.sleep(0.2)
    assert tools(pi, model) & {"old", "new", "fixed"} == {"new", "fixed"}


def test_an_extension_that_hangs_is_off(pi_on, air, monkeypatch):
    pi_on(air)
    air.write("extensions/hangs.ts", "export default () => new Promise(() => setInterval(() => {}, 99));")
    execute = trial.headless.execute

    def impatient(hive, command, env, timeout):
        hangs = (air.root / ".git/pi-hive/trial/extensions/hangs.ts").exists()
        return execute(hive, command, env, 5 if hangs else TIMEOUT)

    monkeypatch.setattr(trial.headless, "execute", impatient)
    assert "extensions/hangs.ts is off on this node: pi did not start within" in air.sync().warnings[0]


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
