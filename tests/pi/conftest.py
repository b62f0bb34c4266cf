import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest
from pi_hive.store.layout import EXTENSION

from tests.pi.harness import PI_BIN, SKILL, Pi, extension, require_pi
from tests.pi.model import Model


@pytest.fixture
def model():
    server = Model()
    yield server
    server.stop()


def cached(file):
    """Where jiti, pi's loader, keeps an extension compiled. It checks that copy against the source."""
    return Path("/tmp/jiti", f"extensions-pi-hive.{hashlib.md5(bytes(file)).hexdigest()[:8]}.mjs")


@pytest.fixture(autouse=True)
def compiled_once(hive, compiled):
    """Compiling the extension takes longer than the rest of pi's start, and each new path would repeat it."""
    copies = [cached(node.root / EXTENSION) for node in hive.nodes.values()]
    for copy in copies if compiled.exists() else ():
        shutil.copy(compiled, copy)
    yield
    for copy in copies:
        copy.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    require_pi()
    agent = tmp_path_factory.mktemp("compiled")
    (agent / "extensions").mkdir()
    (agent / EXTENSION).write_text(extension())
    env = {"HOME": agent, "PATH": PI_BIN, "PI_CODING_AGENT_DIR": agent, "PI_OFFLINE": "1"}
    subprocess.run([PI_BIN / "pi", "--list-models"], env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return cached(agent / EXTENSION)


@pytest.fixture
def pi_on(model, master, wsl, air, tmp_path):
    """Sets up pi on a node. All nodes share one home, and work in it, unless they are given others."""
    require_pi()
    home = tmp_path / "pi-home"
    home.mkdir()
    master.write("skills/remember/SKILL.md", SKILL.read_text())
    for node in (master, wsl, air):
        node.sync()
    return lambda node, home=home, cwd=None: Pi(node, model, home, cwd)
