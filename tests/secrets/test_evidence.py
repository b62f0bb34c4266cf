"""What sync does with a secret that is known only by its name depends on how sure that is."""

import json

from pi_hive.secrets.scanner import MASK
from pi_hive.store.layout import EPISODIC

from tests.support.keys import HEX, made_up
from tests.support.transcripts import PATH, entry, header, ids

CHOSEN = "Winter" + "2031!"


def test_what_the_model_read_from_a_project_reaches_no_other_node(hive, wsl, air):
    frames = [
        "DB_PASSWORD={}",
        "MISTRAL_API_KEY={}",
        "users:\n- user:\n    token: {}",
        '{{"auths": {{"host": {{"auth": "{}"}}}}}}',
        "PGPASSWORD={} psql",
        "postgres://me:a/{}@db/shop",
    ]
    secrets = {frame: made_up(32) for frame in frames} | {
        "JWT_SECRET={}": made_up(64, HEX),
        "password: {}": CHOSEN,
    }
    text = "\n".join(frame.format(secret) for frame, secret in secrets.items())
    wsl.write(PATH, header() + entry("a", None, text=text))
    warnings = " ".join(wsl.sync().warnings)
    air.sync()
    assert not [secret for secret in secrets.values() if secret.encode() in hive.everything_pushed()]
    assert "named-password" in warnings and "named-key" in warnings
    assert ids(air.read(PATH)) == ["one", "a"] and air.read(PATH).count(MASK.decode()) == len(secrets)


def test_a_file_is_held_only_for_a_sure_secret(hive, wsl, air):
    wsl.write("projects/deploy.sh", f"export SHOP_API_KEY={made_up(32)}\n")
    wsl.write("projects/howto.md", f"Log in with password: {CHOSEN}\n")
    wsl.write("projects/ci.yml", f"uses: docker://python:3.12-slim-bookworm@sha256:{made_up(64, HEX)}\n")
    assert "projects/deploy.sh: it holds a credential (rule: named-key)" in wsl.run("sync").out
    air.sync()
    assert not air.has("projects/deploy.sh") and air.has("projects/ci.yml")
    assert CHOSEN in air.read("projects/howto.md")


def test_a_commit_made_by_hand_does_not_pass_what_sync_would_mask(hive, wsl, air):
    wsl.append(EPISODIC, f"- the password is {CHOSEN}\n")
    wsl.git("commit", "-am", "by hand")
    hive.converge()
    assert CHOSEN.encode() not in hive.everything_pushed()
    assert air.read(EPISODIC).endswith(f"- the password is {MASK.decode()}\n")


def test_only_a_sure_secret_is_forgotten_from_history(hive, wsl):
    key = made_up(32)
    wsl.git("config", "hive.secretAllow", json.dumps(["named-key", "named-password"]))
    wsl.append(EPISODIC, f"- SHOP_API_KEY={key} password: {CHOSEN}\n")
    wsl.sync()
    wsl.git("config", "--unset", "hive.secretAllow")
    found = wsl.run("doctor", "--history").out
    assert "named-key" in found and "named-password" not in found
    assert wsl.run("forget", "--secrets", "--yes").code == 0
    assert key not in wsl.read(EPISODIC) and CHOSEN in wsl.read(EPISODIC)
