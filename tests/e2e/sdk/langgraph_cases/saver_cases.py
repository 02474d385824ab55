"""KslateSaver under real graphs."""

import asyncio
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import pytest
from approval import THREAD, State, approval_graph
from harness import token_of
from kslate import AsyncClient, Stale, Unavailable
from kslate.langgraph import KslateSaver
from kslate.langgraph._delta import diff, patch
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command


class Files(TypedDict):
    blob: bytes
    count: int


def counting_graph(saver, on_count=lambda: None):
    def count(state):
        on_count()
        return {"count": state["count"] + 1}

    return StateGraph(Files).add_node(count).add_edge(START, "count").compile(checkpointer=saver)


def nested_graph(saver):
    return StateGraph(State).add_node("inner", approval_graph(None)).add_edge(START, "inner").compile(saver)


def one_winner(calls):
    """Runs two calls at once, requires that one is refused, and gives the other's result."""
    with ThreadPoolExecutor() as pool:
        won, lost = sorted([pool.submit(call) for call in calls], key=lambda run: run.exception() is not None)
    assert isinstance(lost.exception(), Stale)
    return won.result()


@pytest.mark.parametrize("durability", ["async", "sync", "exit"])
@pytest.mark.parametrize("shared", [False, True])
def test_only_one_of_two_workers_advances_a_thread(client, durability, shared):
    saver = KslateSaver(client)
    approval_graph(saver).invoke({"steps": []}, THREAD, durability=durability)
    both_read = threading.Barrier(2, timeout=30)

    def worker(answer):
        graph = approval_graph(saver if shared else KslateSaver(client))
        return lambda: graph.invoke(Command(resume=answer), THREAD, durability=durability)

    read = KslateSaver.get_tuple
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(KslateSaver, "get_tuple", lambda *arguments: (read(*arguments), both_read.wait())[0])
        result = one_winner([worker("yes"), worker("no")])
    history = list(saver.list(THREAD))
    assert history[0].checkpoint["channel_values"]["steps"] == result["steps"]
    assert [saved.parent_config for saved in history[:-1]] == [saved.config for saved in history[1:]]
    loser = "no" if "yes" in result["steps"] else "yes"
    assert repr(loser) not in repr([saved.pending_writes for saved in history])


def test_only_one_of_two_workers_starts_a_thread(client):
    both_run = threading.Barrier(2, timeout=30)
    graph = counting_graph(KslateSaver(client), both_run.wait)
    result = one_winner(
        [lambda count=count: graph.invoke({"count": count}, THREAD, durability="exit") for count in (1, 5)]
    )
    assert graph.get_state(THREAD).values == result


def test_a_worker_that_was_overtaken_cannot_answer_in_a_subgraph(client):
    class Late(KslateSaver):
        def get_tuple(self, config):
            found = super().get_tuple(config)
            if not config["configurable"].get("checkpoint_ns"):
                graph.invoke(None, THREAD)
            return found

    graph = nested_graph(KslateSaver(client))
    graph.invoke({"steps": []}, THREAD)
    with pytest.raises(Stale):
        nested_graph(Late(client)).invoke(Command(resume="no"), THREAD)
    assert graph.invoke(Command(resume="yes"), THREAD) == {"steps": ["draft", "yes", "ship"]}
    assert THREAD["configurable"] == {"thread_id": "t"}


def test_an_update_overtakes_a_run(client):
    other = approval_graph(KslateSaver(client))
    graph = approval_graph(KslateSaver(client), lambda: other.update_state(THREAD, {"steps": ["edit"]}, "ship"))
    graph.invoke({"steps": []}, THREAD)
    with pytest.raises(Stale):
        graph.invoke(Command(resume="yes"), THREAD, durability="exit")
    assert graph.get_state(THREAD).values == {"steps": ["draft", "edit"]}


@pytest.mark.parametrize("nested", [False, True])
def test_time_travel_and_forks_give_what_the_saver_in_memory_gives(client, nested):
    def story(saver):
        graph = nested_graph(saver) if nested else approval_graph(saver)
        results = [graph.invoke({"steps": []}, THREAD), graph.invoke(Command(resume="yes"), THREAD)]
        older = list(graph.get_state_history(THREAD))
        results.append(graph.invoke(None, older[-2].config))
        results.append(graph.invoke(None, graph.update_state(older[-2].config, {"steps": ["fork"]})))
        results.append(graph.invoke(Command(resume="no"), THREAD))
        graph.update_state(older[1].config, None, "__copy__")
        history = [(state.values, state.next, state.metadata["step"]) for state in graph.get_state_history(THREAD)]
        return [result["steps"] for result in results], history

    assert story(KslateSaver(client)) == story(InMemorySaver())


