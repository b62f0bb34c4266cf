"""Clones and settings of every kind: the work arrives as git sees it, or the remedy works."""

import json
import os
import random
import resource
import subprocess
import sys

import pytest
from pi_hive.errors import HiveError

from tests.projects.clones import carried
from tests.support import releases

IMAGE = b"\x89PNG\r\n\0" + random.Random(1).randbytes(3000)


def test_line_endings_staged_files_and_images_arrive_as_git_sees_them(on_wsl, on_air):
    on_wsl.git("config", "core.autocrlf", "true")
    on_wsl.delete("cart.py")
    on_wsl.git("checkout", "cart.py")
    on_wsl.write("logo.png", IMAGE)
    on_wsl.commit()
    on_wsl.write("logo.png", IMAGE[:2000] + b"\0\r\n" + IMAGE[2000:])
    on_wsl.append("cart.py", "# staged\r\n")
    on_wsl.git("add", "cart.py")
    on_wsl.append("cart.py", "# not staged\r\n")
    on_wsl.answer()

    on_air.bring()
    for command in (["diff", "--binary"], ["diff", "--cached"], ["rev-parse", "HEAD"]):
        assert on_air.git(*command) == on_wsl.git(*command)
    assert "\r" not in on_air.read("cart.py") and on_air.files()["logo.png"] == on_wsl.files()["logo.png"]

    on_air.append("cart.py", "# from air\n")
    on_air.answer()
    on_wsl.bring()
    assert on_wsl.read("cart.py") == on_air.read("cart.py").replace("\n", "\r\n")


def test_a_branch_that_is_new_here_is_fetched_and_has_its_upstream(on_wsl, on_air):
    on_air.git("remote", "rename", "origin", "forge")
    on_wsl.git("switch", "--quiet", "-c", "coupons")
    on_wsl.commit("Pushed")
    on_wsl.git("push", "--quiet", "-u", "origin", "coupons")
    on_wsl.commit("Not pushed")
    on_wsl.answer()
    on_air.node.sync()
    with pytest.raises(HiveError, match="git fetch"):
        on_air.bring(dry_run=True)

    on_air.bring()
    on_air.git("pull", "--quiet", "--ff-only")
    on_air.git("push", "--quiet")
    assert on_air.git("rev-parse", "forge/coupons") == on_wsl.head


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--depth=1", "--sparse"])
def test_a_shallow_or_sparse_clone_takes_the_work_and_gives_it_back(shop, on_wsl, air, option):
    on_wsl.commit("On main")
    on_wsl.git("push", "--quiet")
    on_air = shop.real_clone(air, option)
    on_wsl.git("switch", "--quiet", "-c", "coupons", "main~1")
    on_wsl.write("lib/pushed.py", "pass\n")
    on_wsl.commit()
    on_wsl.git("push", "--quiet", "origin", "coupons")
    on_wsl.append("src/old.py", "# outside the cone\n")
    on_wsl.answer()

    on_air.bring()
    assert on_air.head == on_wsl.head and on_air.git("diff") == on_wsl.git("diff")
    on_air.append("src/old.py", "# from air\n")
    on_air.answer()
    assert on_wsl.bring().commits == 0
    assert on_wsl.read("src/old.py") == on_air.read("src/old.py") and on_wsl.has("lib/pushed.py")


def test_an_amended_and_force_pushed_commit_replaces_the_one_that_was_pulled(on_wsl, on_air):
    on_wsl.write("a.py", "first\n")
    old = on_wsl.commit()
    on_wsl.git("push", "--quiet")
    on_air.git("pull", "--quiet")
    on_wsl.write("a.py", "second\n")
    on_wsl.git("commit", "--quiet", "--amend", "-am", "Better")
    on_wsl.git("push", "--quiet", "--force")
    on_wsl.append("a.py", "third\n")
    on_wsl.answer()
    on_air.bring()
    assert on_air.state() == on_wsl.state() and on_air.git("branch", "--contains", old)


def test_a_commit_that_only_a_second_remote_has_is_carried(shop, on_wsl, on_air):
    on_wsl.git("init", "--quiet", "--bare", str(shop.folder / "backup.git"))
    on_wsl.git("remote", "add", "backup", str(shop.folder / "backup.git"))
    on_wsl.write("a.py", "pass\n")
    on_wsl.commit()
    on_wsl.git("push", "--quiet", "backup", "main")
    on_wsl.answer()
    assert on_wsl.node.run("upkeep").code == 0 and carried(on_wsl.node)
    on_air.bring()
    assert on_air.state() == on_wsl.state()


