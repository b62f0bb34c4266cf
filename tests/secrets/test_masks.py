"""Only the copy that travels is masked."""

import itertools
import json
import os
import re
import time

import pytest
from pi_hive.features import open_hive
from pi_hive.store.layout import EPISODIC, SEMANTIC
from pi_hive.sync.scan import scan

from tests.memory.sessions import close_here
from tests.support.forgetting import forget_session, forget_text, traces_anywhere
from tests.support.keys import made_up
from tests.support.kills import interrupted_sync
from tests.support.transcripts import PATH, entry, header, ids

PASSWORD, OTHER = "Winter" + "2031!", "Summer" + "2032!"
FACT = f"- NAS admin password: {PASSWORD}\n"
TURN = header() + entry("a", None, text=f'password="{PASSWORD}"')
MASK = r"\[masked by pi-hive \w+\]"
LIST = ".git/pi-hive/masks.json"


def is_home(hive, value=PASSWORD):
    return value.encode() not in hive.everything_pushed()


def test_memory_from_before_the_hive_keeps_its_password_and_others_get_a_mask(hive, master):
    air = hive.bare_node("air")
    air.write(SEMANTIC, FACT)
    hive.join("air")
    hive.converge()
    assert air.read(SEMANTIC) == FACT and is_home(hive)
    assert re.fullmatch(rf"- NAS admin password: {MASK}\n", master.read(SEMANTIC))
    (notice,) = air.notices("masked")
    assert notice["path"] == SEMANTIC and "did not leave" in notice["problem"] and PASSWORD not in str(notice)
    assert (air.root / LIST).stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_values_stay_in_their_places_whatever_the_others_do_around_them(hive, wsl, air):
    wsl.write(SEMANTIC, f"## NAS\n- password: {PASSWORD}\n## Router\n- password: {OTHER}\n")
    wsl.write(PATH, TURN)
    hive.converge()
    _, first, _, second = air.read(SEMANTIC).splitlines(keepends=True)
    air.write(SEMANTIC, f"## Router\n{second}## NAS\n{first.replace('- ', '- admin ')}")
    air.append(PATH, entry("b", "a", 1))
    wsl.append(PATH, entry("c", "a", 2, text=f"again: {PASSWORD}"))
    hive.converge()
    assert wsl.read(SEMANTIC) == f"## Router\n- password: {OTHER}\n## NAS\n- admin password: {PASSWORD}\n"
    assert wsl.read(PATH).startswith(TURN) and wsl.read(PATH).count(PASSWORD) == 2
    assert ids(wsl.read(PATH)) == ids(air.read(PATH)) == ["one", "a", "b", "c"]
    assert is_home(hive) and is_home(hive, OTHER) and wsl.clean and not wsl.set_aside()
    assert not wsl.run("status", "--local", "--json").json["dirty"]


def test_a_masked_value_leaves_in_nothing_else(hive, wsl, air):
    wsl.write("projects/a-script", f"mount nas {PASSWORD}\n")  # it is read before the line that names it
    wsl.append(EPISODIC, f"- tried {PASSWORD}\n")
    wsl.write(PATH, TURN)
    assert [each.path for each in wsl.sync(message=f"session: set {PASSWORD}").held] == ["projects/a-script"]
    wsl.write(SEMANTIC, f"- The NAS opens with {PASSWORD}\n")
    hive.converge()
    assert is_home(hive) and re.search(MASK, air.read(SEMANTIC)) and re.search(MASK, air.read(EPISODIC))
    assert "session: set [masked" in air.git("log", "--format=%s")


def test_a_plain_word_is_masked_only_where_it_is_the_password(hive, wsl, air):
    wsl.write(PATH, header() + entry("a", None, text="DB_PASSWORD=timestamp\n") + entry("b", "a"))
    wsl.write("skills/log/SKILL.md", "Add a timestamp.\n")
    hive.converge()
    assert len(re.findall(MASK, air.read(PATH))) == 1 and air.has("skills/log/SKILL.md")


def test_a_mask_that_is_copied_into_memory_stays_a_mask(hive, wsl, air):
    wsl.write(PATH, TURN)
    hive.converge()
    air.append(SEMANTIC, f"- it was {re.search(MASK, air.read(PATH))[0]}\n")
    hive.converge()
    assert wsl.read(SEMANTIC) == air.read(SEMANTIC)


def test_allowing_a_value_makes_it_arrive(hive, wsl, air):
    wsl.write(PATH, TURN)
    wsl.write(SEMANTIC, f"{FACT}- router password: {OTHER}\n")
    hive.converge()
    wsl.git("config", "hive.secretAllow", json.dumps([PASSWORD]))
    hive.converge()
    assert air.read(PATH) == TURN and air.read(SEMANTIC).startswith(FACT) and is_home(hive, OTHER)


@pytest.mark.slow
def test_two_nodes_that_join_with_one_transcript_both_keep_its_value(hive, master):
    for name in ("wsl", "air"):
        hive.bare_node(name).write(PATH, TURN)
        hive.join(name)
    for name, parent in (("wsl", "a"), ("air", "wsl")):
        hive.nodes[name].append(PATH, entry(name, parent))
        hive.converge()
    assert all(hive.nodes[name].read(PATH).startswith(TURN) for name in ("wsl", "air"))
    assert ids(master.read(PATH)) == ["one", "a", "wsl", "air"] and not master.set_aside() and is_home(hive)


