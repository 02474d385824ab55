"""Workers on two gateways finish a graph of tasks, while some of them and a gateway are killed."""

import itertools
import random
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from harness import ROOT, TIMEOUT, WORKERS, class_yaml, write
from postgres_server import free_port

sys.path.append(str(ROOT / "tests"))

from robustness.order import check_order

TASKS = 1000
POLICY = class_yaml(
    "tasks",
    "{ after: { mode: soft, type: array }, rank: { mode: soft, type: integer },"
    " work: { mode: task, lease: 1s, needs: after, priority: rank } }",
    roles='{ lead: { identities: ["apikey:lead"], read: ["*"], write: ["*"] },'
    ' worker: { identities: ["apikey:worker/*"], read: ["*"], claim: [work] } }',
)
# The worker that gets one of these claims, counted over all workers, dies with it.
FATAL_CLAIMS = range(50, 650, 50)
FINISHED_BEFORE_THE_KILL = 300


def random_graph(rng):
    """The needs of each task, in an order of creation that has nothing to do with them."""
    names = [f"tasks/{number}" for number in range(TASKS)]
    graph = [(name, rng.sample(names[:place], min(place, rng.randrange(4)))) for place, name in enumerate(names)]
    rng.shuffle(graph)
    return dict(graph)


class Crew:
    """A worker dies by never using its claim again, and a new instance takes its place."""

    def __init__(self, gateways):
        self.gateways = gateways
        self.claims = itertools.count(1)
        self.abandoned = []
        self.finished = set()
        self.finishing_gateways = set()
        self.dismissed = threading.Event()

    def call(self, number, send):
        """Tries the worker's own gateway and then the other, until one gives an answer."""
        for turn in itertools.count(number):
            gateway = self.gateways[turn % 2]
            try:
                if (reply := send(gateway.client(WORKERS[number]))).status != 503:
                    return gateway, reply
            except (OSError, HTTPException):
                pass
            assert not self.dismissed.wait(0.01), "no gateway answered"

    def work(self, number):
        for life in itertools.count():
            if not self.live(number, f"life-{life}"):
                return

    def live(self, number, instance):
        """Returns whether the worker died."""
        while not self.dismissed.is_set():
            _, reply = self.call(
                number, lambda client: client.records("tasks").claim_next(instance=instance, wait_seconds=1)
            )
            if reply.status == 204:
                continue
            if next(self.claims) in FATAL_CLAIMS:
                self.abandoned.append(reply.ok())
                return True
            self.finish(number, instance, reply.ok())
        return False

    def finish(self, number, instance, claim):
        def release(client):
            task = client.record(claim["record"]).keyed(claim["digest"])
            return task.release(done=True, instance=instance, expected_version=claim["version"])

        gateway, reply = self.call(number, release)
        # On a busy machine the lease may have passed to another worker.
        if reply.outcome not in ("HELD", "NOT_HOLDER"):
            assert reply.ok()["done"]
            self.finished.add(claim["record"])
            self.finishing_gateways.add(gateway)

    def wait_for(self, count, workers):
        """Returns once so many tasks are finished. It fails if a worker does, or if the work stalls."""
        while (before := len(self.finished)) < count:
            deadline = time.monotonic() + TIMEOUT
            while len(self.finished) == before:
                assert not [worker.result() for worker in workers if worker.done()]
                assert time.monotonic() < deadline, f"the work stalled after {before} tasks"
                time.sleep(0.02)


@pytest.mark.postgres
@pytest.mark.heavy
def test_eight_workers_finish_a_graph_in_order_while_some_are_killed(serve):
    rng = random.Random(1)
    graph = random_graph(rng)
    steady = serve(policy=POLICY)
    victim = serve(store=steady.store, policy=None, port=free_port())
    lead = steady.client()
    writes = [
        write("put", lead.record(name), field, value=value)
        for name, needs in graph.items()
        for field, value in (("after", needs), ("rank", rng.randrange(10)))
    ]
    for start in range(0, len(writes), 64):
        lead.transact(*writes[start : start + 64]).ok()

    crew = Crew([steady, victim])
    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(crew.work, number) for number in range(8)]
        try:
            crew.wait_for(FINISHED_BEFORE_THE_KILL, workers)
            victim.kill()
            victim.start()
            crew.wait_for(TASKS, workers)
        finally:
            crew.dismissed.set()
    assert [worker.result() for worker in workers] == [None] * 8
    assert crew.finishing_gateways == {steady, victim}

    chains = defaultdict(list)
    for row in sorted(lead.records("tasks").history(limit=1000), key=lambda row: row["seq"]):
        chains[row["record"]].append(row)
    assert {name: chain[0]["value"] for name, chain in chains.items()} == graph
    assert list(check_order(chains)) == []
    assert {sum(row.get("done", False) for row in chain) for chain in chains.values()} == {1}
    assert len(lead.records("tasks").ids(task="work", state="done", limit=1000)) == TASKS

    assert len(crew.abandoned) == len(FATAL_CLAIMS)
    for claim in crew.abandoned:
        following = next(row for row in chains[claim["record"]][claim["seq"] :] if row["outcome"] == "APPLIED")
        assert following["op"] == "takeover"
        assert following["at"] >= claim["lease_expires_at"]

    pages = victim.client().pages("/v1/verify")
    assert sum(page["rows"] for page in pages) >= sum(map(len, chains.values()))
