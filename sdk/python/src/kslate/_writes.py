"""What `decide` returns."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial

from ._errors import Json
from ._session import given


@dataclass(frozen=True)
class _Write:
    field: str
    _: KW_ONLY
    evidence: str | None = None
    invocation: Json | None = None
    cites: list[Json] | None = None
    basis: list[Json] | None = None

    def members(self) -> Json:
        """What the agent chose of a transaction's item."""
        return given(field=self.field, evidence=self.evidence, invocation=self.invocation, cites=self.cites)


@dataclass(frozen=True)
class _Setting(_Write):
    value: object
    _: KW_ONLY
    answers: int | None = None

    def members(self) -> Json:
        return super().members() | given(answers=self.answers) | {"value": self.value}


class Put(_Setting):
    """Sets a versioned or soft field of the record."""

    def members(self) -> Json:
        return super().members() | {"op": "put"}


class Append(_Setting):
    """Adds an entry to an append field of the record."""

    def members(self) -> Json:
        return super().members() | {"op": "append"}


@dataclass(frozen=True, kw_only=True)
class Grant(_Setting):
    """Allows `to`, an identity or `role:NAME`, the action `value`, once.

    It lapses if a field that `decide` looked at changes.
    """

    to: str
    expires_seconds: int

    def members(self) -> Json:
        return super().members() | {"op": "grant", "to": self.to, "expires_seconds": self.expires_seconds}


class Revoke(_Write):
    """Withdraws a grant that is unspent."""

    def members(self) -> Json:
        return super().members() | {"op": "revoke"}


@dataclass(frozen=True)
class Spend(_Write):
    """Uses up the grant for the action `value`.

    `then`, plain or async, does the action. It is called once this run's own spend has committed, and never again. If
    it needs an argument, it is given the spend's receipt.
    """

    value: object
    then: Callable[[], object] | Callable[[Json], object] | None = None

    def __post_init__(self) -> None:
        # Found only at the call, this would waste the grant.
        if self.then is not None and not (_accepts(self.then) or _accepts(self.then, {})):
            raise TypeError(f"then must be a function of no arguments or of the receipt, not {self.then!r}")

    def members(self) -> Json:
        return super().members() | {"op": "spend", "value": self.value}


@dataclass(frozen=True)
class Postpone:
    """Leaves the claimed task undone, to be offered again after `seconds`, rounded up. It uses no attempt."""

    seconds: float

    def __post_init__(self) -> None:
        if not 0 <= self.seconds < math.inf:
            raise ValueError(f"cannot postpone by {self.seconds} seconds")


Write = Put | Append | Grant | Revoke | Spend
Decision = Write | Postpone | Iterable[Write | Postpone] | None


def parts_of(decision: Decision) -> tuple[list[Write], int | None]:
    """The writes, and the seconds by which the task is postponed, if it is."""
    if decision is None:
        return [], None
    parts = list(decision) if isinstance(decision, Iterable) else [decision]
    if not all(isinstance(part, Write | Postpone) for part in parts):
        kinds = "Put, Append, Grant, Revoke, Spend or Postpone"
        raise TypeError(f"decide must return a {kinds}, several or None, not {decision!r}")
    # With no pause at all, the task would stay ahead of the rest of the queue.
    pauses = [max(1, math.ceil(part.seconds)) for part in parts if isinstance(part, Postpone)]
    return [part for part in parts if not isinstance(part, Postpone)], max(pauses, default=None)


def has_actions(writes: list[Write]) -> bool:
    return any(isinstance(write, Spend) and write.then is not None for write in writes)


def actions_of(writes: list[Write], receipts: list[Json]) -> Iterable[Callable[[], object]]:
    for write, receipt in zip(writes, receipts, strict=True):
        if isinstance(write, Spend) and write.then is not None:
            then: Callable[..., object] = write.then
            yield then if _accepts(then) else partial(then, receipt)


def _accepts(function: Callable[..., object], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:
        # Some built-in functions have no signature.
        return not arguments
    return True
