"""The secrets that a text gives a name, or puts where a tool expects a password.

This file knows how people write them, and `values` judges them. The text may be inside JSON strings, to any
depth, so a value never takes in a quote that ends one, nor half an escape.
"""

import binascii
import re
from collections.abc import Iterator

from ..store import lines
from . import looks, values
from .forms import LINE_BREAK
from .names import Kind, read_name
from .scanner import Match
from .values import Evidence

PASSWORD, KEY, URL_PASSWORD = "named-password", "named-key", "url-password"

# Each telling name has a word that ends in one of these.
_STEMS = (
    b"key token secret pass password passwd passphrase passcode pw pwd psk "
    b"auth authorization bearer credential credentials creds jwt cookie pat"
)
# After these, "pass" is a verb or a round.
_BEFORE_VERB = (
    "test tests spec specs check checks case cases suite build ci it they these those that which all both "
    "to should must will can still now not just then and or you we first second third next last final one"
)
_LONGEST_NAME = 64
_NEAR = 400
_MOST_ITEMS = 50  # in one list, or one header of cookies

_BETWEEN_NAMES = r"\\[nrt]|\[[0-9;]*m|[^\w.-]"
_SPACE = r"(?:[ \t]|\\{1,4}t)"
_QUOTE = r"""\\{0,7}["'`]"""
# From the stem in a name to the start of the value.
_LINK = (
    rf"(?P<name>[\w.-]{{0,{_LONGEST_NAME}}})(?![\w.-])(?P<closing>{_QUOTE})?\]?\*{{0,2}}(?:"
    rf",?(?:{LINE_BREAK}| ?)(?:{_QUOTE})?[Vv]alue(?P<field>{_QUOTE})? ?[=:]"  # name: NAME, value: VALUE
    rf"|: [|>][+-]?{LINE_BREAK}"  # a block in YAML
    r"|(?:: ?&?[A-Za-z]{3,9}(?= =))?"  # a type, in code, and then
    rf"{_SPACE}{{0,40}}(?P<sign>:=|=>|\?=|:-|=(?!=)|:(?![:?]))(?:\*\*(?= ))?"
    rf"(?:{LINE_BREAK}(?={_QUOTE}))?"  # formatters move a long string to the next line
    rf"| (?:\|\||\?\?) (?={_QUOTE})"  # a default, in code
    r"|>(?=[^<\s]{8,200}</)"  # XML
    rf"|(?P<comma>,(?:{LINE_BREAK}| ?)(?={_QUOTE}))"
    rf"|(?P<space> is:? | {{1,40}}\| |{_SPACE})"
    rf")(?P<gap>{_SPACE}{{0,40}})(?P<opening>{_QUOTE})?"
    r"(?P<scheme>(?i:bearer|basic|token|bot|ssws|oauth|(?:api-?)?key) )?"
    r'(?(opening)(?=[^\s"]{3})|(?=[^\s"]{8})(?![a-z]{1,15}(?:\s|\\n)))'  # a plain word is no value
).encode()

_ESCAPE = r'(?!\\+u00[01])\\{1,8}[^\s"\\nrt]'  # of anything but a quote or a control character
_CHARACTER = rf"""(?:[^\s"'`\\\x00-\x1f]|{_ESCAPE})"""
_TOKEN = rb"[\w+/.~|%-]+(?:\\{1,4}/[\w+/.~|%-]*)*(?::[\w+/.~|%-]+){0,3}(?<![.|])=*"
# A password has no alphabet. Without quotes it ends at a space, a closing tag or the next field.
_END = r"</|[&;,][\w .-]{1,40}[=:]"
_UNQUOTED = rf"(?!,)(?:(?!{_END}){_CHARACTER}){{8,128}}(?={_END}|(?!{_CHARACTER}))".encode()
_LIST = rf"[sS](?:{_QUOTE})? ?[=:]".encode()
_ITEM = rf"(?:[ ,\[]|{_QUOTE}|{LINE_BREAK}){{0,8}}(?P<value>[\w+/][\w+/.~-]{{15,}}=*)".encode()
_ASSIGNED = (
    rf"""=(?:{_QUOTE})?(\w[\w.!@#-]{{1,63}})(?:{_QUOTE})?(?= #|\r?\n|\\+[nr]|\\*"[,\]}}]|\Z)""".encode()
)
# The start of an expression: a call, an index, a member or an operator.
_CODE = r"[-!&*@:]*([\w$]*)(?:[(\[{<]|\??\.[A-Za-z_$#]|[-=]>|::|\|\||&&|\?\?|==|[)}][);,{}]|.*\(\))"

