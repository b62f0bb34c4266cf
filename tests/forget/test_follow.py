"""No node brings a forgotten text back, whatever state it was in, and none loses other work."""

import json
import shutil
import subprocess

import pytest
from pi_hive.store.layout import EPISODIC, SEMANTIC

from tests.support import transcripts
from tests.support.forgetting import (
    at_a_distance,
    close,
    facts,
    forget_session,
    forget_text,
    interrupted,
    stashed,
    traces,
    traces_anywhere,
)
from tests.support.hive import git

pytestmark = pytest.mark.slow

CODE = "door code 7741-zebra"
PIN = "bank pin 9912-okapi"


@pytest.fixture(autouse=True)
def known_everywhere(hive, master, wsl):
    wsl.append(SEMANTIC, f"- Tea\n- {CODE}\n- Obsolete\n")
    wsl.write(transcripts.PATH, transcripts.header() + transcripts.entry("a", None, 0, CODE))
    wsl.sync()
    master.sync()


def restore(folder, backup):
    shutil.rmtree(folder)
    shutil.copytree(backup, folder, symlinks=True)


def test_a_node_that_was_off_for_three_forgets_keeps_all_its_other_work(hive, master, wsl):
    wsl.go_offline()
    wsl.write(SEMANTIC, wsl.read(SEMANTIC).replace("- Obsolete\n", f"- Unpushed\n- Again {PIN}\n"))
    wsl.append(transcripts.PATH, transcripts.entry("b", "a", 1, "private talk"))
    wsl.run("close", "--session-id", "one", "--summary", "Some private talk")
    wsl.write("skills/by-hand.md", f"step 1\n{CODE}\n")
    wsl.git("add", "-A")
    wsl.git("commit", "--quiet", "-m", f"add the {CODE}")
    wsl.write("projects/uncommitted.md", f"keep this, not {PIN}\n")
    wsl.write("projects/held.md", f"<<<<<<< a\n{CODE}\n||||||| base\n=======\nheld\n>>>>>>> b\n")
    wsl.write("sessions/--work--/T_two.jsonl", transcripts.header("two") + '{"torn":"' + CODE)
    forget_text(master, CODE)
    master.append(SEMANTIC, "- In between\n")
    assert forget_text(master, PIN).unmatched == (1,)
    forget_session(master, "one")

    wsl.go_online()
    assert not wsl.sync().conflicts

    assert traces_anywhere(hive, CODE, PIN, "private talk") == {}
    master.sync()
    assert facts(master) == ["- Again [forgotten]", "- In between", "- Tea", "- Unpushed"]
    assert master.read("skills/by-hand.md") == "step 1\n"
    assert master.read("projects/uncommitted.md") == "keep this, not [forgotten]\n"
    assert "\nheld\n" in wsl.read("projects/held.md") and not wsl.has(transcripts.PATH)
    merge = master.git("rev-list", "-1", "--merges", "HEAD")
    theirs = master.git("log", "--format=%s", f"{merge}^2")
    assert wsl.git("log", "--format=%s").count("join") == theirs.count("join")


def test_closes_that_were_made_offline_keep_their_own_commits_and_trailers(hive, master, wsl):
    wsl.go_offline()
    for name in ("first", "second"):
        close(wsl, name, f"The {name}, with {CODE}", semantic=f"- Learnt {name}")
    forget_text(master, CODE)

    wsl.go_online()
    hive.converge()

    for name in ("first", "second"):
        shown = master.git("log", "-p", "--unified=0", f"--grep=^Closed-session: {name}$")
        assert f"session: The {name}, with [forgotten]" in shown and shown.count("+- Learnt") == 1
    assert traces_anywhere(hive, CODE) == {} and master.read(EPISODIC).count("with [forgotten]") == 2


def test_the_master_removes_the_text_that_a_plain_clone_pushes_in_a_new_commit(hive, master, wsl, tmp_path):
    forget_text(master, CODE)
    git(tmp_path, "clone", "--quiet", str(hive.remote), "clone")
    (tmp_path / "clone" / SEMANTIC).write_text(f"{master.read(SEMANTIC)}- Again: {CODE}\n")
    git(tmp_path / "clone", "-c", "user.name=me", "-c", "user.email=me@home", "commit", "-qam", "again")
    git(tmp_path / "clone", "push", "--quiet")

    hive.converge()

    assert traces_anywhere(hive, CODE) == {} and "- Again: [forgotten]" in facts(wsl)


def test_pi_that_is_still_open_on_a_forgotten_session_brings_nothing_back(hive, master, wsl):
    forget_session(master, "one")
    wsl.sync()
    wsl.append(transcripts.PATH, transcripts.entry("b", "a", 1, "private talk"))
    ran = wsl.run("close", "--session-id", "one", "--summary", "More private talk")

    assert ran.code == 0 and "forgotten" in ran.out
    assert traces_anywhere(hive, "private talk") == {} and not wsl.has(transcripts.PATH)
    assert wsl.clean and not wsl.sync().changed


