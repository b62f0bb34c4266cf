"""Running a command where it may mount a disk of its own."""

import shutil
import subprocess

import pytest


def namespace(*options):
    words = ("unshare", "--map-root-user", *options)
    if not shutil.which("unshare") or subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no user namespaces")
    return words
