"""What a watcher costs the gateway, and how soon it hears of a write. Both are measured on the embedded store."""

import json
import time
from contextlib import ExitStack, closing

import servers
from blocking_client import Client, Json, expect
from figures import percentiles, show
from report import Report
from settings import Settings

IDLE_WATCHERS = 1000
GOAL_KIB = 64
WRITES = 3000
GOAL_MS = 10


class Watcher:
    """Follows the class `bench` from now on."""

    def __init__(self, port: int) -> None:
        self._client = Client(port)
        self._events = self._client.send("GET", "watch/bench")

    def close(self) -> None:
        self._client.close()

    def expect_row(self, receipt: Json) -> None:
        """Waits for the next row, which must be the one with this receipt."""
        line = next((line for line in self._events if line.startswith(b"data:")), None)
        if line is None:
            raise SystemExit("the gateway ended a watch")
        expect("the watched row", json.loads(line.removeprefix(b"data:"))["digest"], receipt["digest"])


def write(client: Client, number: int) -> Json:
    return client.call("PUT", f"records/bench/r{number % 100}/fields/result", {"value": "v" * 256})


def idle_memory(settings: Settings, report: Report) -> None:
    print(f"The gateway's resident memory with {IDLE_WATCHERS:,} idle watchers")
    with (
        settings.folder() as folder,
        servers.gateway(folder) as gateway,
        closing(Client(gateway.port)) as client,
        ExitStack() as stack,
    ):
        write(client, 0)
        before = gateway.resident_kib()
        watchers = [stack.enter_context(closing(Watcher(gateway.port))) for _ in range(IDLE_WATCHERS)]
        # A row to each shows that all are live, and counts whatever a delivery leaves behind.
        receipt = write(client, 1)
        for watcher in watchers:
            watcher.expect_row(receipt)
        after = gateway.resident_kib()
    print(f"  {before:,} KiB without them, {after:,} KiB with them")
    report.figures["watchers"] = {"before_kib": before, "after_kib": after}
    report.under("KiB for each watcher", (after - before) / IDLE_WATCHERS, GOAL_KIB)


def delivery(settings: Settings, report: Report) -> None:
    print(f"From a write's receipt to its row at a watcher: {WRITES:,} writes, one at a time")
    milliseconds = []
    with (
        settings.folder() as folder,
        servers.kslate(folder) as port,
        closing(Client(port)) as client,
        closing(Watcher(port)) as watcher,
    ):
        for number in range(WRITES):
            receipt = write(client, number)
            received = time.perf_counter()
            watcher.expect_row(receipt)
            milliseconds.append((time.perf_counter() - received) * 1000)
    report.figures["delivery"] = delays = percentiles(milliseconds)
    show("delivery", delays)
    report.at_most("ms until a watcher has a row, p99", delays["p99_ms"], GOAL_MS)
