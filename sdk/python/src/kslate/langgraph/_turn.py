"""Decides whether a run may still write to its thread.

Reading a checkpoint starts a turn, which lasts until anyone else writes to that namespace.
"""

import secrets
from dataclasses import dataclass, field

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from .._errors import Json, Stale
from ._log import Log
from ._runs import calling_loop, root_loop

# Where a run keeps its turn for its subgraphs. LangGraph leaves keys with this prefix out of traces and streams.
ROOT_TURN = "__pregel_kslate_turn"
# Marks the config of a run that brings an answer to an interrupt.
ANSWERING = "__pregel_kslate_answering"
OVERTAKEN = "the thread was advanced or deleted after this run read it; read its state and decide again"


@dataclass
class Turn:
    record: str
    ns: str
    epoch: str | None
    read_at: int
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    # Whether the turn is already known to have ended.
    ended: bool = False

    def has_ended(self, log: Log) -> bool:
        namespace = log.namespaces[self.ns]
        moved = namespace.advanced_at > self.read_at and namespace.advanced_by != self.id
        self.epoch = self.epoch or log.parts.epoch
        self.ended = self.ended or moved or self.epoch != log.parts.epoch
        return self.ended


class ThreadId(str):
    """A thread's id that carries a turn.

    LangGraph hands the config of the checkpoint that it read to each later write of the run. With the turn inside
    the id, that config still compares and prints as a plain one.
    """

    turn: Turn | None = None


def start_turn(log: Log, ns: str) -> ThreadId:
    thread_id = ThreadId(log.thread_id)
    thread_id.turn = Turn(log.record, ns, log.parts.epoch, log.version)
    return thread_id


def share_turn(reader: RunnableConfig, turn: Turn | None) -> None:
    """Leaves a run's turn in the run's own copy of its config, where its subgraphs and its store find it."""
    if turn and not turn.ns and "__pregel_runtime" in reader["configurable"]:
        reader["configurable"][ROOT_TURN] = turn


def mark_answer(reader: RunnableConfig) -> None:
    """Call it on the reader's own stack, before `check_answer`."""
    loop = calling_loop("__enter__", "__aenter__")
    if loop and loop.checkpoint_config is reader and isinstance(loop.input, Command) and loop.input.resume is not None:
        reader["configurable"][ANSWERING] = True


def check_answer(reader: RunnableConfig, log: Log, ns: str, checkpoint_id: str) -> None:
    """Raises Stale if the reader is about to answer an interrupt that another run has answered."""
    if reader["configurable"].pop(ANSWERING, False) and checkpoint_id in log.namespaces[ns].settled:
        raise Stale("the interrupt has already been answered; read the thread's state and decide again")


def drop_turn(config: RunnableConfig, log: Log, ns: str) -> None:
    """For a read that found nothing, so that a config from before a deletion can start the thread again."""
    if _turn_of(config, log, ns):
        config["configurable"]["thread_id"].turn = None


def check_turn(config: RunnableConfig, log: Log, ns: str, *, is_checkpoint: bool) -> Json:
    """Raises Stale if the writer has been overtaken. Gives the members by which its entry names its turns."""
    namespace = log.namespaces[ns]
    loop = root_loop(config)
    root = (loop.checkpoint_config if loop else config)["configurable"].get(ROOT_TURN)
    if root and root.record != log.record:
        root = None
    turn = _turn_of(config, log, ns)
    if not ns:
        # A run that found the thread empty has no checkpoint's config to carry its turn.
        turn, root = turn or root, None
    if turn:
        overtaken = turn.has_ended(log)
    elif _began_empty(config):
        forks = is_checkpoint and config["configurable"].get("checkpoint_id") != namespace.head
        overtaken = forks or namespace.advanced_by is not None
    else:
        overtaken = False
    if overtaken or (root and root.has_ended(log)):
        raise Stale(OVERTAKEN)
    return {"turn": turn.id if turn else None, "root_turn": root.id if root else None}


def _turn_of(config: RunnableConfig, log: Log, ns: str) -> Turn | None:
    thread_id = config["configurable"]["thread_id"]
    turn = thread_id.turn if isinstance(thread_id, ThreadId) else None
    return turn if turn and (turn.record, turn.ns) == (log.record, ns) else None


def _began_empty(config: RunnableConfig) -> bool:
    """Whether a config with no turn is a graph's that found no checkpoint. A replay starts its subgraphs anew."""
    return "recursion_limit" in config and not config["configurable"].get("__pregel_replay_state")
