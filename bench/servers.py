"""Starts each measured system on loopback, with its data in a scratch folder."""

import os
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from postgres_server import free_port, program, running_postgres

BENCH = Path(__file__).resolve().parent
KSLATE = Path(os.environ.get("KSLATE_TEST_BIN", BENCH.parent / "bin")) / "kslate"
VALKEY = shutil.which("valkey-server") or str(BENCH.parent / "build/tools/valkey/bin/valkey-server")
POLICY = BENCH / "policy.yaml"
START_SECONDS = 30
# Short, since a start after a crash is timed.
POLL_SECONDS = 0.005
QUIET_SECONDS = 0.5
SETTLE_SECONDS = 120
TOKEN = "bench-token"
READER_TOKEN = "reader-token"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Gateway:
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def resident_kib(self) -> int:
        return self._status_kib("VmRSS")

    def peak_kib(self) -> int:
        return self._status_kib("VmHWM")

    def calls(self, outcome: str = r"\w+") -> float:
        """How many calls have had this outcome, or any."""
        return self._metric(f'kslate_requests_total.*outcome="{outcome}".*')

    def commits(self) -> float:
        return self._metric("kslate_batch_writes_count")

    def processor_seconds(self) -> float:
        return self._processor_ticks() / os.sysconf("SC_CLK_TCK")

    def wait_until_quiet(self) -> None:
        """Returns once the gateway has all but stopped using the processor."""
        deadline = time.monotonic() + SETTLE_SECONDS
        while time.monotonic() < deadline:
            before = self._processor_ticks()
            time.sleep(QUIET_SECONDS)
            if self._processor_ticks() - before <= 1:
                return
        raise SystemExit(f"the gateway was still busy {SETTLE_SECONDS} s after its last call")

    def _metric(self, pattern: str) -> float:
        with DIRECT.open(f"{self.url}/metrics") as metrics:
            return sum(map(float, re.findall(rf"^{pattern} (\S+)$", metrics.read().decode(), re.M)))

    def _status_kib(self, name: str) -> int:
        return int(re.findall(rf"{name}:\s+(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())[0])

    def _processor_ticks(self) -> int:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return int(user) + int(system)


def versions() -> dict[str, str]:
    programs = {"kslate": str(KSLATE), "etcd": "etcd", "Redis": "redis-server", "Valkey": VALKEY}
    programs["PostgreSQL"] = program("postgres")
    # Most parts need no peer.
    installed = {name: path for name, path in programs.items() if name == "kslate" or shutil.which(path)}
    banners = {name: subprocess.check_output([path, "--version"], text=True) for name, path in installed.items()}
    return {name: re.findall(r"\d+(?:\.\d+)+", banner)[0] for name, banner in banners.items()}


def answers(url: str) -> bool:
    try:
        with DIRECT.open(url, timeout=2):
            return True
    except OSError:
        return False


def answers_ping(port: int) -> bool:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=2) as connection:
            connection.sendall(b"PING\r\n")
            return connection.recv(64).startswith(b"+PONG")
    except OSError:
        return False


@contextmanager
def running(command: list[str], ready: Callable[[], bool], log: Path) -> Iterator[int]:
    """Yields the process's id once it is ready."""
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(POLL_SECONDS)
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def gateway(folder: Path, *flags: str, store: str = "", policy: Path = POLICY) -> Iterator[Gateway]:
    port = free_port()
    keys = folder / "keys.yaml"
    keys.write_text(f"keys: [{{name: bench, token: {TOKEN}}}, {{name: reader, token: {READER_TOKEN}}}]\n")
    command = [str(KSLATE), "serve", f"--policy={policy}", f"--apikeys={keys}"]
    command += [f"--store={store or folder / 'kslate'}", f"--listen=127.0.0.1:{port}", *flags]
    with running(command, lambda: answers(f"http://127.0.0.1:{port}/readyz"), folder / "kslate.log") as pid:
        yield Gateway(port, pid)


@contextmanager
def kslate(folder: Path, store: str = "") -> Iterator[int]:
    with gateway(folder, store=store) as started:
        yield started.port


@contextmanager
def etcd(folder: Path) -> Iterator[int]:
    port = free_port()
    clients, peers = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
    command = ["etcd", f"--data-dir={folder / 'etcd'}", f"--initial-cluster=default={peers}"]
    command += [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    command += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
    with running(command, lambda: answers(f"{clients}/health"), folder / "etcd.log"):
        yield port


@contextmanager
def redis(folder: Path, server: str = "redis-server") -> Iterator[int]:
    port = free_port()
    command = [server, "--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder)]
    command += ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    with running(command, lambda: answers_ping(port), folder / "redis.log"):
        yield port


@contextmanager
def kslate_on_postgres(folder: Path) -> Iterator[int]:
    # Beside the folder, which only its owner may enter.
    with running_postgres(folder.parent) as database, kslate(folder, database.url()) as port:
        yield port
