"""The one test for "is this a secret?", in which a value's name and its looks both count."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from . import looks

SHORTEST_PASSWORD = 8
SHORTEST_KEY = 12  # models.json needs some key for local servers: "lm-studio", "not-needed"
SHORTEST_SURE_KEY = 24  # the made-up tokens in standards and their libraries are shorter


class Evidence(IntEnum):
    NONE = 0
    POSSIBLE = 1  # enough in pi's own configuration, which holds neither code nor prose
    LIKELY = 2  # enough to mask it where it stands
    SURE = 3  # enough to hold a file back, and to remove the value from all of history


# These match whole words of a name, in lower case and with spaces between them.
_PASSWORD = r"\w*pass(word|wd|phrase)|(db|pg|ssh|smtp|require|store|key)?(pass|pwd?)|psk"
_SECRET = rf"{_PASSWORD}|\w*secret"
_SURE_KEY = (
    r"\w*token|bearer|authorization|credentials?|pat|\w*(api|secret) ?key"
    r"|(access|private|license|auth|master|encryption|signing|client|app|account|subscription) ?key"
)
_KEY = rf"{_SURE_KEY}|key|(master)?auth|cookie|verifier|access|refresh"  # these have other meanings too
_PUBLIC = (
    r"(type|url|uri|endpoint|method|scope|path|file|dir|field|format|name|model|id|uuid|ref|sha|commit|hash"
    r"|digest|host|region|repo|user|email|org|organization|project|workspace|tenant|account|team|database"
    r"|bucket|version|prefix|header|expire|issuer|audience|fingerprint|checksum|signature|md"
    r"|arn|address|command)s?( \d+)?$"
    r"|pub(lic|lishable)?|hashed"
)
_HANDLE = (  # these open nothing
    r"(cache|idempotency|partition|object|hash|s 3|host|site|gpg) key"
    r"|(page|next( \w+)?|starting|continuation|pagination|sync|request|change|update|lock|idempotency) token"
)
# Hex digits under these are a digest or an id.
_DIGEST_NAME = r"[Kk]ey|-*[Cc]lient-?[Tt]oken|.*\.(json|[cm]?[jt]sx?|py|go|rs|ya?ml|txt|html)"
# What gives a value away as no secret, though it is as irregular as one.
_NOT_SECRET = (
    r"^(\w+://|arn:|sha\d+[-:]|\$\w{1,8}\$|ENC\[)"  # a place, a hash, or what sops encrypted
    r"|^(pk_(live|test)_|age1|ssh-|AAAA[BCE]|MIIBIj|MFkw|LS0tLS1CRUdJTiB(DRV|QVU))"  # a public key
    r"|(?i:abcdefg|abc123|a1b2c3|12345678|deadbeef)|(?P<part>...)(?P=part){3}"  # typed for an example
    r"|\$[A-Z_]{3}|\{\{|\{\w*\}|%\(|^%[sdr]\b"  # a template
    r"|\(\?|(a-z|A-Z|0-9).{0,20}\]|\[\\|\[-?\d\]"  # a regular expression
    r"|^&(#x?\w+|lt);|^\W?[A-Z]+\d?(_[A-Z]+\d?)+$|^\d+(\.\d+)+$|^-\d+$"  # markup, a variable's name, a number
)
# By pattern, so that a file that is cut short or has a stray comma still gives up its secrets.
_STRING = r'(?:"([^"\\]*)"\s*:\s*)?"((?:[^"\\]|\\.)*)"(?!\s*:)|"(?:[^"\\]|\\.)*"'
_VARIABLE = r"\$\{(\w+)[^}]*\}|\$([A-Za-z_]\w*)"
_URL_LOGIN = r"://[^/@\s]*:[^/@\s$][^/@\s]*@(?!sha\d+:)|https?://[^/@\s$]{16,}@"


def evidence(name: str, value: str) -> Evidence:
    if _has(name, _PUBLIC) or not _may_be_secret(value):
        return Evidence.NONE
    if not is_password_name(name):
        if not _has(name, _KEY):
            return Evidence.POSSIBLE if looks.is_generated(value) else Evidence.NONE
        if len(value) < SHORTEST_KEY or looks.is_words(value):
            return Evidence.NONE
    if _has(name, _HANDLE) or re.search(_NOT_SECRET, value) or not _is_likely(name, value):
        return Evidence.POSSIBLE
    return Evidence.SURE if _is_sure(name, value) else Evidence.LIKELY


def is_password_name(name: str) -> bool:
    """Whether a person may have chosen its value, from any characters."""
    return _has(name, _SECRET)


def names_only_secrets(name: str) -> bool:
    """Unlike `key` or `auth`, which also name a hotkey or a method, and `password_policy`."""
    return _has(name, rf"({_SECRET}|{_SURE_KEY})$")


def _may_be_secret(value: str) -> bool:
    """Not so for one plain word, which ordinary text has too."""
    if len(value) < SHORTEST_PASSWORD or re.fullmatch(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}", value):
        return False
    return not (looks.is_place(value) or looks.is_reference(value) or looks.is_placeholder(value))


def _is_likely(name: str, value: str) -> bool:
    """Code and prose put all kinds of things after a secret's name."""
    is_telling = _has(name, f"{_SECRET}|{_SURE_KEY}")
    if not looks.is_generated(value):
        return (is_telling and looks.is_scrambled(value)) or _is_chosen(name, value)
    if re.fullmatch(r"[0-9a-fA-F-]+", value) and re.fullmatch(_DIGEST_NAME, name):
        return False
    return is_telling or name.isupper() or _has(name, rf"({_KEY})( data| \d+)?$")


