"""Whether taking a task, or a page of a range query, slows down as blocked and delayed tasks pile up."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlencode

from backlog import PAGE_RECORDS, SAMPLES, STORES, compare, put, two_stores, write_all
from blocking_client import Client, Json, expect
from report import Report
from settings import Settings

# So many blocked tasks share one need, which is never written.
TASKS_PER_NEED = 100


class Queues:
    """Two classes, each with `size` tasks that wait and then a few that are ready. A task's rank is its number."""

    def __init__(self, client: Client, size: int, ready: int) -> None:
        self._client = client
        self._size = size
        self._ready = range(size, size + ready)
        self._unclaimed = {name: iter(self._ready) for name in ("blocked", "delayed")}

    def seed(self) -> None:
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        self._seed("blocked", "after", lambda number: [f"missing-{number // TASKS_PER_NEED}"])
        self._seed("delayed", "due", lambda number: (tomorrow + timedelta(seconds=number)).isoformat("T", "seconds"))

    def claim_next(self, name: str) -> None:
        receipt = self._client.call("POST", f"claims/{name}/work", {})
        expect("the claimed task", receipt["record"], f"{name}/{next(self._unclaimed[name])}")

    def range_page(self) -> None:
        """The range holds a quarter of the class, with records on both sides of it."""
        first = self._size // 2
        where = {"rank": {"gte": first, "lt": first + self._size // 4}}
        query = urlencode({"where": json.dumps(where), "limit": PAGE_RECORDS})
        listed = [item["record"] for item in self._client.call("GET", f"records/delayed?{query}")["records"]]
        expect("the page", listed, [f"delayed/{first + place}" for place in range(PAGE_RECORDS)])

    def _seed(self, name: str, field: str, obstacle: Callable[[int], object]) -> None:
        def writes() -> Iterator[Json]:
            for number in range(self._ready.stop):
                if number < self._size:
                    yield put(f"{name}/{number}", field, obstacle(number))
                yield put(f"{name}/{number}", "rank", number)

        write_all(self._client, writes())


def measure(settings: Settings, report: Report) -> None:
    """Compares queues with ones a tenth of their size."""
    sizes = (settings.backlog // 10, settings.backlog)
    print(f"{sizes[1]:,} waiting tasks against {sizes[0]:,}, all ahead of the ready ones: medians of {SAMPLES} calls")
    calls: dict[str, Callable[[Queues], None]] = {
        "claim-next past blocked tasks": partial(Queues.claim_next, name="blocked"),
        "claim-next past delayed tasks": partial(Queues.claim_next, name="delayed"),
        "range page": Queues.range_page,
    }
    for store in STORES:
        with two_stores(store, settings) as clients:
            small, large = (Queues(client, size, SAMPLES) for client, size in zip(clients, sizes, strict=True))
            # The large one first, or the other's connection would be closed as idle in the meantime.
            large.seed()
            small.seed()
            compare("queue", store, calls, (small, large), SAMPLES, report)
