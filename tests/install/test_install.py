"""Every way to install pi-hive, used from outside the checkout."""

import json
import os
import subprocess
import sys
import tarfile

import pytest
from pi_hive import __version__

from tests.provision.playbooks import BIN, ROOT, play
from tests.support import releases

ENGINE = ROOT / "plugins/module_utils/engine"
USERS_FILES = (
    "inventory/hosts.yml",
    "inventory/lab.ini",
    "inventory/group_vars/all.yml",
    "inventory.ini",
    "host_vars/air.yml",
    "playbooks/group_vars/all/vault.yml",
    "playbooks/secrets.yml",
    "prod",
    "secrets.yml",
    "docs/hosts.yml",
)


def run(*words, **options):
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def with_collections(folder):
    return {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(folder), "ANSIBLE_HOME": str(folder / "home")}


def tree(folder, pattern="*.py"):
    return {str(path.relative_to(folder)) for path in folder.rglob(pattern)}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repo of the files as they are now, with the leftovers of daily use around them."""
    copy = tmp_path_factory.mktemp("checkout")
    releases.copy_current(copy)
    for leftover in (".sandbox/wsl/agent/auth.json", ".venv/pyvenv.cfg", "plugins/modules/__pycache__/a.pyc"):
        (copy / leftover).parent.mkdir(parents=True)
        (copy / leftover).touch()
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Copy", cwd=copy)
    for name in USERS_FILES:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text("theirs: true\n")
    return copy


@pytest.fixture(scope="module")
def tarball(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(BIN / "ansible-galaxy", "collection", "build", checkout, cwd=folder)
    return next(folder.iterdir())


@pytest.fixture(scope="module")
def installed(tarball, tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    run(BIN / "ansible-galaxy", "collection", "install", tarball, cwd=folder, env=with_collections(folder))
    return folder


def brings_up_a_hive(collections, folder):
    inventory = collections / "ansible_collections/pi_hive/mind/inventory/local.yml"
    play("-i", inventory, "pi_hive.mind.site", cwd=folder, env=with_collections(collections))
    assert (folder / ".sandbox/air/agent/skills/remember/SKILL.md").exists()
    assert "in sync" in run(folder / ".sandbox/air/bin/pi-hive", "status")


def test_the_tarball_holds_the_collection_and_nothing_of_the_users(checkout, tarball):
    with tarfile.open(tarball) as archive:
        packed = {member.name for member in archive.getmembers() if not member.isdir()}
    ours = ("CHANGELOG.md", "LICENSE", "README.md", "docs", "meta", "playbooks", "plugins", "roles")
    tracked = run("git", "ls-files", "inventory/local.yml", *ours, cwd=checkout).splitlines()
    assert packed == {*tracked, "FILES.json", "MANIFEST.json"}, "Run scripts/build_ignore.py."


def test_the_collection_from_the_tarball_brings_up_a_hive(installed, tmp_path):
    brings_up_a_hive(installed, tmp_path)


def test_the_collection_from_a_git_url_brings_up_a_hive(checkout, tmp_path):
    folder = tmp_path / "collections"
    source = f"git+file://{checkout}"
    run(BIN / "ansible-galaxy", "collection", "install", source, cwd=tmp_path, env=with_collections(folder))
    brings_up_a_hive(folder, tmp_path)


@pytest.mark.parametrize(
    ("kind", "folder"),
    [
        ("module", "plugins/modules"),
        ("lookup", "plugins/lookup"),
        ("filter", "plugins/filter"),
        ("role", "roles"),
    ],
)
def test_ansible_doc_renders_everything(installed, kind, folder):
    names = [f"pi_hive.mind.{path.stem}" for path in (ROOT / folder).glob("[a-z]*")]
    page = run(BIN / "ansible-doc", "-t", kind, *names, cwd=installed, env=with_collections(installed))
    assert [name for name in names if name not in page.lower()] == []


def test_validate_modules_is_clean(installed):
    import ansible_test

    script = f"{ansible_test.__path__[0]}/_util/controller/sanity/validate-modules/validate.py"
    collection = "ansible_collections/pi_hive/mind"
    words = ("--format=json", "--arg-spec", "--collection", collection, f"--collection-version={__version__}")
    report = run(
        *(sys.executable, script, *words, "plugins/modules"),
        cwd=installed / collection,
        env={**with_collections(installed), "PYTHONPATH": str(installed)},
    )
    assert {path: found["errors"] for path, found in json.loads(report).items() if found["errors"]} == {}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_gives_the_same_command(checkout, tmp_path, source):
    pip = (sys.executable, "-m", "pip")
    requirement = f"git+file://{checkout}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", checkout, cwd=tmp_path)
        requirement = next(tmp_path.glob("*.whl"))
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(*pip, "--python", tmp_path / "venv", "install", requirement, cwd=tmp_path)

    assert tree(next(tmp_path.glob("venv/lib/*/site-packages/pi_hive"))) == tree(ENGINE)
    run("git", "init", "--bare", "pi.git", cwd=tmp_path)
    run("git", "clone", "pi.git", "agent", "--config", "hive.node=wsl", cwd=tmp_path)
    (tmp_path / "agent/AGENTS.md").write_text("Be brief.\n")
    run(tmp_path / "venv/bin/pi-hive", "sync", "--dir", "agent", cwd=tmp_path)
    assert run("git", "show", "main:AGENTS.md", cwd=tmp_path / "pi.git") == "Be brief.\n"
