"""The code follows its conversation, in the real pi."""

import json

from tests.pi.harness import eventually
from tests.pi.model import bash, call, say
from tests.projects.clones import Shop, carried


def descriptions(node):
    [transcript] = (node.root / "sessions").rglob("*.jsonl")
    entries = map(json.loads, transcript.read_text().splitlines())
    return [entry["data"] for entry in entries if entry.get("customType") == "pi-hive-checkout"]


def moves(model):
    return [text for text in model.news() if "This conversation moved" in text]


def test_both_are_told_what_differs_after_a_move_and_bring_brings_it(pi_on, model, wsl, air, tmp_path):
    shop = Shop(tmp_path)
    on_wsl, on_air = shop.clone(wsl), shop.clone(air)
    wsl_pi, air_pi = (pi_on(each.node, tmp_path / each.name, each.root) for each in (on_wsl, on_air))
    model.will(bash("git switch -c coupons && echo '# coupons' >> cart.py && echo RATE=5 > coupons.py"))
    wsl_pi.run("Add coupons")

    model.will(say("Not here."), call("read", path="coupons.py"))
    with air_pi.endless("-c") as send:
        send("Where were we?")
        [message] = moves(model)
        for words in ("from wsl to air", "branch coupons", "coupons.py is missing", "cart.py differs"):
            assert words in message and send.told.count(words) == 1
        assert on_air.clean

        send("/hive bring")
        assert "bring --undo" in send.told and on_air.state() == on_wsl.state()
        send("Read it")
        assert "RATE=5" in model.heard(-1, "tool") and "Brought the work from wsl" in model.heard(-1)
        assert moves(model) == [message]
        eventually(lambda: descriptions(air)[-1]["node"] == "air" and descriptions(air)[-1]["changed"])
    eventually(lambda: air.clean)
    air.sync()

    model.will()
    wsl_pi.run("-c", "And now?")
    assert moves(model)[-1] == "From the hive: This conversation moved from air to wsl."
    assert "moved from air to wsl" in wsl_pi.told


def test_work_reaches_the_remote_when_pi_is_killed_after_its_answer(pi_on, model, hive, wsl, tmp_path):
    on_wsl = Shop(tmp_path).clone(wsl)
    model.will(say("Hello."), say("Again."), say("Done."))
    with pi_on(wsl, cwd=on_wsl.root).endless() as send:
        send("One")
        send("Two")
        eventually(lambda: descriptions(wsl))
        assert not carried(wsl)
        on_wsl.write("coupons.py", "RATE = 5\n")
        send("Three")
        eventually(lambda: carried(wsl))
    eventually(lambda: b"RATE = 5" in hive.everything_pushed())
    assert [each["changed"] for each in descriptions(wsl)].count([]) == 1
