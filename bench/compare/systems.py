"""Sets each store up, reports its round trips to the fleet, and gives the planner and the referee their access."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import httpx
import servers
from kslate import Client
from langgraph.store.base import BaseStore, Op, Result
from langgraph.store.memory import InMemoryStore
from redis import Connection, ConnectionPool, Redis

from .work import PARTS, System, Task, Think
from .workers import on_kslate

POLICY = Path(__file__).with_name("policy.yaml")


BeforeCall = Callable[[], None]


@dataclass(frozen=True)
class _Kslate:
    client: Client
    operator: Client

    def work(self, part: str, think: Think) -> None:
        on_kslate.work(self.client, part, think)

    def add_job(self, job: str, plan: str) -> None:
        self.client.put(f"jobs/{job}", "plan", plan, expected_version=0)
        self.client.put(f"jobs/{job}", "summary", "", expected_version=0)

    def set_plan(self, job: str, plan: str) -> None:
        version = self.client.get_field(f"jobs/{job}", "plan")["version"]
        self.client.put(f"jobs/{job}", "plan", plan, expected_version=version)

    def end_lease(self, task: Task) -> None:
        self.operator.force_release(f"jobs/{task.job}", task.part, evidence="the lease ran out")

    def result(self, task: Task) -> str | None:
        return self.operator.get_field(f"jobs/{task.job}", f"{task.part}_result").get("value")

    def summary(self, job: str) -> str:
        return str(self.operator.get_field(f"jobs/{job}", "summary")["value"])


@contextmanager
def kslate(folder: Path, before_call: BeforeCall) -> Iterator[System]:
    send = httpx.Client.send

    def send_in_turn(http: httpx.Client, request: httpx.Request, **options: Any) -> httpx.Response:
        before_call()
        return send(http, request, **options)

    with (
        servers.gateway(folder, policy=POLICY) as gateway,
        Client(f"http://127.0.0.1:{gateway.port}", apikey=servers.TOKEN) as client,
        Client(f"http://127.0.0.1:{gateway.port}", apikey=servers.READER_TOKEN) as operator,
        patch.object(httpx.Client, "send", send_in_turn),
    ):
        yield _Kslate(client, operator)


@dataclass(frozen=True)
class _LangGraph:
    store: BaseStore
    worker: Callable[[BaseStore, str, Think], None]

    def work(self, part: str, think: Think) -> None:
        self.worker(self.store, part, think)

    def add_job(self, job: str, plan: str) -> None:
        self.set_plan(job, plan)
        self.store.put(("summaries",), job, {"text": ""})
        for part in PARTS:
            self.store.put(("tasks", part), job, {"state": "free"})

    def set_plan(self, job: str, plan: str) -> None:
        self.store.put(("plans",), job, {"text": plan})

    def end_lease(self, task: Task) -> None:
        if self._value(("tasks", task.part), task.job)["state"] == "held":
            self.store.put(("tasks", task.part), task.job, {"state": "free"})

    def result(self, task: Task) -> str | None:
        return self._value(("tasks", task.part), task.job).get("result")

    def summary(self, job: str) -> str:
        return self._value(("summaries",), job)["text"]

    def _value(self, namespace: tuple[str, ...], key: str) -> dict[str, str]:
        item = self.store.get(namespace, key)
        return item.value if item else {}


@contextmanager
def langgraph(worker: Callable[[BaseStore, str, Think], None], _: Path, before_call: BeforeCall) -> Iterator[System]:
    class StoreInTurn(InMemoryStore):
        # Every other method of a store goes through this one.
        def batch(self, ops: Iterable[Op]) -> list[Result]:
            before_call()
            return super().batch(ops)

    yield _LangGraph(StoreInTurn(), worker)


@dataclass(frozen=True)
class _Redis:
    client: Redis
    worker: Callable[[Redis, str, Think], None]

    def work(self, part: str, think: Think) -> None:
        self.worker(self.client, part, think)

    def add_job(self, job: str, plan: str) -> None:
        self.client.mset({f"plan:{job}": plan, f"summary:{job}": ""})
        for part in PARTS:
            self.client.zadd(f"open:{part}", {job: int(job)})

    def set_plan(self, job: str, plan: str) -> None:
        self.client.set(f"plan:{job}", plan)

    def end_lease(self, task: Task) -> None:
        self.client.delete(f"lock:{task.job}:{task.part}")

    def result(self, task: Task) -> str | None:
        return cast(str | None, self.client.get(f"result:{task.job}:{task.part}"))

    def summary(self, job: str) -> str:
        return cast(str, self.client.get(f"summary:{job}"))


@contextmanager
def redis(worker: Callable[[Redis, str, Think], None], folder: Path, before_call: BeforeCall) -> Iterator[System]:
    class ConnectionInTurn(Connection):
        def send_packed_command(self, command: Any, check_health: bool = True) -> None:
            # The client's greeting on a new connection is no part of the work.
            if not any(b"SETINFO" in chunk for chunk in command):
                before_call()
            super().send_packed_command(command, check_health)  # type: ignore[no-untyped-call]

    with servers.redis(folder) as port:
        pool = ConnectionPool(ConnectionInTurn, host="127.0.0.1", port=port, decode_responses=True)
        with Redis.from_pool(pool) as client:
            yield _Redis(client, worker)
