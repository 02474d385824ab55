"""What the tools make of their arguments and say in their results, over HTTP and stdio alike."""

import json

import pytest
from harness import cite, column, fence, on, pick, while_waiting
from mcp_client import META, HttpAgent, Result, StdioAgent, request

PLACEHOLDERS = [0, "", [], {}, None, False]


@pytest.fixture(params=["http", "stdio"])
def new_agent(request, cleanup):
    if request.param == "http":
        return HttpAgent
    return lambda client: cleanup.enter_context(StdioAgent(env=client.settings))


@pytest.fixture
def agent(new_agent, gateway):
    return new_agent(gateway.client())


@pytest.fixture
def it(agent, job):
    return agent.on(job)


def padded(agent, placeholder):
    """Calls tools as a client does that fills in every argument which the model left out."""
    tools = agent.ask(request("tools/list", _meta=META))["result"]["tools"]
    taken = {tool["name"]: tool["inputSchema"]["properties"] for tool in tools}

    def call(tool, **given):
        names = ["cls" if name == "class" else name for name in taken[f"kslate_{tool}"]]
        return agent.call(tool, **dict.fromkeys(names, placeholder) | given)

    return call


def test_the_first_item_is_the_http_answer(agent, gateway, job, new_job, it):
    job.plan("one", 0).ok()
    job.append("steps", "a", based_on=[on("plan", 1)]).ok()
    job.append("steps", "b").ok()
    job.checkpoint({"goal": "g"}).ok()
    job.plan("two", 1).ok()
    # The gateway is shared, and the class's first records are another test's.
    others = [new_job(), new_job()]
    for other in others:
        other.plan("other", 0).ok()
    own = {"id": {"in": [record.name.partition("/")[2] for record in (job, *others)]}}
    client = gateway.client()
    for result, reply in [
        (agent.call("classes"), client.get("/v1/classes")),
        (agent.call("classes", cls="jobs"), client.get("/v1/classes/jobs")),
        (agent.call("list", cls="jobs", where=own, limit=2), client.records("jobs").list(own, limit=2)),
        (it("read"), job.get()),
        (it("read", fields="plan,x", at=1), job.get(fields="plan,x", at=1)),
        (it("read", field="steps", after=1), job.field("steps", after=1)),
        (it("wait", after=1), job.get()),
        (it("resume"), job.resume()),
        (it("history", field="plan", limit=1), job.get("/history", field="plan", limit=1)),
        (it("blame", field="plan"), job.blame("plan")),
        (it("impact", field="plan", version=1), job.impact("plan", 1)),
    ]:
        assert result.as_over_http() == reply.ok()
    late = it("put", field="plan", value="late", expected_version=1, evidence="an alert")
    assert late.refused("STALE") == job.plan("late", 1).body


@pytest.mark.parametrize("text", ["42", "0", "true", "null", '{"a": 1}', "[]", '"quoted"', "é\n😀"])
def test_value_stays_text(gateway, job, text):
    HttpAgent(gateway.client()).on(job)("put", field="memo", value=text).ok()
    assert job.value("memo") == text


def test_value_json_carries_any_json(job, it):
    for value in [*PLACEHOLDERS, 2**63 - 1, 0.5, "text", {"a": [None]}]:
        it("put", field="memo", value="", value_json=json.dumps(value)).ok()
        assert json.dumps(job.value("memo")) == json.dumps(value)
    it("put", field="memo", value_json={"sent": "as an object"}).ok()
    assert job.value("memo") == {"sent": "as an object"}


