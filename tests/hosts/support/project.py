"""A scratch repository in which `kslate setup` has been run, and the person who works in it."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import time
from itertools import count
from pathlib import Path

from agent import Agent
from host import TIMEOUT, is_running
from peer import Peer

CHECKOUT = Path(__file__).resolve().parents[3]
KSLATE = CHECKOUT / os.environ.get("KSLATE_TEST_BIN", "bin") / "kslate"
FILES = {
    ".gitignore": "*.env\n",
    "api.txt": "timeout = 30\n",
    "client.txt": "retries = 1\n",
    "server.txt": "workers = 2\n",
    "notes.txt": "owner = nobody\nstatus = draft\n",
}


def eventually(what, condition):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"never true: {what}"
        time.sleep(0.05)
    return result


class Project(contextlib.ExitStack):
    """On exit, it ends every process that was started for it."""

    def __init__(self, scratch):
        super().__init__()
        self.scratch = scratch
        self.folder = scratch / "repository"
        self.store = self.folder / ".git/kslate"
        # The only folder on the hosts' PATH that has kslate.
        self.programs = scratch / "programs"
        self.environment = {"HOME": str(scratch), "PATH": f"{self.programs}:/usr/bin:/bin"}
        self._numbers = count(1)

    def __enter__(self):
        self.folder.mkdir()
        self.programs.mkdir()
        self.install()
        for path, text in FILES.items():
            (self.folder / path).write_text(text)
        self.git("init")
        self.callback(self.stop_guard)
        self.kslate("setup", "--host", "claude,codex,gemini")
        self.git("add", ".")
        self.git("-c", "user.name=Person", "-c", "user.email=person@example.com", "commit", "-m", "Begin")
        return self

    def install(self):
        (self.programs / "kslate").symlink_to(KSLATE.resolve(strict=True))

    def uninstall(self):
        (self.programs / "kslate").unlink()

    def run(self, *words, folder=None, environment=None, status=0, input=""):
        place = {"cwd": folder or self.folder, "env": self.environment | (environment or {})}
        ended = subprocess.run(words, input=input, capture_output=True, text=True, timeout=TIMEOUT, **place)
        assert ended.returncode == status, ended
        return ended.stdout

    def git(self, *words):
        return self.run("git", *words)

    def kslate(self, *words, **options):
        return self.run(KSLATE, *words, **options)

    def start(self, *words, folder=None, **streams):
        """Starts a kslate command that keeps running."""
        place = {"cwd": folder or self.folder, "env": self.environment}
        process = subprocess.Popen([KSLATE, *words], stdout=subprocess.PIPE, text=True, **place, **streams)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def stop_guard(self):
        """Returns when the local gateway, which stops by itself once nothing uses it, has stopped too."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, ValueError):
            pid = int((self.store / "guard.lock").read_text())
            # The file outlives the guard, whose id may be another process's by now.
            if Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1:3] == ["guard", str(self.folder)]:
                os.kill(pid, signal.SIGTERM)
                eventually("the guard has stopped", lambda: not is_running(pid))
        eventually("the gateway has stopped", lambda: not self._has_local_gateway())

    def _has_local_gateway(self):
        """A running gateway keeps this file locked."""
        with contextlib.suppress(FileNotFoundError), open(self.store / "kslate-data/gateway.url") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def host(self, kind):
        host = kind(self.folder, self.scratch / f"home-{next(self._numbers)}", self.programs, {})
        self.callback(host.close)
        host.start()
        return host

    def agent(self, kind):
        """A real host, which has yet to be given a prompt."""
        return Agent(self.host(kind))

    def peer(self, folder=None):
        return Peer(self, folder or self.folder)

    def add_work_tree(self):
        folder = self.scratch / f"tree-{next(self._numbers)}"
        self.git("worktree", "add", folder)
        return folder

    def add_task(self, id, title, *flags):
        self.kslate("task", "add", title, "--id", id, *flags)

    def task(self, id):
        return json.loads(self.kslate("task", "show", id, "--json"))

    def reserved(self):
        """The holders' names, each with its files."""
        agents = json.loads(self.kslate("status", "--json"))["agents"]
        return {agent["name"]: sorted(agent["files"]) for agent in agents if agent.get("files")}

    def authors(self, record, field, outcome="APPLIED"):
        """The names that the history gives for the writes to a field, of one record or of a whole class."""
        rows = json.loads(self.kslate("history", record, "--json", "--limit", "1000"))["rows"]
        return {row["author"].split("/")[-1] for row in rows if (row.get("field"), row["outcome"]) == (field, outcome)}

    def text(self, path):
        return (self.folder / path).read_text()