_PASSWORD = rf"({_CHARACTER}{{8,200}})(?!{_CHARACTER})"
_ARGUMENTS = r'(?: +[^\s"\\|;&]{1,100}){0,16}?'
_OPENING = r"""(?:\\{0,7}"(?![ ,:\]}])|')?"""
_LOGIN = r"(?:[A-Za-z_][\w.@-]{0,63}|\*)"
_QUOTES = r"""(?:\\{0,7}["'])?"""
_PIPED = rf"((?:(?!\|){_CHARACTER}){{8,200}})(?:\\{{1,8}}n)?{_QUOTES} ?\| ?(?:sudo )?"
_OPTIONS = r"(?:-\w+ (?:[^\s-]\S{0,40} )?){0,4}"
_READS_STDIN = rf"[\w-]{{1,40}}{_ARGUMENTS} --(?:password-)?stdin"
_PRINTS = rf"(?: -[ne]{{1,2}}| {_QUOTES}%s(?:\\{{1,8}}n)?{_QUOTES})? {_OPENING}"
# Where a password has no name: the marks, a text that must follow soon, and the pattern after the mark.
_PLACES = (
    ("curl", "-u", rf" .{{0,300}}?(?<= )(?:-u ?|--user[ =]){_OPENING}[\w.@-]{{0,64}}:{_PASSWORD}"),
    ("mysql mariadb", " -p", rf"[a-z-]{{0,9}}{_ARGUMENTS} -p{_OPENING}{_PASSWORD}"),
    ("sshpass login mongosh", " -p ", rf"{_ARGUMENTS} -p {_OPENING}{_PASSWORD}"),
    ("redis-cli", " -a ", rf"{_ARGUMENTS} -a {_OPENING}{_PASSWORD}"),
    ("curl", "-u", r" .{0,300}?(?<= )(?:-u ?|--user[ =])([\w-]{20,200}):(?= )"),  # a key for a user name
    ("?sig= &sig= X-Amz-Signature= X-Goog-Signature=", "", r"([\w%+/-]{32,}=*)"),  # a signed URL
    (
        "htpasswd",
        " -",
        rf"(?=(?: -\w+)* -[a-zA-Z]*b)(?: +[^\s\"\\|;&>]{{1,100}}){{2,8}} {_OPENING}{_PASSWORD}",
    ),
    ("echo printf", " -", rf"{_PRINTS}{_PIPED}(?:(?<=sudo ){_OPTIONS}-[a-zA-Z]*S|{_READS_STDIN})"),
    ("echo printf", "chpasswd", rf"{_PRINTS}{_LOGIN}:{_PIPED}chpasswd"),
    ("--password-stdin", "<<<", rf"{_ARGUMENTS} ?<<< ?{_OPENING}{_PASSWORD}"),
    ("sudo", "<<<", rf" {_OPTIONS}-[a-zA-Z]*S{_ARGUMENTS} ?<<< ?{_OPENING}{_PASSWORD}"),
    ("chpasswd", "<<<", rf" ?<<< ?{_OPENING}{_LOGIN}:{_PASSWORD}"),
    ("IDENTIFIED", " BY ", rf" (?:WITH \w{{1,40}} )?BY '{_PASSWORD}"),
    ("login", "password ", rf" {_CHARACTER}{{1,100}}(?: +|{LINE_BREAK})password {_PASSWORD}"),  # .netrc
)
_PGPASS = (
    rf""":(?:\d{{4,5}}|\*):{_LOGIN}:{_LOGIN}:((?:{_ESCAPE}|[^\s"\\:]){{8,200}})(?![^\r\n\\"])""".encode()
)
# Go's way to name a database: USER:PASSWORD@tcp(HOST).
_GO_LOGIN = rf"(?<![\w.-])[\w.-]{{1,64}}:(?!//)({_CHARACTER}{{8,200}})\Z".encode()
# A line of an environment file or of `env`, whatever its name.
_VARIABLE = (
    rb"=(?:\\{0,7}[\"'])?([\w+/.~-]{20,200}={0,2})(?:\\{0,7}[\"'])?(?= #|\r?\n|\\+[nr]|\\*\"[,\]}]|\Z)"
)
_LINE_START = rb'(?:\A|\n|\\n|": ?")(?:[ \d:+|-]|\t|\\t){0,12}(?:export )?([A-Z][A-Z0-9_]{1,63})\Z'
# After `://`. A port is followed by a path, and an image's tag by its digest.
_URL_LOGIN = (
    r"(?:[\w.%+-]{0,64}|[\w.%+-]{1,64}@[\w.-]{1,64}(?=:[^/@]{8,128}@)):(?!\d{1,5}[/?#,])"
    rf"(?P<password>{_CHARACTER}{{8,200}}?)@(?!sha\d+:)(?=[\w\[$][\w.:\[\]${{}}-]{{0,255}}(?![\w.:@-]))"
    r"|(?P<key>[\w-]{20,200})@\w"
).encode()


