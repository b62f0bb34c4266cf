"""Work that was begun on one node, brought to another."""

import os

import pytest
from pi_hive.errors import HiveError
from pi_hive.projects import carry, checkout

from tests.projects.clones import CART, carried


def begin(clone):
    clone.git("switch", "--quiet", "-c", "coupons")
    clone.write("coupons.py", "RATE = 5\n")
    clone.git("mv", "src/old.py", "src/new.py")
    clone.commit("Add coupons")
    clone.write("cart.py", CART.replace("return 7", "return 7 - RATE"))
    clone.write("docs/why not.md", "Grüße\r\n<<<<<<< ours\r\nno final newline")
    clone.delete("README.md")
    clone.answer()


def refused(clone, words):
    before = clone.every_byte()
    with pytest.raises(HiveError, match=words):
        clone.bring()
    assert clone.every_byte() == before


@pytest.mark.slow
def test_the_commands_tell_what_differs_then_bring_it_and_undo_that(on_wsl, on_air):
    begin(on_wsl)
    there, before = on_wsl.carry()._asdict(), on_air.state()
    message = checkout.compare(on_air.hive, str(on_air.root), there)
    for words in (f"coupons at {on_wsl.head[:7]}", "why not.md is missing", "cart.py"):
        assert words in message
    assert on_air.is_offered("wsl")

    untouched = on_air.every_byte()
    assert "Would bring" in on_air.run("bring", "--dry-run").out
    assert on_air.every_byte() == untouched

    assert "`pi-hive bring --undo`" in on_air.run("bring").out
    assert on_air.state() == on_wsl.state()
    assert on_air.git("status", "--porcelain") == on_wsl.git("status", "--porcelain")
    assert not checkout.compare(on_air.hive, str(on_air.root), there) and not on_air.is_offered("wsl")
    assert not on_air.bring().changed

    assert on_air.run("bring", "--undo").code == 0
    assert on_air.state() == before and on_air.clean
    assert on_air.git("branch", "--list", "coupons") == ""


@pytest.mark.slow
def test_no_bring_is_offered_for_a_file_that_stayed_home(on_wsl, on_air):
    begin(on_wsl)
    on_air.bring()
    on_wsl.write("prod.env", "A=1\n")
    message = checkout.compare(on_air.hive, str(on_air.root), on_wsl.answer()._asdict())
    assert message.endswith("Here, prod.env is missing. prod.env stayed on wsl.")
    assert not on_air.is_offered("wsl")


@pytest.mark.slow
def test_a_stray_file_is_kept_and_does_not_block_the_next_bring(on_wsl, on_air):
    begin(on_wsl)
    on_air.write("notes.txt", "mine\n")
    on_air.bring()
    on_air.answer()
    on_wsl.append("cart.py", "# later\n")
    on_wsl.answer()
    on_air.bring()
    assert on_air.files() == on_wsl.files() | {"notes.txt": b"mine\n"}


@pytest.mark.slow
def test_nothing_is_brought_over_work_that_is_only_here(on_wsl, on_air):
    begin(on_wsl)
    on_air.edit("cart.py", "return 7", "return 8")
    on_air.answer()  # carried or not, wsl's work did not grow from it
    refused(on_air, "changes here to cart.py")

    on_air.git("reset", "--quiet", "--hard")
    on_air.git("update-index", "--assume-unchanged", "cart.py")
    on_air.edit("cart.py", "return 7", "return 9")
    refused(on_air, "changes here to cart.py")

    on_air.git("update-index", "--no-assume-unchanged", "cart.py")
    on_air.git("reset", "--quiet", "--hard")
    on_air.write(".git/info/exclude", "docs\ncoupons.py\n")
    on_air.write("docs", "a file where wsl has a folder\n")
    on_air.write("coupons.py", "ignored here\n")
    refused(on_air, "changes here to coupons.py, docs")

    on_air.delete("docs")
    on_air.delete("coupons.py")
    on_air.git("switch", "--quiet", "-c", "coupons")
    mine = on_air.commit("Mine")
    refused(on_air, f"commits that are only here: {mine[:7]}")

    on_air.git("branch", "-M", "mine")
    on_air.bring()
    assert on_air.state() == on_wsl.state()
    on_air.append("coupons.py", "# from air\n")
    on_air.answer()
    on_wsl.bring()
    assert on_air.files() == on_wsl.files()  # with docs, which only air ignores


