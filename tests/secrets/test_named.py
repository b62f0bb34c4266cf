"""Secrets that are known by their name, or by where they stand."""

import base64
import json
import random
import string

import pytest
from pi_hive.secrets import values
from pi_hive.secrets.scanner import MASK, Secrets

from tests.support.keys import HEX, made_up

TOKEN, DIGEST = made_up(32), made_up(64, HEX)
UUID = "-".join(made_up(length, HEX) for length in (8, 4, 4, 4, 12))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def spelled(text):
    """As it is, and inside one and two JSON strings."""
    once = json.dumps({"text": text, "id": 1})
    return text, once, json.dumps({"text": text}, ensure_ascii=False), json.dumps([once])


def assert_masked(frame, secret):
    texts, expected = (spelled(frame.replace("§", value)) for value in (secret, MASK.decode()))
    assert [Secrets().mask(text.encode()).decode() for text in texts] == list(expected)


KEY_FRAMES = [
    "PORT=80\nMISTRAL_API_KEY=§\r\nDEBUG=1",
    "export SHOP_KEY='§' # live",
    "AWS_BEARER_TOKEN_BEDROCK = §",
    "    12\ttoken: §\n    13\tname: x",
    "@@ -1 +1 @@\n-authToken: §\n+ 7 api_key: §",
    ".env:4:SERVICE_TOKEN=§",
    '{"apiKey":"§","model":"x"}',
    "{'access_token': '§'}",
    "[default]\naws_session_token=§",
    'api_key: str = "§"',
    'token := "§"',
    "'api_key' => '§',",
    'os.environ["SHOP_TOKEN"] = "§"',
    "define('AUTH_KEY', '§');",
    'curl -H "Authorization: Bearer §" -H "X-Api-Key: §"',
    '{"Authorization": "token §"}',
    "Cookie: theme=dark; sid=§; lang=en",
    "https://host/v1?key=§&page=2",
    "[link](https://host/?a=1&access_token=§#top)",
    "https://§@host/repo.git",
    "tool --api-key § --token=§",
    '"args": [\n  "--api-key",\n  "§"\n]',
    "ENV SHOP_TOKEN §",
    "//registry.test/:_authToken=§",
    "users:\n- user:\n    client-key-data: §\n    token: §",
    "  8\t- name: SHOP_TOKEN\n  9\t  value: §",
    '{"name": "SHOP_TOKEN", "value": "§"}',
    "token: >-\n  §\nnext: 1",
    "<apiKey>§</apiKey>",
    "- **API key:** `§`",
    "The API key is §.",
    "| API key | § |",
    'const apiKey =\n  "§";',
    "process.env.SHOP_TOKEN || '§'",
    "API_KEYS=§,§",
    "api_keys:\n  - §\n  - §\nname: x",
    '{"tokens": ["§", "§"]}',
    "curl -u §: https://host",
    "https://host/file?sv=2&sig=§&se=3",
    "\x1b[32mtoken=§\x1b[0m",
]
PASSWORD_FRAMES = [
    "DB_PASSWORD=§\nJWT_SECRET=§",
    'SMTP_PASS="§"',
    "PGPASSWORD=§ psql -h db",
    "MYSQL_PWD='§' mysql",
    "  - POSTGRES_PASSWORD=§",
    "POSTGRES_PASSWORD: ${PASSWORD:-§}",
    "db_password_prod: §",
    "db:\n  password: §\n  port: 1",
    '{"mailer": {"pass": "§"}}',
    "[pypi]\nusername = me\npassword = §",
    "Server=db;User Id=sa;Password=§;Encrypt=true",
    "<password>§</password>",
    '<add key="ClearTextPassword" value="§" />',
    "machine host login me password §",
    "machine host\n  login me\n  password §\n",
    "db.test:5432:shop:me:§\n*:*:*:me:§",
    "tool --password § --verbose",
    "curl -s -u me:§ https://host",
    "mysql -u root -p§ shop",
    "docker login -u me -p § host",
    "sshpass -p '§' ssh host",
    "redis-cli -h cache -a § ping",
    "CREATE USER me IDENTIFIED BY '§';",
    "ALTER ROLE me PASSWORD '§';",
    "postgres://me:§@db:5432/shop",
    "smtp://me@mail.test:§@mail.test",
    "The password is §.",
]


@pytest.mark.parametrize("frame", KEY_FRAMES)
def test_a_key_is_known_by_its_name_however_that_is_written(frame):
    for key in (TOKEN, DIGEST, UUID):
        assert_masked(frame, key)


