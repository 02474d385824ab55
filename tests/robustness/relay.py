"""A TCP relay between one gateway and PostgreSQL, whose connections can be cut at the worst moment."""

import socket
import threading
from contextlib import suppress
from typing import Literal

# Relative to the gateway's next COMMIT: the database never gets it, or gets it and its answer is lost.
Moment = Literal["now", "before commit", "after commit"]
MOMENTS: tuple[Moment, ...] = ("before commit", "after commit", "now")
COMMIT_WAIT_SECONDS = 0.5


def _hang_up(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Relay:
    def __init__(self, database_port: int) -> None:
        self._database = ("127.0.0.1", database_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._gateway_sides: set[socket.socket] = set()
        self._moment: Moment = "now"
        self._met_commit = threading.Event()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, moment: Moment) -> bool:
        """Breaks every connection, and tells whether there was one. New ones are accepted at once."""
        had_connections = bool(self._gateway_sides)
        if moment != "now":
            self._met_commit.clear()
            self._moment = moment
            self._met_commit.wait(COMMIT_WAIT_SECONDS)
            self._moment = "now"
        _hang_up(*self._gateway_sides)
        return had_connections

    def close(self) -> None:
        _hang_up(self._listener, *self._gateway_sides)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, gateway: socket.socket) -> None:
        with gateway, socket.create_connection(self._database) as database:
            for side in (gateway, database):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._gateway_sides.add(gateway)
            answers = threading.Thread(target=self._pass_answers, args=(database, gateway), daemon=True)
            answers.start()
            with suppress(OSError):
                self._pass_queries(gateway, database)
            _hang_up(gateway, database)
            answers.join()
            self._gateway_sides.remove(gateway)

    def _pass_queries(self, gateway: socket.socket, database: socket.socket) -> None:
        while data := gateway.recv(65536):
            moment = self._moment
            if moment != "now" and b"COMMIT\0" in data:
                _hang_up(gateway)
                self._met_commit.set()
                if moment == "after commit":
                    database.sendall(data)
                return
            database.sendall(data)

    @staticmethod
    def _pass_answers(database: socket.socket, gateway: socket.socket) -> None:
        with suppress(OSError):
            while data := database.recv(65536):
                gateway.sendall(data)
        _hang_up(gateway)
