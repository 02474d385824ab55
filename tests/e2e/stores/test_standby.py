"""A commit that the synchronous standby has not confirmed is never acknowledged."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import column, eventually

pytestmark = pytest.mark.postgres

WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


def require_standby(server, names):
    server.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
    server.stop()
    server.start()


@pytest.mark.parametrize("cancelled", [True, False], ids=["wait cancelled", "wait timed out"])
def test_an_unconfirmed_commit_is_an_unknown_outcome_and_leaves_no_waiting_server(own_postgres, serve, cancelled):
    server, store = own_postgres
    gateway = serve("--no-worker", store=store)
    job = gateway.client().record("jobs/job-1")
    require_standby(server, "absent")
    eventually(lambda: job.get().outcome == "NOT_FOUND")

    with ThreadPoolExecutor() as pool:
        write = pool.submit(job.keyed("k").append, "steps", "once")
        eventually(lambda: server.sql(f"SELECT count(*) {WAITING}") == "1")
        if cancelled:
            server.sql(f"SELECT pg_cancel_backend(pid) {WAITING}")
        write.result().refused("OUTCOME_UNKNOWN")
    eventually(lambda: server.sql(f"SELECT count(*) {WAITING}") == "0")

    require_standby(server, "")
    eventually(lambda: job.keyed("k").append("steps", "once").outcome == "OK")
    assert column(job.export(), "value") == ["once"]
