"""Killing a sync at a chosen step, reproducibly."""

import os
import signal
import sys
import traceback

from pi_hive.features import open_hive
from pi_hive.sync.run import sync

STEPS = {"subprocess.Popen", "os.rename", "os.link", "os.remove"}


def interrupted_sync(node, step):
    """SIGKILL a real sync just before its step-th process start or file move. False if it ended first."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL), "the sync failed by itself"
        return status != 0
    taken = iter(range(1, step))

    def count(event, _):
        if event in STEPS and next(taken, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    try:
        sync(open_hive(str(node.root)))
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)
