"""One read of a record for one call of `decide`: what it showed, what was looked at and what has moved since."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from ._client import Client
from ._errors import Json, KslateError, Malformed, NotFound
from ._outline import Outline

# A decision that is quicker than this costs no watch.
WATCH_PAUSE_SECONDS = 0.2
WATCH_WAIT_SECONDS = 5


class Reading:
    def __init__(self, client: Client, outline: Outline, record: str, role: str | None) -> None:
        self.client = client
        self.record = record
        self.role = role
        self._view: Json | None = None
        try:
            # A basis vouches for what stood before the decision, so it cannot be fetched afterwards.
            self._view = client.get_view(record) if outline.needs_basis() else None
            answer = self._view["record"] if self._view else client.get_record(record)
        except NotFound:
            answer = {"record_version": 0, "epoch": None, "fields": outline.unwritten_fields()}
        self.version: int = answer["record_version"]
        self.epoch: str | None = answer["epoch"]
        self.fields: dict[str, Json] = answer["fields"]
        for name, field in self.fields.items():
            if field.get("truncated"):
                # A premise on the field vouches for all its entries, so `decide` must be shown all.
                field["entries"] = list(islice(client.entries(record, name), field["version"]))
        self.looked_at: set[str] = set()
        self.looked_at_sources = False
        self._digest: str | None = answer.get("digest")
        self._latest = answer
        self._resumption = self._resume() if self.epoch else None

    def resumption(self) -> Json | None:
        if isinstance(self._resumption, Malformed):
            raise self._resumption
        return self._resumption

    def changes(self) -> dict[str, Json]:
        resumption = self.resumption()
        if not resumption or "document" not in resumption:
            return {name: field for name, field in self.fields.items() if field["version"]}
        # The gateway shows only so many new entries. Better to repeat old ones than to miss some.
        changed = resumption["changed_fields"]
        return {name: self.fields[name] if field.get("truncated") else field for name, field in changed.items()}

    def premises(self, names: set[str]) -> list[Json]:
        return [{"field": name, "version": field["version"]} for name, field in self.fields.items() if name in names]

    def sources(self) -> list[Json]:
        self.looked_at_sources = True
        if not self._view and self.epoch:
            with suppress(NotFound):
                self._view = self.client.get_view(self.record)
        return list(self._view["sources"]) if self._view else []

    def basis(self) -> list[Json]:
        """The record as it was read, even if the view is later, and its sources."""
        sources = [seen for seen in self._view["basis"] if seen["record"] != self.record] if self._view else []
        return [{"record": self.record, "digest": self._digest}, *sources] if self._digest else []

    def is_overtaken(self) -> bool:
        """Asks the gateway whether a field that was looked at has moved, or has become outdated."""
        try:
            latest = self.client.get_record(self.record)
        except NotFound:
            return self.epoch is not None
        return self.epoch not in (None, latest["epoch"]) or any(
            latest["fields"].get(name, field).get(member) != field.get(member)
            for name, field in self.fields.items()
            if name in self.looked_at
            for member in ("version", "outdated")
        )

    def has_moved(self, names: set[str]) -> bool:
        """Goes by field versions, which renewals and checkpoints leave alone."""
        latest = self._latest
        return self.epoch not in (None, latest["epoch"]) or any(
            latest["fields"].get(name, field)["version"] != field["version"]
            for name, field in self.fields.items()
            if name in names
        )

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Keeps `has_moved` current. It is only a hint, so the watcher may fail, and is not waited for."""
        finished = threading.Event()
        threading.Thread(target=self._watch, args=(finished,), name="kslate-watch", daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def _watch(self, finished: threading.Event) -> None:
        while not finished.wait(WATCH_PAUSE_SECONDS):
            # The client may be closed under the last wait, which httpx reports as a RuntimeError.
            with suppress(KslateError, RuntimeError):
                after = self._latest["record_version"]
                self._latest = self.client.get_record(self.record, after=after, wait_seconds=WATCH_WAIT_SECONDS)

    def _resume(self) -> Json | Malformed | None:
        try:
            return self.client.resume(self.record, role=self.role)
        except NotFound:
            return None
        except Malformed as several_roles:
            # This matters only to an agent that asks for its checkpoint.
            return several_roles
