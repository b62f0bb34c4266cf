import shutil
from functools import cache

import pytest

from tests.support.hive import Node, Sandbox

NODES = ("master", "wsl", "air")


@pytest.fixture(scope="session")
def joined(tmp_path_factory):
    """Makes a hive of these nodes, once. As after site.yml, they all end on the same commit."""

    @cache
    def make(*names):
        hive = Sandbox(tmp_path_factory.mktemp("joined"))
        for name in names:
            others = list(hive.nodes.values())
            hive.join(name)
            for other in others:
                other.sync()
        return hive

    return make


@pytest.fixture
def hive(tmp_path, joined, request):
    """With the nodes that the test asks for. Copying them is far quicker than joining them."""
    hive = Sandbox(tmp_path)
    if "master" in request.fixturenames:
        original = joined(*(name for name in NODES if name in request.fixturenames))
        shutil.copytree(original.folder, tmp_path, symlinks=True, dirs_exist_ok=True)
        for name in original.nodes:
            node = hive.nodes[name] = Node(name, tmp_path / name / "agent")
            for file in (".git/config", ".git/pi-hive/cache/config.json"):
                node.write(file, node.read(file).replace(str(original.remote), str(hive.remote)))
    return hive


@pytest.fixture
def master(hive):
    return hive.nodes["master"]


@pytest.fixture
def wsl(hive, master):
    return hive.nodes["wsl"]


@pytest.fixture
def air(hive, master):
    return hive.nodes["air"]
