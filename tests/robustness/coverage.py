"""Counts what happened in a run, so that one which tested too little cannot pass."""

from collections import Counter
from collections.abc import Iterator

from .history import APPLIED, REFUSALS, REPLAYED, UNKNOWN, History, Violation

KINDS = ("put", "append", "claim", "renew", "release", "fenced", "grant", "spend", "revoke", "transaction")
REQUIRED = (
    *(f"{kind} {result}" for kind in KINDS for result in ("applied", "refused")),
    *sorted(REFUSALS),
    UNKNOWN,
    REPLAYED,
    "takeover",
    "read",
    "feed event",
    "feed resumed",
    "kill",
    "pause",
)


def tally(history: History) -> Counter[str]:
    counts = Counter(fault.kind for fault in history.faults)
    for request in history.requests:
        for attempt in request.attempts:
            counts[attempt.outcome] += 1
            counts[f"{request.kind} applied"] += attempt.outcome == APPLIED
            counts[f"{request.kind} refused"] += attempt.outcome in REFUSALS
            counts["takeover"] += attempt.outcome == APPLIED and attempt.answer.get("op") == "takeover"
    counts["read"] = sum(read.attempt.status == 200 for read in history.reads)
    counts["feed event"] = sum(len(watch.events) for watch in history.watches)
    counts["feed resumed"] = sum(watch.resumptions for watch in history.watches)
    return counts


def check_coverage(history: History) -> Iterator[Violation]:
    counts = tally(history)
    for name in REQUIRED + (("cut",) if history.store == "postgres" else ()):
        if not counts[name]:
            yield Violation("coverage", f"the run had no '{name}'")
