"""A graph that waits for a person. As a program, it starts the thread `t`, or resumes it with its argument."""

import json
import operator
import sys
from typing import Annotated, TypedDict

from kslate import Client
from kslate.langgraph import KslateSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    steps: Annotated[list, operator.add]


def approval_graph(saver, on_answer=lambda: None):
    def ask(state):
        answer = interrupt("may it ship?")
        on_answer()
        return {"steps": [answer]}

    graph = StateGraph(State)
    graph.add_sequence(
        [("draft", lambda state: {"steps": ["draft"]}), ("ask", ask), ("ship", lambda state: {"steps": ["ship"]})]
    )
    return graph.add_edge(START, "draft").compile(checkpointer=saver)


if __name__ == "__main__":
    with Client() as client:
        given = Command(resume=sys.argv[1]) if sys.argv[1:] else {"steps": []}
        result = approval_graph(KslateSaver(client)).invoke(given, THREAD)
    print(json.dumps([result["steps"], [pause.value for pause in result.get("__interrupt__", [])]]))
