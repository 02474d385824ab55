"""Gateways and databases that stop, and what the callers are left with."""

import time

import pytest
from databases import synchronous_standby
from harness import OWNERS, column, eventually, fence, sql
from workload import await_more, load, stored_digests

pytestmark = pytest.mark.postgres

FAULTS = ("UNAVAILABLE", "OUTCOME_UNKNOWN")


def await_recovery(fleet, receipts):
    for gateway in fleet:
        job = gateway.client().record("jobs/job-0")
        eventually(lambda job=job: job.append("steps", "back").outcome == "OK")
        eventually(gateway.ready)
    await_more(receipts)


def either(*servers):
    hosts = ",".join(f"127.0.0.1:{server.port}" for server in servers)
    return f"postgres://postgres@{hosts}/postgres"


def promote(standby):
    standby.run("pg_ctl", "promote", "--wait", "-D", standby.data)


def demote(primary):
    """Leaves it up, with its connections, as a planned switchover may."""
    primary.sql("ALTER SYSTEM SET default_transaction_read_only = on")
    primary.sql("SELECT pg_reload_conf()")
    eventually(lambda: primary.sql("SHOW default_transaction_read_only") == "on")


@pytest.mark.pooled
def test_killing_a_gateway_under_load_loses_no_acknowledged_write(fleet):
    receipts = []
    for victim in fleet:
        with load(fleet, receipts, tolerated=()):
            victim.kill()
            await_more(receipts)
        assert stored_digests(victim.start(), receipts) >= set(column(receipts, "digest"))


@pytest.mark.pooled
@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_restarting_postgres_under_load_loses_no_acknowledged_write(own_postgres, serve, mode):
    server, store = own_postgres
    # The gateway has to ask for durable commits itself.
    server.sql("ALTER DATABASE postgres SET synchronous_commit = off")
    fleet, receipts = [serve(store=store) for _ in range(3)], []
    with load(fleet, receipts, FAULTS):
        server.stop(mode)
        server.start()
        await_recovery(fleet, receipts)
    assert stored_digests(fleet[0], receipts) >= set(column(receipts, "digest"))


@pytest.mark.parametrize("order", [1, -1], ids=["primary first", "standby first"])
def test_promoting_a_synchronous_standby_under_load_loses_no_acknowledged_write(own_postgres, cleanup, serve, order):
    primary, _ = own_postgres
    standby = cleanup.enter_context(synchronous_standby(primary))
    fleet, receipts = [serve(store=either(*[primary, standby][::order])) for _ in range(3)], []
    with load(fleet, receipts, FAULTS):
        primary.stop("immediate")
        promote(standby)
        await_recovery(fleet, receipts)
    assert stored_digests(fleet[0], receipts) >= set(column(receipts, "digest"))


def test_a_switchover_under_load_loses_no_acknowledged_write(own_postgres, cleanup, serve):
    primary, _ = own_postgres
    standby = cleanup.enter_context(synchronous_standby(primary))
    fleet, receipts = [serve(store=either(primary, standby)) for _ in range(2)], []
    with load(fleet, receipts, FAULTS):
        demote(primary)
        # A commit that began before the demotion would wait for ever for a standby that has left.
        eventually(lambda: primary.sql("SELECT count(backend_xid) FROM pg_stat_activity") == "0")
        promote(standby)
        await_recovery(fleet, receipts)
    assert stored_digests(serve(store=standby.url(), policy=None), receipts) >= set(column(receipts, "digest"))


def test_gateways_follow_a_switchover_and_do_not_take_it_for_a_restore(own_postgres, cleanup, serve):
    primary, _ = own_postgres
    standby = cleanup.enter_context(synchronous_standby(primary))
    writer = serve(store=either(primary, standby), policy=OWNERS)
    # It never writes, so no refused write tells it of the switchover.
    reader = serve("--no-worker", store=writer.store, policy=None)
    change = writer.client().record("changes/1")
    with writer.client().records("changes").watch() as feed:
        change.plan("before", 0).ok()
        feed.take(1)
    change.claim().ok()
    change.grant("pay").ok()
    assert change.through(reader).value("plan") == "before"

    demote(primary)
    change.put("note", "nowhere").refused("UNAVAILABLE")
    eventually(lambda: not writer.ready())
    rows_left = sql(primary.url(), "SELECT count(*) FROM rows")

    promote(standby)
    eventually(writer.ready)
    assert change.plan("after", 1, based_on=[fence("work", 1)]).ok()["version"] == 2
    assert eventually(lambda: change.through(reader).field("plan").body.get("value")) == "after"
    eventually(reader.ready)

    writer.restart()
    assert not writer.events("store_restored")
    change.by("worker/0").spend("pay").ok()
    change.claim(renew=True).ok()
    with reader.client().records("changes").watch(cursor=feed.cursor) as resumed:
        assert column(resumed.take(4), "op") == ["claim", "grant", "put", "spend"]
    assert sql(primary.url(), "SELECT count(*) FROM rows") == rows_left
    assert writer.client().get("/v1/verify").ok()["ok"]


@pytest.mark.pooled
def test_while_the_database_is_down_calls_fail_promptly_and_then_recover(own_postgres, serve):
    server, store = own_postgres
    gateway = serve(store=store)
    job = gateway.client().record("jobs/job-1")
    job.append("steps", "before").ok()
    assert gateway.ready()

    server.stop()
    calls = [lambda: job.append("steps", "during"), job.get, job.scoped("turn").get, job.verify]
    for call in calls * 2:
        started = time.monotonic()
        call().refused("UNAVAILABLE")
        assert time.monotonic() - started < 5
    eventually(lambda: not gateway.ready())
    assert gateway.client(None).get("/healthz").status == 200
    assert gateway.events("store_failed")

    server.start()
    eventually(gateway.ready)
    job.append("steps", "after").ok()
    assert column(job.export(), "value") == ["before", "after"]
    assert gateway.events("store_recovered")


@pytest.mark.pooled
def test_an_idle_gateway_notices_that_the_database_went_and_came_back(own_postgres, serve):
    server, store = own_postgres
    gateway = serve("--no-worker", store=store)
    server.stop("immediate")
    eventually(lambda: not gateway.ready())
    server.start()
    eventually(gateway.ready)
    gateway.client().record("jobs/job-1").put("memo", 1).ok()


@pytest.mark.pooled
def test_a_gateway_stops_cleanly_while_the_database_is_down(own_postgres, serve):
    server, store = own_postgres
    gateway = serve(store=store)
    server.stop("immediate")
    gateway.client().record("jobs/job-1").get().refused("UNAVAILABLE")
    gateway.stop()
