"""The store's items as records: reading, writing at a version, and erasing."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import Item

from .._client import Client
from .._errors import Json, NotFound
from .._once import once
from ._names import ITEMS, item_prefix
from ._parts import Parts
from ._values import Typed

_SERDE = JsonPlusSerializer()


class ItemRecord:
    """One record as it was read. It is false if it holds no item."""

    def __init__(self, client: Client, record: str, epoch: str | None, field: Json) -> None:
        self.record = record
        self.version: int = field["version"]
        self._client = client
        self._parts = Parts(client, record, epoch)
        self._stored: Json = field.get("value") or {}
        self._at: str = field.get("at", "")

    def __bool__(self) -> bool:
        return bool(self._stored)

    @once
    def name(self) -> tuple[tuple[str, ...], str]:
        namespace, key = json.loads(self._parts.unpack(self._stored["name"]))
        return tuple(namespace), key

    def load(self) -> Item:
        kind, data = self._stored["type"], self._parts.unpack(self._stored["data"])
        if kind == "v8":
            raise TypeError(f"the item {self.name} is not plain JSON, so only TypeScript can read it")
        return Item(
            namespace=self.name[0],
            key=self.name[1],
            value=json.loads(data) if kind == "json" else _SERDE.loads_typed((kind, data)),
            created_at=datetime.fromisoformat(self._stored["created_at"] or self._at),
            updated_at=datetime.fromisoformat(self._at),
        )

    def replace(self, namespace: tuple[str, ...], key: str, value: dict[str, Any], premises: list[Json]) -> int:
        """Gives the new version. Raises Stale if the record has changed."""
        kind, data = _dump(value)
        stored = {
            "name": self._parts.pack(json.dumps([namespace, key]).encode()),
            "type": kind,
            "data": self._parts.pack(data),
            "created_at": (self._stored["created_at"] or self._at) if self else None,
        }
        return int(self._put(stored, premises)["version"])

    def erase(self, premises: list[Json]) -> int:
        """Like `replace`. It redacts rows, since a record's deletion could not be tied to a version."""
        if not self.version:
            return 0
        receipt = self._put(None, premises)
        rows = self._client.history(self.record)
        for seq in [row["seq"] for row in rows if row["seq"] < receipt["seq"] and row.get("value") is not None]:
            self._client.redact(self.record, seq, evidence="the item was deleted through LangGraph")
        return int(receipt["version"])

    def _put(self, stored: Json | None, premises: list[Json]) -> Json:
        return self._client.put(
            self.record,
            "item",
            stored,
            expected_version=self.version,
            epoch=self._parts.epoch,
            based_on=premises or None,
        )


def read_item(client: Client, record: str) -> ItemRecord:
    try:
        field = client.get_field(record, "item")
    except NotFound:
        field = {"version": 0}
    return ItemRecord(client, record, field.get("epoch"), field)


def items_under(client: Client, prefix: tuple[str, ...]) -> Iterator[ItemRecord]:
    """The most recently written comes first."""
    where = {"id": {"prefix": item_prefix(prefix)}} if prefix else None
    for found in client.list_records(ITEMS, where=where, order="-updated_at", fields=["item"]):
        item = ItemRecord(client, found["record"], found["epoch"], found["fields"]["item"])
        if item and item.name[0][: len(prefix)] == prefix:
            yield item


def _dump(value: dict[str, Any]) -> Typed:
    """As JSON if that loses nothing, so that TypeScript can read it too."""
    with suppress(TypeError, ValueError):
        if _is_plain(value):
            return "json", json.dumps(value, allow_nan=False).encode()
    return _SERDE.dumps_typed(value)


def _is_plain(value: object) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_plain(member) for key, member in value.items())
    if type(value) is list:
        return all(map(_is_plain, value))
    return value is None or type(value) in (str, int, float, bool)
