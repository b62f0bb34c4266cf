"""One threshold decides what is masked and what stays home."""

import json

import pytest
from pi_hive.features import open_hive
from pi_hive.store.layout import AGENTS, EPISODIC
from pi_hive.sync.door import Door

from tests.support.keys import HEX, made_up
from tests.support.transcripts import PATH, entry, header, ids

CHOSEN = "Winter" + "2031!"
MASK = "[masked by pi-hive"
KEY_FILES = (
    "prod.env .envrc .pgpass .netrc .dev.vars .env~ config/master.key .vault_pass terraform.tfvars "
    "terraform.tfstate.backup id_ed25519 .pypirc"
)


def test_what_the_model_read_from_a_project_reaches_no_other_node(hive, wsl, air):
    frames = [
        "DB_PASSWORD={}",
        "MISTRAL_API_KEY={}",
        "SESSION={}",
        'export STRIPE="{}"',
        "users:\n- user:\n    token: {}",
        '{{"auths": {{"host": {{"auth": "{}"}}}}}}',
        "PGPASSWORD={} psql",
        "postgres://me:a/{}@db/shop",
    ]
    secrets = {frame: made_up(32) for frame in frames}
    secrets |= {"JWT_SECRET={}": made_up(64, HEX), "password: {}": CHOSEN}
    text = "\n".join(frame.format(secret) for frame, secret in secrets.items())
    wsl.write(PATH, header() + entry("a", None, text=text))
    hive.converge()
    assert not [secret for secret in secrets.values() if secret.encode() in hive.everything_pushed()]
    assert {each["reason"] for each in wsl.notices("masked")} >= {"named-password", "named-key"}
    assert ids(air.read(PATH)) == ["one", "a"] and air.read(PATH).count(MASK) == len(secrets)


def test_a_file_stays_home_for_whatever_a_transcript_is_masked_for(hive, wsl, air):
    held = {
        "projects/deploy.sh": f"export SHOP_API_KEY={made_up(32)}\n",
        "skills/nas/SKILL.md": f"Log in with NAS_PASSWORD={CHOSEN}\n",
        AGENTS: f"# Agent instructions\n- password: {CHOSEN}\n",
    }
    for path, text in held.items():
        wsl.write(path, text)
    wsl.write("projects/ci.yml", f"uses: docker://python:3.12-slim-bookworm@sha256:{made_up(64, HEX)}\n")
    assert {each.path for each in wsl.sync().held} == held.keys()
    air.sync()
    assert CHOSEN.encode() not in hive.everything_pushed() and air.has("projects/ci.yml")
    assert {path: wsl.read(path) for path in held} == held


def test_a_file_of_keys_stays_home_by_its_name_and_is_named(wsl, air):
    paths = {f"projects/shop/{name}" for name in KEY_FILES.split()}
    others = {f"projects/shop/{name}" for name in (".env.example", "id_ed25519.pub", "env.py", "keys.md")}
    for path in paths | others:
        wsl.write(path, "plain\n")
    assert {each.path for each in wsl.sync().held} == paths
    air.sync()
    assert {path for path in air.files() if path.startswith("projects/")} == others


def test_carried_work_is_judged_by_its_new_lines_and_may_repeat_what_the_project_has_pushed(wsl):
    door, fixture = Door(open_hive(str(wsl.root))), f'password = "{CHOSEN}"\n'.encode()
    assert door.carried("test_login.py", fixture)
    assert not door.carried("test_login.py", fixture + b"more\n", old=fixture)
    assert not door.carried("test_other.py", fixture, is_pushed=lambda value: value in fixture)
    assert all(door.carried(name, b"") for name in KEY_FILES.split())


def test_the_generated_values_in_a_projects_env_files_are_known(hive, wsl, air, tmp_path):
    values = [made_up(24) for _ in range(3)]
    project = tmp_path / "shop"
    for folder in (".git", "src/api"):
        (project / folder).mkdir(parents=True)
    (project / ".env").write_text(f"\ufeffsession = '{values[0]}'\r\nPORT=8080\r\nMODE=development\r\n")
    (project / "src/.env.local").write_text(f"DATABASE_URL=postgres://me:{values[1]}@db/shop\n")
    (project / "src/api/prod.env").write_text(f"export STRIPE={values[2]} # live\n")
    said = f"From prod.env: {' '.join(values)} in development on 8080"
    wsl.write(PATH, header().replace("/work", f"{project}/src") + entry("a", None, text=said))
    hive.converge()
    assert air.read(PATH).count(MASK) == 3 and "in development on 8080" in air.read(PATH)


@pytest.mark.parametrize("source", ["auth.json", "environment"])
def test_a_key_that_travelled_before_it_was_known_is_named_until_it_is_gone(hive, wsl, monkeypatch, source):
    key = made_up(30)
    wsl.write(PATH, header() + entry("a", None, text=f"try {key}"))
    wsl.sync()
    assert key.encode() in hive.everything_pushed()
    if source == "auth.json":
        wsl.write("auth.json", json.dumps({"provider": {"type": "api_key", "key": key}}))
    else:
        monkeypatch.setenv("MISTRAL_API_KEY", key)
    wsl.sync()
    wsl.sync()
    (notice,) = wsl.notices("travelled-key", "urgent")
    assert notice["path"] == PATH and "forget --secrets" in notice["remedy"] and key not in str(notice)
    wsl.delete(PATH)
    wsl.sync()
    assert not wsl.notices("travelled-key")


def test_a_password_that_is_a_plain_word_is_not_forgotten_from_all_history(wsl):
    key = made_up(32)
    wsl.git("config", "hive.secretAllow", json.dumps(["named-key", "named-password"]))
    wsl.append(EPISODIC, f"- SHOP_API_KEY={key}\nDB_PASSWORD=sunflower\n")
    wsl.sync()
    wsl.git("config", "--unset", "hive.secretAllow")
    found = wsl.run("doctor", "--history").out
    assert "named-key" in found and "named-password" not in found
