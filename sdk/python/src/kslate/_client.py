"""The two clients. They differ only in how they wait."""

import copy
import threading
from collections.abc import AsyncGenerator, Coroutine, Generator
from concurrent.futures import Future
from contextlib import aclosing
from typing import Any, Self

from ._api import Api
from ._errors import Json
from ._io import AsyncIo, BlockingIo, finish, iterate
from ._session import Call, Session
from ._settings import Settings

HURRIED_SECONDS = 2


class Client(Api[Json, Json | None, Generator[Json, None, None]]):
    """A client whose calls block. Threads may share it."""

    def close(self) -> None:
        finish(self._io.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, settings: Settings) -> None:
        self._io = BlockingIo(settings)
        self._session = Session(settings, self._io)

    def _one(self, answer: Coroutine[Any, Any, Json]) -> Json:
        return finish(answer)

    def _maybe(self, answer: Coroutine[Any, Any, Json | None]) -> Json | None:
        return finish(answer)

    def _many(self, items: AsyncGenerator[Json, None]) -> Generator[Json, None, None]:
        return iterate(items)

    def _watch_from_now(self, call: Call) -> Generator[Json, None, None]:
        start: Future[str] = Future()
        _find_start(self, call, start)
        return iterate(_events_from(start, self._session, call))


class AsyncClient(Api[Coroutine[Any, Any, Json], Coroutine[Any, Any, Json | None], AsyncGenerator[Json, None]]):
    """A client for asyncio: await its calls, and read its listings with `async for`."""

    async def aclose(self) -> None:
        await self._io.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _open(self, settings: Settings) -> None:
        self._io = AsyncIo(settings)
        self._session = Session(settings, self._io)

    def _one(self, answer: Coroutine[Any, Any, Json]) -> Coroutine[Any, Any, Json]:
        return answer

    def _maybe(self, answer: Coroutine[Any, Any, Json | None]) -> Coroutine[Any, Any, Json | None]:
        return answer

    def _many(self, items: AsyncGenerator[Json, None]) -> AsyncGenerator[Json, None]:
        return items

    def _watch_from_now(self, call: Call) -> AsyncGenerator[Json, None]:
        # `watch` is not awaited, so a thread asks at once, and this client's next requests wait for the answer.
        start: Future[str] = Future()
        ready: Future[None] = Future()
        twin = twin_of(self)

        def ask() -> None:
            try:
                with twin:
                    _find_start(twin, call, start)
            finally:
                ready.set_result(None)

        async def events() -> AsyncGenerator[Json, None]:
            await self._io.wait_for_holds()
            async with aclosing(_events_from(start, self._session, call)) as rows:
                async for row in rows:
                    yield row

        threading.Thread(target=ask, name="kslate-watch-start", daemon=True).start()
        self._io.hold_until(ready)
        return events()


def _find_start(client: Client, call: Call, start: Future[str]) -> None:
    """A failure is kept for the first read of the watch, where its caller expects failures."""
    try:
        start.set_result(finish(client._session.cursor_now(call)))
    except Exception as error:
        start.set_exception(error)


async def _events_from(start: Future[str], session: Session, call: Call) -> AsyncGenerator[Json, None]:
    """`start` must be done by the first read."""
    async with aclosing(session.events(call.with_query(cursor=start.result()))) as rows:
        async for row in rows:
            yield row


def twin_of(client: Client | AsyncClient, hurried: bool = False) -> Client:
    """A blocking client with the same settings and its own connections. A hurried one tries once, and briefly."""
    settings = client._session.settings
    if hurried:
        settings = copy.copy(settings)
        settings.retries, settings.timeout = 0, min(settings.timeout, HURRIED_SECONDS)
    twin = Client.__new__(Client)
    twin._open(settings)
    return twin
