"""How many secrets are masked, and what that costs a sync. Given folders, what is masked in ordinary files.

Kingfisher comes from benchmarks/requirements.txt.
"""

import argparse
import inspect
import json
import netrc
import random
import re
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from pi_hive.secrets.scanner import Secrets

from benchmarks.corpus import Corpus
from benchmarks.sync_speed import ROUNDS, Bench, sshd
from benchmarks.timing import ALONE, Work, alone, row, table

TARGET = 0.99
TOKENS_A_SHAPE = 10
PIECE = 8  # a token counts as masked if no piece of this length is left

_ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "A": _ALNUM,
    "U": _ALNUM + "_-",
    "B": _ALNUM + "+/",
    "H": "0123456789abcdef",
    "D": string.digits,
    "L": string.ascii_lowercase + string.digits,
    "C": string.ascii_uppercase + "234567",
    "P": _ALNUM + "!#%*+-.=?@^_~",
}
_UUID = "{H8}-{H4}-4{H3}-a{H3}-{H12}"
# {A40} stands for 40 characters of alphabet A. From MISTRAL_API_KEY on, most can be told only by name.
SHAPES = {
    "ANTHROPIC_API_KEY": "sk-ant-api03-{U93}AA",
    "OPENAI_API_KEY": "sk-proj-{U74}T3BlbkFJ{U74}",
    "OPENROUTER_API_KEY": "sk-or-v1-{H64}",
    "DEEPSEEK_API_KEY": "sk-{H32}",
    "MOONSHOT_API_KEY": "sk-{A48}",
    "MINIMAX_API_KEY": "sk-api-{U119}",
    "GOOGLE_API_KEY": "AIza{U35}",
    "GEMINI_API_KEY": "AQ.Ab8RN6{U44}",
    "AWS_ACCESS_KEY_ID": "AKIA{C16}",
    "AWS_BEARER_TOKEN_BEDROCK": "ABSK{B128}",
    "GROQ_API_KEY": "gsk_{A52}",
    "CEREBRAS_API_KEY": "csk-{L48}",
    "XAI_API_KEY": "xai-{A80}",
    "NVIDIA_API_KEY": "nvapi-{U64}",
    "FIREWORKS_API_KEY": "fw_{A24}",
    "TOGETHER_API_KEY": "tgp_v1_{U43}",
    "AI_GATEWAY_API_KEY": "vck_{A56}",
    "CLOUDFLARE_API_KEY": "cfut_{A40}{H8}",
    "HF_TOKEN": "hf_{A34}",
    "GITHUB_TOKEN": "ghp_{A36}",
    "GITLAB_TOKEN": "glpat-{U20}",
    "NPM_TOKEN": "npm_{A36}",
    "STRIPE_SECRET_KEY": "sk_live_51{A97}",
    "SLACK_BOT_TOKEN": "xoxb-{D12}-{D13}-{A24}",
    "TELEGRAM_BOT_TOKEN": "{D10}:AA{U33}",
    "SENDGRID_API_KEY": "SG.{U22}.{U43}",
    "SUPABASE_SECRET_KEY": "sb_secret_{U31}",
    "SENTRY_AUTH_TOKEN": "sntryu_{H64}",
    "DOPPLER_TOKEN": "dp.pt.{A43}",
    "DATABRICKS_TOKEN": "dapi{H32}",
    "MISTRAL_API_KEY": "{A32}",
    "AZURE_OPENAI_API_KEY": "{H32}",
    "ZAI_API_KEY": "{H32}.{A16}",
    "BASETEN_API_KEY": "{A8}.{A32}",
    "COHERE_API_KEY": "{A40}",
    "DEEPGRAM_API_KEY": "{H40}",
    "OLLAMA_API_KEY": "{H32}.{U24}",
    "FAL_KEY": _UUID + ":{H32}",
    "VOYAGE_API_KEY": "pa-{U43}",
    "BRAVE_API_KEY": "BSA{U28}",
    "AWS_SECRET_ACCESS_KEY": "{B40}",
    "AZURE_STORAGE_KEY": "{B86}==",
    "CLOUDFLARE_API_TOKEN": "{U40}",
    "DD_APP_KEY": "{H40}",
    "ALGOLIA_ADMIN_KEY": "{H32}",
    "MAILCHIMP_API_KEY": "{H32}-us{D2}",
    "MAILGUN_API_KEY": "key-{H32}",
    "POSTMARK_SERVER_TOKEN": _UUID,
    "AIRTABLE_PAT": "pat{A14}.{H64}",
    "NGROK_AUTHTOKEN": "2{A26}_{D1}{A20}",
    "PAGERDUTY_TOKEN": "u+{U18}",
    "TRAVIS_TOKEN": "{A22}",
    "TWITCH_CLIENT_SECRET": "{L30}",
    "DISCORD_TOKEN": "M{A23}.{U6}.{U27}",
    "AUTH0_CLIENT_SECRET": "{U64}",
    "JWT_SECRET": "{H64}",
    "SESSION_SECRET": "{B43}=",
    "DB_PASSWORD": "{A16}",
    "REDIS_PASSWORD": "{P20}",
    "SMTP_PASS": "{L12}",
}
CONTEXTS = (".env", "YAML", "JSON", "Bearer header", "Query string")
# What developers write to a model, and what their tools print. None of it is a secret.
TALK = Path(__file__).with_name("ordinary_talk.txt")
MASKS = 1000


