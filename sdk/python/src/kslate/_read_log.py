"""Notes what an agent reads through a client while it decides, so that its writes can rest on that too."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ._errors import Json
from ._settings import Settings

_current: ContextVar["ReadLog | None"] = ContextVar("kslate_read_log", default=None)
_reads_count: ContextVar[bool] = ContextVar("kslate_reads_count", default=True)


@contextmanager
def no_premises() -> Iterator[None]:
    """What a client reads inside this block is no premise of the decision that is being made."""
    token = _reads_count.set(False)
    try:
        yield
    finally:
        _reads_count.reset(token)


@dataclass(frozen=True)
class Subject:
    """Marks a read of current values. NotFound means that `record` lacks `fields`, or all fields if none is named."""

    record: str | None = None
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class Seen:
    version: int
    epoch: str | None = None
    listed: bool = False


class ReadLog:
    """The last version of each field that one call of `decide` was shown. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._open = False
        self.seen: dict[tuple[str, str], Seen] = {}
        self.missing: set[str] = set()
        self._receipts: defaultdict[tuple[str, str], list[Json]] = defaultdict(list)

    @staticmethod
    def of(settings: Settings) -> "ReadLog | None":
        """The log of the decision under way in this context, if a client with these settings speaks for its agent."""
        log = _current.get()
        return log if log and log._settings.is_same_caller(settings) else None

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Afterwards the log no longer changes, even if a task that began inside goes on reading."""
        self._open = True
        log_token, count_token = _current.set(self), _reads_count.set(True)
        try:
            yield
        finally:
            _reads_count.reset(count_token)
            _current.reset(log_token)
            with self._lock:
                self._open = False

    def note_answer(self, answer: Json) -> None:
        with self._lock:
            if self._open and _reads_count.get():
                self.seen.update(_shown_in(answer))

    def note_not_found(self, subject: Subject) -> None:
        with self._lock:
            if not (self._open and _reads_count.get() and subject.record):
                return
            if subject.fields:
                self.seen.update({(subject.record, name): Seen(0) for name in subject.fields})
            else:
                self.seen = {key: seen for key, seen in self.seen.items() if key[0] != subject.record}
                self.missing.add(subject.record)

    def note_write(self, answer: Json) -> None:
        with self._lock:
            for receipt in answer.get("receipts", [answer]):
                if self._open and "version" in receipt:
                    self._receipts[receipt["record"], receipt["field"]].append(receipt)

    def after_own_writes(self, record: str, field: str, seen: Seen, appends: bool) -> Seen:
        """An agent has seen what it wrote itself, but not the entries that others may have put before its own."""
        for receipt in sorted(self._receipts.get((record, field), []), key=lambda receipt: receipt["version"]):
            if receipt["version"] == seen.version + 1 or (receipt["version"] > seen.version and not appends):
                seen = Seen(receipt["version"], receipt["epoch"])
        return seen


def _shown_in(answer: Json) -> Iterator[tuple[tuple[str, str], Seen]]:
    """The fields in a listing, a view, a record, a resumption or a single field."""
    if "records" in answer:
        for item in answer["records"]:
            for name, field in item["fields"].items():
                # A listing shows no entries. And workers that rested on each other's claims might never finish.
                if field["mode"] != "append" and (field["mode"] != "task" or field["state"] == "done"):
                    yield (item["record"], name), Seen(field["version"], item["epoch"], listed=True)
        return
    if isinstance(answer["record"], dict):
        answer = answer["record"]
    if "field" in answer:
        fields = {answer["field"]: answer}
    else:
        fields = answer["fields" if "fields" in answer else "changed_fields"]
    for name, field in fields.items():
        yield (answer["record"], name), Seen(field["version"], answer["epoch"])
