"""What a private session may have changed stays home until the user releases it."""

import os
import subprocess

import pytest
from pi_hive.features import open_hive
from pi_hive.projects import carry
from pi_hive.sessions import held_files, paused, private

from tests.projects.clones import Clone


def leaked(hive):
    return [word for word in (b"gout", b"diagnosis") if word in hive.everything_pushed()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("code/shop/src", "ls"),
        ("code", "make"),
        ("notes", "{home}/code/shop/new/file.md"),
        ("notes", "cd ../code && sed -i s/a/b/ shop/cart.py"),
        ("notes", 'git -C "$HOME/code/shop" apply x'),
        ("notes", "for each in ~/code/*/cart.py; do :; done"),
    ],
)
def test_a_project_under_the_folder_or_named_to_a_tool_is_paused(hive, on_wsl, monkeypatch, folder, words):
    home = on_wsl.root.parents[1]
    monkeypatch.setenv("HOME", str(home))
    (home / "notes").mkdir()
    on_wsl.answer()
    on_wsl.private_tool(words.format(home=home), folder=home / folder)
    on_wsl.git("switch", "--quiet", "-c", "diagnosis")
    on_wsl.append("cart.py", "# gout\n")

    carry.carry_recent(on_wsl.hive)
    assert not on_wsl.answer().repo and not leaked(hive)
    assert [each.root for each in paused.listed(on_wsl.hive)] == [str(on_wsl.root)]


def test_a_private_session_elsewhere_leaves_carrying_alone(hive, on_wsl, tmp_path):
    (notes := tmp_path / "wsl/code/shop-notes").mkdir()
    on_wsl.private_tool("echo $((6 / 2)) > shop.md; cat /etc/passwd", folder=notes)
    on_wsl.append("cart.py", "# in the open\n")
    on_wsl.answer()
    assert b"in the open" in hive.everything_pushed()


def test_the_mark_outlives_a_stash_a_rename_a_worktree_and_a_second_clone(hive, shop, on_wsl, tmp_path):
    on_wsl.private_tool(folder=on_wsl.root.parent)
    on_wsl.write("diagnosis.md", "gout\n")
    on_wsl.git("stash", "--quiet", "-u")
    on_wsl.answer()
    moved = Clone(on_wsl.node, on_wsl.root.rename(tmp_path / "moved"))
    moved.git("worktree", "add", "--quiet", "-b", "other", str(tmp_path / "tree"))
    tree, second = Clone(moved.node, tmp_path / "tree"), shop.clone(moved.node, tmp_path / "second")
    tree.git("stash", "pop")
    tree.git("mv", "README.md", "diagnosis.txt")
    tree.commit("gout")
    second.git("pull", "--quiet", str(tree.root), "other")
    for clone in (moved, tree, second):
        clone.answer()
    assert not leaked(hive)


@pytest.mark.slow
def test_status_names_it_and_share_releases_it_until_the_next_private_tool(hive, shop, on_wsl, on_air):
    wsl, neighbour = on_wsl.node, shop.clone(on_wsl.node, on_wsl.root.with_name("blog"))
    neighbour.git("remote", "set-url", "origin", "https://example.com/me/blog")
    on_wsl.answer()
    on_wsl.private_tool(folder=on_wsl.root.parent)
    on_wsl.write("offer.md", "Our price\n")
    assert {each["path"] for each in wsl.notices("paused")} == {str(on_wsl.root), str(neighbour.root)}
    assert "shop" not in wsl.run("status", "--local", env={**os.environ, "PI_SESSION_FILE": "x"}).out

    assert wsl.run("share", on_wsl.root, env={**os.environ, private.VARIABLE: "1"}).code == 1
    assert on_wsl.run("share", ".").code == 0
    assert on_air.bring().files == ["offer.md"]
    assert [each["path"] for each in wsl.notices("paused")] == [str(neighbour.root)]
    assert wsl.run("share", on_wsl.root).code == 2

    on_wsl.private_tool(folder=on_wsl.root.parent)
    on_wsl.write("diagnosis.md", "gout\n")
    on_wsl.answer()
    assert not leaked(hive)


@pytest.mark.slow
def test_files_of_the_agent_directory_are_held_from_before_the_tool_runs(hive, wsl, air):
    wsl.write("skills/tea/SKILL.md", "Boil water\n")
    wsl.sync()
    wsl.write("projects/shared.md", "Written before\n")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as pi:
        held_files.watch(open_hive(str(wsl.root)), f"{pi.pid}-call")
        wsl.write("projects/diagnosis.md", "gout\n")
        wsl.append("skills/tea/SKILL.md", "Good for gout\n")
        wsl.sync()
    wsl.sync()  # that pi has ended without a word
    wsl.write("projects/later.md", "Written afterwards\n")
    (wsl.root / "projects/diagnosis.md").rename(wsl.root / "projects/renamed.md")
    air.sync()
    air.write("skills/tea/SKILL.md", "Boil fresh water\n")
    hive.converge()
    wsl.git("add", "--all")
    wsl.git("commit", "--quiet", "--allow-empty", "-m", "By hand")
    hive.converge()
    assert not leaked(hive) and air.has("projects/shared.md") and air.has("projects/later.md")
    assert any(b"Good for gout" in data for data in wsl.files().values())

    assert "projects/renamed.md" in [each["path"] for each in wsl.notices("paused")]
    assert wsl.run("share", "projects/renamed.md").code == 0
    air.sync()
    assert air.read("projects/renamed.md") == "gout\n" and b"Good for" not in hive.everything_pushed()


def test_a_commit_by_hand_releases_no_file_of_the_agent_directory(hive, wsl):
    node, watch = open_hive(str(wsl.root)), f"{os.getpid()}-call"
    held_files.watch(node, watch)
    wsl.write("projects/plan.md", "gout\n")
    wsl.shell("git add -A && git commit -m Plan")
    held_files.end_watch(node, watch)
    wsl.append("projects/plan.md", "and more\n")

    assert wsl.recipe("More").returncode == 0

    assert b"gout" not in hive.everything_pushed() and wsl.read("projects/plan.md") == "gout\nand more\n"
    assert [each["path"] for each in wsl.notices("paused")] == ["projects/plan.md"]
