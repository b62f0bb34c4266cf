"""Before the first run: neither check mode nor bad input changes a host."""

from tests.provision.fleet import Host, playbook

HOSTS = master, wsl, air = Host("master"), Host("wsl"), Host("air")


def files():
    listing = "find /etc /home /root /srv /usr/local /var/lib /var/spool -name .ansible -prune -o ! -type d"
    return [host.root(f"{listing} -printf '%p %s %T@\\n' | sort") for host in HOSTS]


def test_check_mode_succeeds_and_changes_nothing():
    assert master.root("command -v git crontab || echo bare") == "bare"
    before = files()
    run = playbook("site", "--check", "--diff")
    assert all(run.count("changed")[host.name] for host in HOSTS)
    assert "Would install git, cron, python3-git" in run.text
    assert files() == before


def test_a_remote_path_that_holds_something_else_stops_every_host():
    before = files()
    run = playbook("site", hive_remote_path="/etc", expect=2)
    assert "/etc holds something that is not a bare git repo" in run.text
    assert files() == before
