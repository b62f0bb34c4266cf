"""The released commits, as something to upgrade from."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMITS = {"1.0.0": "8649b0b", "1.1.0": "a466b82", "1.2.0": "832da84"}
LAST = "1.2.0"
ENGINE = "plugins/module_utils/engine"


def check_out(folder, version=LAST):
    archive = subprocess.run(["git", "archive", COMMITS[version]], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise LookupError(f"This clone lacks commit {COMMITS[version]}. Run `git fetch --unshallow`.")
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return folder


def copy_current(folder):
    """The files that the next release would hold, committed or not."""
    names = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in names.split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
