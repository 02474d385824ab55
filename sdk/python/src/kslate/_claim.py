"""A held task: its fence, and the renewals that keep it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ._api import TaskOptions
from ._client import Client, twin_of
from ._errors import Conflict, Json, KslateError, StalePremise

log = logging.getLogger("kslate")

# Two renewals can fail before the lease lapses.
RENEWALS_PER_LEASE = 3
# How soon the keeper of a lease notices that its run was cancelled.
POLL_SECONDS = 0.1


@contextmanager
def claiming(client: Client, cls: str, task: str, instance: str) -> Iterator[None]:
    """If a call that claims is interrupted, releases what it may have been granted."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        with suppress(KslateError), twin_of(client, hurried=True) as hurried:
            for item in hurried.list_records(cls, task=task, state="held"):
                if item["fields"][task].get("instance") == instance:
                    hurried.release(item["record"], task, instance=instance)
        raise


class Claim:
    def __init__(self, client: Client, receipt: Json, instance: str, lease_seconds: int) -> None:
        self.record: str = receipt["record"]
        self.field: str = receipt["field"]
        self.epoch: str = receipt["epoch"]
        self.attempts: int = receipt["attempts"]
        self.fence: Json = {"field": self.field, "version": receipt["version"], "kind": "fence"}
        self.holder: TaskOptions = {"instance": instance, "expected_version": receipt["version"], "epoch": self.epoch}
        # Once true, the task is known to be another's or nobody's.
        self.ended = False
        self._client = client
        self._lease_seconds = lease_seconds
        self._renewed_at = time.monotonic()

    def renew(self) -> bool:
        """Says whether the task is still held."""
        self._renewed_at = time.monotonic()
        try:
            if not self.ended:
                self._client.renew(self.record, self.field, lease_seconds=self._lease_seconds, **self.holder)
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

    def abandon(self) -> None:
        """Releases the task undone. If the gateway cannot be told, the lease runs out instead."""
        if self.ended:
            return
        self.ended = True
        try:
            self._client.release(self.record, self.field, **self.holder)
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
            if interrupted() or time.monotonic() >= until:
                return self.abandon()
            if time.monotonic() < due:
                continue
            try:
                self.renew()
            except KslateError as error:
                log.warning("could not renew %s of %s: %s", self.field, self.record, error)
