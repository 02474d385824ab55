"""Checks the heads that a client took against the stored log, by RFC 6962 code that is independent of kslate's."""

import base64
import functools
import hashlib
from collections.abc import Callable, Iterator

from .history import Attempt, History, Violation


def check_tree(history: History) -> Iterator[Violation]:
    heads = sorted((head for head in history.heads if head.status == 200), key=lambda head: head.called)
    yield from _check_texts(heads, history.log)
    yield from _check_sizes(heads, history)


def _tree_hash(leaves: list[str]) -> Callable[[int, int], bytes]:
    """The Merkle Tree Hash of RFC 6962, section 2.1, as a function of a range of the leaves."""

    @functools.cache
    def of_range(start: int, end: int) -> bytes:
        if end == start:
            return hashlib.sha256().digest()
        if end == start + 1:
            return hashlib.sha256(b"\x00" + leaves[start].encode("ascii")).digest()
        # The left subtree's size is the largest power of two below the range's.
        middle = start + (1 << ((end - start - 1).bit_length() - 1))
        return hashlib.sha256(b"\x01" + of_range(start, middle) + of_range(middle, end)).digest()

    return of_range


def _check_texts(heads: list[Attempt], log: list[str]) -> Iterator[Violation]:
    """Each head has the first one's origin, its own size, and the root of the log at that size."""
    tree_hash = _tree_hash(log)
    for head in heads:
        size, lines = head.answer["size"], head.answer["head"].split("\n")[:3]
        if size > len(log):
            yield Violation("tree", f"a head has size {size}, but the log has {len(log)} rows")
            continue
        origin = heads[0].answer["head"].partition("\n")[0]
        expected = [origin, str(size), base64.b64encode(tree_hash(0, size)).decode()]
        if lines != expected:
            yield Violation("tree", f"a head begins with {lines}, and not with {expected}")


def _check_sizes(heads: list[Attempt], history: History) -> Iterator[Violation]:
    """Each head covers the writes that were acknowledged before it was asked for. `heads` is in that order."""
    positions = {digest: position for position, digest in enumerate(history.log, 1)}
    acknowledged = []
    for request in history.requests:
        for attempt in request.attempts:
            for receipt in attempt.receipts:
                if position := positions.get(receipt["digest"]):
                    acknowledged.append((attempt.returned, position))
                else:
                    yield Violation("tree", f"the log lacks {receipt['record']}#{receipt['seq']}, which has a receipt")
    acknowledged.sort(reverse=True)
    due = 0
    for head in heads:
        while acknowledged and acknowledged[-1][0] < head.called:
            due = max(due, acknowledged.pop()[1])
        if (size := head.answer["size"]) < due:
            yield Violation("tree", f"a head has size {size}, though row {due} of the log was acknowledged before")
