"""The return trip: both checkouts have gone on, and nothing that was here is lost."""

import pytest
from pi_hive.errors import HiveError

from tests.projects.clones import Clone, carried
from tests.support import transcripts
from tests.support.forgetting import forget_session, forget_text, interrupted

pytestmark = pytest.mark.slow


@pytest.fixture(params=["coupons", "main"])
def feature(request, on_wsl, on_air):
    """A commit and uncommitted work, begun on wsl and brought to air."""
    on_wsl.git("switch", "--quiet", "-C", request.param)
    on_wsl.write("coupons.py", "RATE = 5\n")
    on_wsl.commit("Add coupons")
    on_wsl.edit("cart.py", "return 3\n", "return 3 - RATE\n")
    on_wsl.write("notes.md", "Ask about VAT\n")
    on_wsl.answer()
    on_air.bring()
    on_air.answer()
    return request.param


def test_an_undo_on_air_takes_nothing_from_wsl(feature, on_wsl, on_air):
    commit = on_wsl.head
    on_air.write("air.py", "pass\n")
    on_air.answer()
    on_air.undo()
    assert on_air.git("status", "--porcelain") == "?? air.py"
    on_air.answer()

    on_wsl.bring()
    assert on_wsl.git("rev-parse", feature) == commit
    assert on_wsl.has("air.py") and on_wsl.has("notes.md") and "RATE" in on_wsl.read("cart.py")


@pytest.mark.parametrize("clean_up", ["reset --hard origin/main", "stash -u"])
def test_a_hotfix_after_cleaning_up_leaves_the_feature_on_wsl(feature, on_wsl, on_air, clean_up):
    commit = on_wsl.head
    on_air.git(*clean_up.split())
    on_air.git("clean", "-fd")
    on_air.git("switch", "--quiet", "main")
    on_air.edit("cart.py", "return 15\n", "return 16\n")
    on_air.answer()

    on_wsl.bring()
    assert "return 3 - RATE" in on_wsl.read("cart.py") and "return 15\n" not in on_wsl.read("cart.py")
    assert on_wsl.has("notes.md") and on_wsl.git("rev-parse", feature) == commit


def test_what_air_took_away_is_listed_and_undo_and_git_reach_it_after_later_brings(feature, on_wsl, on_air):
    first = on_wsl.state()
    on_air.edit("notes.md", "VAT", "VAT, today")
    on_air.git("checkout", "cart.py")
    on_air.delete("coupons.py")
    on_air.answer()
    told = on_wsl.run("bring").out
    assert "Deleted: coupons.py" in told and "taken away: cart.py" in told
    assert on_wsl.state() == on_air.state()

    second = on_wsl.state()
    on_air.edit("notes.md", "today", "tomorrow")
    on_air.write("later.py", "pass\n")
    on_air.answer()
    on_wsl.bring()
    on_wsl.git("reflog", "expire", "--expire=now", "--all")
    on_wsl.git("gc", "--quiet", "--prune=now")
    assert "3 - RATE" in on_wsl.git("show", "refs/pi-hive/before~1:cart.py")

    on_wsl.undo()
    assert on_wsl.state() == second
    on_wsl.undo()
    assert on_wsl.state() == first
    with pytest.raises(HiveError, match="no bring to undo"):
        on_wsl.undo()
    on_wsl.bring()
    assert on_wsl.state() == on_air.state()


def test_edits_here_that_do_not_clash_stay_even_in_the_same_file(feature, on_wsl, on_air):
    on_air.edit("cart.py", "3 - RATE", "3 - 2 * RATE")
    on_air.answer()
    on_wsl.append("README.md", "Now with coupons\n")
    on_wsl.git("add", "README.md")
    on_wsl.edit("cart.py", "return 15\n", "return 15.5\n")
    on_wsl.answer()

    assert on_wsl.is_offered("air")
    on_wsl.bring()
    assert "2 * RATE" in on_wsl.read("cart.py") and "15.5" in on_wsl.read("cart.py")
    assert on_wsl.git("diff", "--cached", "--name-only") == "README.md"
    on_wsl.answer()
    on_air.bring()
    assert on_air.state() == on_wsl.state()


def test_a_real_clash_changes_nothing_and_its_remedy_works(feature, on_wsl, on_air):
    on_air.edit("notes.md", "VAT", "tax")
    on_air.answer()
    on_wsl.edit("notes.md", "VAT", "duty")
    before, untouched = on_wsl.state(), on_wsl.every_byte()

    ran = on_wsl.run("bring")
    assert ran.code == 1 and "notes.md" in ran.err and on_wsl.every_byte() == untouched
    assert on_wsl.run(*ran.err.split("`")[1].split()[1:]).code == 0
    assert (
        on_wsl.read("notes.md") == "<<<<<<< here\nAsk about duty\n=======\nAsk about tax\n>>>>>>> brought\n"
    )
    on_wsl.answer()
    assert "notes.md" in on_air.bring().notes[0] and on_air.read("notes.md") == "Ask about tax\n"
    on_wsl.undo()
    assert on_wsl.state() == before


def test_commits_on_both_sides_are_a_clash_and_no_branch_loses_one(feature, on_wsl, on_air):
    on_air.commit("On air")
    on_air.answer()
    mine = on_wsl.commit("On wsl")
    with pytest.raises(HiveError, match=f"only here: {mine[:7]}"):
        on_wsl.bring()
    on_wsl.bring(merge=True)
    assert on_wsl.head == on_air.head and on_wsl.git("branch", "--contains", mine)


