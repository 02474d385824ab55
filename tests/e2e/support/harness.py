"""Runs the real binary and talks to it."""

import csv
import fcntl
import http.client
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from postgres_server import program

ROOT = Path(__file__).resolve().parents[3]
KSLATE = Path(os.environ.get("KSLATE_TEST_BIN", ROOT / "bin")) / "kslate"
POLICY = (ROOT / "tests/policies/policy.yaml").read_text()
TICKETS = (ROOT / "tests/policies/tickets.yaml").read_text()
OWNERS = (ROOT / "tests/policies/owners.yaml").read_text()
TIMEOUT = 20
NEXT_COMMAND = "-- next command --"

WORKERS = [f"worker/{number}" for number in range(16)]
NAMES = ["lead", "both", "guest", "union", "stranger", "worker", "worker/0/child", *WORKERS]

HTTP_STATUS = {
    "MALFORMED": 400,
    "UNAUTHENTICATED": 401,
    "SCOPE_DENIED": 403,
    "WEAK_IDENTITY": 403,
    "NOT_FOUND": 404,
    "STALE": 409,
    "STALE_PREMISE": 409,
    "HELD": 409,
    "NOT_HOLDER": 409,
    "CHECKPOINT_REQUIRED": 409,
    "ALREADY_ANSWERED": 409,
    "ALREADY_SPENT": 409,
    "AUTHORITY_INVALID": 409,
    "STALE_BASIS": 409,
    "ILLEGAL_TRANSITION": 409,
    "CLASS_GONE": 410,
    "TOO_LARGE": 413,
    "EVIDENCE_REQUIRED": 422,
    "KEY_REUSED": 422,
    "PREMISE_REQUIRED": 422,
    "BAD_CITATION": 422,
    "OVERLOADED": 429,
    "CHAIN_BROKEN": 500,
    "OUTCOME_UNKNOWN": 503,
    "UNAVAILABLE": 503,
}


def token_of(name):
    return f"s3cret.{name}.token"


KEYS = "keys:\n" + "".join(f"  - {{ name: {name}, token: {token_of(name)} }}\n" for name in NAMES)


def class_yaml(name, fields="{ text: { mode: soft } }", **spec):
    """A class in which `lead` may do anything. The arguments are YAML text."""
    spec = {
        "fields": fields,
        "roles": '{ lead: { identities: ["apikey:lead"], read: ["*"], write: ["*"], claim: ["*"] } }',
        **spec,
    }
    head = f"---\napiVersion: kslate.dev/v1alpha1\nkind: SharedContext\nmetadata: {{ name: {name} }}\nspec:\n"
    return head + "".join(f"  {key}: {value}\n" for key, value in spec.items())


def tickets_yaml(name, **spec):
    """The class in tickets.yaml under another name, with more keys in its spec."""
    renamed = TICKETS.replace("name: tickets", f"name: {name}")
    return "---\n" + renamed + "".join(f"  {key}: {value}\n" for key, value in spec.items())


def on(field, version, **members):
    return {"field": field, "version": version, **members}


def fence(field, version):
    return on(field, version, kind="fence")


def cite(receipt, **members):
    """The row of a receipt, as an item of `cites` or `basis`."""
    return {"record": receipt["record"], "digest": receipt["digest"], **members}


def write(op, record, field, **members):
    """One item of a transaction."""
    return {"op": op, "record": record.name, "field": field, **members}


def pick(mapping, *keys):
    return tuple(mapping[key] for key in keys)


def column(rows, key):
    return [row.get(key) for row in rows]


def outcomes(replies):
    return Counter(reply.outcome for reply in replies)


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def sleep_past(timestamp):
    time.sleep(max(0, datetime.fromisoformat(timestamp).timestamp() - time.time()) + 0.02)


def freeze(process):
    """Returns once every thread has stopped. On a busy machine they can run on for a while after the signal."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


def eventually(probe):
    """Polls until `probe` returns something true, and returns that."""
    started = time.monotonic()
    while not (result := probe()):
        waited = time.monotonic() - started
        assert waited < TIMEOUT, "the condition never came true"
        # A short wait ends promptly, and a long one leaves the processor to other tests.
        time.sleep(min(0.002 + waited / 10, 0.05))
    return result


def race(calls):
    """Starts all calls at the same moment and returns their results in order."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait(TIMEOUT)
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def while_waiting(call, action):
    """Runs `action` once `call` has been left unanswered for a moment, and returns the call's answer."""
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call)
        time.sleep(0.2)
        assert not waiting.done(), waiting.result()
        action()
        return waiting.result()