def test_bad_arguments_are_results_that_name_the_fault(agent, job, it):
    for result, named in [
        (it("put", field="memo"), "value_json"),
        (it("put", field="memo", value=""), "value_json"),
        (it("put", field="memo", value="a", value_json="1"), "value_json"),
        (it("put", field="memo", value_json="not json"), "value_json"),
        (it("put", value="a"), "field"),
        (it("put", field="memo", value="a", expected=1), "expected"),
        (it("put", field="x", value="a", expected_version="one"), "expected_version"),
        (it("put", field="memo", value="a", based_on="plan@1"), "based_on"),
        (it("put", field="memo", value="a", based_on=[7]), "premise"),
        (it("put", field="memo", value="a", based_on=[{"field": "plan"}]), "version"),
        (it("put", field="memo", value="a", scope=7), "scope"),
        (it("release", field="work", lease_seconds=60), "lease_seconds"),
        (it("read", field="plan", at=1), "at"),
        (agent.call("read", record="jobs"), "CLASS/ID"),
        (agent.call("read", record=7), "CLASS/ID"),
        (Result(agent.ask(request("tools/call", name="kslate_read", arguments=[1]))["result"]), "object"),
    ]:
        assert named in result.refused("MALFORMED")["message"]
    assert job.get().status == 404


def test_an_id_may_hold_what_a_url_cannot(new_agent, tickets):
    agent = new_agent(tickets.client)
    for record_id in ["..", "a b?c#d%2F", "é"]:
        agent.call("put", record=f"{tickets.name}/{record_id}", field="note", value="n").ok()
    assert tickets.ids() == ["..", "a b?c#d%2F", "é"]


@pytest.mark.parametrize("placeholder", PLACEHOLDERS, ids=repr)
def test_every_tool_takes_a_placeholder_for_omitted(new_agent, tickets, ticket, placeholder):
    call, at = padded(new_agent(tickets.client), placeholder), {"record": ticket.name}
    assert tickets.name in call("classes").ok()["classes"]
    call("put", **at, field="note", value="n").ok()
    call("put", **at, field="plan", value="p", expected_version=0).ok()
    assert [call("append", **at, field="steps", value="same").ok()["version"] for _ in range(2)] == [1, 2]
    assert call("claim_next", cls=tickets.name, field="work").ok()["op"] == "claim"
    call("claim", **at, field="work").refused("HELD")
    assert pick(call("claim", **at, field="chore").ok(), "op", "owner") == ("claim", "apikey:lead")
    assert pick(call("release", **at, field="work").ok(), "op", "done") == ("release", False)
    call("checkpoint", **at, document='{"goal": "g"}').ok()
    record = ticket.get().ok()
    assert call("read", **at).as_over_http() == call("wait", **at).as_over_http() == record
    assert call("resume", **at).ok()["saved_record_version"] == record["record_version"]
    assert column(call("list", cls=tickets.name).ok()["records"], "record") == [ticket.name]
    assert call("history", **at).ok()["rows"] == ticket.history()
    assert len(call("blame", **at, field="plan").ok()["rows"]) == 1
    assert call("impact", **at, field="plan").ok()["version"] == 1


def test_no_lease_length_releases_a_claim(new_agent, ticket):
    it = new_agent(ticket.client).on(ticket)
    it("claim", field="work").ok()
    for zero in [0, 0.0, "0", "null"]:
        assert it("claim", field="work", renew=True, lease_seconds=zero).ok()["op"] == "renew"


def test_no_empty_list_switches_inference_off(job, it):
    job.plan("one", 0).ok()
    it("read", field="plan", scope="turn").ok()
    job.plan("two", 1).ok()
    blank = {"field": "", "version": 0, "record": "", "kind": ""}
    for empty in [*PLACEHOLDERS, "[]", "null", [{}], [""], [None], [blank], json.dumps([blank])]:
        it("append", field="steps", value="s", based_on=empty, scope="turn").refused("STALE_PREMISE")


def test_version_zero_keeps_its_meaning(job, it):
    for missing in ["", None, False]:
        it("put", field="x", value="a", expected_version=missing).refused("MALFORMED")
    it("put", field="x", value="a", expected_version=0).ok()
    for zero in [0, "0"]:
        it("put", field="x", value="b", expected_version=zero).refused("STALE")
        premise = {"field": "x", "version": zero, "record": "", "kind": ""}
        it("put", field="memo", value="m", based_on=[premise]).refused("STALE_PREMISE")


