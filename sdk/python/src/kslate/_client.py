"""The two clients. They differ only in how they wait."""

import copy
from collections.abc import AsyncGenerator, Coroutine, Generator
from typing import Any, Self

from ._api import Api
from ._errors import Json
from ._io import AsyncIo, BlockingIo, finish, iterate
from ._session import Session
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
        self._io = BlockingIo(settings.tls)
        self._session = Session(settings, self._io)

    def _one(self, answer: Coroutine[Any, Any, Json]) -> Json:
        return finish(answer)

    def _maybe(self, answer: Coroutine[Any, Any, Json | None]) -> Json | None:
        return finish(answer)

    def _many(self, items: AsyncGenerator[Json, None]) -> Generator[Json, None, None]:
        return iterate(items)


class AsyncClient(Api[Coroutine[Any, Any, Json], Coroutine[Any, Any, Json | None], AsyncGenerator[Json, None]]):
    """A client for asyncio: await its calls, and read its listings with `async for`."""

    async def aclose(self) -> None:
        await self._io.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _open(self, settings: Settings) -> None:
        self._io = AsyncIo(settings.tls)
        self._session = Session(settings, self._io)

    def _one(self, answer: Coroutine[Any, Any, Json]) -> Coroutine[Any, Any, Json]:
        return answer

    def _maybe(self, answer: Coroutine[Any, Any, Json | None]) -> Coroutine[Any, Any, Json | None]:
        return answer

    def _many(self, items: AsyncGenerator[Json, None]) -> AsyncGenerator[Json, None]:
        return items


def twin_of(client: Client | AsyncClient, hurried: bool = False) -> Client:
    """A blocking client with the same settings and its own connections. A hurried one tries once, and briefly."""
    settings = client._session.settings
    if hurried:
        settings = copy.copy(settings)
        settings.retries, settings.timeout = 0, min(settings.timeout, HURRIED_SECONDS)
    twin = Client.__new__(Client)
    twin._open(settings)
    return twin