def environment(settings=None):
    """In UTC, and with none of the developer's own kslate settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KSLATE_")}
    return {**inherited, "TZ": "UTC", **(settings or {})}


def kslate(*arguments, env=None, stdin="", cwd=None):
    """Runs a command to its end."""
    return subprocess.run(
        [KSLATE, *map(str, arguments)],
        env=environment(env),
        input=stdin,
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT,
    )


def output(result):
    """The standard output of a command that must have succeeded."""
    assert result.returncode == 0, result.stderr
    return result.stdout


def failure(result, status=1):
    """The standard error of a command that must have failed."""
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr


def install_node_modules(folder):
    # npm writes this file last, so an installation that was cut short is done again.
    installed = folder / "node_modules" / ".package-lock.json"
    with (folder / "package-lock.json").open() as lock:
        # Another worker may be installing them.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists():
            command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            output(subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600))


def blocks(text, language):
    """The code blocks of a Markdown text."""
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def steps_of(page):
    """Each command with the output shown for it. An `sh` block is one command that prints nothing."""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        if language == "sh":
            yield block, ""
        else:
            yield from (step.split("\n", 1) for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:])


def is_postgres(store):
    return str(store).startswith("postgres://")


def sql(store, statement):
    """Runs one statement on a store's tables, and returns its rows."""
    if not is_postgres(store):
        with closing(sqlite3.connect(Path(store, "kslate.db"), isolation_level=None)) as database:
            # SQL's `replace` turns packed bytes into a text that is no UTF-8.
            database.text_factory = lambda stored: stored.decode(errors="surrogateescape")
            return database.execute(statement).fetchall()
    psql = [program("psql"), "-Xqt", "--csv", "--single-transaction", "-v", "ON_ERROR_STOP=1"]
    command = [*psql, "-c", "SET LOCAL search_path = kslate", "-c", statement, store]
    lines = output(subprocess.run(command, capture_output=True, encoding="utf-8", timeout=TIMEOUT)).splitlines(True)
    return [tuple(int(cell) if cell.isdigit() else cell for cell in row) for row in csv.reader(lines)]


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read().decode())

    @classmethod
    def read(cls, connection):
        """The next response on a plain socket."""
        with closing(http.client.HTTPResponse(connection)) as response:
            response.begin()
            return cls.of(response)

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def outcome(self):
        return "OK" if self.status in (200, 201, 202) else self.body["error"]

    def ok(self):
        assert self.status in (200, 201, 202), self.text
        return self.body

    def refused(self, code):
        assert (self.outcome, self.status) == (code, HTTP_STATUS[code]), self.text
        assert self.body["message"]
        return self.body


class Feed:
    """An open watch. `cursor` is the id of the last event that was read."""

    def __init__(self, client, path):
        self.connection = client.connection()
        self.connection.request("GET", path, headers=client.headers)
        self.response = self.connection.getresponse()
        assert self.response.status == 200, self.response.read()
        self.cursor = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.response.close()
        self.connection.close()

    def __iter__(self):
        """The rows, until the gateway ends the stream. Comments do not put off the timeout."""
        event, deadline = {}, time.monotonic() + TIMEOUT
        for line in self.response:
            assert time.monotonic() < deadline, "no row came"
            name, _, value = line.decode().rstrip("\n").partition(": ")
            if line != b"\n":
                event[name] = value
                continue
            self.cursor = event.get("id", self.cursor)
            if "data" in event:
                yield json.loads(event["data"])
                deadline = time.monotonic() + TIMEOUT
            event = {}

    def take(self, count):
        rows = list(islice(self, count))
        assert len(rows) == count, "the stream ended"
        return rows


