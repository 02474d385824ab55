"""What thousands of connections and a flood of refused writes cost, and how soon OVERLOADED comes."""

import json
import multiprocessing
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus

import servers
from blocking_client import Client, expect
from figures import percentiles, show
from generator import IN_FLIGHT
from report import Report
from settings import Settings

POLICY = servers.BENCH / "overload.yaml"
CONNECTIONS = 5000
SAMPLES = 1000
FIELD = "records/bench/r/fields/result"
BODY = {"value": "v" * 256}
GOAL_KIB = 64
GOAL_MS = 50


def timed_write(client: Client) -> tuple[int, float]:
    """The answer's status, and the milliseconds that it took."""
    start = time.perf_counter()
    response = client.request("PUT", FIELD, BODY)
    response.read()
    return response.status, (time.perf_counter() - start) * 1000


def milliseconds_until(wanted: HTTPStatus, client: Client) -> float:
    status, milliseconds = timed_write(client)
    expect("a write's status", status, wanted)
    return milliseconds


def many_connections(settings: Settings, report: Report) -> None:
    print(f"{CONNECTIONS:,} connections that have each made a write, and {SAMPLES:,} more past --max-connections")
    with (
        settings.folder() as folder,
        servers.gateway(folder, f"--max-connections={CONNECTIONS}", policy=POLICY) as gateway,
        ExitStack() as stack,
    ):
        first, *others = (stack.enter_context(closing(Client(gateway.port))) for _ in range(CONNECTIONS))
        first.call("PUT", FIELD, BODY)
        before = gateway.resident_kib()
        for client in others:
            milliseconds_until(HTTPStatus.OK, client)
        after = gateway.resident_kib()
        milliseconds = []
        for _ in range(SAMPLES):
            with closing(Client(gateway.port)) as extra:
                milliseconds.append(milliseconds_until(HTTPStatus.TOO_MANY_REQUESTS, extra))
    refusals = percentiles(milliseconds)
    report.figures["connections"] = {"before_kib": before, "after_kib": after, "overloaded": refusals}
    print(f"  {before:,} KiB resident with one, {after:,} KiB with all")
    show("connecting, until OVERLOADED", refusals)
    report.under("KiB for each connection", (after - before) / len(others), GOAL_KIB)
    report.at_most("ms until OVERLOADED past the last connection, p99", refusals["p99_ms"], GOAL_MS)


def flood(port: int) -> None:
    """Sends the reader's writes for ever. On plain sockets, since http.client is too slow to make a flood."""
    body = json.dumps(BODY)
    head = f"PUT /v1/{FIELD} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {servers.READER_TOKEN}\r\n"
    request = f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()
    selector = selectors.DefaultSelector()
    for _ in range(IN_FLIGHT):
        connection = socket.create_connection(("127.0.0.1", port))
        selector.register(connection, selectors.EVENT_READ, connection)
        connection.sendall(request)
    while True:
        for key, _ in selector.select():
            received = key.data.recv(4096)
            if not received:
                raise SystemExit("the gateway closed a connection of the flood")
            # The gateway ends each JSON answer, and nothing before it, with a brace and a line break.
            if received.endswith(b"}\n"):
                key.data.sendall(request)


@contextmanager
def flooding(port: int) -> Iterator[None]:
    process = multiprocessing.Process(target=flood, args=(port,))
    process.start()
    try:
        yield
        expect("the flood's exit status", process.exitcode, None)
    finally:
        process.kill()
        process.join()


def refused_writes(settings: Settings, report: Report) -> None:
    print(f"One identity floods refused writes, {IN_FLIGHT} in flight, for {settings.seconds} s")
    with (
        settings.folder() as folder,
        servers.gateway(folder, policy=POLICY) as gateway,
        closing(Client(gateway.port)) as writer,
        closing(Client(gateway.port, servers.READER_TOKEN)) as reader,
    ):
        writer.call("PUT", FIELD, BODY)
        calm = [milliseconds_until(HTTPStatus.OK, writer) for _ in range(SAMPLES)]
        served, refused = [], []
        start = time.monotonic()
        with flooding(gateway.port):
            while time.monotonic() < start + settings.seconds:
                served.append(milliseconds_until(HTTPStatus.OK, writer))
                status, milliseconds = timed_write(reader)
                if status == HTTPStatus.TOO_MANY_REQUESTS:
                    refused.append(milliseconds)
                else:
                    expect("the status of the reader's write", status, HTTPStatus.FORBIDDEN)
        seconds = time.monotonic() - start
        rate = gateway.calls("OVERLOADED") / seconds
        peak_kib = gateway.peak_kib()
    if not refused:
        raise SystemExit("the flood never got OVERLOADED")
    before, during, refusals = percentiles(calm), percentiles(served), percentiles(refused) | {"rate": rate}
    report.figures["flood"] = {"before": before, "during": during, "overloaded": refusals, "peak_kib": peak_kib}
    show("another caller's writes, before", before)
    show("another caller's writes, during", during)
    show("OVERLOADED", refusals)
    print(f"  {peak_kib:,} KiB resident at the peak")
    report.at_most("ms for another caller's write during a flood, p99", during["p99_ms"], GOAL_MS)
    report.at_most("ms until OVERLOADED during a flood, p99", refusals["p99_ms"], GOAL_MS)


def measure(settings: Settings, report: Report) -> None:
    many_connections(settings, report)
    print()
    refused_writes(settings, report)
