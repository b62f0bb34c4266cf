"""A remote that is away, refuses, or has lost its data."""

import os
import shutil
import subprocess

import pytest
from pi_hive.store.layout import EPISODIC

from tests.support.hive import git
from tests.support.transcripts import PATH, entry, header


def test_an_offline_node_commits_exits_75_and_catches_up(hive, wsl, air):
    wsl.go_offline()
    for turn in range(2):
        wsl.append(EPISODIC, f"- {turn}\n")
        ran = wsl.run("sync")
        assert ran.code == 75 and "out of reach" in ran.err
        assert wsl.git("status", "--porcelain") == ""
    wsl.go_online()
    hive.converge()
    assert air.read(EPISODIC).endswith("- 0\n- 1\n")


def test_nodes_refill_a_remote_that_was_made_again_empty(hive, master, wsl):
    wsl.append(EPISODIC, "- wsl\n")
    hive.converge()
    shutil.rmtree(hive.remote)
    git(hive.folder, "init", "--bare", "-b", "master", str(hive.remote))
    master.sync()
    git(hive.folder, "clone", str(hive.remote), "clone")
    assert (hive.folder / "clone" / EPISODIC).read_text().endswith("- wsl\n")


def test_nodes_refill_a_remote_restored_from_an_old_backup(hive, master, wsl, air):
    shutil.copytree(hive.remote, hive.folder / "backup")
    wsl.append(EPISODIC, "- wsl\n")
    wsl.sync()
    shutil.rmtree(hive.remote)
    (hive.folder / "backup").rename(hive.remote)
    air.append(EPISODIC, "- air\n")
    air.sync()
    hive.converge()
    assert master.read(EPISODIC).endswith("- air\n- wsl\n")


@pytest.mark.parametrize("victim", ["refs/heads/main.lock", "refs/heads/main", "HEAD", "newest commit"])
def test_the_master_mends_the_remote_after_a_power_cut(hive, master, wsl, victim):
    master.append(EPISODIC, "- before\n")
    master.sync()
    path = hive.remote / victim.replace("newest commit", f"objects/{master.head[:2]}/{master.head[2:]}")
    path.unlink(missing_ok=True)
    path.touch()
    master.append(EPISODIC, "- after\n")
    hive.converge()
    assert wsl.read(EPISODIC).endswith("- before\n- after\n")
    git(hive.remote, "fsck")


def test_a_refused_push_is_exit_1_and_the_others_work_still_arrives(hive, wsl, air):
    air.append(EPISODIC, "- air\n")
    air.sync()
    (hive.remote / "hooks").mkdir()
    (hive.remote / "hooks/pre-receive").write_text("#!/bin/sh\necho frozen >&2\nexit 1\n")
    (hive.remote / "hooks/pre-receive").chmod(0o755)
    wsl.append(EPISODIC, "- wsl\n")
    ran = wsl.run("sync")
    assert ran.code == 1 and "rejected" in ran.err and "frozen" in ran.err
    assert wsl.read(EPISODIC).endswith("- air\n- wsl\n")
    first = wsl.run("status", "--json").json
    wsl.sync("rejected")
    assert first["state"] == "rejected" and wsl.run("status", "--json").json["since"] == first["since"]


def test_the_mirror_gets_a_copy_and_its_failure_blocks_nothing(hive, master, wsl):
    mirror = hive.folder / "mirror.git"
    master.git("config", "hive.mirror", str(mirror))
    master.append(EPISODIC, "- master\n")
    assert "mirror was not updated" in master.sync().warnings[0]
    assert "mirror failed" in master.run("status").out
    git(hive.folder, "init", "--bare", str(mirror))
    assert not master.sync().warnings
    assert git(mirror, "rev-parse", "main") == master.head
    shutil.rmtree(hive.remote)
    hive.make_remote()
    heir = hive.configure(hive.bare_node("heir"))
    heir.git("config", "hive.mirror", str(mirror))
    assert heir.run("sync", "--from-mirror").code == 0
    assert heir.head == git(hive.remote, "rev-parse", "main") and master.head in heir.git("rev-list", "HEAD")


@pytest.mark.slow
def test_a_transfer_that_is_slow_but_alive_gets_longer_each_time(hive, wsl):
    (hive.remote / "hooks").mkdir()
    (hive.remote / "hooks/pre-receive").write_text("#!/bin/sh\nsleep 2.5\n")
    (hive.remote / "hooks/pre-receive").chmod(0o755)
    wsl.git("config", "hive.timeout", "1")
    wsl.append(EPISODIC, "- wsl\n")
    codes = [wsl.run("sync").code for _ in range(4)]
    assert (codes[0], codes[-1]) == (75, 0)


@pytest.mark.slow
def test_a_lingering_push_does_not_keep_the_remotes_old_lock_alive(hive, master):
    (lock := hive.remote / "refs/heads/main.lock").touch()
    master.append(EPISODIC, "- master\n")
    with subprocess.Popen(
        ["git", "receive-pack", hive.remote], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as push:
        push.stdout.read(4)
        assert "main is locked" in master.sync("rejected").detail
        os.utime(lock, (0, 0))
        assert master.sync().pushed


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("remote.origin.url=/nowhere/pi.git", "there is no repo at that address"),
        ("remote.origin.uploadpack=echo gremlins >&2; exit 3; :", "gremlins"),
    ],
)
def test_a_failure_that_is_not_the_networks_is_exit_1_with_its_cause(wsl, setting, cause):
    wsl.git("config", *setting.split("="))
    ran = wsl.run("sync")
    assert ran.code == 1 and cause in ran.err and cause in wsl.run("status").out


@pytest.mark.slow
def test_doctor_names_the_file_that_the_mirror_refuses(hive, master):
    git(hive.folder, "init", "--quiet", "--bare", "mirror.git")
    hook = hive.folder / "mirror.git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho 'error: a file exceeds the size limit of 1 MB' >&2\nexit 1\n")
    hook.chmod(0o755)
    master.git("config", "hive.mirror", str(hive.folder / "mirror.git"))
    master.write(PATH, header() + entry("a", None, text="x" * 2**21))
    master.sync()
    master.delete(PATH)
    master.sync()
    (found,) = [each for each in master.run("doctor", "--json").json["findings"] if each["name"] == "mirror"]
    assert f"{PATH}, at 2 MB" in found["problem"] and "forget --session one" in found["remedy"]
