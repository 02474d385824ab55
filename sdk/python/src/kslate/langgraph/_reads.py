"""The versions of items that one run has seen, and which of its tasks saw them."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

from langchain_core.runnables import RunnableConfig

# Limit on the items whose versions are remembered for one run. The oldest reads are forgotten first.
REMEMBERED_READS = 100_000

# A task's place in its run: for each graph around it, outermost first, the step's checkpoint id and the branch.
Place = tuple[tuple[str, str], ...]


def place_of(config: RunnableConfig) -> Place:
    configurable = config.get("configurable", {})
    branches = configurable.get("checkpoint_ns", "").split("|")
    steps = {len(ns.split("|")) if ns else 0: step for ns, step in configurable.get("checkpoint_map", {}).items()}
    return tuple((steps[depth], branch) for depth, branch in enumerate(branches) if depth in steps)


@dataclass
class Read:
    place: Place
    version: int
    # Whether a put that rested on this read was refused.
    refused: bool = False

    def is_parallel_to(self, place: Place) -> bool:
        return any(a[0] == b[0] and a[1] != b[1] for a, b in zip(self.place, place, strict=False))

    def shares_step_with(self, place: Place) -> bool:
        return bool(self.place and place) and self.place[0][0] == place[0][0]


class Reads:
    """Hold `lock` while using it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._by_record: OrderedDict[str, list[Read]] = OrderedDict()

    def basis(self, record: str, place: Place) -> Read | None:
        """The read that a put rests on: the last by this task or one before it, or else the last by any."""
        reads = self._by_record.get(record, [])
        preceding = [read for read in reads if not read.is_parallel_to(place)] or reads
        return preceding[-1] if preceding else None

    def note(self, record: str, place: Place, version: int) -> None:
        others = [read for read in self._by_record.pop(record, []) if read.place != place]
        earlier = [read for read in others if not read.shares_step_with(place)]
        current = [read for read in others if read.shares_step_with(place)]
        self._by_record[record] = [*earlier[-1:], *current, Read(place, version)]
        if len(self._by_record) > REMEMBERED_READS:
            self._by_record.popitem(last=False)

    def note_found(self, record: str, place: Place, version: int) -> None:
        """For a search, which may return an item by chance. It replaces an earlier read only after a refusal."""
        read = self.basis(record, place)
        if not read or read.refused or read.is_parallel_to(place):
            self.note(record, place, version)
