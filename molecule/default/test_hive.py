"""The life of a new hive, in order. site.yml has run once on master, wsl and air."""

import time

import pytest

from tests.provision.fleet import Host, playbook

HOSTS = master, wsl, air = Host("master"), Host("wsl"), Host("air")
nas = Host("nas", "alice")
SSH = "$(git config core.sshCommand) -o BatchMode=yes"
UNCHANGED = {"master": 0, "wsl": 0, "air": 0}


def test_every_node_holds_the_same_private_tree():
    assert len({host("git rev-parse HEAD") for host in HOSTS}) == 1
    assert master("git remote get-url origin") == "/srv/pi.git"
    assert wsl("git remote get-url origin") == "ssh://pi@master/srv/pi.git"
    for host in HOSTS:
        assert host("stat -c %a .; git config user.name; git status --short") == f"700\n{host.name}"
        assert "## Active focus" in host("test -f extensions/pi-hive.ts; cat memory/working-memory.md")
        assert ("checkpoint" in host("crontab -l")) == (host is master)


def test_a_second_run_changes_nothing_even_after_the_nodes_wrote_memory():
    master("echo 'Be brief.' > AGENTS.md; echo '*.bak' >> .gitignore")
    air.remember("written between runs")
    assert playbook("site").count("changed") == UNCHANGED
    assert wsl("cat AGENTS.md; tail -1 .gitignore") == "Be brief.\n*.bak"
    assert "written between runs" in wsl.memory()


def test_master_and_side_nodes_push_in_turn_twenty_times():
    for turn in range(20):
        for host in HOSTS:
            host.remember(f"turn {turn}")
            host("pi-hive sync")
    assert air.memory().count("| turn ") == 60
    assert master.root("find /srv/pi.git ! -user pi") == ""


def test_a_line_is_left_on_wsl_for_cron():
    # Nothing from here to the test of cron syncs master, wsl or air, so the wait overlaps the other tests.
    wsl.remember("carried by cron")
    assert "carried by cron" not in air.memory()


@pytest.mark.parametrize("words", ["", "id", "true", "\"git-upload-pack '/srv/pi.git'; id\""])
def test_a_nodes_key_runs_no_command(words):
    assert "pi-hive refuses" in wsl(f"{SSH} -T pi@master {words}", expect=128)


def test_a_nodes_key_gets_no_sftp():
    assert wsl(f"{SSH} -s pi@master sftp", expect=128) == ""


def test_a_nodes_key_forwards_no_port():
    assert "administratively prohibited" in wsl(f"{SSH} -W localhost:22 pi@master", expect=255)


def test_a_nodes_key_reads_no_other_repo():
    master.root("git init -q --bare /srv/other.git; chown -R pi /srv/other.git")
    assert "pi-hive refuses" in wsl("git ls-remote ssh://pi@master/srv/other.git", expect=128)


def test_a_nodes_key_neither_rewinds_nor_deletes_main():
    assert "denying non-fast-forward" in wsl("git push --force origin main~9:refs/heads/main", expect=1)
    assert "denying ref deletion" in wsl("git push origin :main", expect=1)


def test_a_fourth_node_joins_with_limit_and_loses_nothing_of_its_own():
    nas.power("start")
    nas.root("useradd --create-home alice")
    nas.write("sessions/--home--/2030-01-01T10-00-00-000Z_old.jsonl", '{"type":"session","id":"old"}')
    nas.write("auth.json", '{"acme":{"type":"api_key","key":"sk-0123456789abcdefghij"}}')
    nas.remember("from before the hive")
    history = air.commits()

    run = playbook("site", "--limit", "nas", nodes=("wsl", "air", "nas"))

    assert set(run.count("changed")) == {"nas"}
    assert history < nas.commits()
    assert "from before the hive" in nas.memory()
    assert nas.memory().count("| turn ") == 60
    assert nas("test -f auth.json; find . ! -user alice; crontab -l | grep -c pi-hive.sync") == "2"
    shared = master.root("runuser -u pi -- git -C /srv/pi.git ls-tree -r --name-only main")
    assert "_old.jsonl" in shared
    assert "auth.json" not in shared
    assert master.root("grep -c pi-hive: ~pi/.ssh/authorized_keys") == "3"


def test_the_line_reaches_master_and_air_through_cron_alone():
    deadline = time.monotonic() + 200
    while not all("carried by cron" in host.memory() for host in (master, air)):
        assert time.monotonic() < deadline, wsl("tail .git/pi-hive/log")
        time.sleep(2)
    assert "sync (exit 0)" in air("cat .git/pi-hive/log")


def test_doctor_finds_nothing_until_cron_stops():
    assert wsl("pi-hive doctor") == "No problems found."
    wsl.root("systemctl stop cron")
    assert "cron-daemon" in wsl("pi-hive doctor", expect=1)
