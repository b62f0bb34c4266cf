"""What a clash costs after many have been resolved. `make bench` runs this."""

from __future__ import annotations

import itertools
import sys
import tempfile
from pathlib import Path

from pi_hive.features import open_hive
from pi_hive.ops.resolve import resolve

from benchmarks.timing import COMPARED, Work, compare, install, table
from tests.support.hive import Sandbox

ROUNDS = 9


class Clashes:
    """wsl and air write one new file after another, each in its own words."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder, self.hive, self.numbers = folder, Sandbox(folder), itertools.count()
        self.wsl, self.air = self.hive.join("wsl"), self.hive.join("air")

    def write(self, count: int) -> list[str]:
        paths = [f"skills/{next(self.numbers)}.md" for _ in range(count)]
        for path, node in itertools.product(paths, (self.wsl, self.air)):
            node.write(path, f"{path}, as {node.name} would have it\n")
        return paths

    def resolve(self, count: int) -> None:
        """On wsl, so that air knows the resolutions from history alone."""
        paths = self.write(count)
        self.hive.converge()
        for path in paths:
            resolve(open_hive(str(self.wsl.root)), path, "other")
        self.hive.converge()

    def next_clash(self, program: Path) -> Work:
        def prepare() -> None:
            self.write(1)
            self.wsl.sync()
            (self.air.root / ".git/pi-hive/cache/resolutions.json").unlink(missing_ok=True)  # the worst case

        return Work([str(program), "--dir", str(self.air.root), "sync"], self.folder, prepare)


def main() -> None:
    resolved = int(sys.argv[1]) if sys.argv[1:] else 500
    table(*COMPARED)
    with tempfile.TemporaryDirectory() as scratch:
        install(program := Path(scratch, "pi-hive"))
        fresh, worn = Clashes(Path(scratch, "fresh")), Clashes(Path(scratch, "worn"))
        worn.resolve(resolved)
        label = f"A clash after {resolved} resolved ones, against none"
        compare(label, worn.next_clash(program), fresh.next_clash(program), 2, ROUNDS)


if __name__ == "__main__":
    main()
