"""Which values are secrets."""

import json

import pytest
from pi_hive.secrets.scanner import MASK, Secrets, fingerprints
from pi_hive.secrets.values import in_file as values

from tests.support.keys import HEX, made_up

OAUTH = {
    "type": "oauth",
    "access": "access-token-value",
    "refresh": "refresh-token-value",
    "expires": 1,
    "email": "someone@example.org",
    "tokenUrl": "https://example.org/token",
    "unheardOf": "a1b2c3d4e5f6a7b8c9d0e1",
}


@pytest.mark.parametrize("damage", [str, lambda text: "\ufeff" + text, lambda text: text[:-2] + ","])
def test_tokens_are_secret_and_labels_are_not_even_in_a_damaged_file(damage):
    found = values(damage(json.dumps({"provider": OAUTH})).encode(), credentials=True)
    assert found == {"access-token-value", "refresh-token-value", "a1b2c3d4e5f6a7b8c9d0e1"}


def test_config_files_give_up_literal_keys_only():
    config = {
        "a": {"apiKey": "$OPENAI_API_KEY", "id": "model-with-a-long-name-2026"},
        "b": {"apiKey": "!pass show key"},
        "c": {"apiKey": "lm-studio"},
        "d": {"headers": {"Authorization": "Bearer header-secret-1"}},
        "e": {"url": "https://example.org/mcp?token=query-secret-1&x=1"},
        "f": {"args": ["postgres://user:" + "url-secret-12@db/x"], "env": {"SOME_PAT": "env-secret-1234567"}},
    }
    found = values(json.dumps(config).encode(), credentials=False)
    assert found == {"header-secret-1", "query-secret-1", "url-secret-12", "env-secret-1234567"}


def test_a_secret_is_masked_as_a_transcript_escapes_it():
    secret = 'pass"word\\123'
    line = json.dumps({"text": json.dumps({"key": secret})}).encode()
    masked = Secrets(fingerprints(secret, "login-key")).mask(line)
    assert json.loads(json.loads(masked)["text"]) == {"key": MASK.decode()}


def key_block(end="-----END {}-----"):
    kind = "OPENSSH PRIVATE KEY"
    return "\n".join(filter(None, [f"-----BEGIN {kind}-----", made_up(70), made_up(70), end.format(kind)]))


