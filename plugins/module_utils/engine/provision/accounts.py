"""The two accounts of a hive, looked up by name."""

from __future__ import annotations

import pwd

from ..errors import UsageError
from .changes import MissingError


def user(name: str) -> pwd.struct_passwd:
    """The account that runs pi, which the user provides."""
    try:
        return pwd.getpwnam(name)
    except KeyError:
        raise UsageError(f"There is no account {name}. Set hive_user to the one that runs pi.") from None


def remote(name: str) -> pwd.struct_passwd:
    """The account that owns the bare repo, which site.yml makes."""
    try:
        return pwd.getpwnam(name)
    except KeyError:
        raise MissingError(f"There is no account {name}. Run site.yml on the master.") from None
