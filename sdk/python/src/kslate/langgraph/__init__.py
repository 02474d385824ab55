"""A checkpointer and a store for LangGraph. `kslate init --template langgraph` writes their classes."""

from ._saver import KslateSaver
from ._store import KslateStore

__all__ = ["KslateSaver", "KslateStore"]
