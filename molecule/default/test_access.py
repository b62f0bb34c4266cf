"""A node's key gives git on one repo, and nothing else."""

import pytest

from tests.support.containers import Host, playbook

pytestmark = pytest.mark.usefixtures("hive")

master, wsl = Host("master"), Host("wsl")
SSH = "$(git config core.sshCommand) -o BatchMode=yes"


@pytest.mark.parametrize("words", ["", "id", "true", "\"git-upload-pack '/srv/pi.git'; id\""])
def test_a_nodes_key_runs_no_command(words):
    assert "pi-hive refuses" in wsl(f"{SSH} -T pi@master {words}", expect=128)


def test_a_nodes_key_gets_no_sftp():
    assert wsl(f"{SSH} -s pi@master sftp", expect=128) == ""


def test_a_nodes_key_forwards_no_port():
    assert "administratively prohibited" in wsl(f"{SSH} -W localhost:22 pi@master", expect=255)


def test_a_nodes_key_reads_no_other_repo(request):
    request.addfinalizer(lambda: master.root("rm -r /srv/other.git"))
    master.root("git init -q --bare /srv/other.git; chown -R pi /srv/other.git")
    assert "pi-hive refuses" in wsl("git ls-remote ssh://pi@master/srv/other.git", expect=128)


def test_a_nodes_key_neither_rewinds_nor_deletes_main():
    refused = '! git send-pack "$(git config remote.origin.url)"'  # `git push` would be a sync
    assert "denying non-fast-forward" in wsl(f"{refused} +main~:refs/heads/main")
    assert "denying ref deletion" in wsl(f"{refused} :refs/heads/main")


def test_the_playbook_says_when_sshd_shuts_the_git_account_out(request):
    rule = "/etc/ssh/sshd_config.d/only-root.conf"
    request.addfinalizer(lambda: master.root(f"rm {rule}"))
    master.root(f"echo 'AllowUsers root' > {rule}")
    assert "AllowUsers shuts the account pi out" in playbook("site", "--limit", "master").text
