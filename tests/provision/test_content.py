"""Starters, the list of nodes, leaving and rejoining, on real repos."""

import shutil

import pytest
from pi_hive.features import open_hive
from pi_hive.provision import content, tree
from pi_hive.provision.changes import Changes
from pi_hive.provision.content import SKILL
from pi_hive.store import fleet
from pi_hive.store.git import blob_id

OLD, NEW = "Run pi-hive close.\n", "Run pi-hive close --retract.\n"


def share(node, skill=None, released=(), nodes=(), left=(), dry_run=False):
    starters = {SKILL: skill} if skill else {}
    wanted = content.Content(starters, {}, dict.fromkeys(starters, released), nodes, left)
    changes = Changes(dry_run)
    assert all(result.outcome == "synced" for result in content.ensure(node.root, wanted, changes))
    return bool(changes.made)


def rejoin(node):
    tree.ensure(node.root, node.name, tree.Origin(node.git("config", "remote.origin.url")), {}, Changes())
    return node.sync()


def test_an_unedited_skill_follows_each_release_until_somebody_edits_it(wsl, air):
    share(wsl, OLD)
    assert share(wsl, NEW, dry_run=True)
    assert wsl.read(SKILL) == OLD
    share(wsl, NEW)
    air.sync()
    assert air.read(SKILL) == NEW
    assert not share(wsl, NEW)

    air.append(SKILL, "Always answer in German.\n")
    air.sync()
    share(wsl, "A third release.\n")  # wsl has not seen the edit yet
    assert wsl.read(SKILL) == NEW + "Always answer in German.\n"
    assert not share(wsl, "A third release.\n")


def test_a_released_skill_is_known_however_it_reached_the_hive(wsl):
    wsl.write(SKILL, OLD)
    wsl.sync()
    assert not share(wsl, NEW)
    share(wsl, NEW, released=[blob_id(OLD.encode())])
    assert wsl.read(SKILL) == NEW


def test_a_late_joiners_own_skill_still_outranks_an_upgraded_starter(hive, wsl):
    share(wsl, OLD)
    share(wsl, NEW)
    hive.bare_node("nas").write(SKILL, "My own.\n")
    nas = hive.join("nas")
    assert (nas.read(SKILL), nas.set_aside()) == ("My own.\n", [])


def test_a_node_that_never_synced_is_known_until_it_leaves(wsl, air):
    share(wsl, nodes=["air", "nas"])
    air.sync()
    assert fleet.behind(fleet.engines(open_hive(str(air.root)))) == {"nas": fleet.UNRECORDED}
    share(wsl, left=["nas", "never-seen"])
    assert not share(wsl, nodes=["air", "nas"])
    air.sync()
    assert not {"nas", "never-seen"} & fleet.engines(open_hive(str(air.root))).keys()


@pytest.mark.parametrize("tidied", [False, True])
def test_what_leaving_moves_away_comes_back_and_the_hive_never_misses_it(wsl, air, tidied):
    wsl.write(SKILL, OLD + "My own words.\n")
    wsl.write("CLAUDE.md", "Be brief.\n")
    wsl.sync()
    air.sync()

    content.leave(wsl.root, Changes())
    assert not wsl.has(SKILL) and not wsl.has("AGENTS.md")
    assert "My own words" in wsl.read(f"pi-hive-left/{SKILL}")
    assert content.leave(wsl.root, again := Changes()) == again.made == []

    if tidied:
        shutil.rmtree(wsl.root / "pi-hive-left")
    assert not rejoin(wsl).pushed
    assert wsl.read(SKILL) == air.read(SKILL)
    assert wsl.clean and not wsl.has("pi-hive-left")


def test_a_skill_that_needs_no_pi_hive_stays_in_use(wsl):
    wsl.write(SKILL, "Write a note.\n")
    assert content.leave(wsl.root, Changes()) == []
    assert wsl.read(SKILL) == "Write a note.\n"
