"""A throwaway PostgreSQL on loopback, for tests and benchmarks.

As a script, it runs a command with KSLATE_TEST_POSTGRES set to the URL of such a server.
"""

import atexit
import functools
import itertools
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# PostgreSQL refuses to run as root.
USER = "postgres" if os.geteuid() == 0 else None

_reservations = ExitStack()
atexit.register(_reservations.close)


def free_port() -> int:
    """A loopback port that stays reserved until this process ends, even while its server is down.

    Linux never hands out a bound port as a free one, but lets a server that sets SO_REUSEADDR listen on it.
    """
    holder = _reservations.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else name


def _status(pid: int) -> tuple[str, int]:
    """The state of a process, as the letter that `ps` shows, and its parent. The state is X once it is gone."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "X", 0
    return state, int(parent)


def _signal_and_wait(pids: list[int], number: signal.Signals, states: str) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
    while any(_status(pid)[0] not in states for pid in pids):
        time.sleep(0.001)


class Postgres:
    """One server, with its data and log in `folder`. The superuser `postgres` needs no password.

    Without `fsync` its commits still outlast a crash of the server, though not one of the machine.
    """

    def __init__(self, parent: Path | None = None, fsync: bool = True, settings: Mapping[str, str] = {}) -> None:
        self.fsync = fsync
        self.settings = settings
        self.folder = Path(tempfile.mkdtemp(prefix="kslate-postgres-", dir=parent))
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self.port = free_port()
        self._numbers = itertools.count(1)
        if USER:
            shutil.chown(self.folder, USER)

    def run(self, name: str, *arguments: object) -> str:
        """Runs one of PostgreSQL's programs as the server's user, and returns what it printed."""
        command = [program(name), *map(str, arguments)]
        done = subprocess.run(command, user=USER, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{name} failed: {done.stdout}{done.stderr}")
        return done.stdout

    def create(self) -> None:
        subprocess.run(["cp", "-a", _template().data, self.data], check=True)

    def copy_of(self, server: "Postgres", *options: str) -> None:
        """Takes a base backup of a running server, in place of `create`. The options are pg_basebackup's."""
        self.run("pg_basebackup", "-d", server.url(), "-D", self.data, "--checkpoint=fast", "--no-sync", *options)

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c max_connections=200"
        options += f" -c fsync={self.fsync}"
        options += "".join(f" -c {name}={shlex.quote(value)}" for name, value in self.settings.items())
        self.run("pg_ctl", "start", "--wait", "-D", self.data, "-l", self.log, "-o", options)

    def stop(self, mode: str = "fast") -> None:
        self.run("pg_ctl", "stop", "--wait", "-D", self.data, "-m", mode)

    def kill(self) -> None:
        """Ends all of the server's processes with SIGKILL, as the loss of its machine would."""
        pid_file = self.data / "postmaster.pid"
        lines = pid_file.read_text().splitlines()
        postmaster, shared_memory = int(lines[0]), lines[6].split()[1]
        # The postmaster is frozen first and killed last, so that it starts no process and none reacts to its death.
        _signal_and_wait([postmaster], signal.SIGSTOP, "TZX")
        pids = (int(entry.name) for entry in Path("/proc").glob("[0-9]*"))
        children = [pid for pid in pids if _status(pid)[1] == postmaster]
        _signal_and_wait([*children, postmaster], signal.SIGKILL, "ZX")
        subprocess.run(["ipcrm", "--shmem-id", shared_memory], check=True)
        pid_file.unlink()

    def remove(self) -> None:
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def url(self, database: str = "postgres") -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def sql(self, statement: str, database: str = "postgres") -> str:
        return self.run("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement, self.url(database)).strip()

    def new_database(self) -> str:
        """The name of a new, empty database."""
        name = f"store_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return name


@functools.cache
def _template() -> Postgres:
    """A server that is never started. Copying its files takes a tenth of the time of initdb."""
    template = Postgres()
    atexit.register(template.remove)
    settings = ["--auth=trust", "--username=postgres", "-E", "UTF8", "--locale=C"]
    template.run("initdb", "--no-sync", *settings, template.data)
    return template


@contextmanager
def running_postgres(parent: Path | None = None, fsync: bool = True) -> Iterator[Postgres]:
    server = Postgres(parent, fsync)
    try:
        server.create()
        server.start()
        yield server
    finally:
        server.remove()


if __name__ == "__main__":
    with running_postgres(fsync=False) as postgres:
        status = subprocess.call(sys.argv[1:], env={**os.environ, "KSLATE_TEST_POSTGRES": postgres.url()})
    sys.exit(status)
