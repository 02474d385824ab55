"""A class's history, reads of the past, and what rested on what."""

import pytest
from harness import column, fence, on, pick, write


def versions(items):
    return sorted((item["depth"], item["record"].partition("/")[2], item["field"], item["version"]) for item in items)


def impact(record, field, version):
    return versions(record.impact(field, version).ok()["dependents"])


def why(record, field, version):
    return versions(record.why(field, version).ok()["premises"])


def outdated(record, field):
    shown = record.field(field).ok().get("outdated", [])
    return [(item.get("record"), *pick(item, "field", "declared_version", "current_version")) for item in shown]


def test_class_history_is_newest_first_and_filtered(new_tickets):
    tickets, others = new_tickets(), new_tickets()
    worker = tickets.by("worker/0")
    tickets["a"].plan(value="0", expected_version=0).ok()
    worker["b"].put("note", "1").ok()
    others["a"].put("note", "another class").ok()
    worker["a"].plan("2", 0).refused("STALE")
    tickets["b"].put("status", "3").refused("MALFORMED")
    tickets["c"].put("note", "4").ok()

    rows = tickets.history()
    assert rows[1::2] == tickets["b"].history()
    for query, values in [
        ({}, "43210"),
        ({"author": "apikey:worker/0"}, "21"),
        ({"outcome": "refused"}, "32"),
        ({"outcome": "STALE"}, "2"),
        ({"outcome": "APPLIED", "author": "apikey:lead"}, "40"),
        ({"since": rows[2]["at"]}, "432"),
        ({"since": "2999-01-01T00:00:00+02:00"}, ""),
    ]:
        for limit in (1, 100):
            assert column(tickets.history(**query, limit=limit), "value") == list(values), query
    for query in [{"outcome": "nonsense"}, {"since": "yesterday"}, {"cursor": "nonsense"}]:
        tickets.client.get(f"/v1/history/{tickets.name}", **query).refused("MALFORMED")


def test_a_past_read_is_the_read_of_that_time(ticket):
    reads = []
    for change in [
        lambda: ticket.plan("a", 0),
        lambda: ticket.put("note", 1, based_on=[on("plan", 1)]),
        lambda: ticket.append("steps", 1),
        lambda: ticket.claim(),
        lambda: ticket.claim(renew=True),
        lambda: ticket.plan("b", 1),
        lambda: ticket.release(done=True),
        lambda: ticket.append("steps", 2),
    ]:
        change().ok()
        ticket.plan("stale", 9).refused("STALE")
        reads.append(ticket.get().ok())
    assert [ticket.get(at=version).ok() for version in range(1, 9)] == reads
    assert list(ticket.get(at=1, fields="plan").ok()["fields"]) == ["plan"]
    ticket.get(at=9).refused("NOT_FOUND")
    ticket.get(at=-1).refused("MALFORMED")


def test_a_value_is_outdated_from_when_a_premise_moves_until_it_is_rewritten(tickets, ticket):
    other = tickets["b"]
    ticket.put("note", 1, based_on=[on("plan", 0), other.at("team", 0), on("status", 0)]).ok()
    assert "outdated" not in ticket.field("note").ok()
    ticket.plan("a", 0).ok()
    other.put("team", "red").ok()
    assert outdated(ticket, "note") == [(None, "plan", 0, 1), (other.name, "team", 0, 1)]
    assert tickets.list().ok()["records"][0]["fields"]["note"]["outdated"] == ticket.field("note").ok()["outdated"]
    ticket.put("note", 1, based_on=[on("plan", 1)]).ok()
    assert outdated(ticket, "note") == []


def test_fences_the_field_itself_and_its_own_transaction_outdate_nothing(tickets, ticket):
    other = tickets["b"]
    ticket.claim().ok()
    premises = [fence("work", 1), on("note", 0), on("team", 0), other.at("team", 0)]
    teams = [write("put", record, "team", value="red") for record in (ticket, other)]
    tickets.client.transact(teams[0], write("put", ticket, "note", value=1, based_on=premises), teams[1]).ok()
    ticket.release().ok()
    assert outdated(ticket, "note") == []
    other.put("team", "blue").ok()
    assert outdated(ticket, "note") == [(other.name, "team", 0, 2)]


