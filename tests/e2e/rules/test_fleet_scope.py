"""No fleet route gives away a value outside the caller's read scope. `guest` reads `status` and nothing else."""

from functools import partial

import pytest
from harness import TICKETS, class_yaml, column, on, pick, while_waiting, write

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


def test_a_list_shows_only_readable_fields(guest):
    [item] = clean(guest.list({"status": "closed"}).ok())["records"]
    assert list(item["fields"]) == ["status"]


def test_a_filter_on_a_hidden_field_is_denied_whether_or_not_it_matches(guest):
    for field in ("team", "note", "plan", "steps", "work"):
        for ask in (guest.list, partial(guest.claim_next, "chore")):
            refusals = [ask(where={field: value}).refused("SCOPE_DENIED") for value in (SECRET, "other", None)]
            assert refusals == [clean(refusals[0])] * 3
    guest.list(task="work", state="held").refused("SCOPE_DENIED")


def test_taking_work_needs_the_right_to_claim_and_shows_no_value(guest):
    guest.claim_next("work").refused("SCOPE_DENIED")
    assert clean(guest.claim_next("chore", where={"status": "closed"}).ok())["owner"] == "apikey:guest"


def test_the_feed_and_class_history_hold_only_readable_rows(guest, ticket):
    with guest.watch(cursor="start") as whole, guest.watch(id="a") as live:
        ticket.put("note", SECRET).ok()
        ticket.redact(1).ok()
        assert pick(live.take(1)[0], "op", "field") == ("redact", "status")
        rows = clean(whole.take(3))
    assert column(rows, "field") == ["status"] * 3
    assert column(clean(guest.history(limit=1)), "digest") == column(reversed(rows), "digest")
    assert guest.history(outcome="refused") == []


def test_past_and_waiting_reads_show_only_readable_fields(guest, ticket):
    now = ticket.get().ok()["record_version"]
    replies = [guest["a"].get(at=version) for version in range(1, now + 1)]
    waiting = partial(guest["a"].get, after=now, wait_seconds=60)
    replies.append(while_waiting(waiting, partial(ticket.put, "note", SECRET)))
    assert {tuple(clean(reply.ok())["fields"]) for reply in replies} == {("status",)}
    guest["a"].get(at=2, fields="plan").refused("SCOPE_DENIED")


def test_why_and_impact_count_what_is_hidden_and_walk_through_it(guest, ticket):
    assert SECRET in ticket.why("status", 2).text
    for reply, items, version in [
        (guest["a"].why("status", 2), "premises", 1),
        (guest["a"].impact("status", 1), "dependents", 2),
    ]:
        [item] = clean(reply.ok())[items]
        assert (reply.body["hidden"], pick(item, "field", "version", "depth")) == (1, ("status", version, 2))
    for walk in (guest["a"].why, guest["a"].impact):
        for version in (1, 9):
            walk("plan", version).refused("SCOPE_DENIED")


def test_outdated_names_a_hidden_field_but_not_its_value(guest, ticket):
    ticket.plan(SECRET * 2, 1, **TRACES).ok()
    assert column(clean(guest["a"].field("status").ok())["outdated"], "field") == ["plan"]


def test_a_stale_write_to_a_hidden_field_gets_no_diff(guest, ticket):
    stale = write("put", ticket, "plan", value="guess", expected_version=0)
    assert SECRET in ticket.client.transact(stale).refused("STALE")["diff"]
    refusal = guest.client.transact(write("put", ticket, "status", value="open"), stale).refused("STALE")
    assert (clean(refusal)["current_version"], {"value", "diff", "evidence"} & set(refusal)) == (1, set())


def test_a_transaction_leaves_no_aborted_row_outside_the_callers_scope(guest, tickets):
    writes = [write("put", tickets[name], field, value="open") for name, field in [("b", "status"), ("c", "note")]]
    refusal = guest.client.transact(*writes, write("put", tickets["d"], "team", value=1)).refused("SCOPE_DENIED")
    assert refusal["index"] == 1
    assert [column(tickets[name].export(), "outcome") for name in "bc"] == [["ABORTED"], ["SCOPE_DENIED"]]
    tickets["d"].get("/history").refused("NOT_FOUND")


def test_a_premise_cannot_probe_a_hidden_field_of_another_record(guest, ticket):
    for version in (1, 9):
        refusal = guest["b"].put("status", "open", based_on=[ticket.at("plan", version)]).refused("SCOPE_DENIED")
        assert "moved" not in refusal


def test_a_class_without_a_role_is_closed_on_every_route(guest):
    stranger = guest.by("stranger")
    ticket, client = stranger["a"], stranger.client
    replies = [stranger.list(), stranger.claim_next(), ticket.get(at=1), ticket.get(after=99, wait_seconds=60)]
    replies += [ticket.why("status", 2), ticket.impact("status", 1), ticket.redact(1)]
    replies += [client.get(f"/v1/{route}/{guest.name}") for route in ("watch", "history")]
    for reply in [*replies, client.transact(write("put", ticket, "status", value="open"))]:
        clean(reply.refused("SCOPE_DENIED"))


def test_a_walk_into_another_class_obeys_the_roles_of_that_class(serve):
    lead = serve(policy=TICKETS + class_yaml("vault", "{ status: { mode: soft } }")).client()
    ticket, vault = lead.record("tickets/a"), lead.record("vault/unlisted")
    ticket.put("status", "open").ok()
    vault.put("status", SECRET, based_on=[ticket.at("status", 1)], **TRACES).ok()
    ticket.put("status", "closed", based_on=[vault.at("status", 1)]).ok()
    vault.put("status", SECRET).ok()

    guest = ticket.by("guest")
    for reply in (guest.why("status", 2), guest.impact("status", 1)):
        assert (clean(reply.ok())["hidden"], vault.name in reply.text) == (1, False)
    clean(guest.get().ok())
    guest.put("status", "open", based_on=[vault.at("status", 2)]).refused("SCOPE_DENIED")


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
