"""Looks at a queue without claiming: what is on offer, and what is about to be."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from ._client import Client
from ._errors import Json, NotFound, ScopeDenied
from ._outline import Outline

ON_OFFER = ("free", "lapsed")
# A task that is put off for longer is left for a later run, unless it is backing off.
SOON_SECONDS = 60


@dataclass(frozen=True)
class Backlog:
    """Its methods raise ScopeDenied if the caller may not read the task."""

    client: Client
    outline: Outline
    cls: str
    task: str
    where: Json | None

    def on_offer(self) -> Iterator[tuple[str, Json]]:
        """Records and their tasks."""
        return self._in_states(*ON_OFFER)

    def has_work(self, ignored: Container[str]) -> bool:
        """Whether a task is on offer, or will be once a short delay is over or others finish what they hold."""
        tasks_of = cache(self._tasks_of)
        stuck: set[str] = set()

        def is_under_way(needs: list[Json]) -> bool:
            left, seen = list(needs), set()
            while left:
                need = left.pop()
                if need.get("state") != "open" or need["record"] in stuck:
                    return False
                if need["record"] in seen:
                    continue
                seen.add(need["record"])
                tasks = tasks_of(need["record"])
                if not tasks or any(task["state"] not in ("done", "held", "blocked") for task in tasks):
                    return False
                left += [further for task in tasks for further in task.get("blocked_by", [])]
            return True

        # One listing for all states, so that a task which changes its state meanwhile is not missed.
        for record, task in self._in_states(*ON_OFFER, "delayed", "blocked"):
            if record in ignored:
                continue
            if self._is_due_soon(task) and is_under_way(task.get("blocked_by", [])):
                return True
            stuck.add(record)
        return False

    def _in_states(self, *states: str) -> Iterator[tuple[str, Json]]:
        where = {self.task: {"in": states}} | (self.where or {})
        for item in self.client.list_records(self.cls, where=where, fields=[self.task]):
            if (task := item["fields"][self.task])["state"] in states:
                yield item["record"], task

    def _is_due_soon(self, task: Json) -> bool:
        if "available_at" not in task:
            return True
        backoff = self.outline.longest_backoff_seconds(self.task) if task["attempts"] else 0
        left = datetime.fromisoformat(task["available_at"]) - datetime.now(UTC)
        return left.total_seconds() <= SOON_SECONDS + backoff

    def _tasks_of(self, need: str) -> list[Json]:
        """A need is met by its task of the same name or, if it has none, by all its tasks."""
        try:
            fields = self.client.get_record(need)["fields"]
        except (NotFound, ScopeDenied):
            return []
        tasks = {name: field for name, field in fields.items() if field["mode"] == "task"}
        return [tasks[self.task]] if self.task in tasks else list(tasks.values())
