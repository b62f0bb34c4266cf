"""The secrets that this node knows by value: those that pi uses now, and the last few that it used."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..store import layout
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.notes import State
from .scanner import KnownSecret, Secrets, fingerprints

LOGIN, CONFIG, ENVIRONMENT, IN_USE = "login-key", "config-key", "environment-key", "pi-key"
# A token can be refreshed between pi printing it and the next sync, and cron has no key in its environment.
RETIRED_KEPT = 64
# pi's other provider variables all end in _API_KEY.
_PROVIDER_VARIABLES = (
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "COPILOT_GITHUB_TOKEN",
    "HF_TOKEN",
)


class _Known(NamedTuple):
    """Fingerprints, newest first, and a hash of the files and variables that were last read for them."""

    known: Sequence[KnownSecret] = ()
    sources: str = ""


KNOWN = State("keys", _Known(), known=KnownSecret)
HANDED_OVER = State("keys-in-use", _Known(), known=KnownSecret)


def secrets(hive: Hive) -> Secrets:
    return _secrets(hive, _refreshed(hive, ()))


def remember(hive: Hive, old_files: Sequence[bytes] = ()) -> Secrets:
    """Like `secrets`, and note them for later. `old_files` are credential files found in history."""
    note = _refreshed(hive, old_files)
    KNOWN.write(hive, note)
    return _secrets(hive, note)


def learn(hive: Hive, keys: Iterable[str]) -> int:
    """Note the keys that pi uses, and those in this process's environment. Returns how many there are."""
    from . import values

    files = _key_files(hive)
    in_use = {value for key in keys for value in values.of("key", key)}
    variables = _from_environment(files, _variables(files))
    current = _marks(in_use - variables, IN_USE) | _marks(variables, ENVIRONMENT)
    HANDED_OVER.change(hive, lambda note: _Known(_with_retired(current, note.known)))
    return len(in_use | variables)


def digests_in_files(hive: Hive) -> set[str]:
    """Of every string in pi's files of keys, be it a secret or not."""
    from . import values

    strings = (value for data in _key_files(hive).values() for _, value in values.strings(data))
    return {mark.digest for mark in _marks(strings, "")}


def _secrets(hive: Hive, note: _Known) -> Secrets:
    return Secrets([*note.known, *HANDED_OVER.read(hive).known], hive.config.get_list("hive.secretAllow"))


def _refreshed(hive: Hive, old_files: Sequence[bytes]) -> _Known:
    note, files = KNOWN.read(hive), _key_files(hive)
    variables = _variables(files)
    sources = blob_id(ascii((sorted(files.items()), sorted(variables.items()))).encode())
    if sources == note.sources and not old_files:
        return note
    from . import values

    current = _marks(_from_environment(files, variables), ENVIRONMENT)
    for name, data in [*files.items(), *(("auth.json", data) for data in old_files)]:
        is_login = layout.is_credentials(name)
        current |= _marks(values.in_file(data, credentials=is_login), LOGIN if is_login else CONFIG)
    return _Known(_with_retired(current, note.known), sources)


def _with_retired(current: set[KnownSecret], before: Sequence[KnownSecret]) -> list[KnownSecret]:
    """Each rule has its own allowance, so that hourly login tokens push no other key out."""
    retired: dict[str, list[KnownSecret]] = {}
    for mark in before:
        if mark not in current:
            retired.setdefault(mark.rule, []).append(mark)
    return sorted(current) + [mark for marks in retired.values() for mark in marks[:RETIRED_KEPT]]


def _key_files(hive: Hive) -> dict[str, bytes]:
    found = {}
    for name in os.listdir(hive.root):
        path = os.path.join(hive.root, name)
        if (layout.is_credentials(name) or name in layout.KEYED_CONFIG) and os.path.isfile(path):
            with open(path, "rb") as file:
                found[name] = file.read()
    return found


def _variables(files: Mapping[str, bytes]) -> dict[str, str]:
    """The part of the environment that pi may take a key from."""
    text = os.fsdecode(b"".join(files.values())).replace("${", "$")
    return {name: value for name, value in os.environ.items() if _is_provider(name) or f"${name}" in text}


def _is_provider(variable: str) -> bool:
    return variable.endswith("_API_KEY") or variable in _PROVIDER_VARIABLES


def _from_environment(files: Mapping[str, bytes], variables: Mapping[str, str]) -> set[str]:
    from . import values

    direct = (values.of("key", value) for name, value in variables.items() if _is_provider(name))
    return set().union(*direct, *(values.referenced(data, variables) for data in files.values()))


def _marks(values: Iterable[str], rule: str) -> set[KnownSecret]:
    return {mark for value in values for mark in fingerprints(value, rule)}
