"""Finding the user's pi, with real shells and a scratch home."""

import os
import pwd
import shutil

import pytest
from pi_hive.errors import UsageError
from pi_hive.provision import access, survey


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "a home"
    (folder / "tools").mkdir(parents=True)
    for name in ("pi", "node"):
        (folder / "tools" / name).touch(0o755)
    return folder


def find(home, shell="bash", **options):
    me = pwd.getpwuid(os.geteuid())
    owner = (me.pw_name, "", me.pw_uid, me.pw_gid, "", str(home), shutil.which(shell) or shell)
    return survey.find(pwd.struct_passwd(owner), **options)


ADD_TOOLS = 'PATH="$HOME/tools:$PATH"\n'


@pytest.mark.parametrize(
    ("shell", "file", "text"),
    [
        ("sh", ".profile", ADD_TOOLS),
        ("bash", ".bash_profile", ADD_TOOLS),
        ("bash", ".bashrc", f"case $- in *i*) ;; *) return ;; esac\n{ADD_TOOLS}"),
        ("bash", ".profile", f"printf 'a greeting \\377 with no newline'\n{ADD_TOOLS}"),
        ("bash", ".profile", f"read -r answer\n{ADD_TOOLS}"),
        ("bash", ".profile", f"{ADD_TOOLS}case $- in *i*) exec true ;; esac\n"),
    ],
    ids=["sh", "login", "interactive only", "noisy", "asks a question", "hands over to another program"],
)
def test_a_pi_that_the_start_up_files_add_is_found(home, shell, file, text):
    (home / file).write_text(text)
    found = find(home, shell)
    assert (found.pi, found.node) == (f"{home}/tools/pi", f"{home}/tools/node")
    assert found.path.startswith(f"{home}/tools:")


def test_a_link_that_lasts_for_one_shell_is_resolved(home):
    (home / ".profile").write_text('ln -s tools "$HOME/shell-$$"; PATH="$HOME/shell-$$:.:$PATH"\n')
    first = find(home)
    assert first.pi == f"{home}/tools/pi"
    assert find(home) == first
    assert "." not in first.path.split(":")


def test_start_up_files_that_hang_are_given_up_on(home):
    (home / ".profile").write_text(f"{ADD_TOOLS}case $- in *i*) exec sleep 600 ;; esac\n")
    assert find(home, timeout=2).pi == f"{home}/tools/pi"


@pytest.mark.parametrize("shell", ["false", "/no/such/shell"])
def test_a_user_with_no_working_shell_gets_the_system_path(home, shell):
    (home / ".profile").write_text(ADD_TOOLS)
    path = find(home, shell).path.split(":")
    assert "/usr/bin" in path
    assert f"{home}/tools" not in path


def test_an_unknown_user_is_named():
    with pytest.raises(UsageError, match="no-such-user"):
        access.user_account("no-such-user")
