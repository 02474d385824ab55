"""`init --template tasks` and `mcp --local`: the agents of one machine, and the gateway that they share."""

import json
import os
import re
import signal
import subprocess
import tomllib
from functools import partial
from pathlib import Path

import pytest
from harness import KSLATE, ROOT, TIMEOUT, Gateway, blocks, environment, eventually, failure, kslate, output, pick, race
from mcp_client import Folder, StdioAgent

PAGE = ROOT / "docs/reference/mcp.md"


@pytest.fixture
def folder(tmp_path, cleanup):
    return Folder(tmp_path / "my team's tasks", cleanup)


def children(agent):
    tasks = Path(f"/proc/{agent.process.pid}/task").iterdir()
    return [int(pid) for task in tasks for pid in (task / "children").read_text().split()]


def test_five_agents_share_one_gateway_and_drain_a_list(folder):
    agents = [folder.agent() for _ in range(5)]
    names = [f"tasks/t{number:02}" for number in range(20)]

    def add(agent, share):
        for name in share:
            agent.call("put", record=name, field="title", value=f"do {name}", expected_version=0).ok()

    def work(agent):
        finished = []
        while name := agent.call("claim_next", cls="tasks", field="work").ok().get("record"):
            title = agent.call("read", record=name).ok()["fields"]["title"]["value"]
            agent.call("append", record=name, field="notes", value="started").ok()
            agent.call("put", record=name, field="result", value=f"did: {title}").ok()
            agent.call("release", record=name, field="work", done=True).ok()
            finished.append(name)
        return finished

    race([partial(add, agent, names[index::5]) for index, agent in enumerate(agents)])
    assert sum(len(children(agent)) for agent in agents) == 1
    assert sorted(name for share in race([partial(work, agent) for agent in agents]) for name in share) == names
    done = agents[0].listed(cls="tasks", task="work", state="done")
    assert {it["record"]: it["fields"]["result"]["value"] for it in done} == {name: f"did: do {name}" for name in names}
    assert [agent.finish() for agent in agents] == [""] * 5
    eventually(lambda: "stopped" in folder.events())
    assert "20 chains, 100 rows" in output(kslate("verify", "--store", folder.store))


def test_the_gateway_outlives_its_starter_and_stops_after_the_last_agent(folder):
    starter = folder.agent(start_new_session=True)
    starter.call("put", record="tasks/a", field="title", value="t", expected_version=0).ok()
    [gateway] = children(starter)
    last = folder.agent()
    last.call("claim", record="tasks/a", field="work").ok()
    # As a host or a terminal does.
    os.killpg(starter.process.pid, signal.SIGKILL)
    starter.process.wait()
    # This gives the gateway the time to stop, if it wrongly would.
    last.call("wait", record="tasks/a", after=2, wait_seconds=1).ok()
    assert (children(last), os.getsid(gateway)) == ([], gateway)
    last.finish()
    eventually(lambda: "stopped" in folder.events())
    assert not folder.serving()
    assert folder.agent().call("read", record="tasks/a", field="work").ok()["owner"] is None


def test_an_agent_that_comes_while_the_gateway_stops_gets_a_new_one(folder):
    for number in range(1, 4):
        agent = folder.agent()
        assert agent.call("append", record="tasks/a", field="notes", value="was here").ok()["version"] == number
        agent.finish()
        eventually(lambda: "draining" in folder.events())


def test_a_gateway_that_died_is_started_again_and_claims_carry_on(folder):
    agent = folder.agent()
    agent.call("claim", record="tasks/a", field="work").ok()
    [gateway] = children(agent)
    os.kill(gateway, signal.SIGKILL)
    agent.call("put", record="tasks/a", field="result", value="r").ok()


def test_a_gateway_started_by_hand_is_joined_and_left_running(folder, tmp_path, cleanup):
    files = {name: (folder.path / f"{name}.yaml").read_text() for name in ("policy", "keys")}
    own = Gateway(tmp_path, folder.store, **files)
    cleanup.callback(own.kill)
    own.start()
    agent = folder.agent()
    agent.call("append", record="tasks/a", field="notes", value="n").ok()
    agent.finish()
    assert own.metric("kslate_requests_total", operation="append", outcome="OK") == 1
    assert (folder.store / "gateway.url").read_text() == f"{own.url}\n"
    assert own.ready() and not (folder.store / "gateway.log").exists()


def test_the_token_in_the_environment_wins(folder):
    token = re.search(r"name: operator, token: (\w+)", (folder.path / "keys.yaml").read_text())[1]
    operator = folder.agent(env={"KSLATE_APIKEY": token})
    refusal = operator.call("claim", record="tasks/a", field="work").refused("SCOPE_DENIED")
    assert "apikey:operator" in refusal["message"]


