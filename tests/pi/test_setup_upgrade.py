"""A node that release 1.2 left with switches gets its settings back, and pi still starts."""

import json
import os
import subprocess
import sys

import pytest

from tests.pi.harness import Pi
from tests.pi.test_setup import named, settings, tool, tools
from tests.support import releases
from tests.support.hive import STARTERS, Sandbox
from tests.support.keys import made_up


@pytest.fixture
def old_sync(tmp_path):
    try:
        checkout = releases.check_out(tmp_path / "release/checkout", "1.2.0")
    except LookupError as error:
        pytest.skip(str(error))
    (checkout.parent / "pi_hive").symlink_to(checkout / releases.ENGINE)

    def sync(node):
        env = os.environ | {"PYTHONPATH": str(checkout.parent)}
        command = [sys.executable, "-m", "pi_hive", "--dir", node.root, "sync"]
        subprocess.run(command, env=env, cwd=checkout.parent, capture_output=True, check=True)

    return sync


def test_what_was_switched_off_waits_and_a_gateway_gives_the_login_back(
    old_sync, model, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PI_OFFLINE", "1")
    (tmp_path / "old").mkdir()
    fleet = Sandbox(tmp_path / "old")
    wsl, air = (fleet.configure(fleet.bare_node(name)) for name in ("wsl", "air"))
    wsl.git("config", "hive.pi", "/no/pi")
    pi = Pi(air, model, tmp_path)
    for node in (wsl, air):
        node.write("auth.json", json.dumps({"openai": {"type": "api_key", "key": made_up(24)}}))
    air.write("extensions/.fdignore", "scrap.ts\n")
    gateway = {"baseUrl": "https://gateway.example/v1", "models": [{"id": "m"}]}
    shared = {"packages": ["projects/good", "projects/bad", "npm:absent"], "extensions": ["projects/a.ts"]}
    files = {
        "settings.json": json.dumps(shared),
        "models.json": json.dumps({"providers": {"openai": gateway}}),
        "extensions/works.ts": tool('"works"'),
        "projects/good/extensions/a.ts": tool('"good"'),
    }
    broken = ["extensions/broken/index.ts", "projects/bad/extensions/a.ts", "projects/a.ts"]
    for path, text in (STARTERS | files | dict.fromkeys(broken, "export default (")).items():
        wsl.write(path, text)
    old_sync(wsl)
    old_sync(air)
    assert "pi-hive-off" in air.read("settings.json") and "broken" in air.read("extensions/.fdignore")
    assert "gateway" in air.read("models.json")

    fleet.converge()
    assert (settings(air)["packages"], settings(air)["extensions"]) == (["projects/good"], [])
    assert air.read("extensions/.fdignore") == "scrap.ts\n" and "gateway" not in air.read("models.json")
    assert set(named(air)) == {"extensions/broken", "projects/bad", "projects/a.ts"}
    assert set(named(air, "package")) == {"npm:absent"} and "providers.openai" in named(air, "provider")
    assert {"works", "good"} <= tools(pi, model)
    assert shared.items() <= settings(wsl).items() and all(map(wsl.has, broken))
    assert "gateway" in wsl.read("models.json")

    for number, path in enumerate(broken):
        wsl.write(path, tool(f'"mended_{number}"'))
    fleet.converge()
    assert {"mended_0", "mended_1", "mended_2"} <= tools(pi, model) and not named(air)
