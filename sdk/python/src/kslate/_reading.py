"""One read of a record for one call of `decide`: what it showed, what was looked at and what has moved since."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

from ._client import Client
from ._client_reads import first_moved, premises_of
from ._errors import Json, KslateError, NotFound, Stopped
from ._once import once
from ._outline import Outline
from ._read_log import ReadLog, no_premises
from ._resumption import Resumption

# A decision that is quicker than this costs no watch.
WATCH_PAUSE_SECONDS = 0.2
WATCH_WAIT_SECONDS = 5


class Reading:
    def __init__(
        self,
        client: Client,
        outline: Outline,
        record: str,
        role: str | None,
        discarded: int | None,
        snapshot: Json | None,
    ) -> None:
        """A checkpoint that had read no further than the record version `discarded` is not shown.

        A `snapshot` is the record as a claim has just read it.
        """
        self.client = client
        self.record = record
        self.role = role
        self._outline = outline
        self._view: Json | None = None
        try:
            # A basis vouches for what stood before the decision, so it cannot be fetched afterwards.
            self._view = client.get_view(record) if outline.needs_basis() else None
            answer = self._view["record"] if self._view else snapshot or client.get_record(record)
        except NotFound:
            answer = {"record_version": 0, "epoch": None, "fields": outline.unwritten_fields()}
        self.version: int = answer["record_version"]
        self.epoch: str | None = answer["epoch"]
        self.fields: dict[str, Json] = answer["fields"]
        for name, field in self.fields.items():
            if field.get("truncated"):
                # A premise on the field vouches for all its entries, so `decide` must be shown all.
                field["entries"] = self._entries_up_to(name, field["version"])
        self.looked_at: set[str] = set()
        self.looked_at_sources = False
        self.is_stopped = False
        self._digest: str | None = answer.get("digest")
        self._latest = answer
        self.client_reads = ReadLog(client._session.settings)
        self.resumption = Resumption(client, record, answer, role, discarded)

    def inputs(self) -> set[str]:
        """The fields that an agent relies on when it takes the record as unchanged."""
        values = (name for name, field in self.fields.items() if field["mode"] != "task")
        return {name for name in values if self._outline.field(name).get("infer", True)}

    def outdated_checkpoint(self, task: str | None) -> int | None:
        """The record version of a checkpoint that the agent has trusted, and should not have."""
        return self.resumption.outdated_at(self.inputs(), self.looked_at, task)

    @once
    def client_premises(self) -> list[Json]:
        """On what `decide` read through a client and did not look up in its record. Ask once it has returned."""
        premises = premises_of(self.client_reads, self.client)
        return [one for one in premises if one["record"] != self.record or one["field"] not in self.looked_at]

    def premises(self, names: set[str]) -> list[Json]:
        return [{"field": name, "version": field["version"]} for name, field in self.fields.items() if name in names]

    def sources(self) -> list[Json]:
        self.looked_at_sources = True
        if not self._view and self.epoch:
            with suppress(NotFound), no_premises():
                self._view = self.client.get_view(self.record)
        return list(self._view["sources"]) if self._view else []

    def basis(self) -> list[Json]:
        """The record as it was read, even if the view is later, and its sources."""
        sources = [seen for seen in self._view["basis"] if seen["record"] != self.record] if self._view else []
        return [{"record": self.record, "digest": self._digest}, *sources] if self._digest else []

    def is_overtaken(self) -> bool:
        """Asks the gateway whether a field that was looked at has moved, or has become outdated."""
        if first_moved(self.client_premises, self.client):
            return True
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
            try:
                after = self._latest["record_version"]
                self._latest = self.client.get_record(self.record, after=after, wait_seconds=WATCH_WAIT_SECONDS)
            except Stopped:
                self.is_stopped = True
                return
            except NotFound:
                self._latest = {"record_version": 0, "epoch": None, "fields": {}}
            except (KslateError, RuntimeError):
                # The client may be closed under the last wait, which httpx reports as a RuntimeError.
                continue

    def _entries_up_to(self, name: str, version: int) -> list[Json]:
        """Versions rise, but with gaps, so a field's version does not count its entries."""
        return list(takewhile(lambda entry: entry["version"] <= version, self.client.entries(self.record, name)))
