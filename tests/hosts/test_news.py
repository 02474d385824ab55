"""What an agent is told, and under which name."""

import pytest
from claude_code import ClaudeCode
from codex import Codex
from gemini_cli import GeminiCli


def test_an_agent_is_briefed_and_told_each_piece_of_news_once(project, kind):
    agent, peer = project.agent(kind), project.peer()
    project.add_task("retry", "Retry more often")
    project.add_task("scale", "Add workers")
    project.add_task("ship", "Release it", "--needs", "retry")
    briefing = agent.prompt()
    assert "Ready: retry: Retry more often" in briefing
    assert "Ready: scale: Add workers" in briefing
    assert "Ready: ship" not in briefing

    agent.tool("kslate_take", id="retry")
    agent.tool("kslate_note", text="The client is next.", checkpoint=True)
    agent.read("client.txt")
    agent.edit("client.txt", "retries = 1", "retries = 2")

    # Messages arrive with any call: a command, one that fails, or a task tool.
    project.kslate("tell", agent.name, "Keep it small.")
    assert "Message from the person" in agent.next_call()
    peer.tool("kslate_tell", to="retry", text="I need the client.")
    assert f"Message from the agent {peer.name}:\n| I need the client." in agent.shell("false")
    project.kslate("tell", "all", "Lunch is at noon.")
    assert "Lunch is at noon." in agent.tool("kslate_tasks")
    agent.end_turn()
    assert "kslate:" not in agent.prompt()
    for text in ("Ready: scale", "Keep it small.", "I need the client.", "Lunch is at noon."):
        assert agent.times_told(text) == 1, text

    # Gemini CLI has no hook after a compaction, so there the briefing comes with the next call.
    briefing = agent.compact()
    if kind is GeminiCli:
        briefing = agent.next_call()
    assert f"You are {agent.name}." in briefing
    assert "You hold: Task retry: Retry more often" in briefing
    assert "The client is next." in briefing
    assert "You have reserved: client.txt" in briefing
    assert "Ready: scale: Add workers" in briefing
    assert "kslate:" not in agent.next_call()
    assert agent.times_told("You hold: ") == 1

    project.kslate("task", "release", "retry")
    peer.tool("kslate_take", id="retry")
    loss = f"You no longer hold the task retry, which is now held by {peer.name}"
    assert loss in agent.next_call()
    assert "you hold no task" in agent.tool("kslate_finish", result="Done.")
    assert agent.times_told(loss) == 1
    assert peer.edit("client.txt", "2", "3") == ""

    # If the next call is an edit, it is refused.
    agent.tool("kslate_take", id="scale")
    project.kslate("task", "cancel", "scale")
    refusal = agent.write("workers.txt", "workers = 8\n")
    assert "it was for a task that you have lost" in refusal
    assert "You no longer hold the task scale, which is now cancelled" in refusal
    assert not (project.folder / "workers.txt").exists()


@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=lambda kind: kind.name)
def test_a_subagent_has_its_own_name(project, kind):
    agent, peer = project.agent(kind), project.peer()
    project.add_task("retry", "Retry more often")
    project.add_task("scale", "Add workers")
    agent.prompt()
    agent.tool("kslate_take", id="retry")

    with agent.subagent() as child:
        assert child.name.startswith(f"{agent.name}.")
        assert f"You work for {agent.name}, on its task retry" in child.heard[0]
        child.write("backoff.txt", "factor = 2\n")
        assert f"{child.name} holds backoff.txt for the task retry" in peer.edit("backoff.txt", "2", "3")
        project.kslate("tell", child.name, "Cap the delay.")
        assert "Cap the delay." in child.next_call()
    assert f"{agent.name} holds backoff.txt for the task retry" in peer.edit("backoff.txt", "2", "3")
    assert project.authors("files", "content") == {child.name}
    assert agent.times_told("Cap the delay.") == 0

    with agent.subagent() as sibling:
        assert sibling.name not in (child.name, agent.name)
        sibling.tool("kslate_take", id="scale")
        assert project.task("scale")["holder"] == sibling.name
        assert "Finished scale" in sibling.tool("kslate_finish", result="Done.")
    assert project.task("retry")["holder"] == agent.name


def test_a_subagent_of_gemini_cli_is_guarded_under_its_parents_name(project):
    agent, peer = project.agent(GeminiCli), project.peer()
    project.add_task("retry", "Retry more often")
    agent.prompt()
    agent.tool("kslate_take", id="retry")
    peer.edit("server.txt", "2", "4")

    with agent.subagent() as child:
        child.write("backoff.txt", "factor = 2\n")
        assert f"{peer.name} holds server.txt" in child.write("server.txt", "workers = 8\n")
    assert f"{agent.name} holds backoff.txt for the task retry" in peer.edit("backoff.txt", "2", "3")
    assert project.text("server.txt") == "workers = 4\n"
