"""A fetch that is cut off carries on. The cut is real: the remote's output ends after so many bytes."""

import random
import shutil
import subprocess

import pytest
from pi_hive.provision.repository import BARE_SETTINGS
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
    """Returns the exit code, and the bytes that came. Each connection is cut after `most`."""
    tally = node.root.parent / "came"
    tally.write_bytes(b"")
    link = f'cut() {{ git-upload-pack "$1" | stdbuf -o0 head -c {most:.0f} | tee -a {tally}; }}; cut'
    node.git("config", "remote.origin.uploadpack", link)
    # As a URL, the remote counts as one on another machine.
    node.git("config", "remote.origin.url", f"file://{node.root.parents[1]}/pi.git")
    return node.run("sync").code, tally.stat().st_size


def leftovers(node):
    return [*node.root.glob(".git/objects/pack/tmp_*"), *node.root.glob(".git/shallow*")]


def check_whole(hive, node):
    assert node.head == git(hive.remote, "rev-parse", "main") and node.clean and not leftovers(node)
    assert node.git("rev-list", "--objects", "HEAD") == git(hive.remote, "rev-list", "--objects", "main")


@pytest.mark.parametrize("packed", [False, True], ids=["loose", "packed"])
def test_a_first_sync_that_is_cut_near_its_end_fetches_only_the_rest(hive, newcomer, packed):
    for name, value in BARE_SETTINGS.items():
        git(hive.remote, "config", name, value)
    newcomer.git("config", "protocol.version", "0")  # as through an sshd that passes no variables
    if packed:  # old folders are then deltas, and come last
        git(hive.remote, "repack", "-adq", "--no-write-bitmap-index")
    assert sync_through(newcomer, 0.9 * ALL)[0] == 75 and leftovers(newcomer)
    wsl = hive.join("wsl")
    wsl.append(EPISODIC, "- meanwhile\n")
    wsl.sync()
    code, came = sync_through(newcomer)
    assert code == 0 and came < 0.25 * ALL
    check_whole(hive, newcomer)


def test_a_link_that_never_lasts_gets_there_in_the_end_whatever_the_upkeep_does(hive, newcomer):
    git(hive.remote, "repack", "-adq", "--no-write-bitmap-index")
    for _ in range(2):
        assert sync_through(newcomer, 0.45 * ALL)[0] == 75
        assert newcomer.run("upkeep").code == 0
    assert sync_through(newcomer, 0.45 * ALL)[0] == 0
    check_whole(hive, newcomer)


@pytest.mark.parametrize("trouble", ["no ids served", "new history", "zeros", "empty", "cut early"])
def test_where_it_cannot_carry_on_it_starts_again_and_leaves_nothing(hive, newcomer, trouble):
    sync_through(newcomer, 3000 if trouble == "cut early" else ALL / 2)
    if trouble == "no ids served":
        newcomer.git("config", "protocol.version", "0")
    elif trouble == "new history":
        shutil.rmtree(hive.remote)
        hive.make_remote()
        hive.join("master")
    elif trouble in ("zeros", "empty"):  # after a power cut
        (pack,) = newcomer.root.glob(".git/objects/pack/tmp_*")
        pack.chmod(0o644)
        pack.write_bytes(pack.read_bytes()[:9000] + bytes(9000) if trouble == "zeros" else b"")
    assert sync_through(newcomer)[0] == 0
    check_whole(hive, newcomer)


def test_a_later_fetch_carries_on_too_and_keeps_the_nodes_own_work(hive, master, wsl):
    noise = random.Random(2)
    master.write("projects/a", old := noise.randbytes(FILE_BYTES))
    hive.converge()
    master.write("projects/a", old + b"a delta of what wsl has")
    for number in range(FILES):
        master.write(f"projects/b{number}", noise.randbytes(FILE_BYTES))
    master.sync()
    wsl.append(EPISODIC, "- wsl\n")
    assert sync_through(wsl, 0.9 * ALL)[0] == 75
    code, came = sync_through(wsl)
    assert code == 0 and came < 0.25 * ALL and wsl.read(EPISODIC).endswith("- wsl\n")
    check_whole(hive, wsl)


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
