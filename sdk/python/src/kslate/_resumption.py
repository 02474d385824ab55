"""A role's checkpoint as one call of `decide` finds it: the document, what has changed since, and how it was used."""

from collections.abc import Iterator

from ._client import Client
from ._errors import Json, Malformed, NotFound, StalePremise
from ._once import once
from ._read_log import no_premises


class Resumption:
    def __init__(self, client: Client, record: str, read: Json, role: str | None, discarded: int | None) -> None:
        """`read` is the record as `decide` is shown it, with all its entries.

        A checkpoint that had read no further than the record version `discarded` is ignored.
        """
        self._client = client
        self._record = record
        self._read = read
        self._fields: dict[str, Json] = read["fields"]
        self._role = role
        self._discarded = discarded
        self._saved: Json | None = None
        self._ambiguity: Malformed | None = None
        self._changed = {name: field for name, field in self._fields.items() if field["version"]}
        self._document_was_used = self._changes_were_used = False

    def load(self) -> bool:
        """Says whether there is a checkpoint. Most agents keep none, so the gateway is asked only on first use."""
        return self._has_checkpoint

    @once
    def _has_checkpoint(self) -> bool:
        if self._read["epoch"]:
            with no_premises():
                self._fetch()
        return self._saved is not None

    def _fetch(self) -> None:
        try:
            saved = self._client.resume(self._record, role=self._role)
        except NotFound:
            return
        except Malformed as several_roles:
            # This matters only to an agent that asks for its checkpoint.
            self._ambiguity = several_roles
            return
        if saved["epoch"] != self._read["epoch"] or saved["saved_record_version"] > self._read["record_version"]:
            raise StalePremise(f"the checkpoint of {self._record} is newer than the record that was read")
        is_discarded = self._discarded is not None and saved["saved_record_version"] <= self._discarded
        if "document" not in saved or is_discarded:
            return
        self._saved = saved
        self._changed = saved["changed_fields"]
        if cut := [name for name, field in self._changed.items() if field.get("truncated")]:
            self._complete(cut, saved["saved_record_version"])

    def document(self) -> Json | None:
        self.load()
        if self._ambiguity:
            raise self._ambiguity
        self._document_was_used = True
        return self._saved["document"] if self._saved else None

    def changes(self) -> dict[str, Json]:
        self.load()
        if self._ambiguity:
            raise self._ambiguity
        self._changes_were_used = True
        return dict(self._changed)

    def is_trusted(self) -> bool:
        """Whether the agent took the document without asking what has changed since."""
        return self._saved is not None and self._document_was_used and not self._changes_were_used

    def outdated_at(self, inputs: set[str], looked_at: set[str], task: str | None) -> int | None:
        """The checkpoint's record version, if it is trusted although another writer has changed one of `inputs`."""
        if not self._saved or not self.is_trusted():
            return None
        # New entries falsify no old ones, so an agent that has looked at them can go on.
        suspect = {
            name
            for name, field in self._changed.items()
            if name in inputs and not (field["mode"] == "append" and name in looked_at)
        }
        since: int = self._saved["saved_record_version"]
        rows = (row for name in suspect for row in self._writes(name, since))
        return None if all(_is_decision_of(self._saved["author"], task, row) for row in rows) else since

    def _writes(self, name: str, since: int) -> Iterator[Json]:
        for row in self._client.history(self._record, field=name, outcome="APPLIED"):
            if "record_version" not in row:
                continue
            if row["record_version"] <= since:
                return
            yield row

    def _complete(self, names: list[str], since: int) -> None:
        """The gateway shows only so many new entries. The others are those past the field's version at that time."""
        then = self._client.get_record(self._record, fields=names, at=since)["fields"] if since else {}
        for name in names:
            last_read = then[name]["version"] if then else 0
            entries = [entry for entry in self._fields[name]["entries"] if entry["version"] > last_read]
            self._changed[name] = self._fields[name] | {"entries": entries}


def _is_decision_of(author: str, task: str | None, row: Json) -> bool:
    """Whether the row was written as `run` writes for this agent: in a transaction, and under the task's fence."""
    fences = [premise["field"] for premise in row.get("based_on", []) if premise.get("kind") == "fence"]
    return row["author"] == author and "txn" in row and (task is None or task in fences)
