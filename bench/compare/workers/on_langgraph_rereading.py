"""LangGraph's store, with the claim and the inputs read again just before each write."""

from uuid import uuid4

from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from ..work import Task, Think


def work(store: BaseStore, part: str, think: Think) -> None:
    while free := store.search(("tasks", part), filter={"state": "free"}, limit=1):
        job, claim = free[0].key, {"state": "held", "owner": uuid4().hex}
        store.put(("tasks", part), job, claim)
        reads = [GetOp(("tasks", part), job), GetOp(("plans",), job), GetOp(("summaries",), job)]
        decided_on = None
        while True:
            task, *inputs = (item.value for item in store.batch(reads) if isinstance(item, Item))
            if task != claim:
                break
            if inputs != decided_on:
                result, summary = think(Task(job, part), inputs[0]["text"], inputs[1]["text"])
                decided_on = inputs
                continue
            done = PutOp(("tasks", part), job, {"state": "done", "result": result})
            store.batch([done, PutOp(("summaries",), job, {"text": summary})])
            break
