"""What the decide loop needs to know about a class, and cannot see in a record."""

import re

from ._client import Client
from ._errors import Json
from ._once import once

_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


class Outline:
    """Asks the gateway on first use, and only once."""

    def __init__(self, client: Client, cls: str) -> None:
        self._client = client
        self._cls = cls

    def field(self, name: str) -> Json:
        """Empty for an unknown field, which is left for the gateway to refuse."""
        return dict(self._spec["fields"].get(name, {}))

    def needs_basis(self) -> bool:
        return any(field.get("basis") == "required" for field in self._spec["fields"].values())

    def lease_seconds(self, task: str) -> float:
        if self.field(task).get("mode") != "task":
            raise ValueError(f"{self._cls} has no task named {task!r}")
        return _seconds_in(self.field(task)["lease"])

    def longest_backoff_seconds(self, task: str) -> float:
        """0 if the task has no backoff."""
        return _seconds_in(self.field(task).get("backoff", {}).get("most", ""))

    def unwritten_fields(self) -> dict[str, Json]:
        """What the caller would read in a record that nobody has written."""
        identity = self._client.whoami()["identity"]
        roles = [role for role in self._spec["roles"].values() if any(_fits(p, identity) for p in role["identities"])]
        readable = {name for role in roles for name in role.get("read", [])}
        free = {"state": "free", "attempts": 0, "owner": None}
        return {
            name: {"mode": field["mode"], "version": 0} | (free if field["mode"] == "task" else {})
            for name, field in self._spec["fields"].items()
            if readable & {name, "*"}
        }

    @once
    def _spec(self) -> Json:
        return self._client.get_class(self._cls)


def _seconds_in(duration: str) -> float:
    return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(r"([\d.]+)([a-z]+)", duration))


def _fits(pattern: str, identity: str) -> bool:
    wanted, actual = (name.replace(":", "/", 1).split("/") for name in (pattern, identity))
    return len(wanted) == len(actual) and all(part in ("*", own) for part, own in zip(wanted, actual, strict=True))
