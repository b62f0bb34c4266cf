"""An upgrade by `git pull` leaves the user's inventory as it was, though git once tracked that file."""

import subprocess

import pytest

from tests.support import releases
from tests.support.hive import git

HOSTS = "inventory/hosts.yml"
ME = ("-c", "user.name=me", "-c", "user.email=me@example.com")


def publish(upstream):
    git(upstream, "add", "--all")
    git(upstream, *ME, "commit", "--message", "Release")


@pytest.fixture(scope="module")
def upstream(released, tmp_path_factory):
    """A repo whose main holds a release, the last release, and then today's files."""
    folder = tmp_path_factory.mktemp("upstream")
    git(folder, "init", "--initial-branch=main")
    for version in dict.fromkeys((released.name, releases.LAST)):
        git(folder, "--work-tree", releases.check_out(folder / ".git" / version, version), "add", "--all")
        git(folder, *ME, "commit", "--message", version)
        git(folder, "tag", version)
    releases.copy_current(folder)
    publish(folder)
    return folder


@pytest.fixture
def checkout(released, upstream, tmp_path):
    """As cloned on the day of that release."""
    git(tmp_path, "clone", "--branch", released.name, upstream, ".")
    git(tmp_path, "checkout", "-b", "main")
    git(tmp_path, "branch", "--set-upstream-to=origin/main")
    return tmp_path


def make_inventory(checkout):
    """The part of `make setup` that needs no download."""
    subprocess.run(["make", HOSTS], cwd=checkout, check=True, capture_output=True)


@pytest.mark.parametrize("edited", [True, False])
def test_the_upgrade_step_keeps_the_inventory_byte_for_byte(checkout, edited):
    file = checkout / HOSTS
    if edited:
        file.write_bytes(file.read_bytes() + b"    nas: {ansible_host: 192.0.2.7}\r\n")
    before = file.read_bytes()

    git(checkout, *ME, "stash", "push", HOSTS)
    git(checkout, "pull")
    make_inventory(checkout)

    assert file.read_bytes() == before
    assert git(checkout, "status", "--porcelain") == ""


@pytest.mark.parametrize("way", ["stash pop", "autostash", "commit"])
def test_no_other_way_to_pull_loses_an_edit_or_adds_a_setting(checkout, way):
    file = checkout / HOSTS
    file.write_text(mine := file.read_text() + "    nas:\n")

    if way == "stash pop":
        git(checkout, *ME, "stash")
    elif way == "commit":
        git(checkout, *ME, "commit", "--all", "--message", "My hosts")
    git(checkout, *ME, "pull", "--no-rebase", "--autostash", check=False)
    git(checkout, *ME, "stash", "pop", check=False)
    make_inventory(checkout)

    assert file.read_text() == mine


def test_a_new_clone_gets_the_example_as_its_own_file(upstream, tmp_path):
    git(tmp_path, "clone", upstream, ".")
    make_inventory(tmp_path)
    assert (tmp_path / HOSTS).read_text() == (tmp_path / "inventory/hosts.example.yml").read_text()
    assert git(tmp_path, "status", "--porcelain") == ""