def test_a_commit_with_a_git_lfs_file_waits_for_its_push(on_wsl, on_air):
    for clone in (on_wsl, on_air):
        clone.git("config", "filter.lfs.clean", "cat")
    on_wsl.write(".gitattributes", "*.psd filter=lfs\n")
    on_wsl.write("logo.psd", "version https://git-lfs.github.com/spec/v1\n")
    on_wsl.commit()
    on_wsl.append("cart.py", "# more\n")
    on_wsl.answer()
    with pytest.raises(HiveError, match=r"logo\.psd.*push it"):
        on_air.bring()
    on_wsl.git("push", "--quiet")
    on_wsl.answer()
    on_air.bring()
    assert on_air.state() == on_wsl.state()


def test_a_disk_that_takes_no_more_leaves_the_checkout_as_it_was(on_wsl, on_air):
    on_wsl.append("cart.py", "# more\n")
    on_wsl.write("table.csv", "1,2,3\n" * 50_000)
    on_wsl.answer()
    on_air.node.sync()
    before = on_air.state()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    ran = subprocess.run(on_air.command("bring"), preexec_fn=limit, capture_output=True, text=True)
    assert ran.returncode == 1 and "Traceback" not in ran.stderr and on_air.state() == before
    on_air.bring()
    assert on_air.state() == on_wsl.state()


def test_a_repo_of_dotfiles_sends_no_untracked_file(hive, shop, on_wsl, on_air, monkeypatch):
    on_wsl.write(".bash_history", "ssh quarry\n")
    on_wsl.write("quarry.log", "ignored\n")
    on_wsl.append("README.md", "More\n")
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(on_wsl.root))
        assert [path for path, _ in on_wsl.answer().changed] == ["README.md"]
    on_wsl.git("config", "status.showUntrackedFiles", "no")
    on_wsl.append("README.md", "And more\n")
    on_wsl.answer()
    assert on_air.bring().files == ["README.md"]
    assert not any(text in hive.everything_pushed() for text in (b"quarry", b"bash_history"))


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["build/\n", "build/\n!*.log\n"])
def test_what_was_ignored_here_stays_home_after_its_rule_is_gone(hive, on_wsl, on_air, rules):
    on_air.write("debug.log", "Zürcher Quarry\n")
    on_wsl.write(".gitignore", rules)
    on_wsl.answer()
    on_air.bring()
    on_air.append("cart.py", "# more\n")
    on_air.answer()
    assert b"Quarry" not in hive.everything_pushed() and on_air.has("debug.log")


def test_bring_names_the_projects_that_the_hive_has(on_wsl, on_air):
    on_wsl.append("cart.py", "# more\n")
    on_wsl.answer()
    on_air.git("remote", "set-url", "origin", "git@elsewhere.example:me/store")
    with pytest.raises(HiveError, match=r"has work for example\.com/me/shop"):
        on_air.bring()
    on_air.git("remote", "set-url", "origin", "git@example.com:Me/Shop")
    assert on_air.bring().files == ["cart.py"]


@pytest.mark.slow
def test_work_and_private_marks_of_format_2_still_hold(hive, shop, master, on_wsl, on_air, tmp_path):
    old = tmp_path / "old"
    releases.check_out(old / "checkout", "1.2.0")
    (old / "pi_hive").symlink_to(old / "checkout" / releases.ENGINE)

    def released(clone, call, **env):
        """The commands would sync, and this hive's format is newer."""
        code = (
            "import sys; from pi_hive.projects import bring, checkout; from pi_hive.store.hive import Hive\n"
            f"hive, root = Hive(sys.argv[1]), sys.argv[2]\n{call}"
        )
        command = [sys.executable, "-S", "-c", code, clone.node.root, clone.root]
        subprocess.run(command, cwd=old, env={**os.environ, **env}, check=True)
        clone.node.sync()

    on_master = shop.clone(master)
    for clone in (on_wsl, on_air, on_master):
        clone.git("config", "remote.origin.url", "https://example.com/Me/Shop.git")
    on_wsl.git("switch", "--quiet", "-c", "coupons")
    on_wsl.git("mv", "src/old.py", "src/new.py")
    on_wsl.write("coupons.py", "RATE = 5\n")
    on_wsl.commit()
    on_wsl.edit("cart.py", "return 7", "return 7 - RATE")
    released(on_wsl, "checkout.after_answer(hive, root)")
    on_master.bring()
    assert on_master.state() == on_wsl.state()

    on_air.node.sync()
    released(on_air, "bring.bring(hive, bring.project_at(hive, root))")
    on_air.edit("cart.py", "7 - RATE", "7 - 2 * RATE")
    released(on_air, "checkout.after_answer(hive, root)")
    on_air.answer()
    [stored] = [data for path, data in carried(on_air.node).items() if "-air-" in path]
    assert "time" in json.loads(stored.splitlines()[-1])
    on_wsl.bring()
    assert on_wsl.state() == on_air.state()

    on_wsl.write("diagnosis.md", "gout\n")
    released(on_wsl, "checkout.after_answer(hive, root)", PI_HIVE_PRIVATE="1")
    on_wsl.answer()
    assert b"gout" not in hive.everything_pushed() and on_wsl.node.notices("paused")
