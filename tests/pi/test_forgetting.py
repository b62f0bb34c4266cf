"""What the real pi stored, and what it makes of it after a forget."""

from pi_hive.store.layout import SEMANTIC

from tests.pi.model import call, say
from tests.support.forgetting import forget_session, forget_text, traces, traces_anywhere
from tests.support.forgetting_model import no_grace

CODE = 'The "back" door code is 7741-zèbre'


def test_pi_continues_a_fork_that_lost_its_parent_and_a_fact_in_its_stored_prompt(pi_on, model, hive, master):
    pi = pi_on(master)
    master.append(SEMANTIC, f"- Tea, no sugar\n- {CODE}\n")
    model.will(say("Sorry about the diagnosis."))
    pi.run("My diagnosis came")
    [private] = [each["session"] for each in master.run("sessions", "--json").json["sessions"]]
    (diary := pi.home / "diary").write_text("The diagnosis was hard.\n\nClinic.")
    master.run("close", "--session-id", private, "--summary", "About my diagnosis", "--diary", diary)
    model.will(say(f"Noted: {CODE}. Now the pump."))
    pi.run("--fork", private, "Remind me of the code")
    assert "Clinic." in model.heard(0) and CODE in model.heard(0)

    with no_grace:
        forget_session(master, private)
        forget_text(master, CODE)
        hive.converge()

    assert traces_anywhere(hive, "diagnosis", "Clinic", "7741-z", private) == {}
    model.will(say("Go on."))
    pi.run("--continue", "Where were we?")
    assert "Noted: [forgotten]. Now the pump." in model.heard(0, "assistant")
    assert "Tea, no sugar" in model.heard(0) and "Remind me of the code" in model.heard(0, "user")


def test_what_prompts_and_look_ups_quoted_from_an_unclosed_session_goes_too(pi_on, model, hive, master):
    pi = pi_on(master)
    model.will(say("Sorry about the diagnosis."))
    pi.run("My diagnosis came")
    [private] = [each["session"] for each in master.run("sessions", "--json").json["sessions"]]
    pi.run("The pump leaks")
    look_ups = call("recall"), call("recall", query="sorry pump"), call("recall", session=private)
    model.will(*look_ups, say("Found it."))
    pi.run("What was new?")
    assert model.heard(-1).count("diagnosis") == 5

    with no_grace:
        forget_session(master, private)
        hive.converge()

    assert traces_anywhere(hive, "diagnosis", private) == {}
    pi.run("--continue", "And now?")
    assert model.heard(-1, "tool").split() == ["[forgotten]"] * 3 and "Found it." in model.heard(-1)


def test_pi_works_on_in_a_folder_whose_name_is_forgotten_under_it(pi_on, model, hive, master):
    pi = pi_on(master)
    pi.cwd = pi.home / "code/quarry-site"
    pi.cwd.mkdir(parents=True)
    with pi.endless() as send, no_grace:
        send("Plan the site")
        forget_text(master, "quarry")
        send("Now build it")
        result = master.sync()

    [path] = [path for path in master.files() if "quarry" in path]
    assert "Plan the site" in master.read(path) and "Now build it" in master.read(path)
    assert [held.path.rpartition("/")[2] for held in result.held] == [path.rpartition("/")[2]]
    assert traces(hive.remote, "quarry", "Now build it") == []
