"""A thread's serialized values, numbered in the order of its log. Each may be a change to earlier ones."""

from collections import OrderedDict
from collections.abc import Iterable

from .._errors import Json
from ._delta import MATCH_BYTES, diff, patch
from ._parts import Parts

CACHE_BYTES = 8 << 20
# This many values stay cached whatever their size, since the next ones are compared with them.
CACHE_MIN_VALUES = 16

# What a serializer makes of a value: the name of its format, and its bytes.
Typed = tuple[str, bytes]


class Values:
    def __init__(self, parts: Parts) -> None:
        self.stored: list[Json] = []
        self._parts = parts
        self._cache: OrderedDict[int, bytes] = OrderedDict()
        self._cached_bytes = 0

    def encode(self, value: Typed, similar: Iterable[int | None]) -> Json:
        """The stored form of a value: a change to the `similar` ones, if that halves it."""
        kind, data = value
        bases = [number for number in similar if number is not None]
        if bases and len(data) > 2 * MATCH_BYTES:
            ranges, literal = diff(b"".join(self.read(number)[1] for number in bases), data)
            if 2 * len(literal) <= len(data):
                return {"type": kind, "bases": bases, "ranges": ranges, "data": self._parts.pack(literal)}
        return {"type": kind, "data": self._parts.pack(data)}

    def read(self, number: int) -> Typed:
        if number not in self._cache:
            self._rebuild(number)
        self._cache.move_to_end(number)
        return self.stored[number]["type"], self._cache[number]

    def remember(self, number: int, data: bytes) -> None:
        self._cache[number] = data
        self._cached_bytes += len(data)
        while self._cached_bytes > CACHE_BYTES and len(self._cache) > CACHE_MIN_VALUES:
            self._cached_bytes -= len(self._cache.popitem(last=False)[1])

    def _rebuild(self, wanted: int) -> None:
        """Builds the values that `wanted` rests on, oldest first, and holds each only until its last use."""
        last_use = {wanted: wanted}
        held: dict[int, bytes] = {}
        pending = [wanted]
        while pending:
            number = pending.pop()
            if number in self._cache:
                held[number] = self._cache[number]
                continue
            for base in self.stored[number].get("bases", []):
                if base not in last_use:
                    pending.append(base)
                last_use[base] = max(number, last_use.get(base, 0))
        for number in sorted(last_use.keys() - held.keys()):
            stored = self.stored[number]
            data = self._parts.unpack(stored["data"])
            if bases := stored.get("bases"):
                data = patch(b"".join(held[base] for base in bases), stored["ranges"], data)
                for base in bases:
                    if last_use[base] == number:
                        held.pop(base, None)
            held[number] = data
            self.remember(number, data)