def test_json_may_come_as_text(new_agent, tickets, ticket):
    agent = new_agent(tickets.client)
    it = agent.on(ticket)
    it("put", field="plan", value="p", expected_version="0", invocation='{"model": "m"}').ok()
    assert ticket.field("plan").ok()["invocation"] == {"model": "m"}
    premise = on("plan", 1)
    for form in [json.dumps([premise]), [json.dumps(premise)], premise, [on("plan", "1")]]:
        assert it("append", field="steps", value="s", based_on=form).ok()["based_on"] == [premise]
    tickets["b"].put("team", "db").ok()
    for where in [{"team": None}, '{"team": null}']:
        assert column(agent.call("list", cls=tickets.name, where=where).ok()["records"], "record") == [ticket.name]
    taken = agent.call("claim_next", cls=tickets.name, field="work", where='{"team": "db"}', lease_seconds="60").ok()
    assert taken["record"] == tickets["b"].name
    assert agent.on(tickets["b"])("release", field="work", done="false").ok()["done"] is False
    for document in [{"goal": 1}, '{"goal": 1}']:
        it("checkpoint", document=document).ok()
        assert ticket.resume().ok()["document"] == {"goal": 1}


def test_a_key_makes_a_retry_safe(job, it):
    first, second = (it("append", field="steps", value="s", idempotency_key=job.name).ok() for _ in range(2))
    assert second == first | {"replayed": True}
    it("append", field="steps", value="another", idempotency_key=job.name).refused("KEY_REUSED")


def test_the_scope_comes_from_the_argument_or_else_the_header(gateway, job):
    it = HttpAgent(gateway.client().with_header("X-Kslate-Scope", "header")).on(job)
    job.plan("one", 0).ok()
    it("read", field="plan").ok()
    job.plan("two", 1).ok()
    it("read", field="plan", scope="argument").ok()
    for unnamed in [{}, {"scope": ""}]:
        it("append", field="steps", value="s", **unnamed).refused("STALE_PREMISE")
    [premise] = it("append", field="steps", value="s", scope="argument").ok()["based_on"]
    assert premise == on("plan", 2, inferred=True)
    job.scoped("header").append("steps", "s").refused("STALE_PREMISE")


def test_a_key_in_the_header_is_ignored(gateway, job):
    """A host sends its configured headers with every call."""
    it = HttpAgent(gateway.client().with_header("Idempotency-Key", job.name)).on(job)
    assert [it("append", field="steps", value="s").ok()["version"] for _ in range(2)] == [1, 2]


def test_a_refusal_says_what_changed_and_what_to_do(new_agent, job, it):
    job.plan("one", 0).ok()
    job.by("both").plan("two", 1).ok()
    job.by("worker/0").claim().ok()
    worker = new_agent(job.by("worker/1").client).on(job)
    stale = it("put", field="plan", value="p", expected_version=1, evidence="e")
    moved = it("put", field="memo", value="m", based_on=[on("plan", 1)])
    for result, code, phrases in [
        (stale, "STALE", ["version 2", "kslate_read", "expected_version"]),
        (moved, "STALE_PREMISE", ["plan was at version 1", "now at 2", "apikey:both", "kslate_read"]),
        (it("put", field="plan", value="p", expected_version=2), "EVIDENCE_REQUIRED", ["again with evidence"]),
        (it("put", field="status", value="resolved", expected_version=1), "STALE", ["kslate_read"]),
        (it("resume"), "NOT_FOUND", ["kslate_list"]),
        (worker("claim", field="work"), "HELD", ["apikey:worker/0", "kslate_claim_next"]),
        (worker("release", field="chore"), "NOT_HOLDER", ["Stop work"]),
        (worker("put", field="result", value="r"), "PREMISE_REQUIRED", ["kslate_claim"]),
        (worker("put", field="x", value="v", expected_version=0), "SCOPE_DENIED", ["do not retry"]),
    ]:
        result.refused(code)
        assert [phrase for phrase in phrases if phrase not in result.advice] == [], result.advice
        assert "structuredContent" not in result.result
    assert stale.body["value"] == "two"


def test_a_broken_fence_tells_the_agent_to_stop(job):
    it = HttpAgent(job.by("worker/0").client).on(job)
    version = it("claim", field="work").ok()["version"]
    it("release", field="work").ok()
    late = it("put", field="result", value="r", based_on=[fence("work", version)])
    late.refused("STALE_PREMISE")
    assert "Stop work" in late.advice