SAMPLE_ID = f"AKIA{made_up(9, 'ABCDEFGH')}EXAMPLE"
TOKENS = [
    ("github-token", "ghp_" + made_up(36)),
    ("github-token", f"github_pat_{made_up(22)}_{made_up(59)}"),
    ("gitlab-token", "glpat-" + made_up(20)),
    ("anthropic-key", f"sk-ant-api03-{made_up(40)}_{made_up(52)}AA"),
    ("openai-key", "sk-proj-" + made_up(120)),
    ("deepseek-key", "sk-" + made_up(32, HEX)),
    ("cerebras-key", "csk-" + made_up(48).lower()),
    ("perplexity-key", "pplx-" + made_up(48)),
    ("nvidia-key", "nvapi-" + made_up(64)),
    ("replicate-token", "r8_" + made_up(37)),
    ("tavily-key", "tvly-dev-" + made_up(32)),
    ("shopify-token", "shpat_" + made_up(32, HEX)),
    ("rubygems-key", "rubygems_" + made_up(48, HEX)),
    ("docker-token", "dckr_pat_" + made_up(27)),
    ("atlassian-token", "ATATT3" + made_up(186)),
    ("linear-key", "lin_api_" + made_up(40)),
    ("notion-token", "ntn_" + made_up(46)),
    ("grafana-token", f"glsa_{made_up(32)}_{made_up(8, HEX)}"),
    ("vault-token", "hvs." + made_up(95)),
    ("vault-token", "hvs.7" + made_up(23)),
    ("aws-key", "AKIA" + made_up(16, "ABCDEFGH234567")),
    ("google-key", "AIza" + made_up(35)),
    ("slack-token", f"xoxb-{made_up(12, '1234')}-{made_up(12, '5678')}-{made_up(24)}"),
    ("stripe-key", "sk_live_" + made_up(24)),
    ("npm-token", "npm_" + made_up(36)),
    ("pypi-token", "pypi-AgE" + made_up(90)),
    ("huggingface-token", "hf_" + made_up(34)),
    ("tailscale-key", f"tskey-auth-{made_up(12)}-{made_up(32)}"),
    ("jwt", f"eyJ{made_up(30)}.eyJ{made_up(60)}.{made_up(43)}"),
    ("openrouter-key", "sk-or-v1-" + made_up(64, HEX)),
    ("sk-key", "sk-api-" + made_up(119)),
    ("sk-key", "sk-kimi-" + made_up(64)),
    ("sk-key", "sk-sp-" + made_up(32, HEX)),
    ("xiaomi-key", "tp-" + made_up(48).lower()),
    ("meta-key", f"LLM|{made_up(16, '0123456789')}|{made_up(27)}"),
    ("google-key", "AQ.Ab8RN6" + made_up(44)),
    ("google-key", "1//0" + made_up(99)),
    ("azure-key", f"{made_up(52)}JQQJ99{made_up(26)}"),
    ("azure-key", f"{made_up(3)}8Q~{made_up(34)}"),
    ("aws-key", "ABSK" + made_up(128) + "=="),
    ("aws-key", "IQoJb3JpZ2luX2Vj" + made_up(400)),
    ("groq-key", "gsk_" + made_up(52)),
    ("xai-key", "xai-" + made_up(80)),
    ("fireworks-key", "fw_" + made_up(24)),
    ("together-key", "tgp_v1_" + made_up(43)),
    ("cloudflare-token", "cfut_" + made_up(48)),
    ("vercel-token", "vck_" + made_up(56)),
    ("copilot-token", f"tid={made_up(32, HEX)};exp=1790000000;proxy-ep=proxy.test;8kp=1:{made_up(64, HEX)}"),
    ("elevenlabs-key", "sk_" + made_up(48, HEX)),
    ("pinecone-key", f"pcsk_{made_up(6)}_{made_up(63)}"),
    ("langsmith-key", f"lsv2_pt_{made_up(32, HEX)}_{made_up(10, HEX)}"),
    ("wandb-key", "wandb_v1_" + made_up(77)),
    ("circleci-token", f"CCIPAT_{made_up(22)}_{made_up(40, HEX)}"),
    ("sonar-token", "squ_" + made_up(40, HEX)),
    ("digitalocean-token", "dop_v1_" + made_up(64, HEX)),
    ("heroku-key", "HRKU-AA" + made_up(58)),
    ("render-key", "rnd_" + made_up(28)),
    ("supabase-key", "sb_secret_" + made_up(31)),
    ("neon-key", "napi_" + made_up(64)),
    ("planetscale-token", "pscale_pw_" + made_up(43)),
    ("databricks-token", "dapi" + made_up(32, HEX)),
    ("pulumi-token", "pul-" + made_up(40, HEX)),
    ("terraform-token", f"{made_up(14)}.atlasv1.{made_up(67)}"),
    ("sentry-token", "sntryu_" + made_up(64, HEX)),
    ("newrelic-key", "NRAK-" + made_up(27).upper()),
    ("posthog-key", "phx_" + made_up(47)),
    ("telegram-token", f"{made_up(10, '123456789')}:AA{made_up(33)}"),
    ("sendgrid-key", f"SG.{made_up(22)}.{made_up(43)}"),
    ("brevo-key", f"xkeysib-{made_up(64, HEX)}-{made_up(16)}"),
    ("resend-key", f"re_{made_up(8)}_{made_up(24)}"),
    ("figma-token", "figd_" + made_up(40)),
    ("postman-key", f"PMAK-{made_up(24, HEX)}-{made_up(34, HEX)}"),
    ("1password-token", "ops_eyJ" + made_up(600)),
    ("doppler-token", "dp.st.dev." + made_up(43)),
    ("voyage-key", "pa-" + made_up(43)),
    ("llamacloud-key", "llx-" + made_up(48)),
    ("runpod-key", "rpa_" + made_up(40).upper() + made_up(6)),
    ("apify-token", "apify_api_" + made_up(36)),
    ("buildkite-token", "bkua_" + made_up(40, HEX)),
    ("artifactory-key", "AKCp" + made_up(69)),
    ("sourcegraph-token", f"sgp_{made_up(16, HEX)}_{made_up(40, HEX)}"),
    ("deno-token", "ddp_" + made_up(36)),
    ("openshift-token", "sha256~" + made_up(43)),
    ("mongodb-key", "mdb_sa_sk_" + made_up(40)),
    ("dynatrace-token", f"dt0c01.{made_up(24)}.{made_up(64)}"),
    ("airtable-token", f"pat{made_up(14)}.{made_up(64, HEX)}"),
    ("square-token", "sq0atp-" + made_up(22)),
    ("age-key", "AGE-SECRET-KEY-1" + made_up(58).upper()),
    ("private-key", key_block()),
    ("private-key", key_block(end="")),
]


