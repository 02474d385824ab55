"""What stands around PostgreSQL in the tests: PgBouncer, a standby, and a client that holds a lock."""

import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from shutil import which

from harness import TIMEOUT, eventually
from postgres_server import USER, Postgres, free_port, program

# Taking server connections in turn exposes whatever relies on the state of one of them.
PGBOUNCER_SETTINGS = """\
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {users}
pool_mode = transaction
server_round_robin = 1
server_login_retry = 1
max_client_conn = 500
default_pool_size = {pool_size}
"""


@dataclass
class PgBouncer:
    port: int

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def running_pgbouncer(server, pool_size=20):
    pooler = PgBouncer(free_port())
    settings, users, log = (server.folder / f"pgbouncer.{suffix}" for suffix in ("ini", "users", "log"))
    users.write_text('"postgres" ""\n')
    values = {"server_port": server.port, "port": pooler.port, "users": users, "pool_size": pool_size}
    settings.write_text(PGBOUNCER_SETTINGS.format(**values))
    command = [which("pgbouncer") or "/usr/sbin/pgbouncer", settings]
    with log.open("w") as stream, subprocess.Popen(command, user=USER, cwd=server.folder, stderr=stream) as process:
        try:
            eventually(lambda: pooler.listening() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield pooler
        finally:
            process.kill()


@contextmanager
def synchronous_standby(primary):
    standby = Postgres(fsync=False)
    try:
        standby.run("pg_basebackup", "-d", primary.url(), "-D", standby.data, "-R", "--checkpoint=fast", "--no-sync")
        standby.start()
        primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.sql("SELECT pg_reload_conf()")
        eventually(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")
        yield standby
    finally:
        standby.remove()


@contextmanager
def holding(store, lock):
    """Keeps open a transaction that has run `lock`, a query for one row."""
    command = [program("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", store]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as psql:
        print(f"BEGIN; SELECT count(*) FROM ({lock}) AS held;", file=psql.stdin, flush=True)
        assert psql.stdout.readline() == "1\n"
        yield
        psql.communicate("ROLLBACK;\n", TIMEOUT)


def locked(store, record):
    """Holds the lock on an existing record, as a batch of writes does."""
    return holding(store, f"SELECT 1 FROM kslate.records WHERE record = '{record}' FOR UPDATE")
