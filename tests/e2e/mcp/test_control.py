"""The tools for ordered work, for queries and for operators."""

import pytest
from control_support import STEPS, stop, task
from harness import column, pick
from mcp_client import HttpAgent, StdioAgent


@pytest.fixture
def steps(serve):
    return serve(policy=STEPS).client().records("steps")


@pytest.fixture
def new_process(cleanup):
    return lambda client: cleanup.enter_context(StdioAgent(env=client.settings))


@pytest.fixture(params=["http", "stdio"])
def agent(request, steps, new_process):
    return HttpAgent(steps.client) if request.param == "http" else new_process(steps.client)


def test_a_model_works_through_a_queue(agent, steps):
    first, second = agent.on(steps["a"]), agent.on(steps["b"])
    first("put", field="rank", value_json="1").ok()
    second("put", field="after", value_json='["a"]').ok()
    first("put", field="after", value_json='["b"]').refused("CYCLE")
    blocked = second("claim", field="work")
    assert column(blocked.refused("BLOCKED")["blocked_by"], "record") == ["steps/a"]
    assert "kslate_claim_next" in blocked.advice
    assert agent.call("count", cls="steps").ok()["states"] == {"work": {"blocked": 1, "free": 1}}
    [listed] = agent.listed(cls="steps", where={"rank": {"lt": 2}}, order="-rank", fields="rank")
    assert list(listed["fields"]) == ["rank"]

    snapshot = agent.call("claim_next", cls="steps", field="work", read=True).ok()["snapshot"]
    assert snapshot["fields"]["rank"]["value"] == 1
    assert first("release", field="work", done=True, seen=[snapshot["seen"]]).ok()["done"]
    agent.call("claim_next", cls="steps", field="work").ok()
    assert second("release", field="work", error="no boards").ok()["available_at"]
    second("retry", field="work", evidence="they came").ok()
    second("claim", field="work").ok()
    assert second("release", field="work", postpone_seconds=60).ok()["attempts"] == 0
    assert pick(task(steps["b"]), "state", "error") == ("delayed", "no boards")


def test_a_model_acts_as_the_operator(agent, steps):
    it, worker = agent.on(steps["a"]), steps["a"].by("worker/0")
    steps["a"].put("title", "good").ok()
    worker.put("title", "bad").ok()
    worker.claim().ok()
    assert it("force_release", field="work", evidence="it hangs").ok()["took_over_from"] == "apikey:worker/0"
    it("cancel", field="work", evidence="unwanted").ok()
    it("cancel", field="work", evidence="unwanted").refused("ILLEGAL_TRANSITION")
    agent.call("stop", identity="apikey:worker/0", evidence="it loops").ok()
    HttpAgent(worker.client).on(worker)("read").refused("STOPPED")
    agent.call("unstop", identity="apikey:worker/0", evidence="mended").ok()
    assert column(agent.call("author_impact", author="apikey:worker/0").ok()["writes"], "field") == ["work", "title"]
    [step] = agent.call("revert_plan", author="apikey:worker/0").ok()["steps"]
    assert step["write"]["value"] == "good"
    it("delete", evidence="she asked for it").ok()
    worker.get().refused("NOT_FOUND")


def test_a_process_that_shuts_down_uses_no_attempt(steps, new_process):
    agent = new_process(steps.client)
    agent.on(steps["a"])("claim", field="work").ok()
    assert agent.finish() == ""
    assert pick(task(steps["a"]), "state", "attempts") == ("free", 0)


def test_a_stop_of_one_process_covers_all_its_calls_and_spares_the_next(steps, new_process):
    stopped, spared = (new_process(steps.by("worker/0").client).on(steps["a"]) for _ in range(2))
    stopped("claim", field="work").ok()
    stop(steps.client, "apikey:worker/0", instance=task(steps["a"])["instance"]).ok()
    stopped("read").refused("STOPPED")
    stopped("put", field="title", value="late", scope="another").refused("STOPPED")
    assert spared("claim", field="work").ok()["attempts"] == 1
