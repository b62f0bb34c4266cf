"""What goes with a session, and what belongs to another one."""

import json

import pytest
from pi_hive.features import open_hive
from pi_hive.forget.forgotten import Forgotten
from pi_hive.memory.close import Distillation
from pi_hive.memory.close import close as close_with
from pi_hive.memory.close_input import Words
from pi_hive.memory.remember import remember
from pi_hive.sessions import paused, project
from pi_hive.store.layout import EPISODIC, SEMANTIC, WORKING

from tests.support import transcripts
from tests.support.forgetting import close, facts, forget_session, prompt, traces_anywhere
from tests.support.hive import git
from tests.support.keys import made_up

PRIVATE = "019c0ffe-0000-7000-8000-00000000aaaa"
OTHER = "019c0ffe-0000-7000-8000-00000000bbbb"


def talk(node, session, words, day=1, cwd="/work"):
    header = {"type": "session", "version": 3, "id": session, "timestamp": f"2026-03-0{day}T10:00:00.000Z"}
    path = f"sessions/--work--/2026-03-0{day}T10-00-00-000Z_{session}.jsonl"
    node.write(path, json.dumps({**header, "cwd": cwd}) + "\n" + transcripts.entry("a", None, day, words))
    return path


def message(**fields):
    return {"type": "message", "message": fields}


def output(text):
    return message(role="toolResult", toolCallId="a", content=[{"type": "text", "text": text}])


@pytest.mark.slow
def test_a_private_session_takes_its_memory_copies_and_forked_entries_along(hive, master, wsl):
    path = f"sessions/--work--/2026-03-01T10-00-00-000Z_{PRIVATE}.jsonl"
    entries = transcripts.entry("p1", None, 1, "my diagnosis") + transcripts.entry(
        "p2", "p1", 2, "diagnosis 2"
    )
    for copy in (path, f"conflicts/air-1234abcd/{path}", "projects/saved.txt"):
        wsl.write(copy, transcripts.header(PRIVATE) + entries)
    wsl.write(path.replace(".jsonl", "/run-0/session.jsonl"), transcripts.header("sub") + entries)
    header = json.dumps({**json.loads(transcripts.header("fork")), "parentSession": f"/agent/{path}"}) + "\n"
    wsl.write(
        "sessions/--work--/T_fork.jsonl", header + entries + transcripts.entry("f1", "p2", 3, "own words")
    )
    close(wsl, "before", "Fixed the pump", diary="### What happened today\nPump fixed.")
    close(
        wsl,
        PRIVATE,
        "Talked about my diagnosis",
        diary="### What happened today\nClinic.\n\n---\n\nThe diagnosis was hard.",
    )
    diary = next(name for name in wsl.files() if name.endswith(".md") and "diary/" in name)
    wsl.append(diary, "A line added by hand.\n")
    close(wsl, "after", "Fixed the fan", diary="Fan fixed.")
    shown = prompt("a", None, wsl.run("load").out) + prompt(
        "b", "a", "cut here:\nThe diagnosis was hard.\nrest"
    )
    wsl.write(
        transcripts.PATH,
        transcripts.header() + shown + transcripts.entry("c", "b", 1, wsl.run("load", "--json").out),
    )
    wsl.append(EPISODIC, f"- 2026-03-01 10:00 | {PRIVATE[:8]} | A diagnosis, closed by hand\n")
    hive.converge()

    result = forget_session(master, PRIVATE[:30])
    hive.converge()

    assert len(result.removed) == 4 and result.messages == 1
    assert traces_anywhere(hive, "diagnosis", "Clinic", PRIVATE) == {}
    assert [line.split(" | ")[1] for line in wsl.read(EPISODIC).splitlines()[2:]] == ["before", "after"]
    assert "### What happened today\nPump fixed.\nA line added by hand.\n\n---\n\n## " in wsl.read(diary)
    assert "Fan fixed." in wsl.read(diary)
    [own] = map(json.loads, wsl.read("sessions/--work--/T_fork.jsonl").splitlines()[1:])
    assert (own["id"], own["parentId"]) == ("f1", None)
    assert "session: Fixed the fan" in wsl.git("log", "--format=%s")
    assert not forget_session(master, PRIVATE[:30]).record


