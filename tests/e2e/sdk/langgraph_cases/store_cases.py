"""KslateStore, alone and under real graphs."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypedDict

import pytest
from kslate import Stale
from kslate.langgraph import KslateStore
from langgraph.graph import START, StateGraph

USERS = ("users",)


class Count(TypedDict):
    count: int


def adding_graph(store, between=lambda: None):
    def read(state):
        return store.get(USERS, "ada").value

    def write(state):
        between()
        store.put(USERS, "ada", {"count": state["count"] + 1})

    return StateGraph(Count).add_sequence([read, write]).add_edge(START, "read").compile(store=store)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_run_cannot_put_over_what_another_run_changed(client, is_async):
    store = KslateStore(client)
    store.put(USERS, "ada", {"count": 0})
    with ThreadPoolExecutor() as pool, pytest.raises(Stale):
        graph = adding_graph(store, lambda: pool.submit(adding_graph(store).invoke, {}).result())
        if is_async:
            asyncio.run(graph.ainvoke({}))
        else:
            graph.invoke({})
    adding_graph(store).invoke({})
    assert store.get(USERS, "ada").value == {"count": 2}


def test_reads_outside_a_graph_guard_puts_and_deletes(client):
    store = KslateStore(client)
    other = store.for_run()
    assert store.get(USERS, "ada") is None
    other.put(USERS, "ada", {"count": 1})
    with pytest.raises(Stale):
        store.put(USERS, "ada", {"count": 9})
    [first] = store.search(USERS)
    other.put(USERS, "ada", {"count": 2})
    with pytest.raises(Stale):
        store.delete(USERS, "ada")
    assert store.get(USERS, "ada").value == {"count": 2}
    store.put(USERS, "ada", {"count": 3})
    store.put(USERS, "ada", {"count": 4})
    last = other.get(USERS, "ada")
    assert (last.value, last.created_at) == ({"count": 4}, first.created_at)
    assert last.updated_at > first.updated_at


def test_search_and_namespaces(client):
    store = KslateStore(client)
    deep = tuple("abcdefghij")
    for rank, namespace in enumerate([("a",), ("a", "b"), ("ab",), deep, (*deep[:-1], "x")]):
        store.put(namespace, "key", {"rank": rank, "tags": {"odd": rank % 2 == 1}})

    def ranks(prefix, **options):
        return [item.value["rank"] for item in store.search(prefix, **options)]

    assert ranks(("a",)) == [4, 3, 1, 0]
    assert ranks(deep) == [3]
    assert ranks((), offset=1, limit=2) == [3, 2]
    assert ranks((), filter={"rank": {"$gte": 2}, "tags": {"odd": False}}) == [4, 2]
    assert store.list_namespaces(max_depth=2) == [("a",), ("a", "b"), ("ab",)]
    assert store.list_namespaces(prefix=("*", "b"), suffix=("j",)) == [deep]


def test_any_name_and_value_and_their_erasure(client):
    store = KslateStore(client)
    generator = random.Random(1)
    namespace, key = ("a/b", "\x00\ud800🙂" * 200), generator.randbytes(100_000).hex()
    value = {"blob": generator.randbytes(2 << 20), "at": datetime.now(UTC)}
    store.put(namespace, key, {"earlier": True})
    store.put(namespace, key, value)
    item = asyncio.run(KslateStore(client).aget(namespace, key))
    assert (item.namespace, item.key, item.value) == (namespace, key, value)
    store.delete(namespace, key)
    assert (store.get(namespace, key), store.search(()), store.list_namespaces()) == (None, [], [])
    assert {row.get("value") for row in client.class_history("langgraph-items")} == {None}
    store.put(namespace, key, {"again": True})
    assert store.get(namespace, key).value == {"again": True}
