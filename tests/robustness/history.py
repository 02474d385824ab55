"""What a run records. Times are seconds on the recording process's monotonic clock."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

APPLIED = "APPLIED"
ABORTED = "ABORTED"
REPLAYED = "REPLAYED"
UNKNOWN = "OUTCOME_UNKNOWN"
NOT_MADE = frozenset({"UNAVAILABLE", "OVERLOADED"})
REFUSALS = frozenset(
    {
        "STALE",
        "STALE_PREMISE",
        "HELD",
        "NOT_HOLDER",
        "BLOCKED",
        "ILLEGAL_TRANSITION",
        "ALREADY_SPENT",
        "AUTHORITY_INVALID",
    }
)
# The `op` of a row that takes a task, and of one by which an operator controls it.
TAKINGS = ("claim", "takeover")
CONTROLS = ("cancel", "retry", "force_release")


class Violation(NamedTuple):
    check: str
    message: str


def digest_of(value: Json) -> str:
    """The workload writes only ASCII and small integers, for which this encoding is the canonical one."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def needs_among(row: Json) -> dict[str, int]:
    """The version of each need that the row rests on, by record."""
    return {item["record"]: item["version"] for item in row.get("based_on", []) if item.get("kind") == "need"}


@dataclass
class Attempt:
    """One HTTP exchange. Its status is 0 if no answer came."""

    gateway: int
    called: float
    returned: float
    status: int
    answer: Json

    @property
    def outcome(self) -> str:
        if self.status == 0:
            return UNKNOWN
        if self.status >= 300:
            return str(self.answer.get("error"))
        return REPLAYED if self.answer.get("replayed") else APPLIED

    @property
    def is_settled(self) -> bool:
        return self.outcome != UNKNOWN and self.outcome not in NOT_MADE

    @property
    def receipts(self) -> list[Json]:
        return self.answer.get("receipts", [self.answer]) if self.outcome in (APPLIED, REPLAYED) else []


@dataclass
class Request:
    """One write or a transaction of several. Only a request with an idempotency key has more than one attempt.

    Each write has the shape of an item of a transaction. Its evidence, `NAME/INDEX`, ties its rows to the request.
    """

    name: str
    kind: str
    identity: str
    writes: list[Json]
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def is_transaction(self) -> bool:
        return len(self.writes) > 1


@dataclass
class Read:
    record: str
    attempt: Attempt


class Event(NamedTuple):
    record: str
    seq: int
    # Of the whole row as it was delivered, payload included.
    digest: str


@dataclass
class Watch:
    """One reader of the feed over all its connections: of the class, or of `record`."""

    name: str
    record: str | None = None
    # When the stream first opened, if the reader did not ask for the start of the feed.
    since: float | None = None
    resumptions: int = 0
    events: list[Event] = field(default_factory=list)


class Fault(NamedTuple):
    kind: str
    gateway: int
    at: float


class Failover(NamedTuple):
    """The primary died between `killed` and `dead`."""

    ending: str
    # Whether replication was running, cut or paused at the time.
    replication: str
    killed: float
    dead: float


@dataclass
class History:
    seed: int
    store: str
    requests: list[Request] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    heads: list[Attempt] = field(default_factory=list)
    watches: list[Watch] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    failovers: list[Failover] = field(default_factory=list)
    # Each record's export at the end of the run.
    chains: dict[str, list[Json]] = field(default_factory=dict)
    # The digests of all stored rows at the end of the run, in the order of the store's log.
    log: list[str] = field(default_factory=list)
    # What went wrong outside a recorded call, such as a gateway that died by itself.
    incidents: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self, default=vars))

    @classmethod
    def load(cls, path: Path) -> "History":
        saved = json.loads(path.read_text())
        saved["requests"] = [
            Request(**request | {"attempts": [Attempt(**attempt) for attempt in request["attempts"]]})
            for request in saved["requests"]
        ]
        saved["reads"] = [Read(read["record"], Attempt(**read["attempt"])) for read in saved["reads"]]
        saved["heads"] = [Attempt(**head) for head in saved["heads"]]
        saved["watches"] = [
            Watch(**watch | {"events": [Event(*event) for event in watch["events"]]}) for watch in saved["watches"]
        ]
        saved["faults"] = [Fault(*fault) for fault in saved["faults"]]
        saved["failovers"] = [Failover(*failover) for failover in saved["failovers"]]
        return cls(**saved)
