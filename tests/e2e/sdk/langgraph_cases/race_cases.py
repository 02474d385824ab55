"""Runs, branches and subgraphs that compete for one thread or one item."""

import asyncio
import contextvars
import threading

import pytest
from approval import THREAD, State, approval_graph
from kslate import Stale
from kslate.langgraph import KslateSaver, KslateStore
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

ITEM = ("users",), "ada"
EMPTY = {"steps": []}


def chain(*nodes, **options):
    named = [(f"n{number}", node) for number, node in enumerate(nodes)]
    return StateGraph(State).add_sequence(named).add_edge(START, "n0").compile(**options)


def elsewhere(work, *arguments):
    """Calls `work` as another worker would, outside the current run."""
    return contextvars.Context().run(work, *arguments)


@pytest.mark.parametrize("nested", [False, True])
def test_an_overtaken_run_cannot_put_and_stops(client, nested):
    store, later = KslateStore(client), []

    def pay(state):
        store.put(*ITEM, {"by": "in time"})
        elsewhere(graph.update_state, THREAD, EMPTY, "n1")
        with pytest.raises(Stale):
            store.put(*ITEM, {"by": "loser"})

    graph = chain(chain(pay) if nested else pay, later.append, checkpointer=KslateSaver(client), store=store)
    with pytest.raises(Stale):
        graph.invoke(EMPTY, THREAD)
    assert (store.get(*ITEM).value, later) == ({"by": "in time"}, [])


@pytest.mark.parametrize("read_before", [False, True])
def test_parallel_branches_cannot_lose_an_update(client, read_before):
    store, both_read = KslateStore(client), threading.Barrier(2, timeout=30)

    def add(state):
        if not read_before:
            store.get(*ITEM)
        both_read.wait()
        store.put(*ITEM, {"count": 1})

    def fan_out(state):
        if read_before:
            store.get(*ITEM)
        return [Send("add", state)] * 2

    with pytest.raises(Stale):
        StateGraph(State).add_node(add).add_conditional_edges(START, fan_out).compile(store=store).invoke(EMPTY)


def test_a_search_does_not_excuse_a_stale_put(client):
    store = KslateStore(client)
    store.get(*ITEM)
    store.for_run().put(*ITEM, {"count": 100})
    store.search(())
    with pytest.raises(Stale):
        store.put(*ITEM, {"count": 1})
    store.search(())
    store.put(*ITEM, {"count": 101})


def test_a_subgraph_shares_the_reads_of_its_run(client):
    store = KslateStore(client)

    def read(state):
        store.get(*ITEM)

    def put(state):
        store.put(*ITEM, {"count": 1})

    chain(read, chain(put), put, store=store).invoke(EMPTY)
    for first, last in [(read, chain(put)), (chain(read), put)]:
        with pytest.raises(Stale):
            chain(first, lambda state: elsewhere(store.for_run().put, *ITEM, {}), last, store=store).invoke(EMPTY)


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_an_answered_interrupt_takes_another_answer_only_after_a_replay(client, durability):
    graph = approval_graph(KslateSaver(client))
    graph.invoke(EMPTY, THREAD)
    paused = graph.get_state(THREAD).config
    graph.invoke(Command(resume="yes"), paused, durability=durability)
    with pytest.raises(Stale):
        graph.invoke(Command(resume="no"), paused, durability=durability)
    with pytest.raises(Stale):
        asyncio.run(graph.ainvoke(Command(resume="no"), paused, durability=durability))
    assert graph.get_state(THREAD).values == {"steps": ["draft", "yes", "ship"]}
    graph.invoke(None, paused)
    graph.invoke(Command(resume="no"), paused)


def test_a_second_answer_is_refused_while_the_first_is_acted_on(client):
    saver, stored = KslateSaver(client), threading.Event()
    put_writes = saver.put_writes

    def answer_again():
        assert stored.wait(30)
        with pytest.raises(Stale):
            elsewhere(approval_graph(KslateSaver(client)).invoke, Command(resume="no"), THREAD)

    graph = approval_graph(saver, answer_again)
    graph.invoke(EMPTY, THREAD)
    saver.put_writes = lambda *arguments: (put_writes(*arguments), stored.set())
    assert graph.invoke(Command(resume="yes"), THREAD) == {"steps": ["draft", "yes", "ship"]}


def test_a_node_may_ask_twice(client):
    graph = chain(lambda state: {"steps": [interrupt("a"), interrupt("b")]}, checkpointer=KslateSaver(client))
    graph.invoke(EMPTY, THREAD)
    graph.invoke(Command(resume="one"), THREAD)
    assert graph.invoke(Command(resume="two"), THREAD) == {"steps": ["one", "two"]}
