"""Only the time that pi takes itself counts against it."""

import os

import pytest
from pi_hive.errors import BusyError
from pi_hive.extensions import patience
from pi_hive.store.hive import Hive


def run(node, script):
    return patience.Patience(0.3).execute(Hive(str(node.root)), ["sh", "-c", script], os.environ)


@pytest.mark.parametrize("script", ["sleep 600", "while :; do :; done"])
def test_a_program_that_sleeps_or_spins_uses_up_its_time(air, script):
    assert run(air, script).code is None


def test_a_program_that_gets_no_processor_is_not_taken_to_hang(air, monkeypatch):
    monkeypatch.setattr(patience, "LONGEST_SECONDS", 1)
    with pytest.raises(BusyError):
        run(air, "kill -STOP $$")
