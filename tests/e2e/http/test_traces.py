"""A call's `traceparent` stays with its rows, whichever way it came."""

import pytest
from grpc_client import WITH_GRPC, Stub, open_channel
from harness import Client, output
from mcp_client import META, HttpAgent, Result, StdioAgent, request

POLICY = """
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: {name: things}
spec:
  fields: {plan: {}, log: {mode: append}, work: {mode: task}}
  roles: {all: {identities: ["apikey:*"], read: ["*"], write: ["*"], claim: ["*"]}}
"""
TRACE = "4bf92f3577b34da6a3ce929d0e0e0001"
SPAN = "00f067aa0ba90002"
TRACEPARENT = f"00-{TRACE}-{SPAN}-01"


@pytest.fixture
def own(serve):
    return serve(*WITH_GRPC, policy=POLICY)


def traced(gateway, traceparent, **headers):
    return Client(gateway, gateway.client().token, {"traceparent": traceparent, **headers})


def kept(gateway):
    """Oldest first."""
    return [row.get("traceparent") for row in reversed(gateway.client().record("things/a").history())]


@pytest.mark.both_stores
def test_each_row_of_a_call_has_it_and_blame_shows_it(own):
    client = traced(own, TRACEPARENT)
    writes = [{"op": "append", "record": "things/a", "field": "log", "value": value} for value in (1, 2)]
    client.request("POST", "/v1/transactions", {"writes": writes}).ok()
    client.request("POST", "/v1/claims/things/work", {}).ok()
    client.record("things/a").put("plan", 1, expected_version=7).refused("STALE")
    assert kept(own) == [TRACEPARENT] * 4
    assert f"traceparent: {TRACEPARENT}" in output(own.client().cli("blame", "things/a", "log"))
    output(own.client().cli("verify"))


def test_one_that_is_not_valid_is_left_out_and_the_write_is_made(own):
    invalid = ["words", TRACEPARENT.upper(), TRACEPARENT + "-more", f"ff-{TRACE}-{SPAN}-01"]
    invalid += [f"00-{'0' * 32}-{SPAN}-01", f"00-{TRACE}-{'0' * 16}-01"]
    for traceparent in (*invalid, f"01-{TRACE}-{SPAN}-01-of-a-later-version"):
        traced(own, traceparent).record("things/a").append("log", 1).ok()
    assert kept(own) == [None] * len(invalid) + [TRACEPARENT]


def test_a_retry_from_another_span_is_the_same_write(own):
    for traceparent in (TRACEPARENT, f"00-{TRACE}-{'1' * 16}-01"):
        traced(own, traceparent, **{"Idempotency-Key": "once"}).record("things/a").append("log", 1).ok()
    assert kept(own) == [TRACEPARENT]


def test_it_comes_through_mcp_and_grpc(own):
    arguments = {"record": "things/a", "field": "log", "value": "did"}
    message = request(
        "tools/call", name="kslate_append", arguments=arguments, _meta=META | {"traceparent": TRACEPARENT}
    )
    Result(HttpAgent(own.client()).ask(message)["result"]).ok()
    with StdioAgent(env=own.client().settings) as agent:
        Result(agent.ask(message)["result"]).ok()
    with open_channel(own) as channel:
        Stub(channel).with_metadata("traceparent", TRACEPARENT).Append(record="things/a", field="log", value_json="1")
    assert kept(own) == [TRACEPARENT] * 3
