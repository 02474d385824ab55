"""Minimal MCP clients, over HTTP and stdio, that can also send what a real one would not."""

import fcntl
import itertools
import json
import queue
import subprocess
import threading
from dataclasses import dataclass

from harness import KSLATE, TIMEOUT, Client, environment, kslate, output

STATELESS = "2026-07-28"
WITH_HANDSHAKE = ["2025-11-25", "2025-06-18", "2025-03-26"]
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
META = {VERSION_KEY: STATELESS, "io.modelcontextprotocol/clientCapabilities": {}}
OWNERS_TOOLS = [
    f"kslate_{name}" for name in ("view", "request", "answer", "requests", "decline", "grant", "spend", "revoke")
]
OPERATORS_TOOLS = [
    f"kslate_{name}"
    for name in ("cancel", "retry", "force_release", "delete", "stop", "unstop", "author_impact", "revert_plan")
]
TOOLS = (
    [
        f"kslate_{name}"
        for name in """classes read put append claim release claim_next list count wait checkpoint resume history blame
    impact""".split()  # noqa: SIM905
    ]
    + OWNERS_TOOLS
    + OPERATORS_TOOLS
)
IDS = itertools.count(1)


def request(method, **params):
    return {"jsonrpc": "2.0", "id": next(IDS), "method": method, "params": params}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def tool_call(tool, **arguments):
    """`cls` stands for the argument `class`."""
    named = {"class" if name == "cls" else name: value for name, value in arguments.items()}
    return request("tools/call", name=f"kslate_{tool}", arguments=named, _meta=META)


@dataclass
class Result:
    """A tool's result."""

    result: dict

    @property
    def body(self):
        return json.loads(self.result["content"][0]["text"])

    @property
    def advice(self):
        return self.result["content"][1]["text"]

    @property
    def outcome(self):
        return self.body["error"] if self.result["isError"] else "OK"

    def ok(self):
        assert self.outcome == "OK", self.result
        return self.body

    def as_over_http(self):
        """The answer without the handles, which only models are given."""
        body = self.ok()
        for shown in body.get("records", [body]):
            shown.pop("seen", None)
        return body

    def refused(self, code):
        assert self.outcome == code, self.result
        assert self.advice.startswith(f"{code}: {self.body['message']}")
        return self.body


class Agent:
    def call(self, tool, **arguments):
        return Result(self.ask(tool_call(tool, **arguments))["result"])

    def listed(self, **arguments):
        """The records on all pages of a listing."""
        pages = [self.call("list", **arguments).ok()]
        while "next" in pages[-1]:
            pages.append(self.call("list", **arguments, cursor=pages[-1]["next"]).ok())
        return [record for page in pages for record in page["records"]]

    def on(self, record):
        """Calls tools on one record: `it("read", field="plan")`."""
        return lambda tool, **arguments: self.call(tool, record=record.name, **arguments)


class HttpAgent(Agent):
    def __init__(self, client):
        self.client = client

    def post(self, message, headers=None):
        """Sends the headers that suit a stateless request, changed by `headers`, in which None removes one."""
        params = message.get("params", {}) if isinstance(message, dict) else {}
        fitting = {}
        if version := params.get("_meta", {}).get(VERSION_KEY):
            fitting = {"MCP-Protocol-Version": version, "Mcp-Method": message["method"], "Mcp-Name": params.get("name")}
        merged = {**self.client.headers, **fitting, **(headers or {})}
        sent = {name: value for name, value in merged.items() if value is not None}
        return Client(self.client.gateway, None, sent, self.client.tls).request("POST", "/mcp", message)

    def ask(self, message):
        response = self.post(message).body
        assert response["id"] == message["id"]
        return response


class StdioAgent(Agent):
    """A `kslate mcp` process, or whatever `command` starts."""

    def __init__(self, *flags, command=(KSLATE, "mcp"), env=None, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen([*command, *flags], env=environment(env), **pipes, **options)
        self.lines = queue.SimpleQueue()
        self.reader = threading.Thread(target=lambda: list(map(self.lines.put, self.process.stdout)), daemon=True)
        self.reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.reader.join(TIMEOUT)
        self.process.__exit__(*exception)

    def send(self, message):
        self.process.stdin.write(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.lines.get(timeout=TIMEOUT))

    def ask(self, message):
        self.send(message)
        response = self.receive()
        assert response["id"] == message["id"]
        return response

    def finish(self, signal=None):
        """Ends the input or sends a signal, and returns the log of a process that must exit cleanly."""
        self.process.send_signal(signal) if signal else self.process.stdin.close()
        status = self.process.wait(TIMEOUT)
        log = self.process.stderr.read().decode()
        assert status == 0, log
        self.reader.join(TIMEOUT)
        return log


def is_locked(path):
    """Whether a gateway still announces itself in this file."""
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Folder:
    """What `init --template tasks` makes."""

    def __init__(self, path, cleanup):
        self.path = path
        self.store = path / "kslate-data"
        self.cleanup = cleanup
        self.server = json.loads(output(kslate("init", "--template", "tasks", path)))["mcpServers"]["kslate"]

    def agent(self, **options):
        """Started as a host would start it, from the printed config."""
        command = [self.server["command"], *self.server["args"]]
        return self.cleanup.enter_context(StdioAgent(command=command, cwd="/", **options))

    def serving(self):
        return is_locked(self.store / "gateway.url")

    def events(self):
        return [json.loads(line)["event"] for line in (self.store / "gateway.log").read_text().split("\n")[:-1]]
