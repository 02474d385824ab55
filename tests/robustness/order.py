"""Checks from the stored rows alone that no task was claimed out of turn.

It compares the times of rows on different records, so all gateways must share one clock.
"""

import bisect
from collections.abc import Iterator

from .history import APPLIED, TAKINGS, Json, Violation, needs_among


class _Tasks:
    """Each record's task as it stood at any moment."""

    def __init__(self, chains: dict[str, list[Json]]) -> None:
        self._rows = {
            record: [row for row in chain if (row["field"], row["outcome"]) == ("work", APPLIED)]
            for record, chain in chains.items()
        }

    def done_before(self, needs: list[str], row: Json) -> dict[str, int]:
        """The versions of those needs that were done just before the row, or before its transaction."""
        done = {}
        for need in needs:
            rows = self._rows.get(need, [])
            count = bisect.bisect_left(rows, row["at"], key=lambda other: other["at"])
            while count and "txn" in row and rows[count - 1].get("txn") == row["txn"]:
                count -= 1
            if count and rows[count - 1].get("done"):
                done[need] = rows[count - 1]["version"]
        return done


def check_order(chains: dict[str, list[Json]]) -> Iterator[Violation]:
    """For chains whose task is `work`, with its needs in `after`."""
    tasks = _Tasks(chains)
    for record, chain in chains.items():
        needs: list[str] = []
        previous: Json = {}
        for row in chain:
            if row["field"] == "work":
                for problem in _problems(row, previous, needs, tasks.done_before(needs, row)):
                    yield Violation("order", f"{record}#{row['seq']} {problem}")
            if row["outcome"] != APPLIED:
                continue
            if row["field"] == "after":
                needs = row["value"]
            elif row["field"] == "work" and row["op"] != "renew":
                previous = row


def _problems(row: Json, previous: Json, needs: list[str], done: dict[str, int]) -> Iterator[str]:
    """`previous` is the row of the task's last version."""
    unmet = [need for need in needs if need not in done]
    if row["outcome"] != APPLIED:
        # A transaction may have been blocked by needs that it wrote itself, and that were taken back with it.
        if row.get("reason") == "blocked" and not unmet and "txn" not in row:
            yield "was blocked although its needs were done"
        return
    if row["op"] in TAKINGS:
        if previous.get("op") == "cancel":
            yield "claimed a cancelled task"
        if row["at"] < previous.get("retry_at", ""):
            yield f"claimed the task before {previous['retry_at']}"
    if row["op"] in TAKINGS or row.get("done"):
        if unmet:
            yield f"was applied while {unmet} were not done"
        elif needs_among(row) != done:
            yield f"rests on {needs_among(row)}, but its needs were done at {done}"
    if row.get("done") and not done.items() <= needs_among(previous).items():
        yield f"finished on {done}, but its claim had seen {needs_among(previous)}"
