"""LangGraph's checkpointer interface, on one log for each thread."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.pregel._loop import AsyncPregelLoop, PregelLoop

from .._client import AsyncClient, Client
from .._errors import Json, NotFound, Stale
from .._read_log import no_premises
from ._blocking import blocking_client
from ._log import Draft, Log
from ._names import THREADS, thread_record
from ._runs import calling_loop, root_loop
from ._turn import OVERTAKEN, ROOT_TURN, check_answer, check_turn, drop_turn, mark_answer, share_turn, start_turn

CACHED_THREADS = 64
# Limit on the tasks' writes that a channel's new value is compared with.
COMPARED_WRITES = 4


class KslateSaver(BaseCheckpointSaver[int]):
    """Keeps checkpoints in kslate. A run gets `kslate.Stale` if another has written to its thread since it read it.

    Either kind of client serves both the plain and the async methods. Threads and tasks may share a saver.
    """

    def __init__(self, client: Client | AsyncClient, *, serde: SerializerProtocol | None = None) -> None:
        super().__init__(serde=serde)
        self._client = blocking_client(client)
        self._log_of = lru_cache(CACHED_THREADS)(partial(Log, self._client))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread_id, ns, checkpoint_id = _address(config)
        mark_answer(config)
        with self._open(thread_record(thread_id)) as log:
            log.refresh()
            checkpoint_id = checkpoint_id or log.namespaces[ns].head
            if checkpoint_id and checkpoint_id in log.namespaces[ns].checkpoints:
                check_answer(config, log, ns, checkpoint_id)
                found = self._load(log, ns, checkpoint_id)
                share_turn(config, found.config["configurable"]["thread_id"].turn)
                return found
            drop_turn(config, log, ns)
            if not log.namespaces[ns].head:
                share_turn(config, start_turn(log, ns).turn)
            return None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        wanted = (config or {}).get("configurable", {})
        before_id = (before or {}).get("configurable", {}).get("checkpoint_id")
        if wanted.get("thread_id") is not None:
            records = [thread_record(str(wanted["thread_id"]))]
        else:
            with no_premises():
                records = [found["record"] for found in self._client.list_records(THREADS, fields=["log"])]
        matches = (found for record in records for found in self._search(record, wanted, before_id, filter or {}))
        yield from islice(matches, None if limit is None else max(limit, 0))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread_id, ns, parent_id = _address(config)
        dump = self.serde.dumps_typed
        values = checkpoint["channel_values"]

        def make(draft: Draft) -> Json:
            turns = check_turn(config, log, ns, is_checkpoint=True)
            namespace = log.namespaces[ns]
            parent = namespace.checkpoints.get(parent_id or "")
            inherited = namespace.channels_of(parent_id)
            writes = namespace.writes.get(parent_id or "", {}).values()
            channels, kept = [], set()
            for name, version in checkpoint["channel_versions"].items():
                old = inherited.get(name)
                if old and old.version == str(version) and name not in new_versions:
                    kept.add(name)
                elif name in values:
                    written = [write.value for write in writes if write.channel == name][-COMPARED_WRITES:]
                    number = draft.add(dump(values[name]), old.value if old else None, *written)
                    channels.append((name, str(version), number))
                    kept.add(name)
            saved = {
                "parent": parent_id,
                "body": draft.add(dump({**checkpoint, "channel_values": {}}), parent.body if parent else None),
                "metadata": draft.add(
                    dump(get_checkpoint_metadata(config, metadata)), parent.metadata if parent else None
                ),
                "channels": channels,
                "dropped": sorted(inherited.keys() - kept),
            }
            return {"ns": ns, "id": checkpoint["id"], "checkpoint": saved} | turns

        with self._open(thread_record(thread_id)) as log:
            log.append(thread_id, make)
        return _config(config["configurable"]["thread_id"], ns, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        thread_id, ns, _ = _address(config)
        checkpoint_id = config["configurable"]["checkpoint_id"]
        dumped = [(channel, self.serde.dumps_typed(value)) for channel, value in writes]

        def make(draft: Draft) -> Json | None:
            turns = check_turn(config, log, ns, is_checkpoint=False)
            namespace = log.namespaces[ns]
            current = namespace.channels_of(namespace.head)
            stored = []
            for position, (channel, value) in enumerate(dumped):
                # A task's output is kept as first written. An error, interrupt or answer replaces the last one.
                index = WRITES_IDX_MAP.get(channel, position)
                if index < 0 or (task_id, index) not in namespace.writes.get(checkpoint_id, {}):
                    old = current[channel].value if channel in current else None
                    stored.append((index, channel, draft.add(value, namespace.last_written.get(channel), old)))
            entry = {"ns": ns, "id": checkpoint_id, "task": task_id, "path": task_path, "writes": stored}
            return entry | turns if stored else None

        with self._open(thread_record(thread_id)) as log:
            log.append(thread_id, make)

    def delete_thread(self, thread_id: str) -> None:
        """Erases every value of the thread and its subgraphs, in one step."""
        with self._open(thread_record(str(thread_id))) as log:
            log.clear()
            with suppress(NotFound):
                self._client.delete(log.record, evidence="the thread was deleted through LangGraph")

    def get_next_version(self, current: int | None, channel: None) -> int:
        """Also stops an overtaken run, since this is the only call that a graph waits for between its steps."""
        if loop := calling_loop("after_tick"):
            check_run(root_loop(loop.config) or loop, refresh=not isinstance(loop, AsyncPregelLoop))
        return super().get_next_version(current, channel)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        mark_answer(config)
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        matches = self.list(config, filter=filter, before=before, limit=limit)
        while found := await asyncio.to_thread(lambda: next(matches, None)):
            yield found

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    @contextmanager
    def _open(self, record: str) -> Iterator[Log]:
        log = self._log_of(record)
        with log.lock, no_premises():
            yield log

    def _search(self, record: str, wanted: Json, before_id: str | None, filter: Json) -> Iterator[CheckpointTuple]:
        """Newest first. The log is not locked while the caller has a result, so it may write meanwhile."""
        with self._open(record) as log:
            log.refresh()
            candidates = [
                (saved.body, ns, checkpoint_id)
                for ns, namespace in log.namespaces.items()
                if wanted.get("checkpoint_ns") in (None, ns)
                for checkpoint_id, saved in namespace.checkpoints.items()
                if wanted.get("checkpoint_id") in (None, "", checkpoint_id)
                and (not before_id or checkpoint_id < before_id)
            ]
        for _, ns, checkpoint_id in sorted(candidates, reverse=True):
            with log.lock, no_premises():
                saved = log.namespaces[ns].checkpoints.get(checkpoint_id)
                if not saved:
                    continue
                metadata = self.serde.loads_typed(log.values.read(saved.metadata))
                if any(metadata.get(key) != value for key, value in filter.items()):
                    continue
                found = self._load(log, ns, checkpoint_id)
            yield found

    def _load(self, log: Log, ns: str, checkpoint_id: str) -> CheckpointTuple:
        def load(number: int) -> Any:
            return self.serde.loads_typed(log.values.read(number))

        saved = log.namespaces[ns].checkpoints[checkpoint_id]
        writes = log.namespaces[ns].writes.get(checkpoint_id, {}).values()
        checkpoint = load(saved.body)
        checkpoint["channel_values"] = {name: load(channel.value) for name, channel in saved.channels.items()}
        thread_id = start_turn(log, ns)
        return CheckpointTuple(
            config=_config(thread_id, ns, checkpoint_id),
            checkpoint=checkpoint,
            metadata=load(saved.metadata),
            parent_config=_config(thread_id, ns, saved.parent) if saved.parent else None,
            pending_writes=[(write.task, write.channel, load(write.value)) for write in writes],
        )


def check_run(loop: PregelLoop, *, refresh: bool = True) -> list[Json]:
    """Raises Stale if the run has been overtaken. Gives premises that hold until its thread is next written.

    Without `refresh` it never blocks: it goes by the refusals so far, and gives no premises.
    """
    turn = loop.checkpoint_config["configurable"].get(ROOT_TURN)
    if turn and turn.ended:
        raise Stale(OVERTAKEN)
    if not (turn and refresh and isinstance(loop.checkpointer, KslateSaver)):
        return []
    with loop.checkpointer._open(turn.record) as log:
        log.refresh()
        if turn.has_ended(log):
            raise Stale(OVERTAKEN)
        return [{"record": log.record, "field": "log", "version": log.version}] if log.version else []


def _address(config: RunnableConfig) -> tuple[str, str, str | None]:
    configurable = config["configurable"]
    return str(configurable["thread_id"]), configurable.get("checkpoint_ns") or "", configurable.get("checkpoint_id")


def _config(thread_id: str, ns: str, checkpoint_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}}
