"""What recall finds, and in which order. Searches run in this process where the command adds nothing."""

import json
import sqlite3
from contextlib import closing

import pytest
from pi_hive.features import open_hive
from pi_hive.search import pieces
from pi_hive.search.filters import Filters
from pi_hive.search.recall import recall

from tests.search.stories import ask, begin, call, entry


@pytest.fixture
def node(hive):
    return hive.configure(hive.bare_node("wsl"))


def search(node, query, limit=10, asker="", **filters):
    return recall(open_hive(str(node.root)), [query], limit, Filters(**filters), asker, print)


def found(node, query, **options):
    return [hit.session for hit in search(node, query, **options).hits]


def test_parts_of_words_other_spellings_and_text_without_spaces_are_found(node):
    cases = {
        "call computeInvoiceTotal first": ["invoice total", "computeinvoicetotal", "compute_invoice_total"],
        "see parse_http_header": ["parseHTTPHeader", "http header"],
        "the XMLReader class": ["xml", "readers"],
        "Die Straße ist gesperrt": ["Strasse", "STRASSE", "straße"],
        "viele Gruesse vom Fussball": ["Fußball"],
        "Die Einkommensteuererklärung fehlt": ["erklärung", "Steuer", "Wann war die Erklärung?"],
        "Noch eine Erklärung": ["erklarung"],
        "温室的传感器坏了": ["温室传感器", "温室里哪个传感器有问题"],
        "我的猫叫小白": ["那只猫是什么颜色"],
        "用nginx做反向代理": ["nginx", "nginx代理"],
        "明日は東京に行きます": ["いつ東京へ行く"],
        "데이터베이스를 백업했다": ["데이터베이스 백업"],
        "เซ็นเซอร์ในเรือนกระจกเสีย": ["เรือนกระจก"],
        "मुझे किताब पसंद है": ["किताब"],
        "Łódź, København, Ελλάδα, ёлка": ["lodz", "kobenhavn", "ΕΛΛΑΔΑ", "елка"],
        "l'imprimante du cafe\u0301": ["Où est l'imprimante ?", "café"],
        "We bought a kayak": ["What did we buy?"],
    }
    for number, said in enumerate(cases):
        begin(node, f"s{number}", said)

    for number, (said, queries) in enumerate(cases.items()):
        for query in queries:
            assert (f"s{number}", said) in [(hit.session, hit.snippet) for hit in search(node, query).hits], (
                query
            )
    assert found(node, "erklärung") == ["s6", "s5"]
    assert found(node, "京都") == []


def test_a_long_question_finds_the_turns_that_answer_it(node):
    chatter = "What was it that we did, and why did we do it when we were there?"
    between = ["Unrelated talk."] * 5
    begin(node, "answer", "The backup is slow.", entry("assistant", "Move Postgres to Sunday."), *between)
    begin(node, "apart", "The backup is done.", *between, "Postgres is up.", *between, "A slow Sunday.")
    begin(node, "chatter", chatter, chatter)

    result = search(node, f"{chatter} {chatter} {chatter} Is it the slow Postgres backup on Sunday?")

    assert [hit.session for hit in result.hits] == ["answer", "apart"]
    assert "what" in result.words


def test_a_keyword_counts_though_it_is_a_stop_word_in_some_language(node):
    begin(node, "both", "An error came from the os on the can bus, disk full")
    begin(node, "one", "error, bus, disk")

    for query in ("os error", "can bus", "disk os error"):
        assert found(node, query) == ["both", "one"], query


@pytest.mark.parametrize(
    ("exact", "query", "similar"),
    [
        (
            "Error: No module named 'yaml'",
            "No module named yaml",
            "yaml is a module, a module named for yaml",
        ),
        ("cannot open src/app/main.py:12", "src/app/main.py", "main.py in src/app, the app's main src"),
        ("def parse_config(path):", "parse_config", "parse config, parsing configs, parse config"),
        ("at computeTotal (a.js)", "computeTotal", "compute total, compute the total"),
        ("it is not in the list", "is not in the list", "a list, the list, lists"),
    ],
)
def test_an_exact_error_path_or_identifier_comes_first_even_from_a_tool(node, exact, query, similar):
    begin(node, "exact", call("bash", {"command": "make"}, "noise " * 2000 + exact + " noise" * 2000))
    for number in range(3):
        begin(node, f"similar{number}", similar)

    best = search(node, query).hits[0]

    assert best.session == "exact"
    assert exact in best.snippet


@pytest.mark.parametrize(
    "short", ["The cache is never invalidated, which is a bug.", "Our cache invalidation is wrong."]
)
@pytest.mark.parametrize("gap", [1, 150], ids=["dense", "scattered"])
def test_a_short_discussion_comes_before_long_sessions_that_only_read_the_words(node, short, gap):
    begin(node, "short", short, entry("assistant", "Fixed: a write now clears the cache."))
    dump = (" pass" * gap).join([" bug", " invalidation", " cache"] * 30)
    for number in range(20):
        begin(node, f"long{number}", "Tidy the imports", *[call("read", {"path": "a.py"}, dump)] * 2)
    for number in range(60):
        begin(node, f"other{number}", "the weather")

    result = search(node, "cache invalidation bug")

    assert (result.hits[0].session, result.total) == ("short", 21)