class Case:
    """A made-up token in one context."""

    def __init__(self, name: str, shape: str, context: str, dice: random.Random) -> None:
        self.context = context
        token = re.sub(
            r"\{(\w)(\d+)\}", lambda run: "".join(dice.choices(ALPHABETS[run[1]], k=int(run[2]))), shape
        )
        self.token = quote(token, safe=":") if context == "Query string" else token
        first, *rest = name.lower().split("_")
        self.text = {
            ".env": f"PORT=3000\n{name}={token}\nDEBUG=1\n",
            "YAML": f"service:\n  {name.lower()}: {token}\n  retries: 3\n",
            "JSON": json.dumps({first + "".join(map(str.title, rest)): token, "retries": 3}, indent=2),
            "Bearer header": f'curl -H "Authorization: Bearer {token}" https://api.test/v1/items\n',
            "Query string": f"GET https://api.test/v1/items?{name.lower()}={self.token}&page=2\n",
        }[context]

    def is_masked_in(self, line: str) -> bool:
        left, around = json.loads(line)["text"], self.text.replace(self.token, "")
        pieces = (self.token[start : start + PIECE] for start in range(len(self.token) - PIECE + 1))
        return not any(piece in left and piece not in around for piece in pieces)


def in_transcript(text: str) -> str:
    return json.dumps({"type": "text", "text": text}, ensure_ascii=False, separators=(",", ":"))


def masked_now(cases: list[Case]) -> list[bool]:
    return [case.is_masked_in(Secrets().mask(in_transcript(case.text).encode()).decode()) for case in cases]


def found_by_kingfisher(cases: list[Case], folder: Path) -> list[bool]:
    """It gets each text as a plain file, and any finding in that file counts. It makes no network call."""
    (folder / "cases").mkdir()
    endings = {".env": "env", "YAML": "yaml", "JSON": "json", "Bearer header": "sh", "Query string": "log"}
    for number, case in enumerate(cases):
        (folder / f"cases/{number}.{endings[case.context]}").write_text(case.text)
    options = ["--no-validate", "--no-update-check", "--no-rule-cache", "--no-dedup", "--format=jsonl"]
    scan = subprocess.run(["kingfisher", "scan", *options, folder / "cases"], capture_output=True)
    if scan.returncode not in (0, 200):  # 200 says that it found something
        sys.exit(f"Kingfisher failed: {scan.stderr.decode()}")
    reports = map(json.loads, scan.stdout.splitlines())
    found = {int(Path(report["finding"]["path"]).stem) for report in reports if "finding" in report}
    return [number in found for number in range(len(cases))]


