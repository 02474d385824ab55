"""Waits for a condition, and ends the run if it does not come."""

import time
from collections.abc import Callable

# Long enough that only a fault of the product, and not a busy machine, uses it up.
PATIENCE_SECONDS = 60


class BrokenError(Exception):
    """The run cannot go on."""


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise BrokenError(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.005)
