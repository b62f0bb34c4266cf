import subprocess

import pytest
import yaml
from pi_hive.errors import UsageError
from pi_hive.provision.plan import check_spelling, find_master, plan

from tests.provision.playbooks import ROOT

SPEC = yaml.safe_load((ROOT / "roles/hive/meta/argument_specs.yml").read_text())["argument_specs"]["main"]
DEFAULTS = yaml.safe_load((ROOT / "roles/hive/defaults/main.yml").read_text())


def plan_for(node="wsl", **changes):
    derived = {"hive_agent_dir": "/root/.pi/agent", "hive_checkpoint": node == "master"}
    return plan(node, "master", False, DEFAULTS | derived | changes)


def test_every_variable_is_described_in_the_spec_and_the_manual():
    manual = (ROOT / "docs/variables.md").read_text()
    assert set(DEFAULTS) == set(SPEC["options"])
    for name, option in SPEC["options"].items():
        assert option.get("default", DEFAULTS[name]) == DEFAULTS[name]
        assert f"`{name}`" in manual


@pytest.mark.parametrize(
    ("masters", "nodes", "message"),
    [([], ["wsl"], "hive_master is empty"), (["a", "b"], [], "holds a, b"), (["a"], ["a"], "a is in both")],
)
def test_there_is_exactly_one_master(masters, nodes, message):
    with pytest.raises(UsageError, match=message):
        find_master(masters, nodes)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hive_agent_dir", ".pi/agent"),
        ("hive_agent_dir", "~/.pi/agent"),
        ("hive_agent_dir", "/root/.."),
        ("hive_agent_dir", "/root/a\n* * * * * reboot"),
        ("hive_remote_path", "/root/.pi/agent/pi.git"),
        ("hive_remote_user", "root"),
        ("hive_user", "a b"),
        ("hive_transport", "ssh"),
        ("hive_transport", "local"),
        ("hive_master_address", "pi@master"),
        ("hive_master_address", "ssh://master"),
        ("hive_master_address", "-oProxyCommand=x"),
        ("hive_sync_minutes", 0),
        ("hive_sync_minutes", 90),
        ("hive_checkpoint_schedule", "hourly"),
        ("hive_upkeep_schedule", "* * * * * reboot;"),
        ("hive_sync_extra", ["auth.json"]),
        ("hive_sync_extra", ["a/b"]),
        ("hive_private", ["clients"]),
        ("hive_private", [""]),
        ("hive_private", ["~/clients/*"]),
        ("hive_private", ["$HOME/clients"]),
        ("hive_abandoned_minutes", -1),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(UsageError, match=name):
        plan_for(**{name: value})


@pytest.mark.parametrize(
    ("address", "tail"),
    [
        ("master.lan", "master.lan/srv/pi.git"),
        ("10.0.0.1:2222", "10.0.0.1:2222/srv/pi.git"),
        ("fd7a::1", "[fd7a::1]/srv/pi.git"),
        ("[fd7a::1]:2222", "[fd7a::1]:2222/srv/pi.git"),
    ],
)
def test_an_address_may_be_a_name_or_an_ip_with_a_port(address, tail):
    remote = plan_for(hive_master_address=address).remote
    assert remote.address + remote.suffix == tail


@pytest.mark.parametrize("name", ["hive_sync_minute", "HIVE_TRANSPORT", "hive_master_adress"])
def test_a_misspelt_variable_is_not_ignored(name):
    check_spelling(["ansible_host", "hive_leave", "hive_pi_auth", "hive_user"], DEFAULTS)
    with pytest.raises(UsageError, match=f"no variable {name}. Did you mean hive_"):
        check_spelling([name], DEFAULTS)


def test_the_engine_is_told_what_stays_home_and_what_is_carried():
    settings = plan_for(hive_private=["~/clients", " /srv/a b/"], hive_abandoned_minutes=0).settings
    assert settings["hive.private"] == '["~/clients", "/srv/a b/"]'
    assert (settings["hive.abandonedMinutes"], settings["hive.master"]) == ("0", "master")
    assert settings["hive.carryWork"] == settings["hive.checkpointAbandoned"] == "false"


def test_only_the_master_mirrors():
    master, wsl = (plan_for(node, hive_mirror="git://vault/pi") for node in ("master", "wsl"))
    assert (master.settings["hive.mirror"], wsl.settings["hive.mirror"]) == ("git://vault/pi", "")


def test_an_extra_name_is_shared_literally(tmp_path):
    extra = plan_for(hive_sync_extra=["notes/", "a[1]*.md"]).extra
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("\n".join(["/*", *(f"!/{name}" for name in extra)]))
    names = ["notes", "a[1]*.md", "a1x.md"]
    ignored = subprocess.run(["git", "check-ignore", *names], cwd=tmp_path, capture_output=True, text=True)
    assert ignored.stdout == "a1x.md\n"
