"""A client that reads, decides and writes at random, on few enough records that it collides with the others."""

import itertools
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from .caller import Caller
from .cluster import IDENTITIES, POOL
from .history import CONTROLS, TAKINGS, Json, Request
from .waiting import PATIENCE_SECONDS

CLASS = "items"
# In use for the whole run, so that one chain grows long.
LASTING_RECORD = f"{CLASS}/lasting"
# The others pass through a window, so that clients keep racing to create one.
WINDOW_RECORDS = 3
WINDOW_STEP_SECONDS = 2
# The operator's two, which other clients visit only now and then.
EARLY_RECORD, LATE_RECORD = f"{CLASS}/early", f"{CLASS}/late"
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
    exists: bool = False

    def interest(self, kind: str) -> int:
        """Scales the odds of a kind of write, so that most of those that can be applied get their chance."""
        if kind in ("claim", "renew", "release") and time.monotonic() < self.stalled_until:
            return 0
        # The control of a missing record leaves no row to check.
        if kind in CONTROLS and not self.exists:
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
            "order": (1, self._order),
            **{op: (1, partial(self._control, op)) for op in CONTROLS},
        }

    def act(self) -> None:
        """Makes one request, perhaps after reading its records."""
        records = [self._record() for _ in range(self._rng.choice((2, 2, 3, 4)) if self._chance(0.2) else 1)]
        for record in dict.fromkeys(records):
            if self._chance(0.6):
                self._read(record)
        kinds = [self._kind(record, is_alone=len(records) == 1) for record in records]
        writes = [
            {"record": record} | self._makers[kind][1](record) for record, kind in zip(records, kinds, strict=True)
        ]
        keyed = self._chance(0.7)
        # An impatient client leaves behind a call that may take effect after its retry, or its next request.
        timeout = self._rng.choice((0.001, 0.05)) if self._chance(0.1) else PATIENCE_SECONDS
        request = self._send(kinds[0] if len(writes) == 1 else "transaction", writes, keyed, timeout)
        if request.attempts[-1].receipts and keyed and self._chance(0.05):
            self._caller.write(request, keyed)

    def _send(self, kind: str, writes: list[Json], keyed: bool, timeout: float) -> Request:
        name = f"{self._name}-{next(self._numbers)}"
        writes = [write | {"evidence": f"{name}/{index}"} for index, write in enumerate(writes)]
        request = Request(name, kind, self._caller.identity, writes)
        for write, receipt in zip(writes, self._caller.write(request, keyed, timeout).receipts, strict=False):
            self._learn(write, receipt)
        return request

    def _chance(self, probability: float) -> bool:
        return self._rng.random() < probability

    def _record(self) -> str:
        if self._chance(0.03):
            return self._rng.choice((EARLY_RECORD, LATE_RECORD))
        place = self._rng.randrange(WINDOW_RECORDS + 1)
        first = int((time.monotonic() - self._started) / WINDOW_STEP_SECONDS)
        return LASTING_RECORD if place == WINDOW_RECORDS else f"{CLASS}/r{first + place}"

    def _kind(self, record: str, is_alone: bool) -> str:
        """A transaction cannot control a task."""
        barred = ("order", *CONTROLS) if not _is_steered(record) else () if is_alone else CONTROLS
        kinds = [kind for kind in self._makers if kind not in barred]
        odds = [self._makers[kind][0] * self._beliefs[record].interest(kind) for kind in kinds]
        return self._rng.choices(kinds, odds)[0]

    def _read(self, record: str) -> None:
        belief = self._beliefs[record]
        fields = self._caller.read(record).answer.get("fields", {})
        if not fields:
            return
        belief.exists = True
        permit = fields["permit"]
        belief.versions.update({name: shown["version"] for name, shown in fields.items()})
        belief.action = permit.get("value", belief.action)
        belief.holds_task = fields["work"].get("instance") == self._name
        belief.holds_grant = permit.get("state") == "granted" and permit["to"] in (self._caller.identity, POOL)

    def _learn(self, write: Json, receipt: Json) -> None:
        belief = self._beliefs[write["record"]]
        belief.exists = True
        belief.versions[write["field"]] = receipt["version"]
        if write["op"] == "grant":
            belief.action, belief.holds_grant = write["value"], write["to"] in (self._caller.identity, POOL)
        if write["field"] == "work":
            belief.holds_task = receipt["owner"] is not None
        if receipt.get("op") in TAKINGS:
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

    def _as_holder(self, record: str) -> Json:
        guard = {"expected_version": self._own_claim(record)} if self._chance(0.5) else {}
        return {"op": "claim", "field": "work", "instance": self._name} | guard

    def _release(self, record: str) -> Json:
        postponed = {"postpone_seconds": int(_is_steered(record) and self._chance(0.5))}
        way = self._rng.choice(({}, {"error": "it failed"}, postponed, {"done": True}, {"done": True}, {"done": True}))
        return self._as_holder(record) | {"lease_seconds": 0} | way

    def _renew(self, record: str) -> Json:
        return self._as_holder(record) | {"renew": True, "lease_seconds": LEASE_SECONDS}

    def _order(self, record: str) -> Json:
        """A task needs only records whose names sort before its own, so there is no cycle."""
        needs = {self._record() for _ in range(self._rng.randrange(3))}
        return {"op": "put", "field": "after", "value": sorted(need for need in needs if need < record)}

    def _control(self, op: str, record: str) -> Json:
        return {"op": op} | (self._expecting(record, "work") if self._chance(0.3) else {"field": "work"})

    def _fenced(self, record: str) -> Json:
        task = self._record() if self._chance(0.25) else record
        fence = _premise(record, task, "work", self._own_claim(task)) | {"kind": "fence"}
        return {"op": "put", "field": "note", "based_on": [fence]} | self._value()

    def _grant(self, record: str) -> Json:
        to = self._caller.identity if self._chance(0.5) else self._rng.choice((*IDENTITIES, POOL, POOL))
        grant = {"op": "grant", "to": to, "expires_seconds": self._rng.choice((1, 60))}
        return grant | self._expecting(record, "permit") | self._value() | self._premises(record)

    def _spend(self, record: str) -> Json:
        return {"op": "spend", "field": "permit", "value": self._beliefs[record].action}

    def _revoke(self, record: str) -> Json:
        return {"op": "revoke"} | self._expecting(record, "permit")


