"""Counts what happened in a run, so that one which tested too little cannot pass."""

import math
from collections import Counter
from collections.abc import Iterator

from .cluster import ASYNCHRONOUS, POOL, SYNCHRONOUS
from .history import (
    APPLIED,
    CONTROLS,
    REFUSALS,
    REPLAYED,
    TAKINGS,
    UNKNOWN,
    Attempt,
    History,
    Json,
    Violation,
    needs_among,
)
from .outages import commits_in_doubt, outage_seconds

KINDS = ("put", "append", "claim", "renew", "release", "fenced", "grant", "spend", "revoke", "transaction", *CONTROLS)
QUEUE_OUTCOMES = (
    "claim on needs",
    "finish on needs",
    "finish undone by a need",
    "backoff",
    "postponement",
    "claim blocked",
    "claim delayed",
    "claim cancelled",
)
REQUIRED = (
    *(f"{kind} {result}" for kind in KINDS for result in ("applied", "refused")),
    *sorted(REFUSALS),
    UNKNOWN,
    REPLAYED,
    *QUEUE_OUTCOMES,
    "takeover",
    "spend by a role",
    "read",
    "head",
    "feed event",
    "feed resumed",
    "kill",
    "pause",
)
REQUIRED_BY_STORE = {"postgres": ("cut",), SYNCHRONOUS: ("failover", "commit in doubt"), ASYNCHRONOUS: ("failover",)}


def tally(history: History) -> Counter[str]:
    counts = Counter(fault.kind for fault in history.faults)
    for request in history.requests:
        for attempt in request.attempts:
            counts[attempt.outcome] += 1
            counts[f"{request.kind} applied"] += attempt.outcome == APPLIED
            counts[f"{request.kind} refused"] += attempt.outcome in REFUSALS
            if not request.is_transaction:
                counts.update(_details(request.writes[0], attempt))
    counts["read"] = sum(read.attempt.status == 200 for read in history.reads)
    counts["head"] = sum(head.status == 200 for head in history.heads)
    counts["feed event"] = sum(len(watch.events) for watch in history.watches)
    counts["feed resumed"] = sum(watch.resumptions for watch in history.watches)
    counts["failover"] = len(history.failovers)
    counts["commit in doubt"] = len(commits_in_doubt(history))
    return counts


def _details(write: Json, attempt: Attempt) -> list[str]:
    """What the answer to a single write shows besides its outcome."""
    answer = attempt.answer
    if attempt.outcome != APPLIED:
        return [f"claim {answer.get('reason')}"] if attempt.outcome == "BLOCKED" else []
    shown = {
        "takeover": answer.get("op") == "takeover",
        "claim on needs": answer.get("op") in TAKINGS and needs_among(answer),
        "finish on needs": answer.get("done") and needs_among(answer),
        "finish undone by a need": answer.get("unseen"),
        "postponement" if "postpone_seconds" in write else "backoff": answer.get("available_at"),
        "spend by a role": write["op"] == "spend" and answer.get("to") == POOL,
    }
    return [name for name, found in shown.items() if found]


def check_coverage(history: History) -> Iterator[Violation]:
    counts = tally(history)
    for name in REQUIRED + REQUIRED_BY_STORE.get(history.store, ()):
        if not counts[name]:
            yield Violation("coverage", f"the run had no '{name}'")
    for number, seconds in enumerate(outage_seconds(history), 1):
        if math.isinf(seconds):
            yield Violation("coverage", f"the primary of failover {number} acknowledged no write")