def _is_sure(name: str, value: str) -> bool:
    shortest = looks.SHORTEST_GENERATED if _has(name, _PASSWORD) else SHORTEST_SURE_KEY
    if len(value) < shortest or not (looks.is_generated(value) or looks.is_scrambled(value)):
        return False
    if name.isupper():  # a variable
        return _has(name, f"{_SECRET}|{_SURE_KEY}")
    return names_only_secrets(name) and not re.search(looks.UUID, value)


def _is_chosen(name: str, value: str) -> bool:
    """Whether a person chose it as a password. It could also be a label, a message or a file."""
    is_variable = name.isupper()
    if not _has(name, _SECRET if is_variable else rf"({_SECRET})( key)?$"):
        return False
    if sum(not letter.isascii() for letter in value) > len(value) / 2:  # a script that needs no spaces
        return False
    if " " in value and not (is_variable or re.fullmatch(r"[a-z]+( [a-z]+){3,}", value)):
        return False
    if looks.has_digits(value) and " " not in value:
        return not re.search(r"\.[a-z]{2,4}$", value)
    if (value.isalpha() and not is_variable) or re.fullmatch(r"[a-z.-]+@[a-z.-]*|:.*", value):
        return False  # a word, an address or a symbol
    return _has(name, rf"({_SECRET if is_variable else _PASSWORD})$") and not _has(value, f"{_SECRET}|{_KEY}")


def strings(data: bytes) -> Iterator[tuple[str, str]]:
    """Each string in a JSON file, with its name. In a list, an option names the word after it."""
    option = ""
    for name, text in re.findall(_STRING, data.decode(errors="replace")):
        value = unescape(text).strip()
        yield name or option, value
        option = value if re.fullmatch(r"--?[\w-]+", value) else ""


def in_file(data: bytes, *, credentials: bool) -> set[str]:
    return {secret for name, value in strings(data) for secret in of(name, value, credentials=credentials)}


def referenced(data: bytes, environment: Mapping[str, str]) -> set[str]:
    """The secrets that a file takes from the environment, as `$VAR` or `${VAR}`."""
    found = set()
    for name, value in strings(data):
        for variable in map("".join, re.findall(_VARIABLE, value)):
            found |= of(variable, environment.get(variable, ""))
        if "$" in value:
            found |= of(name, re.sub(_VARIABLE, lambda m: environment.get(m[1] or m[2], m[0]), value))
    return found


