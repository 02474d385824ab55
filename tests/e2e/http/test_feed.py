"""Watching a class, and waiting for a record to move."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
from databases import holding
from harness import (
    KEYS,
    TICKETS,
    class_yaml,
    column,
    eventually,
    race,
    sql,
    token_of,
    while_waiting,
    write,
)

pytestmark = pytest.mark.both_stores


def values_until_now(tickets, feed):
    """All that the feed has yet to give. A last write shows that there is no more."""
    last = tickets["end"].put("note", "end").ok()["digest"]
    values = []
    while (row := feed.take(1)[0])["digest"] != last:
        values.append(row["value"])
    return values


@pytest.mark.pooled
def test_a_watch_starts_now_and_carries_every_kind_of_row(new_tickets):
    tickets, others = new_tickets(), new_tickets()
    ticket = tickets["a"]
    ticket.put("note", "before").ok()
    with tickets.watch() as feed:
        assert feed.response.headers["Content-Type"].startswith("text/event-stream")
        others["a"].put("note", "another class").ok()
        ticket.put("note", "line\n\ndata: break\r\u2028").ok()
        ticket.plan("stale", 3).refused("STALE")
        ticket.claim().ok()
        ticket.checkpoint({"goal": "g"}).ok()
        ticket.redact(1).ok()
        assert feed.take(5) == ticket.export()[1:]
        assert re.fullmatch(r"[\w.~-]+", feed.cursor, re.ASCII)


@pytest.mark.pooled
def test_a_watch_resumes_after_any_event(tickets):
    tickets.client.transact(*(write("append", tickets[number % 2], "steps", value=number) for number in range(4))).ok()
    with tickets.watch(cursor="start") as feed:
        events = [(feed.take(1)[0]["value"], feed.cursor) for _ in range(4)]
    values = [value for value, _ in events]
    assert sorted(values) == [0, 1, 2, 3]
    tickets[0].append("steps", "last").ok()
    for seen, (_, cursor) in enumerate(events, 1):
        reconnecting = tickets.with_header("Last-Event-ID", cursor)
        with tickets.watch(cursor=cursor) as by_query, reconnecting.watch(cursor="start") as by_header:
            for feed in (by_query, by_header):
                assert column(feed.take(5 - seen), "value") == [*values[seen:], "last"]


def test_a_watch_can_follow_one_record(tickets):
    tickets["a"].put("note", 1).ok()
    with tickets.watch(id="a", cursor="start") as feed:
        for number in range(70):
            tickets["ab"].put("note", number).ok()
        tickets["a"].put("note", 2).ok()
        assert column(feed.take(2), "value") == [1, 2]


def test_a_bad_watch_is_refused_before_it_streams(tickets):
    for query in [{"cursor": "nonsense"}, {"cursor": 10**15}, {"id": "a/b"}]:
        tickets.client.get(f"/v1/watch/{tickets.name}", **query).refused("MALFORMED")
    tickets.client.get("/v1/watch/missing").refused("NOT_FOUND")


def test_a_reader_that_falls_behind_holds_up_no_write_and_loses_no_row(tickets, ticket):
    with tickets.watch() as feed:
        digests = [ticket.append("steps", "x" * 400_000).ok()["digest"] for _ in range(30)]
        assert column(feed.take(30), "digest") == digests


def test_a_cursor_outlasts_a_restart_and_the_expiry_of_its_row(serve):
    gateway = serve("--worker-interval", "20ms", policy=class_yaml("brief", ttl="{ after: 1s }"))
    brief = gateway.client().records("brief")
    with brief.watch() as feed:
        brief["a"].put("text", "expires").ok()
        feed.take(1)
        eventually(lambda: sql(gateway.store, "SELECT count(*) FROM rows") == [(0,)])
        gateway.stop()
        assert list(feed) == []
    gateway.flags = ["--no-worker"]
    gateway.start()
    brief["b"].put("text", "next").ok()
    with brief.watch(cursor=feed.cursor) as resumed:
        assert column(resumed.take(1), "value") == ["next"]


@pytest.mark.parametrize("loss", ["key", "role"])
def test_a_watch_ends_with_its_key_or_role(serve, loss):
    gateway = serve(policy=TICKETS)
    tickets = gateway.client().records("tickets")
    with tickets.by("guest").watch() as ended, tickets.watch() as kept:
        tickets["a"].put("status", "open").ok()
        assert ended.take(1) == kept.take(1)
        if loss == "key":
            gateway.reload(gateway.keys, KEYS.replace(token_of("guest"), "another.long.token"))
        else:
            gateway.reload(gateway.policy, TICKETS.replace("apikey:guest", "apikey:stranger"))
        eventually(lambda: tickets.by("guest").list().status in (401, 403))
        tickets["a"].put("status", "closed").ok()
        assert list(ended) == []
        assert column(kept.take(1), "value") == ["closed"]


def test_a_waiting_read_answers_once_the_record_is_past_the_version(ticket):
    def refuse_then_write():
        ticket.plan("stale", 3).refused("STALE")
        ticket.put("note", 2).ok()

    created = while_waiting(partial(ticket.get, after=0, wait_seconds=60), partial(ticket.put, "note", 1))
    assert created.ok()["record_version"] == 1
    moved = while_waiting(partial(ticket.get, after=1, wait_seconds=60), refuse_then_write)
    assert moved.ok() == ticket.get().ok() == ticket.get(after=1, wait_seconds=60).ok()


def test_a_waiting_read_that_runs_out_answers_as_a_plain_one(tickets, ticket):
    ticket.put("note", 1).ok()
    unmoved, missing = race([partial(tickets[name].get, after=1, wait_seconds=1) for name in "ab"])
    assert unmoved.ok() == ticket.get().ok()
    missing.refused("NOT_FOUND")
    ticket.get(after=1, wait_seconds=61).refused("MALFORMED")


@pytest.mark.pooled
@pytest.mark.postgres
def test_a_write_through_one_gateway_wakes_those_waiting_on_another(pair):
    here, there = pair
    read = while_waiting(partial(here["a"].get, after=0, wait_seconds=60), partial(there["a"].claim))
    assert read.ok()["record_version"] == 1
    claim = while_waiting(partial(here.claim_next, wait_seconds=60), there["a"].release)
    assert claim.ok()["version"] == 3


@contextmanager
def stalled_commit(record, then):
    """Holds a write to the record inside its COMMIT, with every row inserted. `then` is the SQL that runs next."""
    store = record.client.gateway.store
    sql(
        store,
        f"""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
              AS $$ BEGIN PERFORM pg_advisory_xact_lock(7); {then}; END $$;
            CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON rows INITIALLY DEFERRED
              FOR EACH ROW WHEN (NEW.record = '{record.name}') EXECUTE FUNCTION stall()""",
    )
    waiters = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted"
    with ThreadPoolExecutor(1) as pool, holding(store, "SELECT pg_advisory_xact_lock(7)"):
        reply = pool.submit(record.put, "note", "stalled")
        eventually(lambda: sql(store, waiters) == [(1,)])
        yield reply


@pytest.mark.pooled
@pytest.mark.postgres
@pytest.mark.parametrize(
    ("then", "status", "late"),
    [("RETURN NULL", 201, ["stalled"]), ("RAISE 'rolled back'", 503, [])],
    ids=["commits late", "rolls back"],
)
def test_a_feed_is_whole_when_a_later_write_commits_first(pair, then, status, late):
    slow, fast = pair
    with fast.watch() as feed:
        with stalled_commit(slow["a"], then) as reply:
            fast["b"].put("note", "overtook").ok()
            assert column(feed.take(1), "value") == ["overtook"]
            cursor = feed.cursor
            assert not reply.done()
        assert reply.result().status == status
        assert values_until_now(fast, feed) == late
    with slow.watch(cursor=cursor) as resumed, slow.watch(cursor="start") as whole:
        assert column(resumed.take(len(late) + 1), "value") == [*late, "end"]
        assert column(whole.take(len(late) + 2), "value") == ["overtook", *late, "end"]


@pytest.mark.pooled
@pytest.mark.postgres
def test_a_reader_that_keeps_changing_gateway_under_load_gets_each_row_once_and_in_order(pair):
    def append(tickets):
        return [tickets[step % 5].append("steps", step).ok()["digest"] for step in range(50)]

    def read():
        rows, cursor = [], "start"
        for turn in range(20):
            with pair[turn % 2].with_header("Last-Event-ID", cursor).watch() as feed:
                rows += feed.take(20)
            cursor = feed.cursor
        return rows, cursor

    (rows, cursor), *written = race([read, *(partial(append, tickets) for tickets in pair * 4)])
    assert sorted(column(rows, "digest")) == sorted(digest for digests in written for digest in digests)
    for number in range(5):
        assert [row["seq"] for row in rows if row["record"] == f"tickets/{number}"] == list(range(1, 81))
    assert pair[0].history() == rows[::-1]
    with pair[0].watch(cursor=cursor) as feed:
        assert values_until_now(pair[1], feed) == []
