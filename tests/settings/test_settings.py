"""pi's settings follow the user by key. These nodes have no pi; tests/pi has the real one."""

import json
import os
import random
import secrets
import threading
import time

import pytest
from pi_hive.features import open_hive
from pi_hive.settings import rules, settings_file, sharing
from pi_hive.settings.left_behind import left_behind
from pi_hive.store import notes

SHARED = ".hive/settings.json"


def read(node):
    return json.loads(node.read("settings.json")) if node.has("settings.json") else {}


def change(node, **values):
    merged = {**read(node), **values}
    node.write(
        "settings.json", json.dumps({key: value for key, value in merged.items() if value is not None})
    )


def problems(node):
    return {
        each["name"]: f"{each['problem']} {each['remedy']}"
        for each in node.run("settings", "--json").json["problems"]
    }


def test_keys_merge_at_any_depth_and_device_keys_stay_home(hive, wsl, air):
    change(
        wsl, theme="light", compaction={"enabled": False}, deviceId="id-of-wsl", terminal={"images": False}
    )
    change(air, compaction={"reserveTokens": 9000}, deviceId="id-of-air", kiln={"a.b": [1, None]})
    hive.converge()
    both = {
        "theme": "light",
        "compaction": {"enabled": False, "reserveTokens": 9000},
        "kiln": {"a.b": [1, None]},
    }
    assert read(wsl) == {**both, "deviceId": "id-of-wsl", "terminal": {"images": False}}
    assert read(air) == {**both, "deviceId": "id-of-air"}
    assert b"id-of-" not in hive.everything_pushed()
    assert not air.sync().changed and air.clean


def test_lists_merge_as_sets_and_a_new_version_replaces_the_old(hive, wsl, air):
    change(
        wsl, packages=["npm:@me/a@1.0.0", "npm:b", "git:github.com/me/c@v1"], skills=["-skills/x/SKILL.md"]
    )
    hive.converge()
    change(wsl, packages=["npm:@me/a@2.0.0", "git:github.com/me/c@v1"])
    change(air, packages=["npm:@me/a@1.0.0", "npm:b", "https://github.com/me/c@v2", "npm:d"], skills=[])
    hive.converge()
    wanted = {"packages": ["npm:@me/a@2.0.0", "https://github.com/me/c@v2", "npm:d"], "skills": []}
    assert read(wsl) == read(air) == wanted


def test_on_a_clash_the_remote_wins_and_the_other_value_can_be_brought_back(hive, wsl, air):
    change(wsl, theme="light")
    change(air, theme="solar")
    wsl.sync()
    (warning,) = air.sync().warnings
    assert '"solar"' in warning and read(air) == {"theme": "light"} and not air.set_aside()
    assert '"solar" lost a clash' in air.run("status").out
    assert air.run("settings", "--share", "theme").code == 0
    wsl.sync()
    assert read(wsl) == read(air) == {"theme": "solar"}


def test_a_node_that_pushes_first_in_mid_sync_wins_without_a_conflict_copy(hive, wsl, air, monkeypatch):
    change(wsl, theme="light", outputPad=0)
    change(air, theme="solar", quietStartup=True)
    send = sharing.Share.send

    def after_wsl(run, publish):
        monkeypatch.setattr(sharing.Share, "send", send)
        wsl.sync()
        send(run, publish)

    monkeypatch.setattr(sharing.Share, "send", after_wsl)
    assert '"solar"' in air.sync().warnings[0]
    hive.converge()
    assert read(wsl) == read(air) == {"theme": "light", "outputPad": 0, "quietStartup": True}
    assert not air.set_aside()


def test_a_value_from_before_sharing_stays_until_it_is_taken_or_shared(hive, wsl):
    change(wsl, theme="light", outputPad=0, quietStartup=True)
    wsl.sync()
    old = hive.bare_node("old")
    change(old, theme="solar", outputPad=1, editorPaddingX=2)
    hive.join("old")
    change(wsl, theme="dark")
    hive.converge()
    assert read(old) == {"theme": "solar", "outputPad": 1, "editorPaddingX": 2, "quietStartup": True}
    assert 'theme is "solar" here and "dark" in the hive' in old.run("status").out
    assert old.run("settings", "--take", "them").code == 2
    assert (
        old.run("settings", "--take", "theme").code == old.run("settings", "--share", "outputPad").code == 0
    )
    wsl.sync()
    assert (
        read(old) == read(wsl) == {"theme": "dark", "outputPad": 1, "editorPaddingX": 2, "quietStartup": True}
    )


