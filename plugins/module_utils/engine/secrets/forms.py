"""The secrets that can be told by their form alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..store import lines
from . import looks
from .scanner import Match


class Form(NamedTuple):
    """A secret has one of the `marks`, and the patterns match after and before it.

    The whole is masked, or only the group named `secret`. Unless the mark `stands_apart`, it is part of a
    word of `_SHORTEST` characters or more.
    """

    rule: str
    marks: str
    after: str
    before: str = ""
    stands_apart: bool = False


# Also as JSON escapes it, and with a line number or a diff's sign on the next line.
LINE_BREAK = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)(?:[ \t>+-]|\\{1,4}t|\d{1,6}(?=[ \t\\:|]|- )[:|]?){0,60}"
_ALNUM, _URL_SAFE, _BASE64, _HEX = "[A-Za-z0-9]", r"[\w-]", "[A-Za-z0-9+/]", "[0-9a-f]"
_BREAK = r"(?:\s|\\+[nrt])"  # white space, also as JSON escapes it
_CHARACTER = r'(?:[^"\\]|\\.)'  # never leaves a JSON string, nor splits an escape in it
_AWS_SECRET = r"(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}[a-z])(?P<secret>[A-Za-z0-9/+]{40})(?![\w/+=])"
_KEY_BLOCK = (
    rf"[A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----{_CHARACTER}{{0,160}}?[A-Za-z0-9+/]{{60}}"
    rf"(?:(?:(?!-----){_CHARACTER}){{0,15000}}-----END [A-Z0-9 ]{{11,40}}-----"
    rf"|[A-Za-z0-9+/=]*(?:(?:{LINE_BREAK}| )[A-Za-z0-9+/=]{{20,}})*)"  # a block that was cut short
)


def _run(alphabet: str, least: int) -> str:
    """Providers lengthen their keys without notice, so a run has no upper limit."""
    return f"{alphabet}{{{least},}}" + ("={0,2}" if alphabet == _BASE64 else "")


# Checked against Kingfisher's rules or the provider's documentation, unless a comment says otherwise.
# Where two rows match the same text, the first names it.
FORMS = (
    # Model providers
    Form("anthropic-key", "sk-ant-", r"[a-z]+\d\d-" + _run(_URL_SAFE, 32)),
    Form("openai-key", "sk-", r"(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48}(?![\w-])"),
    Form("openrouter-key", "sk-or-v1-", _run(_HEX, 64)),
    Form("deepseek-key", "sk-", r"[0-9a-f]{32}(?![\w-])"),
    Form("sk-key", "sk-", r"(?:sp-[\w.-]{24,}|[\w-]{31,})[\w-]"),  # Kimi, MiniMax, Qwen, Xiaomi and many more
    Form("xiaomi-key", "tp-", _run(_ALNUM, 32)),  # length not checked
    Form("meta-key", "LLM| LLM_", r"\d{15,}[|_]" + _run(_URL_SAFE, 20)),  # not checked
    Form("google-key", "AIza", r"[\w-]{35}(?![\w/+-])"),
    Form("google-key", "AQ.Ab8", _run(_URL_SAFE, 44)),
    Form("google-key", "GOCSPX- ya29.", r"(?:c\.)?" + _run(_URL_SAFE, 28)),
    Form("google-key", "1//0", _run(_URL_SAFE, 40)),  # length not checked
    Form("azure-key", "JQQJ99", _run(_ALNUM, 26), before=r"[A-Za-z0-9]{52}"),
    Form("azure-key", "Q~", r"[\w~.-]{31,34}(?![\w~-])", before=r"[\w~.-]{3}\d"),
    Form("azure-key", "AccountKey=", r"(?P<secret>[A-Za-z0-9+/]{86}==)"),
    Form("aws-key", "AKIA ASIA", r"[A-Z0-9]{16}(?![\w/+])"),
    Form("aws-key", "AKIA ASIA", rf"[A-Z0-9]{{16}}(?s:.{{0,120}}?)(?:{_BREAK}|[\"'`=:,]){_AWS_SECRET}"),
    Form(
        "aws-key",
        "secret_access_key SECRET_ACCESS_KEY SecretAccessKey",
        rf"[\s\\\"'=:]{{1,12}}{_AWS_SECRET}",
        stands_apart=True,
    ),
    Form("aws-key", "ABSK bedrock-api-key-", _run(_BASE64, 100)),
    Form("aws-key", "IQoJb3JpZ2lu", _run(_BASE64, 100)),  # a session token; not checked
    Form("groq-key", "gsk_", _run(_ALNUM, 48)),
    Form("xai-key", "xai-", _run(_ALNUM, 70)),
    Form("cerebras-key", "csk-", _run("[a-z0-9]", 48)),
    Form("fireworks-key", "fw_", _run(_ALNUM, 22)),
    Form("together-key", "tgp_v1_", _run(_URL_SAFE, 43)),
    Form("nvidia-key", "nvapi-", _run(_URL_SAFE, 60)),
    Form("huggingface-token", "hf_", _run(_ALNUM, 34)),
    Form("cloudflare-token", "cfut_ cfat_", _run(_ALNUM, 48)),
    Form("vercel-token", "vck_ vcp_ vci_ vca_ vcr_", _run(_URL_SAFE, 56)),
    # As pi's source describes it.
    Form("copilot-token", "tid=", r"[0-9a-f]{16,64};(?=[\w;=.-]{0,100}exp=\d)[\w;=.:/+-]{40,}\w"),
    Form("perplexity-key", "pplx-", _run(_ALNUM, 48)),
    Form("replicate-token", "r8_", _run(_ALNUM, 37)),
    Form("tavily-key", "tvly-", "(?:dev-|prod-)?" + _run(_ALNUM, 32)),
    Form("elevenlabs-key", "sk_", _run(_HEX, 48)),
    Form("pinecone-key", "pcsk_", _run(r"\w", 68)),
    Form("langsmith-key", "lsv2_", _run(r"\w", 46)),
    Form("wandb-key", "wandb_v1_", _run(r"\w", 77)),
    Form("voyage-key", "pa-", r"[\w-]{43}(?![\w-])"),
    Form("llamacloud-key", "llx-", _run(_ALNUM, 44)),
    Form("runpod-key", "rpa_", _run(_ALNUM, 46)),
    Form("apify-token", "apify_api_", _run(_ALNUM, 34)),
    # Code and packages
    Form("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{36}\w*"),
    Form("github-token", "github_pat_", _run(r"\w", 60)),
    Form(
        "gitlab-token",
        "glpat- gldt- glrt- gloas- glptt- glcbt- glagent- glsoat- glffct- glft- glimt-",
        r"[\w-]{20,}(?:\.[0-9a-z]{2}\.?[0-9a-z]{7,9})?",
    ),
    Form("npm-token", "npm_", _run(_ALNUM, 36)),
    Form("pypi-token", "pypi-AgE", _run(_URL_SAFE, 50)),
    Form("rubygems-key", "rubygems_", _run(_HEX, 48)),
    Form("docker-token", "dckr_pat_ dckr_oat_", _run(_URL_SAFE, 27)),
    Form("circleci-token", "CCIPAT_ CCIPRJ_", _run(r"\w", 63)),
    Form("buildkite-token", "bkua_", _run("[a-z0-9]", 40)),
    Form("artifactory-key", "AKCp", _run(_ALNUM, 68)),
    Form("sourcegraph-token", "sgp_", r"(?:[0-9a-f]{16}_|local_)?[0-9a-f]{40}(?!\w)"),
    Form("sonar-token", "squ_ sqp_ sqa_", _run(_ALNUM, 40)),
    # Hosting and data
    Form("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", _run(_HEX, 64)),
    Form("heroku-key", "HRKU-", _run(_URL_SAFE, 60)),
    Form("fly-token", "FlyV1", r" (?P<secret>[\w+/=,-]{100,})", stands_apart=True),
    Form("deno-token", "ddp_ ddo_", _run(_ALNUM, 36)),
    Form("openshift-token", "sha256~", _run(_URL_SAFE, 43)),
    Form("mongodb-key", "mdb_sa_sk_", _run(_URL_SAFE, 40)),
    Form("render-key", "rnd_", _run(_ALNUM, 28)),
    Form("supabase-key", "sb_secret_ sbp_", _run(_URL_SAFE, 31)),
    Form("neon-key", "napi_", _run(_ALNUM, 64)),
    Form("planetscale-token", "pscale_", "(?:tkn|pw|oauth)_" + _run(r"[\w.-]", 31) + _URL_SAFE),
    Form("databricks-token", "dapi", _run(_HEX, 32) + r"(?:-\d)?"),
    Form("pulumi-token", "pul-", _run(_HEX, 40)),
    Form("terraform-token", ".atlasv1.", _run(_URL_SAFE, 60), before=r"[A-Za-z0-9]{14}"),
    Form("tailscale-key", "tskey-", r"[a-z]+-[A-Za-z0-9]{6,}-[A-Za-z0-9]{16,}"),
    Form("grafana-token", "glsa_", r"[A-Za-z0-9]{32}_[0-9a-f]{8}"),
    Form("grafana-token", "glc_", _run(_BASE64, 40)),
    Form("sentry-token", "sntryu_ sntrys_", _run(r"[\w+/=]", 64)),
    Form("dynatrace-token", "dt0c01.", r"[A-Za-z0-9]{24}\.[A-Za-z0-9]{64}"),
    Form("newrelic-key", "NRAK-", _run(_ALNUM, 27)),
    Form("posthog-key", "phx_", _run(_URL_SAFE, 41)),
    # Messages, work and payments
    Form("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxe- xoxc- xapp-", r"\d+-[A-Za-z0-9-]{20,}"),
    Form("slack-webhook", "hooks.slack.com/services/", r"T\w+/B\w+/(?P<secret>[A-Za-z0-9]{20,})"),
    Form("discord-webhook", "discord.com/api/webhooks/", r"\d{17,}/(?P<secret>[\w-]{60,})"),
    Form("telegram-token", ":AA", r"[\w-]{33}(?![\w-])", before=r"(?:bot)?\d{8,12}"),
    Form("sendgrid-key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    Form("brevo-key", "xkeysib-", _run(_URL_SAFE, 81)),
    Form("resend-key", "re_", r"[A-Za-z0-9]{8}_[A-Za-z0-9]{24}(?!\w)"),
    Form("atlassian-token", "ATATT3", _run(r"[\w=-]", 100)),
    Form("airtable-token", "pat", r"[A-Za-z0-9]{14}\.[0-9a-f]{64}"),
    Form("linear-key", "lin_api_", _run(_ALNUM, 40)),
    Form("notion-token", "ntn_", _run(_ALNUM, 40)),
    Form("figma-token", "figd_", _run(_URL_SAFE, 38)),
    Form("postman-key", "PMAK-", _run(_URL_SAFE, 59)),
    Form("shopify-token", "shpat_ shpss_ shpca_ shppa_", _run(_HEX, 32)),
    Form("square-token", "sq0atp-", _run(_URL_SAFE, 22)),
    Form("stripe-key", "sk_live_ rk_live_ sk_test_ rk_test_", _run(_ALNUM, 24)),
    Form("stripe-key", "whsec_", _run(_BASE64, 24)),  # length not checked
    # Stores of secrets, and keys of no provider
    Form("1password-token", "ops_eyJ", _run(r"[\w+/=-]", 250)),
    Form("doppler-token", "dp.pt. dp.st. dp.ct. dp.sa.", r"(?:[\w-]{2,35}\.)?" + _run(_ALNUM, 40)),
    Form("vault-token", "hvs. hvb. hvr.", r"[\w-]{90,}|(?=[A-Za-z]*\d)[A-Za-z0-9]{24,}"),
    Form("age-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    Form("private-key", "-----BEGIN", _KEY_BLOCK, stands_apart=True),
    Form("jwt", "eyJ", r"[\w-]{10,}\.eyJ[\w-]{24,}\.[\w-]{20,}"),
)

_SHORTEST = 20
_IN_WORDS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+/=.:|~"
_OUTLINE = bytes(ord("x" if byte in _IN_WORDS else " ") for byte in range(256))
_SHORT_MARK = 3  # names in code begin like this too
# What may touch a secret on its left: an escape of JSON, of a URL or of a terminal.
_ESCAPE = rb"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*[mK])\Z"
# In an image or a signature, any mark turns up by chance.
_ENCODED = rb'(?s)\A.{0,30}[\w+/-]{100}\Z|(?:Signature|encrypted_content|"data)\\*": ?\\*"[\w+/-]+\Z'


def find(data: bytes, start: int, end: int) -> Iterator[Match]:
    """Each match whose mark is in the range. A pattern is compiled only when needed."""
    long_words = _long_words(data[start:end])
    for form in FORMS:
        for mark in form.marks.encode().split():
            if not form.stands_apart and mark not in long_words:
                continue
            done = 0
            for at in lines.positions(data, mark, start, end):
                first = _beginning(form, mark, data, at) if at >= done else None
                if first is not None and (
                    match := re.compile(form.after.encode()).match(data, at + len(mark))
                ):
                    first, done = match.span("secret") if match.lastgroup else (first, match.end())
                    if _is_real(form.rule, mark, data[first:done].decode("latin-1")):
                        yield Match(first, done, form.rule)


def splits_escape(data: bytes, at: int) -> bool:
    """Whether this byte is the second half of a JSON escape."""
    before = data[max(0, at - 64) : at]
    return data[at] in b'nrtbfu"\\/' and (len(before) - len(before.rstrip(b"\\"))) % 2 == 1


def _long_words(text: bytes) -> bytes:
    """They are a small part of most texts, so a mark is quickly ruled out in them."""
    words = re.finditer(b"x" * _SHORTEST + b"x*", text.translate(_OUTLINE))
    return b" ".join(text[word.start() : word.end()] for word in words)


def _beginning(form: Form, mark: bytes, data: bytes, at: int) -> int | None:
    """Where a secret with its mark here would begin. None if that is inside a word."""
    if len(mark) <= _SHORT_MARK and b" " in data[at : at + _SHORTEST]:  # which spares compiling
        return None
    if form.before:
        if not (head := re.compile(rf"{form.before}\Z".encode()).search(data, max(0, at - 64), at)):
            return None
        at = head.start()
    if len(mark) <= _SHORT_MARK and data.endswith((b"-", b"_"), 0, at):
        return None
    return at if mark.startswith(b"-") or _starts_word(data, at) else None


def _starts_word(data: bytes, at: int) -> bool:
    before = data[max(0, at - 130) : at]
    if before[-1:].isalnum():
        return bool(re.search(_ESCAPE, before[-16:]))
    is_encoded = before.endswith((b"_", b"+", b"/", b"-")) and re.search(_ENCODED, before)
    return not splits_escape(data, at) and not is_encoded


def _is_real(rule: str, mark: bytes, value: str) -> bool:
    if rule == "private-key":
        return True
    if len(mark) <= _SHORT_MARK and not looks.is_random(value[-48:]):
        return False
    unlabelled = re.sub(r"^.{0,12}\d-", "", value)  # as in sk-ant-api03-put-your-key-here
    return not looks.is_sample(value) and not looks.is_words(unlabelled)
