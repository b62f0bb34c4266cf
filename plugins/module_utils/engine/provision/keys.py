"""The git account's authorized_keys: the one list of who may reach the bare repo. A key has one name."""

import base64
import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from .changes import Changes, read

EVERY_NODE = "all"  # Ansible allows no host of that name

_NODE_LINE = re.compile(r'restrict,command="node \w+" .* pi-hive:(\S+)')
_ANY_KEY = re.compile(r"(?:^|\s)(?:ssh|ecdsa|sk)-\S+\s+(AAAA[A-Za-z0-9+/]+)=*(?:\s+(.*))?$")
_PUBLIC_KEY = re.compile(r"(\S+ [A-Za-z0-9+/=]+)(?: .*)?")


@dataclass(frozen=True)
class Key:
    """`node` is empty for a key that was added by hand. `fingerprint` is as `ssh-keygen -l` shows it."""

    node: str
    fingerprint: str
    comment: str


def listed(file: Path) -> list[Key]:
    return [key for key in map(_parse, read(file).splitlines()) if key]


def fingerprint(public_key: str) -> str:
    """Empty if the text is no key."""
    key = _parse(public_key)
    return key.fingerprint if key else ""


def authorise(file: Path, nodes: Mapping[str, str], changes: Changes) -> None:
    """Give each node the key beside it, in place of its old one. That key loses any other node's name.

    A key is empty if a dry run did not make it.
    """
    owners: dict[str, str] = {}
    for node, public_key in nodes.items():
        if public_key and (other := owners.setdefault(fingerprint(public_key), node)) != node:
            raise UsageError(
                f"{other} and {node} have the same key. Delete ~/.ssh/pi_hive_ed25519 on one, and rerun."
            )
    lines: dict[str | int, str] = {}
    for number, line in enumerate(read(file).splitlines()):
        key = _parse(line)
        if not key or not key.node:
            lines[number] = line + "\n"
        elif owners.get(key.fingerprint, key.node) == key.node:
            lines[key.node] = line + "\n"
    lines.update({node: _line(node, public_key) for node, public_key in nodes.items()})
    changes.file(file, "".join(lines.values()))


def revoke(file: Path, unwanted: Collection[str], changes: Changes) -> list[Key]:
    """`unwanted` are nodes' names, public keys or EVERY_NODE. Every line with one of those keys goes."""
    keys = listed(file)
    named = {key.fingerprint for key in keys if key.node and (key.node in unwanted or EVERY_NODE in unwanted)}
    revoked = named | set(map(fingerprint, unwanted)) - {""}
    lines = read(file).splitlines(keepends=True)
    changes.file(file, "".join(line for line in lines if fingerprint(line) not in revoked))
    return [key for key in keys if key.fingerprint in revoked]


def _parse(line: str) -> Key | None:
    line = line.strip()
    found = None if line.startswith("#") else _ANY_KEY.search(line)
    if not found or len(found[1]) % 4 == 1:  # no base64 has that length
        return None
    digest = hashlib.sha256(base64.b64decode(found[1] + "==")).digest()
    node = _NODE_LINE.fullmatch(line)
    shown = "SHA256:" + base64.b64encode(digest).decode().rstrip("=")
    return Key(node[1] if node else "", shown, found[2] or "")


def _line(node: str, public_key: str) -> str:
    match = _PUBLIC_KEY.fullmatch(public_key.strip() or "ssh-ed25519 NEW")
    if not match:
        raise UsageError(f"The key of {node} is not one OpenSSH public key.")
    token = hashlib.sha256(f"{node} {match[1]}".encode()).hexdigest()[:16]
    return f'restrict,command="node {token}" {match[1]} pi-hive:{node}\n'
