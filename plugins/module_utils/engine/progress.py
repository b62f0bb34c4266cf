"""Showing the progress of long work, on a terminal only."""

import os
import time
from collections.abc import Iterator, Sequence

_STARTED = time.monotonic()


def show(text: bytes) -> None:
    if time.monotonic() - _STARTED > 2 and os.isatty(2):
        os.write(2, text)


def counting(label: str, paths: Sequence[str]) -> Iterator[str]:
    for index, path in enumerate(paths, 1):
        yield path
        if len(paths) > 100 and (index % 50 == 0 or index == len(paths)):
            show(f"{label}: {index}/{len(paths)}".encode() + (b"\r" if index < len(paths) else b"\n"))
