"""`keystone init --agent NAME`: the host works unattended, its change lands, and its usage is counted."""

import json
import subprocess
from pathlib import Path

import pytest
from agent import Agent
from claude_code import ClaudeCode
from codex import Codex
from host import TIMEOUT, Host, installed
from project import KSLATE, eventually

from model import mark

KEYSTONE = KSLATE.with_name("keystone")
INSTRUCTIONS = "Raise the timeout."
CHECK = "grep -q 'timeout = 40' api.txt"


class Delivery:
    """The project with a remote, and the change `a` for a host of this kind."""

    def __init__(self, project, kind, has_kslate=False):
        self.project = project
        self.remote = project.scratch / "remote.git"
        self.host = kind(project.folder, project.scratch / "home", project.programs, {})
        project.callback(self.host.close)
        self.environment = self.host.environment | self.host.prepare()
        (project.programs / kind.name).symlink_to(installed(kind.program))
        project.git("config", "user.name", "Person")
        project.git("config", "user.email", "person@example.com")
        if not has_kslate:
            project.git("rm", "-rq", "--", ".", ":!*.txt")
            project.git("commit", "-m", "Do without kslate")
        project.git("clone", "-q", "--bare", ".", self.remote)
        project.git("remote", "add", "origin", self.remote)
        self.keystone("init", "--agent", kind.name, "--check", CHECK)
        self.keystone("add", "a", INSTRUCTIONS)

    def keystone(self, *words):
        return json.loads(self.project.run(KEYSTONE, "--json", *words, environment=self.environment))

    def start_work(self):
        """Returns the agent of `a`. The host's process is `keystone work`, which starts the real one."""
        Host.launch(self.host, [KEYSTONE, "work", "-j", "2"], self.environment, stdin=subprocess.DEVNULL)
        return self.await_agent(INSTRUCTIONS)

    def await_agent(self, instructions, conversation=0):
        """Returns the newest agent, once its instructions have reached the model. Paths are then in its work tree."""
        agent = Agent(self.host, conversation)
        assert instructions in agent.listen()
        self.host.folder = Path(self.keystone("run", "list")["executions"][-1]["start"]["folder"])
        return agent

    def exit_status(self):
        return self.host.process.wait(TIMEOUT)

    def land(self):
        """The paths that the merge changes, with the lines added and removed."""
        self.keystone("land", "a", "--basis", self.keystone("show", "a")["basis"])
        return self.project.git("--git-dir", self.remote, "diff", "--numstat", "HEAD^", "HEAD").split()


@pytest.mark.parametrize("has_kslate", [False, True], ids=["alone", "with-kslate"])
def test_a_host_that_is_named_delivers_a_change_and_its_usage_is_counted(project, kind, has_kslate):
    delivery = Delivery(project, kind, has_kslate)
    delivery.keystone("budget", "set", "a", "--cost", "5", "--tokens", "1000")
    agent = delivery.start_work()
    agent.read("api.txt")
    agent.edit("api.txt", "timeout = 30", "timeout = 40")
    agent.conclude()
    assert delivery.exit_status() == 0, delivery.keystone("logs", "a")
    # Codex skips hooks that its user has not trusted.
    assert agent.times_told(f"kslate: You are {kind.name}-") == (has_kslate and kind is not Codex)
    assert delivery.land() == ["1", "1", "api.txt"]
    assert project.text("api.txt") == "timeout = 30\n"
    assert delivery.keystone("why", "api.txt:1")["evidence"]["agent"] == kind.name

    assert {call["request"]["route"] for call in delivery.keystone("hub", "list")["calls"]} == {kind.name}
    used = delivery.keystone("budget", "show", "a")["used"]
    assert (used["input_tokens"], used["output_tokens"]) == (300, 3)
    # The others report tokens only.
    assert (used["cost"] > 0) == (kind is ClaudeCode)


def test_claude_code_stops_when_it_has_spent_the_budget(project):
    delivery = Delivery(project, ClaudeCode)
    delivery.keystone("budget", "set", "a", "--cost", "0.000001")
    agent = delivery.start_work()
    agent.send(delivery.host.read("api.txt"))
    assert delivery.exit_status() == 1
    assert delivery.keystone("show", "a")["state"] == "failed"
    assert delivery.keystone("budget", "show", "a")["used_up"]


def test_the_end_of_one_run_leaves_kslate_working_for_the_other_agents(project):
    delivery = Delivery(project, ClaudeCode, has_kslate=True)
    first = delivery.start_work()
    first.read("api.txt")
    first.edit("api.txt", "timeout = 30", "timeout = 40")
    delivery.keystone("add", "b", f"Raise it too. {mark(1)}")
    second = delivery.await_agent("Raise it too.", 1)
    second.read("api.txt")
    assert f"{first.name} holds api.txt" in second.edit("api.txt", "timeout = 30", "timeout = 40")
    first.conclude()
    eventually("a is ready", lambda: delivery.keystone("show", "a")["state"] == "ready")
    second.tool("kslate_plan", tasks=[{"id": "more", "title": "Raise it more"}])
    second.write("later.txt", "later\n")
    assert "later.txt" in project.reserved()[second.name]
    assert project.task("more")["title"] == "Raise it more"
    second.conclude()
    assert delivery.exit_status() == 0
