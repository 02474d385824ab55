"""Whether finding work and tracing impact slow down as finished records pile up."""

import json
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import islice, pairwise
from typing import TypeVar
from urllib.parse import urlencode

import servers
from blocking_client import Client, Json, expect
from report import Report
from settings import Settings

TRANSACTION_WRITES = 64
# A short page, so that the cost of showing records does not hide that of finding them.
PAGE_RECORDS = 10
# The fewest records that leave the small store a full page of open jobs.
FEWEST_RECORDS = PAGE_RECORDS * 100
CHAIN_LENGTH = 5
SAMPLES = 300
GOAL = 2
PAGE_GOAL = 3
STORES = {"embedded": servers.kslate, "PostgreSQL": servers.kslate_on_postgres}

Seeded = TypeVar("Seeded")


def job(number: int) -> str:
    return f"jobs/{number}"


def put(record: str, field: str, value: object, replaces: int = 0, rests_on: str | None = None) -> Json:
    """`rests_on` is another record, in which the same field is at version 1."""
    write: Json = {"op": "put", "record": record, "field": field, "value": value, "expected_version": replaces}
    return write | {"based_on": [{"record": rests_on, "field": field, "version": 1}]} if rests_on else write


def write_all(client: Client, writes: Iterable[Json]) -> None:
    remaining = iter(writes)
    while batch := list(islice(remaining, TRANSACTION_WRITES)):
        client.call("POST", "transactions", {"writes": batch})


class Backlog:
    """A store of jobs, of which the oldest nine in ten are finished."""

    def __init__(self, client: Client, size: int) -> None:
        self._client = client
        self._size = size
        self._open = range(size - size // 10, size)
        self._unclaimed = iter(self._open)
        self._chain = [job(number) for number in self._open[-CHAIN_LENGTH:]]

    def seed(self) -> None:
        # In two passes, so that each finished job has been in the queue and left it.
        write_all(self._client, self._creations())
        write_all(self._client, self._completions())
        write_all(self._client, [put(self._chain[0], "plan", "a plan")])
        for earlier, record in pairwise(self._chain):
            write_all(self._client, [put(record, "plan", "a plan", rests_on=earlier)])

    def claim_next(self) -> None:
        receipt = self._client.call("POST", "claims/jobs/work", {})
        expect("the claimed job", receipt["record"], job(next(self._unclaimed)))

    def filtered_page(self) -> None:
        query = urlencode({"where": json.dumps({"status": "open"}), "limit": PAGE_RECORDS})
        listed = [item["record"] for item in self._client.call("GET", f"records/jobs?{query}")["records"]]
        expect("the page", listed, [job(number) for number in self._open[:PAGE_RECORDS]])

    def impact(self) -> None:
        answer = self._client.call("GET", f"records/{self._chain[0]}/fields/plan/impact?version=1")
        found = [(item["depth"], item["record"]) for item in answer["dependents"]]
        expect("the dependents", found, list(enumerate(self._chain))[1:])

    def _creations(self) -> Iterator[Json]:
        """Each job rests on one of the transaction before, so the store's list of dependents grows with it."""
        for number in range(self._size):
            earlier = number - TRANSACTION_WRITES
            yield put(job(number), "status", "open", rests_on=job(earlier) if earlier >= 0 else None)

    def _completions(self) -> Iterator[Json]:
        for number in range(self._open.start):
            claim = {"op": "claim", "record": job(number), "field": "work"}
            yield claim
            yield put(job(number), "status", "finished", replaces=1)
            yield claim | {"lease_seconds": 0, "done": True}


def compare(
    part: str,
    store: str,
    calls: Mapping[str, Callable[[Seeded], None]],
    pair: tuple[Seeded, Seeded],
    samples: int,
    report: Report,
) -> None:
    """Times each call on the small and the large one of the pair in turn."""
    for name, call in calls.items():
        milliseconds: dict[Seeded, list[float]] = {seeded: [] for seeded in pair}
        for _ in range(samples):
            for seeded, timings in milliseconds.items():
                start = time.perf_counter()
                call(seeded)
                timings.append((time.perf_counter() - start) * 1000)
        few, many = (statistics.median(timings) for timings in milliseconds.values())
        print(f"  {store}, {name}: small {few:.3f} ms, large {many:.3f} ms")
        report.figures.setdefault(part, {})[f"{store}, {name}"] = {"small_ms": few, "large_ms": many}
        report.at_most(f"{store}, {name}, large against small", many / few, GOAL)


@contextmanager
def two_stores(store: str, settings: Settings) -> Iterator[list[Client]]:
    """A client of each of two empty stores of one kind."""
    with ExitStack() as stack:
        folders = [stack.enter_context(settings.folder()) for _ in range(2)]
        ports = [stack.enter_context(STORES[store](folder)) for folder in folders]
        yield [stack.enter_context(closing(Client(port))) for port in ports]


def measure(settings: Settings, report: Report) -> None:
    """Compares a store of jobs with one a tenth of its size."""
    sizes = (settings.backlog // 10, settings.backlog)
    # Each claim uses up one of the small store's open jobs.
    samples = min(SAMPLES, sizes[0] // 10)
    print(f"A backlog of {sizes[1]:,} records against {sizes[0]:,}, nine in ten finished: medians of {samples} calls")
    calls = {"claim-next": Backlog.claim_next, "filtered page": Backlog.filtered_page, "impact": Backlog.impact}
    for store in STORES:
        with two_stores(store, settings) as clients:
            small, large = map(Backlog, clients, sizes)
            # The large one first, or the other's connection would be closed as idle in the meantime.
            large.seed()
            small.seed()
            compare("backlog", store, calls, (small, large), samples, report)
    embedded, postgres = (report.figures["backlog"][f"{store}, filtered page"]["large_ms"] for store in STORES)
    report.at_most(f"a page of {PAGE_RECORDS} on PostgreSQL, against embedded", postgres / embedded, PAGE_GOAL)
