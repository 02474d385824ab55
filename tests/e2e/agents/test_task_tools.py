"""The task tools of `kslate mcp`."""

import json
from functools import partial

from coding_agents import call_tool, task_call
from harness import eventually, race
from mcp_client import TOOLS, request

TASK_TOOLS = [f"kslate_{name}" for name in ("plan", "take", "finish", "give_up", "note", "tasks", "tell")]


def size_of(message):
    return len(json.dumps(message, separators=(",", ":")))


def tools_of(server):
    return [tool["name"] for tool in server.ask(request("tools/list"))["result"]["tools"]]


def test_the_task_tools_are_the_default_and_are_small(project):
    server = project.mcp()
    assert tools_of(server) == TASK_TOOLS
    assert size_of(server.ask(request("tools/list"))) < 6000


def test_the_general_tools_stay(project):
    project.add("parser")
    general = project.mcp("--host", "codex", "--all-tools")
    assert sorted(tools_of(general)) == sorted(TOOLS)
    general.call("claim", record="tasks/parser", field="work").ok()
    assert project.tasks()["parser"]["holder"].startswith("codex-")
    project.ok("init", "--template", "tasks", "released")
    assert sorted(tools_of(project.mcp("--local", "released"))) == sorted(TOOLS)


def test_twelve_dependent_tasks_take_two_calls_each(project):
    server, sizes = project.mcp("--host", "claude"), []

    def call(tool, **arguments):
        question = task_call(tool, arguments)
        answer = server.ask(question)
        sizes.append(size_of(question) + size_of(answer))
        assert not answer["result"]["isError"], answer
        return answer["result"]["content"][0]["text"]

    needs = {f"t{number}": [f"t{need}" for need in (number - 1, number - 3) if need >= 0] for number in range(12)}
    details = "Add the endpoint, its validation and its tests, and describe it in the reference."
    call("plan", tasks=[{"id": n, "title": f"Build {n}", "details": details, "needs": needs[n]} for n in needs][::-1])
    for name in needs:
        taken = call("take")
        assert taken.startswith(f"Task {name}:")
        assert all(f"Built {need} in src/{need}.py" in taken for need in needs[name])
        call("finish", result=f"Built {name} in src/{name}.py, with tests")
    assert set(project.states().values()) == {"done"}
    assert len(sizes) < 30 and sum(sizes) < 30_000


def test_a_successor_gets_the_notes_and_the_checkpoint(project):
    first, second = project.session(), project.session("gemini")
    plan = [{"title": "Write the docs", "priority": 3}, {"title": "Fix the parser!", "priority": 1}]
    assert "write-the-docs, fix-the-parser" in first.call("plan", tasks=plan).ok()
    assert first.call("take").ok().startswith("Task fix-the-parser")
    assert "You hold this already" in first.call("take").ok()
    assert "you hold the task fix-the-parser" in first.call("take", id="write-the-docs").refused()
    assert first.name in second.call("take", id="fix-the-parser").refused()
    first.call("note", text="Dates are odd").ok()
    for text in ("Lexer begun", "Lexer done"):
        first.call("note", text=text, checkpoint=True).ok()
    first.call("give_up", reason="Out of time").ok()
    taken = second.call("take").ok()
    assert all(part in taken for part in ("Dates are odd", "Lexer done", "Out of time", first.name))
    assert "Lexer begun" not in taken


def test_finished_work_is_not_reopened(project):
    session = project.session()
    task = {"id": "parser", "title": "Fix the parser"}
    session.call("plan", tasks=[task]).ok()
    session.call("take").ok()
    session.call("finish", result="Fixed").ok()
    assert "there already" in session.call("plan", tasks=[task]).ok()
    assert "another id" in session.call("plan", tasks=[{**task, "details": "More"}]).refused()
    assert "done" in session.call("take", id="parser").refused()
    session.call("finish", result="Again").refused()
    session.call("note", id="parser", text="An afterthought").ok()
    assert "No task is ready" in session.call("take").ok()
    for command in (["edit", "parser", "--title", "Other"], ["edit", "parser", "--needs", ""], ["release", "parser"]):
        project.run("task", *command)
        assert project.states() == {"parser": "done"}, command
    assert project.tasks()["parser"]["result"] == "Fixed"


def test_a_task_that_keeps_failing_waits_for_a_person(project):
    project.add("flaky")
    server = project.mcp()
    for attempt in range(3):
        call_tool(server, "take", id="flaky", wait_seconds=10).ok()
        call_tool(server, "give_up", reason=f"Failure {attempt}", failed=True).ok()
    assert "Only a person" in call_tool(server, "take", id="flaky").refused()
    assert "flaky (parked)" in project.ok("status")
    project.ok("task", "retry", "flaky")
    call_tool(server, "take", id="flaky").ok()


def test_a_waiting_agent_gets_the_task_that_becomes_ready(project):
    holder = project.session().start_task("first")
    project.add("second", "--needs", "first")
    waiter = project.mcp("--host", "codex")
    assert "hooks are not running" in call_tool(waiter, "tasks").ok()
    waiter.send(task_call("take", {"wait_seconds": 15}))
    holder.call("finish", result="The first result").ok()
    assert "The first result" in waiter.receive()["result"]["content"][0]["text"]
    waiter.finish()
    eventually(lambda: project.states()["second"] == "ready")


def test_racing_agents_get_different_tasks(project):
    servers = [project.mcp() for _ in range(6)]
    plan = [{"title": f"t{number}"} for number in range(4)]
    for answer in race([partial(call_tool, server, "plan", tasks=plan) for server in servers]):
        answer.ok()
    taken = [answer.ok().split(":")[0] for answer in race([partial(call_tool, server, "take") for server in servers])]
    assert sorted(text for text in taken if text.startswith("Task t")) == [f"Task t{number}" for number in range(4)]


def test_bad_arguments_are_explained_and_change_nothing(project):
    server, good = project.mcp(), {"id": "good", "title": "Good"}
    circle = [{"id": "a", "title": "A", "needs": ["b"]}, {"id": "b", "title": "B", "needs": ["a"]}]
    for tool, arguments, cause in [
        ("plan", {}, "tasks"),
        ("plan", {"tasks": "[]"}, "array"),
        ("plan", {"tasks": [good, {"title": " "}]}, "needs a title"),
        ("plan", {"tasks": [good, {"title": "A", "depends_on": []}]}, "there are: id, title"),
        ("plan", {"tasks": [good, {"title": "A", "priority": "high"}]}, "priority"),
        ("plan", {"tasks": [good, {"title": "A", "needs": ["typo"]}]}, "typo"),
        ("plan", {"tasks": [good, {"title": "A", "id": "a/b"}]}, "a/b"),
        ("plan", {"tasks": [good, good]}, "two tasks"),
        ("plan", {"tasks": [good, *circle]}, "a, b, a"),
        ("take", {"id": "typo"}, "no task 'typo'"),
        ("take", {"wait_seconds": -1}, "wait_seconds"),
        ("finish", {"result": "Done"}, "hold no task"),
        ("note", {"text": "Hello"}, "name one"),
        ("note", {"text": "Hello", "id": "typo"}, "no task 'typo'"),
        ("tell", {"to": "all", "text": "Hello"}, "no agent"),
    ]:
        assert cause in call_tool(server, tool, **arguments).refused()
    assert project.states() == {}


def test_the_tools_start_to_work_once_the_clone_is_set_up(repository):
    server = repository.mcp("--host", "claude")
    assert "kslate setup" in call_tool(server, "tasks").refused()
    repository.ok("setup")
    call_tool(server, "tasks").ok()
