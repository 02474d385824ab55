"""Task states, and taking the next job."""

import time
from functools import partial
from itertools import cycle

import pytest
from databases import running_pgbouncer
from harness import (
    TICKETS,
    WORKERS,
    column,
    on,
    pick,
    race,
    request_head,
    seconds_between,
    sleep_past,
    while_waiting,
    write,
)

STATES = ["free", "held", "lapsed", "done", "parked"]


def task(record, field="work"):
    return pick(record.field(field).ok(), "state", "attempts")


def give_up(record, times=1, field="work"):
    for _ in range(times):
        record.claim(field).ok()
        record.release(field).ok()


def finish(record):
    record.claim().ok()
    record.release(done=True).ok()


def drain(tickets, field="work", **members):
    """Takes jobs until there is none, and returns their ids."""
    taken = []
    while (reply := tickets.claim_next(field, **members)).status != 204:
        taken.append(reply.ok()["record"].partition("/")[2])
    return taken


def test_each_state_is_read_listed_and_handed_out_as_it_should_be(tickets):
    tickets["free"].put("status", "open").ok()
    tickets["held"].claim().ok()
    tickets["lapsed"].claim(lease_seconds=1).ok()
    finish(tickets["done"])
    give_up(tickets["parked"])
    last_try = tickets["parked"].claim(lease_seconds=1).ok()
    assert task(tickets["parked"]) == ("held", 2)
    sleep_past(last_try["lease_expires_at"])

    assert [task(tickets[state]) for state in STATES] == list(zip(STATES, [0, 1, 1, 0, 2], strict=True))
    assert [tickets.ids(task="work", state=state) for state in STATES] == [[state] for state in STATES]
    assert drain(tickets.by("worker/0")) == ["free", "lapsed"]
    assert pick(tickets["lapsed"].history()[0], "op", "took_over_from") == ("takeover", "apikey:lead")
    assert task(tickets["lapsed"]) == ("held", 2)


def test_a_renewal_is_no_attempt_and_only_a_limit_parks(ticket):
    ticket.claim("chore").ok()
    ticket.claim("chore", renew=True).ok()
    give_up(ticket, 3, "chore")
    assert task(ticket, "chore") == ("free", 4)


@pytest.mark.parametrize(("end", "state"), [(finish, "done"), (partial(give_up, times=2), "parked")])
def test_a_claim_by_name_starts_a_done_or_parked_task_afresh(ticket, end, state):
    end(ticket)
    assert task(ticket)[0] == state
    ticket.claim().ok()
    assert task(ticket) == ("held", 1)
    assert ticket.verify().ok()["ok"]


def test_only_the_holders_release_finishes_a_task(ticket):
    ticket.claim(done=True).refused("MALFORMED")
    ticket.release(done=True).refused("NOT_HOLDER")
    ticket.claim().ok()
    ticket.by("worker/0").release(done=True).refused("HELD")
    assert task(ticket) == ("held", 1)


@pytest.mark.parametrize("end", [finish, partial(give_up, times=2)], ids=["done", "parked"])
def test_a_changed_input_reopens_a_task(tickets, ticket, end):
    ticket.put("note", {"a": 1, "b": 2}).ok()
    for change in (partial(ticket.put, "note", "new"), partial(ticket.append, "steps", "same")):
        end(ticket)
        ticket.put("status", "open").ok()
        same = ticket.value("note")
        ticket.put("note", dict(reversed(same.items())) if isinstance(same, dict) else same).ok()
        assert drain(tickets) == []
        change().ok()
        assert (task(ticket), tickets.ids(task="work", state="free")) == (("free", 0), ["a"])
    assert drain(tickets) == ["a"]
    assert ticket.verify().ok()["ok"]


@pytest.mark.parametrize(("based_on", "state"), [([], "free"), ([on("plan", 0)], "free"), ([on("note", 1)], "done")])
def test_work_whose_input_changed_is_done_only_if_the_holder_saw_the_change(ticket, based_on, state):
    ticket.claim().ok()
    ticket.by("worker/0").put("note", "changed").ok()
    ticket.release(done=True, based_on=[on("note", 0)]).refused("STALE_PREMISE")
    assert task(ticket)[0] == "held"
    ticket.release(done=True, based_on=based_on).ok()
    assert task(ticket) == (state, 0)


