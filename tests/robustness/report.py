"""Prints what a run did and what the checks found."""

from collections import defaultdict

from .coverage import KINDS, QUEUE_OUTCOMES, tally
from .history import REPLAYED, UNKNOWN, History, Violation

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


def print_violations(violations: list[Violation]) -> None:
    by_check = defaultdict(list)
    for check, message in violations:
        by_check[check].append(message)
    for check, messages in by_check.items():
        for message in messages[:SHOWN_PER_CHECK]:
            print(f"  {check}: {message[:SHOWN_CHARACTERS]}")
        if len(messages) > SHOWN_PER_CHECK:
            print(f"  {check}: and {len(messages) - SHOWN_PER_CHECK} more")
