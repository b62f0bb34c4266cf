"""A WSL node with no systemd, Tailscale or pi. The tests are one story, and run in order."""

import json
import time

import pytest

from tests.pi_install import mirror
from tests.provision.fleet import Host, playbook

master, wsl = Host("master"), Host("wsl", "alice")

SECRET = "sk-test-4f9c2d7e1b8a6035"
AUTH = {"anthropic": {"type": "api_key", "key": SECRET}}
AS_CRON_WOULD = 'env -i HOME="$HOME" PI_OFFLINE=1 PATH="$(git config hive.path)" "$(git config hive.pi)"'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    node_version = mirror.build("http://master:8000")
    master.root("systemd-run python3 -m http.server --directory /opt/pi/mirror")
    wsl.root("mkdir /run/WSL; useradd --create-home --shell /bin/bash alice")
    # As nvm leaves it: on the PATH of interactive shells only.
    master.root(
        "mkdir -p ~/.nvm/node; cd ~/.nvm/node; tar -xf /opt/pi/mirror/node/*/*.tar.gz --strip-components=1;"
        "ln -s /opt/pi/node_modules/.bin/pi bin/pi;"
        "echo 'case $- in *i*) PATH=~/.nvm/node/bin:$PATH ;; esac' >> ~/.bashrc"
    )
    master.write("auth.json", '{"mine": {"type": "api_key", "key": "the-masters-own-key"}}')
    secrets = tmp_path_factory.mktemp("secrets") / "secrets.json"

    def run(*words, auth=AUTH, **variables):
        secrets.write_text(json.dumps({"hive_pi_auth": auth}))
        settings = {"hive_pi_node_version": node_version, **variables}
        return playbook("site", "-e", f"@{secrets}", *words, nodes=["wsl"], **settings)

    return run


def pinned_version():
    package = mirror.PI / "node_modules/@earendil-works/pi-coding-agent/package.json"
    return json.loads(package.read_text())["version"]


def test_check_mode_downloads_nothing_and_shows_no_secret(site):
    run = site("--check", "--diff")
    assert SECRET not in run.output
    wsl.root("test ! -e /opt/pi-hive; test ! -e /home/alice/.pi")


def test_credentials_that_are_not_json_are_refused_and_not_shown(site):
    run = site("-vvv", auth=f'{{"key": "{SECRET}"', expect=2)
    assert "hive_pi_auth is not a JSON object" in run.text
    assert SECRET not in run.output


def test_a_node_with_the_wrong_checksum_is_not_installed(site):
    run = site("--limit=wsl", "-vvv", hive_pi_node_checksum="sha256:" + "0" * 64, expect=2)
    assert "did not match" in run.text
    assert SECRET not in run.output
    wsl.root("! command -v pi && ! ls /opt/pi-hive/*/node*")


def test_a_pi_with_the_wrong_hash_is_not_put_on_the_path(site):
    run = site("--limit=wsl", hive_pi_integrity="sha512-other", expect=2)
    assert "not hive_pi_integrity" in run.text
    wsl.root("! command -v pi")


def test_a_bare_wsl_gets_a_pi_that_runs_and_is_told_about_cron(site):
    run = site()
    assert wsl("PI_OFFLINE=1 pi --version") == pinned_version()
    assert "command = service cron start" in run.text
    wsl.root("! command -v tailscale && ! command -v node && test ! -e /run/systemd/system")


def test_the_users_own_pi_is_left_alone(site):
    master.root("test ! -e /opt/pi-hive; test ! -e /usr/local/bin/pi")
    assert master("git config hive.pi") == "/root/.nvm/node/bin/pi"


@pytest.mark.parametrize("host", [master, wsl], ids=lambda host: host.name)
def test_cron_can_run_the_same_pi(site, host):
    assert host(f"{AS_CRON_WOULD} --version") == pinned_version()


def test_credentials_are_placed_only_where_there_were_none(site):
    assert json.loads(wsl("cat auth.json")) == AUTH
    assert wsl("stat -c '%a %U' auth.json .. .").splitlines() == ["600 alice", "700 alice", "700 alice"]
    assert list(json.loads(master("cat auth.json"))) == ["mine"]


def test_a_second_run_changes_nothing(site):
    assert site().count("changed") == {"master": 0, "wsl": 0}


def test_a_pi_that_an_earlier_pin_installed_is_replaced(site):
    earlier = "/opt/pi-hive/pi-1.0.0-node-22.19.0/pi"
    wsl.root(f"echo 'echo 1.0.0' | install -D /dev/stdin {earlier}; ln -sf {earlier} /usr/local/bin/pi")
    site("--limit=wsl")
    assert wsl(f"{AS_CRON_WOULD} --version") == pinned_version()
    wsl.root(f"test -x {earlier}")


def test_cron_carries_a_line_with_no_systemd(site):
    wsl.remember("with nothing but cron")
    for _ in range(90):
        if "with nothing but cron" in master("git fetch -q; git show origin/main:memory/episodic-memory.md"):
            return
        time.sleep(1)
    pytest.fail("cron never synced wsl")
