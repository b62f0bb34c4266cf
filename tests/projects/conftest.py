import os

import pytest

from tests.projects.clones import Shop


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return Shop(tmp_path)


@pytest.fixture
def on_wsl(shop, wsl):
    return shop.clone(wsl)


@pytest.fixture
def on_air(shop, air):
    return shop.clone(air, shop.folder / "air/src/shop")
