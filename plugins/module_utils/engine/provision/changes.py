"""Change a host's files and run its programs, with a record of each change for --check and --diff."""

import hashlib
import os
import re
import stat
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import HiveError
from ..store import files
from ..store.layout import BLOCK_BEGIN as BEGIN
from ..store.layout import BLOCK_END as END

_BLOCK = re.compile(rf"(?:^|(?<=\A\ufeff)){BEGIN}\r?$(?:(?!^{BEGIN}).)*?^{END}\r?$\n?", re.M | re.S)


class MissingError(HiveError):
    """Something that an earlier step provides is absent. A dry run on a bare host expects that."""


@dataclass(frozen=True)
class Change:
    subject: str
    before: str
    after: str


@dataclass
class Changes:
    """A dry run takes the same path as a real one and skips only the writes."""

    dry_run: bool = False
    made: list[Change] = field(default_factory=list)

    def needed(self, subject: object, before: str, after: str) -> bool:
        """Record a difference, and say whether the caller should now make it so."""
        if before == after:
            return False
        self.made.append(Change(str(subject), before, after))
        return not self.dry_run

    def directory(self, path: Path, mode: int) -> None:
        if self.needed(path, _describe_mode(path), f"mode {mode:04o}\n"):
            path.mkdir(mode, parents=True, exist_ok=True)
            path.chmod(mode)

    def file(
        self, path: Path, text: str, mode: int = 0o644, *, via: Path | None = None, brief: bool = False
    ) -> None:
        """Replace the file atomically. It is written in the folder `via`, by default its own.

        With `brief`, the diff has a summary in place of the text.
        """
        shown = summary if brief else str
        if self.needed(path, shown(read(path)), shown(text)):
            path.parent.mkdir(0o755, parents=True, exist_ok=True)
            scratch = (via or path.parent) / f".{path.name}.{os.getpid()}"
            files.replace(str(path), files.encode(text), scratch=str(scratch), mode=mode)

    def program(self, path: Path, text: str) -> None:
        """A diff shows what changes in a program, but not the whole of a new one."""
        self.file(path, text, 0o755, brief=not path.exists())
        if path.exists() and self.needed(path, _describe_mode(path), "mode 0755\n"):
            path.chmod(0o755)

    def absent(self, path: Path) -> None:
        if self.needed(path, "present\n" if os.path.lexists(path) else "", ""):
            path.unlink()


def read(path: Path) -> str:
    """The file's text with every byte and line ending kept; empty if there is no such file."""
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return ""


def summary(text: str) -> str:
    digest = hashlib.sha256(files.encode(text)).hexdigest()[:16]
    return f"{len(text)} characters, SHA-256 {digest}\n" if text else ""


def with_block(text: str, body: str, name: str) -> str:
    """The user's `text` with `body` as pi-hive's one marked block, or with none if `body` is empty."""
    block = f"{BEGIN}\n{body.rstrip()}\n{END}\n" if body.strip() else ""
    before, *after = _BLOCK.split(text)
    if any(line.strip() in (BEGIN, END) for part in (before, *after) for line in part.splitlines()):
        raise HiveError(f"{name} has '{BEGIN}' or '{END}' without its partner. Delete that line and rerun.")
    if block and before.lstrip("\ufeff") and not before.endswith("\n"):
        before += "\n"
    return before + block + "".join(after)


def run_program(*words: str, stdin: str = "", tolerate: str | None = None) -> str:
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
    if done.returncode and (tolerate is None or tolerate not in complaint):
        raise HiveError(f"{words[0]} failed: {complaint}")
    return done.stdout.decode(errors="surrogateescape")


def _describe_mode(path: Path) -> str:
    return f"mode {stat.S_IMODE(path.stat().st_mode):04o}\n" if path.exists() else ""
