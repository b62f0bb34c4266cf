"""Kills, power cuts, dead locks and full disks."""

import os
import resource
import shutil
import subprocess
import time

import pytest
from pi_hive.store.layout import EPISODIC, SEMANTIC

from tests.support.kills import interrupted_sync
from tests.support.namespaces import namespace
from tests.support.transcripts import PATH, entry, header, ids

DIARY = "memory/diary/20260301.md"


@pytest.mark.slow
def test_a_kill_at_each_step_loses_and_doubles_nothing(hive, wsl, air):
    step, killed = 0, True
    air.write("skills/0", "moves on each step")
    while killed:
        step += 1
        for node in (wsl, air):
            node.append(DIARY, f"{node.name} {step}\n")
        air.write("skills/x", f"air {step}\n")
        (air.root / f"skills/{step - 1}").rename(air.root / f"skills/{step}")
        air.sync()
        killed = interrupted_sync(wsl, step)
        wsl.append(DIARY, f"after {step}\n")
        air.write("skills/x", f"later {step}\n")
        air.sync()
        assert not wsl.sync().warnings
        assert wsl.read("skills/x") == f"later {step}\n" and wsl.clean
        assert sorted(os.listdir(wsl.root / "skills")) == [str(step), "x"]
    lines = [line for line in wsl.read(DIARY).splitlines() if line.strip("-")]
    assert step > 20 and len(lines) == len(set(lines)) == 3 * step
    assert not wsl.set_aside()


@pytest.mark.parametrize("lock", ["index", "HEAD", "refs/heads/main", "refs/remotes/origin/main"])
def test_a_dead_lock_is_cleared(wsl, air, lock):
    wsl.write(f".git/{lock}.lock", "")
    wsl.write("skills/x", "x")
    wsl.sync()
    air.sync()
    assert air.has("skills/x") and wsl.clean


def test_a_live_lock_is_respected(wsl):
    wsl.git("config", "hive.timeout", "0.3")
    wsl.append(EPISODIC, "- by hand\n")
    env = {**os.environ, "GIT_EDITOR": "cat >"}
    editing = subprocess.Popen(["git", "commit", "-qa"], cwd=wsl.root, env=env, stdin=subprocess.PIPE)
    while not wsl.has(".git/index.lock"):
        time.sleep(0.01)
    ran = wsl.run("sync")
    editing.communicate(b"a message")
    assert ran.code == 1 and f"process {editing.pid} holds" in ran.err
    assert editing.returncode == 0 and wsl.sync().pushed


def loose(node, name):
    blob = node.git("rev-parse", name)
    return f".git/objects/{blob[:2]}/{blob[2:]}"


@pytest.mark.slow
@pytest.mark.parametrize("pushed", [True, False], ids=["pushed", "unpushed"])
@pytest.mark.parametrize(
    "victim",
    [
        ".git/index",
        ".git/HEAD",
        ".git/refs/heads/main",
        ".git/refs/remotes/origin/main",
        "HEAD",
        "HEAD:",
        "HEAD:skills/x",
    ],
)
def test_a_file_emptied_by_a_power_cut_heals(hive, wsl, air, victim, pushed):
    wsl.append(EPISODIC, "- before\n")
    wsl.write("skills/x", "x")
    wsl.go_offline()
    if pushed:
        wsl.go_online()
    wsl.sync("synced" if pushed else "offline")
    wsl.go_online()
    path = wsl.root / (victim if victim.startswith(".git") else loose(wsl, victim))
    path.unlink()
    path.touch()
    air.append(EPISODIC, "- air\n")
    air.sync()
    wsl.append(EPISODIC, "- after\n")
    wsl.sync()
    air.sync()
    assert sorted(air.read(EPISODIC).splitlines()[2:]) == ["- after", "- air", "- before"]
    assert air.files() == wsl.files() and air.has("skills/x") and not air.set_aside() and wsl.clean
    wsl.git("fsck", "--full")


def test_a_damaged_pack_is_fetched_again(hive, wsl, air):
    for pack in wsl.root.glob(".git/objects/pack/*.pack"):
        pack.chmod(0o644)
        os.truncate(pack, 40)
    wsl.append(EPISODIC, "- wsl\n")
    hive.converge()
    assert air.read(EPISODIC) == "# Episodic memory\n\n- wsl\n"
    wsl.git("fsck", "--full")


@pytest.mark.slow
@pytest.mark.parametrize(
    "victim", ["index", "config", "packed-refs", "refs/heads/main", "objects/pack/multi-pack-index"]
)
def test_garbage_in_git_heals_and_keeps_local_branches(hive, wsl, air, victim):
    wsl.git("branch", "mine")
    wsl.write(f".git/{victim}", "garbage\n" * 9)
    wsl.append(EPISODIC, "- wsl\n")
    hive.converge()
    assert air.read(EPISODIC).endswith("- wsl\n") and wsl.git("branch", "--list", "mine")


@pytest.mark.parametrize("damage", ["", "\0" * 200, "[core]\nrepositoryFormatVersion = 0\n[hive\n"])
def test_a_damaged_config_gives_way_to_the_last_that_worked(wsl, damage):
    wsl.git("config", "hive.timeout", "20")
    wsl.sync()
    wsl.write(".git/config", damage)
    assert ".git/config.damaged" in wsl.sync().warnings[0]
    assert wsl.git("config", "hive.timeout") == "20"
    assert wsl.read(".git/config.damaged") == damage