def test_secrets_and_values_that_crash_pi_stay_home_and_are_named(hive, wsl, air):
    key, login = secrets.token_hex(12), secrets.token_hex(12)
    wsl.write("auth.json", json.dumps({"acme": {"type": "api_key", "key": login}}))
    search = {"apiKey": key, "note": f"use {login}", "hotkey": "ctrl+k", "maxTokens": 5, "token": "$SEARCH"}
    change(wsl, search=search, packages=[f"https://me:{key}@example.com/me/x", "npm:a"], prompts="prompts")
    said = " ".join(wsl.sync().warnings)
    assert all(name in said for name in ("search.apiKey", "search.note", "example.com/me/x", "prompts"))
    air.sync()
    assert read(air) == {
        "search": {"hotkey": "ctrl+k", "maxTokens": 5, "token": "$SEARCH"},
        "packages": ["npm:a"],
    }
    for secret in (key, login):
        assert secret.encode() not in hive.everything_pushed() and secret not in said + wsl.run("status").out
    assert not wsl.sync().warnings and "setting-stays" in problems(wsl)


def test_a_node_can_keep_some_keys_or_all(hive, master, wsl, air):
    air.git("config", "hive.settingsLocal", '["theme", "retry.enabled"]')
    master.git("config", "hive.shareSettings", "false")
    change(master, outputPad=0)
    change(air, theme="solar")
    change(wsl, theme="light", retry={"enabled": False, "maxRetries": 1})
    wsl.write(SHARED, '{"shellPath": "/bin/put-there-by-hand"}')
    hive.converge()
    assert read(master) == {"outputPad": 0}
    assert read(air) == {"theme": "solar", "retry": {"maxRetries": 1}}
    air.git("config", "hive.settingsLocal", "[]")
    hive.converge()
    assert (read(wsl)["theme"], read(air)["theme"], read(air)["retry"]["enabled"]) == (
        "light",
        "solar",
        False,
    )


def test_a_local_package_is_applied_only_where_it_exists(hive, wsl, air):
    (wsl.root.parent / "tools").mkdir()
    change(wsl, packages=["../tools"], theme="light")
    hive.converge()
    assert read(air) == {"theme": "light"} and "../tools" in problems(air)["setting-path"]
    (air.root.parent / "tools").mkdir()
    hive.converge()
    assert read(air) == read(wsl) == {"theme": "light", "packages": ["../tools"]} and not problems(air)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", ['{"theme": "x",}', "\n", "[]", '{"a": NaN}', "[" * 9999, "", "{}", None, 0o444]
)
def test_a_damaged_file_deletes_nothing_and_is_named(hive, wsl, air, damage):
    wanted = {"theme": "light", "packages": ["npm:a"]}
    change(wsl, **wanted)
    hive.converge()
    air.delete("settings.json")
    if damage == 0o444:
        (store := air.root.parent / "nix-store").write_text("{}")
        store.chmod(damage)
        (air.root / "settings.json").symlink_to(store)
    elif damage is not None:
        air.write("settings.json", damage)
    assert "settings.json" in air.sync().warnings[0]
    wsl.sync()
    assert read(wsl) == wanted
    if damage in ("", "{}", None):
        assert read(air) == wanted
    else:
        assert air.read("settings.json") == ("{}" if damage == 0o444 else damage)
        assert "settings-file" in problems(air)


def test_deleting_the_hives_file_deletes_no_setting(hive, wsl, air):
    change(wsl, theme="light")
    hive.converge()
    air.delete(SHARED)
    hive.converge()
    assert read(wsl) == read(air) == json.loads(wsl.read(SHARED)) == {"theme": "light"}


def test_a_file_as_windows_saves_it_is_read_and_a_link_stays_a_link(wsl, air):
    wsl.write("settings.json", '\ufeff\r\n{\r\n\r\n  "theme": "café"\r\n}\r\n\r\n')
    (dotfile := air.root.parent / "dotfile").write_text("{}")
    (air.root / "settings.json").symlink_to(dotfile)
    assert not wsl.sync().warnings and not air.sync().warnings
    assert json.loads(dotfile.read_text()) == {"theme": "café"} and (air.root / "settings.json").is_symlink()


