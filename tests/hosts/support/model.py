"""A model's HTTP server, which holds each request until the test answers it."""

import json
import queue
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

CALL_NUMBERS = count(1)
MARK = re.compile(r"\[conversation (\d+)\]")


def mark(conversation):
    """The words in a prompt by which the server tells a subagent's requests from its parent's."""
    return f"[conversation {conversation}]"


@dataclass
class Call:
    name: str
    arguments: dict | str
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{next(CALL_NUMBERS)}")


@dataclass
class Answer:
    calls: tuple[Call, ...] = ()
    text: str = "Done."
    # The size of the context that the model reports. A large one makes the host compact.
    tokens: int = 100


@dataclass
class Request:
    body: dict
    texts: list[str]
    answers: queue.Queue = field(default_factory=queue.Queue)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.reply(self.path, body)
        if reply is None:
            return
        streamed = isinstance(reply, list)
        content = ("".join(map(event, reply)) if streamed else json.dumps(reply)).encode()
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            pass  # The test killed the host.

    def log_message(self, *_):
        pass


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class Model(ThreadingHTTPServer):
    """Serves one host process. `wire` is the module for its vendor's format."""

    def __init__(self, wire):
        super().__init__(("127.0.0.1", 0), Handler)
        self.wire = wire
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.summaries = 0
        self._waiting = defaultdict(queue.Queue)
        self._requests = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def waiting(self, conversation):
        with self._lock:
            return self._waiting[conversation]

    def reply(self, path, body):
        """Returns a list of events, one JSON object, or None to hang up."""
        if (aside := self.wire.aside(path, body)) is not None:
            return aside
        marks = MARK.findall("\n".join(self.wire.prompts(body)))
        conversation = max(map(int, marks), default=0)
        if self.wire.wants_summary(path, body):
            self.summaries += 1
            return self.wire.encode(path, Answer(text=f"<summary>Work goes on. {mark(conversation)}</summary>"))
        request = Request(body, list(self.wire.texts(body)))
        self._requests.append(request)
        self.waiting(conversation).put(request)
        answer = request.answers.get()
        return answer and self.wire.encode(path, answer)

    def close(self):
        self.shutdown()
        for request in self._requests:
            request.answers.put(None)
        self.server_close()
