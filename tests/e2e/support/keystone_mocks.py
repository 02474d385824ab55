"""Loopback stand-ins for GitHub's pull-request API and for an OpenAI-compatible chat endpoint."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from harness import TIMEOUT

GITHUB_TOKEN = "ghp_m0ckT0kenOfTheTests"
REPOSITORY = "acme/widgets"
MODEL_KEY = "sk-m0ckKeyOfTheTests"
# It clears the screen, sets the window's title and returns to the line's start.
ESCAPES = "\x1b[2J\x1b]0;title\x07\r\x9b31m"


def is_inert(text):
    return not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)


def stored_bytes(project):
    return b"".join(path.read_bytes() for path in project.stores.rglob("*") if path.is_file())


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: object


@dataclass
class Answer:
    """A body that is not bytes is sent as JSON. `missing` bytes of it are promised, and never sent."""

    status: int
    body: object
    missing: int = 0
    location: str = ""


def refuse(status, body):
    """A fault: this answer, with nothing done."""
    return lambda _serve: Answer(status, body)


def hang_up(_serve):
    """A fault: nothing is done, and nothing answered."""


def lose_answer(serve):
    """A fault: the work is done, and nothing answered."""
    serve()


def break_off(serve):
    """A fault: the work is done, and the answer stops short."""
    answer = serve()
    return Answer(answer.status, answer.body, missing=20)


def preceded_by(action):
    """A fault: something happens just as the request arrives."""

    def fault(serve):
        action()
        return serve()

    return fault


class Pause:
    """A fault: the request waits, before its work or after it, until the test lets it go."""

    def __init__(self, after_work=False):
        self.after_work = after_work
        self.reached = threading.Event()
        self.ended = threading.Event()
        self.answers = False

    def __call__(self, serve):
        answer = serve() if self.after_work else None
        self.reached.set()
        self.ended.wait(TIMEOUT)
        return (answer or serve()) if self.answers else None

    def wait(self):
        assert self.reached.wait(TIMEOUT), "the request never came"

    def resume(self):
        self.answers = True
        self.ended.set()

    def kill(self, process):
        """Kills the caller while it waits for this answer."""
        self.wait()
        process.kill()
        process.wait()
        self.ended.set()


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, json.loads(sent or "null"))
        answer = self.server.mock.receive(request)
        if answer is None:
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        with suppress(ConnectionError):
            self.send_response(answer.status)
            self.send_header("Content-Type", "application/json; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            if answer.location:
                self.send_header("Location", answer.location)
            self.end_headers()
            self.wfile.write(body[: len(body) - answer.missing])

    do_GET = do_POST = do_PUT = handle_request

    def log_message(self, *_):
        pass


class Mock:
    """Keeps its requests. A fault takes the function that serves one, and returns the answer or None."""

    prefix = ""

    def __init__(self):
        self.requests = []
        self.faults = []
        self.url = None

    def on_next(self, method, fault):
        self.faults.append((method, fault))
        return fault

    def sent(self, method):
        return [request for request in self.requests if request.method == method]

    def receive(self, request):
        self.requests.append(request)
        if self.faults and self.faults[0][0] == request.method:
            return self.faults.pop(0)[1](lambda: self.serve(request))
        return self.serve(request)

    @contextmanager
    def running(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            server.mock = self
            self.url = f"http://127.0.0.1:{server.server_port}{self.prefix}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()


def github_error(status, message, **members):
    body = {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}
    return Answer(status, body | members)


def invalid_pull(**error):
    return github_error(422, "Validation Failed", errors=[{"resource": "PullRequest", **error}])


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    title: str = ""
    body: str = ""
    draft: bool = False
    # Where the branch was when it was closed. An open one follows its branch.
    final_head: str = ""
    merge_commit: str = ""


class GitHub(Mock):
    """Lists, creates, gets and merges the pull requests of a project's bare remote."""

    prefix = "/api/v3"

    def __init__(self, project):
        super().__init__()
        self.project = project
        self.pulls = []
        # GitHub works `mergeable` out in the background, and says null in this many answers.
        self.undecided_answers = 0
        self.mergeable_state = "clean"
        self.methods = ["merge", "squash", "rebase"]
        self.rules = []
        # If it is another than REPOSITORY, that name redirects.
        self.name = REPOSITORY

    def open(self, branch="work/d", base="main", **members):
        self.pulls.append(Pull(len(self.pulls) + 1, branch, base, **members))
        return self.pulls[-1]

    def close(self, pull):
        pull.final_head = self.head_of(pull)

    def merge(self, pull, squash=False, body=""):
        head, base = self.head_of(pull), self.project.head(pull.base)
        parents = ["-p", base] if squash else ["-p", base, "-p", head]
        message = f"Merge pull request #{pull.number} from {pull.branch}\n\n{body}"
        commit = self.project.remote_git("commit-tree", self.merged_tree(pull), *parents, "-m", message)
        self.project.remote_git("update-ref", f"refs/heads/{pull.base}", commit, base)
        pull.final_head, pull.merge_commit = head, commit
        return commit

    def rebase(self, pull):
        server = self.project.clone(f"server-{pull.number}", "--branch", pull.branch)
        server.git("rebase", "-q", "--force-rebase", f"origin/{pull.base}", env={"GIT_COMMITTER_NAME": "GitHub"})
        server.git("push", "-q", "origin", f"HEAD:{pull.base}")
        pull.final_head, pull.merge_commit = self.head_of(pull), self.project.head(pull.base)
        return pull.merge_commit

    def head_of(self, pull):
        return pull.final_head or self.project.head(pull.branch)

    def merged_tree(self, pull):
        """None if there are conflicts."""
        words = ["git", "merge-tree", "--write-tree", pull.base, self.head_of(pull)]
        result = self.project.execute(*words, cwd=self.project.remote)
        return result.stdout.strip() if result.returncode == 0 else None

    def summary(self, pull):
        """As a list has it: without `merged` and `mergeable`."""
        return {
            "id": 2_900_000_000 + pull.number,
            "number": pull.number,
            "state": "closed" if pull.final_head else "open",
            "title": pull.title,
            "body": pull.body,
            "draft": pull.draft,
            "head": {"ref": pull.branch, "sha": self.head_of(pull)},
            "base": {"ref": pull.base},
            "merged_at": "2026-01-26T19:01:12Z" if pull.merge_commit else None,
            # Until the merge, it names a trial merge that is on no branch.
            "merge_commit_sha": pull.merge_commit or "e" * 40,
        }

    def detail(self, pull):
        mergeable = None if self.undecided_answers or pull.final_head else bool(self.merged_tree(pull))
        self.undecided_answers = max(0, self.undecided_answers - 1)
        state = {None: "unknown", False: "dirty", True: self.mergeable_state}[mergeable]
        merging = {"merged": bool(pull.merge_commit), "mergeable": mergeable, "mergeable_state": state}
        return self.summary(pull) | merging

    def repository(self):
        flags = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}
        return {"full_name": self.name, **{flag: method in self.methods for method, flag in flags.items()}}

    def serve(self, request):
        if "User-Agent" not in request.headers:
            return Answer(403, b"Request forbidden by administrative rules.")
        credential = request.headers.get("Authorization")
        if credential not in (None, f"Bearer {GITHUB_TOKEN}"):
            return github_error(401, "Bad credentials")
        place = re.fullmatch(
            rf"{self.prefix}/(repos/{self.name}|repos/{REPOSITORY}|repositories/7)(/.*|)", request.path
        )
        # A private repository is hidden from strangers.
        if not credential or not place:
            return github_error(404, "Not Found")
        if place[1] not in (f"repos/{self.name}", "repositories/7"):
            moved = f"{self.url}/repositories/7{place[2]}?{urlencode(request.query)}".rstrip("?")
            return Answer(301 if request.method == "GET" else 307, {"message": "Moved Permanently"}, location=moved)
        if request.method == "GET" and place[2] in ("", "/rules/branches/main"):
            return Answer(200, self.rules if place[2] else self.repository())
        return self.serve_pulls(request, place[2])

    def serve_pulls(self, request, path):
        found = re.fullmatch(r"/pulls(?:/(\d+)(/merge)?)?", path)
        if not found or (found[1] and not 0 < int(found[1]) <= len(self.pulls)):
            return github_error(404, "Not Found")
        match request.method, found[1] and self.pulls[int(found[1]) - 1], found[2]:
            case "GET", None, None:
                return Answer(200, [self.summary(pull) for pull in self.matching(**request.query)])
            case "POST", None, None:
                return self.serve_create(**request.body)
            case "GET", Pull() as pull, None:
                return Answer(200, self.detail(pull))
            case "PUT", Pull() as pull, "/merge":
                return self.serve_merge(pull, **request.body)
        return github_error(404, "Not Found")

    def label(self, branch):
        return f"{self.name.partition('/')[0]}:{branch}"

    def matching(self, state="open", head="", base="", **_paging):
        """Newest first. A `head` without its owner filters nothing."""
        return [
            pull
            for pull in reversed(self.pulls)
            if state in ("all", "closed" if pull.final_head else "open")
            and (":" not in head or head == self.label(pull.branch))
            and base in ("", pull.base)
        ]

    def serve_create(self, title, head, base, body=""):
        if self.matching(head=self.label(head), base=base):
            return invalid_pull(code="custom", message=f"A pull request already exists for {self.label(head)}.")
        if not self.project.remote_git("rev-list", f"{base}..{head}"):
            return invalid_pull(code="custom", message=f"No commits between {base} and {head}")
        pull = self.open(head, base, title=title, body=body)
        return Answer(201, self.detail(pull), location=f"{self.url}/repos/{self.name}/pulls/{pull.number}")

    def serve_merge(self, pull, sha=None, merge_method="merge", commit_message="", **_wording):
        if merge_method not in self.methods:
            return github_error(405, f"The method {merge_method} is not allowed on this repository.")
        if pull.draft:
            return github_error(405, "Pull Request is still a draft")
        if pull.final_head or not self.merged_tree(pull):
            return github_error(405, "Pull Request is not mergeable")
        if sha not in (None, self.head_of(pull)):
            return github_error(409, "Head branch was modified. Review and try the merge again.")
        if merge_method == "rebase":
            commit = self.rebase(pull)
        else:
            commit = self.merge(pull, merge_method == "squash", commit_message)
        return Answer(200, {"sha": commit, "merged": True, "message": "Pull Request successfully merged"})


