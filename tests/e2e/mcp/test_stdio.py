"""`kslate mcp`: what a process adds to its agent's calls, and how it reads its input."""

import json
import signal
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import pytest
from harness import KSLATE, column, eventually, failure, fence, freeze, kslate, on, output, pick, sleep_past
from mcp_client import META, Result, StdioAgent, notification, request, tool_call


@pytest.fixture
def new_agent(cleanup):
    return lambda client: cleanup.enter_context(StdioAgent(env=client.settings))


@pytest.fixture
def agent(new_agent, gateway):
    return new_agent(gateway.client())


@pytest.fixture
def workers(new_agent, gateway):
    """Two processes with one credential."""
    return [new_agent(gateway.client("worker/0")) for _ in range(2)]


@pytest.fixture
def behind_mock(cleanup):
    """Makes an agent whose gateway refuses everything, and the list of what that gateway is sent."""

    def make(status, error, seconds=0):
        sent = []

        class Refusing(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
                sent.append(dict(parse_qsl(urlsplit(self.path).query)) | body | dict(self.headers))
                time.sleep(seconds if len(sent) == 1 else 0)
                refusal = json.dumps({"error": error, "message": "no"}).encode()
                self.wfile.write(b"HTTP/1.1 %d No\r\nContent-Length: %d\r\n\r\n%s" % (status, len(refusal), refusal))

            do_POST = do_GET

        server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Refusing))
        Thread(target=server.serve_forever, args=[0.01]).start()
        cleanup.callback(server.shutdown)
        settings = {"KSLATE_SERVER": f"http://127.0.0.1:{server.server_port}", "KSLATE_APIKEY": "unused"}
        return cleanup.enter_context(StdioAgent(env=settings)), sent

    return make


def task(record):
    return record.field("work").ok()


def test_both_eras_work_on_one_connection(agent):
    assert agent.ask(request("server/discover", _meta=META))["result"]["resultType"] == "complete"
    assert agent.ask(request("initialize", protocolVersion="2025-06-18"))["result"]["protocolVersion"] == "2025-06-18"
    agent.send(notification("notifications/initialized"))
    assert agent.ask(request("ping"))["result"] == {}
    assert agent.finish() == "" and agent.lines.empty()


@pytest.mark.parametrize("labels", [{}, {"scope": "task"}], ids=["no labels", "same_labels"])
def test_each_process_has_its_own_scope(workers, job, labels):
    first, second = (worker.on(job) for worker in workers)
    job.plan("one", 0).ok()
    first("read", field="plan", **labels).ok()
    job.plan("two", 1).ok()
    second("read", field="plan", **labels).ok()
    first("append", field="steps", value="late", **labels).refused("STALE_PREMISE")
    assert second("append", field="steps", value="s", **labels).ok()["based_on"] == [on("plan", 2, inferred=True)]


def test_same_labels_as_keys_do_not_collide(workers, job):
    note = {"field": "steps", "value": "looked at it", "idempotency_key": job.name}
    assert [worker.on(job)("append", **note).ok()["version"] for worker in workers] == [1, 2]


@pytest.mark.parametrize("label", ["scope", "idempotency_key"])
def test_a_bad_label_is_malformed(agent, job, label):
    agent.on(job)("append", field="steps", value="s", **{label: "two\nlines"}).refused("MALFORMED")


@pytest.mark.parametrize("named", [{}, {"instance": "me"}], ids=["unnamed", "same name"])
def test_each_process_is_its_own_instance(workers, job, named):
    first, second = (worker.on(job) for worker in workers)
    first("claim", field="work", **named).ok()
    second("claim", field="work", **named).refused("HELD")
    second("release", field="work", instance=task(job)["instance"]).refused("HELD")
    assert first("release", field="work", done=True).ok()["done"]