def find(data: bytes, start: int, end: int) -> Iterator[Match]:
    """Each match whose name begins in the range. A pattern is compiled only when needed."""
    yield from _in_urls(data, start, end)
    yield from _in_places(data, start, end)
    lowered = data[start:end].lower()
    for stem in _STEMS.split():
        for offset in lines.positions(lowered, stem, 0, len(lowered)):
            at, after = start + offset, start + offset + len(stem)
            following = data[after : after + 1]
            if following == b"=" and data[at:after].isupper():
                yield from _assigned(data, after)
            if following in (b"s", b"S"):
                yield from _listed(data, after)
            if not following.islower() and (link := re.compile(_LINK).match(data, at)):
                yield from _after_name(link)
    yield from _variables(data, start, end)  # last, because a telling name gives the better rule


def _name_before(data: bytes, at: int) -> str:
    before = data[max(0, at - _LONGEST_NAME) : at].decode("latin-1")
    return re.split(_BETWEEN_NAMES, before)[-1]


def _assigned(data: bytes, sign: int) -> Iterator[Match]:
    """A line of an environment file."""
    line = re.compile(_ASSIGNED).match(data, sign)
    if line and values.is_assigned_password(_name_before(data, sign), line[1].decode()):
        yield Match(*line.span(1), PASSWORD)


def _variables(data: bytes, start: int, end: int) -> Iterator[Match]:
    for line in re.compile(_VARIABLE).finditer(data, start, end):
        name = re.compile(_LINE_START).search(data, max(0, line.start() - 2 * _LONGEST_NAME), line.start())
        if name and values.is_generated_variable(name[1].decode(), line[1].decode()):
            yield Match(*line.span(1), KEY)


def _listed(data: bytes, plural: int) -> Iterator[Match]:
    """The tokens after a name such as `api_keys`."""
    if not (opening := re.compile(_LIST).match(data, plural)):
        return
    at = opening.end()
    for _ in range(_MOST_ITEMS):
        if not (item := re.compile(_ITEM).match(data, at)):
            return
        at, name, value = item.end(), _name_before(data, plural), item["value"].decode()
        is_token = looks.is_generated(value) and not looks.is_identifier(value) and not value.isdigit()
        if not is_token or read_name(name).ending < Kind.TOKEN or data.startswith((b'":', b"("), at):
            return
        if values.evidence(name, value) >= Evidence.LIKELY:
            yield Match(*item.span("value"), KEY)


