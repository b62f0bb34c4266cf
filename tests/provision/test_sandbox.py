"""The real playbooks on nodes that are folders."""

import json
import re
import secrets
import subprocess

import pytest

from tests.provision.playbooks import ROOT, play
from tests.support.hive import CLOSED_PORT

UNCHANGED = {"master": 0, "wsl": 0, "air": 0}
EPISODIC = "memory/episodic-memory.md"
SKILL = "skills/remember/SKILL.md"
INI = """\
[hive_master]
master
[hive_nodes]
wsl
air hive_checkpoint=yes hive_sync_minutes="15"
[all:vars]
hive_transport=local
hive_sync_minutes=10
hive_checkpoint=false
hive_sync_extra=notes,todo.md
""".replace("\n", "\r\n")


class Sandbox:
    def __init__(self, folder):
        self.root = folder / "it's 100% a sandbox"
        self.inventory = folder / "hosts.ini"
        self.inventory.write_text(INI)

    def play(self, name, *words, expect=0, **variables):
        extra = json.dumps({"hive_sandbox": str(self.root), **variables})
        return play("-i", self.inventory, ROOT / name, "-e", extra, *words, expect=expect)

    def path(self, node, name=""):
        return self.root / node / "agent" / name

    def write(self, node, name, text):
        self.path(node, name).parent.mkdir(parents=True, exist_ok=True)
        with self.path(node, name).open("a") as file:
            file.write(text)

    def git(self, node, *words):
        identity = ("-c", "user.name=me", "-c", "user.email=me@example.com")
        return subprocess.check_output(["git", *identity, *words], cwd=self.path(node), text=True).strip()

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {
            path: path.read_bytes()
            for path in paths
            if not re.search(r"\.git/(?!refs/heads|config)", str(path))
        }


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


def test_a_hive_is_brought_up_used_and_left(sandbox):
    token = secrets.token_hex(12)
    mirror = f"http://me:{token}@127.0.0.1:{CLOSED_PORT.getsockname()[1]}/pi.git"
    preview = sandbox.play("site.yml", "--check", "--diff", hive_mirror=mirror)
    assert all(preview.count("changed").values())
    assert not sandbox.root.exists()
    assert len(preview.output.splitlines()) < 400 and "+@reboot" in preview.output

    runs = [preview, sandbox.play("site.yml", "--diff", "-vvv", hive_mirror=mirror)]
    assert sandbox.git("master", "config", "hive.mirror") == mirror
    assert "mirror" not in sandbox.git("wsl", "config", "--local", "--list")
    runs += [sandbox.play("playbooks/status.yml", "-vvv", hive_mirror=mirror, expect=2)]
    runs += [sandbox.play("site.yml", "--diff", "-vvv", "--limit=master")]
    assert not any(token in run.output for run in runs)
    air, master = ((sandbox.root / node / "crontab").read_text() for node in ("air", "master"))
    assert "*/15 * * * *" in air and "checkpoint" in air
    assert "*/10 * * * *" in master and "checkpoint" not in master

    sandbox.write("wsl", "notes/a.md", "an extra folder\n")
    line = next(line for line in (sandbox.root / "wsl/crontab").read_text().splitlines() if "@reboot" in line)
    subprocess.run(line.removeprefix("@reboot").replace(r"\%", "%"), shell=True, check=True, env={})
    sandbox.write("air", EPISODIC, "- 2030-01-01 10:00 | a | from air\n")
    before = sandbox.files()
    preview = sandbox.play("playbooks/sync.yml", "--check", "--diff")
    assert preview.count("changed") == {"master": 1, "wsl": 0, "air": 1}
    assert re.search(r"-ahead 0, behind [1-9], dirty", preview.output)
    assert sandbox.files() == before

    assert sandbox.play("site.yml").count("changed") == UNCHANGED
    assert sandbox.path("air", "notes/a.md").read_text() == "an extra folder\n"
    assert "from air" in sandbox.path("wsl", EPISODIC).read_text()

    sandbox.write("air", "skills/last/SKILL.md", "last words\n")
    assert "air has left" in sandbox.play("playbooks/leave.yml", hive_leave="air").text
    assert (sandbox.root / "air/crontab").read_text() == ""
    assert not (sandbox.root / "air/bin/pi-hive").exists()
    assert not sandbox.path("air", SKILL).exists()
    sandbox.play("playbooks/sync.yml")
    assert sandbox.path("wsl", "skills/last/SKILL.md").read_text() == "last words\n"
    assert sandbox.path("wsl", SKILL).exists()
    assert json.loads(sandbox.path("wsl", ".hive/nodes/air.json").read_text()) == {"left": True}

    sandbox.write("wsl", EPISODIC, "- 2030-01-02 10:00 | w | the very last\n")
    assert "master has left" in sandbox.play("playbooks/leave.yml", hive_leave="all").text
    assert not list(sandbox.root.glob("*/bin/pi-hive")) and not list(sandbox.root.glob(f"*/agent/{SKILL}"))
    assert "the very last" in sandbox.path("master", EPISODIC).read_text()
    assert SKILL in sandbox.git("master", "--git-dir=../../pi.git", "ls-tree", "-r", "main")


