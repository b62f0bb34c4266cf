"""Repacking."""

import random

import pytest
from pi_hive.features import open_hive
from pi_hive.ops import growth
from pi_hive.store import locks
from pi_hive.store.git import Git
from pi_hive.store.layout import EPISODIC

from tests.pi.harness import eventually
from tests.support.hive import git
from tests.support.transcripts import PATH, entry, header

pytestmark = pytest.mark.slow


def test_a_growing_transcript_stays_near_its_packed_size(hive, master, wsl):
    noise = random.Random(1).randbytes(500_000)
    master.write(PATH, header() + entry("a", None, text=noise.hex()))
    for turn in range(10):
        master.append(PATH, entry(f"e{turn}", "a"))
        hive.converge()
    repos = master.run("upkeep", "--json").json["repos"] + wsl.run("upkeep", "--json").json["repos"][:1]
    assert [repo["before"] > 8 * len(noise) and repo["after"] < 1.5 * len(noise) for repo in repos] == [
        True
    ] * 3
    git(hive.remote, "fsck")
    assert list(master.run("status", "--json").json["nodes"]) == ["master", "wsl"]


def test_upkeep_finds_and_repairs_an_old_damaged_object(hive, master):
    blob = master.git("rev-parse", "HEAD:AGENTS.md")
    path = master.root / ".git/objects" / blob[:2] / blob[2:]
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:12])
    assert master.run("upkeep").code == 0
    master.git("fsck", "--full")


def stored_bytes(git_dir):
    return sum(path.stat().st_size for path in git_dir.glob("objects/*/*") if path.is_file())


def every_object(git_dir):
    return set(git(git_dir, "cat-file", "--batch-all-objects", "--batch-check").splitlines())


@pytest.fixture
def long_transcript(master, monkeypatch):
    """A hundredth of a real one, and so is the growth that counts. Returns its size."""
    monkeypatch.setattr(growth, "LEAST_GROWTH", growth.LEAST_GROWTH // 100)
    master.write(PATH, header() + entry("a", None, text=random.Random(1).randbytes(150_000).hex()))
    return len(master.read(PATH))


def answer(node, turn):
    node.append(PATH, entry(f"e{turn}", "a"))
    node.sync()


def test_repos_are_repacked_as_they_grow_and_a_fetch_is_sent_those_deltas(hive, master, wsl, long_transcript):
    by_hand = master.git("hash-object", "-w", "--stdin", stdin=b"in no commit yet")
    repos = hive.remote, master.root / ".git"
    for turn in range(12):
        answer(master, turn)
        before = [every_object(repo) for repo in repos]
        growth.repack_grown(open_hive(str(master.root)), wait=True)
        assert [every_object(repo) for repo in repos] == before
        assert max(map(stored_bytes, repos)) < 2 * long_transcript
    assert master.git("cat-file", "blob", by_hand) == "in no commit yet"
    git(hive.remote, "fsck")
    git(hive.remote, "config", "pack.window", "0")  # so it can send only the deltas that it has
    wsl.sync()
    assert wsl.read(PATH) == master.read(PATH) and stored_bytes(wsl.root / ".git") < 2 * long_transcript


def test_a_node_that_only_follows_repacks_too_and_leaves_a_large_pack_alone(
    hive, master, wsl, long_transcript
):
    wsl.write("projects/archive", random.Random(2).randbytes(10 * long_transcript))
    wsl.sync()
    wsl.git("repack", "-adq")
    (large,) = wsl.root.glob(".git/objects/pack/*.pack")
    for turn in range(6):
        answer(master, turn)
        wsl.sync()
        growth.repack(str(wsl.root / ".git"))
        assert stored_bytes(wsl.root / ".git") - large.stat().st_size < 2 * long_transcript
    wsl.git("fsck")


def test_no_repack_runs_beside_a_purge(master, long_transcript):
    for turn in range(5):
        answer(master, turn)
    with locks.packing(Git(str(master.root / ".git"))):
        growth.repack(str(master.root / ".git"))
    assert stored_bytes(master.root / ".git") > 2 * long_transcript


def test_the_sync_after_an_answer_repacks_in_the_background_and_roots_cron_does_the_remote(hive, master):
    size = growth.LEAST_GROWTH // 3 + 1000
    noise = random.Random(1).randbytes(size)
    for turn in range(4):
        master.write("projects/data", noise + bytes(turn))
        master.sync()
    assert master.run("upkeep", "--if-grown").code == 2
    (remote,) = master.run("upkeep", "--if-grown", "--bare", hive.remote, "--json").json["repos"]
    assert remote["before"] > 4 * size and remote["after"] < 1.1 * size
    master.append(EPISODIC, "- master\n")
    assert master.run("sync", "--no-wait", "--json").json["pushed"]
    eventually(lambda: master.git("count-objects").startswith("0 objects"))
    assert stored_bytes(master.root / ".git") < 1.1 * size
