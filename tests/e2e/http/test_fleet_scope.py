"""No stream or wait gives away a value outside the caller's read scope. `guest` reads `status` and nothing else."""

from functools import partial

import pytest
from harness import TICKETS, column, on, pick, while_waiting, write

pytestmark = pytest.mark.both_stores

SECRET = "hunter2"
TRACES = {"evidence": SECRET, "invocation": {"prompt": SECRET}}


def clean(answer):
    assert SECRET not in str(answer)
    return answer


@pytest.fixture
def guest(tickets, ticket):
    """The class as `guest` sees it, where `status` rests on a secret plan that rests on an earlier `status`."""
    ticket.put("status", "open").ok()
    ticket.plan(SECRET, 0, based_on=[on("status", 1)], **TRACES).ok()
    ticket.put("status", "closed", based_on=[on("plan", 1)]).ok()
    for field in ("team", "note"):
        ticket.put(field, SECRET, **TRACES).ok()
    ticket.append("steps", SECRET).ok()
    ticket.claim(instance=SECRET, **TRACES).ok()
    ticket.checkpoint({"goal": SECRET}).ok()
    ticket.plan(SECRET, 0).refused("STALE")
    tickets.client.transact(
        write("put", ticket, "note", value=SECRET), write("put", ticket, "plan", value=SECRET, expected_version=0)
    ).refused("STALE")
    ticket.redact(ticket.put("note", 1).ok()["seq"], SECRET).ok()
    return tickets.by("guest")


def test_the_feed_holds_only_readable_rows(guest, ticket):
    with guest.watch(cursor="start") as whole, guest.watch(id="a") as live:
        ticket.put("note", SECRET).ok()
        ticket.redact(1).ok()
        assert pick(live.take(1)[0], "op", "field") == ("redact", "status")
        rows = clean(whole.take(3))
    assert column(rows, "field") == ["status"] * 3
    assert column(guest.history(), "digest") == column(reversed(rows), "digest")


def test_a_waiting_read_shows_only_readable_fields(guest, ticket):
    waiting = partial(guest["a"].get, after=ticket.get().ok()["record_version"], wait_seconds=60)
    reply = while_waiting(waiting, partial(ticket.put, "note", SECRET))
    assert list(clean(reply.ok())["fields"]) == ["status"]


def test_an_open_watch_narrows_with_its_role(serve):
    gateway = serve(policy=TICKETS.replace("read: [status]", "read: [status, note]"))
    tickets = gateway.client().records("tickets")
    with tickets.by("guest").watch() as feed:
        tickets["a"].put("note", "shown").ok()
        assert column(feed.take(1), "value") == ["shown"]
        gateway.reload(gateway.policy, TICKETS)
        tickets["a"].put("note", SECRET).ok()
        tickets["a"].put("status", "open").ok()
        assert column(feed.take(1), "value") == ["open"]
