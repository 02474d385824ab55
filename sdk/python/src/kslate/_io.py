"""Blocking and asyncio I/O behind one interface, so that all above it is written once, as coroutines.

`BlockingIo` never suspends, so `finish` and `iterate` can run those coroutines with no event loop.
"""

import asyncio
import ssl
import time
from collections.abc import AsyncGenerator, Coroutine, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import httpx

from ._pools import Pools
from ._settings import Settings
from ._tls import handshake_fault

T = TypeVar("T")

# Watches and waiting calls each keep a connection. A cap would let them starve a lease's renewals.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


class BlockingIo:
    def __init__(self, settings: Settings) -> None:
        self.pools = Pools(
            settings.tls, lambda context: httpx.Client(limits=_LIMITS, verify=context, trust_env=settings.may_use_proxy)
        )

    async def send(self, request: httpx.Request, stream: bool) -> httpx.Response:
        for spent in self.pools.take_spent():
            spent.close()
        with self.pools.borrow() as pool:
            response = pool.http.send(request, stream=stream)
            pool.keep_for(response)
        if not response.is_success:
            response.read()
        return response

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        try:
            for chunk in response.iter_bytes():
                yield chunk
        finally:
            response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        for http in self.pools.take_all():
            http.close()


class AsyncIo:
    def __init__(self, settings: Settings) -> None:
        self.pools = Pools(
            settings.tls,
            lambda context: httpx.AsyncClient(limits=_LIMITS, verify=context, trust_env=settings.may_use_proxy),
        )
        self._awaited: set[Future[None]] = set()

    def hold_until(self, ready: Future[None]) -> None:
        """No later request is sent before `ready` is done."""
        self._awaited.add(ready)
        ready.add_done_callback(self._awaited.discard)

    def block_for_holds(self) -> None:
        wait(self._awaited.copy())

    async def wait_for_holds(self) -> None:
        if awaited := self._awaited.copy():
            await asyncio.wait([asyncio.wrap_future(ready) for ready in awaited])

    async def send(self, request: httpx.Request, stream: bool) -> httpx.Response:
        await self.wait_for_holds()
        for spent in self.pools.take_spent():
            await spent.aclose()
        if request.url.scheme == "https":
            request.extensions = {**request.extensions, "trace": _mark_broken_handshake}
        with _as_httpx_errors():
            with self.pools.borrow() as pool:
                response = await pool.http.send(request, stream=stream)
                pool.keep_for(response)
            if not response.is_success:
                await response.aread()
        return response

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        try:
            with _as_httpx_errors():
                async for chunk in response.aiter_bytes():
                    yield chunk
        finally:
            await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        for http in self.pools.take_all():
            await http.aclose()


async def _mark_broken_handshake(event: str, info: dict[str, Any]) -> None:
    """Only here is it known that a connection broke off before the request was sent."""
    error = info.get("exception")
    if event.endswith(".start_tls.failed") and isinstance(error, Exception) and not handshake_fault(error):
        raise httpx.ConnectError(f"the TLS handshake broke off: {error!r}") from error


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    """On asyncio, httpcore lets failures of TLS through as they are."""
    try:
        yield
    except ssl.SSLError as error:
        raise httpx.ReadError(str(error)) from error


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise AssertionError("a blocking call was suspended")


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(items.asend(None))
    except StopAsyncIteration:
        return
    finally:
        finish(items.aclose())