def of(name: str, value: str, *, credentials: bool = False) -> set[str]:
    """The secrets in one setting, which may be a URL, a header or a command line.

    In a file of `credentials`, a key may be as short and as plain as a password.
    """
    return {
        part
        for label, part in _parts(name, value.strip())
        if evidence(f"secret {label}" if credentials and _has(label, _KEY) else label, part)
    }


def in_setting(names: Sequence[str], value: object) -> bool:
    """Whether a JSON value, under these names from the top down, holds a secret."""
    if isinstance(value, Mapping):
        return any(in_setting((*names, name), inner) for name, inner in value.items())
    if isinstance(value, list):  # a word may be the value of the option before it
        options = ["", *(item if isinstance(item, str) and item[:1] == "-" else "" for item in value)]
        return any(in_setting((*names, option), item) for option, item in zip(options, value, strict=False))
    if not isinstance(value, str) or not (text := _written_out(value.strip())):
        return False
    *above, own = [name for name in names if name] or [""]
    if names_only_secrets(own):  # a setting that stays home loses nothing, so little is needed
        is_stand_in = looks.is_placeholder(text) or (looks.is_words(text) and len(text) < SHORTEST_KEY)
        return is_password_name(own) or not is_stand_in
    parts = list(_parts(own, text))
    is_in_group = any(names_only_secrets(name.removesuffix("s")) for name in (*above, own))
    if is_in_group and "args" not in names and not _has(own, _PUBLIC):  # as in {"apiKeys": {"openai": ...}}
        parts += _parts("key", text)
    named = (evidence(label, part) for label, part in parts if _has(label, f"{_KEY}|{_SECRET}"))
    return any(named) or bool(re.search(_URL_LOGIN, text))


def _written_out(value: str) -> str:
    """Empty if pi takes the value from a variable or a command."""
    if echoed := re.fullmatch(r"!\s*(?:echo(?: -n)?|printf) +(['\"]?)(\S+)\1", value):
        value = echoed[2]
    reference = r"([A-Za-z-]+ )?(\$\{\w+\}|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|:)+"
    command = r"!\s*([a-z_-]+|\S*/\S*|\S+\s.*)"
    return "" if re.fullmatch(f"{reference}|{command}", value, re.S) else value


def _parts(name: str, value: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Take a setting apart into named values."""
    if value.startswith("!") or depth > 4:  # pi runs a `!command`; pi-hive never does
        return
    inner: list[tuple[str, str]] = []
    if match := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", value):
        yield "token", match[1]
    elif match := re.fullmatch(
        r"[\w+:]+://(?:([^/@:]*)(?::([^/]*))?@(?!sha\d+:))?[^/?#\s]*([^?#\s]*)(\S*)", value
    ):
        from urllib.parse import unquote

        yield from (("", match[1] or ""), ("password", match[2] or ""), ("password", unquote(match[2] or "")))
        steps = pairwise(match[3].split("/"))
        yield from ((above if _has(above, _PUBLIC) else "", step) for above, step in steps)
        yield from re.findall(r"([\w.-]+)=([^&;#]+)", match[4])
    elif value.startswith("{"):
        inner = list(strings(value.encode()))
    elif (match := re.fullmatch(r"([\w-]+)(?:=|: *)([^=;][^;]*)", value)) and _is_label(name, match[1]):
        inner = [(match[1], match[2])]
    elif re.search(r"[\s;]", value) and not is_password_name(name) and "PRIVATE KEY" not in value:
        words = ["".join(word) for word in re.findall(r""""([^"]*)"|'([^']*)'|([^\s;]+)""", value)]
        inner = [(before if before[:1] == "-" else "", word) for before, word in pairwise(["", *words])]
    else:
        yield name, value
    for label, part in inner:
        yield from _parts(label, part, depth + 1)


def _is_label(name: str, text: str) -> bool:
    """Whether the text before a `=` or `:` names what follows. In a key or password it is part of it."""
    if _has(name, f"{_KEY}|{_SECRET}"):
        return text.startswith("--") or _has(name, "cookie")
    return not looks.is_generated(text)


@lru_cache(maxsize=1024)
def _has(name: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", " ".join(looks.words(name))))


def unescape(text: str) -> str:
    """The inside of a JSON string as text. If it is none, it stays as it is."""
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return text
