"""An API server on loopback that does on demand what a real one cannot be made to."""

import base64
import json
import queue
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import yaml
from harness import TIMEOUT, class_yaml
from kube_cluster import write_kubeconfig

GONE = {"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"}


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def account_token(name, lifetime=3600, **claims):
    """Shaped like a ServiceAccount's token. The mock checks no signature."""
    subject = f"system:serviceaccount:agents:{name}"
    claims = {"iss": "https://cluster.example", "sub": subject, "aud": ["kslate"], **claims}
    claims["exp"] = int(time.time()) + lifetime
    return ".".join(map(encoded, [{"alg": "RS256", "kid": "1"}, claims, "signature"]))


def accepted(token, **changes):
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    return {"authenticated": True, "audiences": ["kslate"], "user": {"username": claims["sub"], "uid": "1"}, **changes}


def resource(name, version):
    document = yaml.safe_load(class_yaml(name))
    document["metadata"] |= {"namespace": "default", "uid": name, "generation": 1, "resourceVersion": version}
    return document


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if body is not None:
            self.wfile.write(json.dumps(body).encode())

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def do_POST(self):
        token = self.body()["spec"]["token"]
        self.server.reviewed.append(token)
        if token in self.server.held:
            self.server.released.wait(TIMEOUT)
        verdict = self.server.verdicts.get(token) or accepted(token)
        with suppress(OSError):
            self.answer(*((verdict, {}) if isinstance(verdict, int) else (201, {"status": verdict})))

    def do_PATCH(self):
        name = self.path.split("/")[-2]
        self.server.patched.append((name, self.body()))
        self.answer(500 if name in self.server.unpatchable else self.server.next_patch_status.pop(name, 200), {})

    def do_GET(self):
        path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        if not path.endswith("/sharedcontexts"):
            return self.answer(404, {})
        if "watch" not in query:
            self.server.listed.append(query.get("continue"))
            return self.answer(*self.server.pages[query.get("continue")])
        self.server.watched.append(query["resourceVersion"])
        step = self.server.script.get()
        if step is GONE:
            return self.answer(410, GONE)
        with suppress(OSError):
            self.answer(200)
            while step:
                self.wfile.write(step if isinstance(step, bytes) else json.dumps(step).encode() + b"\n")
                step = self.server.script.get()


class MockApi(ThreadingHTTPServer):
    """A review accepts any token that has no entry in `verdicts`, which is a review's status or an HTTP status.

    A watch follows `script`: events or bytes to send, None to end the stream, or GONE as its first step.
    """

    request_queue_size = 64

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.kubeconfig = write_kubeconfig(folder / "mock-kubeconfig", {"server": self.url}, {"token": "own"})
        self.verdicts, self.held, self.released = {}, set(), threading.Event()
        self.pages, self.script, self.next_patch_status = {}, queue.SimpleQueue(), {}
        self.unpatchable = set()
        self.reviewed, self.listed, self.watched, self.patched = [], [], [], []

    def set_list(self, version, *names, page=None, then=""):
        items = [resource(name, version) for name in names]
        self.pages[page] = (200, {"metadata": {"resourceVersion": version, "continue": then}, "items": items})

    def send(self, *steps):
        for step in steps:
            self.script.put(step)


@contextmanager
def running_mock(folder):
    with MockApi(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.send(*[None] * len(server.watched))
            server.shutdown()
