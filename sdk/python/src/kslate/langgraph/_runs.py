"""Finds the run that is calling. LangGraph does not tell a saver or store, so this relies on its internals."""

import inspect

from langchain_core.runnables import RunnableConfig
from langgraph.pregel._loop import PregelLoop


def root_loop(config: RunnableConfig) -> PregelLoop | None:
    """The loop of the outermost graph around a task or subgraph. None for any other config."""
    loop = None
    while call := config.get("configurable", {}).get("__pregel_call"):
        loop = call.keywords["schedule_task"].__self__
        config = loop.config
    return loop


def calling_loop(*methods: str) -> PregelLoop | None:
    """The nearest loop on the stack that is in one of these methods."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name in methods and isinstance(loop := frame.f_locals.get("self"), PregelLoop):
            return loop
        frame = frame.f_back
    return None
