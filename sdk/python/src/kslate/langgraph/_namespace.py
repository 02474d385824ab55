"""What a thread's log says about one checkpoint namespace. Values are named by their numbers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .._errors import Json

ANSWER = "__resume__"
# A task that writes to one of these channels has stopped, and may be given a new answer.
STOPS = {"__interrupt__", "__error__"}


class Channel(NamedTuple):
    version: str
    value: int


class Saved(NamedTuple):
    parent: str | None
    body: int
    metadata: int
    channels: dict[str, Channel]


class Write(NamedTuple):
    task: str
    channel: str
    value: int


@dataclass
class Namespace:
    # By id, oldest first.
    checkpoints: dict[str, Saved] = field(default_factory=dict)
    # By the checkpoint's id, and then by task and index.
    writes: dict[str, dict[tuple[str, int], Write]] = field(default_factory=dict)
    # The value last written to each channel by a task.
    last_written: dict[str, int] = field(default_factory=dict)
    # The log's version when the namespace was last advanced, and the turn that did so.
    advanced_at: int = 0
    advanced_by: str | None = None
    # The checkpoints that were answered or continued since a task last stopped there.
    settled: set[str] = field(default_factory=set)
    # By the checkpoint's id, the last turn in which a task stopped there.
    stopped_in: dict[str, str | None] = field(default_factory=dict)

    @property
    def head(self) -> str | None:
        return next(reversed(self.checkpoints), None)

    def channels_of(self, checkpoint_id: str | None) -> dict[str, Channel]:
        saved = self.checkpoints.get(checkpoint_id or "")
        return saved.channels if saved else {}

    def apply(self, entry: Json, version: int) -> None:
        if saved := entry.get("checkpoint"):
            channels = dict(self.channels_of(saved["parent"]))
            for name in saved["dropped"]:
                del channels[name]
            channels |= {name: Channel(*channel) for name, *channel in saved["channels"]}
            self.checkpoints.pop(entry["id"], None)
            self.checkpoints[entry["id"]] = Saved(saved["parent"], saved["body"], saved["metadata"], channels)
        for index, channel, value in entry.get("writes", []):
            self.writes.setdefault(entry["id"], {})[entry["task"], index] = Write(entry["task"], channel, value)
            self.last_written[channel] = value
        self._settle(entry)
        if saved or entry["turn"]:
            self.advance(version, entry["turn"])

    def _settle(self, entry: Json) -> None:
        channels = {channel for _, channel, _ in entry.get("writes", [])}
        if parent := entry.get("checkpoint", {}).get("parent"):
            self.settled.add(parent)
        elif channels & STOPS:
            self.settled.discard(entry["id"])
            self.stopped_in[entry["id"]] = entry["turn"]
        # A run's answer may be stored after its next question, since LangGraph saves in the background.
        elif ANSWER in channels and self.stopped_in.get(entry["id"]) != entry["turn"]:
            self.settled.add(entry["id"])

    def advance(self, version: int, turn: str | None) -> None:
        self.advanced_at, self.advanced_by = version, turn
