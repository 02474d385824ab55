"""Takes the tasks of a class, one after another."""

import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from ._backlog import Backlog
from ._claim import Claim, Lease, claiming
from ._decider import Decider
from ._errors import Conflict, Json, KslateError, ScopeDenied, Stopped, is_outage
from ._once import once

log = logging.getLogger("kslate")

# A waiting claim cannot be called off, so this is also how long a stop may take.
WAIT_SECONDS = 1
FIRST_REST_SECONDS = 0.1
LONGEST_REST_SECONDS = 60.0
# With `until_idle`, a record that was taken this often and left undone no longer counts as work.
TRIES_BEFORE_IDLE = 3
# How many records the claim after a rest chooses among.
MOST_PREFERRED = 100


@dataclass(frozen=True)
class Worker:
    decider: Decider
    cls: str
    task: str
    where: Json | None
    instance: str
    lease: Lease
    until_idle: bool
    stopped: Callable[[], bool]

    def work(self) -> int:
        """Returns how many records it finished."""
        finished = 0
        tries: Counter[str] = Counter()
        preferred: list[str] = []
        expects_work = False
        while not self.stopped():
            waits = not preferred and (expects_work or not self.until_idle)
            claim = self._claim_next(self._where_among(preferred), waits)
            if claim and self.stopped():
                claim.abandon()
                break
            outcome = self._settle(claim) if claim else None
            if outcome == "done":
                finished += 1
            elif self.until_idle and (claim or not preferred):
                tries.update([claim.record] if claim else [])
                if not self._has_work(tries, claim):
                    break
            expects_work = not claim and not preferred
            preferred = self._rest(claim) if claim and outcome == "undone" else []
        return finished

    @once
    def _backlog(self) -> Backlog:
        return Backlog(self.decider.client, self.decider.outline, self.cls, self.task, self.where)

    def _where_among(self, records: list[str]) -> Json | None:
        # A field named `id` hides the record's own.
        if not records or self.decider.outline.field("id"):
            return self.where
        return (self.where or {}) | {"id": {"in": [record.partition("/")[2] for record in records]}}

    def _claim_next(self, where: Json | None, waits: bool) -> Claim | None:
        # One key for a whole outage, so that a claim whose answer was lost is not left to run out.
        client, key = self.decider.client, uuid.uuid4().hex
        with claiming(client, self.cls, self.task, self.instance):
            while not self.stopped():
                try:
                    receipt = client.claim_next(
                        self.cls,
                        self.task,
                        where=where,
                        read=True,
                        wait_seconds=WAIT_SECONDS if waits else 0,
                        lease_seconds=self.lease.asked,
                        instance=self.instance,
                        idempotency_key=key,
                    )
                except KslateError as error:
                    if self.until_idle or not is_outage(error):
                        raise
                    log.warning("could not ask for work in %s: %s", self.cls, error)
                    time.sleep(WAIT_SECONDS)
                else:
                    return Claim(client, receipt, self.instance, self.lease) if receipt else None
        return None

    def _settle(self, claim: Claim) -> Literal["done", "postponed", "undone"]:
        try:
            release = self.decider.settle(claim.record, claim)[-1]
        except Stopped:
            raise
        except Conflict as conflict:
            log.warning("gave up %s: %s", claim.record, conflict)
        except Exception:
            log.exception("failed on %s, at attempt %d", claim.record, claim.attempts)
        else:
            if release.get("done"):
                return "done"
            if "available_at" in release:
                return "postponed"
        if claim.stop:
            raise claim.stop
        return "undone"

    def _has_work(self, tries: Counter[str], last: Claim | None) -> bool:
        given_up = {record for record, count in tries.items() if count >= TRIES_BEFORE_IDLE}
        try:
            return self._backlog.has_work(ignored=given_up)
        except ScopeDenied:
            return last is not None and last.record not in given_up

    def _rest(self, failed: Claim) -> list[str]:
        """Backs off from a record, holding nothing. Ends early with the records on offer that have fewer attempts."""
        end = time.monotonic() + min(FIRST_REST_SECONDS * 2.0 ** min(failed.attempts - 1, 16), LONGEST_REST_SECONDS)
        # It always pauses once, so that a broken agent does not race through the attempts of a whole queue.
        time.sleep(FIRST_REST_SECONDS)
        if self.decider.outline.longest_backoff_seconds(self.task):
            return []
        while not self.stopped():
            fresher = self._fresher_than(failed)
            if fresher or (left := end - time.monotonic()) <= 0:
                return fresher
            time.sleep(min(left, WAIT_SECONDS))
        return []

    def _fresher_than(self, failed: Claim) -> list[str]:
        others = ((record, task) for record, task in self._backlog.on_offer() if record != failed.record)
        fresher = (record for record, task in others if task["attempts"] < failed.attempts)
        try:
            return list(islice(fresher, MOST_PREFERRED))
        except Stopped:
            raise
        except KslateError:
            return []
