"""What the three hosts share: a confined process, a scratch home and a scripted model."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from model import Model

MODULES = Path(__file__).resolve().parents[1] / "node_modules"
TIMEOUT = 90


def require_loopback_only():
    others = [name for _, name in socket.if_nameindex() if name != "lo"]
    if others:
        raise RuntimeError(f"a host could reach the network through {', '.join(others)}: use scripts/hosts.sh")


def installed(pattern):
    for path in MODULES.glob(pattern):
        return path
    raise RuntimeError(f"{MODULES / pattern} is missing: use scripts/hosts.sh")


def descendants(pid):
    children = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, path.read_text().split())
    return [process for child in children for process in (child, *descendants(child))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Host:
    """One running host. A subclass starts it, gives it prompts, and spells each action as one of its tool calls."""

    name: str
    wire: object
    # A pattern for its program's path, under MODULES.
    program: str
    # A size of context that makes the host compact.
    full_context = 990_000

    def __init__(self, folder, home, programs, environment):
        self.folder = folder
        self.home = home
        self.output = ""
        self.process = None
        (home / "tmp").mkdir(parents=True)
        self.model = Model(self.wire)
        path = [programs, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        self.environment = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "XDG_RUNTIME_DIR": str(home / "tmp"),
            "PATH": ":".join(map(str, path)),
            "SHELL": "/bin/bash",
            **environment,
        }

    def prepare(self):
        """Points the host at the scripted model. Returns the variables that it needs for that."""
        raise NotImplementedError

    def configure(self, path, text):
        (self.home / path).parent.mkdir(exist_ok=True)
        (self.home / path).write_text(text)

    def launch(self, command, environment, **streams):
        require_loopback_only()
        self.process = subprocess.Popen(
            command, cwd=self.folder, env=self.environment | environment, start_new_session=True, **streams
        )

    def wait_for(self, what, condition):
        deadline = time.monotonic() + TIMEOUT
        while not (result := condition()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"{self.name} never {what}. Its output ends:\n{self.output[-3000:]}")
            time.sleep(0.01)
        return result

    def mcp_processes(self):
        found = []
        for pid in descendants(self.process.pid):
            with contextlib.suppress(OSError):
                words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
                if Path(words[0]).name == "kslate" and "mcp" in words:
                    found.append(pid)
        return found

    def kill(self, spare=()):
        """Ends the host and all that it started, with no chance to run a hook."""
        if self.process is None or self.process.poll() is not None:
            return
        doomed = [pid for pid in (self.process.pid, *descendants(self.process.pid)) if pid not in spare]
        for pid in doomed:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        while any(map(is_running, doomed)):
            time.sleep(0.01)

    def close(self):
        self.kill()
        self.model.close()


class JsonHost(Host):
    """A host that is driven by lines of JSON on its standard streams, as its editor extensions drive it."""

    def launch(self, command, environment):
        self.events = []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        super().launch(command, environment, text=True, **pipes)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with self.process.stdout as lines:
            for line in lines:
                self.output += line
                if line.startswith("{"):
                    self.events.append(json.loads(line))

    def send(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def quit(self):
        self.process.stdin.close()
        self.process.wait(TIMEOUT)
