"""The processes under test: one gateway on the embedded store, or several on a PostgreSQL of their own."""

import json
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from postgres_server import Postgres, running_postgres

from .relay import Relay
from .replication import Pair, running_pair
from .waiting import BrokenError, wait_until

STORES = ("embedded", "postgres")
# PostgreSQL with a standby of that kind, for runs of failovers.
SYNCHRONOUS, ASYNCHRONOUS = "synchronous-standby", "asynchronous-standby"
POSTGRES_GATEWAYS = 3
EMBEDDED_FOLDER = "store"
POLICY = Path(__file__).with_name("policy.yaml")
IDENTITIES = [f"apikey:client/{number}" for number in range(4)]
# A role in policy.yaml as a grant names it, and its holders.
POOL, POOL_IDENTITIES = "role:pool", IDENTITIES[:2]


def token_of(identity: str) -> str:
    return f"token.{identity.removeprefix('apikey:')}"


class Gateway:
    """A `kslate serve` that gets a new port at each start. Only `connect` may be called from several threads."""

    def __init__(self, number: int, kslate: Path, folder: Path, store: str, relay: Relay | None = None) -> None:
        self.number = number
        self.relay = relay
        self._log = folder / f"gateway-{number}.log"
        files = ["--policy", str(POLICY), "--apikeys", str(folder / "keys.yaml")]
        self._command = [str(kslate), "serve", *files, "--store", store, "--listen", "127.0.0.1:0"]
        self._process: subprocess.Popen[bytes] | None = None
        # Held while connecting, so that no client reaches a port that another program has taken since a kill.
        self._port_lock = threading.Lock()
        self._port: int | None = None

    def start(self) -> None:
        with self._log.open("ab") as log, self._log.open("rb") as written:
            offset = log.tell()
            self._process = subprocess.Popen(self._command, stderr=log)

            def listens() -> bool:
                self.require_alive()
                written.seek(offset)
                for line in written:
                    if b'"listening"' in line and line.endswith(b"\n"):
                        self._port = urlsplit(json.loads(line)["url"]).port
                return self._port is not None

            wait_until(listens, f"gateway {self.number} to listen")

    def require_alive(self) -> None:
        if self._process and self._process.poll() is not None:
            self._port = None
            raise BrokenError(f"gateway {self.number} ended by itself with status {self._process.returncode}")

    def has_logged(self, event: str) -> bool:
        return self._log.exists() and f'"{event}"'.encode() in self._log.read_bytes()

    def kill(self) -> None:
        with self._port_lock:
            self._port = None
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def pause(self, seconds: float) -> None:
        assert self._process
        self._process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self._process.send_signal(signal.SIGCONT)

    def connect(self) -> HTTPConnection | None:
        """A connection that never reopens by itself, or None while the gateway is down."""
        with self._port_lock:
            if self._port is None:
                return None
            connection = HTTPConnection("127.0.0.1", self._port)
            connection.auto_open = 0
            try:
                connection.sock = socket.create_connection(("127.0.0.1", self._port), timeout=1)
            except OSError:
                return None
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection


@dataclass
class Cluster:
    gateways: list[Gateway]
    # None with the embedded store.
    database: Postgres | Pair | None = None

    @property
    def postgres(self) -> Postgres | None:
        """The server that takes writes."""
        return self.database.primary if isinstance(self.database, Pair) else self.database

    def stop(self) -> None:
        """Kills all gateways. No call from before can take effect afterwards."""
        for gateway in self.gateways:
            gateway.require_alive()
            gateway.kill()
        if postgres := self.postgres:
            others = "SELECT 1 FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
            wait_until(lambda: not postgres.sql(others), "the sessions of the killed gateways to end")

    def restart(self) -> None:
        self.stop()
        for gateway in self.gateways:
            gateway.start()


@contextmanager
def new_cluster(kslate: Path, store: str, folder: Path) -> Iterator[Cluster]:
    """An empty store and its gateways, not yet started. Their logs and an embedded store go into `folder`."""
    keys = [{"name": identity.removeprefix("apikey:"), "token": token_of(identity)} for identity in IDENTITIES]
    (folder / "keys.yaml").write_text(json.dumps({"keys": keys}))
    with ExitStack() as stack:
        if store == "embedded":
            cluster = Cluster([Gateway(0, kslate, folder, str(folder / EMBEDDED_FOLDER))])
        elif store in (SYNCHRONOUS, ASYNCHRONOUS):
            pair = stack.enter_context(running_pair(store == SYNCHRONOUS, folder))
            cluster = Cluster([Gateway(n, kslate, folder, pair.url()) for n in range(POSTGRES_GATEWAYS)], pair)
        else:
            postgres = stack.enter_context(running_postgres())
            cluster = Cluster([], postgres)
            for number in range(POSTGRES_GATEWAYS):
                relay = Relay(postgres.port)
                stack.callback(relay.close)
                url = f"postgres://postgres@127.0.0.1:{relay.port}/postgres?sslmode=disable"
                cluster.gateways.append(Gateway(number, kslate, folder, url, relay))
        for gateway in cluster.gateways:
            stack.callback(gateway.kill)
        yield cluster