class Operator(Client):
    """Takes two tasks through the queue's rules again and again, since chance reaches some of them too seldom."""

    def __init__(self, name: str, caller: Caller, rng: random.Random, started: float) -> None:
        super().__init__(name, caller, rng, started)
        self._steps = self._tours()

    def act(self) -> None:
        kind, record, write = next(self._steps)
        self._send(kind, [{"record": record, "field": "work"} | write], True, PATIENCE_SECONDS)

    def _tours(self) -> Iterator[tuple[str, str, Json]]:
        early, late = EARLY_RECORD, LATE_RECORD
        claim = {"op": "claim", "instance": self._name, "lease_seconds": LEASE_SECONDS}
        release = claim | {"lease_seconds": 0}
        finish = release | {"done": True}
        cancel, retry, force_release = ({"op": op} for op in ("cancel", "retry", "force_release"))
        yield "append", early, {"op": "append", "field": "log"} | self._value()
        while True:
            yield "order", late, {"op": "put", "field": "after", "value": [early]}
            for record in (early, late):
                yield "force_release", record, force_release
                yield "retry", record, retry
            yield "claim", late, claim  # Blocked.
            for reopens in (True, False):
                yield "claim", early, claim
                yield "release", early, finish
                yield "claim", late, claim
                yield "retry", early if reopens else late, retry
                yield "release", late, finish
            yield "cancel", late, cancel  # It is done.
            yield "claim", late, claim
            yield "release", late, release | {"postpone_seconds": 60}
            yield "claim", late, claim  # Delayed.
            yield "cancel", late, cancel
            yield "claim", late, claim  # Cancelled.
            yield "claim", early, claim
            yield "force_release", early, force_release
            yield "claim", early, claim
            yield "release", early, release | {"error": "it failed"}
            grant = {"op": "grant", "to": POOL, "expires_seconds": 60} | self._value()
            self._read(early)
            yield "grant", early, grant | self._expecting(early, "permit")
            yield "spend", early, self._spend(early)


def _is_steered(record: str) -> bool:
    """Whether the record's task gets needs, delays and control. The others are left alone, so that leases run out."""
    return record in (EARLY_RECORD, LATE_RECORD) or record[-1] in "13579"


def _premise(home: str, record: str, name: str, version: int) -> Json:
    return {"field": name, "version": version} | ({} if record == home else {"record": record})
