"""Joins the decide loop, which blocks, to asyncio."""

import asyncio
import contextvars
import math
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

# How long a run that is cancelled twice may still take to release its claim.
GRACE_SECONDS = 2


class Interrupted(BaseException):
    """The task that awaits `run` was cancelled. It is no Exception, so that it is not taken for a failed record."""


class Bridge:
    """Runs an async `decide` on the caller's event loop or, if the caller blocks, on one that lasts for the run."""

    def __init__(self) -> None:
        self.interrupted = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._deciding: asyncio.Future[object] | None = None
        self._closed: Future[None] = Future()
        self._thread: threading.Thread | None = None

    def wait_for(self, awaitable: Awaitable[T], deadline: float) -> T:
        """Blocks until it has ended. It is cancelled at the deadline, with TimeoutError."""

        async def bounded() -> T:
            self._deciding = asyncio.current_task()
            if self.interrupted:
                asyncio.get_running_loop().call_soon(self._cancel)
            async with asyncio.timeout(None if deadline == math.inf else deadline - time.monotonic()):
                return await awaitable

        return asyncio.run_coroutine_threadsafe(bounded(), self._loop or self._start_loop()).result()

    def see_through(self, awaitable: Awaitable[T]) -> T:
        """Blocks until it has ended, even if the run is cancelled."""

        async def whole() -> T:
            return await awaitable

        return asyncio.run_coroutine_threadsafe(whole(), self._loop or self._start_loop()).result()

    def check(self) -> None:
        if self.interrupted:
            raise Interrupted

    def close(self) -> None:
        self._closed.set_result(None)
        if self._thread:
            self._thread.join()

    async def in_thread(self, work: Callable[[], T]) -> T:
        """If cancelled, it interrupts the work and waits for it to let go of its claim."""
        self._loop = asyncio.get_running_loop()
        outcome: Future[T] = Future()
        # Kept apart from the outcome, since an asyncio future cannot carry every exception, such as StopIteration.
        settled: Future[None] = Future()

        def settle() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            settled.set_result(None)

        # Not the loop's executor: it has few threads, and a run may last for ever.
        threading.Thread(target=contextvars.copy_context().run, args=(settle,), name="kslate-run", daemon=True).start()
        ended = asyncio.wrap_future(settled)
        try:
            await asyncio.wait([ended])
        except asyncio.CancelledError:
            self.interrupted = True
            self._cancel()
            try:
                await asyncio.wait([ended])
            except asyncio.CancelledError:
                # `asyncio.run` cancels what is left once more, and the process may end right after.
                await asyncio.wait([ended], timeout=GRACE_SECONDS)
            raise
        return outcome.result()

    def _cancel(self) -> None:
        if self._deciding:
            self._deciding.cancel()

    def _start_loop(self) -> asyncio.AbstractEventLoop:
        # It has its own thread, since the caller's may be inside a running loop already, as in a notebook.
        started: Future[asyncio.AbstractEventLoop] = Future()

        async def serve() -> None:
            started.set_result(asyncio.get_running_loop())
            await asyncio.shield(asyncio.wrap_future(self._closed))

        self._thread = threading.Thread(target=asyncio.run, args=(serve(),), name="kslate-decide", daemon=True)
        self._thread.start()
        self._loop = started.result()
        return self._loop
