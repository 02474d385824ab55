"""Commits that stall, and records that another client has locked."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from databases import holding, locked
from harness import class_yaml, column, eventually, sql, write

pytestmark = pytest.mark.postgres

SOFT = class_yaml("things", "{ size: { mode: soft } }")
TASK = class_yaml("things", "{ size: { mode: task } }")
INDEXED = class_yaml("things", "{ size: { mode: soft, index: true } }")
RELOADED = ("policy_loaded", "policy_rejected")


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as threads:
        yield threads


@contextmanager
def stalling_commits(store, table, condition="true"):
    """Holds up the commit of every transaction that adds such a row to the table."""
    sql(
        store,
        f"""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$ BEGIN
            PERFORM pg_advisory_xact_lock_shared(1);
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON {table} DEFERRABLE INITIALLY DEFERRED
            FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION stall()""",
    )
    with holding(store, "SELECT pg_advisory_xact_lock(1)"):
        yield


def waiting(store):
    """How many of the database's sessions wait for a lock."""
    query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    return sql(store, query)[0][0]


def begin_reload(gateway, policy):
    """Returns a probe for the log entry that ends it."""
    seen = len(gateway.events(*RELOADED))
    staged = gateway.policy.with_suffix(".new")
    staged.write_text(policy)
    staged.replace(gateway.policy)
    gateway.process.send_signal(signal.SIGHUP)
    return lambda: gateway.events(*RELOADED)[seen:]


@pytest.fixture
def thing(serve):
    """A gateway that has the policy, and an unwritten record through another."""
    keeper = serve("--no-worker", policy=SOFT)
    return keeper, serve("--no-worker", store=keeper.store, policy=None).client().record("things/a")


@pytest.mark.pooled
def test_a_change_of_mode_is_refused_if_the_fields_first_write_was_committing(thing, pool):
    keeper, record = thing
    with stalling_commits(keeper.store, "rows"):
        first = pool.submit(record.put, "size", 1)
        eventually(lambda: waiting(keeper.store) == 1)
        reloaded = begin_reload(keeper, TASK)
        eventually(lambda: reloaded() or waiting(keeper.store) == 2)
    first.result().ok()
    entry = eventually(reloaded)[0]
    assert entry["event"] == "policy_rejected"
    assert "holds data" in entry["error"]
    assert record.through(keeper).value("size") == 1


@pytest.mark.pooled
def test_a_fields_first_write_is_refused_if_a_change_of_its_mode_was_committing(thing, pool):
    keeper, record = thing
    with stalling_commits(keeper.store, "classes"):
        reloaded = begin_reload(keeper, TASK)
        eventually(lambda: waiting(keeper.store) == 1)
        first = pool.submit(record.put, "size", 1)
        eventually(lambda: first.done() or waiting(keeper.store) == 2)
    assert eventually(reloaded)[0]["event"] == "policy_loaded"
    first.result().refused("MALFORMED")
    assert record.claim("size").ok()["version"] == 1


def test_a_new_index_waits_for_a_commit_however_long_it_stalls(serve, pool):
    gateway = serve("--worker-interval", "50ms", policy=SOFT)
    things = gateway.client().records("things")
    things["before"].put("size", 1).ok()
    with stalling_commits(gateway.store, "rows", "NEW.record = 'things/stalled'"):
        stalled = pool.submit(things["stalled"].put, "size", 1)
        eventually(lambda: waiting(gateway.store))
        gateway.reload(gateway.policy, INDEXED)
        things["after"].put("size", 1).ok()
        # Longer than the database lets a batch sit idle, which bounds every stall but that of a commit.
        time.sleep(7)
        assert not gateway.events("class_indexed")
    stalled.result().ok()
    eventually(lambda: gateway.events("class_indexed"))
    assert things.ids({"size": 1}) == ["before", "stalled", "after"]
    assert gateway.client().get("/v1/verify").ok()["ok"]


@pytest.mark.pooled
def test_only_the_writes_to_locked_records_wait_and_each_applies_once_its_lock_goes(serve, pool):
    gateway = serve("--no-worker")
    jobs = gateway.client().records("jobs")
    *held, other, paired = (jobs[f"job-{number}"] for number in range(5))
    for job in held:
        job.append("steps", "before").ok()

    with ExitStack() as stack:
        locks = [stack.enter_context(ExitStack()) for _ in held]
        for lock, job in zip(locks, held, strict=True):
            lock.enter_context(locked(gateway.store, job.name))
        writes = []
        for job in held:
            writes.append(pool.submit(job.append, "steps", "waited"))
            # Spaced out, so that they could each become a batch that waits.
            time.sleep(0.05)
        both = [write("put", job, "memo", value="together") for job in (held[-1], paired)]
        transaction = pool.submit(jobs.client.transact, *both)
        eventually(lambda: waiting(gateway.store))

        for number in range(10):
            other.append("steps", number).ok()
        paired.put("memo", "alone").ok()
        assert gateway.ready()
        for number, lock in enumerate(locks):
            assert not any(sent.done() for sent in [*writes[number:], transaction])
            lock.close()
            writes[number].result().ok()

    transaction.result().ok()
    assert [column(job.field("steps").ok()["entries"], "value") for job in held] == [["before", "waited"]] * 3
    assert column(paired.export(), "value") == ["alone", "together"]
    assert gateway.client().get("/v1/verify").ok()["ok"]
