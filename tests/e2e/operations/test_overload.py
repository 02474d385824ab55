"""Too many callers, and slow ones: memory stays bounded, others are still served, and the excess is told to retry."""

import json
import re
import resource
import select
import signal
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from grpc_client import WITH_GRPC, Stub, messages, methods, open_channel, refusal_in
from harness import (
    TIMEOUT,
    Reply,
    column,
    eventually,
    freeze,
    is_postgres,
    outcomes,
    request_head,
    sql,
    token_of,
    write,
)

pytestmark = pytest.mark.release_build

CONNECTIONS = 5000
MIB = 1 << 20
# No connection is dropped as slow while a test looks at it.
PATIENT = ("--request-timeout", "2m")
WHOAMI = request_head("GET", "/v1/whoami")
RECORD = "/v1/records/jobs/job-1"
LARGE_VALUE = "x" * 900_000


@pytest.fixture(autouse=True)
def many_files():
    before = _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < CONNECTIONS + 1000:
        pytest.skip(f"a process may open only {hard} files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.fixture
def crowd(cleanup):
    """Opens connections that last as long as the test, and sends the same bytes on each."""

    def connect(gateway, count, sent=b""):
        connections = [cleanup.enter_context(socket.socket()) for _ in range(count)]
        for connection in connections:
            # As on a real network. On loopback the kernel would take megabytes off the gateway's hands.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.settimeout(TIMEOUT)
            connection.connect(gateway.address)
            # The gateway may refuse a request and hang up before all of it is sent.
            with suppress(ConnectionError):
                connection.sendall(sent)
        return connections

    return connect


def request(method, path, body, name="lead"):
    encoded = json.dumps(body).encode()
    head = request_head(method, path, f"Content-Length: {len(encoded)}")
    return head.replace(token_of("lead").encode(), token_of(name).encode()) + encoded


def assert_peak_under(gateway, mebibytes):
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    assert int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) / 1024 < mebibytes


def assert_others_are_served(gateway):
    job = gateway.client("both").record("jobs/job-2")
    version = job.put("memo", "served").ok()["version"]
    assert job.field("memo").ok()["version"] == version


def assert_told_to_retry(reply):
    reply.refused("OVERLOADED")
    assert int(reply.headers["Retry-After"]) >= 1


def answered(connections):
    """Those on which something has arrived, if only the end."""
    poller = select.poll()
    for connection in connections:
        poller.register(connection, select.POLLIN)
    ready = dict(poller.poll(0))
    return [connection for connection in connections if connection.fileno() in ready]


def others_connected(gateway):
    """Apart from the connection that asks."""
    return gateway.metric("kslate_connections") - 1


def with_large_rows(gateway):
    """Writes more than a page holds, and returns the gateway."""
    for _ in range(6):
        gateway.client().record("jobs/job-1").append("steps", LARGE_VALUE).ok()
    return gateway


def test_five_thousand_connections_are_served_under_the_usual_limit_on_open_files(serve, crowd):
    limits = _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    gateway = serve("--max-queue", str(CONNECTIONS), *PATIENT)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    connections = crowd(gateway, CONNECTIONS)
    eventually(lambda: others_connected(gateway) == CONNECTIONS)
    assert_others_are_served(gateway)
    for connection in connections:
        connection.sendall(request("POST", f"{RECORD}/fields/steps", {"value": 1}))
    versions = [Reply.read(connection).ok()["version"] for connection in connections]
    assert sorted(versions) == list(range(1, CONNECTIONS + 1))
    assert_peak_under(gateway, 200)

    for connection in connections:
        connection.close()
    eventually(lambda: others_connected(gateway) == 0)


def test_a_gateway_out_of_files_serves_its_connections_and_then_accepts_again(serve, crowd):
    gateway = serve(*PATIENT)
    [early] = crowd(gateway, 1, WHOAMI)
    Reply.read(early).ok()
    resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    connections = crowd(gateway, 1100)
    eventually(lambda: gateway.events("accept_failed"))
    early.sendall(request("PUT", f"{RECORD}/fields/memo", {"value": 1}))
    Reply.read(early).ok()
    early.sendall(request_head("GET", f"{RECORD}/history"))
    assert column(Reply.read(early).ok()["rows"], "value") == [1]

    for connection in connections:
        connection.close()
    assert_others_are_served(gateway)


