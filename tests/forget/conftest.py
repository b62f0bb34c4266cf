import pytest
from pi_hive.sync import safe_replace


@pytest.fixture(autouse=True)
def no_wait_for_late_writers(monkeypatch):
    monkeypatch.setattr(safe_replace, "GRACE_SECONDS", 0)
