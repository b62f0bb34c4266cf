import pytest

from tests.support.hive import Sandbox


@pytest.fixture
def hive(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def master(hive):
    return hive.join("master")


@pytest.fixture
def wsl(hive, master):
    return hive.join("wsl")


@pytest.fixture
def air(hive, master):
    return hive.join("air")
