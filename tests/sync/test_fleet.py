"""The hive's format, and the engine that each node runs."""

from pi_hive import __version__
from pi_hive.store import fleet
from pi_hive.store.layout import EPISODIC, FORMAT


def test_each_node_sees_the_engine_of_the_others(hive, master, wsl):
    hive.converge()
    status = master.run("status", "--json").json
    assert status["engines"] == {"master": __version__, "wsl": __version__} and not status["notices"]
    assert not wsl.sync().changed


def test_a_node_that_never_recorded_its_engine_is_named_until_it_does(hive, master):
    air = hive.configure(hive.bare_node("air"))
    air.sync(record_engine=False)
    air.write("skills/a", "text")
    air.sync(record_engine=False)
    master.sync()
    assert "air is behind: it runs pi-hive 1.0.0" in master.run("status").out
    assert "engine: air is behind" in master.run("doctor").out
    hive.converge()
    assert "behind" not in master.run("status").out


def test_a_node_that_left_and_a_person_in_old_history_are_no_members(master, air):
    master.sync()
    master.write(fleet.record_path("air"), fleet.record(left=True))
    master.git("commit", "-am", "By hand", "--author", "me <me@example.com>")
    assert list(master.run("status", "--json").json["engines"]) == ["master"]


def test_a_newer_hive_is_left_alone_and_work_stays_committed(hive, master, wsl):
    master.sync()
    master.write(FORMAT, f"{fleet.FORMAT + 1}\n")
    master.write("skills/new", "in a format of the future")
    master.git("add", "-A")
    master.git("commit", "-m", "Upgrade")
    master.push_raw()
    wsl.append(EPISODIC, "- written meanwhile\n")
    ran = wsl.run("sync")
    assert ran.code == 1 and "rerun site.yml" in ran.err
    assert wsl.clean and not wsl.has("skills/new") and b"written meanwhile" not in hive.everything_pushed()
    assert "newer than this node" in wsl.run("status").out