@pytest.mark.slow
@pytest.mark.parametrize("session", [PRIVATE, "clinic"])
def test_what_its_closes_added_to_memory_goes_and_all_else_stays(hive, master, wsl, air, session):
    talk(wsl, session, "my diagnosis")
    close(wsl, "before", "The pump", semantic="## Home\n- The pump leaks", working="- Buy a seal")
    wsl.append(SEMANTIC, "- Typed by hand just before\n")
    added = (
        "## Home\n- The pump leaks\n- Has gout\n## Health\n- The diagnosis came in March\n## Work\n- Off sick"
    )
    close(wsl, session, "A talk", semantic=added, working="- Buy a seal\n- Book the diagnosis review")
    close(wsl, "after", "The job", semantic="## Work\n- Works from home")
    wsl.write(transcripts.PATH, transcripts.header() + json.dumps(output(wsl.read(SEMANTIC))) + "\n")
    hive.converge()
    wsl.go_offline()
    close(wsl, session, "More talk", semantic="## Home\n- A second diagnosis")
    air.go_offline()
    close(
        air,
        "elsewhere",
        "The fan",
        semantic="## Home\n- The fan hums",
        working=air.read(WORKING) + "- Oil it",
    )

    shown = master.run("forget", "--session", session, "--dry-run", "--json").json
    forget_session(master, session)
    wsl.go_online()
    air.go_online()
    hive.converge()

    assert {"- Has gout", "- Book the diagnosis review"} < set(shown["facts"])
    assert traces_anywhere(hive, "diagnosis", "gout", "Off sick", "Health", "More talk") == {}
    kept = ["- The fan hums", "- The pump leaks", "- Typed by hand just before", "- Works from home"]
    assert facts(master) == kept and "## Work\n" in master.read(SEMANTIC) and master.set_aside() == []
    assert set(facts(master, WORKING)) == {"- Buy a seal", "- Oil it"}

    close(air, "later", "Said again, on purpose", semantic="- Has gout")
    hive.converge()
    assert "- Has gout" in facts(master)


def test_a_checkpoint_that_covered_it_with_another_session_goes_whole(hive, master):
    talk(master, PRIVATE, "my diagnosis")
    talk(master, OTHER, "the pump", day=2)
    close(master, OTHER, "Mended the pump", diary="It was the seal.")
    words = Words(OTHER, "Pump and diagnosis", "Also a diagnosis came.", "", "- Has a diagnosis", "")
    close_with(
        open_hive(str(master.root)), words, distillation=Distillation(master.head, [OTHER, PRIVATE], [])
    )

    forget_session(master, PRIVATE)

    assert traces_anywhere(hive, "diagnosis") == {}
    assert "Mended the pump" in master.read(EPISODIC) and b"It was the seal." in b"".join(
        master.files().values()
    )


def test_a_close_by_the_users_own_skill_takes_its_facts_and_its_message(hive, master):
    talk(master, PRIVATE, "hello")
    master.append(EPISODIC, f"- 2026-03-01 10:00 | {PRIVATE[:8]} | A talk\n")
    master.append(SEMANTIC, "- Has a diagnosis\n")
    master.sync(message="remember the diagnosis")
    master.write(EPISODIC, master.read(EPISODIC).replace("A talk", "A long talk"))
    master.append(SEMANTIC, "- Tea\n")
    master.sync()

    forget_session(master, PRIVATE)

    assert traces_anywhere(hive, "diagnosis", "long talk") == {} and facts(master) == ["- Tea"]


@pytest.mark.slow
@pytest.mark.parametrize("begun", ["after following", "before following"])
def test_a_later_session_with_the_same_id_is_kept(hive, master, wsl, begun):
    talk(wsl, "review", "my diagnosis")
    close(wsl, "review", "About a diagnosis", diary="The diagnosis was hard.")
    forget_session(master, "review")
    if begun == "after following":
        wsl.sync()

    later = talk(wsl, "review", "the pump", day=2)
    close(wsl, "review", "Mended the pump", diary="It was the seal.", semantic="- The seal is 12 mm")
    hive.converge()
    close(master, "review", "Tested the pump")
    hive.converge()

    assert master.has(later) and traces_anywhere(hive, "diagnosis") == {}
    assert [line.split(" | ")[2] for line in facts(wsl, EPISODIC)] == ["Mended the pump", "Tested the pump"]
    assert facts(wsl) == ["- The seal is 12 mm"] and b"It was the seal." in b"".join(wsl.files().values())
    assert forget_session(master, "review").removed[-1] == later and traces_anywhere(hive, "pump")["wsl"]
    wsl.sync()
    assert traces_anywhere(hive, "pump", "seal is") == {}


