"""What leaves the node, what stays, and that carrying only reads."""

import json
import uuid

import pytest
from pi_hive.errors import HiveError
from pi_hive.projects import checkout, gather
from pi_hive.sessions import private
from pi_hive.store.hive import Hive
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

    assert on_wsl.answer().carried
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
    assert [path for path, _ in described.changed] == ["new.py"] and not described.carried
    assert not carried(on_wsl.node)


def test_what_must_not_travel_stays_and_is_named_on_both_nodes(hive, on_wsl, on_air):
    token, login, plain = "ghp_" + made_up(36), made_up(40), made_up(20)
    on_wsl.node.write("auth.json", json.dumps({"acme": {"type": "api_key", "key": login}}))
    home = {".env": f"A={plain}\n", "deploy.sh": token, "cart.py": CART + login, "logo.png": f"\0{plain}"}
    for path, text in {**home, "big.csv": plain * 110_000, "build/out": plain, "ok.py": "pass\n"}.items():
        on_wsl.write(path, text)
    on_wsl.git("init", "--quiet", "vendor")
    on_wsl.answer()

    notes = " ".join(on_air.bring().notes)
    assert on_air.git("status", "--porcelain") == "?? ok.py"
    for path in (*home, "big.csv", "vendor/"):
        assert path in notes and path in told(on_wsl)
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
        stays("it is over")
    assert on_wsl.answer().carried and not told(on_wsl)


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
    assert "client.py (it holds a text that the hive has forgotten)" in on_air.bring().notes[0]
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
    assert not on_wsl.answer().carried
    assert b"later.py" not in hive.everything_pushed()


def test_what_a_private_session_changed_stays_when_another_session_answers(hive, on_wsl, monkeypatch):
    on_wsl.write("ok.py", "pass\n")
    on_wsl.answer()
    with monkeypatch.context() as patch:
        patch.setenv(private.VARIABLE, "1")
        on_wsl.write("diagnosis.md", "gout\n")
        head = on_wsl.node.head
        on_wsl.answer()
        assert on_wsl.node.head == head

    on_wsl.git("stash", "--quiet", "-u")
    on_wsl.answer()
    on_wsl.git("stash", "pop")
    assert [path for path, _ in on_wsl.answer().changed] == ["ok.py"]
    assert "what a private session changed" in told(on_wsl) and carried(on_wsl.node)
    on_wsl.append("diagnosis.md", "more\n")
    on_wsl.commit()
    assert "private" in on_wsl.answer().stays
    assert not any(text in hive.everything_pushed() for text in (b"gout", b"diagnosis"))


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
    assert (
        checkout.compare(Hive(str(air.root)), str(tmp_path), there)[1]
        == "This conversation moved from wsl to air."
    )
    assert "git clone" in checkout.compare(Hive(str(air.root)), str(tmp_path), on_wsl.carry())[1]