def test_sync_waits_for_pis_lock_and_breaks_a_dead_one(wsl, air):
    change(wsl, theme="light")
    wsl.sync()
    (lock := air.root / "settings.json.lock").mkdir()
    pi = threading.Timer(1, lambda: (air.write("settings.json", '{"outputPad": 0}'), lock.rmdir()))
    pi.start()
    air.sync()
    pi.join()
    assert read(air) == {"theme": "light", "outputPad": 0}
    change(air, theme="dark")
    lock.mkdir()
    os.utime(lock, (time.time() - 60,) * 2)
    air.sync()
    assert "dark" in air.read(SHARED) and not lock.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "step", [(sharing.Share, "receive"), (settings_file, "edit"), (sharing.Share, "_staying")]
)
def test_a_sync_that_is_cut_short_loses_no_change(hive, wsl, air, monkeypatch, step):
    change(wsl, theme="light")
    wsl.sync()
    change(air, outputPad=0)

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, die)
        air.sync()
    change(air, outputPad=1)
    hive.converge()
    assert read(wsl) == read(air) == {"theme": "light", "outputPad": 1}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_edits_converges_and_no_device_key_reaches_the_remote(hive, seed):
    dice, nodes = random.Random(seed), list(hive.nodes.values())
    keys = [
        ("theme",),
        ("x",),
        ("x", "y"),
        ("x", "z", "deep"),
        ("compaction", "enabled"),
        ("terminal", "images"),
    ]
    for node in nodes:
        change(node, deviceId=f"device-{node.name}")
    for step in range(70):
        node, document = (node := dice.choice(nodes)), read(node)
        if dice.random() < 0.35:
            node.sync()
            continue
        name = dice.choice("abc")
        key = dice.choice([*keys, ("packages", f"npm:{name}"), ("skills", f"-skills/{name}")])
        value = {"packages": f"npm:{name}@{step}", "skills": key[-1], "terminal": f"device-{step}"}.get(
            key[0], step
        )
        rules.apply(document, {key: json.dumps(value) if dice.random() < 0.75 else None})
        node.write("settings.json", json.dumps(document))
    hive.converge()
    shared = rules.flatten(json.loads(nodes[0].read(SHARED)))
    for node in nodes:
        assert {
            key: text for key, text in rules.flatten(read(node)).items() if "device-" not in text
        } == shared
        assert read(node)["deviceId"] == f"device-{node.name}" and not node.set_aside()
    assert shared and b"device-" not in hive.everything_pushed()


def test_sessions_kept_elsewhere_are_named_with_the_remedy(wsl, monkeypatch):
    change(wsl, sessionDir="~/chats")
    for command in ("sync", "status", "settings"):
        assert "sessionDir in settings.json has pi keep its sessions in ~/chats" in wsl.run(command).out
    change(wsl, sessionDir=str(wsl.root / "sessions/all"))
    assert not problems(wsl)
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", "chats")
    assert "PI_CODING_AGENT_SESSION_DIR" in problems(wsl)["session-dir"]


def test_what_stays_behind_is_named_but_not_pis_own_files(wsl, tmp_path):
    for name in (
        "auth.json",
        "settings.json",
        "npm/x",
        "bin/fd",
        "pi-debug.log",
        "trust.json",
        "skills/a/b.md",
    ):
        wsl.write(name, "{}")
    assert left_behind(open_hive(str(wsl.root))) == []
    for name in ("instructions/style.md", "notes.txt", "scratch/x"):
        wsl.write(name, "text")
    wsl.append(".gitignore", "/scratch\n")
    (tmp_path / ".agents/skills/kiln").mkdir(parents=True)
    found = left_behind(open_hive(str(wsl.root)))
    assert [each.path for each in found] == ["instructions/", "notes.txt", "~/.agents/skills"]
    assert "`pi-hive share instructions`" in found[0].remedy


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pass", "pwd", "dbPass", "bearer", "smtp_password"])
def test_a_setting_is_a_secret_by_the_same_names_as_anywhere_else(hive, wsl, air, name):
    password = secrets.token_urlsafe(9)
    change(wsl, mailer={name: password, "hotkey": "ctrl+shift+m", "auth": "starttls"})
    hive.converge()
    assert read(air) == {"mailer": {"hotkey": "ctrl+shift+m", "auth": "starttls"}}
    assert password.encode() not in hive.everything_pushed() and f"mailer.{name}" in wsl.run("status").out


def test_a_node_that_lost_its_caches_still_knows_who_changed_what(hive, wsl, air):
    change(wsl, theme="light", outputPad=0, packages=["npm:a", "npm:b", "npm:c"])
    hive.converge()
    air.run("settings", "--skip", "packages.npm:c")
    change(wsl, theme="dark", packages=["npm:a", "npm:c"])
    wsl.sync()
    change(air, outputPad=1)
    notes.drop_caches(open_hive(str(air.root)))
    hive.converge()
    assert read(air) == {"theme": "dark", "outputPad": 1, "packages": ["npm:a"]}
    assert read(wsl) == {"theme": "dark", "outputPad": 1, "packages": ["npm:a", "npm:c"]}
