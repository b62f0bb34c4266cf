"""A release builds a hive and stores all that it can. The hive is then upgraded, while air sleeps."""

import json
import re

from pi_hive import __version__

from tests.provision.playbooks import ROOT
from tests.support.hive import git
from tests.support.keys import made_up
from tests.upgrade.fleet import ME, Fleet

SKILL, REMEMBER = "skills/deploy/SKILL.md", "skills/remember/SKILL.md"
SEMANTIC = "memory/semantic-memory.md"
DOOR_CODE, LOCKER = "The door code is 4711-0815", "The locker opens with 1234-5678"
PRIVATE = json.dumps({"type": "custom", "customType": "pi-hive-private", "id": "p", "data": {}}) + "\n"
SERVER = {"notes": {"command": "sh", "args": ["-c", "cat"]}}
TOKEN = f"ghp_{made_up(36)}"


class Story:
    def __init__(self, release, folder):
        self.release, self.folder, self.fleet = release, folder, Fleet(folder / "sandbox")
        self.master, self.wsl, self.air = self.fleet.nodes
        self.transcripts, self.closes = {}, []

    def since(self, version):
        return self.release.name >= version

    def work(self, node, session):
        path = node.talk(session, f"The greenhouse sensor, in {session}")
        self.transcripts[path] = node.read(path)
        self.closes.append(f"Closed {session}")

    def forget(self, text):
        (self.folder / "text").write_text(f"{text}\n")
        return self.master.run("forget", "--text-file", self.folder / "text", "--yes")


def test_all_that_a_release_stored_is_there_and_usable_after_the_upgrade(released, tmp_path):
    story = Story(released, tmp_path)
    story.fleet.play(released, "site")
    use_the_hive(story)
    if story.since("1.2.0"):
        carry_work_and_keep_some_private(story)
    fall_asleep(story)

    story.fleet.play(ROOT, "site", "--limit", "master,wsl")
    wake_on_the_old_engine(story)
    story.fleet.play(ROOT, "site")
    story.fleet.converge()

    the_sleeper_is_named_and_is_told_the_remedy(story)
    every_node_has_every_transcript_close_and_file(story)
    settings_follow_and_what_is_a_nodes_own_stays_home(story)
    only_the_open_conflict_needs_a_person_and_it_can_be_settled(story)
    history_can_be_restored_from(story)
    if story.since("1.2.0"):
        carried_work_can_be_brought_and_private_work_stays_home(story)
    a_forgetting_holds_on_every_node_and_another_can_follow(story)


def use_the_hive(story):
    master, wsl, air = story.fleet.nodes
    settings = {"master": {"theme": "dark"}, "wsl": {"quietStartup": True}, "air": {}}
    for node in story.fleet.nodes:
        node.write("settings.json", json.dumps({**settings[node.name], "deviceId": f"device-of-{node.name}"}))
        story.work(node, f"on-{node.name}")
        node.close(f"on-{node.name}", story.closes[-1])
    wsl.talk("with-a-key", f"My token is {TOKEN}")
    wsl.write("mcp.json", json.dumps({"mcpServers": SERVER}))
    master.append(SEMANTIC, f"- {DOOR_CODE}\n- {LOCKER}\n- Tabs, not spaces\n")
    master.append(".gitignore", "*.mine\n")
    master.write("prompts/review.md", "The first version.\n")
    story.fleet.converge()
    master.write("prompts/review.md", "The second version.\n")
    wsl.write(SKILL, "Deploy with blue-green.\n")
    air.write(SKILL, "Deploy with a canary.\n")
    story.fleet.converge()


def carry_work_and_keep_some_private(story):
    _, wsl, air = story.fleet.nodes
    shop = story.shop = story.fleet.clone("shop", "shop-on-wsl")
    git(shop, "switch", "--create", "coupons")
    (shop / "cart.py").write_text("total = 10\n")
    git(shop, *ME, "commit", "--all", "--message", "Add coupons")
    (shop / "coupons.py").write_text("codes = []\n")
    wsl.do_in(shop, "checkout", "--carry")

    story.private = {
        node: node.talk(f"private-{node.name}", "About a quokka", PRIVATE) for node in (wsl, air)
    }
    story.client = story.fleet.clone("client", "client-on-wsl")
    (story.client / "quokka.py").write_text("quokka = 1\n")
    wsl.do_in(story.client, "checkout", "--carry", "--transcript", wsl.root / story.private[wsl])
    story.fleet.converge()

    blog = story.fleet.clone("blog", "blog-on-air")
    (blog / "draft.md").write_text("Written on the train.\n")
    air.do_in(blog, "checkout", "--carry")


def fall_asleep(story):
    """air has work that it could not push, and misses a forgetting."""
    air = story.air
    story.work(air, "on-the-train")
    air.append("memory/episodic-memory.md", f"- 2026-03-02 08:00 | on-the-train | {story.closes[-1]}\n")
    air.write("projects/notes.md", "Committed, and never pushed.\n")
    air.write("settings.json", json.dumps(air.settings() | {"hideThinkingBlock": True}))
    air.commit_offline()
    if story.since("1.1.0"):
        assert story.forget(DOOR_CODE).code == 0
        story.wsl.do("sync")
    story.wsl.write("projects/plan.md", "Not pushed by wsl.\n")
    story.wsl.commit_offline()


