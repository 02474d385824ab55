"""The owners beside a change's path: mem, ctx, conversation, signal and scout."""

import json
import time
from functools import partial

import pytest
from harness import KSLATE, column, kslate, output, pick, race
from keystone_mocks import ESCAPES, is_inert
from keystone_support import Project, prepared


@pytest.fixture
def project(tmp_path_factory):
    return prepared(tmp_path_factory, "planned")


def twice(project, *arguments, **options):
    """A step, whose repeat must give the same answer."""
    answer = project.ok(*arguments, **options)
    assert project.ok(*arguments, **options) == answer
    return answer


def found(project, *arguments):
    return column(project.ok("mem", *arguments)["notes"], "id")


def test_mem_finds_notes_by_all_their_words_in_any_case(project):
    twice(project, "mem", "add", "db", "Use SQLite (3.40+) for the Überblick", "--goal", "g")
    twice(project, "mem", "add", "bench", "SQLite took 3x40 ms", "--kind", "evidence")
    twice(project, "mem", "add", "docs", "Write [a,b] down", "--kind", "todo")
    assert found(project, "list") == ["db", "bench", "docs"]
    assert found(project, "search", "sqlite") == ["db", "bench"]
    assert found(project, "search", "überblick", "SQLITE") == ["db"]
    assert found(project, "search", "took sqlite") == ["bench"]
    assert found(project, "search", "sqlite", "--kind", "evidence") == ["bench"]
    assert found(project, "search", "3.40") == found(project, "search", "(3") == ["db"]
    assert found(project, "search", "[a,b]") == ["docs"]
    assert found(project, "search", "sqlite", "postgres") == []
    assert "differs" in project.refused("mem", "add", "db", "Use files")
    assert "decision, todo, evidence" in project.refused("mem", "add", "x", "Hm", "--kind", "idea", status=2)
    assert "notes/db" in column(project.ok("goal", "trace", "g")["cited_by"], "record")


def test_mem_hides_a_decision_that_a_later_one_replaces(project):
    project.ok("mem", "add", "one", "Store it in files")
    twice(project, "mem", "add", "two", "Store it in SQLite", "--replaces", "one")
    assert "by two" in project.refused("mem", "add", "fork", "Store it in Redis", "--replaces", "one")
    assert "no note" in project.refused("mem", "add", "self", "Store it", "--replaces", "self")
    project.ok("mem", "add", "three", "Store it in PostgreSQL", "--replaces", "two")
    assert found(project, "list") == found(project, "search", "store") == ["three"]
    assert found(project, "search", "store", "--all") == ["one", "two", "three"]
    assert project.ok("mem", "show", "one")["replaced_by"] == "two"
    assert project.ok("verify")["ok"]


def test_a_text_is_the_same_typed_piped_or_saved_on_windows(project):
    text = "Größe:\n\n\t- 日本語  "
    saved = project.folder / "note.txt"
    saved.write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    note = project.ok("mem", "add", "n", text)
    assert note["note"]["text"] == text
    assert project.ok("mem", "add", "n", "--file", saved) == note
    assert project.ok("mem", "add", "n", "-", stdin=text + "\n") == note


def test_a_text_that_cannot_be_kept_is_refused(project):
    saved = project.folder / "note.txt"
    for content, cause, status in [
        ("Größe".encode("cp1252"), "UTF-8", 1),
        ("Size".encode("utf-16"), "UTF-8", 1),
        (b" \r\n", "empty", 2),
        (b"x" * (2 << 20), "note.txt", 1),
    ]:
        saved.write_bytes(content)
        assert cause in project.refused("mem", "add", "n", "--file", saved, status=status)
    assert "absent.txt" in project.refused("mem", "add", "n", "--file", "absent.txt")
    assert "TEXT" in project.refused("mem", "add", "n", status=2)
    assert found(project, "list") == []


SOURCES = ["--file", "README", "what it is", "--record", "notes/db", "what we chose", "--record", "goals/g", "why"]


