"""Retries, transactions and premises on other records that come together."""

from functools import partial

import pytest
from harness import column, outcomes, pick, race, write

pytestmark = pytest.mark.both_stores


def step(record):
    return write("append", record, "steps", value=1)


def test_simultaneous_retries_write_once(job):
    replies = race([lambda: job.keyed("k").append("steps", "once")] * 8)
    assert [reply.ok()["version"] for reply in replies] == [1] * 8
    assert sum(bool(reply.body.get("replayed")) for reply in replies) == 7


def test_simultaneous_retries_of_a_transaction_write_once(tickets):
    keyed = tickets.client.with_header("Idempotency-Key", tickets.name)
    replies = race([partial(keyed.transact, step(tickets["a"]), step(tickets["b"]))] * 4)
    assert len({str(reply.ok()["receipts"]) for reply in replies}) == 1
    assert sum(bool(reply.body.get("replayed")) for reply in replies) == 3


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
