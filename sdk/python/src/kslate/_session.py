"""Carries calls to the gateway: retries, pages and streams."""

import itertools
import json
import random
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from urllib.parse import quote, urlencode

import httpx

from ._encoding import encode
from ._errors import (
    ClassGone,
    Json,
    KslateError,
    NotFound,
    OutcomeUnknown,
    Overloaded,
    ScopeDenied,
    Stale,
    Stopped,
    TlsError,
    Unauthenticated,
    Unavailable,
    WeakIdentity,
    error_of,
)
from ._io import AsyncIo, BlockingIo
from ._read_log import ReadLog, Subject
from ._settings import Settings
from ._tls import handshake_fault
from ._tracing import traceparent

FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 5.0
# The gateway breaks the silence of a watch this often.
KEEPALIVE_SECONDS = 15

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
# The gateway gives these before it looks at the idempotency key, so they say nothing of an earlier attempt.
_BLIND_TO_KEY = (Unauthenticated, ScopeDenied, ClassGone, WeakIdentity, Stopped)


@dataclass(frozen=True)
class Call:
    """One operation. It is a write if it has a body. `wait` is how long the gateway may rightly be silent."""

    method: str
    path: str
    query: Json = field(default_factory=dict)
    body: Json | None = None
    key: str | None = None
    wait: int | None = None
    shows: Subject | None = None

    def with_query(self, **query: object) -> "Call":
        return replace(self, query=self.query | query)


def given(**members: object) -> Json:
    return {name: value for name, value in members.items() if value is not None}


