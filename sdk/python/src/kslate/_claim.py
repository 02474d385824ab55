"""A held task: its fence, and the renewals that keep it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from ._api import TaskOptions
from ._client import Client, twin_of
from ._errors import Conflict, Json, KslateError, StalePremise, Stopped

log = logging.getLogger("kslate")

# Two renewals can fail before the lease lapses.
RENEWALS_PER_LEASE = 3
# How soon the keeper of a lease notices that its run was cancelled.
POLL_SECONDS = 0.1
ERROR_CHARACTERS = 500


@contextmanager
def claiming(client: Client, cls: str, task: str, instance: str) -> Iterator[None]:
    """If a call that claims is interrupted, releases what it may have been granted."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        with suppress(KslateError), twin_of(client, hurried=True) as hurried:
            for item in hurried.list_records(cls, task=task, state="held"):
                if item["fields"][task].get("instance") == instance:
                    hurried.release(item["record"], task, instance=instance, postpone_seconds=0)
        raise


@dataclass(frozen=True)
class Lease:
    """With no seconds `asked` for, the gateway gives the task's own lease, which fits any `max_lease`."""

    asked: int | None
    declared: float

    def seconds_in(self, receipt: Json) -> float:
        """The policy may have shortened the lease since it was read. The local clock is trusted for no more."""
        expected = self.asked or self.declared
        left = (datetime.fromisoformat(receipt["lease_expires_at"]) - datetime.now(UTC)).total_seconds()
        return min(expected, max(left, 1)) if left > 0 else expected


class Claim:
    def __init__(self, client: Client, receipt: Json, instance: str, lease: Lease) -> None:
        self.record: str = receipt["record"]
        self.field: str = receipt["field"]
        self.epoch: str = receipt["epoch"]
        self.attempts: int = receipt["attempts"]
        self.snapshot: Json | None = receipt.get("snapshot")
        self.fence: Json = {"field": self.field, "version": receipt["version"], "kind": "fence"}
        self.holder: TaskOptions = {"instance": instance, "expected_version": receipt["version"], "epoch": self.epoch}
        # Once true, the task is known to be another's or nobody's.
        self.ended = False
        # The refusal that ended it, if an operator has stopped its holder.
        self.stop: Stopped | None = None
        self._client = client
        self._lease = lease
        self._lease_seconds = lease.seconds_in(receipt)
        self._renewed_at = time.monotonic()

    def renew(self) -> bool:
        """Says whether the task is still held."""
        self._renewed_at = time.monotonic()
        try:
            if not self.ended:
                receipt = self._client.renew(self.record, self.field, lease_seconds=self._lease.asked, **self.holder)
                self._lease_seconds = self._lease.seconds_in(receipt)
        except Stopped as stop:
            self.stop, self.ended = stop, True
        except Conflict:
            self.ended = True
        return not self.ended

    def finish(self, inputs: list[Json]) -> Json:
        """Releases the task as done. If an input has moved, the gateway offers it again instead."""
        guarded: TaskOptions = {**self.holder, "based_on": inputs}
        try:
            return self._client.release(self.record, self.field, done=True, **guarded)
        except StalePremise:
            return self._client.release(self.record, self.field, done=True, **self.holder)

    def postpone(self, seconds: int) -> Json:
        return self._client.release(self.record, self.field, postpone_seconds=seconds, **self.holder)

    def abandon(self, failure: BaseException | None = None) -> None:
        """Releases the task undone, using an attempt only for a `failure`.

        If the gateway cannot be told, the lease runs out instead.
        """
        if self.ended:
            return
        self.ended = True
        try:
            if failure is None:
                self.postpone(0)
            else:
                self._client.release(self.record, self.field, error=_summary(failure), **self.holder)
        except Stopped as stop:
            # The stop has freed the task.
            self.stop = stop
        except KslateError as error:
            log.warning("could not release %s of %s: %s", self.field, self.record, error)

    @contextmanager
    def kept(self, until: float, interrupted: Callable[[], bool]) -> Iterator[None]:
        """Renews in the background, and abandons the task at `until` or once the run is interrupted."""
        finished = threading.Event()
        arguments = (finished, until, interrupted)
        keeper = threading.Thread(target=self._keep, args=arguments, name="kslate-lease", daemon=True)
        keeper.start()
        try:
            yield
        finally:
            finished.set()
            # A renewal that arrived after the release would leave a refusal in the history.
            keeper.join()

    def _keep(self, finished: threading.Event, until: float, interrupted: Callable[[], bool]) -> None:
        while not self.ended:
            due = self._renewed_at + self._lease_seconds / RENEWALS_PER_LEASE
            if finished.wait(min(min(due, until) - time.monotonic(), POLL_SECONDS)):
                return
            if interrupted():
                return self.abandon()
            if time.monotonic() >= until:
                return self.abandon(TimeoutError("no decision before the deadline"))
            if time.monotonic() < due:
                continue
            try:
                self.renew()
            except KslateError as error:
                log.warning("could not renew %s of %s: %s", self.field, self.record, error)


def _summary(failure: BaseException) -> str:
    """The exception's type and message, on one short line."""
    text = type(failure).__name__
    # An exception's own `__str__` can fail.
    with suppress(Exception):
        text = f"{text}: {failure}" if str(failure) else text
    if len(text) > ERROR_CHARACTERS:
        text = text[: ERROR_CHARACTERS - 3] + "..."
    return "".join(character if character.isprintable() else " " for character in text)
