"""Over a real sshd."""

import os
import subprocess

import pytest
from pi_hive.features import open_hive
from pi_hive.store.layout import EPISODIC
from pi_hive.sync.remote import CONNECTION_MOST_SECONDS, REDIALS, RemoteError, prove

from tests.pi.harness import eventually
from tests.support.sshd import SSHD, Server

UNFINISHED = ".git/objects/pack/tmp_*"
pytestmark = pytest.mark.skipif(not SSHD and not os.environ.get("CI"), reason="sshd is not installed")


@pytest.fixture
def server(hive, wsl, tmp_path):
    server = Server(tmp_path / "sshd")
    server.connect(wsl, hive.remote)
    yield server
    server.close()


@pytest.mark.slow
def test_syncs_share_one_connection_which_does_not_hold_the_lock(server, wsl, master):
    for turn in range(3):
        wsl.append(EPISODIC, f"- {turn}\n")
        assert wsl.run("sync", env={"PATH": os.environ["PATH"]}).code == 0
    master.sync()
    assert master.head == wsl.head and len(server.connections) == 1


@pytest.mark.slow
def test_a_connection_that_died_in_sleep_is_replaced(server, wsl):
    wsl.sync()
    server.sleep()
    wsl.append(EPISODIC, "- awake\n")
    assert wsl.sync().pushed and len(server.connections) == 2


def test_a_node_that_a_crowded_sshd_drops_connects_again(server, wsl):
    server.crowded = 3
    wsl.append(EPISODIC, "- wsl\n")
    assert wsl.sync().pushed


@pytest.mark.slow
def test_an_sshd_that_drops_every_connection_is_exit_75(server, wsl):
    server.crowded = 100
    assert wsl.run("sync").code == 75
    assert server.crowded == 99 - REDIALS


def test_an_old_connection_does_not_outlive_a_revoked_key(server, wsl):
    wsl.sync()
    server.authorized.write_text("")
    (socket,) = wsl.root.glob(".git/pi-hive/ssh-*")
    os.utime(socket, (0, socket.stat().st_mtime - CONNECTION_MOST_SECONDS))
    assert "refuses this node's key" in wsl.sync("rejected").detail


@pytest.mark.slow
@pytest.mark.parametrize("budget", [1000, 20_000], ids=["handshake", "transfer"])
def test_a_link_that_stalls_is_exit_75_and_frees_the_lock(server, wsl, budget):
    server.budget = budget
    wsl.git("config", "hive.timeout", "2")
    wsl.write("projects/big", os.urandom(100_000))
    assert wsl.run("sync").code == 75
    server.budget = float("inf")
    server.sleep()
    wsl.git("config", "hive.timeout", "10")
    assert wsl.sync().pushed


def test_a_login_url_that_waits_is_exit_75_with_the_url(server, wsl):
    wsl.git("config", "hive.timeout", "1")
    wsl.git(
        "config",
        "core.sshCommand",
        "echo '# To authenticate, visit: https://login.test/a1' >&2; sleep 600; :",
    )
    ran = wsl.run("sync")
    assert ran.code == 75 and "https://login.test/a1" in ran.err and "browser check" in ran.err


@pytest.mark.parametrize("fetched", [False, True])
def test_the_proof_names_a_changed_host_key(server, wsl, fetched):
    wsl.append(EPISODIC, "- wsl\n")
    wsl.sync()
    prove(open_hive(str(wsl.root)), fetched=fetched)
    server.known_hosts.write_text("hive " + (server.folder / "client.pub").read_text())
    with pytest.raises(RemoteError, match="host key changed"):
        prove(open_hive(str(wsl.root)), fetched=fetched)


@pytest.mark.slow
def test_a_fetch_that_is_killed_on_a_stalled_link_starts_again_and_leaves_nothing(server, wsl, master):
    for number in range(40):
        master.write(f"projects/{number}", os.urandom(50_000))
    master.sync()
    server.budget = 1_700_000
    wsl.git("config", "hive.timeout", "5")
    with subprocess.Popen(wsl.command("sync")) as sync:
        eventually(lambda: any(each.stat().st_size > 1_400_000 for each in wsl.root.glob(UNFINISHED)))
        sync.kill()  # its git lives on, with the pack open
    for socket in wsl.root.glob(".git/pi-hive/ssh-*"):
        socket.unlink()
    server.budget = float("inf")
    server.sleep()
    eventually(lambda: wsl.sync() and not list(wsl.root.glob(UNFINISHED)))
    assert wsl.head == master.head and not list(wsl.root.glob(UNFINISHED))


def test_the_recipe_is_a_sync_over_ssh_too(server, wsl, master):
    wsl.write("projects/by-hand.md", "By hand\n")

    assert wsl.recipe("By hand").returncode == 0

    master.sync()
    assert master.git("log", "-1", "--format=%s", "--", "projects") == "By hand"
