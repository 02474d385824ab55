"""Whether one caller's waits, replays, watchers or policy can hold up the others. Each figure is a ratio."""

import json
import multiprocessing
import os
import resource
import selectors
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from itertools import count, islice
from multiprocessing.synchronize import Event
from pathlib import Path
from urllib.parse import urlencode

import servers
from backlog import TRANSACTION_WRITES
from blocking_client import TIMEOUT_SECONDS, Client, Json, expect
from figures import Figures, percentiles, show
from postgres_server import running_postgres
from report import Report
from settings import Settings

POLICY = servers.BENCH / "stalls.yaml"
STORES = ("embedded", "postgres")
WAITERS = 16
LONG_CALLS = 4
WRITES_A_SECOND = 10
SAMPLES = 20
# The bystander rests between calls, so that it is no load itself and its calls fall evenly in time.
REST_SECONDS = 0.005
OWN_FIELD = "records/bench/own/fields/result"
LARGE_FIELD = "records/bench/large/fields/result"
LARGE_BODY = {"value": "v" * 500_000}
GERMAN = {"language": "de"}
MIB = 1 << 20

GOAL_CORES = 0.05
# A claim also commits, and a watch also connects.
GOAL_SAME_WORK = 10
GOAL_IDLE = 2
# Long work has a right to the processor too.
GOAL_BUSY = 10
GOAL_POLICY = 2


def milliseconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def put_all(client: Client, field: str, values: Iterable[tuple[str, object]]) -> None:
    writes = ({"op": "put", "record": record, "field": field, "value": value} for record, value in values)
    while batch := list(islice(writes, TRANSACTION_WRITES)):
        client.call("POST", "transactions", {"writes": batch})


@contextmanager
def in_background(work: Callable[..., None], *arguments: object, copies: int = 1) -> Iterator[None]:
    """In processes, which leave the timed calls the interpreter to themselves. Each sets an event once under way."""
    events = [multiprocessing.Event() for _ in range(copies)]
    processes = [multiprocessing.Process(target=work, args=(started, *arguments)) for started in events]
    with ExitStack() as stack:
        for process in processes:
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        for process, started in zip(processes, events, strict=True):
            while not started.wait(0.1):
                expect("a background caller's exit status", process.exitcode, None)
        yield
        expect("the background callers' exit statuses", {process.exitcode for process in processes}, {None})


def repeat(started: Event, port: int, method: str, path: str, body: Json | None, wanted: HTTPStatus) -> None:
    client = Client(port)
    started.set()
    while True:
        response = client.request(method, path, body)
        response.read()
        expect(f"the status of {method} {path}", response.status, wanted)


def write_steadily(started: Event, port: int) -> None:
    client = Client(port)
    started.set()
    for number in count():
        due = time.monotonic() + 1 / WRITES_A_SECOND
        client.call("PUT", "records/bench/watched/fields/result", {"value": number})
        time.sleep(max(0, due - time.monotonic()))


def watch_in_crowd(started: Event, port: int, size: int) -> None:
    """Opens that many watches, and reads all that comes. On plain sockets, since http.client is too slow."""
    request = f"GET /v1/watch/bench HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {servers.TOKEN}\r\n\r\n"
    selector = selectors.DefaultSelector()
    for _ in range(size):
        connection = socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS)
        connection.sendall(request.encode())
        expect("the start of a watch", connection.recv(12), b"HTTP/1.1 200")
        selector.register(connection, selectors.EVENT_READ, connection)
    started.set()
    # Real watchers would have processors of their own.
    os.nice(19)
    while True:
        for key, _ in selector.select():
            if not key.data.recv(1 << 16):
                raise SystemExit("the gateway ended a watch")


@dataclass
class Scene:
    """A gateway, and the bystander: another identity, whose calls show what the first one costs it."""

    store: str
    gateway: servers.Gateway
    settings: Settings
    report: Report

    def client(self) -> closing[Client]:
        return closing(Client(self.gateway.port))

    def reads(self) -> Figures:
        return self._bystander("GET", OWN_FIELD)

    def large_puts(self) -> Figures:
        # With longer rests, or the store would grow by hundreds of megabytes.
        return self._bystander("PUT", LARGE_FIELD, LARGE_BODY, rest=REST_SECONDS * 10)

    def keep(self, label: str, figures: object) -> None:
        self.report.figures.setdefault("stalls", {})[f"{self.store}, {label}"] = figures

    def against_quiet(self, label: str, during: Figures, quiet: Figures, goal: float) -> None:
        self.keep(label, {"quiet": quiet, "during": during})
        show("when quiet", quiet)
        show(label, during)
        # A median would hide a few long stalls among the many calls that fall between them.
        self.report.at_most(f"{self.store}, {label}, mean against quiet", during["mean_ms"] / quiet["mean_ms"], goal)

    def against(self, timings: dict[str, list[float]]) -> None:
        """Compares the first of two calls with the second, which does the same search."""
        medians = {name: statistics.median(milliseconds) for name, milliseconds in timings.items()}
        label = " against ".join(medians)
        self.keep(label, {f"{name}_ms": median for name, median in medians.items()})
        print("  " + ", ".join(f"{name} {median:.3f} ms" for name, median in medians.items()))
        first, second = medians.values()
        self.report.at_most(f"{self.store}, {label}", first / second, GOAL_SAME_WORK)

    def _bystander(self, method: str, path: str, body: Json | None = None, rest: float = REST_SECONDS) -> Figures:
        """`refused` is the share of calls that got OVERLOADED."""
        milliseconds, refused = [], 0
        end = time.monotonic() + self.settings.seconds
        with closing(Client(self.gateway.port, servers.READER_TOKEN)) as client:
            while time.monotonic() < end:
                start = time.perf_counter()
                response = client.request(method, path, body)
                response.read()
                milliseconds.append((time.perf_counter() - start) * 1000)
                if response.status == HTTPStatus.TOO_MANY_REQUESTS:
                    refused += 1
                else:
                    expect(f"the status of {method} {path}", response.status, HTTPStatus.OK)
                time.sleep(rest)
        return percentiles(milliseconds) | {
            "mean_ms": statistics.mean(milliseconds),
            "refused": refused / len(milliseconds),
        }