def test_waiting_for_work_and_for_a_change(new_agent, tickets, ticket):
    agent, wanted = new_agent(tickets.client), {"cls": tickets.name, "field": "work"}
    nothing = agent.call("claim_next", **wanted)
    assert nothing.ok() == {} and "no work" in nothing.advice
    taken = while_waiting(lambda: agent.call("claim_next", **wanted, wait_seconds=10), lambda: ticket.put("team", "db"))
    seen = taken.ok()["record_version"]
    changed = while_waiting(lambda: agent.on(ticket)("wait", after=seen), lambda: ticket.put("team", "net"))
    assert changed.ok()["fields"]["team"]["value"] == "net"


@pytest.mark.parametrize("placeholder", PLACEHOLDERS, ids=repr)
def test_an_agent_asks_is_granted_and_spends(new_agent, change, placeholder):
    client = change.by("both").client
    call, at = padded(new_agent(client), placeholder), {"record": change.name}
    permit, terms = {**at, "field": "permit", "value": "deploy"}, {"to": "apikey:both", "expires_seconds": 60}
    assert [call("request", **permit).ok()["request"] for _ in range(2)] == [1, 2]
    assert call("requests", cls="changes").ok() == client.get("/v1/requests/changes").ok()
    call("decline", **at, request=2).ok()
    call("grant", **permit, **terms, expected_version=0, answers=1).ok()
    assert [call("answer", **at, request=seq).ok()["state"] for seq in (1, 2)] == ["accepted", "declined"]
    assert call("spend", **permit).ok()["state"] == "spent"
    call("grant", **permit, **terms, expected_version=2).ok()
    assert call("revoke", **at, field="permit", expected_version=3).ok()["state"] == "revoked"
    assert call("view", **at).as_over_http() == change.view().ok()


def test_citations_and_a_basis_may_come_as_text(new_agent, change, paper):
    it, source = new_agent(change.client).on(change), cite(paper.put("note", 1).ok())
    for form in [[source], json.dumps([source]), [json.dumps(source)], source, [source | {"store": ""}]]:
        it("put", field="note", value="n", cites=form).ok()
        assert change.field("note").ok()["cites"] == [source]
        it("put", field="verdict", value="v", basis=json.dumps(it("view").ok()["basis"])).ok()
    it("put", field="verdict", value="v", basis=[{"record": "", "digest": ""}]).refused("PREMISE_REQUIRED")


def test_the_owners_refusals_say_what_to_do(new_agent, change):
    it = new_agent(change.by("both").client).on(change)
    old = cite(change.grant("deploy", to="apikey:both").ok())
    spend = {"field": "permit", "value": "deploy"}
    receipt = it("spend", **spend, idempotency_key="k").ok()
    assert it("spend", **spend, idempotency_key="k").ok() == receipt | {"replayed": True}
    seq = it("request", field="note", value="n").ok()["request"]
    answer = while_waiting(lambda: it("answer", request=seq, wait_seconds=60), lambda: change.decline(seq).ok())
    assert answer.ok()["state"] == "declined"
    for result, code, phrase in [
        (it("spend", **spend), "ALREADY_SPENT", "Do not do the action"),
        (it("spend", field="merge", value_json="{}"), "AUTHORITY_INVALID", "Do not do the action"),
        (it("decline", request=seq), "ALREADY_ANSWERED", "kslate_answer"),
        (it("put", field="note", value="n", basis=[old]), "STALE_BASIS", "kslate_view"),
        (it("put", field="verdict", value="v"), "PREMISE_REQUIRED", "kslate_view"),
        (it("put", field="note", value="n", cites=[old | {"record": "papers/none"}]), "BAD_CITATION", "kslate_read"),
        (it("put", field="status", value="merged", expected_version=0), "ILLEGAL_TRANSITION", "allowed"),
        (it("grant", **spend, to="apikey:both", expires_seconds=60, expected_version=1), "STALE", "kslate_read"),
    ]:
        result.refused(code)
        assert phrase in result.advice
