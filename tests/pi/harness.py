"""The real pi on a test node, with a scratch home and the scripted model."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import jinja2
import pytest

CHECKOUT = Path(__file__).parents[2]
PI_BIN = CHECKOUT / os.environ.get("PI_PREFIX", ".cache/pi") / "bin"
PACKAGE = PI_BIN.parent / "node_modules/@earendil-works/pi-coding-agent"
COMMAND_BIN = Path(sys.executable).parent
SKILL = CHECKOUT / "roles/mind/templates/SKILL.md.j2"
TIMEOUT = 90


def require_pi():
    if not (PI_BIN / "pi").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pi is missing: run scripts/test-pi.sh")


@cache
def extension():
    """The one file that the role's template makes of the extension's parts."""
    role = CHECKOUT / "roles/node"
    jinja = jinja2.Environment(trim_blocks=True, autoescape=False)
    jinja.filters["regex_replace"] = lambda text, pattern, new: re.sub(pattern, new, text)
    template = jinja.from_string((role / "templates/pi-hive.ts.j2").read_text())
    return template.render(lookup=lambda _, name: (role / "files" / name).read_text().rstrip())


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Pi:
    def __init__(self, node, model, home, cwd=None):
        self.node, self.home, self.cwd = node, home, cwd or home
        self.variables, self.told = {}, ""
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.path = f"{PI_BIN}:{COMMAND_BIN}:/usr/bin:/bin"
        node.write("models.json", model.models_json())
        node.write("settings.json", json.dumps({"defaultProvider": "mock", "defaultModel": "m1"}))
        node.write("extensions/pi-hive.ts", extension())
        node.git("config", "hive.pi", str(PI_BIN / "pi"))
        node.git("config", "hive.path", str(PI_BIN))

    @property
    def bare_env(self):
        """What cron gives a job, and the two variables that keep pi off the network."""
        return {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "PI_OFFLINE": "1",
            "PI_SKIP_VERSION_CHECK": "1",
        }

    @property
    def env(self):
        return {
            **self.bare_env,
            "PATH": self.path,
            "PI_CODING_AGENT_DIR": str(self.node.root),
            **self.variables,
        }

    def start(self, *words):
        pipe = subprocess.PIPE
        command = [PI_BIN / "pi", *words]
        return subprocess.Popen(
            command, cwd=self.cwd, env=self.env, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )

    def run(self, *words):
        """One pi in print mode, from start to exit. What the extension told the user is left in `told`."""
        with self.running("--print", *words) as process:
            output, self.told = process.communicate(timeout=TIMEOUT)
        complaints = [line for line in self.told.splitlines() if not line.startswith("pi-hive: ")]
        assert (process.returncode, complaints) == (0, []), self.told
        return output

    @contextmanager
    def running(self, *words):
        with self.start(*words) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def endless(self, *words):
        """A pi that stays up, as behind a chat bridge. Call what it yields to send one message."""
        with self.running("--mode", "rpc", *words) as process:
            yield Bridge(process)

    def typed(self, *words, program=COMMAND_BIN / "pi-hive"):
        """pi-hive, as the user runs it in pi's folder."""
        command = [program, *words]
        return subprocess.run(
            command, cwd=self.cwd, env=self.env, input="", capture_output=True, text=True, timeout=TIMEOUT
        )

    def from_cron(self, *words):
        command = [COMMAND_BIN / "pi-hive", *words, "--dir", self.node.root]
        return subprocess.run(
            command,
            env=self.bare_env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )

    def replace_command(self, script):
        """Put `script` in pi-hive's place for this pi, or with None leave it no pi-hive at all."""
        folder = self.home / "bin"
        folder.mkdir()
        for tool in ("sh", "sleep"):
            (folder / tool).symlink_to(shutil.which(tool))
        if script is not None:
            (folder / "pi-hive").write_text(f"#!/bin/sh\n{script}\n")
            (folder / "pi-hive").chmod(0o755)
        self.path = f"{PI_BIN}:{folder}"


class Bridge:
    """pi's RPC mode."""

    def __init__(self, process):
        self.process, self.events = process, []

    def __call__(self, text, **more):
        last = "response" if text.startswith("/") else "agent_settled"
        self.request("prompt", last, message=text, **more)

    def request(self, kind, until="response", **fields):
        self.process.stdin.write(json.dumps({"type": kind, **fields}) + "\n")
        self.process.stdin.flush()
        for event in map(json.loads, self.process.stdout):
            self.events.append(event)
            assert event["type"] != "extension_error", event
            assert event.get("success", True), event
            if event["type"] == until:
                return event
        raise AssertionError(f"pi ended: {self.process.stderr.read()}")

    def until(self, condition):
        """Keeps reading what pi says while it is idle."""
        eventually(lambda: self.request("get_state") and condition())

    @property
    def told(self):
        return "\n".join(event["message"] for event in self.events if event.get("method") == "notify")

    @property
    def footer(self):
        return [event["statusText"] for event in self.events if event.get("statusKey") == "pi-hive"][-1]
