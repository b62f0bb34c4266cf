"""What git's and ssh's messages mean. No other module matches their English."""

import re

from ..errors import OFFLINE, REJECTED

PROGRESS = (
    rb"(?:remote: )?(?:[A-Z][a-z]+ (?:objects|deltas|connectivity):|Total \d|Delta compression)[^\r\n]*"
)
_FULL = "No space left|Out of diskspace|quota exceeded"

# First match wins. OFFLINE may pass by itself; REJECTED needs a person.
_CAUSES = (
    (
        r"additional check|To authenticate, visit",
        OFFLINE,
        "the tailnet policy wants a browser check. Give the hive's SSH rule `action: accept`",
    ),
    (
        r"tailnet policy does not permit|tailscale: access denied|Permission denied \(tailscale",
        REJECTED,
        "the tailnet policy denies this node. Allow it to reach the master as the hive's user",
    ),
    (
        r"HOST IDENTIFICATION HAS CHANGED|Host key verification failed",
        REJECTED,
        "the master's host key changed. If you replaced the master, rerun site.yml",
    ),
    (
        r"Permission denied \(|pi-hive refuses:|Authentication failed",
        REJECTED,
        "the remote refuses this node's key or request. Rerun site.yml, which authorises it and checks "
        "sshd's AllowUsers",
    ),
    (
        rf"remote[^\n]*({_FULL})|unpacker error|unable to create temporary object directory",
        REJECTED,
        "the remote cannot store the push. Check its disk space and file ownership",
    ),
    (
        r"cannot lock ref|failed to update ref",
        REJECTED,
        "the remote rejected the push: its main is locked. A sync on the master clears a dead lock",
    ),
    (
        r"does not appear to be a git repository|[Rr]epository (\S+ )?not found",
        REJECTED,
        "there is no repo at that address. If the master lost it, rerun site.yml: the nodes refill it",
    ),
    (
        r"\[remote (rejected|failure)\]|remote: (fatal|error)|remote error:|corruption on|dubious own",
        REJECTED,
        "the remote rejected the request. Run `pi-hive doctor` on the master",
    ),
)


def explain(output: str) -> tuple[str, str]:
    """The outcome, and its cause with the next step. Both are empty for an unknown complaint."""
    return next(
        ((outcome, cause) for pattern, outcome, cause in _CAUSES if re.search(pattern, output)), ("", "")
    )


def is_network(output: str) -> bool:
    """Whether ssh or curl blames the way to the remote."""
    pattern = (
        r"ssh: connect to host|Could not resolve (host|proxy)|(Failed to|Couldn't|unable to) connect|"
        r"Connection (to \S+ (port \d+ )?)?(closed|reset|refused|timed out|corrupted)|Operation timed out|"
        r"Network is (unreachable|down)|No route to host|Timeout, server \S+ not responding|banner exchange|"
        r"kex_exchange_identification|(client_loop|packet_write\w+|ssh_dispatch_run_fatal|mux_client\w*): "
    )
    return bool(re.search(pattern, output))


def is_cut_off(output: str) -> bool:
    """Whether a transfer ended midway. On a shared connection, ssh then gives no reason of its own."""
    return bool(re.search(r"unexpected disconnect|early EOF|hung up unexpectedly", output))


def is_disk_full(output: str) -> bool:
    return bool(re.search(_FULL, output))


def is_local_damage(output: str) -> bool:
    """Whether git failed on this side of the connection."""
    pattern = (
        rf"(?m)^(fatal|error): .*({_FULL}|corrupt(?!ion on the remote)|is empty|"
        r"bad object|bad tree|unable to (read|write|create)|cannot (lock|update)( the)? ref|"
        r"fetching ref \S+ failed|couldn't write|necessary objects|unresolved delta)"
    )
    return "[remote rejected]" not in output and bool(re.search(pattern, output))


def is_dropped(output: str) -> bool:
    """Whether the server hung up during the login and gave no reason."""
    return bool(re.search(r"Connection (closed|reset) by \S+ port", output)) and not explain(output)[0]


def is_race(output: str) -> bool:
    """Whether a push failed because main moved, or is being moved, under it."""
    pattern = (
        r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value|reference already exists"
    )
    return bool(re.search(pattern, output))


def is_locked(output: str) -> bool:
    return ".lock': " in output


def is_behind(output: str) -> bool:
    """Whether a push failed because the other side holds commits that this one lacks."""
    return "[rejected]" in output


def is_missing_ref(output: str) -> bool:
    return "couldn't find remote ref" in output


def is_shared_connection_lost(output: str) -> bool:
    """ssh does not always say so, and git then only reports that it could not read."""
    return "mux_client" in output or ("Could not read from remote" in output and not explain(output)[0])


def is_killed(output: str) -> bool:
    """Whether git ran out of memory, or one of its own children was killed."""
    return bool(re.search(r"(?i)out of memory|Cannot allocate memory|died of signal (9|15)\b", output))


def unreadable_folders(output: str) -> list[str]:
    """The folders that `git status` had to pass over. git cuts a long warning short."""
    return (
        re.findall(r"(?m)^warning: could not open directory '(.*?)/?(?:': [^'\n]*)?$", output)
        if output
        else []
    )


def is_too_large(output: str) -> bool:
    """Whether a host refused a push for the size of a file."""
    return bool(re.search(r"(?i)exceed|too (large|big)|large files?|size limit|larger than", output))
