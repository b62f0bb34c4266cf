"""Install the pi-hive command so that an upgrade never changes code under a running process.

Each version of the engine has its own folder, named for its content. The launcher names one folder,
and is swapped atomically once that folder is whole.
"""

import base64
import compileall
import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Mapping
from pathlib import Path

from .. import __version__
from .changes import Changes, read, run_program

RETIRED_SECONDS = 24 * 3600


def pack(engine: Path) -> str:
    """The engine's sources as one reproducible line of text."""
    sources = {str(path.relative_to(engine)): read(path) for path in sorted(engine.rglob("*.py"))}
    return base64.b64encode(zlib.compress(json.dumps(sources).encode())).decode()


def install(archive: str, launcher: Path, text: str, library: Path, changes: Changes) -> None:
    """`text` is the launcher's, with @PYTHON@ and @ENGINE@ for what only this host knows."""
    content = zlib.decompress(base64.b64decode(archive))
    sources: dict[str, str] = json.loads(content)
    folder = library / f"engine-{hashlib.sha256(content).hexdigest()[:16]}"
    whole = all(read(folder / "pi_hive" / name) == source for name, source in sources.items())
    if not whole and changes.needed(folder, "", f"{len(sources)} source files\n"):
        changes.directory(library, 0o755)
        _unpack(sources, folder)
    previous = read(launcher)
    changes.program(launcher, text.replace("@PYTHON@", _python()).replace("@ENGINE@", repr(str(folder))))
    if not changes.dry_run and changes.made:
        _retire(library, folder, previous)


def is_current(agent_dir: str) -> bool:
    """Whether the node's command is of this version. A sandbox node has it beside the agent directory."""
    launcher = shutil.which("pi-hive", path=f"{os.path.dirname(agent_dir)}/bin:/usr/local/bin")
    return bool(launcher and run_program(launcher, "--version", tolerate="").split()[1:] == [__version__])


def remove(launcher: Path, library: Path, changes: Changes) -> None:
    changes.absent(launcher)
    for folder in sorted(library.glob("engine-*")):
        if changes.needed(folder, "present\n", ""):
            shutil.rmtree(folder)


def _unpack(sources: Mapping[str, str], folder: Path) -> None:
    scratch = Path(tempfile.mkdtemp(prefix="engine-", dir=folder.parent))
    for name, text in sources.items():
        Changes().file(scratch / "pi_hive" / name, text)
    # A user who is not root could not write the bytecode, and would compile at every start.
    compileall.compile_dir(scratch, ddir=folder, quiet=2)
    scratch.chmod(0o755)
    shutil.rmtree(folder, ignore_errors=True)
    scratch.rename(folder)


def _retire(library: Path, current: Path, previous_launcher: str) -> None:
    """A command imports as it goes, so the version just replaced stays until a later upgrade."""
    for folder in set(library.glob("engine-*")) - {current}:
        if folder.name in previous_launcher:
            os.utime(folder)
        elif time.time() - folder.stat().st_mtime > RETIRED_SECONDS:
            shutil.rmtree(folder)


def _python() -> str:
    """This interpreter, as a #! line can name it."""
    python = Path(sys.executable)
    unversioned = python.with_name("python3")  # survives an upgrade of the distribution
    if unversioned.exists() and unversioned.samefile(python):
        python = unversioned
    return f'/usr/bin/env -S "{python}"' if " " in str(python) else str(python)
