"""What leaves the node, what stays, and that carrying only reads."""

import json
import subprocess
import uuid
from unittest import mock

import pytest
from pi_hive.errors import HiveError
from pi_hive.features import open_hive
from pi_hive.projects import carry, checkout, gather
from pi_hive.sync import health

from tests.projects.clones import CART, carried
from tests.support.forgetting import forget_session, forget_text, traces_anywhere
from tests.support.keys import made_up


def told(clone):
    return " ".join(each.text for each in health.current(clone.hive))


def test_carrying_changes_no_byte_of_the_repo_and_runs_none_of_its_programs(on_wsl, tmp_path):
    on_wsl.write(".gitattributes", "*.md filter=crypt\n")
    on_wsl.commit()
    on_wsl.write("README.md", "# Plan\n")
    on_wsl.append("cart.py", "# more\n")
    for name in ("post-index-change", "reference-transaction", "watch"):
        on_wsl.write(f".git/hooks/{name}", f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
        (on_wsl.root / ".git/hooks" / name).chmod(0o755)
    for key in ("core.fsmonitor", "filter.crypt.clean"):
        on_wsl.git("config", key, ".git/hooks/watch")
    before = on_wsl.every_byte()

    on_wsl.answer()
    assert on_wsl.every_byte() == before and not (tmp_path / "ran").exists()
    assert "README.md (git stores it through a filter)" in told(on_wsl)
    [stored] = carried(on_wsl.node).values()
    assert b"# more" in stored and b"# Plan" not in stored and b"price_3" not in stored
    head = on_wsl.node.head
    on_wsl.answer()
    assert on_wsl.node.head == head


def test_a_node_that_does_not_carry_only_describes(on_wsl):
    on_wsl.node.git("config", "--unset", "hive.carryWork")
    on_wsl.write("new.py", "pass\n")
    described = on_wsl.answer()
    assert [path for path, _ in described.changed] == ["new.py"]
    assert not carried(on_wsl.node)


def test_what_must_not_travel_stays_and_is_named_on_both_nodes(hive, on_wsl, on_air):
    token, login, plain = "ghp_" + made_up(36), made_up(40), made_up(20)
    on_wsl.node.write("auth.json", json.dumps({"acme": {"type": "api_key", "key": login}}))
    home = {".env": f"A={plain}\n", "deploy.sh": token, "cart.py": CART + login, "logo.png": f"\0 {token}"}
    home["compose.yml"] = f"services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: {plain}\n"
    for name in (".netrc", ".dev.vars", ".env~", "config/master.key", ".vault_pass", "terraform.tfvars"):
        home[name] = plain
    for path, text in {**home, "big.csv": plain * 110_000, "build/out": plain, "ok.py": "pass\n"}.items():
        on_wsl.write(path, text)
    on_wsl.git("init", "--quiet", "vendor")
    on_wsl.answer()

    notes = " ".join(on_air.bring().notes)
    assert on_air.git("status", "--porcelain") == "?? ok.py"
    assert set(on_wsl.carry().left_home) == {*home, "big.csv", "vendor/"}
    assert ".env (" in notes and ".env (" in told(on_wsl)
    assert "build/" in notes and not health.held(on_wsl.hive)
    assert not any(text.encode() in hive.everything_pushed() for text in (token, login, plain))

    before = on_wsl.files()
    on_air.write("ok.py", "better\n")
    on_air.answer()
    on_wsl.bring()
    assert on_wsl.files() == before | {"ok.py": b"better\n"}


def test_work_that_cannot_travel_says_why_until_it_can(hive, on_wsl, on_air, monkeypatch):
    def stays(words):
        assert words in on_wsl.answer().stays and words in told(on_wsl)
        with pytest.raises(HiveError, match=words):
            on_air.bring()

    token = "ghp_" + made_up(36)
    on_wsl.write("deploy.sh", token)
    on_wsl.commit()
    on_wsl.delete("deploy.sh")
    on_wsl.commit()
    stays("cannot travel without deploy.sh")
    assert token.encode() not in hive.everything_pushed()

    on_wsl.git("reset", "--quiet", "--hard", "origin/main")
    on_wsl.append("cart.py", "# more\n" * 20)
    on_wsl.commit()
    on_wsl.git("rebase", "--exec", "false", "origin/main", check=False)
    stays("a rebase is in progress")

    on_wsl.git("rebase", "--abort")
    with monkeypatch.context() as patch:
        patch.setattr(gather, "MOST_BYTES", 100)
        stays("would take the work over")
    assert not on_wsl.answer().stays and not told(on_wsl)


def test_a_submodule_travels_as_its_commit_id_only(shop, on_wsl, on_air):
    on_wsl.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(shop.remote), "lib")
    on_wsl.commit()
    on_wsl.append("lib/cart.py", "# inside\n")
    on_wsl.answer()
    notes = " ".join(on_air.bring().notes)
    assert on_air.head == on_wsl.head and on_air.clean
    assert "lib (it is a repo of its own)" in notes and "git submodule update" in notes