@pytest.mark.parametrize("frame", PASSWORD_FRAMES)
def test_a_password_is_known_by_its_name_or_its_place(frame):
    for password in (made_up(20), "Winter" + "2031!", "Kä7" + made_up(7), f"{made_up(5)}#4*{made_up(5)}"):
        assert_masked(frame, password)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("Authorization: Basic §", encoded("me:sunshine")),
        ('{"auths": {"host": {"auth": "§"}}}', encoded(f"me:{made_up(12)}")),
        ("client-key-data: §", encoded(f"-----BEGIN EC PRIVATE KEY-----\n{made_up(1600)}")),
        ("data:\n  password: §", encoded("Winter" + "2031!")),
        ("postgres://me:§@db/shop", f"{made_up(6)}/7{made_up(6)}"),
        ("postgres://me:§@db/shop", f"{made_up(6)}@7{made_up(6)}"),
        ("DB_PASSWORD=§", "correct_horse_battery"),
        ("DB_PASSWORD=§\nPORT=1", "sunshine"),
        ("export SMTP_PASS='§' # mail", "hunter" + "2"),
        ("JWT_SECRET=§", "our-very-secret-jwt-key"),
        ("password: §", "correct-horse-battery"),
        ('SMTP_PASS="§"', "wxqa plmo rtyu kjhg"),
        (
            "SECRET_KEY = '§'",
            "django-insecure-" + made_up(50, string.ascii_lowercase + "0123456789!@#%^&*(-_=+)"),
        ),
        ('{"password": "§"}', '}7k\\"' + made_up(8)),
        ("APP_KEY=§", f"base64:{made_up(43)}="),
        ("?access_token=§&x=1", f"{made_up(20)}%2B{made_up(20)}%3D"),
    ],
)
def test_a_secret_is_masked_whole_whatever_its_characters(frame, secret):
    assert_masked(frame, secret)


@pytest.mark.parametrize(
    "text",
    [
        "password = getpass.getpass()\nself.secret = toUint8Array(secret)\ntoken = os.environ['SHOP_TOKEN']",
        "apiKey: process.env.SHOP_API_KEY, password: hashedPassword, secretKey: Uint8Array;",
        "this.secret=secret,this.reset()}update(e){pass=e[t+1]^n,key=createX509CertificateStore",
        'PASSWORD_FIELD = "user_password"\nTOKEN_PATTERN = "^[A-Za-z0-9_]{32}$"\nTOKEN = "[A-Za-z0-9]+[.]"',
        'input("Password: ") + "1234-5678"\n{"password": "Contraseña", "oldPassword": "Enter it once more"}',
        "API_KEY=your-api-key-here\nDB_PASSWORD=changeme\nTOKEN=<paste-it-in-1-piece>\nJWT_SECRET=change-me-123",
        "DB_PASSWORD=${DB_PASSWORD}\nPASSWORD=$(cat /run/pw)",
        "password: '{{ vault_pw_1 }}'\nTOKEN=${{ secrets.T1 }}",
        "PWD=/home/me/shop2\nPASSWORD_FILE=/run/secrets/db1\nsecret: shop-tls\npassword: op://shop/db1/password",
        "POSTGRES_PASSWORD=postgres\nFIRST_PASS=enabled\nDB_PASSWORD=db_password\nconnect(PASSWORD=typed1)",
        'env = append(env, "PWD="+cmd.Dir1, "A=b")\n#define TEST_PASS 0x00800000\nGET /secret HTTP/1.1',
        '{"name":"DB_PASS","value=":98765432109876543210987654,"next":1}',
        "mysql --password --execute-now",
        "pkg-config --libs libsecret-1 glib-2.0\nman5/passwd.5 man5/proc.5",
        f"public_keys: [{TOKEN}]\nkeys: [{DIGEST}]\nsecrets:\n  - shop_database_password",
        "API_KEY=\nBUILD=" + TOKEN,
        f"password_hash: {DIGEST}\nkey: {DIGEST}\ncache_key={DIGEST}\n'token-plan.json': '{DIGEST}'",
        f"password: $6${made_up(16)}${made_up(86)}\npassword: $2b$12${made_up(53)}",
        f"public_key: {TOKEN}\nNEXT_PUBLIC_SHOP_KEY={TOKEN}\nSTRIPE_KEY=pk_live_{TOKEN}\nkey_id={TOKEN}",
        f"key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{made_up(48)}\ncertificate-authority-data: {made_up(90)}",
        f'"nextPageToken": "{TOKEN}", "ClientToken": "{UUID}", --session-id {UUID}',
        "arn:aws:secretsmanager:eu-west-1:111122223333:secret:shop-Ab3dE9 arn:aws:rds:*:*:db:reader-1*",
        f"uses: docker://python:3.12-slim-bookworm@sha256:{DIGEST}",
        "http://localhost:5173/node_modules/v4@2/x git+ssh://git@host:me/shop2.git@v1",
        "--- PASS: TestLogin2 (0.00s)\nTo enable it, pass --debug-http2. The password is required.",
        '{"max_tokens": 12345678, "password": 87651234, "token": null}',
        "Authorization: Basic " + encoded("user:password"),
    ],
)
def test_code_placeholders_hashes_and_public_keys_keep_their_bytes(text):
    for spelling in spelled(text):
        assert Secrets().mask(spelling.encode()).decode() == spelling


