"""The names of records. They are hashes, so that any text fits and none outlasts a deletion."""

import hashlib
from collections.abc import Sequence

THREADS = "langgraph-threads"
ITEMS = "langgraph-items"
# An item's id begins with short hashes of this many labels, so that a search can use the index of ids.
INDEXED_LABELS = 8


def thread_record(thread_id: str) -> str:
    return f"{THREADS}/{_hash(thread_id)}"


def item_record(namespace: Sequence[str], key: str) -> str:
    return f"{ITEMS}/{item_prefix(namespace)}{_hash(''.join(map(_hash, [*namespace, key])))}"


def item_prefix(namespace: Sequence[str]) -> str:
    """How the ids of all items in or below a namespace begin. Others may begin so too."""
    return "".join(f"{_hash(label)[:12]}." for label in namespace[:INDEXED_LABELS])


def _hash(text: str) -> str:
    try:
        data = text.encode()
    except UnicodeEncodeError:  # A lone surrogate. No UTF-8 begins with this byte.
        data = b"\xff" + text.encode("utf-16-le", "surrogatepass")
    return hashlib.sha256(data).hexdigest()
