"""Prints what a run did and what the checks found."""

import statistics
from collections import Counter, defaultdict

from .coverage import KINDS, QUEUE_OUTCOMES, tally
from .history import REPLAYED, UNKNOWN, History, Violation
from .outages import acknowledged_writes, commits_in_doubt, lost_writes, outage_seconds

SHOWN_PER_CHECK = 3
SHOWN_CHARACTERS = 600


def print_summary(history: History) -> None:
    counts = tally(history)
    rows = sum(map(len, history.chains.values()))
    print(f"  faults: {counts['kill']} kills, {counts['pause']} pauses, {counts['cut']} cuts")
    print(
        f"  calls: {len(history.requests)} requests, {len(history.reads)} reads, {counts[UNKNOWN]} unknown outcomes, "
        f"{counts[REPLAYED]} replays, {counts['takeover']} takeovers"
    )
    print("  applied/refused:", ", ".join(f"{k} {counts[f'{k} applied']}/{counts[f'{k} refused']}" for k in KINDS))
    print("  queue:", ", ".join(f"{name} {counts[name]}" for name in QUEUE_OUTCOMES))
    print(f"  store: {rows} rows in {len(history.chains)} chains")
    print(f"  feed: {counts['feed event']} events, {counts['feed resumed']} resumptions")
    print(f"  tree: {counts['head']} heads of a log of {len(history.log)} rows")
    if history.failovers:
        _print_failovers(history)


def _print_failovers(history: History) -> None:
    kinds = Counter(f"by {failover.ending}" for failover in history.failovers)
    kinds.update(f"with replication {failover.replication}" for failover in history.failovers)
    print(f"  failovers: {len(history.failovers)} ({', '.join(f'{kinds[kind]} {kind}' for kind in sorted(kinds))})")
    print(
        f"  writes: {len(acknowledged_writes(history))} acknowledged, {len(lost_writes(history))} lost, "
        f"{len(commits_in_doubt(history))} unknown outcomes caused by a failover"
    )
    seconds = outage_seconds(history)
    print(
        "  from the kill to the next acknowledged write: "
        f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"
    )


def print_violations(violations: list[Violation]) -> None:
    by_check = defaultdict(list)
    for check, message in violations:
        by_check[check].append(message)
    for check, messages in by_check.items():
        for message in messages[:SHOWN_PER_CHECK]:
            print(f"  {check}: {message[:SHOWN_CHARACTERS]}")
        if len(messages) > SHOWN_PER_CHECK:
            print(f"  {check}: and {len(messages) - SHOWN_PER_CHECK} more")
