import pytest
from pi_hive.sessions import project

from tests.support.hive import git
from tests.support.keys import made_up

PASSWORD = made_up(12)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    git(tmp_path, "init", "-q", "--template=", "shop")
    return tmp_path / "shop"


def of(folder):
    return project.of(str(folder), "/nowhere")


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/me/shop",
        "https://Example.COM:8443/me/shop.git/",
        f"https://me:{PASSWORD}@example.com/me/shop.git",
        f"https://me:{PASSWORD}@a/b#;c@example.com/me/shop.git",
        f"https://example.com/me/shop.git?token={PASSWORD}",
        "ssh://git@example.com:2222/me/shop.git",
        "ssh://example.com/~/me/shop",
        "git@example.com:me/shop.git",
        "example.com:/me/shop/",
        "helper::https://example.com/me/shop",
        "ex:me/shop",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(shop, url):
    (shop.parent / ".gitconfig").write_text('[url "git@example.com:"]\r\n\tinsteadOf = ex: # short\r\n')
    git(shop, "remote", "add", "fork", "git@example.com:you/shop")
    git(shop, "remote", "add", "origin", url)
    assert of(shop)[:2] == ("example.com/me/shop", str(shop))


@pytest.mark.parametrize("url", ["{}/up.git", "file://{}/up.git/", "../up", "~/up/.git"])
def test_a_local_path_is_a_remote_too_under_any_name(shop, url):
    git(shop, "remote", "add", "backup", url.format(shop.parent))
    assert of(shop).id == f"{shop.parent}/up"


def test_a_folder_in_a_worktree_belongs_to_the_project(shop):
    assert of(shop)[:2] == ("", str(shop))
    git(shop, "remote", "add", "origin", "git@example.com:me/shop")
    git(shop, "-c", "user.name=me", "-c", "user.email=me@home", "commit", "--allow-empty", "-m", "first")
    git(shop, "worktree", "add", "../second")
    (shop.parent / "second/src").mkdir()
    assert of(shop.parent / "second/src")[:2] == ("example.com/me/shop", str(shop.parent / "second"))
    assert of(shop / "gone") is None


def test_the_hive_is_no_project_but_a_repo_in_it_is(shop):
    (shop / "projects/notes").mkdir(parents=True)
    git(shop / "projects", "init", "-q", "tool")
    assert project.of(str(shop / "projects/notes"), str(shop)) is None
    assert project.of(str(shop / "projects/tool"), str(shop)).root == str(shop / "projects/tool")


def test_a_repo_of_dotfiles_does_not_claim_the_folders_in_the_home(shop):
    git(shop.parent, "init", "-q")
    (shop.parent / "scratch").mkdir()
    assert of(shop.parent / "scratch") is None


GITHUB = ("https://github.com/me/shop", "git@github.com:Me/Shop.git", "ssh://git@ssh.github.com:443/me/shop")
ALIASES = ("git@Work:me/shop", "git@github.com-home:me/shop.git")
AZURE = (
    "https://me@dev.azure.com/me/My%20Shop/_git/shop",
    "git@ssh.dev.azure.com:v3/me/My%20Shop/shop",
    "https://me.visualstudio.com/DefaultCollection/My%20Shop/_git/shop",
    "me@vs-ssh.visualstudio.com:v3/me/My Shop/shop",
)
ROUTES = ("https://git.example.com/me/shop", "git@git.example.com:me/shop")


@pytest.mark.parametrize("urls", [(*GITHUB, *ALIASES), AZURE, ROUTES])
def test_case_ssh_aliases_and_a_forges_other_addresses_are_one_project(shop, urls):
    (shop.parent / ".ssh").mkdir()
    (shop.parent / ".ssh/config").write_text(
        "Host Work\n HostName ssh.github.com\nHost github.com-*\n HostName github.com\n"
        "Host git.example.com\n HostName box.example.net\n"
    )
    ids = set()
    for url in urls:
        git(shop, "config", "remote.origin.url", url)
        ids.add(of(shop).id)
    assert len(ids) == 1
