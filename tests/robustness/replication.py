"""A PostgreSQL primary and its streaming standby, which change places at each failover."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from postgres_server import Postgres

from .waiting import wait_until

# Only a batch of writes holds an advisory lock.
WAITING_BATCHES = (
    "SELECT 1 FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE wait_event = 'SyncRep' AND locktype = 'advisory'"
)


class Pair:
    """If `synchronous`, both servers require a standby from their start.

    A promoted server therefore acknowledges no commit until `rebuild_standby` has given it a standby.
    """

    def __init__(self, synchronous: bool) -> None:
        self.synchronous = synchronous
        settings = {
            "synchronous_standby_names": "*" if synchronous else "",
            # Keeps the WAL that a new standby needs, from the start of its base backup until it connects.
            "wal_keep_size": "64MB",
            "shared_buffers": "16MB",
            # The base backup must wait for the checkpoint that follows a promotion.
            "checkpoint_completion_target": "0",
            # A killed server then leaves these segments in its data directory, and not in /dev/shm.
            "dynamic_shared_memory_type": "mmap",
        }
        self.primary, self.standby = (Postgres(fsync=False, settings=settings) for _ in range(2))
        self._paused_receiver: int | None = None

    def url(self) -> str:
        """Lists both hosts and nothing more, as docs/reference/postgres.md advises."""
        return f"postgres://postgres@127.0.0.1:{self.primary.port},127.0.0.1:{self.standby.port}/postgres"

    def start(self) -> None:
        self.primary.create()
        # Small WAL segments and no template databases make each base backup cheaper.
        self.primary.run("pg_resetwal", "--wal-segsize=1", self.primary.data)
        self.primary.start()
        self.rebuild_standby()
        for name in ("template0", "template1"):
            self.primary.sql(f"ALTER DATABASE {name} IS_TEMPLATE false")
            self.primary.sql(f"DROP DATABASE {name}")

    def cut_replication(self) -> None:
        """Disconnects the standby, which never gets the commits that follow."""
        self.standby.sql("ALTER SYSTEM SET primary_conninfo = ''")
        self.standby.sql("SELECT pg_reload_conf()")
        wait_until(lambda: not self._standby_state(), "the standby to disconnect")

    def pause_replication(self) -> None:
        """Freezes the standby's receiver until `promote`. The commits that follow reach its socket, unconfirmed."""
        self._paused_receiver = int(self.standby.sql("SELECT pid FROM pg_stat_wal_receiver"))
        os.kill(self._paused_receiver, signal.SIGSTOP)

    def resume_replication(self) -> None:
        if self._paused_receiver:
            os.kill(self._paused_receiver, signal.SIGCONT)
            self._paused_receiver = None

    def has_waiting_batch(self) -> bool:
        """Whether the primary has committed a batch of writes and waits for the standby to confirm it."""
        return bool(self.primary.sql(WAITING_BATCHES))

    def promote(self) -> None:
        """Makes the standby the primary. The old primary must be dead."""
        self.resume_replication()
        self.standby.run("pg_ctl", "promote", "--wait", "-D", self.standby.data)
        self.primary, self.standby = self.standby, self.primary

    def rebuild_standby(self) -> None:
        """Replaces the standby's data with a base backup of the primary, and returns once it streams."""
        shutil.rmtree(self.standby.data, ignore_errors=True)
        self.standby.copy_of(self.primary, "--write-recovery-conf", "--wal-method=fetch", "--no-manifest")
        self.standby.start()
        wanted = "sync" if self.synchronous else "async"
        wait_until(lambda: self._standby_state() == wanted, "the new standby to stream")

    def _standby_state(self) -> str:
        return self.primary.sql("SELECT sync_state FROM pg_stat_replication WHERE state = 'streaming'")


@contextmanager
def running_pair(synchronous: bool, logs: Path) -> Iterator[Pair]:
    """The servers' logs are left in the folder `logs`."""
    pair = Pair(synchronous)
    with ExitStack() as stack:
        for server in (pair.primary, pair.standby):
            stack.callback(server.remove)
            stack.callback(_keep_log, server, logs)
        stack.callback(pair.resume_replication)
        pair.start()
        yield pair


def _keep_log(server: Postgres, folder: Path) -> None:
    if server.log.exists():
        shutil.copy(server.log, folder / f"postgres-{server.port}.log")
