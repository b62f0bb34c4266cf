import pytest


@pytest.fixture(autouse=True)
def no_pi(master, wsl, air, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for node in (master, wsl, air):
        node.git("config", "hive.pi", str(tmp_path / "no-pi"))
