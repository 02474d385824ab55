"""LangGraph's store interface, with each put tied to the version that its run read."""

import asyncio
import copy
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel._loop import PregelLoop
from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from .._client import AsyncClient, Client
from .._errors import Json, Stale, StalePremise
from .._read_log import no_premises
from ._blocking import blocking_client
from ._items import items_under, read_item
from ._matching import matches, meets
from ._names import item_record
from ._reads import Place, Reads, place_of
from ._runs import root_loop
from ._saver import check_run


class _Caller(NamedTuple):
    reads: Reads
    place: Place = ()
    loop: PregelLoop | None = None


class KslateStore(BaseStore):
    """Keeps items in kslate. A put or delete raises `kslate.Stale` if the item has changed since this run read it.

    Outside a graph, the store object counts as one run. Either kind of client serves both the plain and the async
    methods.
    """

    def __init__(self, client: Client | AsyncClient) -> None:
        self._client = blocking_client(client)
        self._own_reads = Reads()
        self._reads_by_run: WeakKeyDictionary[PregelLoop, Reads] = WeakKeyDictionary()

    def for_run(self) -> Self:
        """A view that has read nothing yet, for one piece of work outside a graph."""
        view = copy.copy(self)
        view._own_reads = Reads()
        return view

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Applies the operations in order. A refusal leaves the earlier ones applied."""
        caller = self._caller()
        with caller.reads.lock, no_premises():
            return [self._apply(op, caller) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _caller(self) -> _Caller:
        config = var_child_runnable_config.get() or {}
        loop = root_loop(config)
        if not loop:
            return _Caller(self._own_reads)
        return _Caller(self._reads_by_run.setdefault(loop, Reads()), place_of(config), loop)

    def _apply(self, op: Op, caller: _Caller) -> Result:
        if isinstance(op, GetOp):
            return self._get(op, caller)
        if isinstance(op, SearchOp):
            return self._search(op, caller)
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        self._put(op, caller)
        return None

    def _get(self, op: GetOp, caller: _Caller) -> Item | None:
        found = read_item(self._client, item_record(op.namespace, op.key))
        caller.reads.note(found.record, caller.place, found.version)
        return found.load() if found else None

    def _search(self, op: SearchOp, caller: _Caller) -> list[SearchItem]:
        loaded = ((found, found.load()) for found in items_under(self._client, tuple(op.namespace_prefix)))
        wanted = (op.filter or {}).items()
        passed = (pair for pair in loaded if all(matches(pair[1].value.get(name), test) for name, test in wanted))
        results = []
        for found, item in islice(passed, op.offset, op.offset + op.limit):
            caller.reads.note_found(found.record, caller.place, found.version)
            results.append(SearchItem(item.namespace, item.key, item.value, item.created_at, item.updated_at))
        return results

    def _list_namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        namespaces = {found.name[0] for found in items_under(self._client, ())}
        conditions = op.match_conditions or ()
        cut = {name[: op.max_depth] for name in namespaces if all(meets(name, test) for test in conditions)}
        return sorted(cut)[op.offset : op.offset + op.limit]

    def _put(self, op: PutOp, caller: _Caller) -> None:
        record = item_record(op.namespace, op.key)
        seen = caller.reads.basis(record, caller.place)
        while True:
            current = read_item(self._client, record)
            premises: list[Json] = check_run(caller.loop) if caller.loop else []
            if seen and seen.version != current.version:
                seen.refused = True
                raise Stale("the item has changed since this run read it; read it and decide again")
            try:
                if op.value is None:
                    version = current.erase(premises)
                else:
                    version = current.replace(op.namespace, op.key, op.value, premises)
            except (Stale, StalePremise):
                continue
            if seen:
                caller.reads.note(record, caller.place, version)
            return
