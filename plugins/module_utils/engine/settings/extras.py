"""Further files and folders at the top of the agent directory that sync. Each is a line in .gitignore."""

import re

from ..store import files, layout


def refusal(name: str) -> str:
    """Why this cannot be shared; empty if it can."""
    if name.lower() in ("", ".", "..", ".git") or "/" in name or not name.isprintable():
        return "is not a name at the top of the agent directory"
    return "must stay on its node" if layout.is_local(name) else ""


def pattern(name: str) -> str:
    """What .gitignore reads as this one literal name."""
    return re.sub(r"[*?\[\\]| $", r"\\\g<0>", name)


def with_extra(gitignore: bytes | None, name: str) -> bytes:
    """The line goes last: below the block that site.yml rewrites, and below any rule that it must beat."""
    line = f"!/{pattern(name)}"
    others = [each for each in files.decode(gitignore).splitlines() if each != line]
    return files.encode("\n".join([*others, line, ""]))
