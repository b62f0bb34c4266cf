"""Doctor's checks of the way to the remote."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Iterator

from ..errors import HiveError
from ..provision.repository import BARE_SETTINGS
from ..store import git_messages
from ..store.config import Settings
from ..store.hive import Hive
from ..sync import tailscale
from ..sync.remote import prove
from .findings import RERUN, Finding

EXPIRY_WARNING_DAYS = 14
DAY = 24 * 3600


def tailnet(hive: Hive) -> Iterator[Finding]:
    state = tailscale.state() if hive.settings.transport.startswith("tailscale") else None
    if state and state.trouble:
        problem, _, remedy = state.trouble.partition(". ")
        yield Finding("tailscale", f"{problem}.", remedy)
    elif state and state.key_expiry and state.key_expiry < time.time() + EXPIRY_WARNING_DAYS * DAY:
        day = time.strftime("%Y-%m-%d", time.gmtime(state.key_expiry))
        remedy = "Disable its expiry in the admin console, or run `sudo tailscale up --force-reauth`."
        yield Finding("tailscale-expiry", f"This machine's Tailscale key expires on {day}.", remedy)


def keys(hive: Hive) -> Iterator[Finding]:
    options = dict(word.partition("=")[::2] for word in shlex.split(hive.settings.get("core.sshCommand")))
    key, pinned = (
        options.get(name, "").strip('"').replace("%%", "%") for name in ("IdentityFile", "UserKnownHostsFile")
    )
    if key and not os.path.isfile(key):
        yield Finding("key", f"This node's key, {key}, is missing.", "Rerun site.yml, which makes a new one.")
    elif key and os.stat(key).st_mode & 0o077:
        problem = "Other users can read this node's key, so ssh refuses to use it."
        yield Finding("key", problem, f"Run `chmod 600 {shlex.quote(key)}`.")
    if pinned and not (os.path.isfile(pinned) and os.path.getsize(pinned)):
        yield Finding("host-key", f"The master's pinned host key is missing from {pinned}.", RERUN)


def remote(hive: Hive) -> Iterator[Finding]:
    try:
        prove(hive)
    except HiveError as error:
        remedy = "Check that the master is up and within reach. If it is, rerun site.yml."
        if git_messages.is_dropped(str(error)):
            remedy = (
                "sshd's PerSourcePenalties shuts an address out after failed logins, for up to 10 minutes. "
                "Wait, or add this node's address to PerSourcePenaltyExemptList on the master."
            )
        yield Finding("remote", f"This node cannot fetch and push: {error}", remedy)


def remote_guards(hive: Hive) -> Iterator[Finding]:
    """Only where the remote is on this machine and readable."""
    path = hive.settings.origin
    if os.path.isabs(path) and os.access(os.path.join(path, "config"), os.R_OK):
        settings = Settings(path)
        guards = (name for name in BARE_SETTINGS if name.startswith("receive.deny"))
        if off := [name for name in guards if settings.get(name) != "true"]:
            problem = f"{path} would let a node destroy history: {' and '.join(off)} should be true."
            yield Finding("remote-guards", problem, RERUN)