@pytest.mark.heavy
def test_thousands_of_connections_past_the_limit_are_turned_away(serve, crowd):
    gateway = serve("--max-connections", "100")
    admitted = crowd(gateway, 100, WHOAMI)
    assert outcomes(map(Reply.read, admitted)) == {"OK": 100}

    for _ in range(CONNECTIONS // 100):
        for connection in crowd(gateway, 100, WHOAMI):
            assert_told_to_retry(Reply.read(connection))
            assert connection.recv(1) == b""
    assert gateway.ready()
    for connection in admitted:
        connection.sendall(WHOAMI)
        Reply.read(connection).ok()
    assert_peak_under(gateway, 150)


def test_silent_connections_past_the_limit_are_not_kept_as_idle_ones(serve, crowd):
    gateway = serve("--max-connections", "100", "--request-timeout", "1s")
    assert outcomes(map(Reply.read, crowd(gateway, 100, WHOAMI))) == {"OK": 100}
    excess = crowd(gateway, CONNECTIONS)
    eventually(lambda: answered(excess) == excess)


@pytest.mark.heavy
def test_thousands_of_unfinished_headers_hold_up_nobody(serve, crowd):
    gateway = serve(*PATIENT)
    head = request_head("GET", "/v1/whoami", "Padding: " + "x" * 8000)
    connections = crowd(gateway, CONNECTIONS, head[:-4])
    eventually(lambda: others_connected(gateway) == CONNECTIONS)
    assert_others_are_served(gateway)
    assert_peak_under(gateway, 200)
    connections[0].sendall(head[-4:])
    Reply.read(connections[0]).ok()


def test_a_trickle_of_bytes_does_not_put_off_the_timeout(serve, crowd):
    gateway = serve("--request-timeout", "500ms")
    head = request_head("PUT", f"{RECORD}/fields/memo", f"Content-Length: {MIB}")
    connections = crowd(gateway, 10, head + b'{"value":"') + crowd(gateway, 10, head[:-2] + b"Padding: ")

    def all_answered():
        for connection in set(connections) - set(answered(connections)):
            connection.sendall(b"x")
        return answered(connections) == connections

    eventually(all_answered)
    assert {Reply.read(connection).status for connection in connections} == {408}


@pytest.mark.heavy
def test_thousands_of_unfinished_bodies_take_bounded_memory(serve, crowd):
    gateway = serve(*PATIENT)
    # Together more than a gigabyte.
    unfinished = request("PUT", f"{RECORD}/fields/memo", {"value": "x" * 600_000})[:-1]
    connections = crowd(gateway, 2000, unfinished)
    assert_told_to_retry(Reply.read(eventually(lambda: answered(connections))[-1]))
    assert_peak_under(gateway, 450)

    for connection in connections:
        connection.close()
    eventually(lambda: others_connected(gateway) == 0)
    assert gateway.client().record("jobs/job-1").put("memo", LARGE_VALUE).ok()["seq"] == 1


@pytest.mark.parametrize("value_bytes", [100, len(LARGE_VALUE)], ids=["small write", "large write"])
def test_one_identitys_unfinished_bodies_leave_room_for_others(serve, crowd, value_bytes):
    gateway = serve(*PATIENT)
    connections = crowd(gateway, 2000, request_head("PUT", f"{RECORD}/fields/memo", f"Content-Length: {MIB}") + b"{")
    assert_told_to_retry(Reply.read(eventually(lambda: answered(connections))[-1]))
    gateway.client("both").record("jobs/job-2").put("memo", "x" * value_bytes).ok()


def test_two_identities_together_leave_room_for_a_third(serve, crowd):
    gateway = serve(*PATIENT)
    for name in ("lead", "guest"):
        unfinished = request("PUT", f"{RECORD}/fields/memo", {"value": "x" * (MIB - 13)}, name)[:1000]
        connections = crowd(gateway, 200, unfinished)
        assert_told_to_retry(Reply.read(eventually(partial(answered, connections))[-1]))
    gateway.client("both").record("jobs/job-2").put("memo", LARGE_VALUE).ok()


def test_a_watch_does_not_keep_a_body_that_came_with_it(serve, crowd):
    gateway = serve(*PATIENT)
    for _ in range(300):
        [connection] = crowd(gateway, 1, request("GET", "/v1/watch/jobs", LARGE_VALUE))
        assert connection.recv(12) == b"HTTP/1.1 200"
    assert_peak_under(gateway, 150)


@pytest.mark.parametrize(
    ("value", "rounds", "beginnings"),
    [(LARGE_VALUE, 1, {b"HTTP/1.1 200"}), ("x" * 16_000, 12, {b"", b"HTTP/1.1 200"})],
    ids=["values that are cut", "more than there is room for"],
)
def test_batches_of_mcp_reads_that_nobody_takes_have_bounded_memory(serve, crowd, value, rounds, beginnings):
    gateway = serve(*PATIENT)
    gateway.client().record("jobs/job-1").put("memo", value).ok()
    read = {"name": "kslate_read", "arguments": {"record": "jobs/job-1"}}
    batch = [{"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": read} for number in range(16)]
    connections = []
    for _ in range(rounds):
        connections.extend(crowd(gateway, 60, request("POST", "/mcp", batch)))
        eventually(lambda: answered(connections) == connections)
    assert {connection.recv(12) for connection in connections} == beginnings
    assert_peak_under(gateway, 450)


def test_a_labelled_read_that_the_store_counts_as_seen_is_never_answered_as_refused(serve, crowd):
    gateway = with_large_rows(serve(*PATIENT))
    connections = crowd(gateway, 60, request_head("GET", RECORD))
    eventually(lambda: answered(connections) == connections)
    shed = [connection.recv(12) for connection in connections].count(b"HTTP/1.1 429")
    assert gateway.metric("kslate_requests_total", operation="get_record", outcome="OVERLOADED") == shed > 0
    [labelled] = crowd(gateway, 1, request_head("GET", RECORD, "X-Kslate-Scope: s"))
    assert labelled.recv(12) == b""


SLOW_READS = pytest.mark.parametrize(
    "path",
    [f"{RECORD}/history", f"{RECORD}/export", "/v1/watch/jobs?cursor=start"],
    ids=["page", "export", "watch"],
)


@SLOW_READS
def test_answers_that_nobody_reads_take_bounded_memory(serve, crowd, path):
    gateway = with_large_rows(serve(*PATIENT))
    connections = crowd(gateway, 400, request_head("GET", path))
    eventually(lambda: answered(connections) == connections)
    assert_others_are_served(gateway)
    assert_peak_under(gateway, 450)


@pytest.mark.parametrize(
    ("method", "operation", "members", "count"),
    [("GetField", "get_field", {"field": "memo"}, 1000), ("Export", "export", {}, 400)],
    ids=["field", "export"],
)
def test_grpc_answers_that_nobody_reads_take_bounded_memory(serve, cleanup, method, operation, members, count):
    gateway = serve(*WITH_GRPC, *PATIENT)
    gateway.client().record("jobs/job-1").put("memo", LARGE_VALUE).ok()
    # Or the client's library would take the answers off the gateway's hands.
    narrow = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    channel = cleanup.enter_context(open_channel(gateway, *narrow))
    asked = getattr(messages(), methods()[method].input_type.name)(record="jobs/job-1", **members)
    # As a stream, since the library reads a stream's messages only when it is told to.
    start = channel.unary_stream(f"/kslate.v1.Kslate/{method}")
    credential = [("authorization", f"Bearer {token_of('lead')}")]
    calls = [start(asked.SerializeToString(), metadata=credential) for _ in range(count)]
    eventually(lambda: gateway.metric("kslate_requests_total", operation=operation) == count)
    eventually(lambda: any(call.done() for call in calls))

    assert_others_are_served(gateway)
    assert len(Stub(channel, "both").GetField(record="jobs/job-1", field="memo").value_json) > len(LARGE_VALUE)
    assert {refusal_in(call).error for call in calls if call.done()} == {"OVERLOADED"}
    assert_peak_under(gateway, 450)

    for call in calls:
        call.cancel()
    eventually(lambda: gateway.client().record("jobs/job-1").field("memo").outcome == "OK")


@SLOW_READS
def test_a_client_that_stops_reading_is_dropped(serve, crowd, path):
    gateway = with_large_rows(serve("--request-timeout", "1s"))
    [connection] = crowd(gateway, 1, request_head("GET", path))
    assert connection.recv(12) == b"HTTP/1.1 200"
    eventually(lambda: others_connected(gateway) == 0)


def test_rows_do_not_pile_up_for_watchers_that_have_stopped_reading(serve, crowd):
    gateway = serve(*PATIENT)
    jobs = gateway.client().records("jobs")
    stalled = crowd(gateway, 100, request_head("GET", "/v1/watch/jobs"))
    assert {connection.recv(12) for connection in stalled} == {b"HTTP/1.1 200"}
    with jobs.watch() as feed:
        # Kept for each stalled watcher, these would come to a gigabyte.
        for _ in range(100):
            receipt = jobs["job-1"].put("memo", "x" * 100_000).ok()
            assert column(feed.take(1), "digest") == [receipt["digest"]]
    assert_peak_under(gateway, 200)


@pytest.mark.both_stores
@pytest.mark.heavy
def test_thousands_of_watchers_get_every_row_and_leave_no_read_refused(serve, crowd):
    gateway = serve(*PATIENT)
    job = gateway.client().record("jobs/job-1")
    watchers = []
    # More than the queue of reads holds, and so not all at once.
    for _ in range(CONNECTIONS // 500):
        watchers += crowd(gateway, 500, request_head("GET", "/v1/watch/jobs"))
        assert {watcher.recv(12) for watcher in watchers[-500:]} == {b"HTTP/1.1 200"}

    digests = []
    for number in range(5):
        digests.append(job.put("memo", number).ok()["digest"].encode())
        for reader in (job, job.by("both")) * 3:
            assert reader.value("memo") == number
    for watcher in watchers:
        received = b""
        while digests[-1] not in received:
            more = watcher.recv(1 << 16)
            assert more, "the stream ended"
            received += more
        assert all(digest in received for digest in digests)


def stored_bytes(gateway):
    """Stops the gateway, so that its files are whole."""
    gateway.stop()
    if is_postgres(gateway.store):
        tables = "FROM pg_class WHERE relnamespace = 'kslate'::regnamespace AND relkind = 'r'"
        return sql(gateway.store, f"SELECT sum(pg_total_relation_size(oid)) {tables}")[0][0]
    return sum(file.stat().st_size for file in Path(gateway.store).iterdir())


@pytest.mark.both_stores
@pytest.mark.heavy
def test_a_flood_of_new_labels_ends_at_the_identitys_quota(serve, crowd):
    gateway = serve("--read-quota", "1")
    job = gateway.client().record("jobs/job-1")
    job.plan("a", 0).ok()
    before = stored_bytes(gateway)
    gateway.start()
    job.scoped("early").get().ok()

    connections, replies = crowd(gateway, 100), []
    for _ in range(30):
        for number, connection in enumerate(connections, len(replies)):
            connection.sendall(request_head("GET", RECORD, f"X-Kslate-Scope: {number:064}"))
        replies.extend(map(Reply.read, connections))
    assert outcomes(replies).keys() == {"OK", "OVERLOADED"}
    assert 200 <= outcomes(replies)["OK"] <= 1100
    assert_told_to_retry(replies[-1])
    assert "--read-quota" in replies[-1].body["message"]

    job.get().ok()
    job.scoped("early").get().ok()
    assert job.scoped("early").append("steps", 1).ok()["based_on"]
    job.by("both").scoped("new").get().ok()
    assert stored_bytes(gateway) - before < 2 * MIB


def test_labelled_listings_have_a_quota_by_default(serve):
    gateway = serve()
    jobs = gateway.client().records("jobs")
    for first in range(0, 500, 50):
        jobs.client.transact(*(write("put", jobs[f"job-{first + n}"], "memo", value=1) for n in range(50))).ok()
    before = stored_bytes(gateway)
    gateway.start()

    replies = (jobs.with_header("X-Kslate-Scope", f"{number:064}").list(limit=500) for number in range(200))
    refused = next((reply for reply in replies if reply.status != 200), None)
    assert refused, "the quota was never reached"
    assert_told_to_retry(refused)
    jobs.by("both").with_header("X-Kslate-Scope", "new").list(limit=500).ok()
    assert stored_bytes(gateway) - before < 80 * MIB


@pytest.mark.both_stores
def test_a_full_queue_sheds_writes_and_keeps_exactly_those_it_acknowledged(serve, crowd):
    gateway = serve("--max-queue", "2", *PATIENT)
    connections = crowd(gateway, 200)
    replies = []

    def burst_is_shed():
        # Paused, so that it finds all the requests waiting at once.
        freeze(gateway.process)
        for number, connection in enumerate(connections, len(replies)):
            connection.sendall(request("POST", f"{RECORD}/fields/steps", {"value": number}))
        gateway.process.send_signal(signal.SIGCONT)
        replies.extend(map(Reply.read, connections))
        return "OVERLOADED" in outcomes(replies)

    eventually(burst_is_shed)
    assert outcomes(replies).keys() == {"OK", "OVERLOADED"}
    assert_told_to_retry(next(reply for reply in replies if reply.outcome != "OK"))
    acknowledged = [number for number, reply in enumerate(replies) if reply.outcome == "OK"]
    assert sorted(column(gateway.client().record("jobs/job-1").export(), "value")) == acknowledged
    assert_others_are_served(gateway)


def test_a_flood_of_refused_writes_is_shed_by_default_while_others_are_served(serve, crowd):
    gateway = serve()
    connections = crowd(gateway, 200)
    refused = request("PUT", f"{RECORD}/fields/count", {"value": 1, "evidence": "e" * 4000}, "guest")
    replies = []
    for _ in range(50):
        for connection in connections:
            connection.sendall(refused)
        assert_others_are_served(gateway)
        replies.extend(map(Reply.read, connections))

    seen = outcomes(replies)
    assert seen.keys() == {"SCOPE_DENIED", "OVERLOADED"}
    assert 1000 <= seen["SCOPE_DENIED"] < seen["OVERLOADED"]
    assert_told_to_retry(next(reply for reply in replies if reply.outcome == "OVERLOADED"))
    assert len(gateway.client().record("jobs/job-1").export()) == seen["SCOPE_DENIED"]
    assert_peak_under(gateway, 150)
