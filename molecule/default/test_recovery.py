"""A hive loses its master, or a node."""

import json
import re

import pytest

from tests.support.containers import NO_CHANGE, Host, playbook, power

pytestmark = pytest.mark.usefixtures("disposable_hive")

master, wsl, air = Host("master"), Host("wsl"), Host("air", "alice")


def test_a_destroyed_master_is_rebuilt_with_every_commit_and_unpushed_work():
    master("echo 'Be brief.' > AGENTS.md; echo 'ship it' > memory/working-memory.md")
    master.remember("before the loss")
    for host in (master, wsl, air):
        host("pi-hive sync")
    history = master.commits()
    power("recreate", master)
    air.remember("never pushed")
    assert "host key" in air("pi-hive sync || true").lower()

    playbook("site")

    for host in (master, wsl, air):
        assert history < host.commits()
        assert host("cat AGENTS.md memory/working-memory.md") == "Be brief.\nship it"
        assert re.findall(r"before the loss|never pushed", host.memory()) == [
            "before the loss",
            "never pushed",
        ]
        assert host("test ! -e conflicts; git status --short") == ""


def test_a_sleeping_node_is_reported_and_keeps_its_key_while_the_address_changes():
    power("stop", wsl)
    address = master.root("hostname -I").split()[0]

    run = playbook("site", hive_master_address=address, expect=4)

    assert run.count("unreachable") == {"master": 0, "wsl": 1, "air": 0}
    assert air("pi-hive sync >/dev/null; git remote get-url origin") == f"ssh://pi@{address}/srv/pi.git"
    assert master.root("grep -c pi-hive: ~pi/.ssh/authorized_keys") == "2"
    table = playbook("status", hive_master_address=address).output
    assert re.search(r"wsl +unreachable", table)
    assert re.search(r"air +in sync", table)


def test_a_lost_node_is_revoked_and_returns_only_by_name_with_a_new_key():
    old_key = wsl("cat ~/.ssh/pi_hive_ed25519.pub").split()[1]
    power("stop", wsl)
    assert "wsl was not reached" in playbook("leave", hive_leave="wsl").text
    power("start", wsl)
    air.remember("after the revocation")

    run = playbook("site", expect=2)

    assert "--limit wsl" in run.text and run.count("changed") == NO_CHANGE
    assert "Permission denied" in wsl("git fetch", expect=128)
    assert "after the revocation" in master.memory()
    assert json.loads(air("cat .hive/nodes/wsl.json"))["left"]

    assert "wsl had left the hive" in playbook("site", "--limit", "wsl").text
    assert "after the revocation" in wsl.memory()
    assert old_key not in master.root("cat ~pi/.ssh/authorized_keys")


def test_a_renamed_node_has_one_key_which_status_shows_and_leaving_revokes():
    key = wsl("ssh-keygen -lf ~/.ssh/pi_hive_ed25519.pub").split()[1]
    master.root("echo \"$(cut -d' ' -f1,2 /etc/ssh/controller.pub) me@phone\" >> ~pi/.ssh/authorized_keys")
    table = playbook("status", nodes={"laptop": "wsl", "air": "air"}, expect=2).text
    assert f"wsl {key} not in the inventory" in table
    assert re.search(r"me@phone \S+ added by hand", table)

    playbook("site", "--limit", "laptop", nodes={"laptop": "wsl", "air": "air"})

    assert master.root("grep -o 'pi-hive:.*' ~pi/.ssh/authorized_keys").split() == [
        "pi-hive:air",
        "pi-hive:laptop",
    ]
    assert json.loads(wsl("cat .hive/nodes/wsl.json"))["left"]

    renamed_again = {"nodes": {"tablet": "wsl", "air": "air"}, "hive_leave": "tablet"}
    assert "no key has the name tablet" in playbook("leave", "--limit=master", **renamed_again, expect=2).text
    assert "Still has a key: air" in playbook("leave", **renamed_again).text
    assert "Permission denied" in wsl("git fetch", expect=128)


def test_a_new_hive_user_takes_over_and_the_old_install_goes():
    wsl.root("useradd --create-home me; (echo '@daily true'; crontab -l) | crontab -")
    wsl.remember("written as root")

    playbook("site", "--limit", "wsl", hive_user="me")

    assert "written as root" in Host("wsl", "me").memory()
    assert "--dir /home/me/.pi/agent" in Host("wsl", "me")("crontab -l")
    assert wsl("test ! -e extensions/pi-hive.ts; crontab -l") == "@daily true"
    assert "written as root" in wsl.memory()
    assert "Permission denied" in wsl("git fetch", expect=128)