def test_impact_and_why_walk_across_records_and_meet_each_write_once(new_tickets):
    cause, effect = new_tickets()["cause"], new_tickets()["effect"]
    cause.plan("wrong", 0, evidence="a hunch").ok()
    cause.put("note", "left", based_on=[on("plan", 1)]).ok()
    effect.by("worker/0").put("note", "right", based_on=[cause.at("plan", 1)]).ok()
    effect.append("steps", "both", based_on=[cause.at("note", 1), on("note", 1)]).ok()
    cause.plan("right", 1).ok()
    effect.put("team", "refused", based_on=[cause.at("plan", 1)]).refused("STALE_PREMISE")
    effect.put("team", "sound", based_on=[cause.at("plan", 2)]).ok()

    notes = [(1, "cause", "note", 1), (1, "effect", "note", 1)]
    assert impact(cause, "plan", 1) == [*notes, (2, "effect", "steps", 1)]
    assert impact(cause, "plan", 2) == [(1, "effect", "team", 1)]
    assert why(effect, "steps", 1) == [*notes, (2, "cause", "plan", 1)]
    assert impact(effect, "steps", 1) == why(cause, "plan", 1) == []

    forward, back = cause.impact("plan", 1).ok(), effect.why("steps", 1).ok()
    assert pick(forward["dependents"][1], "author", "at") == pick(effect.export()[0], "author", "at")
    assert pick(back["premises"][2], "value", "evidence") == ("wrong", "a hunch")
    assert [(walk["hidden"], "truncated" in walk) for walk in (forward, back)] == [(0, False)] * 2
    for walk in (cause.impact, cause.why):
        walk("plan", 3).refused("NOT_FOUND")
        walk("plan", "x").refused("MALFORMED")
        walk("missing", 1).refused("MALFORMED")


@pytest.mark.parametrize("name", ["a", "b"], ids=["same record", "another record"])
def test_a_premise_on_a_list_rests_on_every_entry_so_far(tickets, ticket, name):
    for version in (1, 2, 3):
        ticket.append("steps", version).ok()
        tickets[name].put("note", version, based_on=[ticket.at("steps", version)]).ok()
    assert impact(ticket, "steps", 2) == [(1, name, "note", 2), (1, name, "note", 3)]
    assert why(tickets[name], "note", 2) == [(1, "a", "steps", 1), (1, "a", "steps", 2)]


def test_an_inferred_premise_is_a_dependency_and_a_fence_is_none(tickets, ticket):
    ticket.plan("a", 0).ok()
    ticket.claim().ok()
    ticket.scoped("turn").field("plan").ok()
    ticket.scoped("turn").put("note", 1, based_on=[fence("work", 1)]).ok()
    tickets["b"].put("note", 1, based_on=[{**fence("work", 1), "record": ticket.name}]).ok()
    assert (impact(ticket, "plan", 1), impact(ticket, "work", 1)) == ([(1, "a", "note", 1)], [])
    assert why(ticket, "note", 1) == [(1, "a", "plan", 1)]


def test_a_write_rests_on_a_version_that_its_own_transaction_replaced(tickets, ticket):
    ticket.plan("a", 0).ok()
    note = write("put", ticket, "note", value=1, based_on=[on("plan", 1)])
    tickets.client.transact(write("put", ticket, "plan", value="b", expected_version=1), note).ok()
    assert (impact(ticket, "plan", 1), impact(ticket, "plan", 2)) == ([(1, "a", "note", 1)], [])


@pytest.mark.both_stores
def test_a_long_walk_says_that_it_stopped_early(tickets, ticket):
    ticket.plan("a", 0).ok()
    log = tickets["log"]
    for _ in range(20):
        tickets.client.transact(*[write("append", log, "steps", value=1, based_on=[ticket.at("plan", 1)])] * 64).ok()
    log.put("note", 1, based_on=[on("steps", 1280)]).ok()
    for reply, items in [(ticket.impact("plan", 1), "dependents"), (log.why("note", 1), "premises")]:
        assert reply.ok()["truncated"]
        assert 0 < len(reply.body[items]) < 1280


def test_a_premise_on_a_missing_record_is_in_the_impact_of_version_zero(tickets):
    tickets["early"].put("note", 1, based_on=[tickets["late"].at("note", 0)]).ok()
    tickets["late"].put("note", 1).ok()
    assert column(tickets["late"].impact("note", 0).ok()["dependents"], "record") == [tickets["early"].name]
