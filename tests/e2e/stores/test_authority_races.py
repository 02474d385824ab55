"""Callers that race for one grant."""

from functools import partial

import pytest
from harness import on, outcomes, race, write

pytestmark = pytest.mark.both_stores

ACTION = {"merge": "abc123", "into": ["main", 1]}
TERMS = {"value": ACTION, "to": "apikey:both", "expires_seconds": 600}


def one_use_wins(here, there):
    """Takes one unwritten record, through two gateways or the same."""
    here.grant(ACTION, based_on=[on("note", 0, record="papers/unwritten")]).ok()
    spends = [partial(record.by("worker/0").spend, ACTION) for record in (here, there)]
    assert outcomes(race(spends * 4)) == {"OK": 1, "ALREADY_SPENT": 7}
    here.grant(ACTION, 2).ok()
    assert outcomes(race([spends[0], partial(there.revoke, 3)])) in (
        {"OK": 1, "ALREADY_SPENT": 1},
        {"OK": 1, "AUTHORITY_INVALID": 1},
    )


def test_one_of_many_spends_wins(change):
    one_use_wins(change, change)


@pytest.mark.postgres
def test_one_of_many_spends_wins_across_gateways(owner_pair):
    for number in range(5):
        one_use_wins(*(changes[number] for changes in owner_pair))


@pytest.mark.postgres
def test_two_grants_that_rest_on_each_other_are_not_both_spent(owner_pair):
    for number in range(15):
        first, second = owner_pair[0][f"a{number}"], owner_pair[1][f"b{number}"]
        grants = [
            write("grant", record, "permit", **TERMS, expected_version=0, based_on=[other.at("note", 0)])
            for record, other in [(first, second), (second, first)]
        ]
        first.client.transact(*grants).ok()

        def use(record):
            writes = write("spend", record, "permit", value=ACTION), write("put", record, "note", value="done")
            return record.by("both").client.transact(*writes)

        assert outcomes(race([partial(use, first), partial(use, second)])) == {"OK": 1, "STALE_PREMISE": 1}
