"""The one test for "is this a secret?", in which a value's name and its looks both count."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import pairwise

from . import looks
from .names import Kind, Name, read_name

SHORTEST_PASSWORD = 8
SHORTEST_ASSIGNED = 6
SHORTEST_KEY = 12  # models.json needs some key for local servers: "lm-studio", "not-needed"
SHORTEST_UNNAMED = 20


class Evidence(IntEnum):
    NONE = 0
    POSSIBLE = 1  # enough in pi's own configuration, which holds neither code nor prose
    LIKELY = 2  # enough anywhere


# Values of a password's variable that are a switch, or that every tutorial has.
_COMMONPLACE = "disabled postgres"
# Hex digits under these are a digest or an id.
_DIGEST_NAME = r"[Kk]ey|-*[Cc]lient-?[Tt]oken|.*\.(json|[cm]?[jt]sx?|py|go|rs|ya?ml|txt|html)"
# What gives a value away as no secret, though it is as irregular as one.
_NOT_SECRET = (
    r"^(\w+://|arn:|sha\d+[-:]|\$\w{1,8}\$|ENC\[)"  # a place, a hash, or what sops encrypted
    r"|^(pk_(live|test)_|age1|ssh-|AAAA[BCE]|MIIBIj|MFkw|LS0tLS1CRUdJTiB(DRV|QVU))"  # a public key
    r"|(?i:abcdefg|abc123|a1b2c3|12345678|deadbeef)|(?P<part>...)(?P=part){3}"  # typed for an example
    r"|[A-Z]{2}(SECRET|TOKEN|PASSWORD)"  # a sample that says what it stands for
    r"|\$[A-Z_]{3}|\{\{|\{\w*\}|%\(\w+\)|^%[sdr]\b"  # a template
    r"|\(\?[:=!iP]|(a-z|A-Z|0-9).{0,20}\]|\[\\|\[-?\d\]"  # a regular expression
    r"|^&(#x?\w+|lt);|^\W?[A-Z]+\d?(_[A-Z]+\d?)+$"  # markup, or a variable's name
    r"|^(\d+(\.\d+)+|-\d+|0x[0-9a-fA-F_]{1,16}|--[a-z-]+)$"  # a version, a number or the next option
    r"|^\d{4}-\d\d-\d\d([T ]\d\d[:-]?\d\d|$)"  # a date, as in a listing of secrets' names
)
# By pattern, so that a file that is cut short or has a stray comma still gives up its secrets.
_STRING = r'(?:"([^"\\]*)"\s*:\s*)?"((?:[^"\\]|\\.)*)"(?!\s*:)|"(?:[^"\\]|\\.)*"'
_VARIABLE = r"\$\{(\w+)[^}]*\}|\$([A-Za-z_]\w*)"
_ASSIGNMENT = r"""(?m)^[ \t]*(?:export +)?([\w.-]+) *= *(["']?)(\S+?)\2[ \t\r]*(?: #.*)?$"""
# A variable, as pi, PowerShell or another MCP client spells it. A password may begin with a $ too, so a bare
# name must look like a variable's.
_REFERENCE = (
    r"\$\{(?:env:)?\w+(?::-)?\}|\{env:\w+\}|%[A-Z_][A-Z0-9_]*%|\$(?i:env):\w+\b"
    r"|\$(?:[A-Z_][A-Z0-9_]*|[a-z]+(?:\d*_[a-z0-9_]*)?|[A-Za-z_]*(?:[Kk]ey|[Tt]oken)\d?)\b"
)
_URL_LOGIN = r"://[^/@\s]*:[^/@\s$][^/@\s]*@(?!sha\d+:)|https?://[^/@\s$]{16,}@"


def evidence(label: str, value: str) -> Evidence:
    name = read_name(label)
    if name.is_public or not _may_be_secret(value):
        return Evidence.NONE
    if not name.kind:
        return Evidence.POSSIBLE if looks.is_generated(value) else Evidence.NONE
    if name.kind < Kind.SECRET and (len(value) < SHORTEST_KEY or looks.is_words(value)):
        return Evidence.NONE
    if name.is_handle or not _is_likely(name, value) or _is_explained(label, value):
        return Evidence.POSSIBLE
    return Evidence.LIKELY


def is_generated_variable(variable: str, value: str) -> bool:
    """For `NAME=value` in an environment file, where a generated value is a secret under any private name."""
    name = read_name(variable)
    if name.is_public or name.is_handle or len(value) < SHORTEST_UNNAMED or not _may_be_secret(value):
        return False
    is_id = re.fullmatch(rf"[0-9a-f]{{40}}|{looks.UUID}", value)  # as git and databases make them
    return looks.is_generated(value) and looks.is_random(value) and not (is_id or _is_explained("", value))


def in_environment_file(data: bytes) -> set[str]:
    """The generated secrets in a project's `.env`."""
    found: set[str] = set()
    for variable, _, value in re.findall(_ASSIGNMENT, data.decode("utf-8-sig", errors="replace")):
        for label, part in _parts(variable, value):
            is_named = evidence(label, part) >= Evidence.LIKELY and looks.is_random(part)
            if is_named or (part == value and is_generated_variable(variable, value)):
                found.add(part)
    return found


def is_distinctive(value: str) -> bool:
    """Whether the value is the secret wherever it stands. A word or a number may be something else."""
    is_plain = looks.is_words(value) and len(looks.words(value)) <= 2 and not looks.is_random(value)
    is_session_id = re.fullmatch(looks.UUID, value) and value[14] == "7"  # pi's ids are of version 7
    return len(value) >= SHORTEST_PASSWORD and not (is_plain or is_session_id or value.isdigit())


def is_assigned_password(variable: str, value: str) -> bool:
    """For `NAME=value` on a line of its own, where even a short or plain word is meant as it stands."""
    name = read_name(variable)
    shortest = SHORTEST_PASSWORD if value.isalpha() else SHORTEST_ASSIGNED
    if name.is_public or name.ending < Kind.SECRET or len(value) < shortest:
        return False
    is_other_name = value.isidentifier() and (read_name(value).kind or value.upper() in variable)
    is_stand_in = value.lower() in _COMMONPLACE.split() or looks.is_placeholder(value)
    return not (is_other_name or is_stand_in or looks.is_place(value))


def _may_be_secret(value: str) -> bool:
    """Not so for one plain word, which ordinary text has too."""
    if len(value) < SHORTEST_PASSWORD or (value.isalpha() and looks.is_words(value)):
        return False
    return not (looks.is_reference(value) or looks.is_place(value) or looks.is_placeholder(value))


def _is_likely(name: Name, value: str) -> bool:
    """Code and prose put all kinds of things after a secret's name."""
    if looks.is_generated(value):
        return name.kind >= Kind.TOKEN or name.is_variable or bool(name.ending)
    return (name.kind >= Kind.TOKEN and looks.is_scrambled(value)) or _is_chosen(name, value)


def _is_chosen(name: Name, value: str) -> bool:
    """Whether a person chose it as a password. It could also be a label, a message or a file."""
    if (name.kind if name.is_variable else name.ending) < Kind.SECRET:
        return False
    if sum(not letter.isascii() for letter in value) > len(value) / 2:  # a script that needs no spaces
        return False
    if " " in value and not (name.is_variable or re.fullmatch(r"[a-z]+( [a-z]+){3,}", value)):
        return False
    if looks.has_digits(value) and " " not in value:
        return not re.search(r"\.[a-z]{2,4}$", value)
    if read_name(value).kind or re.fullmatch(r"[a-z.-]+@[a-z.-]*|:.*", value):  # an address or a symbol
        return False
    if name.is_variable:
        return name.ending >= Kind.SECRET
    return name.ending == Kind.PASSWORD and not value.isalpha()


def _is_explained(label: str, value: str) -> bool:
    """Whether there is another reason why it looks as it does."""
    is_digest = re.fullmatch(r"[0-9a-fA-F-]+", value) and re.fullmatch(_DIGEST_NAME, label)
    return bool(is_digest or re.search(_NOT_SECRET, value))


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
        if evidence(f"secret {label}" if credentials and read_name(label).kind else label, part)
    }


def in_setting(names: Sequence[str], value: object) -> bool:
    """Whether a JSON value, under these names from the top down, holds a secret."""
    if isinstance(value, Mapping):
        return any(in_setting((*names, name), inner) for name, inner in value.items())
    if isinstance(value, list):  # a word may be the value of the option before it
        options = ["", *(item if isinstance(item, str) and item[:1] == "-" else "" for item in value)]
        return any(in_setting((*names, option), item) for option, item in zip(options, value, strict=False))
    *above, own = [name for name in names if name] or [""]
    if isinstance(value, int):
        return read_name(own).ending == Kind.PASSWORD and len(str(value)) >= SHORTEST_ASSIGNED
    if not isinstance(value, str) or not (text := _written_out(value.strip())):
        return False
    if read_name(own).ending >= Kind.TOKEN:  # a setting that stays home loses nothing, so little is needed
        is_stand_in = looks.is_placeholder(text) or (looks.is_words(text) and len(text) < SHORTEST_KEY)
        return read_name(own).ending >= Kind.SECRET or not is_stand_in
    parts = list(_parts(own, text))
    # As in {"apiKeys": {"openai": ...}}.
    is_in_group = any(read_name(name.removesuffix("s")).ending >= Kind.TOKEN for name in (*above, own))
    if is_in_group and "args" not in names and not read_name(own).is_public:
        parts += _parts("key", text)
    named = (evidence(label, part) for label, part in parts if read_name(label).kind)
    return any(named) or bool(re.search(_URL_LOGIN, text))


def _written_out(value: str) -> str:
    """Empty if pi takes the value from a variable or a command."""
    if echoed := re.fullmatch(r"!\s*(?:echo(?: -n)?|printf) +(['\"]?)(\S+)\1", value):
        value = echoed[2]
    reference = rf"([A-Za-z-]+ |[a-z]{{2,4}}[-_])?(?:{_REFERENCE})(?:[-_.:/@]?(?:{_REFERENCE}))*:?"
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
        yield from ((above if read_name(above).is_public else "", step) for above, step in steps)
        yield from re.findall(r"([\w.-]+)=([^&;#]+)", match[4])
    elif value.startswith("{"):
        inner = list(strings(value.encode()))
    elif (match := re.fullmatch(r"([\w-]+)(?:=|: *)([^=;][^;]*)", value)) and _is_label(name, match[1]):
        inner = [(match[1], match[2])]
    elif re.search(r"[\s;]", value) and read_name(name).kind < Kind.SECRET and "PRIVATE KEY" not in value:
        words = ["".join(word) for word in re.findall(r""""([^"]*)"|'([^']*)'|([^\s;]+)""", value)]
        inner = [(before if before[:1] == "-" else "", word) for before, word in pairwise(["", *words])]
    else:
        yield name, value
    for label, part in inner:
        yield from _parts(label, part, depth + 1)


def _is_label(name: str, text: str) -> bool:
    """Whether the text before a `=` or `:` names what follows. In a key or password it is part of it."""
    if read_name(name).kind:
        return text.startswith("--") or "cookie" in looks.words(name)
    return not looks.is_generated(text)


def unescape(text: str) -> str:
    """The inside of a JSON string as text. If it is none, it stays as it is."""
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return text