def test_async_graphs(gateway):
    async def story():
        async with AsyncClient(gateway.url, apikey=token_of("agent/a")) as client:
            saver = KslateSaver(client)
            graph = approval_graph(saver)
            await graph.ainvoke({"steps": []}, THREAD)
            assert await graph.ainvoke(Command(resume="yes"), THREAD) == {"steps": ["draft", "yes", "ship"]}
            listed = saver.alist(None, filter={"source": "loop"}, limit=2)
            assert [saved.metadata["step"] async for saved in listed] == [3, 2]
            await saver.adelete_thread("t")
            assert await saver.aget_tuple(THREAD) is None

    asyncio.run(story())


def test_any_thread_id(client):
    names = ["a/b", "..", "\x00\n", "é🙂%2F", random.Random(1).randbytes(1 << 20).hex()]
    for count, name in enumerate(names):
        counting_graph(KslateSaver(client)).invoke({"count": count}, {"configurable": {"thread_id": name}})
    last = KslateSaver(client).list(None, filter={"step": 1})
    found = {saved.config["configurable"]["thread_id"]: saved.checkpoint["channel_values"]["count"] for saved in last}
    assert found == {name: count + 1 for count, name in enumerate(names)}


def test_a_large_value_is_not_stored_again_and_is_erased_with_its_thread(client, stored_bytes):
    blob = random.Random(1).randbytes(2 << 20)
    graph = counting_graph(KslateSaver(client))
    graph.invoke({"blob": blob, "count": 0}, THREAD)
    [record] = [found["record"] for found in client.list_records("langgraph-threads")]
    parts = list(client.entries(record, "parts"))
    graph.invoke({"count": 5}, THREAD)
    assert client.get_field(record, "parts", limit=1)["version"] == len(parts)
    state = counting_graph(KslateSaver(client)).get_state(THREAD)
    assert state.values == {"blob": blob, "count": 6}

    samples = [parts[0]["value"][start : start + 40].encode() for start in range(0, 1000, 100)]
    assert any(sample in stored_bytes() for sample in samples)
    KslateSaver(client).delete_thread("t")
    assert not any(sample in stored_bytes() for sample in samples)
    again = {"configurable": {"thread_id": state.config["configurable"]["thread_id"]}}
    assert graph.invoke({"count": 0}, again) == {"count": 1}


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_a_write_that_a_deletion_overtakes_stores_nothing(client, monkeypatch, size):
    graph = counting_graph(KslateSaver(client))
    graph.invoke({"blob": b"small", "count": 0}, THREAD)
    append = type(client).append

    def after_a_deletion(self, *arguments, **options):
        monkeypatch.undo()
        KslateSaver(client).delete_thread("t")
        return append(self, *arguments, **options)

    monkeypatch.setattr(type(client), "append", after_a_deletion)
    with pytest.raises(Stale):
        graph.invoke({"blob": random.Random(1).randbytes(size)}, THREAD)
    rows = list(client.class_history("langgraph-threads"))
    assert rows[0]["outcome"] == "STALE"
    assert [row for row in rows if "value" in row] == []


def test_a_checkpoint_that_is_cut_short_is_not_shown(client, monkeypatch):
    graph = counting_graph(KslateSaver(client))
    graph.invoke({"blob": b"small", "count": 0}, THREAD)
    append = type(client).append

    def parts_only(self, record, field, *arguments, **options):
        if field == "log":
            raise Unavailable("the gateway is gone")
        return append(self, record, field, *arguments, **options)

    with monkeypatch.context() as patched, pytest.raises(Unavailable):
        patched.setattr(type(client), "append", parts_only)
        graph.invoke({"blob": random.Random(1).randbytes(1 << 20)}, THREAD, durability="exit")
    assert counting_graph(KslateSaver(client)).get_state(THREAD).values == {"blob": b"small", "count": 1}
    assert graph.invoke({"count": 1}, THREAD) == {"blob": b"small", "count": 2}


def test_a_patch_undoes_a_diff():
    generator = random.Random(1)
    for _ in range(200):
        base = bytes(generator.choices(range(generator.choice([1, 2, 256])), k=generator.randrange(3000)))
        target = bytearray(base)
        for _ in range(generator.randrange(5)):
            start = generator.randrange(len(target) + 1)
            target[start : start + generator.randrange(200)] = generator.randbytes(generator.randrange(200))
        assert patch(base, *diff(base, bytes(target))) == target
