"""A gateway that freezes while it holds a record's lock."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from databases import holding
from harness import column, eventually, freeze, sql

pytestmark = [pytest.mark.postgres, pytest.mark.pooled]


def backends(store, condition):
    [(count,)] = sql(store, f"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND {condition}")
    return count


def stalled_before_locking(store):
    """Holding the record's own lock would not do, since a batch soon gives up waiting for that."""
    sql(
        store,
        """CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
              AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NEW; END $$;
            CREATE TRIGGER stall BEFORE INSERT ON records FOR EACH ROW EXECUTE FUNCTION stall()""",
    )
    return holding(store, "SELECT pg_advisory_xact_lock(7)")


def test_a_gateway_paused_in_mid_batch_blocks_the_others_for_at_most_ten_seconds(serve, record_property):
    paused = serve("--no-worker")
    store = paused.store
    job = serve("--no-worker", store=store).client().record("jobs/job-1")
    job.append("steps", "before").ok()

    def write(number):
        return job.through(paused).keyed(f"k{number}").append("steps", number)

    with ThreadPoolExecutor(6) as pool:
        try:
            with stalled_before_locking(store):
                # Spaced out, so that they could each become a batch that takes its turn at the lock.
                writes = []
                for number in range(6):
                    writes.append(pool.submit(write, number))
                    time.sleep(0.05)
                eventually(lambda: backends(store, "wait_event_type = 'Lock'"))
                freeze(paused.process)
            started = time.monotonic()
            eventually(lambda: backends(store, "state = 'idle in transaction' AND backend_xid IS NOT NULL"))
            assert sql(store, "SELECT record FROM records FOR UPDATE SKIP LOCKED") == []

            assert column(job.field("steps").ok()["entries"], "value") == ["before"]
            job.client.record("jobs/job-2").put("memo", "not blocked").ok()
            assert sql(store, "SELECT record FROM records FOR UPDATE SKIP LOCKED") == [("jobs/job-2",)]

            assert job.append("steps", "meanwhile").ok()["version"] == 2
            blocked = time.monotonic() - started
        finally:
            paused.process.send_signal(signal.SIGCONT)
    record_property("blocked_seconds", blocked)
    assert blocked <= 10

    assert {sent.result().outcome for sent in writes} <= {"OK", "UNAVAILABLE", "OUTCOME_UNKNOWN"}
    eventually(paused.ready)
    assert sorted(write(number).ok()["version"] for number in range(6)) == list(range(3, 9))
    assert job.verify().ok()["rows"] == 8