def _after_name(link: re.Match[bytes]) -> Iterator[Match]:
    data, start = link.string, link.end()
    if not (name := _name(link)):
        return
    if name.lower().endswith("cookie") and link["sign"] == b":":
        yield from _cookies(data, start)
    if not read_name(name).kind:
        return
    is_password = read_name(name).kind >= Kind.SECRET
    any_text = _quoted(link) if link["opening"] else _UNQUOTED
    for pattern in (any_text, _TOKEN) if is_password else (_TOKEN, any_text):
        match = re.compile(pattern).match(data, start)
        if not match or data.startswith((b"(", b"[", b"{", b'":', b"..."), match.end()):
            continue
        written = match[0] if link["opening"] else match[0].rstrip(b".,;:)]}>")
        is_long = len(written) >= values.SHORTEST_PASSWORD
        if is_long and _evidence(link, name, _text(written)) >= Evidence.LIKELY:
            yield Match(start, start + len(written), PASSWORD if is_password else KEY)
            return


def _name(link: re.Match[bytes]) -> str:
    """The whole name around the stem. Empty if what follows is not its value."""
    after_string = (link["field"] or link["closing"] or b"").endswith(b'"')
    if after_string and not link["opening"] and b"=" not in link[0]:
        return ""  # a number or a constant in JSON
    before = link.string[max(0, link.start() - _LONGEST_NAME) : link.start()].decode("latin-1")
    *earlier, head = re.split(_BETWEEN_NAMES, before)
    name, before = head + link["name"].decode(), before.removesuffix(head)
    if before.endswith("::") or (before.endswith(":") and link["sign"] == b":" and not link["gap"]):
        return ""  # part of a longer name, such as an ARN
    if link["opening"] and not link["closing"] and before.endswith(link["opening"].decode()):
        return ""  # the quote ends a string, as in "PASSWORD=" + typed
    if link["closing"] and link["sign"] == b":" and before.rstrip("\\\"'`").rstrip().endswith("?"):
        return ""  # the first choice in `ok ? 'PASS' : 'FAIL'`
    if name.lower() == "pass" and before.endswith(" ") and earlier[-1].lower() in _BEFORE_VERB.split():
        return ""
    if link["space"] and before.endswith(("/", "bw get ")):
        return ""  # the end of a path, or a look-up of an item by its id
    if name.lower() == "key" and before.endswith(("?", "&")):
        name = "api key"
    elif name.lower() == "key" and before.endswith(" ") and earlier[-1].isalpha():
        name = f"{earlier[-1]} {name}"  # which may be "API" or "public"
    if name.startswith("-") or not (link["space"] or link["comma"]):
        return name
    # Prose and lists look like this too. A comma counts in a call, such as define('NAME', 'VALUE').
    is_pair = link["space"] or (link["closing"] and before.rstrip("\\\"'").endswith("("))
    return name if is_pair and name[-1].isalpha() and read_name(name).ending >= Kind.TOKEN else ""


def _quoted(link: re.Match[bytes]) -> bytes:
    opening = link["opening"].decode()
    quote = re.escape(opening)
    character = rf'(?!{quote})[^"\\\x00-\x1f]|{_ESCAPE}'
    if opening.endswith('"'):
        character += "|" + re.escape(opening[:-1] * 2 + '\\"')
    # After `password:` a quote may also close the JSON string, and then one of these follows.
    before_sign = link["closing"] if link["sign"] or link["comma"] else link["field"]
    is_open = "" if before_sign == link["opening"] else r"(?! *[,:\]}])"
    return rf"{is_open}(?:{character}){{8,128}}(?={quote})".encode()


