"""Doctor's checks of the way to the remote and to the mirror."""

import os
import shlex
import time
from collections.abc import Iterator

from ..errors import HiveError
from ..provision.repository import BARE_SETTINGS
from ..sessions import transcripts
from ..store import git_messages, history, layout
from ..store.dates import local
from ..store.hive import Config, Hive
from ..store.notices import RERUN, Notice
from ..sync import tailscale
from ..sync.remote import prove

EXPIRY_WARNING_DAYS = 14
DAY = 24 * 3600
USUAL_LIMIT_MB = 100  # GitHub's


def tailnet(hive: Hive) -> Iterator[Notice]:
    state = tailscale.state() if hive.config.transport.startswith("tailscale") else None
    if state and state.trouble:
        problem, _, remedy = state.trouble.partition(". ")
        yield Notice("tailscale", f"{problem}.", remedy)
    elif state and state.key_expiry and state.key_expiry < time.time() + EXPIRY_WARNING_DAYS * DAY:
        remedy = "Disable its expiry in the admin console, or run `sudo tailscale up --force-reauth`."
        yield Notice(
            "tailscale-expiry", f"This machine's Tailscale key expires on {local(state.key_expiry)}.", remedy
        )


def keys(hive: Hive) -> Iterator[Notice]:
    options = dict(word.partition("=")[::2] for word in shlex.split(hive.config.get("core.sshCommand")))
    key, pinned = (
        options.get(name, "").strip('"').replace("%%", "%") for name in ("IdentityFile", "UserKnownHostsFile")
    )
    if key and not os.path.isfile(key):
        yield Notice("key", f"This node's key, {key}, is missing.", "Rerun site.yml, which makes a new one.")
    elif key and os.stat(key).st_mode & 0o077:
        problem = "Other users can read this node's key, so ssh refuses to use it."
        yield Notice("key", problem, f"Run `chmod 600 {shlex.quote(key)}`.")
    if pinned and not (os.path.isfile(pinned) and os.path.getsize(pinned)):
        yield Notice("host-key", f"The master's pinned host key is missing from {pinned}.", RERUN)


def remote(hive: Hive) -> Iterator[Notice]:
    try:
        prove(hive)
    except HiveError as error:
        remedy = "Check that the master is up and within reach. If it is, rerun site.yml."
        if git_messages.is_dropped(str(error)):
            remedy = (
                "sshd's PerSourcePenalties shuts an address out after failed logins, for up to 10 minutes. "
                "Wait, or add this node's address to PerSourcePenaltyExemptList on the master."
            )
        yield Notice("remote", f"This node cannot fetch and push: {error}", remedy)


def remote_guards(hive: Hive) -> Iterator[Notice]:
    """Only where the remote is on this machine and readable."""
    path = hive.config.origin
    if os.path.isabs(path) and os.access(os.path.join(path, "config"), os.R_OK):
        config = Config(path)
        guards = (name for name in BARE_SETTINGS if name.startswith("receive.deny"))
        if off := [name for name in guards if config.get(name) != "true"]:
            problem = f"{path} would let a node destroy history: {' and '.join(off)} should be true."
            yield Notice("remote-guards", problem, RERUN)


def mirror_explained(hive: Hive, failure: Notice) -> Notice:
    """With the file that is likely to be the cause, if there is one."""
    size, path = _largest_file(hive)
    if not path or (size < USUAL_LIMIT_MB * 2**20 and not git_messages.is_too_large(failure.reason)):
        return failure
    remedy = "Deleting it is not enough, as history keeps it. Set hive_mirror to a host that takes such files"
    limit = "hive_max_file_mb"
    if layout.is_transcript(path):
        session, limit = transcripts.session_id(path), "hive_max_transcript_mb"
        remedy += f", or keep a copy of it elsewhere and run `pi-hive forget --session {session}`"
    return failure._replace(
        problem=f"{failure.problem} The largest file in history is {path}, at {size / 2**20:.0f} MB.",
        remedy=f"{remedy}. To keep the next one out, set {limit} below the mirror's limit.",
    )


def _largest_file(hive: Hive) -> tuple[int, str]:
    objects = hive.git.run("rev-list", "--objects", "--ignore-missing", history.MAIN, "--")
    sizes = hive.git.text("cat-file", "--batch-check=%(objecttype) %(objectsize) %(rest)", stdin=objects)
    rows = (row.split(" ", 2) for row in sizes.split("\n") if row.startswith("blob "))
    return max(((int(size), path) for _, size, path in rows), default=(0, ""))