def test_writes_carry_the_fences_of_the_records_claims(workers, new_job):
    job, other = new_job(), new_job()
    holder, rival = (worker.on(job) for worker in workers)
    job.plan("one", 0).ok()
    holder("read", field="plan").ok()
    holder("claim", field="work").ok()
    rival("put", field="result", value="r").refused("PREMISE_REQUIRED")
    premises = holder("put", field="result", value="r").ok()["based_on"]
    assert {it["field"]: (it["version"], it.get("kind")) for it in premises} == {
        "plan": (1, None),
        "work": (1, "fence"),
    }
    assert column(holder("checkpoint", document={"goal": "g"}).ok()["based_on"], "kind") == ["fence"]
    assert workers[0].on(other)("append", field="steps", value="s").ok()["based_on"] == []
    holder("release", field="work").ok()
    assert column(holder("append", field="steps", value="s").ok()["based_on"], "field") == ["plan"]


def test_a_borrowed_fence_does_not_stand_in_for_a_claim(workers, job):
    holder, rival = (worker.on(job) for worker in workers)
    version = holder("claim", field="work").ok()["version"]
    assert rival("put", field="result", value="r", based_on=[fence("work", version)]).outcome != "OK"


def test_an_agent_is_not_refused_for_its_own_claim(workers, job):
    it = workers[0].on(job)
    job.plan("one", 0).ok()
    it("read").ok()
    it("claim", field="work").ok()
    it("put", field="result", value="r").ok()
    it("release", field="work").ok()
    it("append", field="steps", value="s").ok()


def test_a_claim_is_renewed_while_the_process_lives_and_lapses_when_it_is_killed(workers, job):
    claim = workers[0].on(job)("claim", field="work", lease_seconds=2).ok()
    sleep_past(claim["lease_expires_at"])
    job.by("worker/1").claim().refused("HELD")
    assert task(job)["version"] == claim["version"]
    workers[0].process.kill()
    assert eventually(lambda: task(job)["state"] != "held")
    assert workers[1].on(job)("claim", field="work").ok()["op"] == "takeover"


def test_a_process_paused_past_its_lease_has_its_late_writes_refused(workers, job):
    sleeper, successor = (worker.on(job) for worker in workers)
    sleeper("claim", field="work", lease_seconds=1).ok()
    freeze(workers[0].process)
    eventually(lambda: successor("claim", field="work").outcome == "OK")
    workers[0].process.send_signal(signal.SIGCONT)
    eventually(lambda: "renew" in column(job.history(outcome="refused"), "op"))
    for tool, field in [("put", "result"), ("append", "steps")]:
        late = sleeper(tool, field=field, value="late")
        late.refused("STALE_PREMISE")
        assert "Stop work" in late.advice
    assert "claim_lost" in workers[0].finish()
    successor("put", field="result", value="in time").ok()


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGINT], ids=["end of input", "SIGTERM", "SIGINT"])
def test_claims_are_released_at_the_end(new_agent, tickets, ending):
    agent = new_agent(tickets.client)
    tickets["a"].put("team", "db").ok()
    agent.call("claim_next", cls=tickets.name, field="work").ok()
    agent.on(tickets["b"])("claim", field="work", instance="helper").ok()
    assert agent.finish(ending) == ""
    for name in "ab":
        assert pick(tickets[name].history()[0], "op", "outcome") == ("release", "APPLIED")
        assert task(tickets[name])["state"] != "done"


def test_a_waiting_call_holds_up_no_other(agent, job):
    job.put("memo", "before").ok()
    agent.send(waiting := tool_call("wait", record=job.name, after=1))
    assert agent.ask(request("ping"))["result"] == {}
    job.put("memo", "after").ok()
    response = agent.receive()
    assert (response["id"], Result(response["result"]).ok()["record_version"]) == (waiting["id"], 2)


def test_a_call_past_the_most_that_may_wait_is_refused_and_not_queued(agent, job):
    job.put("memo", "before").ok()
    calls = [tool_call("wait", record=job.name, after=1) for _ in range(65)]
    for call in calls:
        agent.send(call)
    refusal = agent.receive()
    assert (refusal["id"], Result(refusal["result"]).outcome) == (calls[-1]["id"], "OVERLOADED")
    job.put("memo", "after").ok()
    assert {Result(agent.receive()["result"]).ok()["record_version"] for _ in range(64)} == {2}


