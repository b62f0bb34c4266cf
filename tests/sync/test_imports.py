"""Most of an everyday command's time goes on imports."""

import os
import subprocess

import pytest
from pi_hive.store import bundle

from benchmarks.timing import install

SLOW = {"git", "ansible", "dataclasses", "inspect", "logging", "sqlite3", "shutil", "pathlib"}


@pytest.mark.parametrize("words", ["sync", "load --json", "close --session-id s1 --summary Done"])
def test_an_everyday_command_imports_nothing_slow(wsl, words):
    ran = wsl.run(*words.split(), env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    after_site = ran.err.partition("| site\n")[2]  # an installed command skips site-packages
    imported = {line.rpartition("|")[2].strip() for line in after_site.splitlines()}
    assert ran.code == 0 and "pi_hive.sync.run" in imported
    assert not imported & SLOW


def test_the_installed_command_reads_its_modules_from_one_file_and_can_do_without_it(wsl, tmp_path):
    install(program := tmp_path / "pi-hive")
    (package,) = tmp_path.glob("pi-hive-lib/*/pi_hive")
    command = [program, "--dir", wsl.root, "sync"]
    (package / "sync").rename(package / "away")
    assert subprocess.check_output(command) == b"Synced: nothing new.\n"
    (package / "away").rename(package / "sync")
    (package / bundle.NAME).write_bytes(b"")  # as after a power cut
    assert subprocess.check_output(command) == b"Synced: nothing new.\n"
    (package / bundle.NAME).unlink()  # as under a newer Python
    wsl.go_offline()
    assert subprocess.run(command, capture_output=True).returncode == 75
