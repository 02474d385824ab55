"""A blocking HTTP client of the gateway, for measures that time one call at a time."""

import http.client
import json
import socket
from typing import Any

from servers import TOKEN

TIMEOUT_SECONDS = 60

Json = dict[str, Any]


class Client:
    """One connection, which is kept open between calls."""

    def __init__(self, port: int, token: str = TOKEN) -> None:
        self._headers = {"Authorization": f"Bearer {token}"}
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)

    def close(self) -> None:
        self._connection.close()

    def set_nagle(self, is_on: bool) -> None:
        self._connection.connect()
        self._connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, not is_on)

    def request(self, method: str, path: str, body: Json | None = None) -> http.client.HTTPResponse:
        """Returns once the headers of the answer have arrived."""
        encoded = None if body is None else json.dumps(body).encode()
        self._connection.request(method, f"/v1/{path}", encoded, self._headers)
        return self._connection.getresponse()

    def send(self, method: str, path: str, body: Json | None = None) -> http.client.HTTPResponse:
        """A request that must succeed."""
        response = self.request(method, path, body)
        if response.status not in (http.HTTPStatus.OK, http.HTTPStatus.CREATED):
            raise SystemExit(f"{method} {path} answered {response.status}: {response.read().decode()}")
        return response

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        answer: Json = json.load(self.send(method, path, body))
        return answer


def expect(what: str, found: object, wanted: object) -> None:
    """A wrong answer ends the run, since its speed would mean nothing."""
    if found != wanted:
        raise SystemExit(f"{what}: expected {wanted}, got {found}")
