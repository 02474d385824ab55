"""LangGraph's store interface, with each put tied to the version that its run read."""

import asyncio
import copy
import threading
from collections import OrderedDict
from collections.abc import Iterable
from itertools import islice
from typing import Self
from weakref import WeakKeyDictionary

from langgraph.config import get_stream_writer
from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from .._client import AsyncClient, Client
from .._errors import Stale
from .._read_log import no_premises
from ._blocking import blocking_client
from ._items import items_under, read_item
from ._matching import matches, meets
from ._names import item_record

# Limit on the items whose versions are remembered for one run. The oldest reads are forgotten first.
REMEMBERED_READS = 100_000


class _Reads:
    """The version at which one run last saw each record. Hold `lock` while using it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.versions: OrderedDict[str, int] = OrderedDict()

    def note(self, record: str, version: int) -> None:
        self.versions[record] = version
        self.versions.move_to_end(record)
        if len(self.versions) > REMEMBERED_READS:
            self.versions.popitem(last=False)


class KslateStore(BaseStore):
    """Keeps items in kslate. A put or delete raises `kslate.Stale` if the item has changed since this run read it.

    Outside a graph, the store object counts as one run. Either kind of client serves both the plain and the async
    methods.
    """

    def __init__(self, client: Client | AsyncClient) -> None:
        self._client = blocking_client(client)
        self._own_reads = _Reads()
        self._reads_by_run: WeakKeyDictionary[object, _Reads] = WeakKeyDictionary()

    def for_run(self) -> Self:
        """A view that has read nothing yet, for one piece of work outside a graph."""
        view = copy.copy(self)
        view._own_reads = _Reads()
        return view

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Applies the operations in order. A refusal leaves the earlier ones applied."""
        reads = self._reads()
        with reads.lock, no_premises():
            return [self._apply(op, reads) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _reads(self) -> _Reads:
        # LangGraph makes a stream writer for each run and shows it to all nodes, so it can stand for the run.
        try:
            run = get_stream_writer()
        except (RuntimeError, KeyError):
            return self._own_reads
        return self._reads_by_run.setdefault(run, _Reads())

    def _apply(self, op: Op, reads: _Reads) -> Result:
        if isinstance(op, GetOp):
            return self._get(op, reads)
        if isinstance(op, SearchOp):
            return self._search(op, reads)
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        self._put(op, reads)
        return None

    def _get(self, op: GetOp, reads: _Reads) -> Item | None:
        found = read_item(self._client, item_record(op.namespace, op.key))
        reads.note(found.record, found.version)
        return found.load() if found else None

    def _search(self, op: SearchOp, reads: _Reads) -> list[SearchItem]:
        loaded = ((found, found.load()) for found in items_under(self._client, tuple(op.namespace_prefix)))
        wanted = (op.filter or {}).items()
        passed = (pair for pair in loaded if all(matches(pair[1].value.get(name), test) for name, test in wanted))
        results = []
        for found, item in islice(passed, op.offset, op.offset + op.limit):
            reads.note(found.record, found.version)
            results.append(SearchItem(item.namespace, item.key, item.value, item.created_at, item.updated_at))
        return results

    def _list_namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        namespaces = {found.name[0] for found in items_under(self._client, ())}
        conditions = op.match_conditions or ()
        cut = {name[: op.max_depth] for name in namespaces if all(meets(name, test) for test in conditions)}
        return sorted(cut)[op.offset : op.offset + op.limit]

    def _put(self, op: PutOp, reads: _Reads) -> None:
        record = item_record(op.namespace, op.key)
        seen = reads.versions.get(record)
        while True:
            current = read_item(self._client, record)
            if seen not in (None, current.version):
                raise Stale("the item has changed since this run read it; read it and decide again")
            try:
                version = current.erase() if op.value is None else current.replace(op.namespace, op.key, op.value)
            except Stale:
                continue
            if seen is not None:
                reads.note(record, version)
            return