def test_directories_that_were_there_before_join_with_everything_they_had(sandbox):
    shared = "- 2029-01-01 10:00 | s | on both\n"
    for node in ("wsl", "air"):
        sandbox.write(node, EPISODIC, f"{shared}- 2029-01-02 10:00 | {node} | only on {node}\n")
    sandbox.write("wsl", "skills/remember/SKILL.md", "my own skill\n")
    sandbox.write("wsl", ".gitignore", "*.bak\n")
    sandbox.git("wsl", "init", "--initial-branch=trunk")
    sandbox.git("wsl", "remote", "add", "origin", "/old/origin.git")
    sandbox.git("wsl", "add", ".")
    sandbox.git("wsl", "commit", "-m", "my old history")
    sandbox.write("air", "auth.json", '{"acme": {"type": "api_key", "key": "sk-0123456789abcdefghij"}}')
    sandbox.git("air", "init")
    sandbox.git("air", "add", ".")
    sandbox.git("air", "commit", "-m", "a history that holds a key")
    sandbox.write("wsl", "CLAUDE.md", "Be brief.\n")
    login = {"acme": {"type": "oauth", "refresh": "r-0123456789"}}

    run = sandbox.play("site.yml", hive_pi_auth=json.dumps(login))

    assert "one OAuth login to several nodes (acme on master, wsl, air)" in run.text
    assert "r-0123" not in run.text
    assert sandbox.path("air", "CLAUDE.md").exists() and not sandbox.path("air", "AGENTS.md").exists()
    assert len({sandbox.git(node, "rev-parse", "HEAD") for node in UNCHANGED}) == 1
    memory = sandbox.path("master", EPISODIC).read_text()
    assert sorted(re.findall(r"on \w+", memory)) == ["on air", "on both", "on wsl"]
    assert sandbox.path("air", "skills/remember/SKILL.md").read_text() == "my own skill\n"
    assert sandbox.path("air", ".gitignore").read_text().startswith("*.bak\n# BEGIN pi-hive\n")
    assert sandbox.git("wsl", "remote", "get-url", "previous") == "/old/origin.git"
    assert "my old history" in sandbox.git("master", "log")
    assert "holds a key" in sandbox.git("air", "log", "--all")
    assert "sk-0123" not in sandbox.git("master", "log", "--all", "--patch")
    assert sandbox.path("air", "auth.json").exists()

    status = sandbox.play("playbooks/status.yml")
    assert len(re.findall(r"(master|wsl|air) +in sync", status.output)) == 3
    assert "before-pi-hive-" in sandbox.git("air", "branch")
    sandbox.play("playbooks/sync.yml")
    sandbox.path("air", ".git").rename(sandbox.root / "moved")
    status = sandbox.play("playbooks/status.yml", expect=2)
    assert status.count("failed") == {"master": 0, "wsl": 0, "air": 1}
    assert re.search(r"air +error .*not a hive", status.text)


def test_a_run_says_what_needs_a_person(sandbox):
    for node in ("master", "wsl"):
        sandbox.write(node, "prompts/deploy.md", f"as {node} does it\n")
    sandbox.write("wsl", "instructions/style.md", "short words\n")
    sandbox.write("wsl", "notes/a.md", "named in hive_sync_extra\n")
    sandbox.write("wsl", SKILL, "cd /root/.pi/agent\ngit add -A\ngit pull --no-edit\ngit push\n")
    hourly = "0 * * * * cd /root/.pi/agent && git pull --no-edit && git push\n"
    (sandbox.root / "master/crontab").write_text(f"@daily cd /srv/blog && git pull\n{hourly}")

    first, second = (sandbox.play("site.yml", "--limit", "master,wsl").text for _ in range(2))

    assert all("prompts/deploy.md has an open conflict" in text for text in (first, second))
    assert "wsl: instructions/ stays on this node" in first and "add instructions to hive_sync_extra" in first
    assert "notes/ stays" not in first and "stays on this node" not in second
    assert sandbox.path("master", "notes/a.md").exists()
    assert re.findall(r"(\w+): Your own cron job, line (\d)", first) == [("master", "2")]
    assert f"skill, {SKILL}" in first and "pi-hive checkpoint" in first and "pi-hive close" in first
    assert "own cron job" not in second and hourly in (sandbox.root / "master/crontab").read_text()


@pytest.mark.parametrize("node", ["master", "air"])
def test_a_host_that_fails_its_first_look_stops_them_all(sandbox, node):
    sandbox.path(node).parent.mkdir(parents=True)
    sandbox.path(node).touch()
    assert f"Nothing was changed, because {node} failed" in sandbox.play("site.yml", expect=2).text
    assert [path.name for path in sandbox.root.iterdir()] == [node]


@pytest.mark.parametrize(
    ("inventory", "message"),
    [
        ("", "hive_master is empty"),
        ("[hive_master]\nmaster\n[hive_nodes]\nwsl hive_transport=pigeon\n", "hive_transport must be one of"),
        ("[hive_master]\nmaster\n[hive_nodes]\nwsl hive_agent_dir=agent\n", "Set it to an absolute path"),
        ("[hive_master]\nmaster\n[hive_nodes]\nwsl hive_remote_path=/a\n", "differs from the master's"),
        ("[hive_master]\nmaster\n[hive_nodes]\nwsl hive_private_folders=/a\n", "Did you mean hive_private?"),
        ("[hive_master]\nmaster\n[hive_nodes]\nwsl hive_tailscale_timeout=soon\n", "hive_tailscale_timeout"),
    ],
)
def test_bad_input_on_one_host_stops_them_all(sandbox, inventory, message):
    sandbox.inventory.write_text(inventory + "[all:vars]\nhive_transport=local\n")
    assert message in sandbox.play("site.yml", expect=2).text
    assert not sandbox.root.exists()


def test_a_variable_that_is_indented_wrongly_stops_the_run(sandbox, tmp_path):
    sandbox.inventory = tmp_path / "hosts.yml"
    text = (ROOT / "inventory/local.yml").read_text()
    sandbox.inventory.write_text(text.replace("  vars:", "  hive_private: [~/clients]\n  vars:"))
    assert "hive_private is not under `vars:`" in sandbox.play("site.yml", expect=2).text
    assert not sandbox.root.exists()
