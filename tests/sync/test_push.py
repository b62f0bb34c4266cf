"""`git push` in the agent directory is a sync."""

import os
import subprocess

import pytest
from pi_hive.store.layout import EPISODIC, SEMANTIC

from tests.support.hive import git
from tests.support.keys import made_up
from tests.support.transcripts import PATH, entry, header, ids

SKILL = "skills/deploy/SKILL.md"
CRON_LINE = """
git pull --no-edit
git add -A && git commit -m "checkpoint: hourly" || true
git push || (git pull --no-edit && git push)
"""


def subjects(hive):
    return git(hive.remote, "log", "--format=%s").splitlines()


def test_the_specs_recipe_sends_what_a_sync_would_under_its_own_message(hive, wsl, air):
    token, private = "ghp_" + made_up(36), "sessions/--clients--/2026-03-01T10-00-00-000Z_two.jsonl"
    air.append(EPISODIC, "- air\n")
    air.sync()
    wsl.git("config", "hive.maxFileMb", "0.01")
    wsl.git("config", "hive.private", '["/clients"]')
    wsl.write(PATH, header() + entry("a", None, text=token))
    wsl.write(private, header("two").replace("/work", "/clients") + entry("a", None, text="confidential"))
    wsl.write("projects/run.sh", f"login {token}\n")
    wsl.write("projects/large", "large " * 10_000)
    wsl.append(EPISODIC, "- wsl\n")

    ran = wsl.recipe("session: fixed the login")
    air.sync()

    assert ran.returncode == 0 and "projects/run.sh" in ran.stderr, ran.stderr
    assert not [
        text for text in (token, "confidential", "large large") if text.encode() in hive.everything_pushed()
    ]
    assert ids(air.read(PATH)) == ["one", "a"] and air.read(EPISODIC).endswith("- air\n- wsl\n")
    assert air.git("log", "-1", "--format=%s", "--", PATH) == "session: fixed the login"
    assert token in wsl.read(PATH) and wsl.has(private) and wsl.has("projects/large")
    assert wsl.git("rev-parse", "origin/main") == wsl.head == air.head


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["skill", "cron"])
@pytest.mark.parametrize("ending", ["\n", "\0"], ids=["text", "binary"])
def test_run_twice_over_a_clash_it_keeps_both_versions_and_no_markers(hive, wsl, air, recipe, ending):
    wsl.write(SKILL, f"make all{ending}")
    hive.converge()
    air.write(SKILL, f"make air{ending}")
    air.sync()
    wsl.write(SKILL, f"make wsl{ending}")
    if recipe == "cron":
        wsl.git("commit", "-am", "session: deploy")
    runs = [wsl.shell(CRON_LINE) if recipe == "cron" else wsl.recipe("session: deploy") for _ in range(2)]
    air.sync()
    assert [ran.returncode for ran in runs] == [0, 0] and b"<<<<<<<" not in hive.everything_pushed()
    assert (air.read(SKILL), air.set_aside()) == (f"make air{ending}", [f"make wsl{ending}"])
    assert "session: deploy" in subjects(hive) and wsl.clean


def test_a_pull_by_hand_merges_memory_as_sync_does(hive, wsl, air):
    wsl.write(SEMANTIC, "## Never\n- wrong\n## Safe\n- ls\n")
    hive.converge()
    air.write(SEMANTIC, "## Never\n## Safe\n- ls\n")
    air.sync()
    wsl.write(SEMANTIC, "## Never\n- wrong\n- reboot\n## Safe\n- ls\n")
    wsl.recipe("session: rules")
    assert wsl.read(SEMANTIC) == "## Never\n- reboot\n## Safe\n- ls\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "--no-verify",
        "--force origin HEAD:main",
        "--force-with-lease",
        "-u origin main",
        "--all",
        "--mirror",
        "{url} main",
    ],
)
def test_however_it_is_spelt(hive, wsl, words):
    token = "ghp_" + made_up(36)
    wsl.append(EPISODIC, f"- used {token}\n")
    wsl.git("commit", "-am", "by hand")
    wsl.git("push", *words.format(url=hive.remote).split(), check=words != "--mirror")
    assert token.encode() not in hive.everything_pushed() and subjects(hive)[0] == "by hand"
    assert wsl.git("rev-parse", "origin/main") == wsl.head


def test_nothing_else_can_be_pushed_and_a_dry_run_sends_nothing(hive, wsl, tmp_path):
    git(tmp_path, "init", "--bare", "backup.git")
    wsl.append(EPISODIC, "- new\n")
    wsl.git("commit", "-am", "by hand")
    wsl.git("tag", "v1")
    before = hive.everything_pushed()
    for words in ("origin v1", "origin main:side", "origin :refs/heads/main", f"{tmp_path}/backup.git main"):
        assert wsl.shell(f"git push {words}").returncode == 1
    wsl.git("push", "--dry-run")
    assert hive.everything_pushed() == before and not git(tmp_path / "backup.git", "for-each-ref")


def test_offline_it_fails_as_a_push_does_and_the_work_goes_later(hive, wsl):
    wsl.go_offline()
    for number in (1, 2):
        wsl.write(f"skills/{number}.md", "new\n")
        wsl.append(EPISODIC, f"- {number}\n")
        assert wsl.recipe(f"session: $(number) {number}").returncode == 1
    wsl.go_online()
    wsl.sync()
    assert subjects(hive)[:2] == ["session: $(number) 2", "session: $(number) 1"]


def test_commits_by_hand_keep_their_messages_and_dates_and_the_reflog_keeps_them(hive, wsl, air):
    token = "ghp_" + made_up(36)
    for number, text in enumerate((token, "clean")):
        wsl.write(f"skills/{number}.md", "new\n")
        wsl.write(SKILL, text)
        wsl.git("add", "-A")
        wsl.git("commit", "-m", f"step {number}\n\nWhy.", f"--date=2026-01-0{number + 1}T00:00:00Z")
    by_hand = wsl.head
    wsl.write("skills/later.md", "not committed\n")
    hive.converge()
    assert air.git("log", "-3", "--format=%s|%b").split("\n")[1::2] == ["step 1|Why.", "step 0|Why."]
    assert air.git("log", "--format=%as", "--", "skills/0.md") == "2026-01-01" and air.has("skills/later.md")
    assert token.encode() not in hive.everything_pushed() and by_hand in wsl.git("log", "-g", "--format=%H")


def test_the_mirror_is_reached_by_the_users_own_rewriting_of_urls(wsl, tmp_path):
    git(tmp_path, "init", "--bare", "mirror.git")
    (tmp_path / ".gitconfig").write_text(f'[url "{tmp_path}/"]\ninsteadOf = short:\n')
    wsl.git("config", "hive.mirror", "short:mirror.git")
    wsl.run("sync", env={**os.environ, "HOME": str(tmp_path)})
    assert git(tmp_path / "mirror.git", "rev-parse", "main") == wsl.head


def test_it_works_from_a_folder_inside(hive, wsl):
    wsl.write(SKILL, "new\n")
    subprocess.run(
        ["git", "push", "--quiet"], cwd=wsl.root / "skills/deploy", check=True, capture_output=True
    )
    assert git(hive.remote, "show", f"main:{SKILL}") == "new"