class Client:
    """One credential. Each request has its own connection, so a client outlives restarts and suits threads."""

    def __init__(self, gateway, token, headers=None, tls=None):
        self.gateway = gateway
        self.tls = tls
        self.token = token
        self.headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}

    def connection(self):
        if self.tls:
            return http.client.HTTPSConnection(*self.gateway.address, timeout=TIMEOUT, context=self.tls)
        return http.client.HTTPConnection(*self.gateway.address, timeout=TIMEOUT)

    def request(self, method, path, body=None):
        if not isinstance(body, bytes | None):
            body = json.dumps(body).encode()
        with closing(self.connection()) as connection:
            connection.request(method, path, body, self.headers)
            return Reply.of(connection.getresponse())

    def get(self, path, **query):
        return self.request("GET", f"{path}?{urlencode(query)}" if query else path)

    def record(self, name):
        return Record(self, name)

    def records(self, class_name):
        return Records(self, class_name)

    def with_header(self, name, value):
        return Client(self.gateway, self.token, {**self.headers, name: value}, self.tls)

    def transact(self, *writes):
        return self.request("POST", "/v1/transactions", {"writes": writes})

    def pages(self, path, **query):
        """Follows `next` to the end."""
        pages = [self.get(path, **query).ok()]
        while "next" in pages[-1]:
            pages.append(self.get(path, **query, cursor=pages[-1]["next"]).ok())
        return pages

    @property
    def settings(self):
        return {"KSLATE_SERVER": self.gateway.url, "KSLATE_APIKEY": self.token}

    def cli(self, *arguments, stdin="", env=None):
        return kslate(*arguments, env={**self.settings, **(env or {})}, stdin=stdin)


class Record:
    """One record as one client sees it. Keyword arguments are body members or query parameters."""

    def __init__(self, client, name):
        self.client = client
        self.name = name
        self.path = f"/v1/records/{name}"

    def by(self, name):
        return self.client.gateway.client(name).record(self.name)

    def through(self, gateway):
        return Client(gateway, self.client.token, self.client.headers, self.client.tls).record(self.name)

    def with_header(self, name, value):
        return self.client.with_header(name, value).record(self.name)

    def scoped(self, label):
        return self.with_header("X-Kslate-Scope", label)

    def keyed(self, key):
        return self.with_header("Idempotency-Key", key)

    def get(self, suffix="", **query):
        return self.client.get(self.path + suffix, **query)

    def send(self, method, suffix, body):
        return self.client.request(method, self.path + suffix, body)

    def field(self, field, **query):
        return self.get(f"/fields/{field}", **query)

    def value(self, field):
        return self.field(field).ok()["value"]

    def put(self, field, value, **members):
        return self.send("PUT", f"/fields/{field}", {"value": value, **members})

    def plan(self, value, expected_version, evidence="an alert", **members):
        return self.put("plan", value, expected_version=expected_version, evidence=evidence, **members)

    def append(self, field, value, **members):
        return self.send("POST", f"/fields/{field}", {"value": value, **members})

    def claim(self, field="work", **members):
        return self.send("PUT", f"/fields/{field}/claim", members)

    def release(self, field="work", **members):
        return self.claim(field, lease_seconds=0, **members)

    def redact(self, seq, evidence="it leaked", **members):
        return self.send("POST", "/redactions", {"seq": seq, "evidence": evidence, **members})

    def ask(self, field, value, **members):
        return self.send("POST", "/requests", {"field": field, "value": value, **members})

    def answer(self, seq, **query):
        return self.get(f"/requests/{seq}", **query)

    def decline(self, seq, evidence="not now", **members):
        return self.send("POST", f"/requests/{seq}/decline", {"evidence": evidence, **members})

    def grant(self, value, expected_version=0, field="permit", **members):
        body = {"value": value, "expected_version": expected_version, "to": "apikey:worker/0", "expires_seconds": 600}
        return self.send("POST", f"/fields/{field}/grant", body | members)

    def spend(self, value, field="permit", **members):
        return self.send("POST", f"/fields/{field}/spend", {"value": value, **members})

    def revoke(self, expected_version, field="permit", **members):
        return self.send("POST", f"/fields/{field}/revoke", {"expected_version": expected_version, **members})

    def view(self):
        return self.client.get(f"/v1/views/{self.name}")

    def at(self, field, version):
        """A premise on this record, for a write to another."""
        return on(field, version, record=self.name)

    def impact(self, field, version):
        return self.get(f"/fields/{field}/impact", version=version)

    def why(self, field, version):
        return self.get(f"/fields/{field}/why", version=version)

    def checkpoint(self, document, **members):
        return self.send("PUT", "/checkpoint", {"document": document, **members})

    def resume(self, **query):
        return self.get("/checkpoint", **query)

    def history(self, **query):
        return self.get("/history", **query).ok()["rows"]

    def blame(self, field, **query):
        return self.get(f"/fields/{field}/blame", **query)

    def export(self, **query):
        reply = self.get("/export", **query)
        assert reply.status == 200, reply.text
        return [json.loads(line) for line in reply.text.split("\n") if line]

    def verify(self, **query):
        return self.get("/verify", **query)

    def archive(self, **query):
        return self.client.get(f"/v1/archive/{self.name}", **query)


