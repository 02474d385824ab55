"""The size on disk of 1,000 steps of a graph, each of which writes 1 KB of new random bytes."""

import operator
import random
from typing import Annotated, TypedDict

import pytest
from approval import THREAD
from kslate.langgraph import KslateSaver
from langgraph.graph import END, START, StateGraph

STEPS = 1000
KB = 1000


class State(TypedDict):
    step: int
    fixed: bytes
    small: bytes
    large: bytes
    messages: Annotated[list, operator.add]


def replace_a_part(state, new):
    start = state["step"] * 37 % 100 * KB
    return {"large": state["large"][:start] + new + state["large"][start + KB :]}


# The first state, given 100 KB, and a step's update, given 1 KB.
SHAPES = {
    "small_channel": (lambda data: {"fixed": data[KB:], "small": data[:KB]}, lambda state, new: {"small": new}),
    "large_channel": (lambda data: {"large": data}, replace_a_part),
    "growing_list": (lambda data: {"messages": [data]}, lambda state, new: {"messages": [new]}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_thousand_checkpoints_take_under_ten_megabytes(gateway, client, stored_bytes, shape):
    first, update = SHAPES[shape]
    generator = random.Random(1)
    graph = StateGraph(State)
    graph.add_node("work", lambda state: update(state, generator.randbytes(KB)) | {"step": state["step"] + 1})
    graph.add_edge(START, "work").add_conditional_edges("work", lambda state: END if state["step"] == STEPS else "work")
    given = first(generator.randbytes(100 * KB)) | {"step": 0}
    result = graph.compile(KslateSaver(client)).invoke(given, THREAD | {"recursion_limit": 2 * STEPS})

    state = graph.compile(KslateSaver(client)).get_state(THREAD)
    assert (state.values, state.metadata["step"]) == (result, STEPS)
    gateway.stop()
    size = len(stored_bytes())
    print(f"{shape}: {size / 1e6:.1f} MB")
    assert STEPS * KB < size < 10_000_000
