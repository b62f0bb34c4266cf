"""The released commits, as something to upgrade from and to measure against."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMITS = {"1.0.0": "8649b0b", "1.1.0": "a466b82"}
LAST = "1.1.0"
ENGINE = "plugins/module_utils/engine"


def check_out(folder, version=LAST):
    archive = subprocess.run(["git", "archive", COMMITS[version]], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise LookupError(f"This clone lacks commit {COMMITS[version]}. Run `git fetch --unshallow`.")
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return folder
