"""Gemini CLI, on a terminal: its other modes end the session with the first turn."""

import contextlib
import json
import os
import re
import termios
import threading
import time
from itertools import pairwise

import wire_google
from host import TIMEOUT, Host, installed

from model import Answer, Call

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"name": "gemini-2.5-pro", "disableLoopDetection": True},
    "tools": {"allowed": ["run_shell_command"], "shell": {"enableInteractiveShell": False}},
    "ui": {"showSpinner": False, "loadingPhrases": "off", "hideBanner": True, "hideTips": True, "hideFooter": True},
}
ESCAPES = re.compile(r"\x1b\[[0-9;?<>]*[a-zA-Z]|\x1b\].*?(?:\x07|\x1b\\)")
TITLES = re.compile(r"\x1b\]0;\W*(\w+)")


class GeminiCli(Host):
    name = "gemini"
    wire = wire_google
    program = "@google/gemini-cli/bundle/gemini.js"

    def prepare(self):
        self.configure(".gemini/settings.json", json.dumps(SETTINGS))
        return {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "made-up"}

    def start(self):
        self.terminal, inside = os.openpty()
        termios.tcsetwinsize(inside, (50, 400))
        environment = self.prepare() | {"GEMINI_CLI_TRUST_WORKSPACE": "true", "TERM": "xterm-256color"}
        command = ["node", installed(self.program), "--approval-mode", "auto_edit"]
        self.launch(command, environment, stdin=inside, stdout=inside, stderr=inside)
        os.close(inside)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with contextlib.suppress(OSError), open(self.terminal, "rb", buffering=0) as screen:
            while chunk := screen.read(65536):
                self.output += chunk.decode(errors="replace")

    def prompt(self, text):
        self.wait_for("asked for a prompt", lambda: "Type your message" in self.output)
        start = len(self.output)
        os.write(self.terminal, text.encode())
        self.wait_for("showed what was typed", lambda: text in ESCAPES.sub("", self.output[start:]))
        # An Enter that follows a key closely counts as part of a paste.
        time.sleep(0.1)
        os.write(self.terminal, b"\r")

    def quit(self):
        self.prompt("/quit")
        self.process.wait(TIMEOUT)

    def turns_ended(self):
        """The window's title says whether it is at work."""
        return sum(before != "Ready" == after for before, after in pairwise(TITLES.findall(self.output)))

    def shown(self):
        return ESCAPES.sub("", self.output)

    def read(self, path):
        return Call("read_file", {"file_path": path})

    def edit(self, path, old, new):
        return Call("replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit it."})

    def write(self, path, text):
        return Call("write_file", {"file_path": path, "content": text})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def tool(self, name, arguments):
        return Call(f"mcp_kslate_{name}", arguments)

    def spawn(self, prompt):
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})

    def hand_back(self):
        return Answer((Call("complete_task", {"result": {"response": "Done."}}),))

    def join(self, _spawned):
        """The call that started the subagent waits for it."""
