"""`pi-hive share` makes one more file or folder at the top of the agent directory sync."""

from pi_hive.provision.changes import with_block


def test_two_nodes_share_at_once_and_a_new_block_of_rules_undoes_neither(hive, master, wsl, air):
    wsl.write("sounds/bell.ogg", b"\0ding")
    wsl.write("sounds/.env", "A=1")
    wsl.append(".gitignore", "/sounds\n")
    air.write("to[d]o *.md", "- kiln\n")
    air.write("todo x.md", "private\n")
    air.go_offline()
    air.run("share", air.root / "to[d]o *.md")
    air.go_online()
    assert wsl.run("share", "sounds/").code == 0
    hive.converge()
    assert master.has("sounds/bell.ogg") and master.has("to[d]o *.md") and not master.set_aside()
    assert not master.has("todo x.md") and not master.has("sounds/.env")

    rules = master.read(".gitignore")
    assert master.run("share", "sounds").code == 0 and master.read(".gitignore") == rules
    master.write(".gitignore", with_block(rules, "/*\n!/.gitignore\n!/.hive\n", ".gitignore"))
    master.write("sounds/horn.ogg", b"\0toot")
    hive.converge()
    assert air.has("sounds/horn.ogg")


def test_what_must_stay_or_is_not_at_the_top_is_refused(wsl):
    for name in ("auth.json", "mcp.json", "npm/x", "sounds/bell.ogg"):
        wsl.write(name, "{}")
    rules = wsl.read(".gitignore")
    refusals = {
        "auth.json": "must stay on its node",
        "mcp.json": "must stay on its node",
        "npm": "must stay on its node",
        "sounds/bell.ogg": "`pi-hive share sounds` shares all",
        "suonds": "has no suonds",
        "../other": "not a path in the hive",
        ".git": "not a path in the hive",
    }
    for path, reason in refusals.items():
        ran = wsl.run("share", path)
        assert ran.code == 2 and reason in ran.err, ran
    assert wsl.read(".gitignore") == rules