def test_a_token_from_elsewhere_in_the_environment_is_named(folder):
    result = kslate("mcp", "--local", folder.path, env={"KSLATE_APIKEY": "of.another.folder"})
    assert "KSLATE_APIKEY" in failure(result) and str(folder.path / "keys.yaml") in result.stderr
    assert (result.stdout, "of.another.folder" in result.stderr) == ("", False)


def test_a_task_that_nobody_can_finish_is_parked_until_it_is_changed(folder):
    agent, wanted = folder.agent(), {"cls": "tasks", "field": "work"}
    it = partial(agent.call, record="tasks/a")
    it("put", field="title", value="square the circle", expected_version=0).ok()
    for attempt in range(1, 11):
        assert agent.call("claim_next", **wanted).ok()["attempts"] == attempt
        it("release", field="work").ok()
    assert agent.call("claim_next", **wanted).ok() == {}
    assert it("read", field="work").ok()["state"] == "parked"
    it("put", field="details", value="roughly will do", expected_version=0).ok()
    assert agent.call("claim_next", **wanted).ok()["attempts"] == 1


def test_changing_a_task_stops_a_result_that_rests_on_the_old_text(folder):
    author, worker = (partial(folder.agent().call, record="tasks/a") for _ in range(2))
    author("put", field="title", value="fix the login", expected_version=0).ok()
    worker("claim", field="work").ok()
    worker("read").ok()
    author("append", field="notes", value="see the logs").ok()
    worker("put", field="result", value="half done").ok()
    author("put", field="details", value="on mobile too", expected_version=0).ok()
    [moved] = worker("put", field="result", value="done").refused("STALE_PREMISE")["moved"]
    assert pick(moved, "field", "current_version") == ("details", 1)


def test_a_broken_policy_gives_its_located_error(folder):
    policy = folder.path / "policy.yaml"
    text = policy.read_text()
    policy.write_text(text.replace("lease: 1m", "laese: 1m"))
    line = text.partition("lease: 1m")[0].count("\n") + 1
    result = kslate("mcp", "--local", folder.path)
    assert f"{policy}:{line}: unknown key 'laese'" in failure(result)
    assert result.stdout == ""


def test_a_folder_that_was_not_set_up_says_how(tmp_path):
    assert "kslate init --template tasks" in failure(kslate("mcp", "--local", cwd=tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.postgres
def test_while_agents_needs_an_embedded_store(new_gateway):
    assert "embedded" in failure(kslate(*new_gateway("--while-agents").arguments), 2)


def test_the_quick_start_in_the_docs(tmp_path):
    section = PAGE.read_text().partition("## Quick start")[2].partition("\n## ")[0]
    env = environment({"PATH": f"{KSLATE.parent}:{os.environ['PATH']}"})
    project = tmp_path / "project"
    project.mkdir()

    def run(script):
        options = {"cwd": project, "env": env, "capture_output": True, "text": True, "timeout": TIMEOUT}
        return output(subprocess.run(["bash", "-euo", "pipefail", "-c", script], **options))

    def steady(text):
        return re.sub(r"\d\d:\d\d:\d\d|sha256:\w+|[0-9a-f]{16,}", "…", text)

    [set_up], [session] = blocks(section, "sh"), blocks(section, "console")
    run(set_up)
    assert json.loads((project / ".mcp.json").read_text())["mcpServers"]["kslate"]["command"] == str(KSLATE)
    steps = re.findall(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
    assert len(steps) >= 2
    for command, shown in steps:
        assert steady(run(command)) == steady(shown)


def test_the_host_snippets_in_the_docs_start_an_agent(folder, cleanup):
    text = PAGE.read_text().partition("## Hosts")[2].partition("\n## ")[0]
    configs = [*map(json.loads, blocks(text, "json")), *map(tomllib.loads, blocks(text, "toml"))]
    servers = [servers["kslate"] for config in configs for servers in config.values() if "kslate" in servers]
    commands = [[server["command"], *server["args"]] for server in servers if "command" in server]
    assert len(commands) == 3
    paths = {"/path/to/kslate": KSLATE, "/path/to/team": folder.path}
    for command in commands:
        agent = cleanup.enter_context(StdioAgent(command=[paths.get(word, word) for word in command]))
        assert agent.call("classes").ok() == {"classes": ["tasks"]}


def test_a_keys_file_with_no_token_says_so(folder):
    (folder.path / "keys.yaml").write_text("")
    assert "keys.yaml has no token" in failure(kslate("mcp", "--local", folder.path))
