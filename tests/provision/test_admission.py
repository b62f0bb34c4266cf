"""On which terms a host joins. The molecule scenario `default` has the same stories on real hosts."""

import pytest
from pi_hive.errors import UsageError
from pi_hive.provision.admission import Applicant, Master, admit
from pi_hive.provision.installs import Node
from pi_hive.provision.keys import Key, fingerprint

KEY = "ssh-ed25519 AAAAair"
ORIGIN = "ssh://pi@master/srv/pi.git"
AIR = Node("air", "master", ORIGIN)
INVENTORY = ("master", "wsl", "air")


def terms(name="air", node=AIR, *, holders=(), left=(), inventory=INVENTORY, asked_for=False, **master):
    keys = [Key(holder, fingerprint(KEY), "") for holder in holders]
    facts = {"name": "master", "empty": False, "nodes": list(INVENTORY)} | {"keys": keys, "left": left}
    facts |= {key.removeprefix("master_"): value for key, value in master.items()}
    return admit(name, {name: Applicant("m1", "/root", KEY, node)}, Master(**facts), inventory, asked_for)


def test_a_renamed_node_keeps_its_key_and_a_copied_one_gets_its_own():
    renamed = terms("laptop", holders=["air"], inventory=("master", "laptop"))
    copied = terms("laptop", holders=["air"], inventory=(*INVENTORY, "laptop"))
    assert (renamed.new_key, renamed.former_names) == (False, ["air"])
    assert (copied.new_key, copied.former_names) == (True, [])


@pytest.mark.parametrize("name", ["air", "laptop"])
def test_a_node_that_was_removed_out_of_reach_returns_only_by_name_and_with_a_new_key(name):
    with pytest.raises(UsageError, match=f"--limit {name}"):
        terms(name, left=["air"])
    asked = terms(name, left=["air"], asked_for=True)
    assert asked.returns and asked.new_key


def test_a_new_master_learns_from_the_nodes_who_was_removed():
    hosts = {
        "air": Applicant("m1", "/root", KEY, AIR),
        "wsl": Applicant("m2", "/root", "", Node(left=["air"])),
    }
    with pytest.raises(UsageError, match="--limit air"):
        admit("air", hosts, Master("nas", [], True, [], []), INVENTORY, False)


def test_a_node_that_left_while_in_reach_returns_with_any_run():
    assert terms(node=Node("air", "master", ORIGIN, has_left=True), left=["air"]).returns


def test_two_names_for_one_account_are_refused():
    hosts = dict.fromkeys(("air", "laptop"), Applicant("m1", "/root", KEY, AIR))
    with pytest.raises(UsageError, match="air and laptop"):
        admit("air", hosts, Master("master", [], True, [], []), INVENTORY, False)


def test_only_a_node_of_this_hive_closes_its_old_remote():
    assert terms(master_name="wsl").moves and terms(master_empty=True).moves
    assert not terms(holders=["air"]).moves
    assert not terms(master_name="nas", master_nodes=["nas"]).moves
