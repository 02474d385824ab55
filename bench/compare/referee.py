"""Counts what went wrong in a history. It knows nothing of the system that made the history."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass

from .work import Task

# How many more decisions than the best safe peer kslate may waste.
WASTE_MARGIN_PERCENT = 10


@dataclass(frozen=True)
class Planned:
    job: str
    plan: str


@dataclass(frozen=True)
class Decided:
    """An agent began to think about a task, having read this plan."""

    decision: str
    task: Task
    plan: str


@dataclass(frozen=True)
class Applied:
    """The decision's result was found in the store."""

    decision: str


@dataclass(frozen=True)
class Called:
    """An agent made one round trip to the store."""


Event = Planned | Decided | Applied | Called


@dataclass(frozen=True)
class Counts:
    stale_actions: int = 0
    lost_updates: int = 0
    done_twice: int = 0
    wasted_decisions: int = 0
    decisions: int = 0
    calls: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def is_safe(self) -> bool:
        return not (self.stale_actions or self.lost_updates or self.done_twice)


def judge(history: Iterable[Event], summaries: Mapping[str, str]) -> Counts:
    """`summaries` has each job's final summary, which should name each of its applied decisions, between spaces."""
    plans: dict[str, str] = {}
    decided: dict[str, Decided] = {}
    results: Counter[Task] = Counter()
    stale = lost = calls = 0
    for event in history:
        match event:
            case Planned(job, plan):
                plans[job] = plan
            case Decided(decision):
                decided[decision] = event
            case Applied(decision):
                task = decided[decision].task
                results[task] += 1
                stale += decided[decision].plan != plans[task.job]
                lost += decision not in summaries[task.job].split()
            case Called():
                calls += 1
    return Counts(
        stale_actions=stale,
        lost_updates=lost,
        done_twice=results.total() - len(results),
        wasted_decisions=len(decided) - results.total(),
        decisions=len(decided),
        calls=calls,
    )


def misses(kslate: Counts, peers: Mapping[str, Counts]) -> list[str]:
    """Says how kslate falls short of its goal. The list is empty if it does not."""
    found = [] if kslate.is_safe() else ["kslate allowed a stale action, a lost update or work done twice"]
    safe = {name: counts.wasted_decisions for name, counts in peers.items() if counts.is_safe()}
    if not safe:
        return [*found, "no peer was safe, so there is none to compare wasted decisions with"]
    best = min(safe, key=safe.__getitem__)
    if 100 * kslate.wasted_decisions > (100 + WASTE_MARGIN_PERCENT) * safe[best]:
        found.append(f"kslate wasted {kslate.wasted_decisions} decisions, and {best} only {safe[best]}")
    return found