def _evidence(link: re.Match[bytes], name: str, value: str) -> Evidence:
    decoded = _from_base64(value)
    if decoded and "auth" in name.lower() and (login := re.fullmatch(r"[\w.@$+-]*:(.+)", decoded)):
        least = Evidence.NONE if looks.is_placeholder(login[1]) else Evidence.LIKELY
        return max(least, values.evidence("password", login[1]))
    if decoded.count(" ") >= 3 and decoded[0].isalpha():  # a sentence
        return values.evidence(name, decoded)
    is_token = looks.is_generated(value) and not looks.is_identifier(value)
    if is_token or _is_literal(link, name, value):
        return values.evidence(f"{name} token" if link["scheme"] else name, value)
    return Evidence.NONE


def _is_literal(link: re.Match[bytes], name: str, value: str) -> bool:
    """Whether a value that is no token is meant as it stands, and is not code or part of a sentence."""
    is_option = name.startswith("-")
    is_in_sentence = link["space"] and not is_option
    is_keyword = value.isupper() and not looks.is_random(value)
    if is_in_sentence and (name.lower() == "pass" or is_keyword or not looks.has_digits(value)):
        return False
    if name == "PASS" and link["sign"] == b":" and (not link["opening"] or looks.is_words(value)):
        return False  # a test's result
    if link["opening"]:
        return True
    is_tight = bool(link["sign"] and not link["gap"])
    is_shell = is_option or (is_tight and name.isupper())
    if code := re.match(_CODE, value):
        is_minified = is_tight and not is_shell
        return not is_minified and not looks.is_identifier(code[1]) and looks.is_scrambled(value)
    return is_shell or not looks.is_identifier(value)


def _from_base64(value: str) -> str:
    """The first line, if it is plain text in Base64."""
    try:
        text = binascii.a2b_base64(value).decode("ascii").partition("\n")[0]
    except ValueError:
        return ""
    return text if text.isprintable() else ""


def _cookies(data: bytes, at: int) -> Iterator[Match]:
    for _ in range(_MOST_ITEMS):
        if not (cookie := re.compile(rb"[\w.-]{1,64}=([\w+/.~|%:-]*=*)(?:; ?)?").match(data, at)):
            return
        at = cookie.end()
        if values.evidence("session cookie", _text(cookie[1])) >= Evidence.LIKELY:
            yield Match(*cookie.span(1), KEY)


def _in_places(data: bytes, start: int, end: int) -> Iterator[Match]:
    entries = re.compile(_PGPASS).finditer(data, start, end)
    matches = [entry for entry in entries if b"arn:" not in data[max(0, entry.start() - 64) : entry.start()]]
    for mark in (b"@tcp(", b"@unix("):
        for at in lines.positions(data, mark, start, end):
            matches += filter(None, [re.compile(_GO_LOGIN).search(data, max(0, at - _NEAR), at)])
    for marks, needed, after in _PLACES:
        for mark in marks.encode().split():
            for at in lines.positions(data, mark, start, end):
                is_near = needed.encode() in data[at : at + _NEAR]
                if is_near and (match := re.compile(after.encode()).match(data, at + len(mark))):
                    matches.append(match)
    for match in matches:
        if values.evidence("password", _text(match[1])) >= Evidence.LIKELY:
            yield Match(*match.span(1), PASSWORD)


def _in_urls(data: bytes, start: int, end: int) -> Iterator[Match]:
    for at in lines.positions(data, b"://", start, end):
        if b"@" in data[at : at + _NEAR] and (login := re.compile(_URL_LOGIN).match(data, at + 3)):
            part = "password" if login["password"] else "key"
            value = _text(login[part])
            if values.evidence(f"url {part}", value) >= Evidence.LIKELY:
                yield Match(*login.span(part), URL_PASSWORD)


def _text(written: bytes) -> str:
    """Without the escapes of JSON and of URLs."""
    text = written.decode(errors="replace")
    if "\\" in text:
        text = values.unescape(values.unescape(text))
    return re.sub(r"%([2-7][0-9A-F])", lambda escape: chr(int(escape[1], 16)), text) if "%" in text else text
