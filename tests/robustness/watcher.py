"""A reader of the feed that resumes from its cursor, on any gateway, whenever its stream ends."""

import json
import random
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import urlencode

from .caller import RETRY_SECONDS, authorization
from .cluster import IDENTITIES, Gateway
from .history import Event, Watch, digest_of
from .waiting import BrokenError
from .workload import CLASS

QUIET_SECONDS = 1
# The reader also hangs up by itself, after at most this many events.
EVENTS_PER_CONNECTION = 300


class Watcher:
    def __init__(self, watch: Watch, cursor: str | None, gateways: list[Gateway], rng: random.Random) -> None:
        self.watch = watch
        # The last `seq` received of each record.
        self.reached: dict[str, int] = {}
        self._cursor = cursor
        self._gateways = gateways
        self._rng = rng

    def act(self) -> None:
        """Follows the feed for the life of one connection."""
        if connection := self._rng.choice(self._gateways).connect():
            with closing(connection), suppress(OSError, HTTPException), self._open(connection) as response:
                if response.status == 200:
                    self._follow(response)
                elif response.status not in (429, 503):
                    raise BrokenError(f"{self.watch.name} was answered {response.read().decode()}")
        time.sleep(RETRY_SECONDS)

    def _open(self, connection: HTTPConnection) -> HTTPResponse:
        headers = authorization(IDENTITIES[0])
        query = {"id": self.watch.record.partition("/")[2]} if self.watch.record else {}
        if self._cursor and self.watch.events and self._rng.random() < 0.5:
            headers["Last-Event-ID"] = self._cursor
        elif self._cursor:
            query["cursor"] = self._cursor
        connection.sock.settimeout(QUIET_SECONDS)
        connection.request("GET", f"/v1/watch/{CLASS}?{urlencode(query)}", headers=headers)
        return connection.getresponse()

    def _follow(self, response: HTTPResponse) -> None:
        self.watch.resumptions += bool(self.watch.events)
        enough = len(self.watch.events) + self._rng.randint(1, EVENTS_PER_CONNECTION)
        event: dict[str, str] = {}
        while len(self.watch.events) < enough and (line := response.readline().decode()):
            if line != "\n":
                name, _, value = line.removesuffix("\n").partition(": ")
                event[name] = value
                continue
            if self._cursor is None:
                self.watch.since = time.monotonic()
            self._cursor = event.get("id", self._cursor)
            if "data" in event:
                row = json.loads(event["data"])
                self.watch.events.append(Event(row["record"], row["seq"], digest_of(row)))
                self.reached[row["record"]] = row["seq"]
            event = {}