def test_it_names_what_it_needs(shop, on_wsl, on_air):
    refused(on_air, "no carried work for example.com/me/shop")
    begin(on_wsl)
    on_air.git("worktree", "add", "--quiet", "-b", "coupons", str(shop.folder / "second"))
    refused(on_air, "checked out in .*second")
    second = type(on_air)(on_air.node, shop.folder / "second")
    second.bring()
    assert second.head == on_wsl.head and second.read("cart.py") == on_wsl.read("cart.py")

    with pytest.raises(HiveError, match=r"`git clone`.*code/shop on wsl"):
        type(on_air)(on_air.node, shop.folder / "air").bring()
    on_air.git("remote", "remove", "origin")
    refused(on_air, "has no remote")


def test_work_that_was_pushed_by_hand_is_not_brought_and_upkeep_drops_it(on_wsl, on_air):
    on_wsl.append("cart.py", "# done\n")
    on_wsl.answer()
    on_wsl.commit()
    carry.drop_finished(on_wsl.hive)
    assert carried(on_wsl.node)
    on_wsl.git("push", "--quiet")
    on_air.git("pull", "--quiet")
    refused(on_air, "remote has all of it")
    assert on_wsl.node.run("upkeep").code == 0
    assert not carried(on_wsl.node)


def test_a_failed_step_puts_everything_back_and_undo_spares_later_edits(on_wsl, on_air):
    begin(on_wsl)
    before = on_air.state()
    on_air.git("branch", "coupons/old")  # git cannot have both this and `coupons`
    with pytest.raises(HiveError, match="is as it was"):
        on_air.bring()
    assert on_air.state() == before and on_air.clean

    on_air.git("branch", "-D", "coupons/old")
    on_air.bring()
    on_air.append("cart.py", "# later\n")
    on_air.edit("coupons.py", "5", "6")
    with pytest.raises(HiveError, match=r"changes here to coupons\.py.*--undo --merge"):
        on_air.undo()
    on_air.undo(merge=True)
    assert on_air.read("cart.py") == CART + "# later\n" and "RATE = 6" in on_air.read("coupons.py")


def test_merges_odd_names_and_line_endings_arrive_as_they_were(on_wsl, on_air):
    on_wsl.git("switch", "--quiet", "-c", "side")
    on_wsl.write(".gitattributes", "*.bat text eol=crlf\n")
    on_wsl.write("run.bat", "echo one\r\n")
    on_wsl.commit()
    on_wsl.git("switch", "--quiet", "--detach", "main")
    on_wsl.write(os.fsdecode(b"caf\xe9\n*.txt"), b"caf\xe9 \xed\xa0\xbd\xed\xb8\x80\n")
    on_wsl.commit("Line\u2028separator")
    on_wsl.git("merge", "--quiet", "--no-edit", "side")
    on_wsl.delete("src")
    (on_wsl.root / "src").symlink_to("/etc")
    on_wsl.write(":empty", "")
    (on_wsl.root / "cart.py").chmod(0o755)
    on_wsl.answer()
    on_air.bring()
    assert on_air.state() == on_wsl.state()
    assert all(data.decode() for data in carried(on_air.node).values())


def test_a_project_whose_remote_is_still_empty_is_brought_from_its_first_commit(on_wsl, on_air):
    for clone in (on_wsl, on_air):
        clone.git("rm", "--quiet", "-r", ".")
        for ref in ("refs/heads/main", "refs/remotes/origin/main"):
            clone.git("update-ref", "-d", ref)
    on_wsl.write("plan.md", "Sell things\n")
    on_wsl.answer()
    on_air.bring()
    assert on_air.files() == on_wsl.files()

    on_air.commit("Begin")
    on_air.answer()
    on_wsl.bring()
    assert on_wsl.state() == on_air.state() and on_wsl.clean
    on_wsl.undo()
    assert on_wsl.git("status", "--porcelain", "--branch").endswith("?? plan.md")


def test_the_newest_of_two_nodes_work_is_brought_even_offline(hive, shop, master, on_wsl, on_air):
    on_wsl.node.go_offline()
    on_wsl.write("first.py", "wsl\n")
    on_wsl.carry()
    on_wsl.node.sync(expect="offline")
    on_air.write("second.py", "air\n")
    on_air.answer()
    on_wsl.node.go_online()
    hive.converge()
    assert len(carried(master)) == 2 and not master.set_aside()

    on_master = shop.clone(master)
    master.go_offline()
    assert "may be newer work" in on_master.run("bring").out
    assert on_master.state() == on_air.state()
