"""The rules of docs/concepts.md, fleets.md and owners.md for the class in policy.yaml, one request at a time."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from .cluster import POOL, POOL_IDENTITIES
from .history import ABORTED, APPLIED, CONTROLS, Json

SHOWN_ENTRIES = 100
FIRST_BACKOFF = timedelta(milliseconds=2)
LONGEST_BACKOFF = timedelta(milliseconds=20)

# The version of each of a task's needs, or None for one that is not done.
Needs = Mapping[str, int | None]


class Stamp(NamedTuple):
    """What the model cannot predict of a write, and takes from its row."""

    at: datetime
    digest: str
    # Whether a need held up a write that was not applied. Its row names no version of the need, so the witness order
    # cannot place it, and the check `order` judges it instead.
    was_blocked: bool | None


@dataclass(frozen=True)
class Field:
    version: int = 0
    value: Any = None
    author: str | None = None
    digest: str | None = None
    entries: tuple[str, ...] = ()
    # A task's owner and instance, or the identity or role that a grant is for.
    holder: str | None = None
    instance: str | None = None
    # The end of a lease or a grant.
    until: datetime | None = None
    # The last operation on a task or an authority.
    op: str | None = None
    # Of a grant.
    premises: tuple[Json, ...] = ()
    # The rest is of a task. `needs` are those that its claim, or the release that finished it, rests on.
    needs: Needs = field(default_factory=dict)
    attempts: int = 0
    done: bool = False
    retry_at: datetime | None = None

    def is_held(self, now: datetime) -> bool:
        return self.until is not None and now < self.until


@dataclass(frozen=True)
class Record:
    version: int = 0
    digest: str | None = None
    fields: Mapping[str, Field] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Field:
        return self.fields.get(name, Field())


class Verdict(NamedTuple):
    """The members that each write's row must have, and for a refusal those of the answer."""

    rows: list[Json]
    refusal: Json | None = None


class RefusedError(Exception):
    def __init__(self, code: str, **details: Any) -> None:
        self.answer = {"error": code, **details}