def wake_on_the_old_engine(story):
    master, _, air = story.fleet.nodes
    story.versions = [node.do("--version").out.split()[1] for node in story.fleet.nodes]
    story.named = [notice["path"] for notice in master.notices("engine")]
    if story.since("1.1.0"):
        air.append(SEMANTIC, "- Learnt after the upgrade\n")
        story.refusal, story.published_meanwhile = air.run("sync"), story.fleet.published()
    else:
        story.refusal = story.forget(LOCKER)
        air.append(SEMANTIC, "- Learnt after the upgrade\n")
    air.write("projects/draft.md", "Not even committed.\n")


def the_sleeper_is_named_and_is_told_the_remedy(story):
    assert story.versions == [__version__, __version__, story.release.name]
    assert story.named == ["air"]
    assert story.refusal.code == 1 and "site.yml" in story.refusal.err
    if story.since("1.1.0"):
        assert "never pushed" not in story.published_meanwhile
    else:  # that engine ignores the format, and would bring a forgotten text back
        assert "air" in story.refusal.err
    assert story.master.notices("engine") == []


def every_node_has_every_transcript_close_and_file(story):
    for node in story.fleet.nodes:
        assert {path: node.read(path) for path in story.transcripts} == story.transcripts
        loaded = node.do("load").out
        assert [text for text in (*story.closes, "Tabs", "after the upgrade") if text not in loaded] == []
        assert node.do("recall", "greenhouse", "--json").json["total"] == len(story.transcripts)
        assert node.read("projects/notes.md") == "Committed, and never pushed.\n"
        assert node.read("projects/draft.md") == "Not even committed.\n"
        assert node.read("projects/plan.md") == "Not pushed by wsl.\n"
        assert node.read(".gitignore").endswith("*.mine\n")
        assert node.read(REMEMBER) == (ROOT / "roles/mind/templates/SKILL.md.j2").read_text()
        assert node.read("AGENTS.md") == (ROOT / "roles/mind/templates/AGENTS.md.j2").read_text()
    assert re.search(r"\bair\b.*on-the-train", story.master.do("sessions").out)


def settings_follow_and_what_is_a_nodes_own_stays_home(story):
    shared = {"theme": "dark", "quietStartup": True, "hideThinkingBlock": True}
    for node in story.fleet.nodes:
        assert node.settings() == {**shared, "deviceId": f"device-of-{node.name}"}
        assert json.loads(node.read("mcp.json"))["mcpServers"] == SERVER
    published = story.fleet.published()
    assert "device-of-" not in published
    if story.since("1.1.0"):
        assert TOKEN not in published
    else:  # it masked nothing
        assert "secret-in-history" in story.master.run("doctor", "--history").out


def only_the_open_conflict_needs_a_person_and_it_can_be_settled(story):
    for node in story.fleet.nodes:
        assert [(each["kind"], each["path"]) for each in node.notices(level="urgent")] == [
            ("conflict", SKILL)
        ]
    story.air.do("resolve", SKILL, "--keep", "other")
    story.fleet.converge()
    assert story.master.read(SKILL) == "Deploy with a canary.\n" and story.master.set_aside() == []


def history_can_be_restored_from(story):
    story.wsl.do("restore", "prompts/review.md")
    assert story.wsl.read("prompts/review.md") == "The first version.\n"


def carried_work_can_be_brought_and_private_work_stays_home(story):
    shop, blog = (story.fleet.clone(project, f"{project}-on-master") for project in ("shop", "blog"))
    for folder in (shop, blog):
        story.master.do_in(folder, "bring")
    assert git(shop, "rev-parse", "coupons") == git(story.shop, "rev-parse", "HEAD")
    assert (shop / "coupons.py").read_text() == "codes = []\n"
    assert (blog / "draft.md").read_text() == "Written on the train.\n"

    story.wsl.answer_in(story.client)
    story.fleet.converge()
    assert all("quokka" in node.read(path) for node, path in story.private.items())
    assert "quokka" not in story.fleet.published()


def a_forgetting_holds_on_every_node_and_another_can_follow(story):
    forgotten = [LOCKER, DOOR_CODE] if story.since("1.1.0") else [LOCKER]
    assert LOCKER in story.air.read(SEMANTIC)
    assert all(text not in story.fleet.published() + story.air.read(SEMANTIC) for text in forgotten[1:])

    assert story.forget(LOCKER).code == 0
    story.air.write("projects/again.md", "".join(f"Remember: {text}\n" for text in forgotten))
    story.fleet.converge()

    everything = [story.fleet.published()]
    everything += [node.git("cat-file", "--batch-all-objects", "--batch") for node in story.fleet.nodes]
    assert not [text for text in forgotten for objects in everything if text in objects]
    assert all("Tabs, not spaces" in node.read(SEMANTIC) for node in story.fleet.nodes)
