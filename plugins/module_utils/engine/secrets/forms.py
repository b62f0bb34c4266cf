"""The secrets that can be told by their form alone."""

import re
from collections.abc import Iterator

from ..store import lines

_BREAK = r"(?:\s|\\+[nrt])"  # white space, also as JSON escapes it
_CHARACTER = r'(?:[^"\\]|\\.)'  # never leaves a JSON string, nor splits an escape in it
_AWS_SECRET = r"(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}[a-z])(?P<secret>[A-Za-z0-9/+]{40})(?![\w/+=])"
_KEY_BLOCK = (
    rf"[A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----{_CHARACTER}{{0,160}}?[A-Za-z0-9+/]{{60}}"
    rf"(?:(?:(?!-----){_CHARACTER}){{0,15000}}-----END [A-Z0-9 ]{{11,40}}-----"
    rf"|[A-Za-z0-9+/=]*(?:{_BREAK}+[A-Za-z0-9+/=]{{20,}})*)"  # a block that was cut short
)

# A rule's name, the texts that such a secret starts with, and a pattern for what follows.
# The whole match is masked, or only the group named `secret`.
FORMS = (
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{36}\w*"),
    ("github-token", "github_pat_", r"\w{60,}"),
    ("gitlab-token", "glpat- gldt- glrt- gloas- glptt-", r"[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?"),
    ("anthropic-key", "sk-ant-", r"[a-z]+\d\d-[\w-]{32,}"),
    ("openai-key", "sk-", r"(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48}(?![\w-])"),
    ("openrouter-key", "sk-or-v1-", r"[0-9a-f]{64}"),
    ("groq-key", "gsk_", r"[A-Za-z0-9]{48,}"),
    ("xai-key", "xai-", r"[A-Za-z0-9]{70,}"),
    ("deepseek-key", "sk-", r"[0-9a-f]{32}(?![\w-])"),
    ("cerebras-key", "csk-", r"[a-z0-9]{48}"),
    ("perplexity-key", "pplx-", r"[A-Za-z0-9]{48,}"),
    ("nvidia-key", "nvapi-", r"[\w-]{60,}"),
    ("replicate-token", "r8_", r"[A-Za-z0-9]{37,}"),
    ("tavily-key", "tvly-", r"(?:dev-|prod-)?[A-Za-z0-9]{32,}"),
    ("azure-key", "AccountKey=", r"(?P<secret>[A-Za-z0-9+/]{86}==)"),
    ("aws-key", "AKIA ASIA", r"[A-Z0-9]{16}(?![\w/+])"),
    ("aws-key", "AKIA ASIA", rf"[A-Z0-9]{{16}}(?s:.{{0,120}}?)(?:{_BREAK}|[\"'`=:,]){_AWS_SECRET}"),
    ("aws-key", "secret_access_key SECRET_ACCESS_KEY SecretAccessKey", rf"[\s\\\"'=:]{{1,12}}{_AWS_SECRET}"),
    ("google-key", "AIza", r"[\w-]{35}(?![\w/+-])"),
    ("google-key", "GOCSPX- ya29.", r"[\w-]{28,}"),
    ("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxe- xapp-", r"\d+-[A-Za-z0-9-]{20,}"),
    ("slack-webhook", "hooks.slack.com/services/", r"T\w+/B\w+/(?P<secret>[A-Za-z0-9]{20,})"),
    ("discord-webhook", "discord.com/api/webhooks/", r"\d{17,}/(?P<secret>[\w-]{60,})"),
    ("shopify-token", "shpat_ shpss_ shpca_", r"[0-9a-f]{32}"),
    ("stripe-key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", r"[A-Za-z0-9]{24,}"),
    ("npm-token", "npm_", r"[A-Za-z0-9]{36,}"),
    ("pypi-token", "pypi-AgE", r"[\w-]{50,}"),
    ("rubygems-key", "rubygems_", r"[0-9a-f]{48}"),
    ("docker-token", "dckr_pat_ dckr_oat_", r"[\w-]{27,}"),
    ("huggingface-token", "hf_", r"[A-Za-z0-9]{34,}"),
    ("tailscale-key", "tskey-", r"[a-z]+-[A-Za-z0-9]{6,}-[A-Za-z0-9]{16,}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", r"[0-9a-f]{64}"),
    ("sendgrid-key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("atlassian-token", "ATATT3", r"[\w=-]{100,}"),
    ("linear-key", "lin_api_", r"[A-Za-z0-9]{40}"),
    ("notion-token", "ntn_", r"[A-Za-z0-9]{40,}"),
    ("grafana-token", "glsa_", r"[A-Za-z0-9]{32}_[0-9a-f]{8}"),
    ("vault-token", "hvs. hvb. hvr.", r"[\w-]{90,}|(?=[A-Za-z]*\d)[A-Za-z0-9]{24,}"),
    ("age-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    ("private-key", "-----BEGIN", _KEY_BLOCK),
    ("jwt", "eyJ", r"[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}"),
    ("url-password", "://", r"[\w.%+-]{0,64}:(?P<secret>[\w.%+~!$&*=^-]{8,128})@[\w\[]"),
)

# What may touch a secret on its left: an escape of JSON, of a URL or of a terminal.
_ESCAPE = rb"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*[mK])\Z"
_ENCODED = rb"[\w+/-]{100}"  # in an image or a signature, any prefix turns up by chance


def find(data: bytes, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """The span and rule of each match that begins in the range. A pattern is compiled only when needed."""
    for rule, prefixes, rest in FORMS:
        for prefix in prefixes.encode().split():
            pattern, done = None, 0
            for at in lines.positions(data, prefix, start, end):
                if at < done or (prefix[:1].isalnum() and not _starts_word(data, at)):
                    continue
                pattern = pattern or re.compile(rest.encode())
                if match := pattern.match(data, at + len(prefix)):
                    first, done = match.span("secret") if match.lastgroup else (at, match.end())
                    if _is_real(rule, (match["secret"] if match.lastgroup else match[0]).decode("latin-1")):
                        yield first, done, rule


def splits_escape(data: bytes, at: int) -> bool:
    """Whether this byte is the second half of a JSON escape."""
    before = data[max(0, at - 64) : at]
    return data[at] in b'nrtbfu"\\/' and (len(before) - len(before.rstrip(b"\\"))) % 2 == 1


def _starts_word(data: bytes, at: int) -> bool:
    before = data[max(0, at - 100) : at]
    if before[-1:].isalnum():
        return bool(re.search(_ESCAPE, before[-16:]))
    return not splits_escape(data, at) and not (before[-1:] in b"_+/-" and re.fullmatch(_ENCODED, before))


def _is_real(rule: str, value: str) -> bool:
    from . import values

    if rule == "url-password":
        from urllib.parse import unquote

        return values.is_password(unquote(value)) and not values.is_words(unquote(value))
    if rule in ("private-key", "jwt"):
        return True
    unlabelled = re.sub(r"^[a-z]+\d*-", "", value)  # as in sk-ant-api03-put-your-key-here
    return not values.is_sample(value) and not values.is_words(unlabelled)
