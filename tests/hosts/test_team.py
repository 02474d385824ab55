"""The three hosts together, and the check of their set-up."""

import json
import re

from agent import Agent, code_in
from claude_code import ClaudeCode
from codex import Codex
from gemini_cli import GeminiCli
from project import eventually

PLAN = [
    {"id": "design", "title": "Design the protocol"},
    {"id": "client", "title": "Write the client", "needs": ["design"]},
    {"id": "server", "title": "Write the server", "needs": ["design"]},
    {"id": "manual", "title": "Write the manual", "needs": ["design"]},
    {"id": "ship", "title": "Release it", "needs": ["client", "server", "manual"]},
]


def test_a_mixed_team_finishes_a_graph_of_tasks(project):
    team = claude, codex, gemini = [project.agent(kind) for kind in (ClaudeCode, Codex, GeminiCli)]
    for agent in team:
        agent.prompt()
    assert "Added 5" in claude.tool("kslate_plan", tasks=PLAN)
    assert "Task design" in codex.tool("kslate_take")
    assert "No task is ready" in gemini.tool("kslate_take")
    codex.write("protocol.txt", "version = 1\n")
    codex.tool("kslate_finish", result="See protocol.txt.")

    # All three ask at once, and each gets its own task with the result that it needs.
    for agent in team:
        agent.send(agent.host.tool("kslate_take", {}))
    tasks = {}
    for agent in team:
        taken = agent.listen()
        assert "See protocol.txt." in taken
        tasks[agent] = re.search(r"Task (\w+): Write", taken)[1]
        agent.read("protocol.txt")
        agent.write(f"{tasks[agent]}.md", f"by {agent.name}\n")
    assert sorted(tasks.values()) == ["client", "manual", "server"]

    # One changes what the others have built on. One of those tries to change it too.
    gemini.edit("protocol.txt", "version = 1", "version = 2")
    refusal = codex.edit("protocol.txt", "version = 1", "version = 3")
    assert f"{gemini.name} holds protocol.txt for the task {tasks[gemini]}" in refusal
    assert "Finished" in gemini.tool("kslate_finish", result=f"The {tasks[gemini]} is written.")
    gemini.send(gemini.host.tool("kslate_take", {"wait_seconds": 50}))
    for agent in (claude, codex):
        refusal = agent.tool("kslate_finish", result="Done.")
        assert "the task is not finished" in refusal
        assert agent.times_told(f"protocol.txt, which you read, was changed by {gemini.name}") == 1
        assert "Finished" in agent.tool(
            "kslate_finish", result=f"The {tasks[agent]} is written.", seen=code_in(refusal)
        )

    taken = gemini.listen()
    assert "Task ship" in taken
    for task in tasks.values():
        assert f"The {task} is written." in taken
    gemini.tool("kslate_finish", result="Released.")
    for agent in team:
        agent.quit()

    listed = json.loads(project.kslate("task", "ls", "--all", "--json"))["tasks"]
    assert {task["id"]: task["state"] for task in listed} == {task["id"]: "done" for task in PLAN}
    assert project.text("protocol.txt") == "version = 2\n"
    for agent, task in tasks.items():
        assert project.text(f"{task}.md") == f"by {agent.name}\n"
        assert project.authors(f"tasks/{task}", "result") == {agent.name}
    eventually("all have left", lambda: "No agent is running." in project.kslate("status"))


def test_doctor_flags_codex_until_its_hooks_are_trusted(project):
    codex = project.host(Codex)
    user = {"HOME": str(codex.home)}
    assert "Codex is wired, but it skips hooks until you trust them" in project.kslate(
        "doctor", environment=user, status=1
    )
    codex.trust_hooks()
    assert "Codex is wired\n" in project.kslate("doctor", environment=user)
    assert "kslate: You are codex-" in Agent(codex).prompt()
