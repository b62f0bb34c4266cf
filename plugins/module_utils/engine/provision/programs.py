"""Run the system's programs and turn their failures into one readable error."""

from __future__ import annotations

import os
import subprocess

from ..errors import HiveError
from .changes import MissingError


def run(*words: str, stdin: str = "", tolerate: str | None = None) -> str:
    """The program's output. A failure whose message holds `tolerate` counts as no output."""
    try:
        done = subprocess.run(
            words,
            input=stdin.encode(errors="surrogateescape"),
            capture_output=True,
            env={**os.environ, "LC_ALL": "C"},
            check=False,
        )
    except FileNotFoundError:
        raise MissingError(f"{words[0]} is not installed. Run site.yml on this host.") from None
    complaint = done.stderr.decode(errors="replace").strip()
    if done.returncode and not (tolerate and tolerate in complaint):
        raise HiveError(f"{words[0]} failed: {complaint}")
    return done.stdout.decode(errors="surrogateescape")
