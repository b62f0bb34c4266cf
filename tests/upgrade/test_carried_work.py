"""A node on an earlier release, beside nodes that carry work."""

import subprocess
import sys

from tests.projects.clones import Shop, carried
from tests.support import releases


def test_an_older_node_leaves_carried_work_as_it_is(released, hive, master, wsl, air, tmp_path):
    shop = Shop(tmp_path)
    on_wsl, on_air = shop.clone(wsl), shop.clone(air)
    on_wsl.write("notes.txt", "one\r\n<<<<<<< two\n")
    on_wsl.answer()

    master.write("prompts/review.md", "Review this.\n")
    old_sync = [sys.executable, "-m", "engine", "sync", "--dir", master.root]
    subprocess.run(old_sync, cwd=(released / releases.ENGINE).parent, check=True, capture_output=True)
    assert carried(master) == carried(wsl) != {} and master.clean

    on_air.bring()
    assert air.has("prompts/review.md") and on_air.state() == on_wsl.state()
