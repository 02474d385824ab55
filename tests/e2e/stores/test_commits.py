"""Transactions that the database aborts, or whose connection is lost."""

import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from harness import column, eventually, sql

pytestmark = [pytest.mark.postgres, pytest.mark.pooled]


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.upstream) as database:
            while True:
                for source in select.select([self.request, database], [], [])[0]:
                    if not (data := source.recv(1 << 20)):
                        return
                    if source is database:
                        self.request.sendall(data)
                    elif self.server.words and all(word in data for word in self.server.words):
                        self.server.words = None
                        if self.server.deliver:
                            database.sendall(data)
                            answer = b""
                            while b"Z\0\0\0\5" not in answer and (more := database.recv(1 << 20)):  # ReadyForQuery
                                answer += more
                        return
                    else:
                        database.sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    """Stands before a database, and cuts one connection when told to."""

    daemon_threads = True
    request_queue_size = 64
    words = None

    def __init__(self, store):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = ("127.0.0.1", urlsplit(store).port)
        self.store = store.replace(f":{self.upstream[1]}/", f":{self.server_address[1]}/")

    def cut_at(self, *words, deliver):
        """The next message with all these words gets no answer. It reaches the database if `deliver` is set."""
        self.deliver = deliver
        self.words = words


@pytest.fixture
def proxy(new_store, cleanup):
    server = cleanup.enter_context(Proxy(new_store()))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    cleanup.callback(server.shutdown)
    return server


@pytest.mark.parametrize("committed", [True, False], ids=["answer lost", "commit lost"])
def test_a_connection_lost_during_commit_is_an_unknown_outcome_and_the_retry_writes_once(proxy, serve, committed):
    gateway = serve("--no-worker", store=proxy.store)
    job = gateway.client().record("jobs/job-1")
    job.append("steps", "before").ok()
    proxy.cut_at(b"kslate.add_rows", b"COMMIT", deliver=committed)
    job.keyed("k").append("steps", "once").refused("OUTCOME_UNKNOWN")
    assert gateway.events("commit_in_doubt")

    eventually(gateway.ready)
    assert job.field("steps").ok()["version"] == 1 + committed
    assert job.keyed("k").append("steps", "once").ok().get("replayed", False) == committed
    assert column(job.export(), "value") == ["before", "once"]
    assert job.verify().ok()["ok"]


def test_a_connection_lost_before_commit_has_a_known_outcome(proxy, serve):
    gateway = serve("--no-worker", store=proxy.store)
    job = gateway.client().record("jobs/job-1")
    job.append("steps", "before").ok()
    proxy.cut_at(b"jobs/job-1", b"BEGIN", deliver=True)
    outcome = job.append("steps", "cut").outcome
    assert proxy.words is None
    eventually(gateway.ready)
    assert (outcome, column(job.export(), "value")) in [("OK", ["before", "cut"]), ("UNAVAILABLE", ["before"])]


def fail_inserts(store, sqlstate, times, timing="IMMEDIATE"):
    """A sequence counts the attempts, because it is not rolled back with them."""
    sql(
        store,
        f"""CREATE SEQUENCE attempts;
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('kslate.attempts') <= {times} THEN RAISE 'injected' USING ERRCODE = '{sqlstate}'; END IF;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON rows DEFERRABLE INITIALLY {timing}
            FOR EACH ROW EXECUTE FUNCTION fail()""",
    )


@pytest.mark.parametrize("timing", ["IMMEDIATE", "DEFERRED"], ids=["in the insert", "in the commit"])
@pytest.mark.parametrize("sqlstate", ["40001", "40P01"], ids=["serialization failure", "deadlock"])
def test_an_aborted_transaction_is_retried(serve, sqlstate, timing):
    gateway = serve()
    fail_inserts(gateway.store, sqlstate, 2, timing)
    job = gateway.client().record("jobs/job-1")
    receipt = job.keyed("k").append("steps", "once").ok()
    assert not receipt.get("replayed")
    assert column(job.export(), "digest") == [receipt["digest"]]
    assert sql(gateway.store, "SELECT last_value FROM attempts") == [(3,)]


@pytest.mark.parametrize("sqlstate", ["40001", "53100"], ids=["endless conflicts", "full disk"])
def test_a_write_that_keeps_failing_is_refused_and_leaves_nothing(serve, sqlstate):
    gateway = serve()
    fail_inserts(gateway.store, sqlstate, 1_000_000)
    job = gateway.client().record("jobs/job-1")
    job.keyed("k").append("steps", "lost").refused("UNAVAILABLE")
    sql(gateway.store, "DROP TRIGGER fail ON rows")
    eventually(gateway.ready)
    job.get().refused("NOT_FOUND")
    assert job.keyed("k").append("steps", "kept").ok()["seq"] == 1
