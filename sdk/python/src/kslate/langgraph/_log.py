"""A copy of one thread's log, which follows the record and adds entries to it."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable

from .._client import Client
from .._errors import Json, NotFound, Stale, StalePremise
from ._namespace import Namespace
from ._parts import Parts, value_of
from ._values import Typed, Values

PAGE_ENTRIES = 1000


class Draft:
    """The values of an entry that is being made."""

    def __init__(self, values: Values) -> None:
        self.stored: list[Json] = []
        self.data: dict[int, bytes] = {}
        self._values = values

    def add(self, value: Typed, *similar: int | None) -> int:
        """Gives the number that the value will have."""
        number = len(self._values.stored) + len(self.stored)
        self.stored.append(self._values.encode(value, similar))
        self.data[number] = value[1]
        return number


class Log:
    """Hold `lock` while using it."""

    def __init__(self, client: Client, record: str) -> None:
        self.lock = threading.Lock()
        self.record = record
        self._client = client
        self.clear()

    def clear(self) -> None:
        self.thread_id = ""
        self.version = 0
        self.namespaces: defaultdict[str, Namespace] = defaultdict(Namespace)
        self.parts = Parts(self._client, self.record)
        self.values = Values(self.parts)
        self._count = 0

    def refresh(self) -> None:
        """Reads the entries that are new. If the record was deleted or restored, it starts over."""
        try:
            while not self._catch_up():
                self.clear()
        except NotFound as error:
            self.clear()
            if not error.body:  # Not the gateway's refusal: an entry has been erased.
                raise

    def append(self, thread_id: str, make: Callable[[Draft], Json | None]) -> None:
        """Adds the entry that `make` gives, if any. `make` is called again if another writer came first."""
        while True:
            self.refresh()
            draft = Draft(self.values)
            entry = make(draft)
            if entry is None:
                return
            entry["values"] = draft.stored
            if not self.version:
                entry["thread"] = thread_id
            value = {"entry": self.parts.pack(json.dumps(entry, separators=(",", ":")).encode())}
            premise = {"field": "log", "version": self.version}
            try:
                receipt = self._client.append(self.record, "log", value, based_on=[premise], epoch=self.parts.epoch)
            except (Stale, StalePremise):
                continue
            self.parts.epoch = receipt["epoch"]
            self._apply(entry, receipt["version"])
            for number, data in draft.data.items():
                self.values.remember(number, data)
            return

    def _catch_up(self) -> bool:
        """False if the record does not continue this copy."""
        entries: list[Json] = []
        while True:
            after = entries[-1]["version"] if entries else self.version
            page = self._client.get_field(self.record, "log", after=after, limit=PAGE_ENTRIES)
            if self.parts.epoch not in (None, page["epoch"]):
                return False
            self.parts.epoch = page["epoch"]
            entries += page.get("entries", [])
            if not page.get("truncated"):
                break
        if self._count and self._count + len(entries) != page.get("count", page["version"]):
            return False
        for entry in entries:
            self._apply(json.loads(self.parts.unpack(value_of(entry, self.record)["entry"])), entry["version"])
        return True

    def _apply(self, entry: Json, version: int) -> None:
        self.thread_id = entry.get("thread", self.thread_id)
        self.values.stored += entry["values"]
        self.namespaces[entry["ns"]].apply(entry, version)
        if entry["root_turn"]:
            self.namespaces[""].advance(version, entry["root_turn"])
        self.version = version
        self._count += 1
