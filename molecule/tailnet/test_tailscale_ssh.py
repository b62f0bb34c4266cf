"""Tailscale's own SSH server. The tests are one story, and run in order."""

import pytest

from tests.tailnet.stories import (
    NO_CHANGE,
    air,
    as_the_hive,
    assert_git_and_nothing_else,
    failed_sync,
    hang_up,
    master,
    ssh_server,
    travels,
    wsl,
)

TRANSPORT = "tailscale_ssh"


def test_logged_out_hosts_become_a_hive_and_a_second_run_changes_nothing(tailnet):
    tailnet.site(with_key=True)
    assert tailnet.site(with_key=True).count("changed") == NO_CHANGE


def test_a_line_from_wsl_reaches_air_with_only_the_tailnet_open(tailnet):
    tailnet.close_other_ways_in()
    assert "Tailscale" in ssh_server()
    assert travels("through Tailscale SSH")


def test_a_node_gets_git_on_one_repo_and_no_shell_or_sftp(tailnet):
    assert_git_and_nothing_else()


def test_port_forwarding_stays_open_as_the_manual_warns(tailnet):
    assert "OpenSSH" in as_the_hive(air, "-W localhost:22 pi@master.hive.test", expect=0)


@pytest.mark.parametrize(("action", "cause", "code"), [("check", "browser", 75), ("deny", "denies", 1)])
def test_a_policy_in_the_way_is_named_and_the_node_catches_up(tailnet, action, cause, code):
    tailnet.steer(f"ssh/{action}")
    air.remember(f"under {action}")
    said = failed_sync(air, code)
    run = tailnet.site("--limit=air", expect=2)
    tailnet.steer("ssh/accept")
    assert cause in said
    assert cause in run.text

    air("pi-hive sync")
    wsl("pi-hive sync")
    assert f"under {action}" in wsl.memory()


def test_changing_to_openssh_and_a_given_address_is_a_rerun(tailnet):
    address = master.root("tailscale ip -4")
    for host in (wsl, air):
        hang_up(host)
    tailnet.site(hive_transport="tailscale", hive_master_address=address)
    assert "OpenSSH" in ssh_server()
    assert air("git remote get-url origin") == f"ssh://pi@{address}/srv/pi.git"
    assert travels("after the change of transport")
