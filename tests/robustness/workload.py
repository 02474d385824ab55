"""A client that reads, decides and writes at random, on few enough records that it collides with the others."""

import itertools
import random
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from .caller import Caller
from .cluster import IDENTITIES, PATIENCE_SECONDS
from .history import Json, Request

CLASS = "items"
# In use for the whole run, so that one chain grows long.
LASTING_RECORD = f"{CLASS}/lasting"
# The others pass through a window, so that clients keep racing to create one.
WINDOW_RECORDS = 3
WINDOW_STEP_SECONDS = 2
LEASE_SECONDS = 1
HOLDERS_KINDS = ("renew", "release", "fenced")


@dataclass
class Belief:
    """What a client last learnt of a record, which is often out of date."""

    versions: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    action: str = "never granted"
    fences: list[int] = field(default_factory=list)
    # Until then the client leaves the task alone, like an agent that hangs while its lease runs out.
    stalled_until: float = 0
    holds_task: bool = False
    holds_grant: bool = False

    def interest(self, kind: str) -> int:
        """Scales the odds of a kind of write, so that most of those that can be applied get their chance."""
        if kind in ("claim", "renew", "release") and time.monotonic() < self.stalled_until:
            return 0
        is_promising = self.holds_grant if kind == "spend" else self.holds_task and kind in HOLDERS_KINDS
        return 8 if is_promising else 1


class Client:
    def __init__(self, name: str, caller: Caller, rng: random.Random, started: float) -> None:
        self._name = name
        self._caller = caller
        self._rng = rng
        self._started = started
        self._numbers = itertools.count(1)
        self._beliefs: dict[str, Belief] = defaultdict(Belief)
        self._makers: dict[str, tuple[int, Callable[[str], Json]]] = {
            "put": (4, self._put),
            "append": (3, self._append),
            "claim": (4, self._claim),
            "renew": (1, self._renew),
            "release": (1, self._release),
            "fenced": (2, self._fenced),
            "grant": (3, self._grant),
            "spend": (2, self._spend),
            "revoke": (1, self._revoke),
        }

    def act(self) -> None:
        """Makes one request, perhaps after reading its records."""
        records = [self._record() for _ in range(self._rng.choice((2, 2, 3, 4)) if self._chance(0.2) else 1)]
        for record in dict.fromkeys(records):
            if self._chance(0.6):
                self._read(record)
        kinds = [self._kind(record) for record in records]
        name = f"{self._name}-{next(self._numbers)}"
        writes = [
            {"record": record, "evidence": f"{name}/{index}"} | self._makers[kind][1](record)
            for index, (record, kind) in enumerate(zip(records, kinds, strict=True))
        ]
        request = Request(name, kinds[0] if len(writes) == 1 else "transaction", self._caller.identity, writes)
        keyed = self._chance(0.7)
        # An impatient client leaves behind a call that may take effect after its retry, or its next request.
        timeout = self._rng.choice((0.001, 0.05)) if self._chance(0.1) else PATIENCE_SECONDS
        receipts = self._caller.write(request, keyed, timeout).receipts
        for write, receipt in zip(writes, receipts, strict=False):
            self._learn(write, receipt)
        if receipts and keyed and self._chance(0.05):
            self._caller.write(request, keyed)

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _record(self) -> str:
        place = self._rng.randrange(WINDOW_RECORDS + 1)
        first = int((time.monotonic() - self._started) / WINDOW_STEP_SECONDS)
        return LASTING_RECORD if place == WINDOW_RECORDS else f"{CLASS}/r{first + place}"

    def _kind(self, record: str) -> str:
        odds = [weight * self._beliefs[record].interest(kind) for kind, (weight, _) in self._makers.items()]
        return self._rng.choices(list(self._makers), odds)[0]

    def _read(self, record: str) -> None:
        belief = self._beliefs[record]
        fields = self._caller.read(record).answer.get("fields", {})
        if not fields:
            return
        permit = fields["permit"]
        belief.versions.update({name: shown["version"] for name, shown in fields.items()})
        belief.action = permit.get("value", belief.action)
        belief.holds_task = fields["work"].get("instance") == self._name
        belief.holds_grant = (permit.get("state"), permit.get("to")) == ("granted", self._caller.identity)

    def _learn(self, write: Json, receipt: Json) -> None:
        belief = self._beliefs[write["record"]]
        belief.versions[write["field"]] = receipt["version"]
        if write["op"] == "grant":
            belief.action, belief.holds_grant = write["value"], write["to"] == self._caller.identity
        if write["op"] == "claim":
            belief.holds_task = receipt["owner"] is not None
        if receipt.get("op") in ("claim", "takeover"):
            belief.fences = [*belief.fences[-1:], receipt["version"]]
            if self._chance(0.1):
                belief.stalled_until = time.monotonic() + 1.5 * LEASE_SECONDS

    def _value(self) -> Json:
        return {"value": f"{self._name}-v{next(self._numbers)}"}

    def _expecting(self, record: str, name: str) -> Json:
        return {"field": name, "expected_version": self._beliefs[record].versions[name]}

    def _premises(self, home: str) -> Json:
        """None, one or two, on this record or another."""
        places = [
            (self._record() if self._chance(0.5) else home, self._rng.choice(("plan", "note", "log")))
            for _ in range(self._rng.choice((0, 0, 1, 1, 2)))
        ]
        premises = [
            _premise(home, record, name, self._beliefs[record].versions[name]) for record, name in dict.fromkeys(places)
        ]
        return {"based_on": premises}

    def _own_claim(self, record: str) -> int:
        """The version of the client's last claim, or now and then of the one before."""
        fences = self._beliefs[record].fences or [1]
        return fences[0] if self._chance(0.25) else fences[-1]

    def _put(self, record: str) -> Json:
        target = self._expecting(record, "plan") if self._chance(0.75) else {"field": "note"}
        return {"op": "put"} | target | self._value() | self._premises(record)

    def _append(self, record: str) -> Json:
        return {"op": "append", "field": "log"} | self._value() | self._premises(record)

    def _claim(self, record: str) -> Json:
        target = self._expecting(record, "work") if self._chance(0.3) else {"field": "work"}
        return {"op": "claim", "instance": self._name, "lease_seconds": LEASE_SECONDS} | target

    def _release(self, record: str) -> Json:
        guard = {"expected_version": self._own_claim(record)} if self._chance(0.5) else {}
        return {"op": "claim", "field": "work", "instance": self._name, "lease_seconds": 0} | guard

    def _renew(self, record: str) -> Json:
        return self._release(record) | {"renew": True, "lease_seconds": LEASE_SECONDS}

    def _fenced(self, record: str) -> Json:
        task = self._record() if self._chance(0.25) else record
        fence = _premise(record, task, "work", self._own_claim(task)) | {"kind": "fence"}
        return {"op": "put", "field": "note", "based_on": [fence]} | self._value()

    def _grant(self, record: str) -> Json:
        to = self._caller.identity if self._chance(0.5) else self._rng.choice(IDENTITIES)
        grant = {"op": "grant", "to": to, "expires_seconds": self._rng.choice((1, 60))}
        return grant | self._expecting(record, "permit") | self._value() | self._premises(record)

    def _spend(self, record: str) -> Json:
        return {"op": "spend", "field": "permit", "value": self._beliefs[record].action}

    def _revoke(self, record: str) -> Json:
        return {"op": "revoke"} | self._expecting(record, "permit")


def _premise(home: str, record: str, name: str, version: int) -> Json:
    return {"field": name, "version": version} | ({} if record == home else {"record": record})
