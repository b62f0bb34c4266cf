"""The containers of a molecule scenario, as its tests see them."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.provision.playbooks import ROOT, play

EPISODIC = "memory/episodic-memory.md"


@dataclass
class Host:
    name: str
    user: str = "root"

    def root(self, script, expect=0):
        config = ROOT / ".cache/hosts" / os.environ["MOLECULE_SCENARIO_NAME"] / "ssh_config"
        done = subprocess.run(
            ["ssh", "-F", config, self.name, f"set -e; {script}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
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

    def power(self, verb):
        subprocess.run([ROOT / "molecule/shared/hosts.py", verb, self.name], check=True)


def playbook(name, *words, master="master", nodes=("wsl", "air"), expect=0, **variables):
    """Run a playbook on the scenario's hosts, in the given groups and with `variables` on top."""
    scratch = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])
    groups = {"hive_master": {"hosts": {master: None}}, "hive_nodes": {"hosts": dict.fromkeys(nodes)}}
    (scratch / "groups.json").write_text(json.dumps(groups))
    inventories = ("-i", scratch / "inventory", "-i", scratch / "groups.json")
    return play(*inventories, f"playbooks/{name}.yml", "-e", json.dumps(variables), *words, expect=expect)
