"""Every operation of the gateway, written once for both clients."""

import copy
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Coroutine, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Generic, Self, TypedDict, TypeVar, Unpack
from urllib.parse import quote

from . import _totals
from ._encoding import encode
from ._errors import Json, KslateError, Stopped, Unauthenticated, is_outage
from ._read_log import Subject
from ._session import Call, Session, given
from ._settings import File, Settings

# What a client makes of one answer, of an answer that may be absent, and of a series.
One = TypeVar("One")
Maybe = TypeVar("Maybe")
Many = TypeVar("Many")


class Guards(TypedDict, total=False):
    based_on: list[Json] | None
    epoch: str | None
    idempotency_key: str | None


class WriteOptions(Guards, total=False):
    evidence: str | None
    invocation: Json | None
    cites: list[Json] | None
    basis: list[Json] | None


class ValueOptions(WriteOptions, total=False):
    answers: int | None


class TaskOptions(WriteOptions, total=False):
    instance: str | None
    expected_version: int | None


class ControlOptions(TypedDict, total=False):
    expected_version: int | None
    epoch: str | None
    idempotency_key: str | None


class Api(ABC, Generic[One, Maybe, Many]):
    """Arguments are named as in the HTTP API, and answers are its JSON. A record is named `CLASS/ID`."""

    _session: Session

    def __init__(
        self,
        server: str | None = None,
        *,
        apikey: str | None = None,
        token_file: File | None = None,
        ca: File | None = None,
        cert: File | None = None,
        key: File | None = None,
        timeout: float = 30,
        retries: int = 6,
    ) -> None:
        """The arguments up to `key` default to KSLATE_SERVER, KSLATE_APIKEY, KSLATE_TOKEN_FILE and so on.

        `ca`, `cert` and `key` name PEM files, which are read again when they change. `timeout` is in seconds, per
        attempt.
        """
        self._open(Settings(server, apikey, token_file, ca, cert, key, timeout, retries))

    def scoped(self, label: str | None) -> Self:
        """A view of this client whose reads become the premises of its writes. It shares the connections."""
        view = copy.copy(self)
        view._session = replace(self._session, scope=label)
        return view

    def put(
        self,
        record: str,
        field: str,
        value: object,
        *,
        expected_version: int | None = None,
        **options: Unpack[ValueOptions],
    ) -> One:
        """Sets a versioned or soft field. A versioned one needs `expected_version`."""
        body = given(expected_version=expected_version) | {"value": value}
        return self._write("PUT", _field(record, field), body, options)

    def append(self, record: str, field: str, value: object, **options: Unpack[ValueOptions]) -> One:
        """Adds an entry to an append field."""
        return self._write("POST", _field(record, field), {"value": value}, options)

    def claim(
        self, record: str, field: str, *, lease_seconds: int | None = None, **options: Unpack[TaskOptions]
    ) -> One:
        """Takes a task. The receipt's `version` is the fence."""
        return self._write("PUT", f"{_field(record, field)}/claim", given(lease_seconds=lease_seconds), options)

    def renew(
        self, record: str, field: str, *, lease_seconds: int | None = None, **options: Unpack[TaskOptions]
    ) -> One:
        """Extends the caller's lease, and keeps its fence."""
        body = given(renew=True, lease_seconds=lease_seconds)
        return self._write("PUT", f"{_field(record, field)}/claim", body, options)

    def release(
        self,
        record: str,
        field: str,
        *,
        done: bool = False,
        error: str | None = None,
        postpone_seconds: int | None = None,
        **options: Unpack[TaskOptions],
    ) -> One:
        """Gives a task up. Unless it is `done` or has `postpone_seconds`, the attempt has failed."""
        body = given(lease_seconds=0, done=done, error=error, postpone_seconds=postpone_seconds)
        return self._write("PUT", f"{_field(record, field)}/claim", body, options)

    def claim_next(
        self,
        cls: str,
        field: str,
        *,
        where: Json | None = None,
        read: bool = False,
        wait_seconds: int | None = None,
        lease_seconds: int | None = None,
        instance: str | None = None,
        evidence: str | None = None,
        invocation: Json | None = None,
        idempotency_key: str | None = None,
    ) -> Maybe:
        """Claims the task of a matching record. Gives None if none is on offer within `wait_seconds`.

        With `read`, the receipt has the record as `snapshot`.
        """
        body = given(where=where, wait_seconds=wait_seconds, lease_seconds=lease_seconds, instance=instance)
        body |= given(read=read or None, evidence=evidence, invocation=invocation)
        call = Call("POST", f"claims/{_part(cls)}/{_part(field)}", body=body, key=idempotency_key, wait=wait_seconds)
        return self._maybe(self._session.answer(call))

    def request(self, record: str, field: str, value: object, **options: Unpack[WriteOptions]) -> One:
        """Asks a field's writers to give it a value. The receipt's `request` names the request."""
        return self._write("POST", f"{_record(record)}/requests", {"field": field, "value": value}, options)

    def decline(self, record: str, request: int, **options: Unpack[WriteOptions]) -> One:
        """Turns a request down. To accept one, write its field with `answers`."""
        return self._write("POST", f"{_request(record, request)}/decline", {}, options)

    def grant(
        self,
        record: str,
        field: str,
        value: object,
        *,
        to: str,
        expires_seconds: int,
        expected_version: int,
        **options: Unpack[ValueOptions],
    ) -> One:
        """Allows the action `value`, once. `to` is an identity, or `role:NAME` for any holder of that role."""
        body = {"value": value, "to": to, "expires_seconds": expires_seconds, "expected_version": expected_version}
        return self._write("POST", f"{_field(record, field)}/grant", body, options)

    def spend(
        self,
        record: str,
        field: str,
        value: object,
        *,
        expected_version: int | None = None,
        **options: Unpack[WriteOptions],
    ) -> One:
        """Uses a grant up. Under an `idempotency_key` that was sent before, a `replayed` receipt permits nothing."""
        body = given(expected_version=expected_version) | {"value": value}
        return self._write("POST", f"{_field(record, field)}/spend", body, options)

    def revoke(self, record: str, field: str, *, expected_version: int, **options: Unpack[WriteOptions]) -> One:
        """Withdraws a grant that is unspent."""
        return self._write("POST", f"{_field(record, field)}/revoke", {"expected_version": expected_version}, options)

    def transaction(self, writes: Iterable[Json], *, idempotency_key: str | None = None) -> One:
        """Applies all or none. Each write has `op`, `record`, `field` and its own members."""
        return self._write("POST", "transactions", {"writes": list(writes)}, {"idempotency_key": idempotency_key})

    def checkpoint(
        self,
        record: str,
        document: Json,
        *,
        role: str | None = None,
        record_version: int | None = None,
        **options: Unpack[Guards],
    ) -> One:
        """Saves a role's context in place of its last checkpoint."""
        body = given(document=document, role=role, record_version=record_version)
        return self._write("PUT", f"{_record(record)}/checkpoint", body, options)

    def redact(
        self, record: str, seq: int, *, evidence: str, epoch: str | None = None, idempotency_key: str | None = None
    ) -> One:
        """Erases the value, evidence and invocation of one row."""
        body = given(seq=seq, evidence=evidence, epoch=epoch)
        return self._write("POST", f"{_record(record)}/redactions", body, {"idempotency_key": idempotency_key})

    def cancel(self, record: str, field: str, *, evidence: str, **options: Unpack[ControlOptions]) -> One:
        """Takes a task off the queue, and from whoever holds it."""
        return self._write("POST", f"{_field(record, field)}/cancel", {"evidence": evidence}, options)

    def retry(self, record: str, field: str, *, evidence: str, **options: Unpack[ControlOptions]) -> One:
        """Puts a parked, delayed, cancelled or done task back on the queue."""
        return self._write("POST", f"{_field(record, field)}/retry", {"evidence": evidence}, options)

    def force_release(self, record: str, field: str, *, evidence: str, **options: Unpack[ControlOptions]) -> One:
        """Ends another's claim on a task."""
        return self._write("POST", f"{_field(record, field)}/force-release", {"evidence": evidence}, options)

    def delete(self, record: str, *, evidence: str, idempotency_key: str | None = None) -> One:
        """Ends a record, and erases every payload of it and of its archives. The evidence is kept."""
        options = {"idempotency_key": idempotency_key}
        return self._write("POST", f"{_record(record)}/delete", {"evidence": evidence}, options)

    def stop(self, identity: str, *, evidence: str, instance: str | None = None) -> One:
        """Refuses the calls of an identity, or of one instance of it, and frees its claims."""
        return self._write("POST", "stops", given(identity=identity, instance=instance, evidence=evidence), {})

    def unstop(
        self, identity: str, *, evidence: str, instance: str | None = None, stopped_at: datetime | str | None = None
    ) -> One:
        """Lets a stopped identity or instance back in. Raises Stale if its stop is not the one of `stopped_at`."""
        order = given(identity=identity, instance=instance, evidence=evidence, stopped_at=_time(stopped_at))
        return self._write("POST", "stops/lift", order, {})

    def list_stops(self) -> One:
        """The `stops` in force, and the `history` of all stops and liftings."""
        return self._read("stops")

    def author_impact(self, author: str, *, since: datetime | str | None = None) -> One:
        """An author's `writes` in all classes, at depth 0, and those that rested on them."""
        call = Call("GET", "impact", given(author=author, since=_time(since)))
        return self._one(_totals.impact(self._session.pages(call)))

    def revert_plan(self, author: str, *, since: datetime | str | None = None) -> One:
        """The `steps` that would put back what an author replaced. It changes nothing."""
        call = Call("GET", "revert-plan", given(author=author, since=_time(since)))
        return self._one(_totals.plan(self._session.pages(call)))

    def revert(self, plan: Json, *, evidence: str | None = None) -> One:
        """Carries a `revert_plan` out, one guarded put at a time.

        Gives the plan with a `receipt` or a `refusal` added to each step that has a `write`.
        """

        async def carry_out(step: Json) -> Json:
            write = dict(step["write"])
            if evidence:
                write["evidence"] += f": {evidence}"
            call = Call("PUT", _field(step["record"], step["field"]), body=write)
            try:
                return step | {"receipt": await self._session.member(call)}
            except KslateError as error:
                if is_outage(error) or not error.body or isinstance(error, Stopped | Unauthenticated):
                    raise
                return step | {"refusal": error.body}

        async def carry_out_all() -> Json:
            return plan | {"steps": [await carry_out(step) if "write" in step else step for step in plan["steps"]]}

        return self._one(carry_out_all())

    def whoami(self) -> One:
        """The caller's identity."""
        return self._read("whoami")

    def list_classes(self) -> One:
        """The names of the classes in which the caller has a role, under `classes`."""
        return self._read("classes")

    def get_class(self, cls: str) -> One:
        """A class's fields and roles."""
        return self._read(f"classes/{_part(cls)}")

    def get_record(
        self,
        record: str,
        *,
        fields: Iterable[str] | None = None,
        at: int | None = None,
        after: int | None = None,
        wait_seconds: int | None = None,
    ) -> One:
        """A record at one moment: now, `at` a record version, or once it is past the version `after`."""
        names = _names(fields)
        query = given(fields=names, at=at, after=after, wait_seconds=wait_seconds)
        shows = Subject(record, tuple(filter(None, (names or "").split(",")))) if at is None else None
        return self._one(self._session.member(Call("GET", _record(record), query, wait=wait_seconds, shows=shows)))

    def get_field(self, record: str, field: str, *, after: int | None = None, limit: int | None = None) -> One:
        """One field; of an append field, one page."""
        return self._read(_field(record, field), Subject(record, (field,)), after=after, limit=limit)

    def get_view(self, record: str, *, include: str | None = None) -> One:
        """A record, the state of the `sources` that it cites, and the `basis` for a write.

        `include="checkpoints"` adds each role's current checkpoint, if the caller may read it.
        """
        return self._read(_record(record, under="views"), Subject(record), include=include)

    def get_request(self, record: str, request: int, *, wait_seconds: int | None = None) -> One:
        """A request's `state` and `answer`: now, or once it is answered."""
        call = Call("GET", _request(record, request), given(wait_seconds=wait_seconds), wait=wait_seconds)
        return self._one(self._session.member(call))

    def list_requests(self, cls: str) -> Many:
        """The rows of a class's open requests, oldest first."""
        return self._pages(f"requests/{_part(cls)}", "requests")

    def entries(self, record: str, field: str, *, after: int = 0) -> Many:
        """All entries of an append field after a version, oldest first."""
        call = Call("GET", _field(record, field), {"after": after, "limit": 1000}, shows=Subject(record, (field,)))
        return self._many(self._session.entries(call))

    def resume(self, record: str, *, role: str | None = None) -> One:
        """A role's checkpoint, and the fields written since."""
        return self._read(f"{_record(record)}/checkpoint", Subject(), role=role)

    def list_records(
        self,
        cls: str,
        *,
        where: Json | None = None,
        task: str | None = None,
        state: str | None = None,
        order: str | None = None,
        fields: Iterable[str] | None = None,
    ) -> Many:
        """A class's matching records. `order` is a field, `id` or a time, with `-` in front for highest first."""
        query = given(where=_filter(where), task=task, state=state, order=order, fields=_names(fields))
        return self._pages(f"records/{_part(cls)}", "records", Subject(), **query)

    def count_records(self, cls: str, *, where: Json | None = None) -> One:
        """The `total` of a class's matching records, and their numbers by task or authority and state in `states`."""
        call = Call("GET", f"counts/{_part(cls)}", given(where=_filter(where)))
        return self._one(_totals.counts(self._session.pages(call)))

    def get_board(
        self,
        cls: str,
        field: str,
        *,
        states: Iterable[str] | None = None,
        holder: str | None = None,
        fields: Iterable[str] | None = None,
        limit: int | None = None,
    ) -> One:
        """The number of tasks in each of the `states`, the first `tasks` in each, and the records that they need."""
        path = f"boards/{_part(cls)}/{_part(field)}"
        return self._read(path, states=_names(states), holder=holder, fields=_names(fields), limit=limit)

    def get_contention(self, cls: str, *, since: datetime | str | None = None) -> One:
        """Whose writes got whose refused, as `clashes`, the most frequent first."""
        call = Call("GET", f"contention/{_part(cls)}", given(since=_time(since)))
        return self._one(_totals.contention(self._session.pages(call)))

    def list_reviews(self, cls: str, *, limit: int | None = None) -> One:
        """The oldest `requests` and `results` that wait for a decision, and how many there are of each."""
        return self._read(f"reviews/{_part(cls)}", limit=limit)

    def history(
        self,
        record: str,
        *,
        field: str | None = None,
        author: str | None = None,
        outcome: str | None = None,
        epoch: str | None = None,
        from_: int | None = None,
        digest: str | None = None,
        version: int | None = None,
    ) -> Many:
        """A record's rows, newest first. They begin at the seq `from_`, or at the row that set `field`'s `version`."""
        query = given(field=field, author=author, outcome=outcome, epoch=epoch, digest=digest, version=version)
        return self._pages(f"{_record(record)}/history", "rows", None, **query, **{"from": from_})

    def class_history(
        self,
        cls: str,
        *,
        field: str | None = None,
        author: str | None = None,
        outcome: str | None = None,
        since: datetime | str | None = None,
    ) -> Many:
        """The rows of all of a class's records, newest first."""
        path = f"history/{_part(cls)}"
        return self._pages(path, "rows", field=field, author=author, outcome=outcome, since=_time(since))

    def watch(self, cls: str, *, id: str | None = None, cursor: str | None = None) -> Many:
        """Rows as they are committed, each with its `cursor`. With no cursor, it starts at this call."""
        call = Call("GET", f"watch/{_part(cls)}", given(id=id, cursor=cursor))
        return self._many(self._session.events(call)) if cursor else self._watch_from_now(call)

    def blame(self, record: str, field: str, *, epoch: str | None = None) -> Many:
        """A field's rows and the refusals that its moving caused, newest first."""
        return self._pages(f"{_field(record, field)}/blame", "rows", epoch=epoch)

    def impact(self, record: str, field: str, *, version: int | None = None, epoch: str | None = None) -> One:
        """The writes that rested on a version, directly or through others."""
        return self._read(f"{_field(record, field)}/impact", version=version, epoch=epoch)

    def why(self, record: str, field: str, *, version: int | None = None, epoch: str | None = None) -> One:
        """What a version rested on, directly or through others."""
        return self._read(f"{_field(record, field)}/why", version=version, epoch=epoch)

    def export(self, record: str, *, epoch: str | None = None) -> Many:
        """All rows, oldest first. Raises Unavailable if the transfer breaks off."""
        return self._many(self._session.json_lines(Call("GET", f"{_record(record)}/export", given(epoch=epoch))))

    def verify(self, record: str, *, epoch: str | None = None) -> One:
        """Checks a record's chain. Raises ChainBroken if it fails."""
        return self._read(f"{_record(record)}/verify", epoch=epoch)

    def verify_store(self) -> Many:
        """Checks every chain that the caller may read whole, and gives the counts of each page."""
        return self._pages("verify", None)

    def verify_tree(self) -> Many:
        """Checks that each row of the store's tree is in its record or has expired, and gives each page's counts."""
        return self._pages("verify/tree", None)

    def get_head(self, *, since: int | None = None) -> One:
        """A head that covers every write acknowledged so far. With `since`, an earlier head's size, also its `path`."""
        return self._read("head", since=since)

    def prove(self, record: str, seq: int, *, epoch: str | None = None, size: int | None = None) -> One:
        """One row, with its path to a new head. With `size`, the path is to your own head of that size."""
        return self._read(f"{_record(record)}/proof", seq=seq, epoch=epoch, size=size)

    def get_archive(self, record: str, *, epoch: str | None = None) -> One:
        """A record as it expired; its latest life by default."""
        call = Call("GET", _record(record, under="archive"), given(epoch=epoch, limit=1))
        return self._one(self._session.member(call, "snapshot"))

    def archive_history(self, record: str, *, epoch: str | None = None) -> Many:
        """An expired record's rows, newest first."""
        return self._pages(_record(record, under="archive"), "rows", epoch=epoch)

    def _write(self, method: str, path: str, body: Json, options: Mapping[str, object]) -> One:
        members = given(**options)
        key = members.pop("idempotency_key", None)
        return self._one(self._session.member(Call(method, path, body=members | body, key=key)))

    def _read(self, path: str, shows: Subject | None = None, **query: object) -> One:
        return self._one(self._session.member(Call("GET", path, query, shows=shows)))

    def _pages(self, path: str, member: str | None, shows: Subject | None = None, **query: object) -> Many:
        return self._many(self._session.pages(Call("GET", path, query, shows=shows), member))

    @abstractmethod
    def _open(self, settings: Settings) -> None:
        """Sets `_session`."""

    @abstractmethod
    def _one(self, answer: Coroutine[Any, Any, Json]) -> One: ...

    @abstractmethod
    def _maybe(self, answer: Coroutine[Any, Any, Json | None]) -> Maybe: ...

    @abstractmethod
    def _many(self, items: AsyncGenerator[Json, None]) -> Many: ...

    @abstractmethod
    def _watch_from_now(self, call: Call) -> Many: ...


def _filter(where: Json | None) -> str | None:
    return encode(where) if where else None


def _names(fields: Iterable[str] | None) -> str | None:
    return fields if fields is None or isinstance(fields, str) else ",".join(fields)


def _time(time: datetime | str | None) -> str | None:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ") if isinstance(time, datetime) else time


def _part(name: str) -> str:
    if not name:
        raise ValueError("the name of a class or field must not be empty")
    # `.` and `..` would be resolved as steps of the path, so the gateway takes them after a slash. A name that has
    # such a slash already gets another, so that it is refused.
    return quote(f"/{name}" if name.lstrip("/") in (".", "..") else name, safe="")


def _record(record: str, under: str = "records") -> str:
    cls, _, record_id = record.partition("/")
    if not cls or not record_id:
        raise ValueError(f"a record is named CLASS/ID, not {record!r}")
    return f"{under}/{_part(cls)}/{_part(record_id)}"


def _request(record: str, request: int) -> str:
    return f"{_record(record)}/requests/{request:d}"


def _field(record: str, field: str) -> str:
    return f"{_record(record)}/fields/{_part(field)}"
