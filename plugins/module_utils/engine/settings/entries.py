"""An MCP server or a provider as it travels: one value, with a stand-in for each literal key.

A key's slot is its place in the entry. What a node has put in a slot stays on that node.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from ..secrets import values
from ..secrets.scanner import Secrets
from .followed import FILE, KEY, PROGRAM, VARIABLE
from .rules import FORGOTTEN, Document, Flat

Slot = tuple[str | int, ...]
# To pi this is a variable that is not set, so it sends nothing in the key's place.
STAND_IN = "$PUT_THIS_NODES_KEY_HERE"
# pi lists a provider's models only if it has some key, also for a server that asks for none.
_NO_KEY = r"(?i)ollama|lm-?studio|vllm|local|empty|none|dummy|unused|(sk-)?not?[-_ ](key|needed|required)\S*"
_LOOPBACK = (
    r"(?i)\w+://([^/@]*@)?(([^/:]*\.)?localhost\.?|127(\.\d+)+|0\.0\.0\.0|\[[0:]+1?\])(:\d*)?([/?#].*)?"
)
_OPTION = r"-[A-Za-z]|--?[a-z][A-Za-z_-]{1,30}"
# Of the arguments only a script must be there: the server may make any other file itself.
_PATHS: dict[object, str] = {"cwd": r"~?/.*", "args": r"~?/.*\.(py|[cm]?[jt]s|sh|rb|jar)"}
# A password manager's command, up to a pipe. Its arguments name an item, often by a random id.
_LOOKUP = (
    r"!\s*(\S*/)?(op|bws?|rbw|(go|l)?pass|pass-cli|keepassxc-cli|keyring|security|secret-tool|vault|bao"
    r"|doppler|infisical|dcli|keeper|aws|az|gcloud)(\.exe)?\s[^|;&`(]*"
)
_UNLOCKING = r"""(?i)(\s--[\w-]*(session|token|password|key)[ =]+|\s-t +)["']?[^-$\s"']\S{11}"""
_SHELL_WORDS = ("cd", "command", "eval", "exec", "export", "if", "set", "source", ".")


def flatten(document: Document, section: str) -> Flat:
    found = document.get(section)
    return {(section, name): text(entry) for name, entry in found.items()} if isinstance(found, dict) else {}


def text(entry: object) -> str:
    return json.dumps(_ordered(entry), ensure_ascii=False)


def strings(entry: object) -> dict[Slot, str]:
    found: dict[Slot, str] = {}
    _replaced(entry, (), found.setdefault)
    return found


def stand_ins(entry: object) -> list[Slot]:
    return [slot for slot, value in strings(entry).items() if value == STAND_IN]


def keys(entry: object, secrets: Secrets, known: Collection[Slot]) -> dict[Slot, str]:
    """The literal keys. In a `known` slot any literal is one, however harmless it looks."""
    return {
        slot: value
        for slot, value in strings(entry).items()
        if value != STAND_IN and (_is_key(slot, value, secrets) or (slot in known and _is_literal(value)))
    }


def filled(entry: object, slots: Mapping[Slot, str]) -> Any:
    return _replaced(entry, (), slots.get)


def would_lose_key(here: object, own_keys: Collection[Slot], incoming: object) -> bool:
    """Whether taking `incoming` would drop a literal key, or the variable or command that gives one."""
    open_slots = set(stand_ins(incoming))
    working = strings(here).keys() - stand_ins(here)
    return open_slots & working != set(own_keys)


def addresses(entry: object) -> list[str]:
    """Where pi sends a server's or provider's requests. Each model may have an address of its own."""
    found = strings(entry).items()
    return [value.strip() for slot, value in found if slot == ("url",) or slot[-1:] == ("baseUrl",)]


def hosts(texts: Iterable[str]) -> set[str]:
    """The scheme, host and port of each text that is a URL."""
    found = (re.match(r"(\w+://)(?:[^/]*@)?([^/?#]*)", each.lower()) for each in texts)
    return {match[1] + match[2] for match in found if match}


def is_on_loopback(entry: object) -> bool:
    return any(re.fullmatch(_LOOPBACK, address) for address in addresses(entry))


def needs(entry: Document) -> Iterator[tuple[str, str]]:
    """What the entry takes from the machine that it is on: each need's kind and name."""
    if entry.get("enabled") is False:
        return
    found = strings(entry)
    if "baseUrl" in entry and entry.get("models") and not {"apiKey", "headers", "oauth"} & entry.keys():
        yield KEY, "apiKey"
    for slot, value in found.items():
        is_resolved = bool({"apiKey", "env", "headers", "clientSecret"}.intersection(slot))
        if value == STAND_IN:
            yield KEY, ".".join(_names(slot))
        elif is_resolved and (command := re.match(r"!\s*([\w./~-]+)(?!\S)", value)):
            if command[1] not in _SHELL_WORDS:
                yield PROGRAM, command[1]
        elif is_resolved and not value.startswith("!"):
            variables = re.findall(r"\$[$!]|\$\{([A-Za-z_]\w*)\}|\$(?:env:)?([A-Za-z_]\w*)", value)
            yield from ((VARIABLE, name) for name in map("".join, variables) if name)
        elif slot == ("command",) and re.match(r"~?/|[^/]+$", value):  # else it depends on pi's folder
            yield PROGRAM, value
        elif slot[0] in _PATHS and re.fullmatch(_PATHS[slot[0]], value):
            yield FILE, value


def _is_key(slot: Slot, value: str, secrets: Secrets) -> bool:
    if any(each.rule != FORGOTTEN for each in secrets.find(value.encode(errors="replace"))):
        return True
    if value.startswith("!") and _command_holds_key(value):
        return True
    if value.startswith("!") and "headers" in slot and _is_literal(value):
        return True
    if slot == ("apiKey",):
        return _is_literal(value) and not re.fullmatch(_NO_KEY, value)
    return value not in secrets.allowed and values.in_setting(_names(slot), value)


def _command_holds_key(command: str) -> bool:
    if lookup := re.match(_LOOKUP, command):
        return bool(re.search(_UNLOCKING, lookup[0]) or values.of("", command[lookup.end() :]))
    return bool(values.of("", command[1:]))


def _is_literal(value: str) -> bool:
    """Whether it is written out, or echoed, as opposed to taken from a variable or a program."""
    return values.in_setting(("password",), re.sub(r"^!\s*(echo|printf)\s+(?=[^$`]*$)", "", value))


def _names(slot: Slot) -> list[str]:
    return [part for part in slot if isinstance(part, str) and part]


def _replaced(value: Any, slot: Slot, new: Callable[[Slot, str], str]) -> Any:
    """The value with `new(slot, string)` for each string.

    An argument's slot is the option before it, so that a new option moves no key.
    """
    if isinstance(value, dict):
        return {name: _replaced(inner, (*slot, name), new) for name, inner in value.items()}
    if slot == ("url",) and isinstance(value, str) and "?" in value:
        return _replaced_in_url(value, slot, new)
    if not isinstance(value, list):
        return new(slot, value) if isinstance(value, str) else value
    items, option, seen = [], "", Counter[tuple[str, bool]]()
    for item in value:
        is_option = isinstance(item, str) and bool(re.fullmatch(_OPTION, item))
        label = "" if is_option else option
        items.append(_replaced(item, (*slot, label, is_option, seen[label, is_option]), new))
        seen[label, is_option] += 1
        option = item if is_option else ""
    return items


def _replaced_in_url(url: str, slot: Slot, new: Callable[[Slot, str], str]) -> str:
    """Each value of the query has its own slot, so that the address travels without its key."""
    address, _, query = url.partition("?")
    parts, seen = [], Counter[str]()
    for name, sign, value in (
        each.partition("=") if "=" in each else ("", "", each) for each in query.split("&")
    ):
        parts.append(name + sign + new((*slot, name, seen[name]), value))
        seen[name] += 1
    return f"{new(slot, address)}?{'&'.join(parts)}"


def _ordered(value: object, *, sort: bool = True) -> object:
    """Equal entries get equal text. In toolExposure the first pattern that matches wins, so order counts."""
    if isinstance(value, dict):
        names = sorted(value) if sort else value
        return {name: _ordered(value[name], sort=name != "toolExposure") for name in names}
    return [_ordered(item) for item in value] if isinstance(value, list) else value
