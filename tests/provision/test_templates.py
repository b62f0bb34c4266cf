"""What the roles' templates give a host."""

import shutil
import subprocess

from tests.provision.playbooks import ROOT, play, render


def test_the_sudo_rule_escapes_only_what_sudo_and_sudo_rs_both_understand(tmp_path):
    names = {"remote_local_user": "ALICE", "remote_account": "pi", "remote_path": "/srv/a+b, c.git"}
    rule = " ".join(render(tmp_path, "remote", "sudoers.j2", **names).replace("\\\n", "").split())
    assert rule.startswith('"ALICE" ALL=(pi) NOPASSWD: /usr/')
    assert r" git-upload-pack /srv/a+b\,\ c.git, /usr/" in rule


def test_an_edited_template_changes_the_host_and_doctor_accepts_it(tmp_path):
    checkout, sandbox = tmp_path / "checkout", tmp_path / "sandbox"
    for name in ("collections", "meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / name, checkout / name, symlinks=True)
    shutil.copy(ROOT / "ansible.cfg", checkout)
    for template, before, after in (
        ("node/templates/crontab.j2", "@reboot", "@daily date -u\n@reboot"),
        ("mind/templates/gitignore.j2", "__pycache__/\n", "*.orig\n"),
    ):
        file = checkout / "roles" / template
        file.write_text(file.read_text().replace(before, after))

    words = ("-i", ROOT / "inventory/local.yml", "playbooks/site.yml", "--limit", "master")
    play(*words, "-e", f"hive_sandbox={sandbox}", cwd=checkout)

    assert "\n@daily date -u\n" in (sandbox / "master/crontab").read_text()
    rules = (sandbox / "master/agent/.gitignore").read_text()
    assert "*.orig" in rules and "__pycache__" not in rules
    doctor = subprocess.run([sandbox / "master/bin/pi-hive", "doctor"], capture_output=True, text=True).stdout
    assert "rule-files" not in doctor and doctor