def changes(project, pack="k"):
    return {item["source"]: item["state"] for item in project.report("ctx", "changes", pack)["changed"]}


def test_a_pack_has_files_and_records_each_with_its_reason(project):
    project.ok("mem", "add", "db", "Use SQLite")
    pack = twice(project, "ctx", "pack", "k", *SOURCES, "--goal", "g")
    file, note, goal = pack["content"]["items"]
    assert file == {"file": "README", "reason": "what it is", "text": "A project.\n"}
    assert (note["reason"], note["values"]["note"]["text"]) == ("what we chose", "Use SQLite")
    assert (goal["reason"], goal["values"]["purpose"]) == ("why", "Greet the users")
    assert project.ok("ctx", "show", pack["digest"]) == pack
    assert column(project.ok("ctx", "list")["packs"], "digest") == [pack["digest"]]
    assert project.ok("ctx", "changes", "k") == {"changed": []}
    assert project.ok("verify")["ok"]


def test_show_names_each_source_of_a_directives_context(project):
    project.ok("mem", "add", "db", "Use SQLite")
    project.ok("ctx", "pack", "k", *SOURCES)
    project.direct("d", "--context", "k")
    shown = project.text("show", "d")
    assert all(line in shown for line in ("README: what it is", "notes/db: what we chose", "goals/g: why"))


def test_ctx_reports_the_sources_that_have_changed(project):
    project.ok("mem", "add", "db", "Use SQLite")
    pack = project.ok("ctx", "pack", "k", *SOURCES)
    (project.work / "README").write_text("Another project.\n")
    assert changes(project) == {"README": "changed"}
    assert "differs" in project.refused("ctx", "pack", "k", *SOURCES)
    (project.work / "README").unlink()
    project.ok("mem", "add", "db2", "Use PostgreSQL", "--replaces", "db")
    project.ok("goal", "close", "g")
    assert changes(project, pack["digest"]) == {"README": "missing", "notes/db": "changed", "goals/g": "changed"}
    assert project.ok("ctx", "show", "k")["content"] == pack["content"]


def test_a_file_is_named_from_the_repositorys_root_wherever_it_is_packed(project):
    folder = project.work / "src"
    folder.mkdir()
    inside = project.ok("ctx", "pack", "a", "--file", "../README", "why", cwd=folder)
    assert inside["digest"] == project.ok("ctx", "pack", "b", "--file", project.work / "README", "why")["digest"]
    assert project.ok("ctx", "changes", "b", cwd=folder) == {"changed": []}


def test_a_pack_with_a_bad_source_is_refused_whole(project):
    (project.work / "link").symlink_to(project.folder / "plan.yaml")
    (project.work / "image").write_bytes(b"\x89PNG\xff")
    for source, cause in [
        (["--file", "../plan.yaml"], "outside the repository"),
        (["--file", "link"], "outside the repository"),
        (["--file", "absent"], "absent"),
        (["--file", "image"], "UTF-8"),
        (["--record", "notes/absent"], "no note"),
        (["--record", "things/a"], "things"),
    ]:
        assert cause in project.refused("ctx", "pack", "k", "--file", "README", "why", *source, "why")
    for flags in [[], ["--file", "README"], ["--file", "README", " "]]:
        assert "--file" in project.refused("ctx", "pack", "k", *flags, status=2)
    assert project.ok("ctx", "list")["packs"] == []


