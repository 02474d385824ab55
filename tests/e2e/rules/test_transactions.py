"""Premises on other records, and writes that apply together."""

from functools import partial

import pytest
from harness import column, fence, on, outcomes, pick, race, sleep_past, tickets_yaml, write


def plan(record, value, expected_version, **members):
    return write("put", record, "plan", value=value, expected_version=expected_version, **members)


def step(record, value=1, **members):
    return write("append", record, "steps", value=value, **members)


def test_a_premise_may_name_a_record_of_another_class(new_tickets):
    cause, effect = new_tickets()["a"], new_tickets()["a"]
    effect.put("note", 0, based_on=[cause.at("plan", 0)]).ok()
    cause.get("/history").refused("NOT_FOUND")
    epoch = cause.plan("a", 0).ok()["epoch"]
    effect.put("note", 1, based_on=[cause.at("plan", 1)]).ok()
    assert effect.history()[0]["based_on"] == [{**cause.at("plan", 1), "epoch": epoch}]

    cause.by("worker/0").plan("b", 1).ok()
    [moved] = effect.put("note", 2, based_on=[on("plan", 0), cause.at("plan", 1)]).refused("STALE_PREMISE")["moved"]
    shown = pick(moved, "record", "field", "declared_version", "current_version", "author")
    assert shown == (cause.name, "plan", 1, 2, "apikey:worker/0")
    assert (effect.value("note"), len(cause.export())) == (1, 2)


def test_a_fence_may_be_on_another_record(tickets, ticket):
    lock = tickets["lock"]
    lock.claim().ok()
    fenced = [{**fence("work", 1), "record": lock.name}]
    ticket.put("note", 1, based_on=fenced).ok()
    ticket.by("worker/0").put("note", 2, based_on=fenced).refused("STALE_PREMISE")


def test_a_premise_must_name_a_real_class_and_field(tickets, ticket):
    for record, field in [("missing/a", "plan"), (tickets.name, "plan"), (tickets["b"].name, "missing")]:
        ticket.put("note", 1, based_on=[on(field, 0, record=record)]).refused("MALFORMED")


@pytest.mark.both_stores
def test_a_premise_does_not_outlive_its_record(serve):
    lead = serve("--no-worker", policy=tickets_yaml("brief", ttl="{ after: 1s }") + tickets_yaml("kept")).client()
    cause, effect = lead.record("brief/a"), lead.record("kept/a")
    pinned = [{**cause.at("plan", 1), "epoch": cause.plan("first life", 0).ok()["epoch"]}]
    sleep_past(cause.history()[0]["expires_at"])
    effect.put("note", 1, based_on=[cause.at("plan", 1)]).refused("STALE_PREMISE")
    cause.plan("second life", 0).ok()
    effect.put("note", 1, based_on=pinned).refused("STALE_PREMISE")


def test_the_writes_apply_in_order_and_share_a_txn(new_tickets):
    first, second = new_tickets()["a"], new_tickets()["a"]
    reply = first.client.transact(
        plan(first, "a", 0), step(second), write("claim", second, "work"), plan(first, "b", 1)
    )
    assert reply.status == 200
    rows = [first.export()[0], *second.export(), first.export()[1]]
    assert column(reply.body["receipts"], "digest") == column(rows, "digest")
    assert column(rows, "version") == [1, 1, 1, 2]
    [txn] = set(column(rows, "txn"))
    first.client.transact(step(first)).ok()
    first.append("steps", "alone").ok()
    alone, other = column(first.history(limit=2), "txn")
    assert (alone, len({txn, other, None})) == (None, 3)
    assert first.verify().ok()["ok"]


def test_a_refusal_undoes_the_rest_and_leaves_aborted_rows(tickets):
    first, second, third = (tickets[name] for name in "abc")
    second.plan("current", 0).ok()
    team = write("put", first, "team", value="red")
    refusal = tickets.client.transact(team, step(second), plan(second, "late", 0), step(third)).refused("STALE")
    assert pick(refusal, "index", "record", "current_version", "value") == (2, second.name, 1, "current")
    assert (tickets.ids(), tickets.ids({"team": "red"}), second.get().ok()["record_version"]) == (["b"], [], 1)
    rows = [*first.export(), *second.export()[1:], *third.export()]
    assert column(rows, "outcome") == ["ABORTED", "ABORTED", "STALE", "ABORTED"]
    assert column(rows, "txn") == [rows[0]["txn"]] * 4
    assert all(record.verify().ok()["ok"] for record in (first, second, third))


