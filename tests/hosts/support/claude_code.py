"""Claude Code, through its streaming JSON mode."""

import wire_anthropic
from host import JsonHost, installed

from model import Answer, Call


class ClaudeCode(JsonHost):
    name = "claude"
    wire = wire_anthropic
    program = "@anthropic-ai/claude-code-linux-*/claude"

    def prepare(self):
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": self.environment["TMPDIR"],
        }

    def start(self):
        command = [installed(self.program), "-p", "--verbose"]
        command += ["--input-format", "stream-json", "--output-format", "stream-json"]
        command += ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        self.launch(command, self.prepare())

    def prompt(self, text):
        self.send({"type": "user", "message": {"role": "user", "content": text}})

    def turns_ended(self):
        return sum(event["type"] == "result" for event in self.events)

    def shown(self):
        return "\n".join(event["content"] for event in self.events if event.get("subtype") == "informational")

    def read(self, path):
        return Call("Read", {"file_path": str(self.folder / path)})

    def edit(self, path, old, new):
        return Call("Edit", {"file_path": str(self.folder / path), "old_string": old, "new_string": new})

    def write(self, path, text):
        return Call("Write", {"file_path": str(self.folder / path), "content": text})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def tool(self, name, arguments):
        return Call(f"mcp__kslate__{name}", arguments)

    def spawn(self, prompt):
        task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return Call("Agent", {**task, "run_in_background": False})

    def hand_back(self):
        return Answer()

    def join(self, _spawned):
        """The call that started the subagent waits for it."""
