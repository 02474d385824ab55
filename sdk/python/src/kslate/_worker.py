"""Takes the tasks of a class, one after another."""

import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ._claim import Claim, claiming
from ._decider import Decider
from ._errors import Conflict, Json, KslateError, OutcomeUnknown, Overloaded, TlsError, Unavailable

log = logging.getLogger("kslate")

# A waiting claim cannot be called off, so this is also how long a stop may take.
WAIT_SECONDS = 1
FIRST_REST_SECONDS = 0.1
LONGEST_REST_SECONDS = 60.0
# With `until_idle`, a record that has failed this often no longer counts as work.
FAILURES_BEFORE_IDLE = 3


@dataclass(frozen=True)
class Worker:
    decider: Decider
    cls: str
    task: str
    where: Json | None
    instance: str
    lease_seconds: int
    until_idle: bool
    stopped: Callable[[], bool]

    def work(self) -> int:
        """Returns how many records it finished."""
        finished = 0
        failures: Counter[str] = Counter()
        while not self.stopped():
            claim = self._claim_next()
            if claim is None:
                if self.until_idle:
                    break
            elif self._finish(claim):
                finished += 1
            else:
                if self.until_idle:
                    failures[claim.record] += 1
                    if all(failures[record] >= FAILURES_BEFORE_IDLE for record, _ in self._on_offer(claim)):
                        break
                self._rest(claim)
        return finished

    def _claim_next(self) -> Claim | None:
        # One key for a whole outage, so that a claim whose answer was lost is not left to run out.
        client, key = self.decider.client, uuid.uuid4().hex
        with claiming(client, self.cls, self.task, self.instance):
            while not self.stopped():
                try:
                    receipt = client.claim_next(
                        self.cls,
                        self.task,
                        where=self.where,
                        wait_seconds=0 if self.until_idle else WAIT_SECONDS,
                        lease_seconds=self.lease_seconds,
                        instance=self.instance,
                        idempotency_key=key,
                    )
                except KslateError as error:
                    if self.until_idle or not _is_outage(error):
                        raise
                    log.warning("could not ask for work in %s: %s", self.cls, error)
                    time.sleep(WAIT_SECONDS)
                else:
                    return Claim(client, receipt, self.instance, self.lease_seconds) if receipt else None
        return None

    def _finish(self, claim: Claim) -> bool:
        try:
            return bool(self.decider.settle(claim.record, claim)[-1]["done"])
        except Conflict as conflict:
            log.warning("gave up %s: %s", claim.record, conflict)
        except Exception:
            log.exception("failed on %s, at attempt %d", claim.record, claim.attempts)
        return False

    def _rest(self, failed: Claim) -> None:
        """Backs off from a failed record, holding nothing, unless a record with fewer attempts comes on offer."""
        end = time.monotonic() + min(FIRST_REST_SECONDS * 2.0 ** min(failed.attempts - 1, 16), LONGEST_REST_SECONDS)
        # Even then it pauses once, so that a broken agent does not race through the attempts of a whole queue.
        time.sleep(FIRST_REST_SECONDS)
        while not self.stopped() and (left := end - time.monotonic()) > 0:
            if any(attempts < failed.attempts for _, attempts in self._on_offer(failed)):
                return
            time.sleep(min(left, WAIT_SECONDS))

    def _on_offer(self, failed: Claim) -> Iterator[tuple[str, int]]:
        """Records and their attempts. If they cannot be listed, just the one that is known."""
        try:
            for state in ("free", "lapsed"):
                for item in self.decider.client.list_records(self.cls, where=self.where, task=self.task, state=state):
                    yield item["record"], item["fields"][self.task]["attempts"]
        except KslateError:
            yield failed.record, failed.attempts


def _is_outage(error: KslateError) -> bool:
    """An error with no body is not the gateway's: some proxies answer 404 while they have no backend."""
    if isinstance(error, TlsError):
        return False
    return isinstance(error, Unavailable | Overloaded | OutcomeUnknown) or not error.body