def test_a_refusal_that_is_no_row_leaves_none(tickets, ticket):
    send = tickets.client.transact
    for bad in [step(ticket, colour="red"), write("put", ticket, "missing", value=1), write("redact", ticket, "note")]:
        assert send(step(ticket), bad).refused("MALFORMED")["index"] == 1
    assert send(step(ticket), step(tickets.client.record("missing/a"))).refused("NOT_FOUND")["index"] == 1
    send().refused("MALFORMED")
    send(*[step(ticket)] * 65).refused("MALFORMED")
    assert tickets.history() == []
    assert column(send(*[step(ticket)] * 64).ok()["receipts"], "version") == list(range(1, 65))


def test_premises_and_fences_see_the_state_before_the_transaction(tickets):
    first, second = tickets["a"], tickets["b"]
    first.claim().ok()
    send = tickets.client.transact
    send(
        write("claim", first, "work", lease_seconds=0),
        plan(first, "a", 0, based_on=[fence("work", 1), second.at("plan", 0)]),
        plan(second, "b", 0, based_on=[first.at("plan", 0)]),
        step(first, based_on=[on("plan", 0)]),
    ).ok()
    assert send(plan(first, "c", 1), step(first, based_on=[on("plan", 2)])).refused("STALE_PREMISE")["index"] == 1
    assert send(plan(first, "c", 1), plan(first, "d", 1)).refused("STALE")["index"] == 1
    assert first.value("plan") == "a"


def test_a_labelled_read_is_a_premise_in_a_transaction(tickets, ticket):
    ticket.plan("a", 0).ok()
    scoped = ticket.scoped("turn")
    scoped.field("plan").ok()
    receipts = scoped.client.transact(plan(ticket, "b", 1), step(ticket)).ok()["receipts"]
    assert receipts[1]["based_on"] == [on("plan", 1, inferred=True)]
    ticket.plan("c", 2).ok()
    scoped.client.transact(step(ticket)).refused("STALE_PREMISE")


@pytest.mark.parametrize("depth", [0, 63], ids=["flat", "deepest value"])
def test_a_key_covers_the_whole_transaction(tickets, depth):
    value = 1
    for _ in range(depth):
        value = [value]
    send = partial(tickets.client.with_header("Idempotency-Key", tickets.name).transact, step(tickets["a"], value))
    replies = race([partial(send, step(tickets["b"]))] * 4)
    assert len({str(reply.ok()["receipts"]) for reply in replies}) == 1
    assert sum(bool(reply.body.get("replayed")) for reply in replies) == 3
    send(step(tickets["c"])).refused("KEY_REUSED")
    assert tickets.ids() in (["a", "b"], ["b", "a"])


@pytest.mark.postgres
def test_of_two_writes_that_rest_on_each_others_record_one_applies(pair):
    for number in range(30):
        first, second = pair[0][f"a{number}"], pair[1][f"b{number}"]
        if number % 2:
            first.put("note", 1).ok()
            second.put("note", 1).ok()
        sides = [(first, second), (second, first)]
        writes = [partial(own.plan, "mine", 0, based_on=[other.at("plan", 0)]) for own, other in sides]
        assert outcomes(race(writes)) == {"OK": 1, "STALE_PREMISE": 1}


@pytest.mark.postgres
def test_transactions_over_the_same_records_in_opposite_orders_all_finish(pair):
    def run(tickets, names):
        for turn in range(24):
            tickets.client.transact(*(step(tickets[f"{name}{turn // 8}"]) for name in names)).ok()

    race([partial(run, pair[0], "abcd"), partial(run, pair[1], "dcba")] * 4)
    for group in range(3):
        orders = [column(pair[0][f"{name}{group}"].export(), "txn") for name in "abcd"]
        assert (len(set(orders[0])), orders) == (64, [orders[0]] * 4)
    assert pick(pair[1].client.get("/v1/verify").ok(), "ok", "chains") == (True, 12)


def test_a_write_that_its_own_transaction_overtook_is_told_so(ticket):
    put = write("put", ticket, "plan", value="a", expected_version=0)
    refusal = ticket.client.transact(put, put).refused("STALE")
    assert "an earlier write of this transaction" in refusal["message"]
    assert "diff" not in refusal
