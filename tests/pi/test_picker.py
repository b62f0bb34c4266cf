"""/hive, in pi's terminal interface and without one."""

from tests.pi.model import say
from tests.pi.terminal import DOWN, ENTER, terminal
from tests.search.stories import begin, entry

ESCAPE = "\x1b"


def test_type_to_search_see_and_open_among_200_sessions(pi_on, model, wsl, air, tmp_path):
    home = tmp_path / "me"
    model.will(say("Use Postgres."), say("Water the basil daily."), say("Port 5432."), say("At dawn."))
    pi_on(wsl, home, home / "shop").run("Which database?")
    pi_on(wsl, home, home / "garden").run("Any advice?")
    for number in range(200):
        answer = entry("assistant", f"Answer {number} \x1b]0;title\x07温室.", "2026-03-02T14:05")
        begin(wsl, f"s{number:03}", f"Chore {number:03}", answer, cwd="/srv/chores")
    wsl.sync()
    air.sync()
    pi = pi_on(air, home, home / "shop")
    pi.variables["TZ"] = "JST-9"

    with terminal(pi) as screen:
        screen.sees("hive: synced")
        screen.enter("/hive")
        screen.sees("wsl  shop    Which database?", "assistant: Use Postgres.", "(1/202)")
        assert screen.drawn.index("Which database?") < screen.drawn.index("Any advice?")
        screen.press(DOWN)
        screen.sees("assistant: Water the basil daily.")
        screen.press("chore 007")
        screen.sees("→ 2026-03-02 23:05  wsl  chores  Chore 007", "s007 in /srv/chores")
        screen.press(ESCAPE)
        screen.sees("──")

        screen.enter("/hive postgres")
        screen.sees("assistant: Use Postgres.")
        screen.press(ENTER)
        screen.sees("Resumed session")
        screen.enter("Which port?")
        screen.sees("Port 5432.")
        assert model.turns() == ["Which database?", "Use Postgres.", "Which port?"]

        screen.enter("/hive bas1l")
        screen.sees("No other session matches.")
        screen.press("\x7f\x7fil")
        screen.sees("wsl  garden  Any advice?")
        screen.press(ENTER)
        screen.sees("Resumed session")
        screen.enter("When?")
        screen.sees("At dawn.")

    assert model.turns() == ["Any advice?", "Water the basil daily.", "When?"]
    assert f"<cwd>\n{home}/garden\n" in model.heard(-1)


def test_without_a_terminal_a_program_chooses_and_print_mode_lists(pi_on, model, wsl):
    pi = pi_on(wsl)
    model.will(say("Use Postgres."), say("Port 5432."))
    pi.run("Which database?")
    (listed,) = wsl.run("sessions", "--json").json["sessions"]

    pi.run("/hive --which postgres")
    assert f"pi-hive: {listed['session']} " in pi.told

    with pi.endless() as bridge:
        bridge("/hive ?!")
        assert "each with a letter or digit" in bridge.told
        asked = bridge.request("prompt", "extension_ui_request", message="/hive postgres")
        while asked["method"] != "select":
            asked = bridge.request("get_state", "extension_ui_request")
        (row,) = asked["options"]
        assert row.endswith("Which database?")
        bridge.request("extension_ui_response", id=asked["id"], value=row)
        bridge.until(lambda: bridge.events[-1]["data"]["sessionId"] == listed["session"])
