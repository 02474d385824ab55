"""Simulated time for threads. One runs at a time, so their order does not depend on the machine's speed."""

import heapq
import itertools
import threading
from collections.abc import Callable
from typing import NoReturn

# Real time. A thread that keeps its turn for this long is stuck.
TURN_SECONDS = 120


class _Ended(BaseException):
    """Unwinds a thread that is still waiting when the clock closes."""


class Clock:
    """Time is in ticks. Whatever is due at the same tick runs in the order in which it was scheduled."""

    def __init__(self, after_turn: Callable[[], None]) -> None:
        """`after_turn` is called outside the threads, each time that one has given up its turn."""
        self.now = 0
        self._after_turn = after_turn
        self._due: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._turns: dict[threading.Thread, threading.Semaphore] = {}
        self._turn_over = threading.Semaphore(0)
        self._failure: Exception | None = None
        self._closed = False

    def after(self, ticks: int, action: Callable[[], None]) -> None:
        """Schedules an action, which runs in the thread that calls `advance`."""
        heapq.heappush(self._due, (self.now + ticks, next(self._order), action))

    def spawn(self, ticks: int, body: Callable[[], None]) -> None:
        """Schedules the start of a thread. If it raises, so does `advance`."""

        def main() -> None:
            try:
                self._wait_for_turn()
                body()
            except _Ended:
                pass
            except Exception as failure:
                self._failure = failure
            finally:
                self._turn_over.release()

        thread = threading.Thread(target=main, daemon=True)
        self._turns[thread] = threading.Semaphore(0)
        thread.start()
        self.after(ticks, lambda: self._give_turn(thread))

    def governs_caller(self) -> bool:
        return not self._closed and threading.current_thread() in self._turns

    def sleep(self, ticks: int) -> None:
        """Only for a spawned thread."""
        thread = threading.current_thread()
        self.after(ticks, lambda: self._give_turn(thread))
        self._turn_over.release()
        self._wait_for_turn()

    def halt(self) -> NoReturn:
        """Stops the calling thread as a crash would: none of its clean-up runs before the clock closes."""
        self._turn_over.release()
        self._wait_for_turn()
        raise AssertionError("a halted thread was given a turn")

    def advance(self) -> bool:
        """Runs what is due next. Returns False if nothing is scheduled."""
        if not self._due:
            return False
        self.now, _, action = heapq.heappop(self._due)
        action()
        return True

    def close(self) -> None:
        self._closed = True
        for thread, turn in self._turns.items():
            turn.release()
            thread.join(TURN_SECONDS)

    def _wait_for_turn(self) -> None:
        self._turns[threading.current_thread()].acquire()
        if self._closed:
            raise _Ended

    def _give_turn(self, thread: threading.Thread) -> None:
        self._turns[thread].release()
        if not self._turn_over.acquire(timeout=TURN_SECONDS):
            raise TimeoutError(f"an agent kept its turn for {TURN_SECONDS} s")
        if self._failure:
            raise self._failure
        self._after_turn()
