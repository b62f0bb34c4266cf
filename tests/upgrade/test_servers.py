"""A node on a released engine carries the shared servers and providers, and gets them once it is upgraded."""

import json
import os

from tests.support import releases


def test_a_released_engine_leaves_servers_alone(released, hive, wsl, air, tmp_path):
    (library := tmp_path / "library").mkdir()
    (library / "pi_hive").symlink_to(released / releases.ENGINE)
    old = {**os.environ, "PYTHONPATH": str(library)}
    assert released.name in air.run("--version", env=old).out
    wsl.write("mcp.json", '{"mcpServers": {"notes": {"command": "sh"}}}')
    air.write("mcp.json", own := '{"mcpServers": {"mail": {"command": "sh"}}}')
    air.write("prompts/a.md", "from air\n")
    wsl.sync()
    assert air.run("sync", env=old).code == 0
    assert air.read("mcp.json") == own and air.clean and not air.set_aside()
    hive.converge()
    assert [set(json.loads(node.read("mcp.json"))["mcpServers"]) for node in (wsl, air)] == [
        {"notes", "mail"}
    ] * 2
