"""Bytes of any length as JSON: deflated, in base64, and if they are long, in a record's field `parts`."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Any

from .._client import Client
from .._errors import Json, NotFound, Stale

INLINE_BYTES = 32 << 10
PART_BYTES = 512 << 10

# The text itself, or the versions of the entries of `parts` that hold it.
Packed = str | list[int]


@dataclass
class Parts:
    """Bound to one life of a record. With no `epoch`, that is the life in which it first writes."""

    client: Client
    record: str
    epoch: str | None = None

    def pack(self, data: bytes) -> Packed:
        deflated = zlib.compress(data)
        if len(deflated) <= INLINE_BYTES:
            return b64encode(deflated).decode()
        return [self._append(deflated[start : start + PART_BYTES]) for start in range(0, len(deflated), PART_BYTES)]

    def unpack(self, packed: Packed) -> bytes:
        texts = [packed] if isinstance(packed, str) else [self._read(version) for version in packed]
        return zlib.decompress(b"".join(map(b64decode, texts)))

    def _append(self, part: bytes) -> int:
        receipt = self.client.append(self.record, "parts", b64encode(part).decode(), epoch=self.epoch)
        self.epoch = receipt["epoch"]
        return int(receipt["version"])

    def _read(self, version: int) -> str:
        page = self.client.get_field(self.record, "parts", after=version - 1, limit=1)
        if page["epoch"] != self.epoch:
            raise Stale(f"{self.record} was deleted while it was being read")
        return str(value_of(page["entries"][0], self.record))


def value_of(entry: Json, record: str) -> Any:
    if entry.get("redacted"):
        raise NotFound(f"{record} cannot be read, because a part of it has been erased")
    return entry["value"]