@pytest.mark.slow
def test_forget_reaches_carried_work_and_no_broken_code_is_brought(hive, master, on_wsl, on_air):
    on_wsl.write("client.py", 'NAME = "Zürcher Quarry"\n')
    on_wsl.write("ok.py", "pass\n")
    on_wsl.answer()
    master.sync()
    forget_text(master, "Zürcher Quarry")
    hive.converge()
    with pytest.raises(HiveError, match="pi-hive forget"):
        on_air.bring()
    assert on_air.clean

    on_wsl.answer()
    assert "client.py (" in on_air.bring().notes[0]
    assert on_air.has("ok.py") and not on_air.has("client.py")
    assert traces_anywhere(hive, "Zürcher Quarry") == {}
    assert "Quarry" in on_wsl.read("client.py")


def test_nothing_in_a_private_folder_is_carried_or_named(hive, on_wsl):
    def make_private(folder):
        on_wsl.node.git("config", "hive.private", json.dumps([str(folder)]))

    make_private(on_wsl.root / "clients")
    on_wsl.write("clients/quarry.md", "quarry\n")
    on_wsl.write("ok.py", "pass\n")
    assert [path for path, _ in on_wsl.answer().changed] == ["ok.py"]
    on_wsl.commit()
    assert "private" in on_wsl.answer().stays
    assert b"quarry" not in hive.everything_pushed()

    make_private(on_wsl.root.parent)
    on_wsl.git("reset", "--quiet", "origin/main")
    on_wsl.write("later.py", "pass\n")
    assert not on_wsl.answer().repo
    assert b"later.py" not in hive.everything_pushed()


def test_a_fixture_that_the_project_has_pushed_holds_no_code_back(on_wsl, on_air):
    line = f'TOKEN = "ghp_{made_up(36)}"\n'
    on_wsl.write("test_a.py", line)
    on_wsl.commit()
    on_wsl.git("push", "--quiet")
    on_wsl.write("test_a.py", "import test_b\n")
    on_wsl.write("test_b.py", f"import os\n{line}")
    on_wsl.answer()
    on_air.bring()
    assert on_air.state() == on_wsl.state()


def test_a_file_that_gains_a_secret_on_air_is_not_taken_from_wsl(on_wsl, on_air):
    on_wsl.write("deploy.sh", "deploy\n")
    on_wsl.write("ok.py", "pass\n")
    on_wsl.answer()
    on_air.bring()
    on_air.append("deploy.sh", "ghp_" + made_up(36))
    on_air.append("ok.py", "more\n")
    on_air.answer()
    assert on_wsl.bring().files == ["ok.py"]


def test_crons_sync_carries_what_was_done_by_hand_for_two_weeks(on_wsl, on_air, monkeypatch):
    on_wsl.answer()
    on_wsl.write("coupons.py", "RATE = 5\n")
    on_wsl.commit()
    on_wsl.append("cart.py", "# by hand\n")
    assert on_wsl.node.run("sync", "--cron").code == 0
    on_air.bring()
    assert on_air.state() == on_wsl.state()

    with mock.patch("subprocess.Popen", wraps=subprocess.Popen) as started:
        carry.carry_recent(on_wsl.hive)
    assert [call.args[0][1] for call in started.call_args_list] == ["config", "status"]  # the hive's config
    assert not on_wsl.node.sync().committed

    on_wsl.append("cart.py", "# much later\n")
    monkeypatch.setattr(carry, "RECENT_SECONDS", 0)
    carry.carry_recent(on_wsl.hive)
    assert not on_wsl.node.sync().committed


def test_several_lines_and_a_binary_file_are_stored_as_plain_text_for_forget(on_wsl):
    on_wsl.append("cart.py", "# Zürcher\n# Quarry\n")
    on_wsl.write("notes.db", b"\0\xff" + "Zürcher Mill".encode())
    on_wsl.carry()
    [stored] = carried(on_wsl.node).values()
    assert "# Zürcher\\n# Quarry" in stored.decode() and "Zürcher Mill" in stored.decode()


@pytest.mark.slow
def test_forgetting_a_session_removes_the_work_that_it_carried(hive, master, shop, wsl):
    on_wsl, session = shop.clone(wsl), str(uuid.uuid4())
    transcript = f"sessions/--shop--/2026-03-01T10-00-00-000Z_{session}.jsonl"
    wsl.write(transcript, json.dumps({"type": "session", "version": 3, "id": session, "cwd": "/shop"}) + "\n")
    on_wsl.write("offer.md", "Our last price\n")
    on_wsl.answer(transcript)
    master.sync()
    forget_session(master, session)
    hive.converge()
    assert traces_anywhere(hive, "Our last price") == {} and on_wsl.has("offer.md")


def test_a_conversation_outside_a_repo_only_names_the_node(wsl, air, on_wsl, tmp_path):
    there = checkout.after_answer(on_wsl.hive, str(tmp_path))
    assert not checkout.compare(open_hive(str(air.root)), str(tmp_path), there._asdict())
    assert "git clone" in checkout.compare(open_hive(str(air.root)), str(tmp_path), on_wsl.carry()._asdict())