def test_an_id_that_two_sessions_share_is_refused_and_a_path_tells_them_apart(hive, master):
    first = talk(master, "review", "my diagnosis")
    close(master, "review", "About a diagnosis", semantic="- Has a diagnosis")
    second = talk(master, "review", "the pump", day=2)
    close(master, "review", "Mended the pump", semantic="- The pump is mended")

    ran = master.run("forget", "--session", "review", "--yes")
    assert ran.code == 2 and first in ran.err and second in ran.err and master.has(first)

    assert forget_session(master, first).removed == (first,) and not forget_session(master, first).record
    assert traces_anywhere(hive, "diagnosis") == {} and master.has(second)
    assert "Mended the pump" in master.read(EPISODIC) and facts(master) == ["- The pump is mended"]


def test_carrying_pauses_where_it_worked_and_nowhere_else(hive, master, wsl, tmp_path):
    for name in ("shop", "blog"):
        git(tmp_path, "init", "--quiet", name)
        git(tmp_path / name, "remote", "add", "origin", f"https://example.com/me/{name}")
    talk(wsl, PRIVATE, "edit the shop", cwd=str(tmp_path / "shop"))
    wsl.sync()

    forget_session(master, PRIVATE)
    wsl.sync()

    node = open_hive(str(wsl.root))
    found = [paused.is_paused(node, project.of(str(tmp_path / name), node.root)) for name in ("shop", "blog")]
    assert found == [True, False]


@pytest.mark.parametrize("session", [PRIVATE, "review"])
def test_an_output_that_names_it_is_blanked_whole_and_what_people_said_stays(session):
    forgotten = Forgotten()
    forgotten.add_session(session, (), "2027")
    row = f"2026-03-01 10:00 | wsl | {session} | user\n    My diagnosis\nTwo found."
    entries = (
        output(row),
        output(json.dumps({"sessions": [{"session": session, "title": "My diagnosis"}]})),
        message(
            role="bashExecution", command="pi-hive show", output=f"Session {session} on wsl\nA diagnosis"
        ),
        {
            "type": "custom_message",
            "customType": "pi-hive-news",
            "content": row,
            "details": {"a": "diagnosis"},
        },
        {"type": "custom", "customType": "pi-hive-start", "data": {"recent": row, "node": "wsl"}},
        output(f"2026-03-01 10:00 | wsl | {OTHER} | user\n    Please review the pump"),
        message(role="user", content=f"Mend {session} today"),
    )

    text = forgotten.content(transcripts.PATH, "".join(json.dumps(each) + "\n" for each in entries).encode())

    after = list(map(json.loads, text.splitlines()))
    assert b"diagnosis" not in text and after[0] == after[1] == output("[forgotten]")
    assert after[4]["data"] == {"recent": "[forgotten]", "node": "wsl"} and after[5] == entries[5]
    assert after[6]["message"]["content"] == f"Mend {session.replace(PRIVATE, '[forgotten]')} today"
    assert forgotten.content(transcripts.PATH, text) == text


@pytest.mark.parametrize("writer", ["master", "wsl"])
def test_a_fact_with_a_secret_goes_from_the_node_that_has_its_value(hive, master, wsl, writer):
    node, key = hive.nodes[writer], f"ghp_{made_up(36)}"
    other = f"The bakery deploys with ghp_{made_up(36)}"
    talk(node, PRIVATE, "Remember these")
    for session, fact in ((PRIVATE, f"The quarry deploys with {key}"), (PRIVATE, "A quokka"), (OTHER, other)):
        remember(open_hive(str(node.root)), session, fact, "", "")
    node.append(SEMANTIC, "- Not synced yet\n")

    forget_session(master, PRIVATE)
    node.sync()
    node.sync()

    assert not [word for word in (key, "quarry deploys", "quokka") if traces_anywhere(hive, word)]
    assert other in node.read(SEMANTIC) and "Not synced yet" in node.read(SEMANTIC)
