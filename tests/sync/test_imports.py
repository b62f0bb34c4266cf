"""Most of an everyday command's time goes on imports."""

import os

import pytest

SLOW = {"git", "ansible", "dataclasses", "inspect", "logging", "sqlite3", "shutil", "pathlib"}


@pytest.mark.parametrize("words", ["sync", "load --json", "close --session-id s1 --summary Done"])
def test_an_everyday_command_imports_nothing_slow(wsl, words):
    ran = wsl.run(*words.split(), env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    after_site = ran.err.partition("| site\n")[2]  # an installed command skips site-packages
    imported = {line.rpartition("|")[2].strip() for line in after_site.splitlines()}
    assert ran.code == 0 and "pi_hive.sync.run" in imported
    assert not imported & SLOW
