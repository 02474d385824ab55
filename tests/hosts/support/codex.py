"""Codex, through its app server."""

import json
import re
import shlex
from itertools import count

import wire_openai
from host import JsonHost, installed

from model import Answer, Call

CONFIG = """\
model = "gpt-5.5"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"

[projects.{folder}]
trust_level = "trusted"
"""


def patch(header, lines):
    return Call("apply_patch", "\n".join(["*** Begin Patch", header, *lines, "*** End Patch", ""]))


def prefixed(sign, text):
    return [sign + line for line in text.splitlines()]


class Codex(JsonHost):
    name = "codex"
    wire = wire_openai
    program = "@openai/codex-linux-*/vendor/*/bin/codex"

    def prepare(self):
        self.configure(".codex/config.toml", CONFIG.format(url=self.model.url, folder=json.dumps(str(self.folder))))
        return {}

    def start(self):
        self.ids = count(1)
        self.thread = None
        self.launch([installed(self.program), "app-server"], self.prepare())
        self.request("initialize", clientInfo={"name": "kslate-tests", "version": "1"})

    def request(self, method, **params):
        number = next(self.ids)
        self.send({"id": number, "method": method, "params": params})
        (reply,) = self.wait_for(
            f"answered {method}", lambda: [e for e in self.events if e.get("id") == number and "method" not in e]
        )
        assert "result" in reply, reply
        return reply["result"]

    def trust_hooks(self):
        """Does in the scratch home what a user does in the review of hooks."""
        (found,) = self.request("hooks/list", cwds=[str(self.folder)])["data"]
        trust = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in found["hooks"]}
        edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": trust}
        self.request("config/batchWrite", edits=[edit], reloadUserConfig=True)

    def prompt(self, text):
        if self.thread is None:
            self.trust_hooks()
            self.thread = self.request("thread/start", cwd=str(self.folder), sandbox="workspace-write")["thread"]["id"]
        self.request("turn/start", threadId=self.thread, input=[{"type": "text", "text": text}])

    def notices(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def turns_ended(self):
        return sum(notice["threadId"] == self.thread for notice in self.notices("turn/completed"))

    def shown(self):
        entries = [entry for notice in self.notices("hook/completed") for entry in notice["run"]["entries"]]
        return "\n".join(entry["text"] for entry in entries if entry["kind"] != "context")

    def read(self, path):
        return self.shell(f"sed -n '1,200p' {shlex.quote(path)}")

    def edit(self, path, old, new):
        return patch(f"*** Update File: {path}", ["@@", *prefixed("-", old), *prefixed("+", new)])

    def write(self, path, text):
        return patch(f"*** Add File: {path}", prefixed("+", text))

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})

    def tool(self, name, arguments):
        return Call(name, arguments, "mcp__kslate")

    def spawn(self, prompt):
        return Call("spawn_agent", {"message": prompt}, "multi_agent_v1")

    def hand_back(self):
        return Answer()

    def join(self, spawned):
        return Call("wait_agent", {"targets": re.findall(r'"agent_id":"(.+?)"', spawned)}, "multi_agent_v1")
