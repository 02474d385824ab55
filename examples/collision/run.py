"""Two coding agents collide in a scratch repository.

The agents are scripted. They call kslate's hooks and task tools as Claude Code and Gemini CLI do, and the text
under each action is kslate's own answer.
"""

import fcntl
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAMS = Path(os.environ.get("KSLATE_TEST_BIN", Path(__file__).resolve().parents[2] / "bin")).absolute()
TIMEOUT_SECONDS = 30
COLUMNS = 100
PRICES = """\
TAX = 0.20
def total(net):
    return net * (1 + TAX)
"""

Json = dict[str, Any]


@dataclass(frozen=True)
class Host:
    """A host's names for its hook events and its tools."""

    name: str
    before: str
    after: str
    read: str
    edit: str
    task_tool_prefix: str


CLAUDE = Host("claude", "PreToolUse", "PostToolUse", "Read", "Edit", "mcp__kslate__")
GEMINI = Host("gemini", "BeforeTool", "AfterTool", "read_file", "replace", "mcp_kslate_")


class Repository:
    def __init__(self, top: Path) -> None:
        self.top = top
        # These would lead git or kslate away from the scratch repository.
        self._environment = {key: value for key, value in os.environ.items() if not key.startswith(("GIT_", "KSLATE_"))}
        self._environment.pop("CLAUDE_PROJECT_DIR", None)
        self._environment.pop("GEMINI_PROJECT_DIR", None)
        self._environment["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"

    def run(self, *words: str, stdin: str = "") -> str:
        done = subprocess.run(
            words,
            input=stdin,
            cwd=self.top,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        if done.returncode != 0:
            raise SystemExit(f"`{shlex.join(words)}` failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def show(self, *words: str) -> None:
        print(f"$ {shlex.join(words)}\n{self.run(*words)}", end="", flush=True)

    def stop_guard(self) -> None:
        """Waits for the guard, and then for its gateway, each of which locks a file while it runs."""
        home = self.top / ".git/kslate"
        for path in (home / "guard.lock", home / "kslate-data/gateway.url"):
            if not path.exists():
                continue
            with path.open() as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    if path.name == "guard.lock":
                        os.kill(int(lock.read()), signal.SIGTERM)
                    fcntl.flock(lock, fcntl.LOCK_SH)


class Agent:
    """Each action prints itself and kslate's answer, and ends the program unless the answer is the expected one."""

    def __init__(self, repository: Repository, host: Host) -> None:
        self._repository = repository
        self._host = host
        self._calls = 0
        self._code = ""
        briefing = self._hook("SessionStart")["additionalContext"]
        self.name: str = re.findall(r"You are ([\w-]+)", briefing)[0]

    def read(self, file: str) -> None:
        call = self._call_of(self._host.read, {"file_path": file})
        self._hook(self._host.before, call)
        self._report(f"reads {file}", self._hook(self._host.after, call).get("additionalContext", ""), "")

    def edit(self, file: str, old: str, new: str, expected: str = "") -> None:
        call = self._call_of(self._host.edit, {"file_path": file, "old_string": old, "new_string": new})
        verdict = self._hook(self._host.before, call)
        answer = verdict.get("permissionDecisionReason") or verdict.get("reason")
        if not answer:
            path = self._repository.top / file
            path.write_text(path.read_text().replace(old, new, 1))
            answer = self._hook(self._host.after, call).get("additionalContext", "")
        self._report(f"edits {file}", answer, expected)

    def take(self, task: str) -> None:
        self._report(f"takes the task {task}", self._task_tool("kslate_take", {"id": task}), f"^Task {task}:")

    def finish(self, result: str, *, with_code: bool = False, expected: str = "^Finished") -> None:
        answer = self._task_tool("kslate_finish", {"result": result} | ({"seen": self._code} if with_code else {}))
        self._report("finishes its task" + (f', with seen "{self._code}"' if with_code else ""), answer, expected)

    def _call_of(self, tool: str, arguments: Json) -> Json:
        self._calls += 1
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call-{self._calls}"}

    def _hook(self, event: str, call: Json | None = None) -> Json:
        message = {"hook_event_name": event, "session_id": self._host.name, "cwd": str(self._repository.top)}
        printed = self._repository.run("kslate", "hook", self._host.name, stdin=json.dumps(message | (call or {})))
        answer: Json = json.loads(printed)
        if "systemMessage" in answer:
            raise SystemExit(answer["systemMessage"])
        specific: Json = answer.get("hookSpecificOutput", {})
        return answer | specific

    def _task_tool(self, tool: str, arguments: Json) -> str:
        # The hook adds the agent's name to the arguments.
        verdict = self._hook(self._host.before, self._call_of(self._host.task_tool_prefix + tool, arguments))
        named = verdict.get("updatedInput") or verdict["tool_input"]
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": named}}
        printed = self._repository.run("kslate", "mcp", "--host", self._host.name, stdin=json.dumps(request) + "\n")
        return str(json.loads(printed)["result"]["content"][0]["text"])

    def _report(self, action: str, answer: str, expected: str) -> None:
        print(f"{self.name} {action}", flush=True)
        for line in answer.splitlines():
            print(textwrap.fill(line, COLUMNS, initial_indent="    ", subsequent_indent="    "), flush=True)
        if not re.search(expected or r"\A\Z", answer, re.DOTALL):
            raise SystemExit(f"The demo failed: expected {expected or 'no answer'}")
        self._code = "".join(re.findall(r'pass seen "(\w+)"', answer)) or self._code


def play(repository: Repository) -> None:
    repository.run("git", "init", "--quiet")
    (repository.top / "prices.py").write_text(PRICES)
    (repository.top / "invoice.py").write_text("print(0)\n")
    repository.show("kslate", "setup", "--host", "claude,gemini")
    for task, title in (("tax", "Raise the tax"), ("cents", "Count in cents"), ("invoice", "Print the total")):
        repository.show("kslate", "task", "add", title, "--id", task)
    claude, gemini = Agent(repository, CLAUDE), Agent(repository, GEMINI)

    print("\n1. Two agents want the same file.\n")
    claude.take("tax")
    gemini.take("cents")
    claude.read("prices.py")
    claude.edit("prices.py", "TAX = 0.20", "TAX = 0.21")
    gemini.read("prices.py")
    to_cents = ("prices.py", "net * (1 + TAX)", "round(100 * net * (1 + TAX))")
    gemini.edit(*to_cents, expected=f"refused this edit: {claude.name} holds prices.py for the task tax")

    print("\n2. The file is free again, but it has changed since the second agent read it.\n")
    claude.edit("prices.py", "TAX = 0.21", "TAX = 0.25")
    claude.finish("The tax is 25%.")
    gemini.edit(*to_cents, expected=rf"refused this edit: prices.py was changed by {claude.name}.*\+TAX = 0.25")
    gemini.read("prices.py")

    print("\n3. A file that an agent has only read changes under its task.\n")
    claude.take("invoice")
    claude.read("prices.py")
    gemini.edit(*to_cents)
    told = f"prices.py, which you read, was changed by {gemini.name}.*round"
    claude.edit("invoice.py", "print(0)", "from prices import total\nprint(total(8))", expected=told)
    claude.finish("invoice.py prints the total.", expected="^Refused: the task is not finished")
    claude.edit("invoice.py", "total(8)", "total(8) / 100")
    claude.finish("invoice.py prints the total.", with_code=True)
    gemini.finish("total() returns cents.", with_code=True)

    print("\n4. The history has who held the file, and who was refused.\n")
    records = json.loads(repository.run("kslate", "ls", "files", "--where", "id^=prices.py", "--json"))["records"]
    repository.show("kslate", "history", records[0]["record"], "--field", "hold")
    repository.show("kslate", "get", records[0]["record"], "refusals")
    repository.show("kslate", "task", "ls", "--all")


def main() -> None:
    if not (PROGRAMS / "kslate").exists():
        raise SystemExit(f"{PROGRAMS / 'kslate'} is missing: run `make` first")
    with tempfile.TemporaryDirectory(prefix="kslate-example-") as scratch:
        repository = Repository(Path(scratch).resolve())
        try:
            play(repository)
        finally:
            repository.stop_guard()


if __name__ == "__main__":
    main()
