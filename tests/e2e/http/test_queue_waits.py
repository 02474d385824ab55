"""Waiting for the next job."""

import time
from functools import partial

import pytest
from harness import request_head, while_waiting

pytestmark = pytest.mark.both_stores


def test_a_waiting_claimer_gets_new_released_and_lapsed_work(tickets, ticket):
    wait = partial(tickets.by("worker/0").claim_next, "chore", wait_seconds=60, lease_seconds=1)
    assert while_waiting(wait, partial(ticket.put, "status", "open")).ok()["version"] == 1
    ticket.by("worker/0").claim("chore").ok()
    assert while_waiting(wait, partial(ticket.by("worker/0").release, "chore")).ok()["version"] == 4
    assert tickets.claim_next("chore", wait_seconds=60).ok()["took_over_from"] == "apikey:worker/0"


def test_a_wait_that_nothing_fits_ends_with_no_content(tickets, ticket):
    wait = partial(tickets.claim_next, where={"status": "open"}, wait_seconds=1)
    reply = while_waiting(wait, partial(ticket.put, "status", "closed"))
    assert (reply.status, reply.text) == (204, "")


def test_a_claimer_that_hung_up_takes_nothing(tickets, ticket):
    body = b'{"wait_seconds": 60}'
    with tickets.client.gateway.connect() as connection:
        connection.sendall(request_head("POST", f"/v1/claims/{tickets.name}/work", f"Content-Length: {len(body)}"))
        connection.sendall(body)
        time.sleep(0.2)
    time.sleep(0.1)
    ticket.put("status", "open").ok()
    assert ticket.get(after=1, wait_seconds=1).ok()["fields"]["work"]["state"] == "free"
