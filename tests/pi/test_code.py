"""The code follows its conversation, in the real pi."""

import json

import pytest

from tests.pi.harness import eventually
from tests.pi.model import bash, call, say
from tests.pi.terminal import ENTER, terminal
from tests.projects.clones import Shop, carried


def descriptions(node):
    [transcript] = (node.root / "sessions").rglob("*.jsonl")
    entries = map(json.loads, transcript.read_text().splitlines())
    return [entry["data"] for entry in entries if entry.get("customType") == "pi-hive-checkout"]


def moves(model):
    return [text for text in model.news() if "This conversation moved" in text]


@pytest.fixture
def shops(pi_on, wsl, air, tmp_path):
    """A clone on wsl and one on air, and then a pi in each."""
    shop = Shop(tmp_path)
    clones = shop.clone(wsl), shop.clone(air)
    return *clones, *(pi_on(each.node, tmp_path / each.name, each.root) for each in clones)


def test_a_feature_goes_there_and_back_twice_with_nothing_typed_but_pi_c_and_a_yes(shops, model, hive):
    on_wsl, on_air, wsl_pi, air_pi = shops
    model.will(bash("git switch -c coupons && echo 'RATE = 0' > coupons.py"), say("Begun."))
    wsl_pi.run("Add coupons")

    there = on_wsl
    for leg, (here, pi) in enumerate([(on_air, air_pi), (on_wsl, wsl_pi)] * 2, 1):
        model.will(bash(f"sed -i 's/= .*/= {leg}/' coupons.py"), say(f"Changed {leg}."))
        with terminal(pi, "-c") as screen:
            screen.sees(f"Bring the work from {there.name}?", "coupons.py")
            screen.press(ENTER)
            screen.sees("bring --undo")
            assert here.state() == there.state()
            screen.enter("Change the rate")
            screen.sees(f"Changed {leg}.")
            assert f"Brought the work from {there.name}" in model.heard(-1)
            screen.until(lambda: descriptions(here.node)[-1]["node"] == here.name)  # noqa: B023
            if leg % 2:
                here.commit(f"Rate {leg}")
            here.append("cart.py", f"# by hand {leg}\n")
        eventually(lambda: f"# by hand {leg}".encode() in hive.everything_pushed())  # noqa: B023
        there = here
    assert on_wsl.read("coupons.py") == "RATE = 4\n" and on_wsl.read("cart.py").count("by hand") == 4


def test_without_a_screen_both_are_told_what_differs_and_how_to_bring_it(shops, model, air):
    on_wsl, on_air, wsl_pi, air_pi = shops
    model.will(bash("git switch -c coupons && echo '# coupons' >> cart.py && echo RATE=5 > coupons.py"))
    wsl_pi.run("Add coupons")

    model.will(say("Not here."), call("read", path="coupons.py"))
    with air_pi.endless("-c") as send:
        send("Where were we?")
        [message] = moves(model)
        for words in ("from wsl to air", "branch coupons", "coupons.py is missing", "cart.py differs"):
            assert words in message and words in send.told
        assert "`pi-hive bring" in message and "/hive bring" not in message and "/hive bring" in send.told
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
    assert moves(model)[-1].endswith(": This conversation moved from air to wsl.")
    assert "moved from air to wsl" in wsl_pi.told and "bring" not in wsl_pi.told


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
