"""Writes that race on one basis."""

from functools import partial

import pytest
from harness import cite, outcomes, race

pytestmark = pytest.mark.both_stores


def one_of_two_crossed_writes_wins(first, second):
    basis = [cite(record.put("note", 0).ok()) for record in (first, second)]
    replies = race([partial(record.put, "note", 1, basis=basis) for record in (first, second) * 3])
    assert outcomes(replies) == {"OK": 1, "STALE_BASIS": 5}


def test_one_basis_lets_one_write_through(new_change):
    one_of_two_crossed_writes_wins(new_change(), new_change())


@pytest.mark.postgres
def test_one_basis_lets_one_write_through_two_gateways(owner_pair):
    for _ in range(10):
        one_of_two_crossed_writes_wins(owner_pair[0]["a"], owner_pair[1]["b"])
