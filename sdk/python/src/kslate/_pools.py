"""A connection keeps the certificate that it began with, so each rotation needs a new pool of connections."""

import ssl
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import httpx

from ._tls import Tls

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class Pool(Generic[Http]):
    def __init__(self, context: ssl.SSLContext, http: Http) -> None:
        self.context = context
        self.http: Http = http
        self.borrowers = 0
        self._streams: weakref.WeakSet[httpx.Response] = weakref.WeakSet()

    def keep_for(self, response: httpx.Response) -> None:
        if not response.is_closed:
            self._streams.add(response)

    def is_idle(self) -> bool:
        return not self.borrowers and all(stream.is_closed for stream in self._streams)


class Pools(Generic[Http]):
    """The newest pool takes all requests. The older ones last until their calls and streams have ended."""

    def __init__(self, tls: Tls, connect: Callable[[ssl.SSLContext], Http]) -> None:
        self._tls = tls
        self._connect: Callable[[ssl.SSLContext], Http] = connect
        self._lock = threading.Lock()
        self._closed = False
        context = tls.context()
        self._newest: Pool[Http] = Pool(context, connect(context))
        self._older: list[Pool[Http]] = []

    @property
    def current(self) -> Http:
        return self._newest.http

    @contextmanager
    def borrow(self) -> Iterator[Pool[Http]]:
        with self._lock:
            if (context := self._tls.context()) is not self._newest.context and not self._closed:
                self._older.append(self._newest)
                self._newest = Pool(context, self._connect(context))
            pool = self._newest
            pool.borrowers += 1
        try:
            yield pool
        finally:
            with self._lock:
                pool.borrowers -= 1

    def take_spent(self) -> list[Http]:
        """The caller must close them."""
        with self._lock:
            spent = [pool for pool in self._older if pool.is_idle()]
            self._older = [pool for pool in self._older if pool not in spent]
        return [pool.http for pool in spent]

    def take_all(self) -> list[Http]:
        with self._lock:
            self._closed = True
            return [pool.http for pool in self._older] + [self._newest.http]
