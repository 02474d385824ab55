"""What `decide` is given."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from ._claim import Claim
from ._errors import Json, StalePremise
from ._reading import Reading


@dataclass(frozen=True, kw_only=True)
class Field:
    """A field as it was read, or one entry of an append field. What does not apply to its mode is None or empty."""

    mode: str
    version: int
    value: Any = None
    """None if unwritten or redacted. For an append field, the list of its entries' values."""
    entries: list["Field"] = field(default_factory=list)
    author: str | None = None
    at: str | None = None
    evidence: str | None = None
    invocation: Json | None = None
    digest: str | None = None
    """Of the row that wrote it, by which it is cited."""
    cites: list[Json] = field(default_factory=list)
    redacted: bool = False
    outdated: list[Json] = field(default_factory=list)
    state: str | None = None
    attempts: int | None = None
    owner: str | None = None
    instance: str | None = None
    lease_expires_at: str | None = None
    error: str | None = None
    """Why an earlier attempt at the task failed."""
    blocked_by: list[Json] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    available_at: str | None = None
    to: str | None = None
    grant_expires_at: str | None = None


_MEMBERS = {member.name for member in fields(Field)}


def _field_of(shown: Json) -> Field:
    members = {name: value for name, value in shown.items() if name in _MEMBERS}
    if shown["mode"] == "append":
        entries = [_field_of(entry | {"mode": "entry"}) for entry in shown.get("entries", [])]
        members |= {"entries": entries, "value": [entry.value for entry in entries]}
    return Field(**members)


class _Fields(Mapping[str, Field]):
    """Notes each name that is looked up or iterated over."""

    def __init__(self, shown: Mapping[str, Json], looked_at: set[str]) -> None:
        self._fields = {name: _field_of(one) for name, one in shown.items()}
        self._looked_at = looked_at

    def __getitem__(self, name: str) -> Field:
        self._looked_at.add(name)
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        for name in self._fields:
            self._looked_at.add(name)
            yield name

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        # The values are left out: a log line must not add premises, and a prompt must not go without them.
        return f"<fields {', '.join(self._fields)}>"


class _Changes(_Fields):
    """Counting or listing the changes also shows that the other fields have none, so the writes rest on those too."""

    def __init__(self, shown: Mapping[str, Json], looked_at: set[str], inputs: set[str]) -> None:
        super().__init__(shown, looked_at)
        self._inputs = inputs

    def __iter__(self) -> Iterator[str]:
        self._looked_at |= self._inputs
        return super().__iter__()

    def __len__(self) -> int:
        self._looked_at |= self._inputs
        return super().__len__()


class Record(_Fields):
    """The fields that the agent may read, by name. Each that it looks at becomes a premise of its writes."""

    def __init__(self, reading: Reading, claim: Claim | None, deadline: float) -> None:
        super().__init__(reading.fields, reading.looked_at)
        self.name = reading.record
        self.id = reading.record.partition("/")[2]
        self._reading = reading
        self._claim = claim
        self._deadline = deadline

    def __contains__(self, name: object) -> bool:
        """Whether the agent may read the field. That says nothing of its value, so it is no premise."""
        return name in self._fields

    def __repr__(self) -> str:
        return f"<Record {self.name}>"

    @property
    def cancelled(self) -> Literal["deadline", "stopped", "lease_lost", "premise_moved"] | None:
        """Why further work is wasted, if it is. Whatever `decide` then returns is not applied."""
        if time.monotonic() >= self._deadline:
            return "deadline"
        if self._reading.is_stopped or (self._claim and self._claim.stop):
            return "stopped"
        if self._claim and (self._claim.ended or self._reading.has_moved({self._claim.field})):
            return "lease_lost"
        return "premise_moved" if self._reading.has_moved(self._looked_at) else None

    @property
    def checkpoint(self) -> Json | None:
        """The document that the role has last saved. If that is newer than the record, the agent decides again.

        If the agent does not look at `changes` too, and the record has changed since, it decides again with None here.
        """
        return self._reading.resumption.document()

    @property
    def changes(self) -> Mapping[str, Field]:
        """The fields written since the checkpoint's read, with only their newer entries; without one, all written."""
        changes = self._reading.resumption.changes()
        if self._claim:
            changes.pop(self._claim.field, None)
        return _Changes(changes, self._looked_at, self._reading.inputs())

    @property
    def sources(self) -> list[Json]:
        """The records that the current values cite, with their states. Looking gives every write the view's basis."""
        return self._reading.sources()

    def save_checkpoint(self, document: Json) -> None:
        """Saves at once, under the claim's fence. Raises a Conflict if the task is lost; let that end `decide`."""
        reading, claim = self._reading, self._claim
        # Or the agent would later be shown its new checkpoint, in place of the one that it began with.
        reading.resumption.load()
        # Notes that are built on outdated ones are no newer than those.
        outdated = reading.outdated_checkpoint(claim.field if claim else None)
        try:
            reading.client.checkpoint(
                self.name,
                document,
                role=reading.role,
                record_version=reading.version if outdated is None else outdated,
                based_on=[claim.fence] if claim else None,
                epoch=reading.epoch,
            )
        except StalePremise:
            if claim:
                claim.ended = True
            raise

    async def asave_checkpoint(self, document: Json) -> None:
        """`save_checkpoint` for an async `decide`."""
        await asyncio.to_thread(self.save_checkpoint, document)
