"""The decide loop for one record: read, decide, apply, and begin again if the decision was overtaken."""

import inspect
import logging
import math
import time
from collections.abc import Awaitable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Protocol

from ._bridge import Bridge
from ._claim import Claim
from ._client import Client
from ._client_reads import first_moved
from ._errors import (
    AlreadyAnswered,
    AlreadySpent,
    AuthorityInvalid,
    Conflict,
    Json,
    KslateError,
    NotHolder,
    Stale,
    StalePremise,
    Stopped,
)
from ._outline import Outline
from ._reading import Reading
from ._record import Record
from ._tracing import decision_span
from ._transaction import Transaction
from ._writes import Decision, Spend, Write, actions_of, has_actions, parts_of

log = logging.getLogger("kslate")


class Agent(Protocol):
    """Anything with a `decide` method, plain or async. It may be called more than once for a record."""

    def decide(self, record: Record, /) -> Decision | Awaitable[Decision]: ...


@dataclass(frozen=True)
class Decider:
    agent: Agent
    client: Client
    outline: Outline
    bridge: Bridge
    role: str | None
    max_decisions: int
    deadline_seconds: float | None

    def settle(self, record: str, claim: Claim | None = None) -> list[Json]:
        """Returns the receipts. A claim is released either way: after the writes and actions, or undone."""
        try:
            return self._decide_until_applied(record, claim)
        except BaseException as error:
            if claim:
                # An interruption, an exit or an operator's stop is no failure of the task.
                claim.abandon(error if isinstance(error, Exception) and not isinstance(error, Stopped) else None)
                if claim.stop and isinstance(error, Conflict):
                    raise claim.stop from error
            raise

    def _decide_until_applied(self, record: str, claim: Claim | None) -> list[Json]:
        deadline = time.monotonic() + (self.deadline_seconds or math.inf)
        decisions_left = self.max_decisions
        discarded: int | None = None
        snapshot = claim.snapshot if claim else None
        while True:
            reading = Reading(self.client, self.outline, record, self.role, discarded, snapshot)
            snapshot = None
            writes: list[Write] = []
            has_decided = False
            try:
                with decision_span(record):
                    writes, postpone_seconds = self._decide(reading, claim, deadline)
                    has_decided = True
                    if (outdated := reading.outdated_checkpoint(claim.field if claim else None)) is not None:
                        log.warning(
                            "deciding again on %s without its checkpoint, which is older than the record", record
                        )
                        discarded = outdated
                        continue
                    if reading.resumption.is_trusted():
                        reading.looked_at |= reading.inputs()
                    transaction = Transaction(writes, reading, self.outline, claim)
                    items = transaction.items()
                    # If the run dies in an action, the task must pass to someone who can find out how far it got.
                    if claim and not has_actions(writes):
                        items.append(transaction.release(claim, postpone_seconds))
                    if items and (moved := first_moved(transaction.unsent_premises, self.client)):
                        raise StalePremise(
                            f"{moved['record']}/{moved['field']} has moved since version {moved['version']}"
                        )
                    # The call has a new idempotency key, so a replayed receipt can only be that of its own retry.
                    receipts: list[Json] = self.client.transaction(items)["receipts"] if items else []
                break
            except (Conflict, AlreadySpent, AuthorityInvalid) as refusal:
                decisions_left -= 1
                # A refusal names only the first thing wrong, so ask about the claim before paying for a new decision.
                if (claim and not claim.renew()) or not _may_be_cured(refusal, writes, reading):
                    raise
                if not decisions_left:
                    # Being overtaken is no failure. What `decide` raised, or a second answer to a request, may recur.
                    if claim and has_decided and not isinstance(refusal, AlreadyAnswered):
                        claim.abandon()
                    raise
                log.info("deciding again on %s: %s", record, refusal)
        if has_actions(writes):
            self._act(writes, receipts, claim)
            if claim and postpone_seconds is not None:
                receipts.append(claim.postpone(postpone_seconds))
            elif claim:
                receipts.append(claim.finish(transaction.inputs_after(claim, receipts)))
        return receipts

    def _decide(self, reading: Reading, claim: Claim | None, deadline: float) -> tuple[list[Write], int | None]:
        if claim and reading.epoch != claim.epoch:
            claim.ended = True
            raise NotHolder(f"{claim.record} has expired since it was claimed")
        if claim and reading.fields.get(claim.field, claim.fence)["version"] != claim.fence["version"]:
            claim.ended = True
            raise NotHolder(f"{claim.field} of {claim.record} was lost before the record was read")
        self._check_time(reading, deadline)
        with reading.watched(), claim.kept(deadline, lambda: self.bridge.interrupted) if claim else nullcontext():
            try:
                with reading.client_reads.recording():
                    decision = self.agent.decide(Record(reading, claim, deadline))
                    if inspect.isawaitable(decision):
                        # Fetching the checkpoint on first use would block the event loop.
                        reading.resumption.load()
                        decision = self.bridge.wait_for(decision, deadline)
                    writes, postpone_seconds = parts_of(decision)
            except Exception:
                self._check_time(reading, deadline)
                raise
        self._check_time(reading, deadline)
        if postpone_seconds is not None and not claim:
            raise ValueError("Postpone needs a claim_field")
        if not writes and not claim and reading.has_moved(reading.looked_at):
            # It may have given up because it was cancelled, and there is no write for the gateway to refuse.
            raise StalePremise(f"{reading.record} changed while the agent was deciding")
        return writes, postpone_seconds

    def _check_time(self, reading: Reading, deadline: float) -> None:
        self.bridge.check()
        if time.monotonic() >= deadline:
            raise TimeoutError(f"no decision on {reading.record} within {self.deadline_seconds} seconds")

    def _act(self, writes: list[Write], receipts: list[Json], claim: Claim | None) -> None:
        """The grants are used up by now, so neither the deadline nor a cancellation stops their actions."""
        with claim.kept(math.inf, lambda: False) if claim else nullcontext():
            for action in actions_of(writes, receipts):
                if inspect.isawaitable(result := action()):
                    self.bridge.see_through(result)


def _may_be_cured(refusal: KslateError, writes: list[Write], reading: Reading) -> bool:
    """Whether a new read could lead the agent to another decision."""
    index = refusal.body.get("index", len(writes))
    spends = index < len(writes) and isinstance(writes[index], Spend)
    # A spend also has the premises of its grant, which no new decision can bring up to date.
    if not isinstance(refusal, Conflict) or (spends and isinstance(refusal, StalePremise)):
        return reading.is_overtaken()
    return not _was_blind(refusal, reading)


def _was_blind(conflict: Conflict, reading: Reading) -> bool:
    """Whether the agent tried to replace a value that it may not read, and so will not see next time either."""
    field = conflict.body.get("field")
    return isinstance(conflict, Stale) and field is not None and field not in reading.fields
