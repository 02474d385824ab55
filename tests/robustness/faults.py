"""Decides what happens to which gateway, and does it."""

import random
import time

from .cluster import Gateway
from .history import Fault, History
from .relay import MOMENTS
from .waiting import wait_until

# The work between two faults is counted in requests, so that a busy machine tests no less than an idle one.
REQUESTS_BETWEEN_FAULTS = (10, 80)
# Past a lease, and past the time for which PostgreSQL lets a frozen gateway keep its locks.
EMBEDDED_LONG_PAUSE_SECONDS, POSTGRES_LONG_PAUSE_SECONDS = 1.2, 5.5
ROUNDS_PER_LONG_PAUSE = 50


class Faults:
    def __init__(self, gateways: list[Gateway], history: History, rng: random.Random) -> None:
        self.rounds = 0
        self._gateways = gateways
        self._history = history
        self._rng = rng

    def run_round(self) -> None:
        """Kills and restarts one gateway, after a pause in some rounds and on PostgreSQL a cut."""
        if self.rounds % 3 == 0:
            gateway = self._next_victim()
            self._record("pause", gateway)
            gateway.pause(self._rng.uniform(0.02, 0.3))
        if self.rounds % ROUNDS_PER_LONG_PAUSE == ROUNDS_PER_LONG_PAUSE // 2:
            gateway = self._next_victim()
            self._record("pause", gateway)
            is_embedded = self._history.store == "embedded"
            gateway.pause(EMBEDDED_LONG_PAUSE_SECONDS if is_embedded else POSTGRES_LONG_PAUSE_SECONDS)
        if self._history.store == "postgres":
            gateway = self._next_victim()
            if gateway.relay and gateway.relay.cut(MOMENTS[self.rounds % len(MOMENTS)]):
                self._record("cut", gateway)
        gateway = self._next_victim()
        self._record("kill", gateway)
        gateway.kill()
        gateway.start()
        self.rounds += 1

    def _next_victim(self) -> Gateway:
        """Lets the clients work first."""
        requests = self._history.requests
        enough = len(requests) + self._rng.randint(*REQUESTS_BETWEEN_FAULTS)

        def worked() -> bool:
            for gateway in self._gateways:
                gateway.require_alive()
            return len(requests) >= enough

        wait_until(worked, "the clients to get on")
        return self._rng.choice(self._gateways)

    def _record(self, kind: str, gateway: Gateway) -> None:
        self._history.faults.append(Fault(kind, gateway.number, time.monotonic()))