def masked_shares(shapes: dict[str, str], folder: Path) -> None:
    dice = random.Random(1)
    cases = [
        Case(name, shape, context, dice)
        for name, shape in shapes.items()
        for context in CONTEXTS
        for _ in range(TOKENS_A_SHAPE)
    ]
    results = masked_now(cases), found_by_kingfisher(cases, folder)
    table(f"{len(shapes)} shapes in", "pi-hive masks", "Kingfisher finds", "Target")
    for context in (*CONTEXTS, "All"):
        chosen = [number for number, case in enumerate(cases) if context in (case.context, "All")]
        shares = [sum(result[number] for number in chosen) / len(chosen) for result in results]
        verdict = f"{TARGET:.0%} {'met' if shares[0] >= TARGET else 'MISSED'}"
        row(context, *(f"{share:.1%}" for share in shares), verdict)


def sync_after_answer(bench: Bench) -> Work:
    """In each answer the model has read source code that is full of the word "password"."""
    corpus, source = bench.corpus, inspect.getsource(netrc)
    transcript = corpus.write(bench.node.root, 100_000)

    def answer() -> None:
        turn = (("user", corpus.text(150)), ("toolResult", source), ("assistant", corpus.text(600)))
        with transcript.open("a") as file:
            file.writelines(corpus.entry(None, corpus.said(role, text))[1] for role, text in turn)

    return bench.ours("sync", prepare=answer)


def with_masks(bench: Bench) -> Work:
    """An idle sync, on a node that has masked many values in its transcripts."""
    corpus, dice = bench.corpus, random.Random(2)
    for _ in range(MASKS // 10):
        with corpus.write(bench.node.root, 10_000).open("a") as file:
            tokens = (Case("GITHUB_TOKEN", "ghp_{A36}", ".env", dice).text for _ in range(10))
            file.write(corpus.entry(None, corpus.said("toolResult", "".join(tokens)))[1])
    for _ in range(2):
        bench.ours("sync").seconds()
        time.sleep(1)  # git reads again whatever changed in the second in which it wrote its index
    return bench.ours("sync")


def cost(folder: Path) -> None:
    with sshd(folder / "sshd") as server:
        bench = Bench(folder / "hive", server, Corpus(), 100)
        table(*ALONE)
        alone("Sync after an answer", sync_after_answer(bench), 3 * ROUNDS)
        alone(f"Idle sync with {MASKS:,} masked values", with_masks(bench), 3 * ROUNDS)


def false_alarms_in_talk() -> None:
    texts = TALK.read_text().splitlines()
    masked = [text for text in texts if Secrets().find(in_transcript(text).encode())]
    held = [text for text in texts if Secrets().find(f"{text}\n".encode())]
    table("Lines of ordinary talk", "Masked in a transcript", "Would hold a file back")
    row(str(len(texts)), str(len(masked)), str(len(held)))
    print(*dict.fromkeys(masked + held), sep="\n")


def distinct_texts(folders: list[Path]) -> Iterator[tuple[Path, bytes]]:
    seen = set()
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        data = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
        if data and b"\0" not in data[:8000] and hash(data) not in seen:
            seen.add(hash(data))
            yield path, data


def scan(folders: list[Path]) -> None:
    """Print every match, for a reader to judge. Real secrets are printed too."""
    files = size = masked = held = 0
    for path, data in distinct_texts(folders):
        line = in_transcript(data.decode(errors="replace")).encode()
        found, is_held = Secrets().find(line), bool(Secrets().find(data))
        files, size, masked, held = files + 1, size + len(data), masked + bool(found), held + is_held
        if found or is_held:
            print(path, "(held)" if is_held else "")
        for each in found:
            before = line[max(0, each.start - 40) : each.start].decode(errors="replace")
            print(f"    {each.rule}: {before}>>>{each.value[:60].decode(errors='replace')}")
    table("Distinct text files", "MB", "Masked in a transcript", "Held back")
    row(f"{files:,}", f"{size / 1e6:,.0f}", str(masked), str(held))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", type=Path, help="ordinary files, in which to look for false alarms"
    )
    parser.add_argument(
        "--shapes", type=Path, help="a file of other shapes: NAME, a tab and the shape on each line"
    )
    options = parser.parse_args()
    if options.folders:
        scan(options.folders)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if options.shapes:
            shapes = dict(re.findall(r"(?m)^(\w+)\t(\S*\{\S+)", options.shapes.read_text()))
            masked_shares(shapes, folder)
        else:
            masked_shares(SHAPES, folder)
            false_alarms_in_talk()
            cost(folder)


if __name__ == "__main__":
    main()
