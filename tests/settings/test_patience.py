"""Only the time that pi takes itself counts against it."""

import subprocess
import sys

import pytest
from pi_hive.errors import BusyError
from pi_hive.extensions import patience


@pytest.fixture(autouse=True)
def no_pi():
    """These tests need no hive."""


@pytest.mark.parametrize("code", ["import time; time.sleep(600)", "while True: pass"])
def test_a_process_that_sleeps_or_spins_uses_up_its_time(code):
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True) as process:
        try:
            patience.Patience(0.3).wait(process)
            assert process.returncode is None
        finally:
            process.kill()


def test_a_process_that_gets_no_processor_is_not_taken_to_hang(monkeypatch):
    monkeypatch.setattr(patience, "LONGEST_SECONDS", 1)
    with subprocess.Popen(["sh", "-c", "kill -STOP $$"], start_new_session=True) as process:
        try:
            with pytest.raises(BusyError):
                patience.Patience(0.3).wait(process)
        finally:
            process.kill()
