"""The rules of docs/concepts.md, fleets.md and owners.md for the class in policy.yaml, one request at a time."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from .history import ABORTED, APPLIED, Json

SHOWN_ENTRIES = 100


class Stamp(NamedTuple):
    """What the model cannot predict of a write, and takes from its row."""

    at: datetime
    digest: str


@dataclass(frozen=True)
class Field:
    version: int = 0
    value: Any = None
    author: str | None = None
    digest: str | None = None
    entries: tuple[str, ...] = ()
    # A task's owner and instance, or the identity that a grant is for.
    holder: str | None = None
    instance: str | None = None
    # The end of a lease or a grant.
    until: datetime | None = None
    # Of an authority: its last operation, and the premises of its grant.
    op: str | None = None
    premises: tuple[Json, ...] = ()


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


def _claim(write: Json, old: Field, who: str, now: datetime) -> tuple[str, Field]:
    op = "renew" if write.get("renew") else "claim" if write["lease_seconds"] else "release"
    holds = (old.holder, old.instance) == (who, write["instance"])
    if op == "claim":
        _expect_version(write, old)
    if not holds and old.until and now < old.until:
        raise RefusedError("HELD", owner=old.holder, lease_expires_at=_text(old.until))
    if op != "claim" and not holds:
        raise RefusedError("NOT_HOLDER", current_version=old.version)
    _expect_version(write, old, "NOT_HOLDER")
    if op == "release":
        return op, Field()
    held = Field(holder=who, instance=write["instance"], until=now + timedelta(seconds=write["lease_seconds"]))
    return "takeover" if old.holder and not holds else op, held


def _use_grant(write: Json, old: Field, who: str, now: datetime) -> Field:
    if old.op == "spend":
        raise RefusedError("ALREADY_SPENT", author=old.author, digest=old.digest)
    _expect_version(write, old)
    spends = write["op"] == "spend"
    for reason, applies in (
        ("none", old.op is None),
        ("revoked", old.op == "revoke"),
        ("other_holder", spends and old.holder != who),
        ("other_action", spends and old.value != write["value"]),
        ("expired", spends and old.until and now >= old.until),
    ):
        if applies:
            raise RefusedError("AUTHORITY_INVALID", reason=reason)
    return replace(old, op=write["op"], value=write.get("value"))


def _change(write: Json, old: Field, who: str, now: datetime) -> tuple[str, Field]:
    """The row's `op` and the field's new content, leaving premises aside."""
    op = write["op"]
    if op == "claim":
        return _claim(write, old, who, now)
    if op in ("spend", "revoke"):
        return op, _use_grant(write, old, who, now)
    _expect_version(write, old)
    if op == "append":
        return op, Field(entries=(*old.entries, write["value"])[-SHOWN_ENTRIES:])
    if op == "put":
        return op, Field(value=write["value"])
    until = now + timedelta(seconds=write["expires_seconds"])
    premises = tuple(premise for premise in write.get("based_on", []) if "kind" not in premise)
    return op, Field(value=write["value"], holder=write["to"], until=until, op=op, premises=premises)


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
                outcomes = [refused.answer["error"] if other == index else ABORTED for other in range(len(writes))]
                return Verdict([{"outcome": outcome, "version": None} for outcome in outcomes], refused.answer)
            rows.append(row)
        self._records.update(staged)
        return Verdict(rows)

    def _write(self, who: str, write: Json, record: Record, stamp: Stamp) -> tuple[Record, Json]:
        old = record[write["field"]]
        op, new = _change(write, old, who, stamp.at)
        premises = [*write.get("based_on", []), *(old.premises if op == "spend" else ())]
        if moved := self._moved(who, write["record"], premises):
            raise RefusedError("STALE_PREMISE", current_version=old.version, moved=moved)
        if op == "renew":
            new, digest = replace(old, until=new.until), record.digest
        else:
            new, digest = replace(new, version=old.version + 1, author=who, digest=stamp.digest), stamp.digest
        row = {"outcome": APPLIED, "op": op, "version": new.version, "record_version": record.version + 1}
        if write["op"] == "claim":
            row |= {"owner": new.holder, "lease_expires_at": _text(new.until)}
        return Record(record.version + 1, digest, {**record.fields, write["field"]: new}), row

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
            for key in ("plan", "note", "permit")
        }
        fields["permit"] |= {
            "state": {None: None, "grant": "granted", "spend": "spent", "revoke": "revoked"}[permit.op],
            "to": permit.holder,
            "grant_expires_at": _text(permit.until),
        }
        fields["log"] = {"version": record["log"].version, "entries": list(record["log"].entries)}
        fields["work"] = {
            "version": work.version,
            "owner": work.holder,
            "instance": work.instance,
            "lease_expires_at": _text(work.until),
        }
        return {"record_version": record.version, "digest": record.digest, "fields": fields}
