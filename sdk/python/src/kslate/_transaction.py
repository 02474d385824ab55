"""Turns a decision into the items of a transaction, guarded by the read that it was made on."""

from collections import Counter

from ._claim import Claim
from ._errors import Json
from ._outline import Outline
from ._reading import Reading
from ._session import given
from ._writes import Grant, Revoke, Write

# The gateway's limit on one write.
PREMISES_PER_WRITE = 256
# Each write repeats the premises from a client's reads. This many in all leave most of a request's 1 MiB to values.
CLIENT_PREMISES_PER_TRANSACTION = 1024


class Transaction:
    """The gateway judges premises and bases as of before the transaction, but expected versions as of each write."""

    def __init__(self, writes: list[Write], reading: Reading, outline: Outline, claim: Claim | None) -> None:
        self._writes = writes
        self._reading = reading
        self._outline = outline
        self._fence = [claim.fence] if claim else []
        self._looked_at = reading.looked_at - {claim.field} if claim else reading.looked_at
        self._readable = set(reading.fields)
        self._written = {write.field for write in writes}
        read = [one for one in reading.client_premises if not (claim and self._is_on(one, {claim.field}))]
        room = PREMISES_PER_WRITE - len(reading.fields) - len(self._fence)
        room = max(0, min(room, CLIENT_PREMISES_PER_TRANSACTION // (len(writes) + 1)))
        self._client_premises = read[:room]
        # The request has no room for these, so the caller must check them before it sends it.
        self.unsent_premises = read[room:]

    def items(self) -> list[Json]:
        earlier: Counter[str] = Counter()
        items = []
        for write in self._writes:
            left_out = self._left_out_of_grant(write) if isinstance(write, Grant) else set()
            item = write.members() | self._guards(write.field, self._premises(left_out), write.basis or [])
            field = self._reading.fields.get(write.field) or self._outline.field(write.field)
            if field.get("mode") == "versioned" or isinstance(write, Grant | Revoke):
                item["expected_version"] = field.get("version", 0) + earlier[write.field]
            earlier[write.field] += 1
            items.append(item)
        return items

    def release(self, claim: Claim, postpone_seconds: int | None) -> Json:
        """The item that finishes or postpones the task along with the writes."""
        # Without a premise on each input that it wrote itself, the agent would reopen its own task for ever.
        premises = self._premises(set())
        named = {premise["field"] for premise in premises if self._is_on(premise, self._written)}
        premises += self._reading.premises((self._written & self._inputs(claim)) - named)
        guards = self._guards(claim.field, premises, [])
        ending: Json = {"done": True} if postpone_seconds is None else {"postpone_seconds": postpone_seconds}
        return guards | ending | {"op": "claim", "field": claim.field, "lease_seconds": 0, **claim.holder}

    def inputs_after(self, claim: Claim, receipts: list[Json]) -> list[Json]:
        """The premises of a release that follows the transaction: the task's inputs, as the agent left them."""
        own = {receipt["field"]: receipt["version"] for receipt in receipts}
        inputs = self._inputs(claim)
        read = {
            premise["field"]: premise["version"] for premise in self._premises(set()) if self._is_on(premise, inputs)
        }
        versions = (read | own).items()
        return [{"field": name, "version": version} for name, version in versions if name in inputs & self._readable]

    def _inputs(self, claim: Claim) -> set[str]:
        return set(self._outline.field(claim.field).get("reopen_on", []))

    def _left_out_of_grant(self, grant: Grant) -> set[str]:
        """A spend checks its grant's premises again, so one that this transaction moves would void the grant."""
        moving = self._written - {grant.field}
        if needed := sorted(moving & set(self._outline.field(grant.field).get("depends_on", []))):
            raise ValueError(f"{grant.field} depends on {needed[0]}, so one decision cannot write that and grant it")
        # The writes that move them still carry those premises, which guards the transaction as a whole.
        return moving

    def _premises(self, left_out: set[str]) -> list[Json]:
        """All that the decision rests on, except those fields of its own record."""
        read = [premise for premise in self._client_premises if not self._is_on(premise, left_out)]
        return self._reading.premises(self._looked_at - left_out) + read

    def _is_on(self, premise: Json, fields: set[str]) -> bool:
        return premise.get("record", self._reading.record) == self._reading.record and premise["field"] in fields

    def _guards(self, field: str, premises: list[Json], basis: list[Json]) -> Json:
        reading = self._reading
        if reading.looked_at_sources or self._outline.field(field).get("basis") == "required":
            basis = [*basis, *(seen for seen in reading.basis() if seen not in basis)]
        based_on = premises + self._fence
        return given(record=reading.record, epoch=reading.epoch, based_on=based_on, basis=basis or None)
