"""Finds one order of all steps and reads that agrees with the chains, with what each saw, and with real time.

The chains spare the search that makes linearizability expensive to check: they order each record's writes, and a
version that was seen places the observer between two of them. What remains is a topological sort.
"""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from .history import APPLIED, TAKINGS, Json, Read, needs_among
from .steps import Step

# A record, one of its fields or None for the whole, and a version of that.
Version = tuple[str, str | None, int]


class NoOrderError(Exception):
    pass


@dataclass(eq=False)
class Node:
    item: Step | Read
    called: float
    returned: float
    # The neighbours in the graph; a node leaves `earlier` once it is placed.
    earlier: set["Node"] = field(default_factory=set)
    later: set["Node"] = field(default_factory=set)

    def __str__(self) -> str:
        return f"{describe(self.item)}, from {self.called:.6f} to {self.returned:.6f}"


def describe(item: Step | Read) -> str:
    if isinstance(item, Step):
        return str(item)
    return f"a read of {item.record} at record version {item.attempt.answer.get('record_version', 0)}"


def witness_order(steps: list[Step], reads: list[Read]) -> list[Step | Read]:
    """Raises NoOrderError, naming the calls that contradict each other, if there is none."""
    nodes = {step: Node(step, step.called, step.returned) for step in steps}
    rows = sorted(
        ((row, node) for step, node in nodes.items() for row in step.rows),
        key=lambda pair: (pair[0]["record"], pair[0]["seq"]),
    )
    for (row, node), (next_row, next_node) in itertools.pairwise(rows):
        if row["record"] == next_row["record"]:
            _link(node, next_node)

    makers: dict[Version, Node] = {}
    for row, node in rows:
        if row["outcome"] == APPLIED:
            makers[row["record"], None, row["record_version"]] = node
            # A renewal repeats the version of its claim.
            makers.setdefault((row["record"], row["field"], row["version"]), node)

    def saw(node: Node, record: str, name: str | None, version: int) -> None:
        _link(makers.get((record, name, version)), node)
        _link(node, makers.get((record, name, version + 1)))

    grants = {write["value"]: write for step in steps for write in step.request.writes if write["op"] == "grant"}
    for step, node in nodes.items():
        for version in _premises_seen(step, grants):
            saw(node, *version)
    claimed_on: dict[str, dict[str, int]] = {}
    for row, node in rows:
        if row["outcome"] != APPLIED:
            continue
        for need, version in needs_among(row).items():
            saw(node, need, "work", version)
        if row["op"] in TAKINGS:
            claimed_on[row["record"]] = needs_among(row)
        # A release that could not finish comes after the change of its need.
        for need, version in claimed_on.get(row["record"], {}).items():
            if need in row.get("unseen", []):
                _link(makers.get((need, "work", version + 1)), node)
    readers = [Node(read, read.attempt.called, read.attempt.returned) for read in reads]
    for read, node in zip(reads, readers, strict=True):
        saw(node, read.record, None, read.attempt.answer.get("record_version", 0))
    return [node.item for node in _sort([*nodes.values(), *readers])]


def _link(first: Node | None, second: Node | None) -> None:
    if first and second and first is not second:
        first.later.add(second)
        second.earlier.add(first)


def _premises_seen(step: Step, grants: dict[str, Json]) -> Iterator[Version]:
    """The versions at which the step found its premises on other records, as far as it came to check them."""
    checked = len(step.rows) if step.outcome == APPLIED else step.deciding_index + (step.outcome == "STALE_PREMISE")
    for write, row in zip(step.request.writes[:checked], step.rows, strict=False):
        moved = {(item.get("record"), item["field"]): item["current_version"] for item in row.get("moved", [])}
        grant = grants.get(write["value"], {}) if write["op"] == "spend" else {}
        for premise in write.get("based_on", []) + grant.get("based_on", []):
            if "record" in premise:
                place = premise["record"], premise["field"]
                yield *place, moved.get(place, premise["version"])


def _sort(nodes: list[Node]) -> Iterator[Node]:
    """A node may come next if it waits for none, and no other that is still unplaced returned before its call."""
    ties = itertools.count()
    ready = [(node.called, next(ties), node) for node in nodes if not node.earlier]
    heapq.heapify(ready)
    placed: set[Node] = set()
    for due in sorted(nodes, key=lambda node: node.returned):
        while due not in placed:
            if not ready or ready[0][0] > due.returned:
                raise NoOrderError(_explain(due))
            node = heapq.heappop(ready)[2]
            placed.add(node)
            yield node
            for follower in node.later:
                follower.earlier.remove(node)
                if not follower.earlier:
                    heapq.heappush(ready, (follower.called, next(ties), follower))


def _explain(due: Node) -> str:
    path, node = {due}, due
    while node.earlier:
        node = max(node.earlier, key=lambda earlier: earlier.called)
        if node in path:
            return f"{node} must come both before and after another call"
        path.add(node)
    return f"{due}, must come after {node}, which was called only after it had returned"
