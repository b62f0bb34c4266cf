"""The command as a whole process, whose start and end are much of an everyday command's time."""

import gc
import os
import sys

from ..store import bundle


def launch() -> None:
    gc.disable()  # until `main` has made its imports
    bundle.use()
    from .main import main

    code = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(code)  # Python would first take each module apart
