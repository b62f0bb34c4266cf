import subprocess

import pytest
import yaml
from pi_hive.errors import UsageError
from pi_hive.provision.inventory import check_groups, check_indentation, check_variables, find_master
from pi_hive.provision.plan import plan

from tests.provision.playbooks import ROOT

SPEC = yaml.safe_load((ROOT / "roles/hive/meta/argument_specs.yml").read_text())["argument_specs"][
    "variables"
]
DEFAULTS = yaml.safe_load((ROOT / "roles/hive/defaults/main.yml").read_text())


def plan_for(node="wsl", **changes):
    derived = {"hive_agent_dir": "/root/.pi/agent", "hive_checkpoint": node == "master"}
    return plan(node, "master", False, DEFAULTS | derived | changes, changes)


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


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("hive_private_folders", "hive_private"),
        ("hive_carry", "hive_carry_work"),
        ("hive_sync", "hive_sync_extra"),
        ("HIVE_TRANSPORT", "hive_transport"),
        ("hive-private", "hive_private"),
        ("pi_hive_user", "hive_user"),
        ("hve_master_address", "hive_master_address"),
        ("hive_forget_sesion", "hive_forget_session"),
    ],
)
def test_an_unknown_variable_is_refused_with_the_nearest(name, meant):
    with pytest.raises(UsageError, match=rf"no variable {name}. Did you mean {meant}\?"):
        check_variables({name: False}, DEFAULTS)


def test_other_variables_and_the_results_of_an_earlier_playbook_are_left_alone():
    theirs = {"ansible_host": "a", "vault_hive_pi_auth": "b", "archive_user": "c", "hive_leave": "air"}
    check_variables({**theirs, "hive_plan": {"changed": False}}, DEFAULTS)


@pytest.mark.parametrize("name", ["hive_node", "hive-nodes", "hivenodes"])
def test_a_misspelt_group_is_refused_unless_its_hosts_are_in_the_hive(name):
    check_groups({"hive_nodes": ["air"], name: ["air"], "web": ["www"]})
    with pytest.raises(UsageError, match="Did you mean hive_nodes"):
        check_groups({"hive_nodes": ["wsl"], name: ["air"]})


@pytest.mark.parametrize(
    "text", ["hive_private: [/a]", "all: {hive_private: [/a]}", "all: {children: {b: {hive_private: [/a]}}}"]
)
def test_a_variable_outside_vars_is_refused(text):
    check_indentation(yaml.safe_load((ROOT / "inventory/hosts.example.yml").read_text()), DEFAULTS)
    with pytest.raises(UsageError, match="hive_private is not under"):
        check_indentation(yaml.safe_load(text), DEFAULTS)


def test_the_engine_is_told_what_stays_home_and_what_is_carried():
    settings = plan_for(hive_private=["~/clients", " /srv/a b/"], hive_abandoned_minutes=0).settings
    assert settings["hive.private"] == '["~/clients", "/srv/a b/"]'
    assert (settings["hive.abandonedMinutes"], settings["hive.master"]) == ("0", "master")
    assert settings["hive.carryWork"] == settings["hive.checkpointAbandoned"] == "false"


def test_an_extra_name_is_shared_literally(tmp_path):
    extra = plan_for(hive_sync_extra=["notes/", "a[1]*.md"]).extra
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("\n".join(["/*", *(f"!/{name}" for name in extra)]))
    names = ["notes", "a[1]*.md", "a1x.md"]
    ignored = subprocess.run(["git", "check-ignore", *names], cwd=tmp_path, capture_output=True, text=True)
    assert ignored.stdout == "a1x.md\n"
