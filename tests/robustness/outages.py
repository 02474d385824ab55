"""Measures what the failovers of a run cost its clients."""

import math
from collections.abc import Iterator

from .history import APPLIED, UNKNOWN, Attempt, History, Request


def _attempts(history: History) -> Iterator[Attempt]:
    return (attempt for request in history.requests for attempt in request.attempts)


def acknowledged_writes(history: History) -> list[Request]:
    """The requests that got a receipt. A transaction counts once."""
    return [request for request in history.requests if any(attempt.receipts for attempt in request.attempts)]


def lost_writes(history: History) -> list[Request]:
    """The requests that got a receipt whose row the store lacks."""
    stored = {row["digest"] for chain in history.chains.values() for row in chain}
    return [
        request
        for request in history.requests
        if any(receipt["digest"] not in stored for attempt in request.attempts for receipt in attempt.receipts)
    ]


def commits_in_doubt(history: History) -> list[Attempt]:
    """The attempts that a gateway itself answered with OUTCOME_UNKNOWN, and that were open when a primary died."""
    return [
        attempt
        for attempt in _attempts(history)
        if attempt.status and attempt.outcome == UNKNOWN
        if any(attempt.called < failover.dead and failover.killed < attempt.returned for failover in history.failovers)
    ]


def outage_seconds(history: History) -> list[float]:
    """For each failover, the time from the kill until the next primary acknowledged a write; infinite if it never did.

    Only attempts that began after the old primary's death count, since its own last answers can arrive after that.
    """
    applied = [attempt for attempt in _attempts(history) if attempt.outcome == APPLIED]
    ends = [*(failover.killed for failover in history.failovers[1:]), math.inf]
    seconds = []
    for failover, end in zip(history.failovers, ends, strict=False):
        answered = (
            attempt.returned for attempt in applied if failover.dead < attempt.called and attempt.returned < end
        )
        seconds.append(min(answered, default=math.inf) - failover.killed)
    return seconds