def test_the_next_job_has_the_fewest_attempts_and_then_is_the_oldest(tickets):
    for name, attempts in [("e", 2), ("d", 1), ("c", 0), ("b", 1), ("a", 0)]:
        tickets[name].put("status", "open").ok()
        give_up(tickets[name], attempts, "chore")
    assert drain(tickets, "chore") == ["c", "a", "d", "b", "e"]


def test_the_next_job_fits_the_filter_and_gets_the_lease_asked_for(tickets):
    for name, team, note in [("a", "red", 1), ("b", "blue", 1), ("c", "blue", 2), ("d", "blue", 2)]:
        tickets[name].put("team", team).ok()
        tickets[name].put("note", note).ok()
    receipt = tickets.claim_next(where={"team": "blue", "note": 2}, lease_seconds=77, instance="i").ok()
    row = tickets["c"].history()[0]
    assert pick(receipt, "digest", "owner", "version") == (row["digest"], "apikey:lead", 1)
    assert (row["instance"], seconds_between(row["at"], receipt["lease_expires_at"])) == ("i", 77)
    assert drain(tickets, where={"team": "blue"}) == ["b", "d"]


def test_a_retry_gets_the_same_job_even_when_none_is_left(tickets):
    for name in "ab":
        tickets[name].put("status", "open").ok()
    keyed = tickets.with_header("Idempotency-Key", tickets.name)
    replayed = {**keyed.claim_next().ok(), "replayed": True}
    assert keyed.claim_next().ok() == replayed
    assert drain(tickets) == ["b"]
    assert keyed.claim_next().ok() == replayed
    keyed.claim_next(instance="other").refused("KEY_REUSED")


def test_a_bad_request_for_work_is_malformed(tickets, ticket):
    ticket.put("status", "open").ok()
    for members in [{"wait_seconds": 61}, {"wait_seconds": -1}, {"lease_seconds": 0}, {"renew": True}, {"where": 1}]:
        tickets.claim_next(**members).refused("MALFORMED")
    for field in ("note", "missing"):
        tickets.claim_next(field).refused("MALFORMED")
    assert len(tickets.history()) == 1


def test_a_waiting_claimer_gets_new_released_and_lapsed_work(tickets, ticket):
    wait = partial(tickets.by("worker/0").claim_next, "chore", wait_seconds=60, lease_seconds=1)
    assert while_waiting(wait, partial(ticket.put, "status", "open")).ok()["version"] == 1
    ticket.by("worker/0").claim("chore").ok()
    assert while_waiting(wait, partial(ticket.by("worker/0").release, "chore")).ok()["version"] == 4
    assert tickets.claim_next("chore", wait_seconds=60).ok()["took_over_from"] == "apikey:worker/0"


@pytest.mark.both_stores
def test_a_wait_that_nothing_fits_ends_with_no_content(tickets, ticket):
    wait = partial(tickets.claim_next, where={"status": "open"}, wait_seconds=1)
    reply = while_waiting(wait, partial(ticket.put, "status", "closed"))
    assert (reply.status, reply.text) == (204, "")


@pytest.mark.both_stores
def test_a_claimer_that_hung_up_takes_nothing(tickets, ticket):
    body = b'{"wait_seconds": 60}'
    with tickets.client.gateway.connect() as connection:
        connection.sendall(request_head("POST", f"/v1/claims/{tickets.name}/work", f"Content-Length: {len(body)}"))
        connection.sendall(body)
        time.sleep(0.2)
    time.sleep(0.1)
    ticket.put("status", "open").ok()
    assert ticket.get(after=1, wait_seconds=1).ok()["fields"]["work"]["state"] == "free"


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
def test_sixteen_workers_on_two_gateways_take_each_of_a_thousand_jobs_once(pair):
    check_each_job_is_taken_once(pair, 1000)


def test_a_match_far_down_an_unindexed_queue_is_found(tickets):
    for start in (0, 50, 100):
        tickets.client.transact(*[write("put", tickets[n], "note", value=n) for n in range(start, start + 50)]).ok()
    assert tickets.claim_next(where={"note": "absent"}, wait_seconds=1).status == 204
    assert tickets.claim_next(where={"note": 149}).ok()["record"] == tickets[149].name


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
    finish(ticket)
    ticket.put("note", 2).ok()
    assert task(ticket) == ("free", 0)