@dataclass(frozen=True)
class Session:
    settings: Settings
    io: BlockingIo | AsyncIo
    scope: str | None = None

    async def answer(self, call: Call) -> Json | None:
        log = ReadLog.of(self.settings)
        try:
            response = await self._send(call)
        except NotFound:
            if log and call.shows:
                log.note_not_found(call.shows)
            raise
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        if (answer := _object_in(response)) is None:
            raise KslateError(f"{self.settings.server} does not answer like a kslate gateway")
        if log and call.shows:
            log.note_answer(answer)
        elif log and call.body is not None:
            log.note_write(answer)
            if "snapshot" in answer:
                log.note_answer(answer["snapshot"])
        return answer

    async def member(self, call: Call, name: str | None = None) -> Json:
        """The answer of a call that always has one, or one member of it."""
        answer = await self.answer(call) or {}
        return answer[name] if name else answer

    async def pages(self, call: Call, member: str | None = None) -> AsyncGenerator[Json, None]:
        """The items of `member` in every page; with no member, the pages themselves."""
        while True:
            page = await self.member(call)
            for item in page[member] if member else [page]:
                yield item
            if "next" not in page:
                return
            call = call.with_query(cursor=page["next"])

    async def entries(self, call: Call) -> AsyncGenerator[Json, None]:
        epoch = None
        while True:
            page = await self.member(call)
            if epoch not in (None, page["epoch"]):
                raise Stale(f"{page['record']} expired while its entries were being read; read them again")
            epoch = page["epoch"]
            for entry in page["entries"]:
                yield entry
            if not page.get("truncated"):
                return
            call = call.with_query(after=page["entries"][-1]["version"])

    async def json_lines(self, call: Call) -> AsyncGenerator[Json, None]:
        try:
            async with aclosing(self._lines(call)) as lines:
                async for line in lines:
                    yield json.loads(line)
        except httpx.TransportError as error:
            raise Unavailable(f"the transfer broke off: {error!r}") from error

    async def events(self, call: Call) -> AsyncGenerator[Json, None]:
        async with aclosing(self._events(call)) as events:
            async for cursor, row in events:
                if row is not None:
                    yield row | {"cursor": cursor}

    async def cursor_now(self, call: Call) -> str:
        """Where a watch that has no cursor begins. The gateway says so in its first event."""
        async with aclosing(self._events(call)) as events:
            cursor, _ = await anext(events)
        return cursor

    async def _events(self, call: Call) -> AsyncGenerator[tuple[str, Json | None], None]:
        """Opens the stream again after each break, from the last event that arrived whole."""
        call = replace(call, wait=KEEPALIVE_SECONDS)
        while True:
            event: dict[bytes, bytes] = {}
            with suppress(httpx.TransportError):
                async with aclosing(self._lines(call)) as lines:
                    async for line in lines:
                        if line:
                            name, _, value = line.partition(b": ")
                            event[name] = value
                            continue
                        if b"id" in event:
                            call = call.with_query(cursor=event[b"id"].decode())
                        if event.keys() & {b"id", b"data"}:
                            yield call.query["cursor"], json.loads(event.get(b"data", b"null"))
                        event = {}
            await self.io.sleep(_pause(1, None))

    async def _lines(self, call: Call) -> AsyncGenerator[bytes, None]:
        # httpx's own line reader also splits at U+2028, which JSON strings may hold.
        rest = b""
        async with aclosing(self.io.chunks(await self._send(call, stream=True))) as chunks:
            async for chunk in chunks:
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    yield line

    async def _send(self, call: Call, stream: bool = False) -> httpx.Response:
        """Returns a successful response. All attempts at a write carry the same idempotency key."""
        writes = call.body is not None
        if writes and not call.key:
            call = replace(call, key=uuid.uuid4().hex)
        in_doubt = False
        for attempt in itertools.count():
            response, credentials = None, self.settings.credentials()
            try:
                response = await self.io.send(self._request(call, credentials[0]), stream)
            except httpx.LocalProtocolError:
                # httpx's message would quote the header, which may be the token.
                raise ValueError("the token, scope or idempotency key cannot be sent in a header") from None
            except httpx.RequestError as cause:
                error = self._unanswered(cause, writes)
            else:
                if response.is_success and not (writes and _is_garbled(response)):
                    return response
                error = _error_in(response, writes)
            in_doubt |= isinstance(error, OutcomeUnknown)
            transient = isinstance(error, OutcomeUnknown | Unavailable | Overloaded)
            transient |= isinstance(error, Unauthenticated | TlsError) and credentials != self.settings.credentials()
            if not transient or attempt >= self.settings.retries:
                break
            await self.io.sleep(_pause(attempt, response))
        if in_doubt and (transient or isinstance(error, _BLIND_TO_KEY) or not error.body):
            message = f"the write may have been applied; send it again under the key {call.key} ({error.message})"
            raise OutcomeUnknown(message, {"idempotency_key": call.key}) from error
        raise error

    def _unanswered(self, cause: httpx.RequestError, writes: bool) -> KslateError:
        if fault := handshake_fault(cause):
            return TlsError(f"no TLS connection to {self.settings.server}: {fault}")
        kind = OutcomeUnknown if writes and not isinstance(cause, _NEVER_SENT) else Unavailable
        return kind(f"no answer from {self.settings.server}: {cause!r}")

    def _request(self, call: Call, token: str) -> httpx.Request:
        headers = {"Authorization": token and f"Bearer {token}", "Idempotency-Key": call.key}
        headers |= {"X-Kslate-Scope": self.scope, "Content-Type": None if call.body is None else "application/json"}
        headers["traceparent"] = traceparent()
        query = urlencode(given(**call.query), quote_via=quote)
        return self.io.pools.current.build_request(
            call.method,
            f"{self.settings.server}/v1/{call.path}{query and '?'}{query}",
            headers={name.encode(): value.encode() for name, value in headers.items() if value},
            content=None if call.body is None else encode(call.body).encode(),
            timeout=httpx.Timeout(self.settings.timeout, read=self.settings.timeout + (call.wait or 0)),
        )


def _object_in(response: httpx.Response) -> Json | None:
    with suppress(ValueError, TypeError):
        return dict(response.json())
    return None


def _is_garbled(response: httpx.Response) -> bool:
    return response.status_code != httpx.codes.NO_CONTENT and _object_in(response) is None


def _error_in(response: httpx.Response, writes: bool) -> KslateError:
    with suppress(ValueError, KeyError, TypeError):
        return error_of(response.json())
    # Something in between answered. If it failed, it may have passed the request on first.
    message = f"HTTP {response.status_code} from {response.url.host}, with no kslate refusal"
    if response.is_server_error or response.is_success:
        return OutcomeUnknown(message) if writes else Unavailable(message)
    return Overloaded(message) if response.status_code == httpx.codes.TOO_MANY_REQUESTS else KslateError(message)


def _pause(attempt: int, response: httpx.Response | None) -> float:
    asked = response.headers.get("Retry-After", "") if response else ""
    backoff = FIRST_PAUSE_SECONDS * 2.0 ** min(attempt, 16)
    return min(max(backoff, int(asked) if asked.isdecimal() else 0), LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.5)