def waiters(scene: Scene) -> None:
    size, gateway = scene.settings.backlog, scene.gateway
    print(f"{scene.store}: {size:,} open tasks in French, and {WAITERS} callers that wait for one in German")
    with scene.client() as client:
        put_all(client, "language", ((f"jobs/{number}", "fr") for number in range(size)))
    gateway.wait_until_quiet()
    quiet = scene.reads()
    wait = {"where": GERMAN, "wait_seconds": TIMEOUT_SECONDS // 2}
    with in_background(repeat, gateway.port, "POST", "claims/jobs/work", wait, HTTPStatus.NO_CONTENT, copies=WAITERS):
        # For each one's first search, which is not idling.
        time.sleep(1)
        before = gateway.processor_seconds()
        time.sleep(scene.settings.seconds)
        cores = (gateway.processor_seconds() - before) / scene.settings.seconds
        during = scene.reads()
    scene.keep("idle waiters", {"cores": cores})
    scene.report.at_most(f"{scene.store}, share of a core for idle waiters", cores, GOAL_CORES)
    scene.against_quiet("reads beside waiters", during, quiet, GOAL_IDLE)


def claim_next(scene: Scene) -> None:
    """For Italian, since a waiter that has hung up could still be given a task in German."""
    where = {"language": "it"}
    query = urlencode({"where": json.dumps(where), "limit": 1})
    timings: dict[str, list[float]] = {"claim-next": [], "listing": []}
    with scene.client() as client:

        def listing() -> None:
            expect("the listed tasks", len(client.call("GET", f"records/jobs?{query}")["records"]), 1)

        put_all(client, "language", ((f"jobs/it-{number}", "it") for number in range(SAMPLES)))
        for _ in range(SAMPLES):
            timings["listing"].append(milliseconds_of(listing))
            timings["claim-next"].append(
                milliseconds_of(lambda: client.call("POST", "claims/jobs/work", {"where": where}))
            )
    scene.against(timings)


def record_watch(scene: Scene) -> None:
    print(f"{scene.store}: the first row of the newest of those records")
    name = scene.settings.backlog - 1

    def watch() -> None:
        with scene.client() as client, client.send("GET", f"watch/jobs?id={name}&cursor=start") as events:
            line = next(line for line in events if line.startswith(b"data:"))
        expect("the watched record", json.loads(line.removeprefix(b"data:"))["record"], f"jobs/{name}")

    def history() -> None:
        with scene.client() as client:
            expect("the rows", len(client.call("GET", f"records/jobs/{name}/history")["rows"]), 1)

    timings: dict[str, list[float]] = {"watch": [], "history": []}
    for _ in range(SAMPLES):
        timings["watch"].append(milliseconds_of(watch))
        timings["history"].append(milliseconds_of(history))
    scene.against(timings)


def long_work(scene: Scene) -> None:
    size, gateway = scene.settings.backlog, scene.gateway
    print(f"{scene.store}: {LONG_CALLS} calls at a time that go through a record of {size:,} rows")
    with scene.client() as client:
        put_all(client, "result", (("bench/long", number) for number in range(size)))
    gateway.wait_until_quiet()
    quiet_reads, quiet_puts = scene.reads(), scene.large_puts()
    citing = {"value": 1, "cites": [{"record": "bench/long", "digest": "sha256:" + "0" * 64}]}
    calls = {
        "replays": ("GET", f"records/bench/long?at={size - 1}", None, HTTPStatus.OK),
        "bad citations": ("PUT", "records/bench/citing/fields/result", citing, HTTPStatus.UNPROCESSABLE_ENTITY),
    }
    for name, call in calls.items():
        with in_background(repeat, gateway.port, *call, copies=LONG_CALLS):
            reads, puts = scene.reads(), scene.large_puts()
        scene.against_quiet(f"reads beside {name}", reads, quiet_reads, GOAL_BUSY)
        scene.against_quiet(f"large puts beside {name}", puts, quiet_puts, GOAL_BUSY)
        gateway.wait_until_quiet()


def crowd_of_watchers(scene: Scene) -> None:
    size, port = scene.settings.watchers, scene.gateway.port
    print(f"{scene.store}: {size:,} watchers and {WRITES_A_SECOND} writes a second")
    quiet = scene.reads()
    with in_background(watch_in_crowd, port, size), in_background(write_steadily, port):
        during = scene.reads()
    scene.report.at_most(f"{scene.store}, percent of reads refused beside watchers", during["refused"] * 100, 0)
    scene.against_quiet("reads beside watchers", during, quiet, GOAL_BUSY)


def policy_of(name: str, fields: Json) -> str:
    roles = {"all": {"identities": ["apikey:bench"], "read": ["*"], "write": ["*"]}}
    head = {"apiVersion": "kslate.dev/v1alpha1", "kind": "SharedContext", "metadata": {"name": name}}
    return f"---\n{json.dumps(head | {'spec': {'fields': fields, 'roles': roles}})}\n"


def plain_policy(size: int) -> str:
    """As many classes of 500 fields as fit in that many bytes."""
    fields = {f"field_{number}": {"mode": "soft", "type": "string"} for number in range(500)}
    classes = size // len(policy_of("class-0000", fields))
    return "".join(policy_of(f"class-{number:04}", fields) for number in range(classes))


def policy_with_references(fan: int, depth: int = 14) -> str:
    """Each definition refers `fan` times to the next, so there are `fan ** depth` paths to the last."""
    steps: Json = {f"d{n}": {"allOf": [{"$ref": f"#/definitions/d{n + 1}"}] * fan} for n in range(depth)}
    schema = {"definitions": steps | {f"d{depth}": {"type": "string"}}, "allOf": [{"$ref": "#/definitions/d0"}]}
    return policy_of("refs", {"text": {"mode": "soft", "schema": schema}})


def validate(file: Path, policy: str, rounds: int) -> tuple[float, str]:
    """The least processor time that `kslate validate` takes, in milliseconds, and its outcome."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (usage.ru_utime + usage.ru_stime) * 1000

    file.write_text(policy)
    milliseconds = []
    for _ in range(rounds):
        before = used()
        try:
            done = subprocess.run([servers.KSLATE, "validate", file], capture_output=True, timeout=TIMEOUT_SECONDS // 4)
        except subprocess.TimeoutExpired:
            return used() - before, "cut short"
        milliseconds.append(used() - before)
    return min(milliseconds), {0: "loaded", 1: "refused"}.get(done.returncode, "crashed")


def policies(settings: Settings, report: Report) -> None:
    print(f"The processor time of `kslate validate`: the least of {settings.rounds} rounds")
    texts = {
        "a chain of $refs": policy_with_references(1),
        "$refs that fan out": policy_with_references(4),
        "128 KiB": plain_policy(MIB // 8),
        "1 MiB": plain_policy(MIB),
        "8 MB": plain_policy(8_000_000),
    }
    with settings.folder() as folder:
        found = {name: validate(folder / "policy.yaml", text, settings.rounds) for name, text in texts.items()}
    for name, (milliseconds, outcome) in found.items():
        print(f"  {name}, {len(texts[name]):,} bytes: {outcome} in {milliseconds:.1f} ms")
        report.figures.setdefault("stalls", {})[f"validate, {name}"] = {"ms": milliseconds, "outcome": outcome}
    for name in ("a chain of $refs", "128 KiB", "1 MiB"):
        expect(f"the policy with {name}", found[name][1], "loaded")
    expect("the policies that crash the program", [name for name in found if found[name][1] == "crashed"], [])

    chain, fanned, small, largest, excessive = (milliseconds for milliseconds, _ in found.values())
    growth = len(texts["1 MiB"]) / len(texts["128 KiB"])
    report.at_most("$refs that fan out against a chain", fanned / chain, GOAL_POLICY)
    report.at_most("a policy of 1 MiB against one of 128 KiB, for each byte", largest / small / growth, GOAL_POLICY)
    report.at_most("a policy of 8 MB against one of 1 MiB", excessive / largest, 1)


@contextmanager
def new_scene(store: str, settings: Settings, report: Report) -> Iterator[Scene]:
    with ExitStack() as stack:
        folder = stack.enter_context(settings.folder())
        url = stack.enter_context(running_postgres(folder.parent)).url() if store == "postgres" else ""
        room = f"--max-connections={settings.watchers + 1000}"
        scene = Scene(
            store, stack.enter_context(servers.gateway(folder, room, store=url, policy=POLICY)), settings, report
        )
        with scene.client() as client:
            for path in (OWN_FIELD, LARGE_FIELD):
                client.call("PUT", path, {"value": "v" * 256})
        yield scene


def measure(settings: Settings, report: Report) -> None:
    for store in settings.stores:
        # A gateway for each, so that what one leaves running does not count against the next.
        for measures in ((waiters, claim_next, record_watch), (long_work,), (crowd_of_watchers,)):
            with new_scene(store, settings, report) as scene:
                for part in measures:
                    part(scene)
            print()
    policies(settings, report)