def _text(time: datetime | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ") if time else None


def _expect_version(write: Json, old: Field, code: str = "STALE") -> None:
    if write.get("expected_version", old.version) != old.version:
        raise RefusedError(code, current_version=old.version)


def _backoff(attempts: int) -> timedelta:
    return min(FIRST_BACKOFF * 2 ** min(attempts - 1, 10), LONGEST_BACKOFF)


def _check_may_start(old: Field, needs: Needs, stamp: Stamp) -> None:
    if old.op == "cancel":
        raise RefusedError("BLOCKED", reason="cancelled")
    if None in needs.values() if stamp.was_blocked is None else needs and stamp.was_blocked:
        raise RefusedError("BLOCKED", reason="blocked")
    start = old.until + _backoff(old.attempts) if old.until else old.retry_at
    if start and stamp.at < start and not old.is_held(stamp.at):
        raise RefusedError("BLOCKED", reason="delayed", available_at=_text(start))


def _release(write: Json, old: Field, needs: Needs, now: datetime) -> tuple[Field, Json]:
    """Only a failure uses up the attempt."""
    if write.get("done"):
        kept = {need: version for need, version in needs.items() if version and version == old.needs.get(need)}
        if unseen := [need for need in needs if need not in kept]:
            return Field(op="release", attempts=old.attempts - 1, needs=kept), {"unseen": unseen}
        return Field(op="release", done=True, needs=kept), {}
    if "postpone_seconds" in write:
        pause = timedelta(seconds=write["postpone_seconds"])
        return Field(op="release", attempts=old.attempts - 1, retry_at=now + pause if pause else None), {}
    failed = {"failed": "error" in write or None}
    return Field(op="release", attempts=old.attempts, retry_at=now + _backoff(old.attempts)), failed


def _claim(write: Json, old: Field, who: str, needs: Needs, stamp: Stamp) -> tuple[Field, Json]:
    op = "renew" if write.get("renew") else "claim" if write["lease_seconds"] else "release"
    holds = (old.holder, old.instance) == (who, write["instance"])
    if op == "claim":
        _expect_version(write, old)
    if not holds and old.is_held(stamp.at):
        raise RefusedError("HELD", owner=old.holder, lease_expires_at=_text(old.until))
    if op != "claim" and not holds:
        raise RefusedError("NOT_HOLDER", current_version=old.version)
    _expect_version(write, old, "NOT_HOLDER")
    if op == "release":
        return _release(write, old, needs, stamp.at)
    until = stamp.at + timedelta(seconds=write["lease_seconds"])
    if op == "renew":
        return replace(old, op=op, until=until), {"based_on": None}
    _check_may_start(old, needs, stamp)
    op = "takeover" if old.holder and not holds else op
    held = Field(op=op, holder=who, instance=write["instance"], until=until, needs=needs, attempts=old.attempts + 1)
    return held, {"attempts": held.attempts}


def _control(write: Json, old: Field, now: datetime) -> tuple[Field, Json]:
    """A claim that is cut short gets its attempt back."""
    op = write["op"]
    _expect_version(write, old)
    if op == "retry" and old.is_held(now):
        raise RefusedError("HELD", owner=old.holder)
    if (op == "cancel" and (old.done or old.op == "cancel")) or (op == "force_release" and not old.holder):
        raise RefusedError("ILLEGAL_TRANSITION")
    attempts = 0 if op == "retry" else old.attempts - old.is_held(now)
    return Field(op=op, attempts=attempts), {"attempts": attempts, "took_over_from": old.holder}


def _change_task(write: Json, old: Field, who: str, needs: Needs, stamp: Stamp) -> tuple[Field, Json]:
    """The task's new content, and the members that the row must have."""
    new, own = _control(write, old, stamp.at) if write["op"] in CONTROLS else _claim(write, old, who, needs, stamp)
    premises = [{"record": need, "field": "work", "version": at, "kind": "need"} for need, at in new.needs.items()]
    row = {
        "op": new.op,
        "owner": new.holder,
        "lease_expires_at": _text(new.until),
        "retry_at": _text(new.retry_at),
        "done": new.done or None,
        "unseen": None,
        "based_on": premises or None,
    }
    return new, row | own


def _use_grant(write: Json, old: Field, who: str, now: datetime) -> Field:
    if old.op == "spend":
        raise RefusedError("ALREADY_SPENT", author=old.author, digest=old.digest)
    _expect_version(write, old)
    spends = write["op"] == "spend"
    for reason, applies in (
        ("none", old.op is None),
        ("revoked", old.op == "revoke"),
        ("other_holder", spends and who not in (POOL_IDENTITIES if old.holder == POOL else [old.holder])),
        ("other_action", spends and old.value != write["value"]),
        ("expired", spends and old.until and now >= old.until),
    ):
        if applies:
            raise RefusedError("AUTHORITY_INVALID", reason=reason)
    return replace(old, op=write["op"], value=write.get("value"))


def _change(write: Json, old: Field, who: str, now: datetime) -> Field:
    """The new content of a field that is no task, leaving premises aside."""
    op = write["op"]
    if op in ("spend", "revoke"):
        return _use_grant(write, old, who, now)
    _expect_version(write, old)
    if op == "append":
        return Field(entries=(*old.entries, write["value"])[-SHOWN_ENTRIES:])
    if op == "put":
        return Field(value=write["value"])
    until = now + timedelta(seconds=write["expires_seconds"])
    premises = tuple(premise for premise in write.get("based_on", []) if "kind" not in premise)
    return Field(value=write["value"], holder=write["to"], until=until, op=op, premises=premises)


class Model:
    def __init__(self) -> None:
        self._records: dict[str, Record] = {}

    def write(self, who: str, writes: list[Json], stamps: list[Stamp]) -> Verdict:
        """Applies all of the writes or none."""
        staged: dict[str, Record] = {}
        records = ChainMap(staged, self._records)
        rows = []
        for index, (write, stamp) in enumerate(zip(writes, stamps, strict=True)):
            try:
                staged[write["record"]], row = self._write(who, write, records.get(write["record"], Record()), stamp)
            except RefusedError as refused:
                if refused.answer.get("digest") in [earlier.digest for earlier in stamps[:index]]:
                    # The spend that it met is taken back with it.
                    refused.answer["digest"] = None
                if write["record"] in staged:
                    # It may count from a release that is taken back, and whose time is lost.
                    refused.answer.pop("available_at", None)
                outcomes = [refused.answer["error"] if other == index else ABORTED for other in range(len(writes))]
                return Verdict([{"outcome": outcome, "version": None} for outcome in outcomes], refused.answer)
            rows.append(row)
        self._records.update(staged)
        return Verdict(rows)

    def _write(self, who: str, write: Json, record: Record, stamp: Stamp) -> tuple[Record, Json]:
        old = record[write["field"]]
        if write["field"] == "work":
            new, row = _change_task(write, old, who, self._needs(record), stamp)
        else:
            new, row = _change(write, old, who, stamp.at), {"op": write["op"]}
        op = row["op"]
        premises = [*write.get("based_on", []), *(old.premises if op == "spend" else ())]
        if moved := self._moved(who, write["record"], premises):
            raise RefusedError("STALE_PREMISE", current_version=old.version, moved=moved)
        if op == "renew":
            digest = record.digest
        else:
            new, digest = replace(new, version=old.version + 1, author=who, digest=stamp.digest), stamp.digest
        row |= {"outcome": APPLIED, "version": new.version, "record_version": record.version + 1}
        return Record(record.version + 1, digest, {**record.fields, write["field"]: new}), row

    def _needs(self, record: Record) -> Needs:
        """Like premises, needs are judged against the store as it was before the transaction."""
        tasks = {need: self._records.get(need, Record())["work"] for need in record["after"].value or []}
        return {need: task.version if task.done else None for need, task in tasks.items()}

    def _moved(self, who: str, home: str, premises: list[Json]) -> list[Json]:
        """Premises are judged against the store as it was before the transaction."""
        moved = []
        for premise in premises:
            found = self._records.get(premise.get("record", home), Record())[premise["field"]]
            if found.version != premise["version"] or ("kind" in premise and found.holder != who):
                versions = {"declared_version": premise["version"], "current_version": found.version}
                moved.append({"field": premise["field"], **versions})
        return moved

    def read(self, name: str) -> Json:
        """The members that the answer to a read must have. `None` stands for an absent one too."""
        if name not in self._records:
            return {"error": "NOT_FOUND"}
        record = self._records[name]
        work, permit = record["work"], record["permit"]
        fields: Json = {
            key: {member: getattr(record[key], member) for member in ("version", "value", "author", "digest")}
            for key in ("plan", "note", "after", "permit")
        }
        fields["permit"] |= {
            "state": {None: None, "grant": "granted", "spend": "spent", "revoke": "revoked"}[permit.op],
            "to": permit.holder,
            "grant_expires_at": _text(permit.until),
        }
        fields["log"] = {"version": record["log"].version, "entries": list(record["log"].entries)}
        fields["work"] = {
            "version": work.version,
            "attempts": work.attempts,
            "owner": work.holder,
            "instance": work.instance,
            "lease_expires_at": _text(work.until),
        }
        return {"record_version": record.version, "digest": record.digest, "fields": fields}
