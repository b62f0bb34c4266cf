"""Before the first run: neither check mode nor bad input changes a host."""

import pytest

from tests.support.containers import Host, playbook, power

HOSTS = vps, nas, desk = Host("vps"), Host("nas"), Host("desk")


@pytest.fixture(scope="module", autouse=True)
def bare_hosts():
    power("recreate", *HOSTS)
    nas.root("useradd --create-home alice")
    yield
    power("remove", *HOSTS)


def site(*words, **variables):
    return playbook(
        "site", *words, master="vps", nodes=["nas", "desk"], hive_master_address="vps", **variables
    )


def files():
    listing = (
        "find /etc /home /opt /root /srv /usr/local /var/lib /var/spool -name .ansible -prune -o ! -type d"
    )
    return [host.root(f"{listing} -printf '%p %s %T@\\n' | sort") for host in HOSTS]


def test_check_mode_changes_nothing_and_gives_a_diff_that_a_person_can_read():
    assert vps.root("command -v git crontab || echo bare") == "bare"
    before = files()
    secrets = {
        "hive_pi_auth": {"acme": {"key": "not to be shown"}},
        "hive_tailscale_auth_key": "not to be shown",
    }
    run = site("--check", "--diff", hive_pi_install=True, hive_transport="tailscale", **secrets)
    assert len(run.output.splitlines()) < 400
    assert run.output.count("\n+@reboot /usr/local/bin/pi-hive sync") == 3
    assert all(words in run.output for words in ("authorized_keys", "pi-hive:nas", "pi-hive:desk"))
    assert all(run.count("changed")[host.name] for host in HOSTS)
    assert "Would install git, cron, python3-git" in run.text
    assert "not to be shown" not in run.text
    assert files() == before
    nas.root("test ! -e /opt/pi-hive; test ! -e /home/alice/.pi")


def test_a_remote_path_that_holds_something_else_stops_every_host():
    before = files()
    run = site(hive_remote_path="/etc", expect=2)
    assert "/etc holds something that is not a bare git repo" in run.text
    assert files() == before


def test_a_laptop_where_another_account_uses_pi_stops_the_run_until_hive_user_is_set():
    desk.root("useradd --create-home me")
    Host("desk", "me")("echo 'Be brief.' > AGENTS.md")
    before = files()
    assert "Set `hive_user: me`" in site(expect=2).text
    assert files() == before