@pytest.mark.parametrize(("rule", "token"), TOKENS, ids=[rule for rule, _ in TOKENS])
def test_a_token_is_known_by_its_form_however_it_is_framed(rule, token):
    for frame in ("{}", "key:\n{}\nthanks", "KEY='{}'", "\x1b[32m{}\x1b[0m", "ü\t{}."):
        text, expected = frame.format(token), frame.format(MASK.decode())
        for _ in range(3):
            assert Secrets().mask(text.encode()).decode() == expected
            text, expected = json.dumps(text), json.dumps(expected)
    assert [found.rule for found in Secrets().find(token.encode())] == [rule]
    assert not Secrets(allowed=[rule]).find(token.encode())
    assert not Secrets(allowed=[token]).find(json.dumps(token).encode())


@pytest.mark.parametrize(
    "frame",
    [
        "aws_secret_access_key = {}",
        '"SecretAccessKey": "{}"',
        SAMPLE_ID + " and the secret\n{}",
        "postgres://app:{}@db.example.com/shop",
    ],
)
def test_a_secret_is_known_by_what_surrounds_it(frame):
    masked = Secrets().mask(json.dumps(frame.format(made_up(40))).encode())
    assert json.loads(masked) == frame.format(MASK.decode())


@pytest.mark.parametrize(
    "text",
    [
        f"{SAMPLE_ID} {made_up(30)}EXAMPLEKEY",
        "ghp_" + "x" * 36,
        "hvs.listAllRunningHypervisors() hvs.list_all_running_hypervisors_v2()",
        "sk-ant-" + "api03-put-your-own-key-in-this-place-before-you-start",
        "postgres://user:password@db https://me:${TOKEN}@host redis://:changeme@cache http://host:8080/@me",
        "https://user:a%2F%2Fb%21@host",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        f"commit {made_up(40, HEX)}, task-{made_up(48)}",
        f"{made_up(200)}/AIza{made_up(35)}==",
        "\\npm_" + made_up(36),
        "fw_getCurrentFirmwareVersion sk-loading-spinner-with-three-bouncing-dots-2",
    ],
)
def test_ordinary_text_keeps_its_bytes(text):
    assert not Secrets().find(text.encode())


def test_a_key_block_that_is_cut_short_is_masked_behind_line_numbers():
    rows = key_block(end="").split("\n")
    listing = json.dumps("".join(f"{number:6}\t{row}\n" for number, row in enumerate(rows, 1)))
    assert json.loads(Secrets().mask(listing.encode())) == f"     1\t{MASK.decode()}\n"


def test_of_a_webhook_or_a_connection_string_only_the_secret_goes():
    for frame, secret in (
        ("https://discord.com/api/webhooks/123456789012345678/{}", made_up(68)),
        ("https://hooks.slack.com/services/T01/B02/{}", made_up(24)),
        ("FlyV1 {}", "fm2_" + made_up(200)),
        ("AccountName=shop;AccountKey={};", made_up(86) + "=="),
    ):
        assert Secrets().mask(frame.format(secret).encode()).decode() == frame.format(MASK.decode())


def test_mcp_servers_give_up_their_keys_and_not_their_names():
    keys = [made_up(40).lower(), *(made_up(40) for _ in range(7))]
    server = {
        "url": f"https://mcp.example.com/s/{keys[0]}/sse",
        "args": [
            *("-y", "@modelcontextprotocol/server-github", "--api-key", keys[1], f"--token={keys[2]}"),
            *("--header", f"Authorization: Bearer {keys[3]}", "--header", f"X-Api-Key:{keys[4]}", keys[5]),
            *(
                "--project-ref",
                made_up(20),
                "MiniMaxAI/MiniMax-M2.7",
                "/home/me/code/sensors2026",
                f"serve --key {keys[6]} --quiet",
            ),
        ],
        "env": {
            "SERVICE": keys[7],
            "PGPASSWORD": "correct-horse-battery",
            "POSTGRES_PASSWORD": "postgres",
            "PGHOST": "db.staging.example.com",
            "GITHUB_REPO": "acme/greenhouse-sensors",
            "SSH_KEY": "/home/me/.ssh/id_ed25519",
            "JIRA_PROJECT_KEY": "PLATFORM-OPS",
            "MODEL": "claude-sonnet-4-5-20250929",
            "NOTION_DATABASE_ID": made_up(32, HEX),
        },
        "apiKey": "sk-no-key-required",
    }
    assert values(json.dumps(server).encode(), credentials=False) == {*keys, "correct-horse-battery"}


def test_only_new_lines_are_searched_and_a_secret_may_begin_before_them():
    old, new = ("ghp_" + made_up(36) for _ in range(2))
    before = f"{old}\n{'filler' * 9}\n".encode() * 1000 + new[:20].encode()
    found = Secrets().find(before + f"{new[20:]}\n".encode(), [lambda: before])
    assert [each.value.decode() for each in found] == [new]
