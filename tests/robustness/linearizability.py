"""Replays a history through the model in the witness order, and compares every outcome."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from .history import APPLIED, Json, Read, Violation
from .model import Model, Stamp
from .steps import Step
from .witness import NoOrderError, describe, witness_order


def check_linearizability(steps: list[Step], reads: list[Read]) -> Iterator[Violation]:
    """Stops at the first difference, since the model's state means nothing after it."""
    try:
        order = witness_order(steps, [read for read in reads if read.attempt.status in (200, 404)])
    except NoOrderError as error:
        yield Violation("linearizability", str(error))
        return
    model = Model()
    for item in order:
        if found := list(_replay(model, item)):
            yield Violation("linearizability", f"{describe(item)}: {'; '.join(found)}")
            return


def _replay(model: Model, item: Step | Read) -> Iterator[str]:
    if isinstance(item, Read):
        yield from _differences("answer", model.read(item.record), item.attempt.answer)
        return
    stamps = [Stamp(datetime.fromisoformat(row["at"]), row["digest"], _was_blocked(row)) for row in item.rows]
    verdict = model.write(item.request.identity, item.request.writes, stamps)
    yield from _differences("rows", verdict.rows, item.rows)
    if item.refusal and verdict.refusal:
        yield from _differences("answer", verdict.refusal, item.refusal)


def _was_blocked(row: Json) -> bool | None:
    return None if row["outcome"] == APPLIED else row.get("reason") == "blocked"


def _differences(path: str, expected: Any, actual: Any) -> Iterator[str]:
    """An object may have more members than the model predicts."""
    if expected == actual:
        return
    if isinstance(expected, dict) and isinstance(actual, dict):
        for name, member in expected.items():
            yield from _differences(f"{path}.{name}", member, actual.get(name))
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _differences(f"{path}[{index}]", *pair)
    else:
        yield f"{path} is {actual!r}, but the model has {expected!r}"
