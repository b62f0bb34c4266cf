"""The containers of a molecule scenario, as its tests see them."""

import json
import os
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tests.provision.playbooks import ROOT, play

EPISODIC = "memory/episodic-memory.md"
NO_CHANGE = {"master": 0, "wsl": 0, "air": 0}
CRON_ENVIRONMENT = 'env -i HOME="$HOME" LOGNAME="$LOGNAME" SHELL=/bin/sh PATH=/usr/bin:/bin'


def scenario_file(name):
    """A file that lasts as long as the scenario's hosts."""
    return ROOT / ".cache/hosts" / os.environ["MOLECULE_SCENARIO_NAME"] / name


def power(verb, *hosts):
    """Apply one of hosts.py's verbs."""
    subprocess.run([ROOT / "molecule/shared/hosts.py", verb, *(host.name for host in hosts)], check=True)


def once(name, set_up):
    """The text that `set_up` returned. It runs once in the life of the hosts, however often pytest does."""
    record = scenario_file(name)
    if not record.exists():
        record.write_text(set_up())
    return record.read_text()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.5)


@dataclass
class Host:
    name: str
    user: str = "root"

    def root(self, script, expect=0):
        done = subprocess.run(
            ["ssh", "-F", scenario_file("ssh_config"), self.name, f"set -e; {script}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        assert done.returncode == expect, f"{self.name}: {script}\n{done.stdout}"
        return done.stdout.strip()

    def __call__(self, script, expect=0):
        """Run `script` in the agent directory, as the user who runs pi."""
        inner = shlex.quote(f"set -e; mkdir -p ~/.pi/agent; cd ~/.pi/agent; {script}")
        return self.root(f"runuser -u {self.user} -- bash -c {inner}", expect)

    def write(self, path, text):
        self(f"mkdir -p $(dirname {path}); printf '%s\\n' {shlex.quote(text)} >> {path}")

    def remember(self, summary):
        self.write(EPISODIC, f"- 2030-01-01 10:00 | {self.name} | {summary}")

    def memory(self):
        return self(f"cat {EPISODIC}")

    def commits(self):
        return set(self("git rev-list main").split())

    def cron_job(self, words):
        """Run the crontab's first line that holds `words`, as cron would."""
        line = next(line for line in self("crontab -l").splitlines() if words in line and line[0] != "#")
        command = line.split(maxsplit=1 if line.startswith("@") else 5)[-1].replace(r"\%", "%")
        return self(f"cd; {CRON_ENVIRONMENT} sh -c {shlex.quote(command)}")

    def pause_cron(self):
        """The daemon stays up, as site.yml and doctor expect, but starts no job in the middle of a test."""
        self.root("sed -i '1i account requisite pam_deny.so' /etc/pam.d/cron")

    def resume_cron(self):
        self.root("sed -i /pam_deny/d /etc/pam.d/cron")


def playbook(name, *words, master="master", nodes=("wsl", "air"), expect=0, **variables):
    """Run a playbook on the scenario's hosts, in the given groups and with `variables` on top.

    `nodes` may be a dict, which gives each name in the inventory its container.
    """
    hosts = {node: {"ansible_host": nodes[node]} if isinstance(nodes, dict) else None for node in nodes}
    groups = {"hive_master": {"hosts": {master: None}}, "hive_nodes": {"hosts": hosts}}
    scenario_file("groups.json").write_text(json.dumps(groups))
    declared = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory")
    inventories = ("-i", declared, "-i", scenario_file("groups.json"))
    return play(*inventories, f"playbooks/{name}.yml", "-e", json.dumps(variables), *words, expect=expect)