@pytest.mark.parametrize(
    "frame",
    [
        "htpasswd -b .htpasswd admin §",
        "htpasswd -nbB admin '§' > users",
        "echo § | sudo -S apt update",
        'echo "§"|sudo -u root -kS true',
        "printf '%s\\n' '§' | sudo -S true",
        "sudo -S apt update <<< '§'",
        "echo 'root:§' | sudo chpasswd",
        "echo -n § | docker login -u me --password-stdin",
        "echo § | passwd --stdin me",
        'sql.Open("mysql", "me:§@tcp(db:3306)/shop")',
    ],
)
def test_a_password_that_a_command_is_given_without_a_name_is_masked(frame):
    assert_masked(frame, "Winter" + "2031")


@pytest.mark.parametrize(
    "text",
    [
        "Make these tests pass: `tests/cart/checkout.test.ts`",
        "This should pass: `npm run test:e2e`",
        "password: src/auth/reset_password.py:42",
        "ok ? 'PASS' : 'ISSUES FOUND'",
        'const label = ok ? "password" : "one-time code 2";',
        "{ PASS: 'ALL CHECKS PASSED' }",
        "DB_PASSWORD\t2026-03-01T10:00:00Z\nNPM_TOKEN\t2026-03-02T11:30:15Z\n",
        'echo "$PASSWORD" | docker login --password-stdin',
        "echo nameserver-1.1.1.1 | sudo tee -a /etc/resolv.conf",
        "htpasswd -c /etc/nginx/users administrator1",
        f"GIT_REV={made_up(40, HEX)}\nWT_SESSION={UUID}\nJAVA_HOME=/usr/lib/jvm/java-17-openjdk-amd64\n",
    ],
)
def test_developers_talk_is_left_alone(text):
    assert not [each for form in spelled(text) for each in Secrets().find(form.encode())]


def test_a_named_key_is_also_masked_where_it_is_used_without_its_name():
    assert_masked("Try §.\nSHOP_API_KEY=§\nshop-cli login §", TOKEN)
    session = f"{UUID[:14]}7{UUID[15:]}"
    text = f'{{"id": "{session}", "text": "SESSION_TOKEN={session}"}}'
    assert json.loads(Secrets().mask(text.encode())) == {
        "id": session,
        "text": f"SESSION_TOKEN={MASK.decode()}",
    }


@pytest.mark.parametrize("text", [f"SHOP_TOKEN={TOKEN}", f"ghp_{made_up(36)}"])
def test_a_secret_is_found_where_a_large_text_is_divided(text):
    for shift in (0, 2, 7, 20):
        data = b" " * (2**20 - shift) + text.encode()
        assert [each.end for each in Secrets().find(data)] == [len(data)]


def test_pis_own_fields_keep_their_bytes():
    blob = f"{made_up(9)}/AIza{made_up(35)}+{made_up(200)}/hf_{made_up(40)}/key="
    reasoning = json.dumps({"id": f"rs_{DIGEST}", "encrypted_content": f"gAAAA-sk-{TOKEN}"})
    content = [
        {"type": "thinking", "thinking": "the password:", "thinkingSignature": blob},
        {"type": "thinking", "thinking": "token", "thinkingSignature": reasoning},
        {"type": "image", "data": f"iVBOR/ABSK{made_up(300)}"},
        {"type": "toolCall", "name": "get_token", "id": f"call_{TOKEN}", "thoughtSignature": blob},
    ]
    message = {"content": content, "responseId": TOKEN, "usage": {"totalTokens": 123456789}}
    line = json.dumps({"firstKeptEntryId": made_up(8, HEX), "message": message}, separators=(",", ":"))
    assert not Secrets().find(line.encode())


def outline(value):
    if isinstance(value, dict):
        return [outline(inner) for inner in value.values()]
    if isinstance(value, list):
        return tuple(map(outline, value))
    return str if isinstance(value, str) else value


