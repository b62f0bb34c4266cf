import getpass
import os
import pwd
import subprocess

import pytest
from pi_hive.errors import UsageError
from pi_hive.provision import access, keys, old_remote, repository, survey
from pi_hive.provision.changes import Changes

from tests.provision.playbooks import render
from tests.support.sshd import SSHD, Server

WSL, AIR, NAS = "ssh-ed25519 AAAAwsl pi-hive", "ssh-ed25519 AAAAair", "ssh-ed25519 AAAAnas"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "authorized_keys"
    path.write_text("ssh-rsa AAAAown the user's own")
    keys.authorise(path, {"wsl": WSL, "air": AIR}, Changes())
    return path


def names(file):
    return [key.node or key.comment for key in keys.listed(file)]


def test_only_the_named_nodes_keys_change(file):
    keys.revoke(file, ["air"], Changes())
    keys.authorise(file, {"nas": NAS}, Changes())
    assert names(file) == ["the user's own", "wsl", "nas"]
    again = Changes()
    keys.authorise(file, {"wsl": WSL}, again)
    assert not again.made


def test_a_key_has_one_name(file):
    keys.authorise(file, {"laptop": AIR}, Changes())
    assert names(file) == ["the user's own", "wsl", "laptop"]
    with pytest.raises(UsageError, match="same key"):
        keys.authorise(file, {"nas": NAS, "vps": NAS}, Changes())


@pytest.mark.parametrize("unwanted", ["air", "laptop", AIR])
def test_a_key_is_revoked_in_every_line_that_has_it(file, unwanted):
    text = file.read_text()
    file.write_text(f'{text}{text.splitlines()[-1].replace(":air", ":laptop")}\r\nfrom="10.*" {AIR} mine\n')
    keys.revoke(file, [unwanted], Changes())
    assert names(file) == ["the user's own", "wsl"]


def test_a_fingerprint_is_the_one_that_ssh_shows(tmp_path):
    public = access.ensure_key(tmp_path, Changes())
    shown = subprocess.check_output(["ssh-keygen", "-lf", tmp_path / access.PUBLIC_KEY], text=True)
    assert keys.fingerprint(public) == shown.split()[1]


def test_a_node_cannot_slip_in_a_second_line(file):
    with pytest.raises(UsageError):
        keys.authorise(file, {"wsl": f"{WSL}\n{AIR}"}, Changes())


def test_the_shell_serves_one_repo_whatever_its_name_until_the_hive_moves_or_the_key_goes(tmp_path, file):
    repo, shell, ssh = tmp_path / "it's 100% mine!.git", tmp_path / "git-only", tmp_path / "ssh"
    repository.ensure_bare(repo, None, Changes())
    script = render(tmp_path, "remote", "git-only.j2", remote_path=str(repo), remote_account="pi")
    Changes().file(shell, script.replace("~pi/.ssh/authorized_keys", str(file)), 0o755)
    forced = file.read_text().splitlines()[1].split('"')[1]
    Changes().file(ssh, f'#!/bin/sh\nSSH_ORIGINAL_COMMAND=$2 exec {shell} -c "{forced}"\n', 0o755)

    def list_refs(path):
        env = {**os.environ, "GIT_SSH": str(ssh), "GIT_SSH_VARIANT": "simple"}
        return subprocess.run(["git", "ls-remote", f"master:{path}"], env=env, capture_output=True, text=True)

    def move_to(machine):
        return subprocess.check_output([ssh, "master", f"moved air {machine}"], text=True).strip()

    assert move_to(survey.machine()) == old_remote.SAME
    assert list_refs(repo).returncode == 0
    assert "only serves git" in list_refs(tmp_path).stderr
    assert subprocess.run([shell, "-c", "id"], capture_output=True).returncode == 128
    assert move_to("another") == old_remote.CLOSED
    assert old_remote.is_closed(repo) and "moved to air" in list_refs(repo).stderr
    keys.revoke(file, ["wsl"], Changes())
    assert "revoked" in list_refs(repo).stderr


def test_an_account_that_a_person_logs_in_to_is_not_taken_over():
    with pytest.raises(UsageError, match="hive_remote_user"):
        survey.account_ready(pwd.getpwuid(0).pw_name, "/git-only")


@pytest.mark.skipif(not SSHD, reason="needs sshd")
@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ("", ""),
        ("AllowUsers alice bob", "AllowUsers"),
        ("AllowUsers alice {me}@10.*", ""),
        ("DenyUsers alice *", "DenyUsers"),
        ("DenyUsers {me}@192.0.2.1", ""),
        ("AllowGroups admins", "AllowGroups"),
        ("Match User {me}\nDenyGroups *", "DenyGroups"),
    ],
)
def test_a_line_of_sshd_that_shuts_the_git_account_out_is_named(tmp_path, lines, named):
    me = getpass.getuser()
    Server(tmp_path / "sshd").close()
    with (tmp_path / "sshd/config").open("a") as config:
        config.write(lines.format(me=me) + "\n")
    assert access.sshd_refusal(me, (SSHD, "-f", str(tmp_path / "sshd/config"))).partition(" ")[0] == named
