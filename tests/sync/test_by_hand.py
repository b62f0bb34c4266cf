"""It stays ordinary git."""

import os

import pytest
from pi_hive.store.layout import EPISODIC


def test_commits_and_pulls_made_by_hand_are_kept(hive, master, wsl, air):
    air.append(EPISODIC, "- air\n")
    air.sync()
    wsl.append(EPISODIC, "- wsl\n")
    wsl.git("commit", "-am", "by hand")
    wsl.git("pull", "--no-edit")
    wsl.write("skills/staged", "staged")
    wsl.git("add", "-A")
    hive.converge()
    assert sorted(master.read(EPISODIC).splitlines()[2:]) == ["- air", "- wsl"]
    assert "by hand" in master.git("log", "--format=%s") and master.has("skills/staged") and wsl.clean


def test_a_merge_begun_by_hand_is_left_alone_and_reported(hive, wsl, air):
    air.write("skills/x", "air\n")
    air.sync()
    wsl.write("skills/x", "wsl\n")
    wsl.git("add", "-A")
    wsl.git("commit", "-m", "by hand")
    wsl.git("pull", check=False)
    before = wsl.files()
    ran = wsl.run("sync")
    assert ran.code == 1 and "merge begun by hand" in ran.err
    assert wsl.files() == before and wsl.has(".git/MERGE_HEAD")
    wsl.git("commit", "-am", "markers and all")
    wsl.sync()
    assert b"<<<<<<<" not in hive.everything_pushed()


def test_work_on_another_branch_comes_back_to_main(hive, wsl, air):
    air.append(EPISODIC, "- air\n")
    hive.converge()
    wsl.git("checkout", "-q", "-b", "side", "HEAD^")
    wsl.write("skills/x", "committed")
    wsl.git("add", "-A")
    wsl.git("commit", "-m", "on a branch")
    wsl.append(EPISODIC, "- wsl\n")
    side = wsl.head
    hive.converge()
    assert wsl.clean and wsl.git("rev-parse", "side") == side
    assert air.read(EPISODIC).endswith("- air\n- wsl\n") and air.has("skills/x")


def test_global_git_settings_and_hooks_change_nothing(hive, wsl, air, tmp_path):
    (tmp_path / ".config/git").mkdir(parents=True)
    (tmp_path / ".config/git/ignore").write_text("*.md\n")
    (tmp_path / ".gitconfig").write_text(
        "[commit]\ngpgsign = true\n[core]\nautocrlf = true\n[push]\ngpgSign = true\n"
        f'[url "/nowhere"]\ninsteadOf = {hive.remote}\n'
    )
    wsl.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n")
    (wsl.root / ".git/hooks/pre-push").chmod(0o755)
    wsl.write("skills/new.md", "new\n")
    env = {**os.environ, "HOME": str(tmp_path), "GIT_INDEX_FILE": "/nowhere", "GIT_DIR": "/nowhere"}
    assert wsl.run("sync", env=env).code == 0
    air.sync()
    assert air.read("skills/new.md") == "new\n"


def test_sync_works_in_crons_bare_environment_and_keeps_a_bounded_log(wsl, air):
    wsl.write("skills/x", "x")
    wsl.write(".git/pi-hive/log", "old\n" * 70_000)
    ran = wsl.run("sync", "--cron", env={"PATH": "/usr/bin:/bin"})
    air.sync()
    assert (ran.code, ran.out, ran.err) == (0, "", "") and air.has("skills/x")
    assert wsl.read(".git/pi-hive/log").endswith("sync (exit 0): Synced: committed, pushed.\n")
    assert "old" not in wsl.read(".git/pi-hive/log")


def test_wrong_usage_and_a_missing_hive_get_plain_errors(hive):
    stranger = hive.bare_node("stranger")
    assert stranger.run("sync", "--force").code == 2
    ran = stranger.run("sync", "--json")
    assert ran.code == 1 and "is not a hive" in ran.json["error"]


@pytest.mark.parametrize("setting", ["core.ignoreStat=true", "i18n.logOutputEncoding=UTF-16"])
def test_a_setting_that_an_adopted_repo_brings_changes_nothing(hive, wsl, air, setting):
    wsl.git("config", *setting.split("="))
    for line in ("- one\n", "- two\n"):
        wsl.append(EPISODIC, line)
        hive.converge()
    assert air.read(EPISODIC).endswith("- one\n- two\n")
    assert "wsl" in wsl.run("status", "--json").json["nodes"]
