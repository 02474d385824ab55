"""The gRPC methods for ordered work, for queries and for operators."""

import json

import pytest
from control_support import STEPS
from grpc import StatusCode
from grpc_client import WITH_GRPC, Stub, assert_shows, error_of, open_channel, refusal_in

FIRST = {"record": "steps/a", "field": "work"}
SECOND = {"record": "steps/b", "field": "work"}


@pytest.fixture
def gateway(serve):
    return serve(*WITH_GRPC, policy=STEPS)


@pytest.fixture
def stub(gateway, cleanup):
    return Stub(cleanup.enter_context(open_channel(gateway)))


def test_a_queue_is_worked_through(gateway, stub):
    steps = gateway.client().records("steps")
    steps["a"].put("rank", 1).ok()
    steps["b"].put("after", ["a"]).ok()
    error = error_of(lambda: stub.Claim(**SECOND))
    assert error.code() == StatusCode.FAILED_PRECONDITION
    assert [(need.record, need.state) for need in refusal_in(error).blocked_by] == [("steps/a", "open")]
    assert stub.ClaimNext(class_name="steps", field="work", read=True).snapshot.record == "steps/a"
    assert stub.Claim(**FIRST, lease_seconds=0, postpone_seconds=0).attempts == 0
    stub.Claim(**FIRST)
    available_at = stub.Claim(**FIRST, lease_seconds=0, error="no boards").available_at
    assert refusal_in(error_of(lambda: stub.Claim(**FIRST))).available_at == available_at != ""

    assert_shows(stub.ListRecords(class_name="steps"), steps.list().ok())
    where = json.dumps({"rank": {"ne": 2}})
    listed = stub.ListRecords(class_name="steps", where_json=where, order="-id", fields="rank")
    assert [(item.record, list(item.fields)) for item in listed.records] == [(f"steps/{id}", ["rank"]) for id in "ba"]
    assert json.loads(stub.CountRecords(class_name="steps").states_json) == {"work": {"blocked": 1, "delayed": 1}}


def test_an_operator_steps_in(gateway, stub):
    lead, worker = gateway.client(), stub.by("worker/0")
    step = lead.record("steps/a")
    step.put("title", "good").ok()
    step.by("worker/0").put("title", "bad").ok()
    worker.Claim(**FIRST)
    assert stub.ForceRelease(**FIRST, evidence="it hangs").took_over_from == "apikey:worker/0"
    assert stub.Cancel(**FIRST, evidence="unwanted").op == "cancel"
    assert stub.Retry(**FIRST, evidence="wanted after all").op == "retry"
    worker.Claim(**FIRST)
    assert [freed.record for freed in stub.Stop(identity="apikey:worker/0", evidence="it loops").freed] == ["steps/a"]
    error = error_of(lambda: worker.Claim(**FIRST))
    assert (refusal_in(error).error, error.code()) == ("STOPPED", StatusCode.PERMISSION_DENIED)
    assert_shows(stub.ListStops(), lead.get("/v1/stops").ok())
    assert stub.Unstop(identity="apikey:worker/0", evidence="mended").stop.lifted
    for method, path, items in [(stub.AuthorImpact, "impact", "writes"), (stub.RevertPlan, "revert-plan", "steps")]:
        answer = lead.get(f"/v1/{path}", author="apikey:worker/0").ok()
        assert answer[items]
        assert_shows(method(author="apikey:worker/0"), answer)
    assert stub.Delete(record="steps/a", evidence="she asked for it").op == "delete"
    step.get().refused("NOT_FOUND")
