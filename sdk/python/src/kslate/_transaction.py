"""Turns a decision into the items of a transaction, guarded by the read that it was made on."""

from collections import Counter

from ._claim import Claim
from ._errors import Json
from ._outline import Outline
from ._reading import Reading
from ._session import given
from ._writes import Grant, Revoke, Write


class Transaction:
    """The gateway judges premises and bases as of before the transaction, but expected versions as of each write."""

    def __init__(self, writes: list[Write], reading: Reading, outline: Outline, claim: Claim | None) -> None:
        self._writes = writes
        self._reading = reading
        self._outline = outline
        self._fence = [claim.fence] if claim else []
        self._looked_at = reading.looked_at - {claim.field} if claim else reading.looked_at
        self._written = {write.field for write in writes}

    def items(self) -> list[Json]:
        earlier: Counter[str] = Counter()
        items = []
        for write in self._writes:
            premised = self._premised_by_grant(write) if isinstance(write, Grant) else self._looked_at
            item = write.members() | self._guards(write.field, premised, write.basis or [])
            field = self._reading.fields.get(write.field) or self._outline.field(write.field)
            if field.get("mode") == "versioned" or isinstance(write, Grant | Revoke):
                item["expected_version"] = field.get("version", 0) + earlier[write.field]
            earlier[write.field] += 1
            items.append(item)
        return items

    def release(self, claim: Claim) -> Json:
        """The item that finishes the task along with the writes."""
        # Without a premise on each input that it wrote itself, the agent would reopen its own task for ever.
        guards = self._guards(claim.field, self._looked_at | (self._written & self._inputs(claim)), [])
        return guards | {"op": "claim", "field": claim.field, "lease_seconds": 0, "done": True, **claim.holder}

    def inputs_after(self, claim: Claim, receipts: list[Json]) -> list[Json]:
        """The premises of a release that follows the transaction: the task's inputs, as the agent left them."""
        own = {receipt["field"]: receipt["version"] for receipt in receipts}
        premises = self._reading.premises((self._looked_at | self._written) & self._inputs(claim))
        return [premise | {"version": own.get(premise["field"], premise["version"])} for premise in premises]

    def _inputs(self, claim: Claim) -> set[str]:
        return set(self._outline.field(claim.field).get("reopen_on", []))

    def _premised_by_grant(self, grant: Grant) -> set[str]:
        """A spend checks its grant's premises again, so one that this transaction moves would void the grant."""
        moving = self._written - {grant.field}
        if needed := sorted(moving & set(self._outline.field(grant.field).get("depends_on", []))):
            raise ValueError(f"{grant.field} depends on {needed[0]}, so one decision cannot write that and grant it")
        # The writes that move them still carry those premises, which guards the transaction as a whole.
        return self._looked_at - moving

    def _guards(self, field: str, premised: set[str], basis: list[Json]) -> Json:
        reading = self._reading
        if reading.looked_at_sources or self._outline.field(field).get("basis") == "required":
            basis = [*basis, *(seen for seen in reading.basis() if seen not in basis)]
        based_on = reading.premises(premised) + self._fence
        return given(record=reading.record, epoch=reading.epoch, based_on=based_on, basis=basis or None)
