"""Where private sessions meet the other features."""

import json
import os
import shutil

import pytest
from pi_hive.memory.load import load
from pi_hive.memory.remember import remember
from pi_hive.sessions import held_files

from tests.memory.sessions import close, close_here, hive_of, new_activity, path_of, run, talk, user
from tests.search.stories import begin
from tests.support.forgetting import forget_session, forget_text, traces_anywhere

MARKER = json.dumps({"type": "custom", "customType": "pi-hive-private", "id": "m", "data": {}}) + "\n"


def make_private(node, *folders):
    node.git("config", "hive.private", json.dumps(folders))


def change_in_private(node, paths, text):
    watch = f"{os.getpid()}-call"
    held_files.watch(hive_of(node), watch)
    for path in paths:
        node.append(path, text)
    held_files.end_watch(hive_of(node), watch)


def test_a_folder_keeps_its_sessions_and_their_side_files_home_and_no_neighbour_s(hive, wsl, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    make_private(wsl, "/srv/clients/", str(tmp_path / "link"))
    path = begin(wsl, "s1", "quokka", cwd="/srv/clients/a [b]*")
    wsl.write(path.removesuffix(".jsonl") + "/run-0/output.md", "quokka")
    wsl.write(path.rpartition("/")[0] + "/artifacts/input.md", "quokka")
    begin(wsl, "s2", "quokka", cwd=str(tmp_path / "real"))
    begin(wsl, "s3", "wombat", cwd="/srv/clients-old")
    talk(wsl, "s4", user(f"numbat, and how does {MARKER} work?"))

    assert "quokka" not in run(wsl, "sessions").out + run(wsl, "recall", "quokka").out
    result = wsl.sync()

    assert not result.held and not result.warnings and wsl.clean
    pushed = hive.everything_pushed()
    assert b"quokka" not in pushed and b"wombat" in pushed and b"numbat" in pushed


def test_a_commit_by_hand_or_from_before_the_folder_was_private_does_not_leave(hive, wsl):
    wsl.go_offline()
    begin(wsl, "s1", "quokka", cwd="/srv/clients")
    wsl.sync("offline")
    wsl.go_online()
    make_private(wsl, "/srv/clients")
    wsl.sync()
    talk(wsl, "s2", MARKER, user("quokka"))
    wsl.write("projects/plan.md", "wombat")
    wsl.git("add", "--force", "sessions", "projects")
    wsl.git("commit", "-m", "by hand")

    wsl.sync()

    assert b"quokka" not in hive.everything_pushed() and b"wombat" in hive.everything_pushed()
    assert "quokka" in wsl.read(path_of("s2"))


def test_a_late_marker_holds_through_a_merge_and_the_loss_of_git_s_files(hive, wsl, air):
    talk(wsl, "s1", user("shared " * 20_000))
    hive.converge()
    talk(wsl, "s1", MARKER, user("quokka"))
    talk(air, "s1", user("wombat"))
    air.sync()
    wsl.sync()
    shutil.rmtree(wsl.root / ".git/info")
    shutil.rmtree(wsl.root / ".git/pi-hive")
    hive.converge()

    assert b"quokka" not in hive.everything_pushed()
    assert "quokka" in wsl.read(path_of("s1")) and "wombat" in wsl.read(path_of("s1"))
    assert not run(wsl, "recall", "quokka", "--json").json["hits"]
    assert "quokka" in run(wsl, "show", "s1").out
    run(wsl, "show", "s1", code=1, env={"PI_SESSION_ID": "another"})


@pytest.mark.slow
def test_a_session_that_had_travelled_is_named_until_it_is_forgotten(hive, master, wsl):
    path = begin(wsl, "travelled", "quokka", cwd="/srv/clients/acme")
    hive.converge()
    assert run(wsl, "recall", "quokka", "--json").json["hits"]
    for node in (master, wsl):
        make_private(node, "/srv/clients")
    wsl.append(path, user("wombat"))

    assert "`pi-hive forget --session travelled`" in " ".join(wsl.sync().warnings)
    assert "forget --session travelled" in run(wsl, "status").out
    assert not run(wsl, "recall", "quokka", "--json").json["hits"]
    assert not new_activity(wsl)
    assert b"wombat" not in hive.everything_pushed()

    forget_session(master, "travelled")
    wsl.sync()
    assert "forget --session" not in run(wsl, "status").out
    assert not traces_anywhere(hive, "quokka")


@pytest.mark.slow
def test_a_forgotten_text_leaves_a_private_session_too_which_stays_private(hive, master, wsl):
    talk(wsl, "s1", MARKER, user("quokka lives at Wombat Lane"))
    wsl.write("projects/address.md", "Wombat Lane\n")
    hive.converge()

    forget_text(master, "Wombat Lane")
    hive.converge()

    assert not traces_anywhere(hive, "Wombat Lane")
    assert "quokka" in wsl.read(path_of("s1")) and b"quokka" not in hive.everything_pushed()


def test_memory_loads_without_a_held_change_and_a_close_leaves_that_change_alone(wsl):
    close(wsl, "s1", "Shared", diary="wombat", working="## Open\n- wombat", semantic="- wombat")
    paths = [path for path in wsl.files() if path.startswith("memory/")]
    node = hive_of(wsl)
    change_in_private(wsl, paths, "- 2099-01-01 10:00 | s2 | quokka\n")

    loaded = repr(load(node, "s3").sections)
    close_here(wsl, "s3", caller="s3", working="## Open\n- numbat")

    assert "quokka" not in loaded and loaded.count("wombat") == 3
    assert all("quokka" in wsl.read(path) for path in paths)
    assert "private session" in remember(node, "s3", "Tea at four", "", "")
    run(wsl, "share", "memory")
    assert "quokka" in load(node, "s3").sections["semantic"]


def test_a_close_into_held_memory_says_so_and_counts(wsl):
    change_in_private(wsl, ["memory/episodic-memory.md"], "- quokka\n")

    assert "pi-hive share memory" in run(wsl, "close", "--session-id", "s1", "--summary", "Shared").out
    assert load(hive_of(wsl), "s1").closed.count == 1


def test_a_shared_session_cannot_see_or_settle_a_conflict_with_a_held_change(wsl, air):
    change_in_private(wsl, ["AGENTS.md"], "quokka\n")
    air.append("AGENTS.md", "wombat\n")
    air.sync()
    wsl.sync()
    in_pi = {"PI_SESSION_ID": "s1"}

    for words in ([], ["--json"], ["AGENTS.md"], ["AGENTS.md", "--keep", "current"]):
        ran = wsl.run("resolve", *words, env={**os.environ, **in_pi})
        assert "quokka" not in ran.out + ran.err
    assert "private" in run(wsl, "resolve", env=in_pi).out
    assert "quokka" in run(wsl, "resolve").out
    assert "quokka" in run(wsl, "resolve", env={**in_pi, "PI_HIVE_PRIVATE": "always"}).out
