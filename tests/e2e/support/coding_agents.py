"""Scratch git repositories, and coding agents that are played by sending what their hosts would send."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from harness import KSLATE, TIMEOUT, environment, eventually, kslate, output
from mcp_client import StdioAgent, is_locked, request

HOSTS = ["claude", "codex", "gemini", "cursor"]
NUMBERS = itertools.count(1)
# By kind of event, the names in Claude Code and Codex, in Gemini CLI and in Cursor.
EVENTS = {
    "start": ("SessionStart", "SessionStart", "sessionStart"),
    "prompt": ("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"),
    "before": ("PreToolUse", "BeforeTool", "preToolUse"),
    "after": ("PostToolUse", "AfterTool", "postToolUse"),
    "turn_end": ("Stop", "AfterAgent", "stop"),
    "end": ("SessionEnd", "SessionEnd", "sessionEnd"),
}
TOOL_PREFIXES = {"claude": "mcp__kslate__", "codex": "mcp__kslate__", "gemini": "mcp_kslate_", "cursor": "MCP:"}


def isolated_settings(folder):
    """An environment whose PATH has only git and kslate, and that has none of the developer's hosts or settings."""
    (folder / "bin").mkdir()
    (folder / "bin/git").symlink_to(shutil.which("git"))
    (folder / "bin/kslate").symlink_to(KSLATE)
    of_hosts = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", *(f"{h.upper()}_PROJECT_DIR" for h in HOSTS)]
    return {
        **dict.fromkeys(of_hosts, ""),
        **{f"GIT_{role}_{part}": "ann" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
        "GIT_CONFIG_NOSYSTEM": "1",
        "PATH": str(folder / "bin"),
        "HOME": str(folder),
        "XDG_CONFIG_HOME": str(folder),
    }


class Repository:
    """One work tree. `home` is the folder that `kslate setup` makes for all of them."""

    def __init__(self, path, settings, cleanup, home=None):
        self.path = path
        self.settings = settings
        self.cleanup = cleanup
        self.home = home or path / ".git/kslate"
        cleanup.callback(self.stop_guard)

    def git(self, *arguments):
        command = ["git", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": TIMEOUT}
        return output(subprocess.run(command, cwd=self.path, env=environment(self.settings), **options))

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work", "--allow-empty")

    def work_tree(self):
        path = self.path.with_name("linked")
        self.git("worktree", "add", "-q", path)
        return Repository(path, self.settings, self.cleanup, self.home)

    def clone(self):
        path = self.path.with_name("clone")
        self.git("clone", "-q", self.path, path)
        return Repository(path, self.settings, self.cleanup)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def text(self, name):
        return (self.path / name).read_bytes().decode()

    def files(self):
        """The bytes of each file outside .git, and None for each folder."""
        paths = (path for path in self.path.rglob("*") if ".git" not in path.parts)
        return {str(path.relative_to(self.path)): path.read_bytes() if path.is_file() else None for path in paths}

    def run(self, *arguments, env=None, cwd=".", stdin=""):
        return kslate(*arguments, env={**self.settings, **(env or {})}, cwd=self.path / cwd, stdin=stdin)

    def ok(self, *arguments, **options):
        return output(self.run(*arguments, **options))

    def json(self, *arguments, **options):
        return json.loads(self.ok(*arguments, "--json", **options))

    def add(self, task, *flags):
        self.ok("task", "add", f"Do {task}", "--id", task, *flags)

    def tasks(self):
        return {task["id"]: task for task in self.json("task", "ls", "--all")["tasks"]}

    def states(self):
        return {name: task["state"] for name, task in self.tasks().items()}

    def held_files(self):
        return {agent["name"]: agent["files"] for agent in self.json("status")["agents"] if agent.get("files")}

    def stop_guard(self, how=signal.SIGTERM):
        lock = self.home / "guard.lock"
        if lock.exists() and is_locked(lock):
            with suppress(ProcessLookupError):
                os.kill(int(eventually(lock.read_text)), how)
            eventually(lambda: not is_locked(lock))

    def mcp(self, *flags):
        return self.cleanup.enter_context(StdioAgent(*flags, env=self.settings, cwd=self.path))

    def session(self, host="claude"):
        """A session that has started, and is in its first turn."""
        session = Session(self, host, f"session-{next(NUMBERS)}")
        session.take_briefing(session.event("start"))
        return session


@dataclass
class Told:
    """What a model, and its user, get from the hooks."""

    refusal: str = ""
    context: str = ""
    warning: str = ""

    @classmethod
    def of(cls, host, answer):
        specific = answer.get("hookSpecificOutput", {})
        if host == "cursor":
            refusal = answer["agent_message"] if answer.get("permission") == "deny" else ""
            return cls(refusal, answer.get("additional_context", ""), answer.get("user_message", ""))
        if host == "gemini":
            refusal = answer["reason"] if answer.get("decision") == "deny" else ""
        else:
            refusal = specific["permissionDecisionReason"] if specific.get("permissionDecision") == "deny" else ""
        return cls(refusal, specific.get("additionalContext", ""), answer.get("systemMessage", ""))


NOTHING = Told()


@dataclass
class Answer:
    """A task tool's result."""

    text: str
    is_error: bool

    def ok(self):
        assert not self.is_error, self.text
        return self.text

    def refused(self):
        assert self.is_error, self.text
        return self.text


def task_call(tool, arguments):
    return request("tools/call", name=f"kslate_{tool}", arguments=arguments)


def call_tool(server, tool, **arguments):
    result = server.ask(task_call(tool, arguments))["result"]
    return Answer(result["content"][0]["text"], result["isError"])


def code_in(notice):
    """The code that a notice of a change gives for kslate_finish."""
    return re.search(r'seen "(\w+)"', notice)[1]


class Session:
    """A host's session, or a subagent of it. Its tools do their work unless a hook refuses them."""

    def __init__(self, repository, host, session_id, **identity):
        self.repository = repository
        self.host = host
        self.session_id = session_id
        self.identity = {"conversation_id" if host == "cursor" else "session_id": session_id, **identity}
        self.server = None

    def take_briefing(self, told):
        self.briefing = told.context
        self.name = re.search(r"You are (\S+)\. ", told.context)[1]

    def subagent(self):
        child = Session(self.repository, self.host, self.session_id, agent_id=f"child-{next(NUMBERS)}")
        child.take_briefing(child.event("SubagentStart"))
        return child

    def input_for(self, kind, **members):
        name = EVENTS[kind][{"gemini": 1, "cursor": 2}.get(self.host, 0)] if kind in EVENTS else kind
        return json.dumps({"hook_event_name": name, "cwd": str(self.repository.path), **self.identity, **members})

    def hook(self, kind, **members):
        return json.loads(self.repository.ok("hook", self.host, stdin=self.input_for(kind, **members)))

    def event(self, kind, **members):
        return Told.of(self.host, self.hook(kind, **members))

    def call_of(self, tool, arguments):
        call_id = {} if self.host == "gemini" else {"tool_use_id": f"call-{next(NUMBERS)}"}
        return {"tool_name": tool, "tool_input": arguments, **call_id}

    def use(self, tool, arguments, work=lambda: None):
        call = self.call_of(tool, arguments)
        before = self.event("before", **call)
        if before.refusal:
            return before
        work()
        after = self.event("after", **call, tool_response={})
        return Told("", before.context + after.context, before.warning + after.warning)

    def shell(self, command):
        def work():
            subprocess.run(["sh", "-c", command], cwd=self.repository.path, capture_output=True, check=True)

        tool = {"gemini": "run_shell_command", "cursor": "Shell"}.get(self.host, "Bash")
        return self.use(tool, {"command": command}, work)

    def look_around(self):
        """A tool call that concerns no file."""
        return self.shell("true")

    def read(self, name):
        if self.host == "codex":
            return self.shell(f"cat '{name}'")
        tool = "read_file" if self.host == "gemini" else "Read"
        return self.use(tool, {"file_path": str(self.repository.path / name)})

    def edit(self, name, content, whole=False):
        """Leaves `content` in the file, by the tool that changes a part or by the one that writes it whole."""
        tool = ("replace", "write_file")[whole] if self.host == "gemini" else ("Edit", "Write")[whole]
        arguments = {"file_path": str(self.repository.path / name)}
        if self.host == "codex":
            patch = f"*** Begin Patch\n*** {('Update', 'Add')[whole]} File: {name}\n+text\n*** End Patch\n"
            tool, arguments = "apply_patch", {"command": patch}
        return self.use(tool, arguments, lambda: self.repository.write(name, content))

    def call(self, tool, **arguments):
        """Calls a task tool with the arguments as the hook leaves them."""
        self.server = self.server or self.repository.mcp("--host", self.host)
        answer = self.hook("before", **self.call_of(f"{TOOL_PREFIXES[self.host]}kslate_{tool}", arguments))
        specific = answer.get("hookSpecificOutput", answer)
        member = {"gemini": "tool_input", "cursor": "updated_input"}.get(self.host, "updatedInput")
        return call_tool(self.server, tool, **specific[member])

    def start_task(self, task):
        self.repository.add(task)
        self.call("take", id=task).ok()
        return self