def test_losing_the_list_loses_and_leaks_nothing(hive, wsl, air):
    wsl.write(PATH, TURN)
    wsl.write(SEMANTIC, FACT)
    hive.converge()
    wsl.delete(LIST)
    air.append(PATH, entry("b", "a"))
    air.append(SEMANTIC, "- from air\n")
    air.sync()
    wsl.sync()
    hive.converge()
    assert wsl.read(PATH) == TURN + entry("b", "a")
    assert sorted(wsl.read(SEMANTIC).splitlines(keepends=True)) == [FACT, "- from air\n"]
    assert is_home(hive) and wsl.clean


def test_a_file_that_is_put_back_or_restored_has_its_value(hive, wsl):
    wsl.write(SEMANTIC, FACT)
    wsl.sync()
    wsl.delete(SEMANTIC)
    wsl.sync()
    assert wsl.read(SEMANTIC) == FACT
    close_here(wsl, "s1", retract=FACT, semantic="- other")
    assert PASSWORD not in wsl.read(SEMANTIC)
    assert wsl.run("restore", SEMANTIC).code == 0
    assert FACT in wsl.read(SEMANTIC) and is_home(hive)


def test_git_by_hand_keeps_the_value_in_the_file(hive, wsl, air):
    wsl.write(SEMANTIC, FACT)
    hive.converge()
    air.append(SEMANTIC, "- from air\n")
    air.sync()
    wsl.git("pull", "--no-edit")
    wsl.append(SEMANTIC, "- a slip\n")
    wsl.git("checkout", "--", SEMANTIC)
    assert wsl.read(SEMANTIC) == FACT + "- from air\n" and wsl.clean


def test_an_idle_sync_does_not_read_masked_files_again(wsl):
    wsl.write(PATH, TURN)
    os.utime(wsl.root / PATH, (1e9, 1e9))
    wsl.sync()
    time.sleep(0.1)  # past the tick of the file system's clock
    wsl.sync()
    assert not scan(open_hive(str(wsl.root))).changed
    wsl.append(PATH, entry("b", "a"))
    assert wsl.sync().committed


def test_each_of_many_values_is_found_again(hive, wsl):
    keys = [made_up(24) for _ in range(200)]
    wsl.write(SEMANTIC, "".join(f"- api_key: {key}\n" for key in keys))
    wsl.sync()
    wsl.write(PATH, header() + entry("a", None, text=" and ".join(keys)))
    wsl.sync()
    pushed = hive.everything_pushed()
    assert not [key for key in keys if key.encode() in pushed]


@pytest.mark.slow
def test_a_forgetting_takes_a_line_with_a_masked_value_and_the_value(hive, master, wsl):
    kept = f"- Router password: {OTHER}\n"
    wsl.append(SEMANTIC, FACT + kept)
    hive.converge()

    forget_text(master, FACT[2:].strip())
    wsl.sync()
    hive.converge()

    assert traces_anywhere(hive, PASSWORD) == {} and "NAS" not in master.read(SEMANTIC)
    assert kept in wsl.read(SEMANTIC) and is_home(hive, OTHER)


@pytest.mark.slow
def test_forgetting_a_session_takes_the_values_of_its_transcript_and_its_facts(hive, master, wsl):
    wsl.write(PATH, header() + entry("a", None, text=f'password="{OTHER}"'))
    close_here(wsl, "one", semantic=FACT)
    hive.converge()

    forget_session(master, "one")
    hive.converge()

    assert traces_anywhere(hive, PASSWORD, OTHER) == {}


def test_its_owner_is_told_when_another_node_moves_a_value_out_of_memory(hive, wsl, air):
    wsl.write("memory/nas.md", FACT)
    hive.converge()
    air.write("projects/nas.md", air.read("memory/nas.md"))
    air.delete("memory/nas.md")
    air.sync()

    assert "pi-hive restore memory/nas.md" in " ".join(wsl.sync().warnings)
    assert wsl.run("restore", "memory/nas.md").code == 0 and wsl.read("memory/nas.md") == FACT


@pytest.mark.slow
def test_a_file_in_utf_16_is_searched_for_secrets_and_for_what_is_forgotten(hive, master, wsl):
    wsl.write("memory/nas.md", FACT.encode("utf-16"))
    wsl.write("prompts/call.md", "Call Zebediah.\r\n".encode("utf-16"))

    assert [each.path for each in wsl.sync().held] == ["memory/nas.md"]
    forget_text(master, "Zebediah")

    assert master.files()["prompts/call.md"].decode("utf-16") == "Call [forgotten].\r\n"
    assert not master.has("memory/nas.md") and "Zebediah".encode("utf-16-le") not in hive.everything_pushed()


@pytest.mark.slow
def test_a_pull_that_clashes_across_a_forgetting_doubles_no_masked_line(hive, master, wsl):
    wsl.append(SEMANTIC, "- Call Zebediah\n")
    wsl.sync()
    wsl.append(EPISODIC, FACT)
    wsl.sync()
    master.write("prompts/plan.md", "master\n")
    forget_text(master, "Zebediah")
    wsl.write("prompts/plan.md", "wsl\n")

    ran = wsl.shell(f"git add -A; git commit -m Plan; git pull --no-edit; touch {EPISODIC}; git push")

    assert ran.returncode == 0 and wsl.read(EPISODIC).count(FACT) == 1 and is_home(hive)


@pytest.mark.slow
def test_git_by_hand_sees_no_value_after_a_kill_at_any_step(wsl):
    for step in itertools.count(1):
        wsl.write(path := f"sessions/--work--/{step}.jsonl", TURN)
        was_killed = interrupted_sync(wsl, step)
        wsl.sync()
        assert PASSWORD not in wsl.git("diff") and wsl.clean
        if not was_killed:
            break
        wsl.delete(path)  # so that every round takes the same steps
        wsl.sync(allow_deletes=True)
