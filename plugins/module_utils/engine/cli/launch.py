"""The command as a whole process."""

import os
import sys

from .main import main


def launch() -> None:
    code = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(code)  # Python would first take each module apart
