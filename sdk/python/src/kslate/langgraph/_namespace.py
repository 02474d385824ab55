"""What a thread's log says about one checkpoint namespace. Values are named by their numbers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .._errors import Json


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
        if saved or entry["turn"]:
            self.advance(version, entry["turn"])

    def advance(self, version: int, turn: str | None) -> None:
        self.advanced_at, self.advanced_by = version, turn