def test_text_written_again_is_removed_until_the_user_deletes_its_record(hive, master, wsl):
    record = forget_text(master, CODE).record
    wsl.sync()
    wsl.append(SEMANTIC, f"- New: {CODE}\n")
    assert SEMANTIC in wsl.sync().warnings[0] and traces_anywhere(hive, CODE) == {}

    wsl.delete(".hive/forgotten")
    assert "put back" in wsl.sync().warnings[0]
    wsl.delete(record)
    wsl.append(SEMANTIC, f"- On purpose: {CODE}\n")
    wsl.sync(allow_deletes=True)
    hive.converge()
    assert f"- On purpose: {CODE}" in facts(master)


def test_a_node_restored_from_a_backup_and_an_old_clone_follow_too(hive, master, wsl, tmp_path):
    wsl.append(SEMANTIC, "- Before the backup\n")
    shutil.copytree(wsl.root, tmp_path / "backup", symlinks=True)
    air = hive.bare_node("air")
    git(tmp_path, "clone", "--quiet", str(hive.remote), str(air.root))
    air.git("config", "hive.node", "air")
    air.append(SEMANTIC, "- From the clone\n")
    forget_text(master, CODE)
    wsl.sync()

    restore(wsl.root, tmp_path / "backup")
    hive.converge()

    assert traces_anywhere(hive, CODE) == {}
    assert facts(master) == ["- Before the backup", "- From the clone", "- Obsolete", "- Tea"]


@pytest.mark.parametrize("mishap", ["emptied", "restored", "merged"])
def test_the_master_cleans_a_remote_that_got_the_old_history_back(hive, master, wsl, air, tmp_path, mishap):
    at_a_distance(wsl)
    at_a_distance(air)
    shutil.copytree(hive.remote, tmp_path / "backup")
    forget_text(master, CODE)
    air.sync()
    wsl.append(SEMANTIC, "- From wsl\n")
    if mishap == "merged":
        wsl.git("commit", "--quiet", "-am", "by hand")
        wsl.git("pull", "--quiet", "--no-edit")
        wsl.push_raw()
    else:
        restore(hive.remote, tmp_path / "backup")
        if mishap == "emptied":
            shutil.rmtree(hive.remote)
            hive.make_remote()
        wsl.sync()
    air.append(SEMANTIC, "- From air\n")

    assert "A sync on the master" in air.sync("rejected").detail and CODE not in air.read(SEMANTIC)
    assert "rewritten" in master.sync().warnings[0] and traces(hive.remote, CODE) == []

    hive.converge()
    assert traces_anywhere(hive, CODE) == {}
    assert set(facts(air)) == {"- From air", "- From wsl", "- Obsolete", "- Tea"}


def test_a_mirror_that_was_out_of_reach_is_cleaned_later_and_gives_back_only_its_other_work(
    hive, master, wsl
):
    mirror = hive.folder / "mirror.git"
    wsl.append(SEMANTIC, f"- Only in the mirror, with {CODE}\n")
    wsl.git("commit", "--quiet", "-am", "by hand")
    git(hive.folder, "clone", "--quiet", "--bare", "--no-local", str(wsl.root), str(hive.folder / "away.git"))
    master.git("config", "hive.mirror", "../../mirror.git")
    assert "may still hold" in forget_text(master, CODE).mirror
    (hive.folder / "away.git").rename(mirror)

    master.sync(from_mirror=True)

    assert "- Only in the mirror, with [forgotten]" in facts(master)
    assert git(mirror, "rev-parse", "main") == master.head and CODE not in git(mirror, "log", "-p", "--all")
    assert traces(master.root, CODE) == traces(hive.remote, CODE) == []


def test_a_kill_leaves_the_old_hive_or_the_new_one_and_a_rerun_finishes(hive, master, wsl):
    """Each run gets further than the one before, in whatever state that one left."""
    for number in (1, 2):
        wsl.append(EPISODIC, f"- stashed {number}\n")
        wsl.git("stash", "--quiet", "-m", f"{number}: {CODE}")
    wsl.append(EPISODIC, f"- unpushed, with {CODE}\n")
    step = 20
    while interrupted(lambda: forget_text(master, CODE), step := step + 13):
        recorded = bool(git(hive.remote, "ls-tree", "main", ".hive/forgotten"))
        assert recorded != (CODE in git(hive.remote, "log", "-p", "main"))
    assert step > 60 and traces(master.root, CODE) == traces(hive.remote, CODE) == []
    step = 0
    while interrupted(wsl.sync, step := step + 7):
        assert CODE.encode() not in hive.everything_pushed()

    hive.converge()
    assert traces_anywhere(hive, CODE) == {} and facts(wsl) == ["- Obsolete", "- Tea"]
    assert sorted(patch.splitlines()[-1] for patch in stashed(wsl)) == ["+- stashed 1", "+- stashed 2"]
    assert master.read(EPISODIC).count("- unpushed, with [forgotten]\n") == 1
    assert json.loads(wsl.read(transcripts.PATH).splitlines()[1])["message"]["content"] == "[forgotten]"


def test_an_idle_sync_starts_no_more_processes_after_a_forget(master, monkeypatch):
    def processes():
        master.sync()
        started = []
        with monkeypatch.context() as patch:
            real = subprocess.Popen
            patch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or real(*a, **k))
            master.sync()
        return len(started)

    before = processes()
    forget_text(master, CODE)
    assert processes() == before > 0
