"""What this machine's Tailscale says about itself."""

import json
import subprocess
import time
from typing import NamedTuple

from ..store import dates

# The command answers in milliseconds, but spends 2 s retrying when tailscaled is down.
TIMEOUT = 1.0

RUNNING = "Running"
STOPPED = "Stopped"
NEEDS_LOGIN = "NeedsLogin"
NEEDS_APPROVAL = "NeedsMachineAuth"
# Not one of Tailscale's own states: tailscaled did not answer.
NO_DAEMON = "NoDaemon"

_LOG_IN = "Run `sudo tailscale up` on it, or set hive_tailscale_auth_key and rerun site.yml."
_EXPIRED = f"This machine's Tailscale key has expired. {_LOG_IN}"
_UNSETTLED = "Tailscale has not connected on this machine. `tailscale status` says why."
_TROUBLES = {
    RUNNING: "",
    NO_DAEMON: "tailscaled is not answering on this machine. Run `sudo systemctl restart tailscaled` on it.",
    STOPPED: "Tailscale is switched off on this machine. Run `sudo tailscale up` on it.",
    NEEDS_LOGIN: f"This machine is logged out of Tailscale. {_LOG_IN}",
    NEEDS_APPROVAL: "This machine is waiting to join the tailnet. Approve it in Tailscale's admin console.",
}


class State(NamedTuple):
    """`name` is the MagicDNS name. `key_expiry` is in seconds since the epoch; None means never."""

    backend: str
    name: str = ""
    ip: str = ""
    key_expiry: float | None = None

    @property
    def expired(self) -> bool:
        return self.key_expiry is not None and self.key_expiry <= time.time()

    @property
    def trouble(self) -> str:
        """Why this machine is off the tailnet, and the remedy; empty if it is on."""
        if self.expired and self.backend == NEEDS_LOGIN:
            return _EXPIRED
        return _TROUBLES.get(self.backend, _UNSETTLED)


def state(timeout: float = TIMEOUT) -> State | None:
    """None where there is no tailscale command, as on WSL with Tailscale on the Windows side."""
    command = ["tailscale", "status", "--json", "--peers=false"]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=timeout)
        return parse(done.stdout)
    except (FileNotFoundError, PermissionError):
        return None
    except (subprocess.TimeoutExpired, ValueError):
        return State(NO_DAEMON)


def parse(output: bytes) -> State:
    """Read `tailscale status --json`, which exits 0 even when logged out."""
    status = json.loads(output)
    own = status.get("Self") or {}
    # IPv4 first: it needs no brackets in a URL, and it is what WSL can route.
    addresses = sorted(status.get("TailscaleIPs") or [""], key=lambda address: ":" in address)
    expiry = own.get("KeyExpiry")
    return State(
        backend=status.get("BackendState", ""),
        name=own.get("DNSName", "").removesuffix("."),
        ip=addresses[0],
        key_expiry=dates.seconds(expiry) if expiry else None,
    )
