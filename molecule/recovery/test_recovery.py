"""One hive's misfortunes, in order. site.yml has run once on master, wsl and air."""

import re

from tests.provision.fleet import Host, playbook

master, wsl, air = Host("master"), Host("wsl"), Host("air", "alice")
MIRROR = "git://wsl/mirror.git"


def test_a_destroyed_master_is_rebuilt_with_every_commit_and_unpushed_work():
    master("echo 'Be brief.' > AGENTS.md; echo 'ship it' > memory/working-memory.md")
    master.remember("before the loss")
    for host in (master, wsl, air):
        host("pi-hive sync")
    history = master.commits()
    master.power("recreate")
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
    wsl.power("stop")
    address = master.root("hostname -I").split()[0]

    run = playbook("site", hive_master_address=address, expect=4)

    assert run.count("unreachable") == {"master": 0, "wsl": 1, "air": 0}
    assert air("pi-hive sync >/dev/null; git remote get-url origin") == f"ssh://pi@{address}/srv/pi.git"
    assert master.root("grep -c pi-hive: ~pi/.ssh/authorized_keys") == "2"


def test_status_has_a_row_for_the_sleeping_node():
    table = playbook("status").output
    assert re.search(r"wsl +unreachable", table)
    assert re.search(r"air +in sync", table)


def test_an_unreachable_node_is_revoked_and_the_others_are_unaffected():
    assert "wsl was not reached" in playbook("leave", hive_leave="wsl").text
    wsl.power("start")
    assert "Permission denied" in wsl("git fetch", expect=128)
    air.remember("after the revocation")
    air("pi-hive sync")
    assert "after the revocation" in master("pi-hive sync; cat memory/episodic-memory.md")


def test_a_hive_is_rebuilt_from_the_mirror_alone():
    wsl.root("git init -q --bare /srv/mirror.git")
    wsl.root("systemd-run git daemon --base-path=/srv --export-all --enable=receive-pack")
    playbook("site", "--limit", "master", hive_mirror=MIRROR)
    history = master.commits()
    master.power("recreate")

    playbook("site", "--limit", "master", hive_mirror=MIRROR)

    assert master.commits() == history
    assert "after the revocation" in master.memory()


def test_a_side_node_whose_user_is_not_root_is_promoted():
    history = master.commits()
    master.power("remove")
    wsl.remember("written with no master")

    playbook("site", master="air", nodes=["wsl"], hive_master_address="air")

    assert history < air.commits() == wsl.commits()
    assert "written with no master" in air.memory()
    assert air("git remote get-url origin") == "/srv/pi.git"
    air.remember("from the new master")
    air("pi-hive sync")
    assert "from the new master" in wsl("pi-hive sync; cat memory/episodic-memory.md")
    air.root("crontab -l | grep -o '/usr/local/bin/pi-hive upkeep.*' | sh -e; crontab -l | grep -q -e --bare")
    assert air.root("find /srv/pi.git ! -user pi") == ""


def test_a_node_that_answers_leaves_with_its_files_and_its_open_connection_is_refused():
    wsl.remember("last words")
    wsl.root("(echo '@daily true'; crontab -l) | crontab -")
    shared = (
        "$(git config core.sshCommand) -o ControlMaster=auto -o ControlPath=/tmp/open -o ControlPersist=99"
    )
    fetch = f'GIT_SSH_COMMAND="{shared}" git fetch'
    wsl(f"{fetch} 2>/dev/null")

    playbook("leave", master="air", nodes=["wsl"], hive_master_address="air", hive_leave="wsl")

    assert "last words" in air("pi-hive sync; cat memory/episodic-memory.md")
    assert "last words" in wsl.memory()
    assert (
        wsl("test ! -e extensions/pi-hive.ts; test ! -e /usr/local/bin/pi-hive; crontab -l") == "@daily true"
    )
    assert "has been revoked" in wsl(fetch, expect=128)
