"""One run: starts the gateways and clients, causes the faults, and collects the history."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from .caller import Caller
from .cluster import EMBEDDED_FOLDER, IDENTITIES, POOL_IDENTITIES, Cluster, new_cluster
from .coverage import check_coverage
from .failovers import Failovers
from .faults import Faults
from .history import History, Request, Watch
from .replication import Pair
from .stored_log import embedded_log, postgres_log
from .waiting import BrokenError, wait_until
from .watcher import Watcher
from .workload import LASTING_RECORD, Client, Operator

# Two to an identity, which can thus race for the same grant.
CLIENTS = 2 * len(IDENTITIES)
# A run that lacks some outcome after its rounds goes on for at most this many more kills.
EXTRA_KILLS = 100
# Each client's rest between two requests in a run of failovers, which would otherwise fill its outages with calls.
FAILOVER_REST_SECONDS = 0.02
HEAD_REST_SECONDS = 0.03
# No run may lose a commit, so no gateway may log that it took the store for a restored one.
RESTORE_EVENTS = ("store_put_back", "store_restored")


def record(kslate: Path, store: str, seed: int, rounds: int, folder: Path) -> History:
    """A round is the kill of a gateway, or a failover if the store has a standby."""
    history = History(seed, store)
    with new_cluster(kslate, store, folder) as cluster:
        try:
            _Run(cluster, history).run(rounds)
            cluster.stop()
            history.log = postgres_log(cluster.postgres) if cluster.postgres else embedded_log(folder / EMBEDDED_FOLDER)
        except BrokenError as error:
            history.incidents.append(str(error))
    for gateway in cluster.gateways:
        for event in filter(gateway.has_logged, RESTORE_EVENTS):
            history.incidents.append(f"gateway {gateway.number} logged {event}")
    return history


class _Run:
    def __init__(self, cluster: Cluster, history: History) -> None:
        self._cluster = cluster
        self._history = history

    def run(self, rounds: int) -> None:
        faults = self._faults(rounds)
        watchers = [
            self._watcher(Watch("the watcher of the class"), "start"),
            self._watcher(Watch("the watcher of one record", LASTING_RECORD), "start"),
            self._watcher(Watch("the watcher that joined late"), None),
        ]
        self._cluster.restart()
        with ExitStack() as watching:
            watching.enter_context(self._repeating(watcher.act for watcher in watchers[:-1]))
            auditor = watching.enter_context(closing(self._caller("auditor", IDENTITIES[-1])))
            watching.enter_context(self._repeating([auditor.take_head], HEAD_REST_SECONDS))
            with self._clients():
                faults.run_round()
                watching.enter_context(self._repeating([watchers[-1].act]))
                while faults.rounds < rounds + EXTRA_KILLS and not self._history.incidents:
                    if faults.rounds >= rounds and not any(check_coverage(self._history)):
                        break
                    faults.run_round()
            wait_until(lambda: watchers[-1].watch.since, "the late watcher's stream to open")
            self._cluster.restart()
            self._collect_chains()
            wait_until(
                lambda: self._history.incidents or all(map(self._has_caught_up, watchers)), "the watchers to catch up"
            )

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self._history.seed} {purpose}")

    def _faults(self, rounds: int) -> Faults | Failovers:
        if isinstance(pair := self._cluster.database, Pair):
            return Failovers(pair, rounds, self._cluster.gateways, self._history, self._rng("faults"))
        return Faults(self._cluster.gateways, self._history, self._rng("faults"))

    def _caller(self, name: str, identity: str) -> Caller:
        return Caller(identity, self._cluster.gateways, self._history, self._rng(f"gateways of {name}"))

    def _watcher(self, watch: Watch, cursor: str | None) -> Watcher:
        self._history.watches.append(watch)
        return Watcher(watch, cursor, self._cluster.gateways, self._rng(watch.name))

    @contextmanager
    def _clients(self) -> Iterator[None]:
        started = time.monotonic()
        with ExitStack() as stack:
            clients = []
            for number in range(CLIENTS):
                name = f"c{number}"
                caller = stack.enter_context(closing(self._caller(name, IDENTITIES[number % len(IDENTITIES)])))
                clients.append(Client(name, caller, self._rng(name), started))
            caller = stack.enter_context(closing(self._caller("operator", POOL_IDENTITIES[0])))
            clients.append(Operator("operator", caller, self._rng("operator"), started))
            rest_seconds = FAILOVER_REST_SECONDS if isinstance(self._cluster.database, Pair) else 0
            with self._repeating((client.act for client in clients), rest_seconds):
                yield

    @contextmanager
    def _repeating(self, actions: Iterable[Callable[[], None]], rest_seconds: float = 0) -> Iterator[None]:
        """Repeats each action in a thread of its own until the block ends."""
        done = threading.Event()

        def repeat(action: Callable[[], None]) -> None:
            try:
                while not done.wait(rest_seconds):
                    action()
            except Exception as error:
                self._history.incidents.append(f"a client stopped: {error!r}")

        threads = [threading.Thread(target=repeat, args=(action,), daemon=True) for action in actions]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
        # Not after a failure, when they may be waiting for a gateway that will not come back.
        for thread in threads:
            thread.join()

    def _collect_chains(self) -> None:
        """Reads each record as it was recovered, and ends its chain with a row that every watcher must get.

        A last head then covers the whole log.
        """
        records = {write["record"] for request in self._history.requests for write in request.writes}
        with closing(self._caller("closer", IDENTITIES[0])) as caller:
            for number, name in enumerate(sorted(records)):
                caller.read(name)
                write = {"op": "append", "record": name, "field": "log", "value": "end", "evidence": f"end-{number}/0"}
                caller.write(Request(f"end-{number}", "closing append", caller.identity, [write]), keyed=True)
                export = caller.export(name)
                self._history.chains[name] = export.answer.get("rows", [])
                if export.status != 200:
                    self._history.incidents.append(f"the export of {name} failed: {export.answer or 'it broke off'}")
            caller.take_head()

    def _has_caught_up(self, watcher: Watcher) -> bool:
        chains = self._history.chains
        records = [watcher.watch.record] if watcher.watch.record else list(chains)
        return all(watcher.reached.get(name, 0) >= len(chains[name]) for name in records)
