"""What the SDK's tests share: a class to review, and servers that stand in for a model or an unreliable network."""

import http.client
import inspect
import json
import re
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import kslate
from harness import TIMEOUT, class_yaml

FIELDS = """{
    diff: { type: string }, title: { type: string }, note: { mode: soft }, findings: { mode: append },
    verdict: { type: string }, review: { mode: task, reopen_on: [diff, findings] } }"""
ROLES = """{
    lead: { identities: [apikey:lead, apikey:both], read: ["*"], write: ["*"], claim: ["*"], redact: true },
    reviewer: { identities: ["apikey:worker/*", apikey:both], read: ["*"], write: ["*"], claim: [review] },
    guest: { identities: [apikey:guest], read: [title], write: [verdict, note], claim: [review] } }"""
REVIEWS = class_yaml("reviews", FIELDS, roles=ROLES)


def agent(decide):
    return SimpleNamespace(decide=decide)


class Awaited:
    """Gives an AsyncClient the manners of a Client."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = getattr(self.client, name)(*arguments, **options)
            if isinstance(result, kslate.AsyncClient):
                return Awaited(result, self.runner)
            return self.items(result) if inspect.isasyncgen(result) else self.runner.run(result)

        return call

    def items(self, series):
        async def step():
            return await anext(series, None)

        while item := self.runner.run(step()):
            yield item


@contextmanager
def http_server(answer):
    """Yields a URL. `answer(method, path, headers, body)` gives a status and a body, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self.command, self.path, self.headers, body):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1])

        do_GET = do_PUT = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def proxy(gateway, tamper):
    """Passes each request on. The client gets `tamper(method, reply)`, where None drops the reply."""
    return http_server(lambda method, *request: tamper(method, _pass_on(gateway, method, *request)))


def with_versions_from(first, gateway, before):
    """Passes reads on as if each field's versions began above `first`, as in a record that reuses an id.

    `before(path)` is called ahead of each request.
    """

    def shifted(shown):
        return shown | {"version": shown["version"] + first} if shown.get("version") else shown

    def forward(method, path, headers, body):
        before(path)
        if "/fields/" in path:
            path = re.sub(r"(?<=after=)\d+", lambda after: str(max(0, int(after[0]) - first)), path)
        status, answer = _pass_on(gateway, method, path, headers, body)
        return status, json.dumps(json.loads(answer, object_hook=shifted)).encode()

    return http_server(forward)


def _pass_on(gateway, method, path, headers, body):
    with closing(http.client.HTTPConnection(*gateway.address, timeout=TIMEOUT)) as connection:
        connection.request(method, path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read()
