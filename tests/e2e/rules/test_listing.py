"""Listing a class's records, with filters."""

import pytest
from harness import class_yaml, eventually, kslate, sleep_past, tickets_yaml

INDEXED_AND_SCANNED = pytest.mark.parametrize("field", ["team", "note"], ids=["indexed", "scanned"])


def test_records_come_oldest_first_as_a_read_shows_them_less_entries(tickets):
    for name in "cab":
        tickets[name].append("steps", name).ok()
    tickets["c"].plan("written last", 0).ok()
    tickets["only-refused"].plan("stale", 7).refused("STALE")
    reads = [tickets[name].get().ok() for name in "cab"]
    for read in reads:
        del read["fields"]["steps"]["entries"]
    assert tickets.client.get(tickets.path).ok() == {"records": reads}


@INDEXED_AND_SCANNED
def test_a_filter_compares_scalars_exactly(tickets, field):
    values = [1, "1", True, 1.5, "", "é\0'", 2**64 - 1, 2**64 - 2]
    for number, value in enumerate([*values, None, [1]]):
        tickets[number].put(field, value).ok()
    tickets["unwritten"].put("status", "open").ok()
    assert [tickets.ids({field: value}) for value in values] == [[str(number)] for number in range(len(values))]
    assert tickets.ids({field: 1.0}) == ["0"]
    assert tickets.ids({field: None}) == ["unwritten"]


@INDEXED_AND_SCANNED
def test_a_filter_follows_the_current_value_and_keeps_the_order(tickets, field):
    for name, value in [("b", "old"), ("a", "new"), ("b", "new")]:
        tickets[name].put(field, value).ok()
    assert [tickets.ids({field: value}) for value in ("old", "new", None)] == [[], ["b", "a"], []]


def test_conditions_combine_across_pages(tickets):
    for number in range(24):
        for field, value in [("status", ["open", "closed"][number % 2]), ("team", number % 3), ("note", number % 4)]:
            tickets[number].put(field, value).ok()
    assert tickets.ids({"status": "open", "team": 0}, limit=1) == ["0", "6", "12", "18"]
    assert tickets.ids({"status": "open", "team": 0, "note": 2, "plan": None}, limit=1) == ["6", "18"]
    assert [len(page["records"]) for page in tickets.client.pages(tickets.path, limit=8)] == [8, 8, 8]


def test_a_cursor_outlasts_a_change_to_its_record(tickets):
    for name in "abc":
        tickets[name].put("status", "open").ok()
    cursor = tickets.list({"status": "open"}, limit=1).ok()["next"]
    tickets["a"].put("status", "closed").ok()
    assert tickets.ids({"status": "open"}, cursor=cursor) == ["b", "c"]


def test_a_bad_query_is_malformed(tickets):
    filters = ["{", "[]", '{"missing":1}', '{"team":[1]}', '{"team":{}}', '{"steps":1}', '{"work":"x"}']
    tasks = [{"task": "work"}, {"state": "free"}, {"task": "work", "state": "busy"}, {"task": "note", "state": "free"}]
    for query in [*({"where": text} for text in filters), *tasks, {"cursor": "nonsense"}, {"limit": 0}]:
        tickets.client.get(tickets.path, **query).refused("MALFORMED")
    tickets.client.records("missing").list().refused("NOT_FOUND")


@pytest.mark.both_stores
def test_an_expired_record_is_neither_listed_nor_handed_out(serve):
    brief = serve("--no-worker", policy=tickets_yaml("brief", ttl="{ after: 1s }")).client().records("brief")
    brief["a"].put("team", "red").ok()
    assert brief.ids({"team": "red"}) == ["a"]
    sleep_past(brief["a"].get().ok()["expires_at"])
    assert (brief.ids(), brief.claim_next().status) == ([], 204)
    brief["a"].put("note", "second life").ok()
    assert (brief.ids({"team": "red"}), brief.ids({"team": None})) == ([], ["a"])


@pytest.mark.both_stores
def test_a_class_that_gains_an_index_answers_alike_before_and_after_it_is_built(serve):
    def answers():
        return [things.ids({"size": size}) for size in (0, 1, None)], things.ids(task="work", state="free")

    gateway = serve("--no-worker", policy=class_yaml("things", "{ size: { mode: soft }, other: {} }"))
    things = gateway.client().records("things")
    for number in range(150):
        things[number].put("size", number % 2).ok()
    things["bare"].put("other", 1, expected_version=0).ok()
    indexed = class_yaml("things", "{ size: { mode: soft, index: true }, other: {}, work: { type: task } }")
    gateway.reload(gateway.policy, indexed)
    things[0].put("size", 1).ok()
    assert things.claim_next(where={"size": 0}).ok()["record"] == "things/2"

    names = [str(number) for number in range(150)]
    expected = [names[2::2], ["0", *names[1::2]], ["bare"]], [*names[:2], *names[3:], "bare"]
    assert (answers(), gateway.events("class_indexed")) == (expected, [])
    gateway.flags = ()
    gateway.restart()
    eventually(lambda: gateway.events("class_indexed"))
    assert answers() == expected
    assert things.claim_next(where={"size": 0}).ok()["record"] == "things/4"


@pytest.mark.both_stores
def test_a_single_run_of_the_worker_builds_a_new_index(serve):
    gateway = serve("--no-worker", policy=class_yaml("things", "{ size: { mode: soft } }"))
    gateway.client().record("things/a").put("size", 1).ok()
    gateway.reload(gateway.policy, class_yaml("things", "{ size: { mode: soft, index: true } }"))
    gateway.stop()
    assert "class_indexed" in kslate("worker", "--once", "--store", gateway.store).stderr
    assert gateway.start().client().records("things").ids({"size": 1}) == ["a"]