def test_an_amend_on_air_arrives_and_the_old_commit_stays_on_a_branch(feature, on_wsl, on_air):
    old = on_wsl.head
    on_air.edit("coupons.py", "5", "6")
    on_air.git("commit", "--quiet", "--amend", "-am", "Add better coupons")
    on_air.answer()
    on_wsl.bring()
    assert on_wsl.state() == on_air.state() and on_wsl.git("branch", "--contains", old)


def test_a_commit_on_wsl_and_a_new_branch_on_air_both_go_on_from_the_same_work(feature, on_wsl, on_air):
    on_air.edit("notes.md", "VAT", "tax")
    on_air.answer()
    mine = on_wsl.commit()
    on_wsl.bring()
    assert on_wsl.head == mine and on_wsl.files() == on_air.files()

    on_wsl.answer()
    on_air.bring()
    on_air.git("switch", "--quiet", "-c", "taxes")
    on_air.edit("notes.md", "tax", "sales tax")
    on_air.answer()
    on_wsl.bring()
    assert on_wsl.state() == on_air.state()


def test_work_comes_home_by_way_of_a_third_node(feature, shop, master, on_wsl, on_air):
    on_master = shop.clone(master)
    for clone, old, new in ((on_air, "VAT", "tax"), (on_master, "tax", "duty")):
        clone.bring()
        clone.edit("notes.md", old, new)
        clone.answer()
    on_wsl.bring()
    assert on_wsl.state() == on_master.state()


def test_nothing_is_offered_where_air_only_asked_a_question(feature, hive, on_wsl, on_air):
    assert not on_wsl.is_offered("air")
    on_wsl.commit()
    on_wsl.git("push", "--quiet", "origin", feature)
    on_wsl.git("switch", "--quiet", "-c", "next")
    on_wsl.answer()
    on_air.answer()
    assert not on_wsl.is_offered("air") and not on_air.is_offered("wsl")


def test_work_that_air_finished_leaves_the_hive(feature, hive, on_air):
    on_air.append("notes.md", "Done\n")
    on_air.commit()
    on_air.git("push", "--quiet", "origin", feature)
    on_air.answer()
    hive.converge()
    assert not carried(on_air.node)


def test_a_bring_that_is_killed_at_any_step_is_finished_by_the_next(on_wsl, on_air):
    on_wsl.git("switch", "--quiet", "-c", "coupons")
    on_wsl.git("mv", "src/old.py", "new.py")
    on_wsl.commit()
    on_wsl.delete("src")
    on_wsl.write("src", "now a file\n")
    on_wsl.append("cart.py", "# more\n")
    on_wsl.answer()
    on_air.node.sync()
    before, half_done = on_air.state(), 0
    for step in range(25, 200, 2):
        was_killed = interrupted(lambda: on_air.bring(sync=False), step)
        if on_air.has(".git/pi-hive-bringing"):
            half_done += 1
            assert "cut short" in on_air.carry().stays
        on_air.bring(sync=False)
        assert on_air.state() == on_wsl.state()
        on_air.undo()
        assert on_air.state() == before
        if not was_killed:
            break
    assert half_done > 2


def test_each_worktree_gets_the_work_of_its_own_branch(on_wsl, on_air):
    second = {}
    for clone in (on_wsl, on_air):
        clone.git("worktree", "add", "--quiet", "-b", "two", f"{clone.root}-two")
        second[clone] = Clone(clone.node, clone.root.with_name(f"{clone.root.name}-two"))
    for clone, name in ((second[on_wsl], "two.py"), (on_wsl, "one.py")):
        clone.write(name, "pass\n")
        clone.answer()

    assert [list(each.bring().files) for each in (second[on_air], on_air)] == [["two.py"], ["one.py"]]


def test_forgetting_a_session_takes_its_work_from_where_it_was_brought_too(hive, master, on_wsl, on_air):
    on_wsl.node.write(transcripts.PATH, transcripts.header())
    on_wsl.write("notes.md", "quokka\n")
    on_wsl.answer(str(on_wsl.node.root / transcripts.PATH))
    on_air.bring()
    on_air.append("cart.py", "# more\n")
    on_air.answer()

    forget_session(master, "one")
    for clone in (on_wsl, on_air):
        clone.node.sync()
        clone.answer()

    assert b"quokka" not in hive.everything_pushed() and on_air.read("notes.md") == "quokka\n"


def test_after_a_forgetting_edits_by_hand_are_carried_and_a_pause_is_named(hive, master, on_wsl, on_air):
    on_wsl.answer()
    on_air.private_tool()
    forget_text(master, "Zebediah")
    hive.converge()

    on_wsl.write("notes.md", "By hand\n")
    assert on_wsl.node.run("sync").code == 0

    assert b"By hand" in hive.everything_pushed()
    assert [each["path"] for each in on_air.node.notices("paused")] == [str(on_air.root)]


def test_going_ahead_at_a_clash_keeps_both_versions_of_a_binary_file(on_wsl, on_air):
    for clone in (on_air, on_wsl):
        clone.write("logo.png", f"\0{clone.name}")
        clone.answer()

    on_air.bring(merge=True)

    assert [on_air.read(name) for name in ("logo.png", "logo.png~brought")] == ["\0air", "\0wsl"]
