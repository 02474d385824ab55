"""Decides how each primary dies, and fails over to its standby."""

import random
import time

from .cluster import Gateway
from .faults import Faults
from .history import APPLIED, Failover, History
from .replication import Pair
from .waiting import wait_until

# Taken in turn, in an order that the seed decides. Six failovers meet every combination.
ENDINGS = ("SIGKILL", "immediate stop")
REPLICATION_STATES = ("running", "cut", "paused")
# For how much longer replication stays cut or paused once a write waits for it.
STALL_SECONDS = (0.02, 0.2)
WRITES_BETWEEN_FAILOVERS = (20, 60)
FAILOVERS_PER_GATEWAY_ROUND = 5


class Failovers:
    def __init__(self, pair: Pair, wanted: int, gateways: list[Gateway], history: History, rng: random.Random) -> None:
        self.rounds = 0
        self._pair = pair
        self._wanted = wanted
        self._gateways = gateways
        self._history = history
        self._rng = rng
        self._gateway_faults = Faults(gateways, history, rng)
        self._endings = rng.sample(ENDINGS, len(ENDINGS))
        self._states = rng.sample(REPLICATION_STATES, len(REPLICATION_STATES)) if pair.synchronous else ["cut"]

    def run_round(self) -> None:
        """Fails over, after a round of the gateways' faults now and then. Past the wanted number, only those remain."""
        is_due = self.rounds < self._wanted
        if not is_due or self.rounds % FAILOVERS_PER_GATEWAY_ROUND == 0:
            self._gateway_faults.run_round()
        if is_due:
            self._fail_over()
        self.rounds += 1

    def _fail_over(self) -> None:
        ending = self._endings[self.rounds % len(self._endings)]
        replication = self._states[self.rounds % len(self._states)]
        if replication != "running":
            self._stall(replication)
        killed = time.monotonic()
        if ending == "SIGKILL":
            self._pair.primary.kill()
        else:
            self._pair.primary.stop("immediate")
        self._history.failovers.append(Failover(ending, replication, killed, time.monotonic()))
        self._pair.promote()
        self._pair.rebuild_standby()
        self._await_writes()

    def _stall(self, replication: str) -> None:
        """Returns once the primary has commits that the standby has not confirmed."""
        if replication == "cut":
            self._pair.cut_replication()
        else:
            self._pair.pause_replication()
        if self._pair.synchronous:
            wait_until(self._pair.has_waiting_batch, "a write to wait for the standby")
            time.sleep(self._rng.uniform(*STALL_SECONDS))
        else:
            self._await_writes()

    def _await_writes(self) -> None:
        """Returns once enough new requests have been acknowledged, or a client has stopped."""
        requests = self._history.requests
        first, enough = len(requests), self._rng.randint(*WRITES_BETWEEN_FAILOVERS)

        def worked() -> bool:
            for gateway in self._gateways:
                gateway.require_alive()
            applied = sum(attempt.outcome == APPLIED for request in requests[first:] for attempt in request.attempts)
            return applied >= enough or bool(self._history.incidents)

        wait_until(worked, "writes to be acknowledged")
