"""Pairs the stored rows with the calls that made them, and reports what is left over on either side."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from .history import ABORTED, APPLIED, NOT_MADE, REFUSALS, REPLAYED, Attempt, History, Json, Request, Violation

RECEIPT_MEMBERS = ("record", "field", "epoch", "seq", "digest", "version", "record_version")
SENT_MEMBERS = ("record", "field", "value", "expected_version", "instance")


@dataclass(eq=False)
class Step:
    """One execution of a request: a row for each of its writes, made at some moment from `called` to `returned`."""

    request: Request
    rows: list[Json]
    called: float = -math.inf
    returned: float = math.inf
    # The answer, if this is a refusal and certainly the one that the client was told of.
    refusal: Json | None = None

    @property
    def deciding_index(self) -> int:
        """The refused write, or else the first."""
        return next((index for index, row in enumerate(self.rows) if row["outcome"] != ABORTED), 0)

    @property
    def outcome(self) -> str:
        return str(self.rows[self.deciding_index]["outcome"])

    def __str__(self) -> str:
        places = ", ".join(f"{row['record']}#{row['seq']}" for row in self.rows)
        return f"{self.request.kind} {self.request.name} ({self.outcome} at {places})"


def find_steps(history: History) -> tuple[list[Step], list[Violation]]:
    writes = {write["evidence"]: (request, write) for request in history.requests for write in request.writes}
    executions: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    violations = []
    for row in (row for chain in history.chains.values() for row in chain):
        request, write = writes.get(row.get("evidence"), (None, {}))
        if request and row["author"] == request.identity and _stores(row, write):
            executions[request.name][row.get("txn") or row["digest"]].append(row)
        else:
            violations.append(Violation("exactly-once", f"no client sent {row['record']}#{row['seq']}"))

    steps = []
    for request in history.requests:
        found = [Step(request, sorted(rows, key=_index_of)) for rows in executions[request.name].values()]
        violations += [Violation("atomicity", f"{step} is stored in part") for step in found if not _is_whole(step)]
        found = sorted(filter(_is_whole, found), key=lambda step: step.rows[0]["seq"])
        violations += _account_for(request, found)
        steps += found
    return steps, violations


def _stores(row: Json, write: Json) -> bool:
    """A failed attempt's error is stored as the row's value."""
    sent = {"value": write.get("error")} | write
    return all(row.get(member) == sent.get(member) for member in SENT_MEMBERS)


def _index_of(row: Json) -> int:
    return int(row["evidence"].rpartition("/")[2])


def _is_whole(step: Step) -> bool:
    count = len(step.request.writes)
    outcomes = [row["outcome"] for row in step.rows]
    all_or_none = outcomes.count(APPLIED) == count or (APPLIED not in outcomes and outcomes.count(ABORTED) == count - 1)
    return all_or_none and list(map(_index_of, step.rows)) == list(range(count))


def _account_for(request: Request, steps: list[Step]) -> Iterator[Violation]:
    """Checks the request's steps against its attempts, and narrows their times to what the answers prove."""
    effective = [attempt for attempt in request.attempts if attempt.outcome not in NOT_MADE | {REPLAYED}]
    outcomes = [attempt.outcome for attempt in request.attempts]
    if len(steps) > len(effective):
        yield Violation("exactly-once", f"{steps[-1]} ran {len(steps)} times, but its answers were {outcomes}")
    if outcomes.count(APPLIED) > 1 or any(step.outcome == APPLIED for step in steps[:-1]):
        yield Violation("exactly-once", f"{request.name} ran again after it was applied under its key")
    for step in steps:
        step.called = (effective or request.attempts)[0].called
    for attempt in request.attempts:
        told = [step for step in steps if _tells_of(attempt, step)]
        if told:
            # A lost attempt may have been refused alike. The answered one is then between the first and the last.
            told[0].returned = min(told[0].returned, attempt.returned)
            if attempt.outcome != REPLAYED:
                told[-1].called = attempt.called
            if attempt.outcome in REFUSALS and len(told) == 1:
                told[0].refusal = attempt.answer
        elif attempt.receipts or attempt.outcome in REFUSALS:
            yield Violation("durability", f"{request.kind} {request.name} has no rows for its answer {attempt.answer}")


def _tells_of(attempt: Attempt, step: Step) -> bool:
    if not attempt.receipts:
        return (attempt.outcome, attempt.answer.get("index", 0)) == (step.outcome, step.deciding_index)
    claimed, stored = (
        [[item.get(member) for member in RECEIPT_MEMBERS] for item in items] for items in (attempt.receipts, step.rows)
    )
    return step.outcome == APPLIED and claimed == stored
