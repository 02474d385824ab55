"""One scenario leaves the same history whichever way it reaches the gateway."""

import json

import grpc
import pytest
from grpc_client import WITH_GRPC, Stub, open_channel, refusal_in
from harness import fence, on
from mcp_client import HttpAgent

RECORD = "jobs/job-1"
GOAL = {"goal": "free some space"}
PLAN = {"field": "plan", "evidence": "disk at 93%"}
SCENARIO = [
    ("lead", "put", {**PLAN, "value": "drain", "expected_version": 0, "invocation": {"model": "m"}}, "OK"),
    ("lead", "put", {**PLAN, "value": "wait", "expected_version": 0}, "STALE"),
    ("lead", "put", {"field": "plan", "value": "wait", "expected_version": 1}, "EVIDENCE_REQUIRED"),
    ("worker/0", "claim_next", {"field": "work", "instance": "pod-1", "lease_seconds": 60}, "OK"),
    ("worker/1", "claim", {"field": "work"}, "HELD"),
    ("worker/1", "release", {"field": "chore"}, "NOT_HOLDER"),
    ("worker/0", "read", {"field": "plan", "scope": "turn"}, "OK"),
    ("worker/0", "append", {"field": "steps", "value": "cordoned é", "scope": "turn"}, "OK"),
    ("lead", "put", {**PLAN, "value": "grow", "expected_version": 1}, "OK"),
    ("worker/0", "append", {"field": "steps", "value": "drained", "scope": "turn"}, "STALE_PREMISE"),
    ("worker/0", "append", {"field": "steps", "value": {"bytes": 2**63 - 1}, "based_on": [on("plan", 2)]}, "OK"),
    ("worker/0", "append", {"field": "steps", "value": None, "idempotency_key": "k"}, "OK"),
    ("worker/0", "append", {"field": "steps", "value": None, "idempotency_key": "k"}, "OK"),
    ("worker/0", "append", {"field": "steps", "value": 0, "idempotency_key": "k"}, "KEY_REUSED"),
    ("worker/0", "claim", {"field": "work", "instance": "pod-1", "renew": True}, "OK"),
    ("worker/0", "put", {"field": "result", "value": "42"}, "PREMISE_REQUIRED"),
    ("worker/0", "put", {"field": "result", "value": "42", "based_on": [fence("work", 1), on("x", 0)]}, "OK"),
    ("lead", "put", {"field": "status", "value": "resolved", "expected_version": 0}, "CHECKPOINT_REQUIRED"),
    ("worker/0", "checkpoint", {"document": GOAL, "record_version": 2}, "OK"),
    ("worker/0", "release", {"field": "work", "instance": "pod-1", "done": True}, "OK"),
    ("worker/0", "put", {"field": "result", "value": "43", "based_on": [fence("work", 1)]}, "STALE_PREMISE"),
    ("guest", "put", {"field": "x", "value": 1, "expected_version": 0}, "SCOPE_DENIED"),
    ("lead", "put", {"field": "reboot", "value": False}, "WEAK_IDENTITY"),
    ("lead", "put", {"field": "count", "value": "many"}, "MALFORMED"),
]
VARYING = {"at", "lease_expires_at", "salt", "epoch", "digest", "payload_digest", "prev"}


def over_http(gateway, name, op, scope="", idempotency_key="", **members):
    client = gateway.client(name).with_header("X-Kslate-Scope", scope).with_header("Idempotency-Key", idempotency_key)
    target = client.records("jobs") if op == "claim_next" else client.record(RECORD)
    return getattr(target, "field" if op == "read" else op)(**members).outcome


def over_grpc(gateway, name, op, scope="", idempotency_key="", **members):
    for member in members.keys() & {"value", "invocation", "document"}:
        members[f"{member}_json"] = json.dumps(members.pop(member))
    members |= {"class_name": "jobs"} if op == "claim_next" else {"record": RECORD}
    members |= {"lease_seconds": 0} if op == "release" else {}
    method = {"read": "GetField", "release": "Claim", "claim_next": "ClaimNext"}.get(op, op.title())
    with open_channel(gateway) as channel:
        try:
            getattr(Stub(channel, name, {"x-kslate-scope": scope, "idempotency-key": idempotency_key}), method)(
                **members
            )
        except grpc.RpcError as error:
            return refusal_in(error).error
    return "OK"


def over_mcp(gateway, name, op, **members):
    if not isinstance(members.get("value", ""), str):
        members["value_json"] = json.dumps(members.pop("value"))
    members |= {"cls": "jobs"} if op == "claim_next" else {"record": RECORD}
    return HttpAgent(gateway.client(name)).call(op, **members).outcome


def history_after(gateway, send):
    outcomes = [send(gateway, name, op, **members) for name, op, members, _ in SCENARIO]
    assert outcomes == [outcome for *_, outcome in SCENARIO]
    # As text, since Python holds 0 and False to be equal.
    return [json.dumps(masked(row)) for row in gateway.client().record(RECORD).export()]


def masked(value):
    if isinstance(value, dict):
        return {name: "…" if name in VARYING else masked(member) for name, member in value.items()}
    return list(map(masked, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("send", [over_grpc, over_mcp])
def test_the_history_is_the_same_as_over_http(serve, send):
    expected = history_after(serve(), over_http)
    # The read and the replay leave no row.
    assert len(expected) == len(SCENARIO) - 2
    assert history_after(serve(*WITH_GRPC), send) == expected
