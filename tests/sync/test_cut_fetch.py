"""A fetch that is cut off starts again. The cut is real: the remote's output ends after so many bytes."""

import json
import random
import shutil
import subprocess

import pytest
from pi_hive.store.layout import EPISODIC

from tests.support.hive import Sandbox, git

FILES, FILE_BYTES = 40, 50_000
ALL = FILES * FILE_BYTES


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A remote whose files came over several commits."""
    hive, noise = Sandbox(tmp_path_factory.mktemp("filled")), random.Random(1)
    master = hive.join("master")
    for number in range(FILES):
        master.write(f"projects/{number % 2}/{number}", noise.randbytes(FILE_BYTES))
        if number % 5 == 4:
            master.append(EPISODIC, f"- {number}\n")
            master.sync()
    return hive.remote


@pytest.fixture
def newcomer(hive, filled):
    shutil.copytree(filled, hive.remote, dirs_exist_ok=True)
    return hive.configure(hive.bare_node("air"))


def sync_through(node, most=10 * ALL):
    """Returns the exit code. Each connection is cut after `most` bytes."""
    link = f'cut() {{ git-upload-pack "$1" | stdbuf -o0 head -c {most:.0f}; }}; cut'
    node.git("config", "remote.origin.uploadpack", link)
    # As a URL, the remote counts as one on another machine.
    node.git("config", "remote.origin.url", f"file://{node.root.parents[1]}/pi.git")
    return node.run("sync").code


def leftovers(node):
    return [*node.root.glob(".git/objects/pack/tmp_*"), *node.root.glob(".git/shallow*")]


@pytest.mark.slow
def test_a_cut_fetch_leaves_nothing_and_the_next_one_brings_all(hive, newcomer):
    assert sync_through(newcomer, 0.9 * ALL) == 75 and not leftovers(newcomer)
    assert sync_through(newcomer) == 0
    assert newcomer.head == git(hive.remote, "rev-parse", "main") and newcomer.clean


def test_a_node_that_format_2_left_posing_as_a_shallow_clone_is_whole_again(hive, wsl):
    wsl.write(".git/shallow", f"{wsl.head}\n")
    wsl.write(".git/pi-hive/cut-fetch.json", json.dumps({"format": 1, "tip": wsl.head}))
    wsl.delete(".git/pi-hive/format")
    wsl.sync()
    assert not leftovers(wsl) and wsl.git("rev-list", "HEAD") == git(hive.remote, "rev-list", "main")


def test_the_pack_of_a_repack_is_left_while_it_is_written_and_dropped_once_it_is_dead(wsl):
    path = wsl.root / ".git/objects/pack/tmp_pack_1"
    with path.open("wb") as file:
        subprocess.run(
            ["git", "pack-objects", "--all", "--stdout"], cwd=wsl.root, input=b"", stdout=file, check=True
        )
        wsl.sync()
        assert path.exists()
    packs = set(path.parent.glob("pack-*"))
    wsl.sync()
    assert set(path.parent.iterdir()) == packs