def test_equal_content_has_equal_digests_anywhere(project, tmp_path):
    other = Project.create(tmp_path)
    other.ok("mem", "add", "earlier", "So that the stores' chains differ")
    other.ok("goal", "create", "g", "Greet the users")
    (other.work / "README").write_bytes(b"\xef\xbb\xbfA project.\r\n")
    digests = []
    for place, name in [(project, "here"), (other, "there")]:
        place.ok("mem", "add", "db", "Use SQLite — für alles")
        pack = place.ok("ctx", "pack", name, *SOURCES)
        directive = place.direct(name, "--context", name)
        digests.append([pack["digest"], directive["digest"]])
        for record in (pack, directive):
            printed = output(place.execute(KSLATE, "digest", stdin=json.dumps(record["content"], sort_keys=True)))
            assert printed.strip() == record["digest"]
    assert digests[0] == digests[1]
    assert project.ok("ctx", "pack", "reworded", *SOURCES[:-1], "what for")["digest"] != digests[0][0]
    assert project.direct("bare")["digest"] != digests[0][1]


def test_a_conversation_is_resumed_in_a_new_process(project):
    turns = [{"role": "user", "content": "Two\nlines"}, {"role": "assistant", "content": "Yes."}]
    append = ["conversation", "append", "t"]
    for number, turn in enumerate(turns, 1):
        told = twice(project, *append, turn["content"], "--role", turn["role"], "--turn", number, "--goal", "g")
        assert told == {"id": "t", "turn": number}
    assert pick(project.ok("conversation", "resume", "t"), "messages", "next_turn") == (turns, 3)
    for number in (0, 2, 4):
        assert "the next turn of 't' is 3" in project.refused(*append, "No.", "--role", "user", "--turn", number)
    assert "--role" in project.refused(*append, "No.", "--role", "narrator", status=2)
    assert "no transcript" in project.refused("conversation", "resume", "absent")
    assert column(project.ok("conversation", "list")["transcripts"], "next_turn") == [3]


def test_a_conversation_goes_on_after_its_store_is_restored(project):
    for number in (1, 2, 3):
        if number == 2:
            output(kslate("restore", "--store", project.store("conversation")))
        twice(project, "conversation", "append", "t", f"turn {number}", "--role", "user", "--turn", number)
    resumed = project.ok("conversation", "resume", "t")
    assert (column(resumed["messages"], "content"), resumed["next_turn"]) == (["turn 1", "turn 2", "turn 3"], 4)


def test_turns_appended_at_once_are_all_kept(project):
    script = 'for n in $(seq 3); do keystone conversation append t "$0 $n" --role user; done'
    for result in race([partial(project.execute, "sh", "-ec", script, name) for name in "abcd"]):
        output(result)
    said = column(project.ok("conversation", "resume", "t")["messages"], "content")
    for name in "abcd":
        assert [text for text in said if text[0] == name] == [f"{name} {number}" for number in (1, 2, 3)]


def test_signals_are_tied_to_runs_and_counted_by_run(tmp_path_factory):
    project = prepared(tmp_path_factory, "approved")
    project.run(run="r1", command=["keystone", "signal", "add", "Flaky  Tests"])
    for name in ("r2", "r3"):
        project.run(run=name, command=["true"])
        twice(project, "signal", "add", "The cache", "--run", name, "--kind", "helped")
        signal = project.ok("signal", "add", "It failed twice", "--run", name, "--topic", "flaky tests")
    project.ok("signal", "add", "And again", "--run", "r3", "--topic", "flaky tests")
    project.ok("signal", "add", "The cache", "--run", "r1")
    assert project.ok("signal", "recurring")["recurring"] == [
        {"count": 3, "kind": "hindered", "topic": "flaky tests", "runs": ["r1", "r2", "r3"]},
        {"count": 2, "kind": "helped", "topic": "the cache", "runs": ["r2", "r3"]},
    ]
    assert column(project.ok("signal", "recurring", "--min", "1")["recurring"], "count") == [3, 2, 1]
    assert project.ok("signal", "show", signal["id"])["remark"]["run"] == "r3"
    assert "--run" in project.refused("signal", "add", "Slow", status=2)
    assert "no run" in project.refused("signal", "add", "Slow", "--run", "absent")
    assert len(project.ok("signal", "list")["signals"]) == 7
    assert signal["record"] in column(project.ok("goal", "trace", "g")["cited_by"], "record")


