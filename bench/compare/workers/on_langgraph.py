"""LangGraph's store. It has no conditional write, so a claim is a plain put."""

from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from ..work import Task, Think


def work(store: BaseStore, part: str, think: Think) -> None:
    while free := store.search(("tasks", part), filter={"state": "free"}, limit=1):
        job = free[0].key
        store.put(("tasks", part), job, {"state": "held"})
        items = store.batch([GetOp(("plans",), job), GetOp(("summaries",), job)])
        plan, summary = (item.value["text"] for item in items if isinstance(item, Item))
        result, summary = think(Task(job, part), plan, summary)
        done = PutOp(("tasks", part), job, {"state": "done", "result": result})
        store.batch([done, PutOp(("summaries",), job, {"text": summary})])
