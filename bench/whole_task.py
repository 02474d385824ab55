"""What one task costs an agent, from its claim to its release, through the Python SDK and through `kslate mcp`."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import closing

import backlog
import kslate
import servers
from blocking_client import Client, Json, expect
from figures import Figures, medians
from report import Report
from servers import Gateway
from settings import Settings

TASKS = 500
RESULT = "v" * 256


def through_sdk(gateway: Gateway) -> None:
    class Agent:
        def decide(self, record: kslate.Record) -> list[kslate.Put]:
            expect("the job's status", record["status"].value, "open")
            return [kslate.Put("plan", RESULT)]

    with kslate.Client(gateway.url, apikey=servers.TOKEN) as client:
        finished = kslate.run(Agent(), client, cls="jobs", claim_field="work", until_idle=True)
    expect("the finished tasks", finished, TASKS)


def through_mcp(gateway: Gateway) -> None:
    command = [str(servers.KSLATE), "mcp", "--server", gateway.url]
    environment = os.environ | {"KSLATE_APIKEY": servers.TOKEN}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True) as bridge:

        def call(tool: str, arguments: Json) -> Json:
            assert bridge.stdin and bridge.stdout
            params = {"name": f"kslate_{tool}", "arguments": arguments}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            print(json.dumps(message), file=bridge.stdin, flush=True)
            result = json.loads(bridge.stdout.readline())["result"]
            expect(f"whether {result} is an error", result["isError"], False)
            answer: Json = json.loads(result["content"][0]["text"])
            return answer

        for _ in range(TASKS):
            record = call("claim_next", {"class": "jobs", "field": "work", "read": True})["record"]
            call("put", {"record": record, "field": "plan", "value": RESULT, "expected_version": 0})
            expect("the task's end", call("release", {"record": record, "field": "work", "done": True})["done"], True)


# With the calls that a task needs: the SDK sends its writes with the release, and a model makes a call for each.
WAYS: dict[str, tuple[Callable[[Gateway], None], int]] = {
    "the Python SDK": (through_sdk, 2),
    "kslate mcp": (through_mcp, 3),
}


def one_round(work: Callable[[Gateway], None], settings: Settings) -> Figures:
    with settings.folder() as folder, servers.gateway(folder) as gateway:
        with closing(Client(gateway.port)) as client:
            backlog.write_all(client, (backlog.put(backlog.job(number), "status", "open") for number in range(TASKS)))
        calls, commits, start = gateway.calls(), gateway.commits(), time.perf_counter()
        work(gateway)
        seconds = time.perf_counter() - start
        totals = {"ms": 1000 * seconds, "calls": gateway.calls() - calls, "commits": gateway.commits() - commits}
    return {name: total / TASKS for name, total in totals.items()}


def split_writes_ratio(settings: Settings) -> float:
    """A put whose body follows its headers under Nagle's algorithm, as older httpx sends it, against one without."""
    with settings.folder() as folder, servers.gateway(folder) as gateway:
        seconds = []
        for waits_for_ack in (True, False):
            with closing(Client(gateway.port)) as client:
                client.set_nagle(waits_for_ack)
                start = time.perf_counter()
                for _ in range(TASKS):
                    client.call("PUT", "records/bench/one/fields/result", {"value": RESULT})
                seconds.append(time.perf_counter() - start)
    return seconds[0] / seconds[1]


def measure(settings: Settings, report: Report) -> None:
    print(f"One agent takes {TASKS} tasks, and reads, writes and finishes each: medians of {settings.rounds} rounds")
    for name, (work, needed_calls) in WAYS.items():
        figures = medians([one_round(work, settings) for _ in range(settings.rounds)])
        report.figures.setdefault("task", {})[name] = figures
        print("  {}: {ms:.2f} ms and {commits:.2f} commits a task".format(name, **figures))
        report.at_most(f"calls a task through {name}", round(figures["calls"], 1), needed_calls)
    report.at_most("a put under Nagle's algorithm, against one without", split_writes_ratio(settings), 2)
