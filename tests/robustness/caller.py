"""Sends one client's calls to gateways of its choice, and records each attempt."""

import json
import random
import sys
import time
from http.client import HTTPConnection, HTTPException

from .cluster import Gateway, token_of
from .history import Attempt, History, Json, Read, Request
from .waiting import PATIENCE_SECONDS, BrokenError

ROUTES = {
    "put": ("PUT", ""),
    "append": ("POST", ""),
    "claim": ("PUT", "/claim"),
    "force_release": ("POST", "/force-release"),
}
RETRY_SECONDS = 0.01


class Caller:
    def __init__(self, identity: str, gateways: list[Gateway], history: History, rng: random.Random) -> None:
        self.identity = identity
        self._gateways = gateways
        self._history = history
        self._rng = rng
        self._connections: dict[Gateway, HTTPConnection] = {}

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def read(self, record: str) -> Attempt:
        attempt = self._call("GET", f"/v1/records/{record}")
        if attempt.status == 200:
            # Whole entries, a hundred to a read, would make up most of a long history.
            log = attempt.answer["fields"]["log"]
            log["entries"] = [sys.intern(entry["value"]) for entry in log.get("entries", [])]
        self._history.reads.append(Read(record, attempt))
        return attempt

    def write(self, request: Request, keyed: bool, timeout: float = PATIENCE_SECONDS) -> Attempt:
        """Sends the request, and with a key repeats it until it is settled. `timeout` is for the first attempt."""
        body: Json
        if request.is_transaction:
            method, path, body = "POST", "/v1/transactions", {"writes": request.writes}
        else:
            body = dict(request.writes[0])
            op = body.pop("op")
            method, suffix = ROUTES.get(op, ("POST", f"/{op}"))
            path = f"/v1/records/{body.pop('record')}/fields/{body.pop('field')}{suffix}"
        if not request.attempts:
            self._history.requests.append(request)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            attempt = self._call(method, path, body, {"Idempotency-Key": request.name} if keyed else {}, timeout)
            request.attempts.append(attempt)
            if attempt.is_settled or not keyed:
                return attempt
            if attempt.returned > deadline:
                raise BrokenError(f"{request.name} was not settled within {PATIENCE_SECONDS} s")
            timeout = PATIENCE_SECONDS
            time.sleep(RETRY_SECONDS)

    def take_head(self) -> None:
        self._history.heads.append(self._call("GET", "/v1/head"))

    def export(self, record: str) -> Attempt:
        """The answer has the chain as `rows`."""
        return self._call("GET", f"/v1/records/{record}/export")

    def _connect(self) -> tuple[Gateway, HTTPConnection]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            gateway = self._rng.choice(self._gateways)
            if connection := self._connections.pop(gateway, None) or gateway.connect():
                return gateway, connection
            time.sleep(RETRY_SECONDS)
        raise BrokenError(f"no gateway took a connection for {PATIENCE_SECONDS} s")

    def _call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        headers: dict[str, str] | None = None,
        timeout: float = PATIENCE_SECONDS,
    ) -> Attempt:
        gateway, connection = self._connect()
        connection.sock.settimeout(timeout)
        sent = json.dumps(body).encode() if body else None
        called = time.monotonic()
        try:
            connection.request(method, path, sent, authorization(self.identity) | (headers or {}))
            response = connection.getresponse()
            text = response.read()
        except (OSError, HTTPException):
            connection.close()
            return Attempt(gateway.number, called, time.monotonic(), 0, {})
        returned = time.monotonic()
        if not response.will_close:
            self._connections[gateway] = connection
        is_export = response.status == 200 and path.endswith("/export")
        answer = {"rows": list(map(json.loads, text.splitlines()))} if is_export else json.loads(text)
        return Attempt(gateway.number, called, returned, response.status, answer)


def authorization(identity: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token_of(identity)}"}
