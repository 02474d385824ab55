"""Signing keys, saved heads, and the ways in which a store loses history."""

import json
import shutil
import subprocess

from harness import TIMEOUT, failure, is_postgres, kslate, output, sql, write
from postgres_server import program

TRANSACTION_WRITES = 64


class SigningFolder:
    """A folder of signing keys, made with one key."""

    def __init__(self, path):
        self.path = path
        self.private = path / "private.key"
        self.public = path / "public.key"
        self.rotate()

    def rotate(self, *flags):
        """Returns the newest public key."""
        return json.loads(output(kslate("rotate-key", self.path, "--json", *flags)))["public_key"]


def saved(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def size_of(head):
    return int(head.splitlines()[1])


def signatures_of(head):
    return head.partition("\n\n")[2].splitlines()


def head_of(gateway):
    return gateway.client().get("/v1/head").ok()["head"]


def add_rows(gateway, count, record="jobs/job-1", value="step"):
    lead = gateway.client()
    step = write("append", lead.record(record), "steps", value=value)
    for done in range(0, count, TRANSACTION_WRITES):
        lead.transact(*[step] * min(TRANSACTION_WRITES, count - done)).ok()


def problem_of(result):
    """The `problem` of a command that was given `--json` and must have found the history broken."""
    failure(result)
    refusal = json.loads(result.stdout)
    assert refusal["error"] == "CHAIN_BROKEN", refusal
    return refusal["problem"]


def run_tool(name, *arguments):
    output(subprocess.run([program(name), *arguments], capture_output=True, text=True, timeout=TIMEOUT))


class Snapshot:
    """A dump of a database, or a copy of a stopped gateway's folder."""

    def __init__(self, store, path):
        self.store = store
        self.path = path
        if is_postgres(store):
            run_tool("pg_dump", "--format=custom", "--schema=kslate", f"--file={path}", store)
        else:
            shutil.copytree(store, path)

    def load_into(self, database):
        run_tool("pg_restore", "--clean", "--if-exists", "--single-transaction", f"--dbname={database}", self.path)

    def put_back(self):
        """Rolls the store back, and leaves no sign of that in it."""
        if not is_postgres(self.store):
            shutil.rmtree(self.store)
            shutil.copytree(self.path, self.store)
            return
        self.load_into(self.store)
        # A gateway would notice that the tables are new ones, and declare a restore.
        sql(self.store, "UPDATE origin SET objects = kslate.objects()")

    def restore(self):
        """Rolls the store back, and declares it."""
        self.put_back()
        output(kslate("restore", "--store", self.store))