def model_error(message, kind, code=None):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class Model(Mock):
    """Answers each chat with `message`, `finish_reason` and `usage`, as the dated snapshot of the model asked for."""

    prefix = "/v1"

    def __init__(self):
        super().__init__()
        self.key = MODEL_KEY
        self.message = {"content": "Hello."}
        self.finish_reason = "stop"
        self.usage = {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 1200}

    def serve(self, request):
        if (request.method, request.path) != ("POST", f"{self.prefix}/chat/completions"):
            return Answer(404, model_error(f"Invalid URL ({request.method} {request.path})", "invalid_request_error"))
        key = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if key != self.key:
            # OpenAI masks most of the key here, but not every compatible server does.
            complaint = f"Incorrect API key provided: {key}."
            return Answer(401, model_error(complaint, "invalid_request_error", "invalid_api_key"))
        if request.headers.get_content_type() != "application/json" or not request.body.get("messages"):
            return Answer(400, model_error("Missing required parameter: 'messages'.", "invalid_request_error"))
        message = {"role": "assistant", "refusal": None, **self.message}
        completion = {
            "id": f"chatcmpl-{len(self.requests)}",
            "object": "chat.completion",
            "created": 1_790_000_000,
            "model": f"{request.body['model']}-2026-01-01",
            "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": self.finish_reason}],
        }
        return Answer(200, completion | ({"usage": self.usage} if self.usage else {}))

    def call(self, name="c", *flags, text="Say hello.", goal="g"):
        """The words of a `hub call` to this endpoint."""
        words = ["hub", "call", name, *([text] if text else []), "--model", "small", "--endpoint", self.url]
        return [*words, *(["--goal", goal] if goal else []), *flags]