class Records:
    """One class as one client sees it. Indexing it by an id gives a record."""

    def __init__(self, client, name):
        self.client = client
        self.name = name
        self.path = f"/v1/records/{name}"

    def __getitem__(self, record_id):
        return self.client.record(f"{self.name}/{record_id}")

    def by(self, name):
        return self.client.gateway.client(name).records(self.name)

    def with_header(self, name, value):
        return self.client.with_header(name, value).records(self.name)

    def list(self, where=None, **query):
        return self.client.get(self.path, where=json.dumps(where or {}), **query)

    def ids(self, where=None, **query):
        pages = self.client.pages(self.path, where=json.dumps(where or {}), **query)
        return [item["record"].partition("/")[2] for page in pages for item in page["records"]]

    def claim_next(self, field="work", **members):
        return self.client.request("POST", f"/v1/claims/{self.name}/{field}", members)

    def history(self, **query):
        return [row for page in self.client.pages(f"/v1/history/{self.name}", **query) for row in page["rows"]]

    def requests(self, **query):
        pages = self.client.pages(f"/v1/requests/{self.name}", **query)
        return [row for page in pages for row in page["requests"]]

    def watch(self, **query):
        return Feed(self.client, f"/v1/watch/{self.name}?{urlencode(query)}")


class Gateway:
    """A `kslate serve` process, with its policy, keys and log in one folder."""

    def __init__(self, folder, store, flags=(), policy=POLICY, keys=KEYS, port=0):
        self.store = store
        self.flags = flags
        # With 0 it gets a new port at each start.
        self.port = port
        self.policy = folder / "policy.yaml" if policy else None
        self.keys = folder / "keys.yaml" if keys is not None else None
        self.log = folder / "gateway.log"
        self.process = None
        # What its clients trust, if it speaks TLS.
        self.tls = None
        if policy:
            self.policy.write_text(policy, encoding="utf-8")
        if self.keys:
            self.keys.write_text(keys, encoding="utf-8")

    @property
    def arguments(self):
        policy = ["--policy", self.policy] if self.policy else []
        keys = ["--apikeys", self.keys] if self.keys else []
        return ["serve", *policy, *keys, "--store", self.store, "--listen", f"127.0.0.1:{self.port}", *self.flags]

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([KSLATE, *self.arguments], stderr=log)
        eventually(lambda: self.events("listening") or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        self.url = self.events("listening")[0]["url"]
        self.address = (urlsplit(self.url).hostname, urlsplit(self.url).port)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0, self.log.read_text()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def events(self, *names):
        """The log's complete entries; all of them if no event is named."""
        lines = self.log.read_bytes().split(b"\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith(b"{")]
        return [entry for entry in entries if not names or entry["event"] in names]

    def reload(self, path, text, event="policy_loaded", hangup=True):
        """Replaces a file in one step and returns the log entry that follows."""
        seen = len(self.events(event))
        staged = path.with_suffix(".new")
        staged.write_text(text, encoding="utf-8")
        staged.replace(path)
        if hangup:
            self.process.send_signal(signal.SIGHUP)
        return eventually(lambda: self.events(event)[seen:])[0]

    def sql(self, statement):
        """Runs one statement on the store of a stopped gateway."""
        assert self.process.poll() is not None
        return sql(self.store, statement)

    def client(self, name="lead"):
        return Client(self, token_of(name) if name else None, tls=self.tls)

    def classes(self):
        return sorted(self.client().get("/v1/classes").ok()["classes"])

    def ready(self):
        return self.client(None).get("/readyz").status == 200

    def connect(self):
        return socket.create_connection(self.address, TIMEOUT)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        text = self.client("lead" if "class" in labels else None).get("/metrics").text
        samples = (line.rpartition(" ") for line in text.splitlines())
        return sum(
            float(value)
            for series, _, value in samples
            if series.partition("{")[0] == name and all(label in series for label in wanted)
        )


@contextmanager
def shared_gateway(tmp_path_factory, empty_store, **files):
    with empty_store() as store:
        shared = Gateway(tmp_path_factory.mktemp("gateway"), store, **files)
        try:
            yield shared.start()
            shared.stop()
        finally:
            shared.kill()


def request_head(method, path, *headers):
    """The bytes of a request by `lead`, up to its body."""
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {token_of('lead')}", *headers]
    return ("\r\n".join(lines) + "\r\n\r\n").encode()
