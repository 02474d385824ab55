"""What a coding agent's hooks cost once the guard knows many files, against the start of `git --version`."""

import json
import os
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from blocking_client import Json, expect
from report import Report
from servers import KSLATE
from settings import Settings

FILES = 10_000
FILES_PER_FOLDER = 100
LINES_PER_FILE = 100
TURNS = 100
GOAL = 6
# In these variables, git and the hooks would find another repository or gateway.
FOREIGN = ("GIT_", "KSLATE_", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")


class Repository:
    def __init__(self, top: Path) -> None:
        self._top = top
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}
        self.files = [top / f"src/{number // FILES_PER_FOLDER}/{number}.py" for number in range(FILES)]
        # For each kind of hook, its times and those of the `git --version` that ran just before each, in ms.
        self.timings: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def run(self, *words: str | Path, stdin: bytes = b"") -> tuple[bytes, float]:
        """What the program printed, and the milliseconds from its start to its end."""
        start = time.perf_counter()
        done = subprocess.run(words, input=stdin, stdout=subprocess.PIPE, cwd=self._top, env=self._environment)
        elapsed = time.perf_counter() - start
        done.check_returncode()
        return done.stdout, 1000 * elapsed

    def seed(self) -> None:
        """Another agent reads every file, and stays in its turn, so that the guard watches them all."""
        for file in self.files:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join(f"value_{line} = {file.stem} + {line}\n" for line in range(LINES_PER_FILE)))
        for first in range(0, FILES, FILES_PER_FOLDER):
            names = [str(file) for file in self.files[first : first + FILES_PER_FOLDER]]
            for event in ("BeforeTool", "AfterTool"):
                self.hook("gemini", event, "read_many_files", {"include": names})

    def check_seed(self) -> None:
        """The reader must be told of a change to the first file that it read, and to the last."""
        self.hook("gemini", "AfterTool")
        for file in (self.files[0], self.files[-1]):
            file.write_text("changed\n")
            answer, _ = self.hook("gemini", "AfterTool")
            expect(f"a notice of the change to {file.name}", file.name in json.dumps(answer), True)

    def hook(self, host: str, event: str, tool: str = "", arguments: Json | None = None) -> tuple[Json, float]:
        message = {"hook_event_name": event, "session_id": host, "cwd": str(self._top)}
        call = {"tool_name": tool, "tool_input": arguments or {}, "tool_use_id": "call"}
        printed, elapsed = self.run(KSLATE, "hook", host, stdin=json.dumps(message | call).encode())
        answer: Json = json.loads(printed)
        expect("the hook's warning", answer.get("systemMessage"), None)
        return answer, elapsed

    def time_call(self, label: str, tool: str, arguments: Json, edited: Path | None = None) -> None:
        for moment, event in (("before", "PreToolUse"), ("after", "PostToolUse")):
            if edited and moment == "after":
                edited.write_text(edited.read_text() + "edited = True\n")
            _, git = self.run("git", "--version")
            answer, elapsed = self.hook("claude", event, tool, arguments)
            expect(f"the answer {moment} {label}", answer, {})
            self.timings[f"{moment} {label}"].append((elapsed, git))

    def time_turn(self, file: Path) -> None:
        self.time_call("a read", "Read", {"file_path": str(file)})
        self.time_call("a first edit", "Edit", {"file_path": str(file)}, file)
        self.time_call("a later edit", "Edit", {"file_path": str(file)}, file)
        self.time_call("a shell command", "Bash", {"command": "make test 2>&1 | tail -20"})
        self.hook("claude", "Stop")


def measure(settings: Settings, report: Report) -> None:
    turns = min(TURNS * settings.rounds, FILES)
    print(f"Hooks with {FILES:,} files known, against `git --version` in turn: medians of {turns} runs")
    with settings.folder() as folder:
        repository = Repository(folder.resolve())
        repository.run("git", "init", "--quiet")
        repository.run(KSLATE, "setup", "--host", "claude,gemini")
        try:
            repository.seed()
            repository.check_seed()
            repository.hook("claude", "SessionStart")
            for file in repository.files[:: FILES // turns][:turns]:
                repository.time_turn(file)
        finally:
            # This stops the guard, whose gateway then stops too.
            repository.run(KSLATE, "setup", "--remove")
            repository.run("flock", "--shared", ".git/kslate/kslate-data/gateway.url", "true")
    figures = report.figures["hooks"] = {}
    for label, timings in repository.timings.items():
        hook, git = (statistics.median(column) for column in zip(*timings, strict=True))
        figures[label] = {"hook_ms": hook, "git_ms": git}
        report.at_most(f"the hook {label}, {hook:.2f} ms against {git:.2f} ms", hook / git, GOAL)