def test_a_wait_ends_before_a_host_gives_up(behind_mock):
    agent, sent = behind_mock(404, "NOT_FOUND")
    for seconds in (60, "46", 44):
        agent.call("wait", record="jobs/job-1", wait_seconds=seconds).refused("NOT_FOUND")
        agent.call("answer", record="jobs/job-1", request=1, wait_seconds=seconds).refused("NOT_FOUND")
        agent.call("claim_next", cls="jobs", field="work", wait_seconds=seconds).refused("NOT_FOUND")
    assert [int(call["wait_seconds"]) for call in sent] == [45] * 6 + [44] * 3
    assert set(column(sent, "X-Kslate-Caller")) == {"model"}


def test_a_wait_that_fails_late_is_not_begun_again(behind_mock):
    agent, sent = behind_mock(503, "UNAVAILABLE", seconds=10.1)
    agent.call("wait", record="jobs/job-1").refused("UNAVAILABLE")
    assert len(sent) == 1


def test_a_cancelled_call_is_not_answered_and_keeps_no_work(new_agent, tickets, ticket):
    agent = new_agent(tickets.client)
    agent.send(waiting := tool_call("claim_next", cls=tickets.name, field="work", wait_seconds=60))
    agent.call("classes").ok()
    agent.send(notification("notifications/cancelled", requestId=waiting["id"]))
    agent.call("classes").ok()
    ticket.put("team", "db").ok()
    agent.finish()
    assert agent.lines.empty()
    assert task(ticket)["owner"] is None, ticket.history()


def test_the_end_of_input_ends_a_waiting_call(agent, job):
    """The wait is longer than the time that `finish` allows."""
    agent.send(tool_call("wait", record=job.name, wait_seconds=60))
    assert agent.finish() == ""


def test_piped_calls_are_answered_in_order(gateway, job):
    calls = [tool_call("append", record=job.name, field="steps", value=f"step {number}") for number in range(20)]
    # The last line has no line break.
    lines = output(gateway.client().cli("mcp", stdin="\r\n".join(map(json.dumps, calls)))).splitlines()
    assert [Result(json.loads(line)["result"]).ok()["version"] for line in lines] == list(range(1, 21))


def test_a_bad_line_is_answered_and_the_next_is_served(agent):
    for line, code in [(b"{oops", -32700), (b'"\xff"', -32700), (b"7", -32600), (b'"%s"' % (b"x" * 3_000_000), -32600)]:
        agent.send(b"\n  \n" + line + b"\n")
        response = agent.receive()
        assert (response["id"], response["error"]["code"]) == (None, code)
        assert agent.ask(request("ping"))["result"] == {}


def test_a_host_that_stops_reading_still_has_its_claims_released(gateway, job):
    """`head` leaves after the first answer, so a later one meets a closed pipe."""
    claim = tool_call("claim", record=job.name, field="work")
    pipeline = ["bash", "-c", f'"{KSLATE}" mcp | head -n 1']
    with StdioAgent(command=pipeline, env=gateway.client("worker/0").settings) as agent:
        Result(agent.ask(claim)["result"]).ok()
        for _ in range(20):
            agent.send(tool_call("classes"))
        agent.finish()
    assert task(job)["owner"] is None


def test_a_wrong_key_and_a_stopped_gateway_are_results(serve, new_agent):
    own = serve()
    new_agent(own.client("nobody")).call("classes").refused("UNAUTHENTICATED")
    agent = new_agent(own.client())
    agent.call("classes").ok()
    own.stop()
    assert own.url in agent.call("classes").refused("UNAVAILABLE")["message"]


def test_a_folder_needs_local():
    assert "--local" in failure(kslate("mcp", "."), 2)
