"""Reading Tailscale's status and the system's release. molecule/tailnet covers the real command."""

import json
import platform

import pytest
from pi_hive.provision import tailnet
from pi_hive.sync import tailscale


def status(backend, addresses=None, **own):
    return tailscale.parse(
        json.dumps({"BackendState": backend, "TailscaleIPs": addresses, "Self": own}).encode()
    )


def test_a_running_node_has_a_name_without_its_dot_and_an_ipv4_address():
    state = status("Running", ["fd7a:115c:a1e0::2", "100.64.0.2"], DNSName="air.hive.test.")
    assert (state.name, state.ip, state.key_expiry, state.trouble) == (
        "air.hive.test",
        "100.64.0.2",
        None,
        "",
    )


@pytest.mark.parametrize(
    "stamp", ["2001-09-09T01:46:40Z", "2001-09-09T01:46:40.123456789Z", "2001-09-09T03:46:40.5+02:00"]
)
def test_key_expiry_is_read_in_each_form_that_go_writes(stamp):
    assert int(status("Running", KeyExpiry=stamp).key_expiry) == 1_000_000_000


@pytest.mark.parametrize(
    ("state", "words"),
    [
        (status("NeedsLogin"), "logged out"),
        (status("NeedsLogin", KeyExpiry="2001-09-09T01:46:40Z"), "key has expired"),
        (status("Stopped"), "switched off"),
        (status("NeedsMachineAuth"), "Approve it"),
        (status("NoState"), "has not connected"),
    ],
)
def test_each_way_of_being_off_the_tailnet_is_named(state, words):
    assert words in state.trouble


def test_a_machine_with_no_tailscale_command_has_no_trouble(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert tailscale.state() is None


@pytest.mark.parametrize(
    ("release", "name"),
    [
        ("ID=debian VERSION_CODENAME=trixie", "debian/trixie"),
        ("ID=raspbian ID_LIKE=debian VERSION_CODENAME=bookworm", "raspbian/bookworm"),
        ("ID=linuxmint ID_LIKE=ubuntu VERSION_CODENAME=wilma UBUNTU_CODENAME=noble", "ubuntu/noble"),
        ("ID=linuxmint ID_LIKE=debian VERSION_CODENAME=faye DEBIAN_CODENAME=bookworm", "debian/bookworm"),
        ("ID=fedora VERSION_CODENAME=", ""),
    ],
)
def test_a_system_gets_the_apt_repository_of_the_one_it_derives_from(monkeypatch, release, name):
    fields = dict(field.split("=") for field in release.split())
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: fields)
    assert tailnet.apt_release() == name
