"""What an earlier release forgot stays forgotten, also on a node that slept through it and the upgrade."""

import os
import subprocess
import sys

import pytest
from pi_hive.store.layout import EPISODIC, SEMANTIC

from tests.support import releases, transcripts
from tests.support.forgetting import close, facts, forget_text, traces_anywhere
from tests.support.hive import STARTERS

CODE = "door code 7741-zebra"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["1.1.0", "1.2.0"])
def released(request, tmp_path_factory):
    """Runs a command of that release on a node."""
    folder = tmp_path_factory.mktemp("released")
    try:
        checkout = releases.check_out(folder / "checkout", request.param)
    except LookupError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    (folder / "pi_hive").symlink_to(checkout / releases.ENGINE)

    def run(node, *words, codes=(0,)):
        command = [sys.executable, "-S", "-m", "pi_hive", "--dir", node.root, *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode in codes, done.stderr

    return run


@pytest.fixture
def fleet(hive, released):
    """The master and wsl, as that release left them."""
    nodes = [hive.configure(hive.bare_node(name)) for name in ("master", "wsl")]
    for path, text in STARTERS.items():
        nodes[0].write(path, text)
    nodes[0].append(SEMANTIC, f"- {CODE}\n- Obsolete\n")
    nodes[0].write(transcripts.PATH, transcripts.header() + transcripts.entry("a", None, 0, "private talk"))
    released(nodes[0], "close", "--session-id", "one", "--summary", "Some private talk")
    released(nodes[1], "sync")
    return nodes


def test_its_records_are_followed(hive, fleet, released):
    master, wsl = fleet
    wsl.go_offline()
    wsl.append(SEMANTIC, f"- Unpushed, with {CODE}\n")
    released(wsl, "sync", codes=(75,))
    wsl.append(transcripts.PATH, transcripts.entry("b", "a", 1, "more private talk"))
    released(wsl, "close", "--session-id", "one", "--summary", "More private talk", codes=(0, 75))
    master.write(SEMANTIC, master.read(SEMANTIC).replace("- Obsolete\n", ""))
    (text := hive.folder / "text").write_text(CODE)
    released(master, "forget", "--text-file", text, "--yes")
    released(master, "forget", "--session", "one", "--yes")

    wsl.go_online()
    hive.converge()
    master.append(SEMANTIC, f"- Again {CODE}\n")
    later = "sessions/--work--/2099-01-01T10-00-00-000Z_one.jsonl"
    master.write(later, transcripts.header().replace("2026-03", "2099-01"))
    close(master, "one", "Another of that name")
    hive.converge()

    assert traces_anywhere(hive, CODE, "private talk") == {} and wsl.has(later)
    assert (
        facts(wsl) == ["- Again [forgotten]", "- Unpushed, with [forgotten]"]
        and len(facts(wsl, EPISODIC)) == 1
    )


def test_a_node_that_meets_a_new_record_before_its_upgrade_follows_after_it(hive, fleet, released):
    master, wsl = fleet
    wsl.append(SEMANTIC, f"- Unpushed, with {CODE.upper()}\n")
    wsl.write("projects/held.md", f"<<<<<<< a\n{CODE}\n||||||| base\n=======\nheld\n>>>>>>> b\n")
    master.sync()

    assert "wsl" in forget_text(master, CODE).warnings[-1]
    released(wsl, "sync", codes=(1,))
    hive.converge()

    assert traces_anywhere(hive, CODE, CODE.upper()) == {}
    assert facts(master) == ["- Obsolete", "- Unpushed, with [forgotten]"]
