"""The history checker through a few failovers of PostgreSQL, with a standby that loses nothing and one that does."""

import copy
import sys
from pathlib import Path

import pytest
from harness import KSLATE, ROOT

sys.path.append(str(ROOT / "tests"))

from robustness.cluster import ASYNCHRONOUS, SYNCHRONOUS
from robustness.failovers import ENDINGS, REPLICATION_STATES
from robustness.history import UNKNOWN, Violation
from robustness.judge import judge
from robustness.outages import lost_writes
from robustness.recording import record
from robustness.report import print_summary

pytestmark = pytest.mark.xdist_group("failovers")

SEED = 7


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record(Path(KSLATE), SYNCHRONOUS, SEED, 3, tmp_path_factory.mktemp("failovers"))


@pytest.fixture
def history(recorded):
    return copy.deepcopy(recorded)


def test_failovers_to_a_synchronous_standby_lose_nothing(history, capsys):
    assert judge(history) == []
    assert {failover.ending for failover in history.failovers} == set(ENDINGS)
    assert sorted(failover.replication for failover in history.failovers) == sorted(REPLICATION_STATES)
    print_summary(history)
    assert " acknowledged, 0 lost, " in capsys.readouterr().out


def test_a_primary_that_acknowledged_no_write_fails_the_run(history):
    first, second = history.failovers[:2]
    history.failovers[1] = second._replace(killed=first.dead)
    assert Violation("coverage", "the primary of failover 1 acknowledged no write") in judge(history)


def test_failovers_that_left_no_commit_in_doubt_fail_the_run(history):
    for attempt in (attempt for request in history.requests for attempt in request.attempts):
        if attempt.outcome == UNKNOWN:
            attempt.status, attempt.answer = 0, {}
    assert judge(history) == [Violation("coverage", "the run had no 'commit in doubt'")]


def test_a_failover_to_an_asynchronous_standby_is_caught_losing_writes(tmp_path):
    history = record(Path(KSLATE), ASYNCHRONOUS, SEED, 1, tmp_path)
    assert lost_writes(history)
    assert "durability" in {violation.check for violation in judge(history)}
    assert any("logged store_restored" in incident for incident in history.incidents)
