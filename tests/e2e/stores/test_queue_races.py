"""Claimers that compete for jobs, and for a pooler's connections."""

from functools import partial
from itertools import cycle

import pytest
from databases import running_pgbouncer
from harness import TICKETS, WORKERS, column, pick, race, while_waiting, write


def check_each_job_is_taken_once(views, count):
    def work(tickets):
        taken = []
        while (reply := tickets.claim_next(where={"status": "open"})).status != 204:
            taken.append(reply.ok()["record"])
            tickets.client.record(taken[-1]).release(done=True).ok()
        return taken

    tickets = views[0]
    jobs = [tickets[number] for number in range(count)]
    for start in range(0, count, 50):
        tickets.client.transact(*(write("put", job, "status", value="open") for job in jobs[start : start + 50])).ok()
    shares = race([partial(work, view.by(name)) for name, view in zip(WORKERS, cycle(views))])
    assert sorted(name for share in shares for name in share) == sorted(job.name for job in jobs)
    assert all(any(shares[side :: len(views)]) for side in range(len(views)))
    assert len(tickets.ids(task="work", state="done", limit=1000)) == count
    assert column(tickets.history(limit=1000), "outcome") == ["APPLIED"] * 3 * count


def test_sixteen_workers_take_each_job_once(tickets):
    check_each_job_is_taken_once([tickets], 100)


@pytest.mark.postgres
@pytest.mark.heavy
def test_sixteen_workers_on_two_gateways_take_each_of_a_thousand_jobs_once(pair):
    check_each_job_is_taken_once(pair, 1000)


@pytest.mark.postgres
def test_a_waiting_retry_gets_the_job_that_its_first_try_won(serve, new_store):
    store = new_store()
    gateways = [serve(store=store, policy=TICKETS) for _ in range(2)]
    tries = [gateway.client().records("tickets").with_header("Idempotency-Key", "k") for gateway in gateways]
    calls = [partial(tickets.claim_next, wait_seconds=1) for tickets in tries]
    replies = while_waiting(partial(race, calls), lambda: tries[0]["a"].put("note", 1).ok())
    assert len({reply.ok()["digest"] for reply in replies}) == 1


@pytest.mark.postgres
def test_a_write_that_reopens_a_task_needs_no_second_connection_from_a_pooler(own_postgres, cleanup, serve):
    pooler = cleanup.enter_context(running_pgbouncer(own_postgres[0], pool_size=1))
    ticket = serve(store=pooler.url(), policy=TICKETS).client().record("tickets/a")
    ticket.put("note", 1).ok()
    ticket.claim().ok()
    ticket.release(done=True).ok()
    ticket.put("note", 2).ok()
    assert pick(ticket.field("work").ok(), "state", "attempts") == ("free", 0)
