"""Each fault is caused on a healthy node, and doctor names it and nothing else."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time

import pytest
from pi_hive.doctor.host import OLDEST_PI
from pi_hive.provision import access
from pi_hive.provision.changes import Changes

from tests.memory.sessions import run, talk, user
from tests.pi.harness import CHECKOUT, PI_BIN, require_pi
from tests.support.namespaces import namespace
from tests.support.sshd import SSHD, Server

CRONTAB = "".join(f"0 * * * * /bin/pi-hive {job} --cron\n" for job in ("sync", "upkeep", "checkpoint"))
MODELS = {
    "providers": {
        "mock": {
            "baseUrl": "http://127.0.0.1:9",
            "api": "openai-completions",
            "apiKey": "$KEY",
            "models": [{"id": "m1"}],
        }
    }
}


@pytest.fixture
def node(wsl, tmp_path, monkeypatch):
    """wsl as the playbook leaves a sandbox node, which has no pi."""
    monkeypatch.setenv("PATH", os.pathsep.join(each for each in os.get_exec_path() if each != str(PI_BIN)))
    wsl.root.chmod(0o700)
    wsl.write("extensions/pi-hive.ts", "export default () => {};\n")
    (tmp_path / "crontab").write_text(CRONTAB)
    wsl.git("config", "hive.crontab", str(tmp_path / "crontab"))
    return wsl


def doctor(node, *wrapper, **env):
    """The findings by name, each as its problem and remedy."""
    env = {**os.environ, "HOME": str(node.root.parent), "PI_OFFLINE": "1", **env}
    done = subprocess.run(
        [*wrapper, *node.command("doctor", "--json")], env=env, capture_output=True, text=True
    )
    findings = json.loads(done.stdout)["findings"]
    assert done.returncode == (1 if findings else 0)
    assert all(each["remedy"] for each in findings)
    return {each["name"]: f"{each['problem']} {each['remedy']}" for each in findings}


def only(findings, name):
    assert list(findings) == [name]
    return findings[name]


def with_program(folder, name, output):
    """A PATH on which `name` prints `output`."""
    (folder / name).write_text(f"#!/bin/sh\nprintf %s {shlex.quote(output)}\n")
    (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def test_a_healthy_node_has_no_findings_and_is_left_as_it_was(node):
    before = node.files(), node.head

    assert run(node, "doctor").out == "No problems found.\n"
    assert (node.files(), node.head) == before


def test_the_manual_lists_exactly_the_findings_that_exist():
    sources = "".join(path.read_text() for path in (CHECKOUT / "plugins/module_utils/engine").glob("*/*.py"))
    first_column = re.findall(r"(?m)^\|([^|]*)\|", (CHECKOUT / "docs/doctor.md").read_text())
    listed = re.findall(r"`([a-z-]+)`", "".join(first_column))

    assert set(re.findall(r'Notice\(\s*"([a-z-]+)"(?![^\n]*HARMLESS)', sources)) - {"stale"} <= set(listed)
    assert [kind for kind in listed if f'"{kind}"' not in sources] == []


def test_a_changed_git_setting_is_named(node):
    node.git("config", "pull.rebase", "true")

    assert "pull.rebase should be false" in only(doctor(node), "git-settings")


def test_a_lost_rule_is_named_but_windows_line_ends_are_no_fault(node):
    node.write(".gitignore", node.read(".gitignore").replace("\n", "\r\n"))
    node.write(".gitattributes", node.read(".gitattributes").replace("memory/** merge=union\n", ""))

    assert ".gitattributes lacks 1" in only(doctor(node), "rule-files")


def test_an_open_directory_is_named_and_its_remedy_mends_it(node):
    node.root.chmod(0o755)

    subprocess.run(shlex.split(only(doctor(node), "permissions").split("`")[1]), check=True)

    assert doctor(node) == {}


def test_an_override_that_hides_the_shared_instructions_is_named_with_its_remedy(node):
    node.write("AGENTS.override.md", "Only here.\n")

    assert re.fullmatch(
        r"agents-override: .*\n    Remedy: Move its text .*\n", run(node, "doctor", code=1).out
    )


def test_a_missing_extension_is_named(node):
    node.delete("extensions/pi-hive.ts")

    assert "site.yml" in only(doctor(node), "extension")


def test_an_unreachable_remote_is_named(node):
    node.go_offline()

    assert "Connection refused" in only(doctor(node), "remote")


@pytest.mark.slow
@pytest.mark.skipif(not SSHD, reason="needs sshd")
def test_an_sshd_that_drops_this_node_before_the_login_is_named(hive, node, tmp_path):
    server = Server(tmp_path / "sshd")
    server.connect(node, hive.remote)
    server.crowded = 1000
    assert "PerSourcePenalties" in doctor(node)["remote"]
    server.close()


def test_a_remote_that_would_take_a_force_push_is_named(hive, node):
    node.git("config", "--file", str(hive.remote / "config"), "receive.denyNonFastForwards", "false")

    assert "denyNonFastForwards" in only(doctor(node), "remote-guards")


def test_a_remote_that_refuses_every_push_is_named(hive, node):
    (hive.remote / "hooks").mkdir()
    hook = hive.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho closed for repairs\nexit 1\n")
    hook.chmod(0o755)
    node.append("AGENTS.md", "More.\n")
    node.sync(expect="rejected")

    assert "closed for repairs" in only(doctor(node), "sync")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_a_key_that_is_exposed_or_lost_and_a_lost_host_key_are_named(node, tmp_path):
    home = tmp_path / "100% home"
    home.mkdir()
    public = access.ensure_key(home, Changes())
    node.git("config", "core.sshCommand", access.pin(home, "ssh://pi@localhost/x", [public], "", Changes()))
    assert doctor(node) == {}

    (home / access.KEY).chmod(0o644)
    assert "chmod 600" in only(doctor(node), "key")

    (home / access.KEY).unlink()
    (home / access.KNOWN_HOSTS).write_text("")
    assert ["missing" in text for text in doctor(node).values()] == [True, True]


@pytest.mark.parametrize(
    ("backend", "days_left", "names"),
    [("Running", 90, []), ("Running", 3, ["tailscale-expiry"]), ("NeedsLogin", -1, ["tailscale"])],
)
def test_tailscale_s_state_counts_only_on_a_hive_that_uses_it(node, tmp_path, backend, days_left, names):
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + days_left * 86400))
    path = with_program(
        tmp_path, "tailscale", json.dumps({"BackendState": backend, "Self": {"KeyExpiry": expiry}})
    )
    assert doctor(node, PATH=path) == {}

    node.git("config", "hive.transport", "tailscale")

    assert list(doctor(node, PATH=path)) == names


def test_a_cron_line_that_was_commented_out_is_named(node, tmp_path):
    (tmp_path / "crontab").write_text(f"#{CRONTAB}@reboot /bin/pi-hive sync --cron\n")

    assert "no line for sync." in only(doctor(node), "cron-job")


def test_cron_that_is_not_running_is_named(node, tmp_path):
    node.git("config", "--unset", "hive.crontab")
    alone = namespace("--pid", "--fork", "--mount-proc")

    found = doctor(node, *alone, PATH=with_program(tmp_path, "crontab", CRONTAB))

    assert "service cron start" in only(found, "cron-daemon")


def test_cron_that_runs_but_has_not_started_the_job_is_named(node, tmp_path):
    node.git("config", "--unset", "hive.crontab")
    path = with_program(tmp_path, "crontab", CRONTAB)
    (tmp_path / "cron").symlink_to(shutil.which("cat"))
    with subprocess.Popen([tmp_path / "cron"], stdin=subprocess.PIPE):
        run(node, "sync", "--cron")
        assert doctor(node, PATH=path) == {}

        os.utime(node.root / ".git/pi-hive/log", (0, time.time() - 3600))
        assert "for 60 minutes" in only(doctor(node, PATH=path), "cron-silent")


def test_a_node_whose_clock_runs_ahead_is_named(node, air, monkeypatch):
    air.append("AGENTS.md", "From the future.\n")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 7200} +0000")
        air.git("commit", "-am", "early")
    air.sync()
    node.sync()

    assert "A commit by air is dated" in only(doctor(node), "clock")


def test_a_nearly_full_disk_is_named(node, tmp_path):
    script = 'set -e; cp -a "$0" "$0~"; mount -t tmpfs -o size=8m small "$0"; cp -a "$0~/." "$0"; "$@"'

    found = doctor(node, *namespace("--mount"), "sh", "-c", script, str(node.root))

    assert str(node.root) in only(found, "disk")


def test_a_missing_pi_and_the_checkpoint_that_it_failed_are_named(node):
    node.git("config", "hive.checkpoint", "true")
    node.git("config", "hive.pi", "/no/such/pi")
    assert "cannot run /no/such/pi" in only(doctor(node), "pi")

    talk(node, "s1", user("Hello"))
    run(node, "checkpoint", code=1)
    assert list(doctor(node)) == ["pi", "checkpoint"]


@pytest.mark.slow
def test_a_key_that_only_the_user_s_shell_has_is_no_use_to_the_checkpoint(node):
    require_pi()
    for name, value in {"checkpoint": "true", "pi": PI_BIN / "pi", "path": PI_BIN}.items():
        node.git("config", f"hive.{name}", str(value))
    node.git("config", "hive.checkpointModel", "mock/m1:high")
    node.write("models.json", json.dumps(MODELS))
    assert "/login" in only(doctor(node, KEY="from-the-shell"), "pi-credentials")

    node.write("auth.json", json.dumps({"mock": {"type": "api_key", "key": "from-the-file"}}))
    assert doctor(node) == {}

    node.git("config", "hive.checkpointModel", "other/model")
    assert "other/model" in only(doctor(node), "pi-credentials")


@pytest.mark.parametrize("version", ["0.85.1", "0.9.0"])
def test_a_pi_that_is_too_old_is_named_with_the_version_that_is_needed(node, tmp_path, version):
    finding = only(doctor(node, PATH=with_program(tmp_path, "pi", f"{version}\n")), "pi-version")

    assert f"{tmp_path}/pi is pi {version}, and the hive needs 0.87.0 or later" in finding


def test_doctor_and_the_extension_need_the_same_pi():
    extension = (CHECKOUT / "roles/node/files/extension/index.ts").read_text()

    assert f'OLDEST_PI = "{".".join(map(str, OLDEST_PI))}"' in extension


def test_an_old_pi_is_named_even_if_only_cron_or_only_the_shell_runs_it(node, tmp_path):
    paths = {}
    for version in ("0.86.9", "0.87.0"):
        (tmp_path / version).mkdir()
        paths[version] = with_program(tmp_path / version, "pi", version)
    node.git("config", "hive.pi", str(tmp_path / "0.87.0/pi"))
    assert doctor(node, PATH=paths["0.87.0"]) == {}
    assert "is pi 0.86.9" in only(doctor(node, PATH=paths["0.86.9"]), "pi-version")
    node.git("config", "hive.pi", str(tmp_path / "0.86.9/pi"))
    assert "is pi 0.86.9" in only(doctor(node, PATH=paths["0.87.0"]), "pi-version")


def test_a_held_file_is_named(node):
    node.git("config", "hive.maxFileMb", "0.01")
    node.write("projects/big.bin", b"x" * 20_000)
    node.sync()

    assert "projects/big.bin" in only(doctor(node), "held")


def test_an_open_conflict_is_named(node, air):
    for each in (air, node):
        each.write("skills/deploy/SKILL.md", f"as {each.name} has it\n")
        each.sync()

    assert "skills/deploy/SKILL.md" in only(doctor(node), "conflict")


def notes(node):
    return [each["name"] for each in run(node, "doctor", "--json").json["notes"]]


def test_a_stray_file_and_an_accident_that_sync_has_undone_are_only_notes(node):
    node.write("notes.txt", "Buy milk.\n")
    node.delete("memory")
    node.sync()

    assert doctor(node) == {}
    assert {"left-behind", "put-back"} <= set(notes(node))


def test_a_cron_job_of_the_users_that_runs_git_here_is_a_note_also_through_a_script(node, tmp_path):
    (tmp_path / "hourly").write_text(f"#!/bin/sh\ncd {node.root}\ngit pull --no-edit\n")
    for line, expected in (
        (f"0 * * * * {tmp_path}/hourly >/dev/null", ["own-cron"]),
        ("0 * * * * git -C ~/.pi/agent push\r", ["own-cron"]),
        ("# 0 * * * * git -C ~/.pi/agent push", []),
        ("0 * * * * tar -cf /backup/pi.tar ~/.pi/agent", []),
    ):
        (tmp_path / "crontab").write_text(f"{CRONTAB}{line}\n")
        assert notes(node) == expected


def test_a_check_that_cannot_run_does_not_hide_the_others(node):
    node.write(".git/HEAD", "")
    node.write("AGENTS.override.md", "Only here.\n")

    assert {"unchecked", "agents-override"} <= doctor(node).keys()
