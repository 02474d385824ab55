"""The server's behaviour on the wire."""

from contextlib import ExitStack, suppress

import pytest
from harness import TIMEOUT, Reply, column, eventually, failure, kslate, race, request_head

BODY = b'{"value":"sent"}'
BODY_BYTES = len(BODY)
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"


def put_head(record, *headers, length=BODY_BYTES):
    return request_head("PUT", f"{record.path}/fields/memo", f"Content-Length: {length}", *headers)


def read_until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while chunk := connection.recv(65536):
            received += chunk
    return received


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/v1/openapi.json"])
def test_probes_need_no_credential(gateway, path):
    assert gateway.client(None).get(path).status == 200


def test_unknown_routes_and_wrong_methods(job):
    job.client.get("/v1/nothing").refused("NOT_FOUND")
    reply = job.send("DELETE", "/fields/memo", None)
    assert reply.status == 405
    assert reply.body["message"]


def test_a_body_is_json_whatever_its_content_type(job):
    reply = job.with_header("Content-Type", "application/x-www-form-urlencoded").put("memo", "a=b&c")
    assert reply.headers["Content-Type"].startswith("application/json")
    assert job.value("memo") == "a=b&c"


@pytest.mark.both_stores
def test_a_connection_is_kept_alive_after_refusals_and_streams(gateway, job):
    requests = [
        (put_head(job) + BODY, 201),
        (put_head(job, length=1) + b"{", 400),
        (request_head("GET", f"{job.path}/export"), 200),
        (put_head(job) + BODY, 200),
    ]
    with gateway.connect() as connection:
        for request, status in requests:
            connection.sendall(request)
            assert Reply.read(connection).status == status


def test_pipelined_requests_are_answered_in_order(gateway, job):
    with gateway.connect() as connection:
        connection.sendall(put_head(job) + BODY + request_head("GET", job.path, "Connection: close"))
        _, first, second = read_until_closed(connection).split(b"HTTP/1.1 ")
    assert (first[:3], second[:3]) == (b"201", b"200")
    assert b'"sent"' in second


def test_a_chunked_body(gateway, job):
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (BODY[:5], BODY[5:], b""))
    with gateway.connect() as connection:
        connection.sendall(request_head("PUT", f"{job.path}/fields/memo", "Transfer-Encoding: chunked") + chunks)
        Reply.read(connection).ok()
    assert job.value("memo") == "sent"


def test_expect_100_continue(gateway, job):
    with gateway.connect() as connection:
        connection.sendall(put_head(job, "Expect: 100-continue"))
        assert connection.recv(len(CONTINUE)) == CONTINUE
        connection.sendall(BODY)
        Reply.read(connection).ok()


def test_an_oversized_body_is_refused_before_it_is_sent(gateway, job):
    with gateway.connect() as connection:
        connection.sendall(put_head(job, "Expect: 100-continue", length=1 << 30))
        Reply.read(connection).refused("TOO_LARGE")


def test_a_client_that_sends_an_oversized_body_anyway_gets_the_answer(job):
    job.put("memo", "x" * (4 << 20)).refused("TOO_LARGE")
    job.by(None).put("memo", "x" * (4 << 20)).refused("UNAUTHENTICATED")


@pytest.mark.parametrize(
    "request_bytes",
    [b"not HTTP\r\n\r\n", request_head("GET", "/healthz", "Padding: " + "x" * 100_000)],
    ids=["garbage", "huge header"],
)
def test_a_broken_request_is_refused(gateway, request_bytes):
    with gateway.connect() as connection:
        connection.sendall(request_bytes)
        assert Reply.read(connection).status in (400, 413, 431)


def test_a_request_cut_short_writes_nothing(gateway, job):
    with gateway.connect() as connection:
        connection.sendall(put_head(job, length=BODY_BYTES + 1) + BODY)
    assert job.put("memo", 1).ok()["seq"] == 1


def test_slow_and_idle_clients_are_dropped(serve):
    gateway = serve("--request-timeout", "300ms", "--idle-timeout", "500ms")
    job = gateway.client().record("jobs/job-1")
    with ExitStack() as stack:
        connections = [stack.enter_context(gateway.connect()) for _ in range(3)]
        connections[0].sendall(put_head(job)[:20])
        connections[1].sendall(put_head(job) + BODY[:3])
        job.get().refused("NOT_FOUND")
        for connection in connections:
            assert read_until_closed(connection)[:12] in (b"", b"HTTP/1.1 408")


def test_connections_past_the_limit_are_told_to_retry(serve):
    gateway = serve("--max-connections", "2")
    with gateway.connect() as first, gateway.connect() as second:
        for connection in (first, second):
            connection.sendall(request_head("GET", "/v1/whoami"))
            Reply.read(connection).ok()
        reply = gateway.client().get("/v1/whoami")
    reply.refused("OVERLOADED")
    assert int(reply.headers["Retry-After"]) >= 1
    eventually(lambda: gateway.client().get("/v1/whoami").outcome == "OK")


@pytest.mark.both_stores
def test_writes_past_the_queues_limit_are_shed_whole(serve):
    job = serve("--max-queue", "1").client().record("jobs/job-1")
    replies = race([lambda: job.append("steps", 1)] * 32)
    assert {reply.outcome for reply in replies} <= {"OK", "OVERLOADED"}
    assert len(job.history()) == sum(reply.outcome == "OK" for reply in replies)


@pytest.mark.both_stores
def test_sigterm_lets_a_started_request_finish(serve):
    gateway = serve()
    job = gateway.client().record("jobs/job-1")
    with gateway.connect() as idle, gateway.connect() as busy:
        busy.sendall(put_head(job, "Expect: 100-continue"))
        assert busy.recv(len(CONTINUE)) == CONTINUE
        gateway.process.terminate()
        eventually(lambda: gateway.events("draining"))
        busy.sendall(BODY)
        Reply.read(busy).ok()
        assert read_until_closed(idle) == b""
    assert gateway.process.wait(TIMEOUT) == 0
    assert column(gateway.events("draining", "stopped"), "event") == ["draining", "stopped"]
    gateway.start()
    assert job.value("memo") == "sent"


def test_an_address_in_use_stops_the_start(gateway, new_gateway):
    taken = "{}:{}".format(*gateway.address)
    arguments = [taken if argument == "127.0.0.1:0" else argument for argument in new_gateway().arguments]
    assert taken in failure(kslate(*arguments))


def test_an_http_1_0_client_gets_an_export_without_chunks(gateway, job):
    job.put("memo", 1).ok()
    with gateway.connect() as connection:
        connection.sendall(request_head("GET", job.path + "/export").replace(b"HTTP/1.1", b"HTTP/1.0"))
        reply = Reply.read(connection)
    assert "Transfer-Encoding" not in reply.headers
    assert [reply.body] == job.export()