def test_a_join_killed_after_its_fetch_completes(hive, master):
    air = hive.configure(hive.bare_node("air"))
    air.git("fetch")
    hive.converge()
    assert air.files() == master.files()


@pytest.mark.parametrize("victim", ["index", "pi-hive", "logs"])
def test_deleting_local_state_loses_nothing(hive, wsl, air, victim):
    wsl.append(SEMANTIC, "- wsl\n")
    air.append(SEMANTIC, "- air\n")
    air.sync()
    wsl.delete(f".git/{victim}")
    hive.converge()
    assert air.read(SEMANTIC).endswith("- air\n- wsl\n") and wsl.clean


def test_a_write_that_runs_out_of_room_leaves_files_whole_and_heals(hive, wsl, air):
    wsl.write(PATH, header())
    hive.converge()
    wsl.append(PATH, entry("a", None, text="x" * 300_000))
    wsl.sync()
    limit = (100_000, 100_000)
    cramped = subprocess.run(
        air.command("sync"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        capture_output=True,
    )
    assert b"File too large" in cramped.stdout + cramped.stderr
    assert air.read(PATH) == header()
    hive.converge()
    assert ids(air.read(PATH)) == ids(wsl.read(PATH)) == ["one", "a"] and air.clean


# Syncs a copy of the node $0 on a small disk, left with 0, 4, 8 ... KB, so that each write fails in its turn.
CRAMPED_SYNCS = """
cp -a "$0" "$0~"; mount -t tmpfs -o size=8m small "$0" || exit
for free in $(seq 0 4 40); do
    find "$0" -mindepth 1 -delete; cp -a "$0~/." "$0"
    cat /dev/zero >"$0/.git/filler" 2>/dev/null; truncate -s "-${free}K" "$0/.git/filler"
    said=$("$@" 2>&1); echo "$?" $said
done
"""


def test_a_disk_that_fills_during_a_fetch_is_named_and_not_taken_for_an_absent_remote(wsl, air):
    air.append(EPISODIC, "- air\n")
    air.sync()
    command = [*namespace("--mount"), "sh", "-c", CRAMPED_SYNCS, str(wsl.root), *wsl.command("sync")]
    reports = subprocess.check_output(command, text=True).splitlines()
    failures = [report for report in reports if not report.startswith("0 ")]
    assert any("git fetch failed" in report for report in failures)
    for report in failures:
        assert report.startswith("1 ") and ("disk is full" in report or "No space left" in report)


@pytest.mark.parametrize("damage", ["garbage", "deleted"])
def test_files_that_a_sparse_checkout_hides_outlast_the_index(hive, wsl, air, damage):
    air.write("projects/app/main.py", "pass\n")
    hive.converge()
    wsl.git("update-index", "--refresh")
    wsl.git("sparse-checkout", "set", "--no-cone", "/*", "!/projects")
    assert not wsl.sync().changed and not wsl.has("projects/app")
    wsl.write(".git/index", "garbage\n" * 9)
    if damage == "deleted":
        wsl.delete(".git/index")
    hive.converge()
    assert air.read("projects/app/main.py") == "pass\n"


@pytest.mark.parametrize("victim", ["verify-pack", "rev-list"])
def test_a_git_that_is_killed_during_a_repair_is_no_sign_of_damage(hive, wsl, tmp_path, victim):
    wsl.go_offline()
    wsl.append(EPISODIC, "- wsl\n")
    wsl.sync("offline")
    wsl.git("repack", "-adq")
    unpushed = wsl.head
    wsl.write(".git/index", "garbage\n" * 9)
    (tmp_path / "git").write_text(
        f'#!/bin/sh\n[ "$1" != {victim} ] || kill -9 $$\nexec {shutil.which("git")} "$@"\n'
    )
    (tmp_path / "git").chmod(0o755)
    ran = wsl.run("sync", env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert ran.code == 75 if victim == "verify-pack" else "killed" in wsl.run("status", "--local").out
    assert not wsl.has(".git/damaged") and wsl.head == unpushed
    wsl.go_online()
    assert wsl.sync().pushed


@pytest.mark.parametrize("victim", ["index", "reftable/tables.list", "reftable/tables.list.lock"])
def test_a_node_whose_refs_are_in_a_reftable_heals_too(hive, master, victim):
    air = hive.bare_node("air")
    air.git("init", "--quiet", "--ref-format=reftable", "-b", "main", check=False)
    if not air.has(".git/reftable"):
        pytest.skip("reftables need git 2.45")
    hive.join("air")
    air.write(f".git/{victim}", "garbage\n" * 9)
    for node in (master, air):
        node.append(EPISODIC, f"- {node.name}\n")
        node.write("skills/x", node.name)
    hive.converge()
    assert master.read(EPISODIC).endswith("- master\n- air\n") and air.clean
    air.git("fsck")


def test_a_failure_that_nobody_foresaw_is_a_message_that_status_keeps(wsl):
    wsl.write(".git/pi-hive/parked.json", '{"format": 1, "paths": {"skills/x": [1, 2, 3]}}')
    ran = wsl.run("sync")
    assert ran.code == 1 and "unexpected TypeError" in ran.err
    assert wsl.run("status", "--json").json["state"] == "failed"