def test_tool_output_finds_what_nobody_said(node):
    begin(node, "printed", "Ship it", call("bash", {"command": "make"}, "read ECONNRESET"))
    begin(node, "both", "Deploy it", call("bash", {"command": "make"}, "read ECONNRESET"))
    for number in range(20):
        begin(node, f"said{number}", "Deploy it")
        begin(node, f"other{number}", "the weather")

    assert found(node, "deploy econnreset")[:2] == ["both", "printed"]


def test_an_exact_text_that_was_said_comes_before_the_files_that_have_it(node):
    output = call("read", {"path": "a.py"}, "raise Error('the pump is dry')\n" * 50)
    begin(node, "said", output, entry("assistant", "It fails because the pump is dry."))
    for number in range(20):
        begin(node, f"read{number}", output)

    best = search(node, "the pump is dry").hits[0]

    assert (best.session, best.role) == ("said", "assistant")


def test_memory_that_the_extension_put_in_is_no_part_of_a_conversation(node):
    def custom(kind, name, text):
        return json.dumps({"type": kind, "customType": name, "content": text, "data": {"text": text}}) + "\n"

    names = ("pi-hive", "pi-hive-news")
    ours = [custom(kind, name, "zebra") for kind in ("custom", "custom_message") for name in names]
    begin(node, "s1", *ours, custom("custom_message", "reminder", "otter"))

    assert (found(node, "zebra"), found(node, "otter")) == ([], ["s1"])


def test_a_session_that_became_private_after_it_was_indexed_is_not_found(node):
    begin(node, "client", "an otter", cwd="/srv/clients/acme")
    begin(node, "shared", "an otter")
    assert len(found(node, "otter")) == 2

    node.git("config", "hive.private", "/srv/clients")

    assert (found(node, "otter"), search(node, "otter").total) == (["shared"], 1)


def test_a_project_is_its_repo_under_any_folder_name(node):
    for session, cwd, remote in (("a", "/code/shop", "shop"), ("b", "/src/fix", "shop"), ("c", "/x", "blog")):
        data = {"session": session, "cwd": cwd, "root": cwd, "project": f"forge.example/me/{remote}"}
        record = json.dumps({"type": "custom", "customType": "pi-hive", "data": data}) + "\n"
        begin(node, session, record, "an otter", cwd=cwd)

    assert sorted(found(node, "otter", project="shop")) == ["a", "b"]


def test_a_month_or_year_among_the_words_counts(node):
    begin(node, "march", "Set up the nginx proxy for the shop", time="2026-03-10T09:00")
    begin(node, "july", "nginx proxy, again the nginx proxy", time="2026-07-10T09:00")
    begin(node, "may", "Moved the nginx proxy to a new host", time="2025-05-20T09:00")
    for number in range(20):
        begin(node, f"other{number}", "the weather", time="2026-03-11T09:00")

    for first, dates in {
        "march": ["March", "in März 2026", "2026-03", "3月", "on 10 March"],
        "may": ["2025", "may", "May 2025"],
        "july": ["", "may I see", "for Marco"],
    }.items():
        for date in dates:
            assert found(node, f"nginx proxy {date}")[0] == first, date
    assert [hit.matched for hit in search(node, "nginx proxy March").hits] == [3, 2, 2]


def test_filters_take_both_days_a_node_and_a_project(wsl, air):
    later = entry("user", "pump fixed", "2026-03-09T00:00")
    begin(wsl, "app", "pump broken", later, time="2026-03-01T23:59", cwd="/root/code/app/src")
    wsl.append("memory/episodic-memory.md", "- 2026-03-09 00:05 | app | Fixed the pump\n")
    wsl.sync()
    air.sync()
    begin(air, "apple", "pump ordered", time="2026-03-05T12:00", cwd="/home/me/apple")
    air.write("memory/diary/20260305.md", "## 2026-03-05 12:30 | air | apple\n\nA pump is coming.\n")

    def said(*options):
        hits = ask(air, "recall", "pump", "--json", *options).json["hits"]
        return sorted(hit["snippet"].rpartition("| ")[2] for hit in hits)

    assert said("--until", "2026-03-01") == ["pump broken"]
    assert said("--since", "2026-03-09") == ["Fixed the pump", "pump fixed"]
    assert said("--since", "2026-03-02", "--until", "2026-03-08") == ["A pump is coming.", "pump ordered"]
    assert said("--node", "air") == ["A pump is coming.", "pump ordered"]
    assert found(air, "pump", project="app") == ["app", "app"]
    assert "is after" in ask(air, "recall", "pump", "--since=2026-03-02", "--until=2026-03-01", code=2).err


