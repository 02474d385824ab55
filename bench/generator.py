"""Runs the load generator, load.cpp, against one server."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from figures import Figures

IN_FLIGHT = 64
UNLIMITED = 10**9
# gRPC shares connections. HTTP/1.1 and Redis have one for each request in flight.
ETCD_CONNECTIONS = 4


@dataclass(frozen=True)
class Load:
    """The records of one server that are named `prefix-0` and so on."""

    program: Path
    system: str
    port: int
    prefix: str
    records: int

    def seed(self) -> Figures:
        return self.run("seed", writes=self.records)

    def run(
        self, step: str, in_flight: int = IN_FLIGHT, writes: int = UNLIMITED, seconds: float = UNLIMITED
    ) -> Figures:
        figures: Figures = json.loads(subprocess.check_output(self._command(step, in_flight, writes, seconds)))
        if failed := figures.pop("failed"):
            raise SystemExit(f"{self.system} refused {failed} calls of the step `{step}` that should have succeeded")
        return figures

    @contextmanager
    def in_background(self, step: str) -> Iterator[subprocess.Popen[bytes]]:
        """For a server that will be killed, so the generator's complaint is not shown."""
        command = self._command(step, IN_FLIGHT, UNLIMITED, UNLIMITED)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.kill()

    def _command(self, step: str, in_flight: int, writes: int, seconds: float) -> list[str]:
        connections = min(in_flight, ETCD_CONNECTIONS) if self.system == "etcd" else in_flight
        target = [self.program, self.system, self.port, step, self.prefix, self.records]
        return [str(word) for word in (*target, connections, in_flight, writes, seconds)]
