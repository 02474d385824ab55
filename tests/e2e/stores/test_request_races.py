"""Requests and answers that come together, and askers that wait."""

from functools import partial

import pytest
from harness import OWNERS, WORKERS, column, outcomes, race, while_waiting

pytestmark = pytest.mark.both_stores


def ask(record, name="worker/0"):
    return record.by(name).ask("note", "please").ok()["request"]


def test_the_asker_can_wait(change):
    accepted, declined = ask(change), ask(change)
    worker = change.by("worker/0")
    for seq, answer, expected in [
        (declined, lambda: change.decline(declined).ok(), "declined"),
        (accepted, lambda: change.put("note", 1, answers=accepted).ok(), "accepted"),
    ]:
        assert while_waiting(partial(worker.answer, seq, wait_seconds=60), answer).ok()["state"] == expected
    assert worker.answer(ask(change), wait_seconds=1).ok()["state"] == "open"


def test_paging_loses_none_of_the_requests_that_came_together(serve):
    changes = serve(policy=OWNERS).client().records("changes")
    seqs = race([partial(ask, changes["a"], name=name) for name in WORKERS * 3])
    assert column(changes.requests(limit=1), "seq") == sorted(seqs)


def test_one_of_many_answers_wins(change):
    seq = ask(change)
    replies = race([partial(change.decline, seq), partial(change.put, "note", 1, answers=seq)] * 6)
    assert outcomes(replies) == {"OK": 1, "ALREADY_ANSWERED": 11}


@pytest.mark.postgres
def test_two_gateways_give_one_answer_and_wake_the_asker(owner_pair):
    for number in range(5):
        here, there = (changes[number] for changes in owner_pair)
        seq = ask(here)
        answers = [partial(here.decline, seq), partial(there.decline, seq), partial(there.put, "note", 1, answers=seq)]
        assert outcomes(race(answers * 2)) == {"OK": 1, "ALREADY_ANSWERED": 5}
    seq = ask(here)
    woken = while_waiting(lambda: here.answer(seq, wait_seconds=60), lambda: there.decline(seq).ok())
    assert (woken.ok()["state"], owner_pair[0].requests()) == ("declined", [])