def test_a_sub_agent_s_hit_has_the_id_in_its_header(node):
    for name in ("scout", "critic"):
        begin(node, f"{name}-1", "an otter", path=f"sessions/--root--/{name}/run-0/session.jsonl")

    assert sorted(found(node, "otter")) == ["critic-1", "scout-1"]


def test_a_forked_message_counts_once_and_outlives_its_original(node):
    shared = entry("user", "the otter plan")
    original = begin(node, "original", shared)
    for day, word in ((3, "badger"), (4, "heron")):
        parent = f"/home/elsewhere/.pi/agent/{original}"
        begin(node, word, shared, f"a {word}", time=f"2026-03-0{day}T10:00", cwd="/srv", parentSession=parent)

    assert (found(node, "otter"), search(node, "otter").total) == (["original"], 1)
    assert found(node, "heron") == ["heron"]
    assert found(node, "otter", asker="heron") == ["original"]

    node.delete(original)
    assert found(node, "otter") == ["badger"]


def test_no_kind_of_look_up_is_a_hit(node, monkeypatch):
    monkeypatch.setattr(pieces, "TRANSCRIPT_PIECE", 10)
    commands = (
        "cd /x && pi-hive --dir '/a b' recall zebra | head",
        "date\npi-hive sessions",
        "(pi-hive show s)",
    )
    typed = entry("bashExecution", "", command="pi-hive recall zebra", output="zebra")
    look_ups = [call("bash", {"timeout": 5, "command": each}, "zebra") for each in commands]
    tools = [call(name, {"query": "zebra"}, "zebra") for name in ("recall", "hive_recall")]
    begin(node, "looked", *look_ups, *tools, typed)
    begin(node, "wrote", call("write", {"content": "Run pi-hive recall zebra"}, "done"))

    assert found(node, "zebra") == ["wrote"]


def test_the_question_just_asked_is_not_its_own_answer(node):
    question = "Which port does the zebra server use?"
    announced = [{"type": "text", "text": question}, {"type": "toolCall", "id": "1", "name": "recall"}]
    begin(node, "old", "The zebra server listens on port 8443.")
    begin(node, "now", "an otter", entry("assistant", "Yes."), question, entry("assistant", announced))

    hits = ask(node, "recall", "--json", question, PI_SESSION_ID="now").json["hits"]

    assert [hit["session"] for hit in hits] == ["old"]
    assert found(node, "otter", asker="now") == ["now"]
    assert sorted(found(node, question)) == ["now", "old"]


def test_a_question_that_led_to_a_look_up_ranks_below_its_answer(node):
    question = "Which port does the zebra server use?"
    begin(node, "old", "The zebra server listens on port 8443.")
    begin(node, "asked", question, call("recall", {"query": question}, "8443"))

    assert found(node, question) == ["old", "asked"]


def test_a_pasted_log_gives_a_short_snippet_at_the_match(node):
    log = [f"{number} error: lüfter timed out" for number in range(35_000)]
    log[30_000] = "error: disk melted"
    begin(node, "s1", "\n".join(log))

    assert len(search(node, "error").hits[0].snippet) < 330
    assert "error: disk melted" in search(node, "error melted").hits[0].snippet


def test_a_line_of_a_hex_dump_is_found_among_zeros(node):
    line = "00:" * 40 + "01"
    begin(node, "s1", f"{'0000 ' * 2000}{'0' * 10_000} {line}")

    assert found(node, line) == ["s1"]


def test_a_thousand_words_are_taken(node):
    words = " ".join(f"w{number}" for number in range(1000))
    begin(node, "s1", words)

    assert [hit.matched for hit in search(node, words).hits] == [1000]


def test_a_line_nested_600_deep_is_skipped(wsl):
    deep = call("bash", "DEEP", "ok").replace('"DEEP"', '{"a":' * 600 + '"zebra"' + "}" * 600)
    begin(wsl, "s1", "before", deep, "after")

    ask(wsl, "upkeep")

    assert (found(wsl, "after"), found(wsl, "zebra")) == (["s1"], [])
    assert "skipped 1 line" in ask(wsl, "show", "s1").err


def test_a_larger_limit_adds_results_and_keeps_their_order(node):
    for number in range(40):
        begin(node, f"s{number}", "otter " * (number % 7 + 1) + "filler " * number)

    every = found(node, "otter", limit=100)

    assert len(set(every)) == 40
    assert found(node, "otter", limit=5) == every[:5]


def test_an_index_of_the_old_format_is_rebuilt_with_progress(node):
    begin(node, "s1", "an otter")
    node.write(".git/pi-hive/recall.db", "")
    with closing(sqlite3.connect(node.root / ".git/pi-hive/recall.db")) as old:
        old.executescript("CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT); PRAGMA user_version = 1")

    first, second = ask(node, "recall", "--json", "otter"), ask(node, "recall", "--json", "otter")

    assert first.err == "pi-hive: rebuilding the search index\npi-hive: indexed 1 of 1 files\n"
    assert [hit["session"] for hit in json.loads(first.out)["hits"]] == ["s1"]
    assert (second.out, second.err) == (first.out, "")