def test_the_old_remote_refuses_a_node_that_slept_through_a_promotion():
    def promote(new_master, nodes):
        power("stop", wsl)
        run = playbook("site", master=new_master, nodes=nodes, hive_master_address=new_master, expect=4)
        power("start", wsl)
        assert "The old remote now refuses every node" in run.text and not any(run.count("failed").values())

    master.remember("only on the old remote")
    master("pi-hive sync")

    promote("air", ["wsl"])  # the old master is on, but not in the inventory

    assert "only on the old remote" in air.memory()
    wsl.remember("written by the sleeper")
    for host in (wsl, master):
        assert "the hive has moved to air" in host("pi-hive sync", expect=1)
    table = playbook("status", master="air", nodes=["wsl"], hive_master_address="air", expect=2).text
    assert "It syncs with ssh://pi@master/srv/pi.git" in table
    playbook("site", "--limit", "wsl", master="air", nodes=["wsl"], hive_master_address="air")
    assert "written by the sleeper" in air("pi-hive sync; cat memory/episodic-memory.md")

    promote("master", ["wsl", "air"])  # back again, and the old master stays as a node

    assert "the hive has moved to master" in wsl("pi-hive sync", expect=1)
    assert "written by the sleeper" in master.memory()
    assert master.root("grep -o 'pi-hive:.*' ~pi/.ssh/authorized_keys") == "pi-hive:air"
    air.root("test ! -e /etc/sudoers.d/pi-hive; ! crontab -l | grep pi-hive")


def test_a_hive_is_rebuilt_from_the_mirror_alone(mirror):
    master.remember("before the loss")
    master("pi-hive sync")
    history = master.commits()
    power("recreate", master)

    playbook("site", "--limit", "master", hive_mirror=mirror)

    assert master.commits() == history
    assert "before the loss" in master.memory()


def test_a_side_node_whose_user_is_not_root_is_promoted():
    history = master.commits()
    power("remove", master)
    wsl.remember("written with no master")

    run = playbook("site", master="air", nodes=["wsl"], hive_master_address="air")

    assert "the old remote could not be closed" in run.text
    assert history < air.commits() == wsl.commits()
    assert "written with no master" in air.memory()
    assert air("git remote get-url origin") == "/srv/pi.git"
    air.remember("from the new master")
    air("pi-hive sync")
    assert "from the new master" in wsl("pi-hive sync; cat memory/episodic-memory.md")
    assert Host("air").cron_job("upkeep --bare") == ""
    assert air.root("find /srv/pi.git ! -user pi") == ""


def test_a_node_that_answers_leaves_with_its_files_and_its_open_connection_is_refused():
    wsl.remember("last words")
    wsl.root("(echo '@daily true'; crontab -l) | crontab -")
    shared = (
        "$(git config core.sshCommand) -o ControlMaster=auto -o ControlPath=/tmp/open -o ControlPersist=99"
    )
    fetch = f'GIT_SSH_COMMAND="{shared}" git fetch'
    wsl(f"{fetch} 2>/dev/null")

    playbook("leave", hive_leave="wsl")

    assert "last words" in air("pi-hive sync; cat memory/episodic-memory.md")
    assert "last words" in wsl.memory()
    assert (
        wsl("test ! -e extensions/pi-hive.ts; test ! -e /usr/local/bin/pi-hive; crontab -l") == "@daily true"
    )
    assert "has been revoked" in wsl(fetch, expect=128)


def test_a_whole_hive_is_taken_down_with_its_data_kept_and_comes_back():
    air.remember("last words")

    playbook("leave", hive_leave="all")

    for host in (master, wsl, air):
        assert "pi-hive" not in host("test ! -e /usr/local/bin/pi-hive; crontab -l || true")
    master.root("test ! -e /usr/local/lib/pi-hive/git-only; ! grep -s pi-hive: ~pi/.ssh/authorized_keys")
    kept = master.root("runuser -u pi -- git -C /srv/pi.git show main:memory/episodic-memory.md")
    assert "last words" in kept

    playbook("site")

    assert "last words" in wsl.memory()
