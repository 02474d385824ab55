"""`run`: its options, and the choice between one record and a class."""

import os
import secrets
import socket
from collections.abc import Coroutine
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Protocol, TypedDict, Unpack, overload

from ._bridge import Bridge
from ._claim import Claim, Lease, claiming
from ._client import AsyncClient, Client, twin_of
from ._decider import Agent, Decider
from ._errors import Json
from ._outline import Outline
from ._read_log import no_premises
from ._worker import Worker


class Flag(Protocol):
    def is_set(self) -> bool: ...


class Options(TypedDict, total=False):
    role: str | None
    max_decisions: int
    deadline_seconds: float | None
    lease_seconds: int | None
    instance: str | None


class ClassOptions(Options, total=False):
    where: Json | None
    until_idle: bool
    stop: Flag | None


@overload
def run(
    agent: Agent, client: Client, *, record: str, claim_field: str | None = None, **options: Unpack[Options]
) -> list[Json]: ...
@overload
def run(agent: Agent, client: Client, *, cls: str, claim_field: str, **options: Unpack[ClassOptions]) -> int: ...
@overload
def run(
    agent: Agent, client: AsyncClient, *, record: str, claim_field: str | None = None, **options: Unpack[Options]
) -> Coroutine[Any, Any, list[Json]]: ...
@overload
def run(
    agent: Agent, client: AsyncClient, *, cls: str, claim_field: str, **options: Unpack[ClassOptions]
) -> Coroutine[Any, Any, int]: ...
def run(agent: Agent, client: Client | AsyncClient, **options: Any) -> object:
    """Reads a record, calls `agent.decide(record)` and applies what it returns, as one transaction.

    The fields that `decide` looked at, or read through the client, are the premises. If one has moved, it reads and
    decides again, up to `max_decisions` times in all. With `claim_field` it holds that task meanwhile, fences the
    writes, and releases the task as done along with them, unless `decide` returns a Postpone. An exception or
    `deadline_seconds` releases the task with that error; an interruption releases it without using an attempt.
    The `then` of a Spend is called once the transaction has committed, and the task is held until it returns.

    With `record` it returns the receipts, or raises what went wrong. With `cls` it takes one record after another that
    matches `where`, logs those that fail, and returns the number finished once `stop` is set or, with `until_idle`,
    nothing is on offer or about to be. It raises Stopped if an operator stops it. With an AsyncClient, await it.
    """
    plan, bridge = _Plan(**options), Bridge()
    if isinstance(client, AsyncClient):
        # Off the event loop, a lease is renewed even while something blocks the loop.
        def work() -> list[Json] | int:
            client._io.block_for_holds()
            # With its own connections, it can release its claim after the caller has closed the client.
            with twin_of(client) as blocking, no_premises():
                return plan.carry_out(agent, blocking, bridge)

        return bridge.in_thread(work)
    # If this run is inside another's `decide`, the loop's own reads are nothing that the other agent saw.
    with closing(bridge), no_premises():
        # The loop names its premises itself, so the gateway must infer none.
        return plan.carry_out(agent, client.scoped(None), bridge)


@dataclass(frozen=True, kw_only=True)
class _Plan:
    record: str = ""
    cls: str = ""
    claim_field: str | None = None
    where: Json | None = None
    until_idle: bool = False
    stop: Flag | None = None
    role: str | None = None
    max_decisions: int = 5
    deadline_seconds: float | None = None
    lease_seconds: int | None = None
    instance: str | None = None

    def __post_init__(self) -> None:
        if bool(self.record) == bool(self.cls):
            raise ValueError("give either record or cls")
        if not self.claim_field and (self.cls or self.lease_seconds or self.instance):
            raise ValueError("cls, lease_seconds and instance need a claim_field")
        if self.record and (self.where or self.until_idle or self.stop):
            raise ValueError("where, until_idle and stop go with cls")
        for name in ("max_decisions", "deadline_seconds", "lease_seconds"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise ValueError(f"{name} must be positive")

    def carry_out(self, agent: Agent, client: Client, bridge: Bridge) -> list[Json] | int:
        cls = self.cls or self.record.partition("/")[0]
        outline = Outline(client, cls)
        decider = Decider(agent, client, outline, bridge, self.role, self.max_decisions, self.deadline_seconds)
        if not self.claim_field:
            return decider.settle(self.record)
        lease = Lease(self.lease_seconds, outline.lease_seconds(self.claim_field))
        # The random part tells apart the runs of one process, and containers that share a name and a process id.
        instance = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(4)}"
        if self.instance:
            # A stop of an instance covers its parts.
            instance = f"{self.instance}/{instance}"
        if self.record:
            with claiming(client, cls, self.claim_field, instance):
                receipt = client.claim(self.record, self.claim_field, lease_seconds=lease.asked, instance=instance)
            return decider.settle(self.record, Claim(client, receipt, instance, lease))

        def stopped() -> bool:
            return bridge.interrupted or (self.stop is not None and self.stop.is_set())

        return Worker(decider, self.cls, self.claim_field, self.where, instance, lease, self.until_idle, stopped).work()