def test_a_question_is_queued_claimed_and_closed_with_findings(project):
    assert twice(project, "scout", "ask", "q", "Which parser?", "--goal", "g")["state"] == "queued"
    project.ok("scout", "ask", "later", "Which printer?")
    assert "no claim" in project.refused("scout", "close", "q", "A guess", "--as", "ann")
    assert pick(twice(project, "scout", "claim", "--as", "ann"), "id", "state", "claimed_by") == ("q", "claimed", "ann")
    assert "HELD" in project.refused("scout", "claim", "q", "--as", "bob")
    assert "no claim" in project.refused("scout", "close", "q", "A guess", "--as", "bob")
    closed = twice(project, "scout", "close", "q", "libcsv", "--as", "ann")
    assert pick(closed, "state", "findings") == ("closed", "libcsv")
    project.refused("scout", "close", "q", "Something else", "--as", "ann")
    assert "closed" in project.refused("scout", "claim", "q", "--as", "bob")
    assert project.ok("scout", "requeue", "q") == {"requeued": []}
    assert project.ok("scout", "show", "q") == closed
    assert project.ok("scout", "claim", "--as", "ann")["id"] == "later"
    assert "no question is queued" in project.refused("scout", "claim", "--as", "bob")


def test_an_abandoned_question_is_requeued(project):
    for name, researcher, lease in [("live", "cy", "1h"), ("q", "ann", "1s")]:
        project.ok("scout", "ask", name, "Which parser?")
        project.ok("scout", "claim", "--as", researcher, "--lease", lease)
    time.sleep(1.1)
    assert column(project.ok("scout", "list")["questions"], "state") == ["claimed", "abandoned"]
    assert [pick(item, "id", "state") for item in project.ok("scout", "requeue")["requeued"]] == [("q", "queued")]
    assert project.ok("scout", "requeue") == {"requeued": []}
    assert pick(project.ok("scout", "claim", "--as", "bob"), "id", "attempts") == ("q", 2)
    assert "no claim" in project.refused("scout", "close", "q", "Too late", "--as", "ann")
    assert project.ok("scout", "close", "q", "libcsv", "--as", "bob")["state"] == "closed"
    assert column(project.ok("scout", "requeue", "live")["requeued"], "state") == ["queued"]
    assert project.ok("verify")["ok"]


def test_researchers_who_claim_at_once_get_different_questions(project):
    for name in "abcd":
        project.ok("scout", "ask", name, "Why?")
    claims = race([partial(project.ok, "scout", "claim", "--as", f"agent-{number}") for number in range(4)])
    assert sorted(column(claims, "id")) == list("abcd")


def test_terminal_escapes_stay_text(tmp_path_factory):
    project = prepared(tmp_path_factory, "ran")
    text = f"marked{ESCAPES}\nstate: forged"
    (project.work / f"marked{ESCAPES}").write_text(text)
    project.ok("ctx", "pack", "k", "--file", f"marked{ESCAPES}", text)
    (project.work / f"marked{ESCAPES}").unlink()
    project.ok("mem", "add", "n", text)
    project.ok("conversation", "append", "t", text, "--role", "user")
    signal = project.ok("signal", "add", text, "--run", "d-run")
    for words in [
        ["scout", "ask", "q", text],
        ["scout", "list"],
        ["scout", "show", "q"],
        ["mem", "search", "marked"],
        ["mem", "show", "n"],
        ["--json", "mem", "show", "n"],
        ["ctx", "show", "k"],
        ["ctx", "changes", "k"],
        ["conversation", "resume", "t"],
        ["signal", "show", signal["id"]],
        ["signal", "recurring", "--min", "1"],
    ]:
        result = project.keystone(*words)
        printed = result.stdout + result.stderr
        assert "marked" in printed, words
        assert is_inert(printed), words
        assert "\nstate: forged" not in printed, words
    assert project.ok("mem", "show", "n")["note"]["text"] == text
