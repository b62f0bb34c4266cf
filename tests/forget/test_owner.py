"""The remote belongs to another account, and its files must go on belonging to it."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
from pi_hive.forget import purge
from pi_hive.store.layout import SEMANTIC

from tests.support.forgetting import forget_text
from tests.support.hive import COMMAND, Sandbox

CODE = "door code 7741-zebra"
NOBODY = 65534


def stored(remote):
    listing = ["git", f"--git-dir={remote}", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.check_output(listing)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another account")
def test_root_rewrites_the_remote_as_its_owner():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        hive = Sandbox(Path(folder))
        master = hive.join("master")
        master.append(SEMANTIC, f"- {CODE}\n")
        master.sync()
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", hive.remote], check=True)
        for service in ("upload", "receive"):
            owner = f"env -C / setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups --reset-env"
            master.git("config", f"remote.origin.{service}pack", f"{owner} git-{service}-pack")

        forget_text(master, CODE)

        assert CODE.encode() not in stored(hive.remote)
        assert {path.stat().st_uid for path in hive.remote.rglob("*")} == {NOBODY}


def test_another_user_asks_the_owner_through_sudo_and_never_passes_the_text(
    hive, master, tmp_path, monkeypatch
):
    master.append(SEMANTIC, f"- {CODE}\n")
    sudo, heard = tmp_path / "bin/sudo", tmp_path / "heard"
    sudo.parent.mkdir()
    sudo.write_text(
        f'#!/bin/sh\nshift 4\necho "$@" >> {heard}\nshift\ntee -a {heard} | {shlex.join(COMMAND)} "$@"\n'
    )
    sudo.chmod(0o755)
    monkeypatch.setenv("PATH", f"{sudo.parent}:{os.environ['PATH']}")
    monkeypatch.setattr(purge, "_can_act_as", lambda owner: False)

    forget_text(master, CODE)

    assert CODE.encode() not in stored(hive.remote) and CODE not in heard.read_text()
    assert heard.read_text().count(f"/usr/local/bin/pi-hive forget --bare {hive.remote}\n") == 2


def test_a_stalled_push_does_not_hold_up_the_purge(hive, master, monkeypatch):
    master.append(SEMANTIC, f"- {CODE}\n")
    monkeypatch.setattr(purge, "PUSH_SECONDS", 0.2)
    pipe = subprocess.PIPE
    with subprocess.Popen(["git-receive-pack", hive.remote], stdin=pipe, stdout=pipe) as stalled:
        stalled.stdout.read(4)
        forget_text(master, CODE)
        assert stalled.wait(60) != 0 and CODE.encode() not in stored(hive.remote)
