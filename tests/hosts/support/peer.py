"""The other agent, where a second real host would add nothing. It calls the hooks and the MCP server as a host does."""

import json
import subprocess
import uuid

from agent import name_in
from host import TIMEOUT


class Peer:
    """Each action returns what kslate said about it."""

    def __init__(self, project, folder):
        self.project = project
        self.folder = folder
        self.session = uuid.uuid4().hex
        self.server = project.start("mcp", "--host", "claude", folder=folder, stdin=subprocess.PIPE)
        client = {"name": "kslate-tests", "version": "1"}
        self._request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.name = name_in(self._hook("SessionStart")["additionalContext"])

    def _request(self, method, **params):
        message = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": params}
        print(json.dumps(message), file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())["result"]

    def _hook(self, event, **members):
        given = {"hook_event_name": event, "session_id": self.session, "cwd": str(self.folder), **members}
        output = json.loads(self.project.kslate("hook", "claude", folder=self.folder, input=json.dumps(given)))
        assert "systemMessage" not in output, output
        return output.get("hookSpecificOutput", {})

    def _call(self, tool, arguments, action):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        verdict = self._hook("PreToolUse", **call)
        if verdict.get("permissionDecision") == "deny":
            return verdict["permissionDecisionReason"]
        answer = action(verdict.get("updatedInput", arguments)) or ""
        return answer + self._hook("PostToolUse", **call).get("additionalContext", "")

    def edit(self, path, old, new):
        file = self.folder / path

        def replace(_):
            assert old in file.read_text()
            file.write_text(file.read_text().replace(old, new))

        return self._call("Edit", {"file_path": str(file)}, replace)

    def shell(self, command):
        def run(_):
            subprocess.run(command, shell=True, cwd=self.folder, check=True, timeout=TIMEOUT)

        return self._call("Bash", {"command": command}, run)

    def tool(self, name, /, **arguments):
        def call(arguments):
            return self._request("tools/call", name=name, arguments=arguments)["content"][0]["text"]

        return self._call(f"mcp__kslate__{name}", arguments, call)

    def end_turn(self):
        self._hook("Stop")