def test_a_masked_line_keeps_its_structure_and_is_not_masked_again():
    dice, masked_lines = random.Random(3), 0
    names = [
        "password",
        "--token",
        "API_KEY",
        "api_keys",
        "DB_PASS",
        "Cookie",
        "value",
        "://me:",
        "curl -u ",
        "mysql -p",
        ":5432:a:b:",
    ]
    signs = [*"=:=: \"'`\\\n\t,]}@>ä\x1b", ": ", '": "', "\\n", ":-", "@db"]

    keys = ["".join(dice.choices(string.ascii_letters + string.digits, k=size)) for size in (9, 9, 9, 32)]

    def text():
        pieces = (dice.choice(dice.choice([names, signs, signs, keys])) for _ in range(8))
        return "".join(list(pieces)[: dice.randrange(1, 9)])

    def value(depth):
        kind = dice.randrange(6 if depth else 3)
        if kind < 3:
            return dice.choice([-12345678, 98765432109876543210987654, None]) if kind == 0 else text()
        if kind == 3:
            return [value(depth - 1) for _ in range(3)]
        fields = {dice.choice(names) + dice.choice(["", ":", "="]): value(depth - 1) for _ in range(3)}
        return fields if kind == 4 else json.dumps(fields)

    for _ in range(3000):
        entry = {"message": value(3)}
        layout = dice.choice([(",", ":"), (", ", ": ")])
        line = json.dumps(entry, separators=layout, ensure_ascii=dice.random() < 0.5).encode()
        masked = Secrets().mask(line)
        assert outline(json.loads(masked)) == outline(entry), line
        assert Secrets().mask(masked) == masked, line
        masked_lines += masked != line
    assert masked_lines > 300


def test_allowing_a_tokens_rule_lets_it_through_under_any_name():
    text = (
        f"GITHUB_TOKEN=ghp_{made_up(36)}\nOPENAI_API_KEY=sk-{made_up(48)}\nURL=redis://:{TOKEN}@db".encode()
    )
    assert [each.rule for each in Secrets().find(text)] == ["github-token", "openai-key", "url-password"]
    assert Secrets(allowed=["github-token", "openai-key", "url-password"]).mask(text) == text
    assert Secrets(allowed=["named-key", "named-password"]).mask(text).count(MASK) == 3


@pytest.mark.parametrize(
    ("allowed", "rules"),
    [("named-key", ["named-password"]), ("named-password", ["named-key"]), (TOKEN, ["named-password"])],
)
def test_a_named_secret_can_be_allowed_by_rule_or_value(allowed, rules):
    text = f"SHOP_TOKEN={TOKEN}\nDB_PASSWORD={made_up(20)}".encode()
    assert [each.rule for each in Secrets(allowed=[allowed]).find(text)] == rules


@pytest.mark.parametrize(
    ("setting", "is_secret"),
    [
        *(({"apiKey": key}, False) for key in ("ollama", "none", "lm-studio", "EMPTY", "sk-no-key-required")),
        *(({"password": value}, False) for value in ("", "$DB", "${DB_1}", "!pass show db", "!~/bin/get1")),
        ({"headers": {"Authorization": "Bearer ${SHOP_TOKEN}"}}, False),
        ({"1password": {"command": "npx", "args": ["-y", "@acme/server-v2"]}}, False),
        ({"args": ["--token", "${T}", f"docker://python:3.12-slim@sha256:{DIGEST}"]}, False),
        ({"url": "postgres://me:${PW}@db/shop", "maxTokens": "8192", "key": "ctrl+shift+k"}, False),
        ({"apiKey": made_up(6) + "7"}, True),
        ({"apiKey": f"!echo {TOKEN}"}, True),
        ({"apiKeys": {"shop": TOKEN}}, True),
        ({"password": "sunshine"}, True),
        *(({"mailer": {name: made_up(11) + "7"}}, True) for name in ("pass", "pwd", "dbPass", "bearer")),
        ({"mailer": {"pass": 83920174}}, True),
        ({"pass": 2, "bypass": "localhost", "maxToken": 200000, "requirePassword": True}, False),
        ({"password": "!Winter" + "2031"}, True),
        ({"headers": {"Authorization": f"Bearer {TOKEN}"}}, True),
        ({"args": ["--key", TOKEN]}, True),
        ({"env": {"SHOP_KEY": TOKEN}}, True),
        ({"url": f"https://host/mcp?token={TOKEN}"}, True),
    ],
)
def test_a_setting_may_refer_to_a_secret_but_not_hold_one(setting, is_secret):
    assert values.in_setting(["server"], setting) == is_secret
