"""The moves that a field with an enum may make."""

import pytest
from harness import OWNERS, cite, column, on, pick, write

pytestmark = pytest.mark.both_stores


def move(record, value, version, field="status", **members):
    return record.put(field, value, expected_version=version, **members)


def allowed(reply):
    return reply.refused("ILLEGAL_TRANSITION")["allowed"]


def test_a_field_starts_and_moves_only_as_listed(change):
    assert allowed(move(change, "review", 0)) == ["draft"]
    change.get().refused("NOT_FOUND")
    move(change, "draft", 0).ok()
    assert allowed(move(change, "merged", 1)) == ["review", "dropped"]
    move(change, "review", 1).ok()
    move(change, "merged", 2).ok()
    assert allowed(move(change, "draft", 3)) == []
    assert pick(change.field("status").ok(), "value", "version") == ("merged", 3)
    refused = change.history(outcome="refused")
    assert column(refused, "outcome") == ["ILLEGAL_TRANSITION"] * 3
    assert column(refused, "value") == ["draft", "merged", "review"]


def test_staying_put_is_a_move_like_any_other(change):
    move(change, "draft", 0).ok()
    move(change, "draft", 1).refused("ILLEGAL_TRANSITION")
    move(change, "review", 1).ok()
    move(change, "review", 2).ok()


def test_either_rule_works_without_the_other(paper):
    move(paper, 2, 0, "stage").ok()
    assert allowed(move(paper, 1, 1, "stage")) == [3]
    assert allowed(move(paper, "right", 0, "side")) == ["left"]
    for version, side in enumerate(["left", "right", "left"]):
        move(paper, side, version, "side").ok()


def test_the_first_failing_step_decides(change, new_paper):
    old = cite(change.put("note", 1).ok())
    change.put("note", 2).ok()
    seq = change.by("worker/0").ask("status", "merged").ok()["request"]
    change.decline(seq).ok()
    faults = [
        ("MALFORMED", "value", "no such value"),
        ("BAD_CITATION", "cites", [old | {"record": new_paper().name}]),
        ("ALREADY_ANSWERED", "answers", seq),
        ("STALE", "expected_version", 5),
        ("STALE_PREMISE", "based_on", [on("note", 1)]),
        ("STALE_BASIS", "basis", [old]),
        ("ILLEGAL_TRANSITION", "evidence", "nothing else is wrong"),
    ]
    for index, (code, _, _) in enumerate(faults):
        body = {"value": "merged", "expected_version": 0} | {name: value for _, name, value in faults[index:]}
        change.send("PUT", "/fields/status", body).refused(code)
        assert change.history()[0]["outcome"] == code
    change.verify().ok()


def test_a_legal_move_still_waits_for_its_checkpoint(paper):
    move(paper, 1, 0, "stage").ok()
    move(paper, 2, 1, "stage").ok()
    move(paper, 3, 2, "stage").refused("CHECKPOINT_REQUIRED")
    paper.checkpoint({}).ok()
    move(paper, 3, 2, "stage").ok()


def test_a_request_may_ask_for_a_move_that_is_not_yet_legal(change):
    seq = change.by("worker/0").ask("status", "review").ok()["request"]
    move(change, "review", 0, answers=seq).refused("ILLEGAL_TRANSITION")
    move(change, "draft", 0).ok()
    move(change, "review", 1, answers=seq).ok()


def test_a_transaction_moves_step_by_step(change):
    def steps(*values):
        writes = [write("put", change, "status", value=value, expected_version=at) for at, value in enumerate(values)]
        return change.client.transact(*writes)

    refusal = steps("draft", "merged").refused("ILLEGAL_TRANSITION")
    assert pick(refusal, "index", "allowed") == (1, ["review", "dropped"])
    assert column(change.export(), "outcome") == ["ABORTED", "ILLEGAL_TRANSITION"]
    steps("draft", "review", "merged").ok()
    assert change.value("status") == "merged"


def test_a_redacted_value_allows_the_same_moves(change):
    change.redact(move(change, "draft", 0).ok()["seq"]).ok()
    assert allowed(move(change, "merged", 1)) == ["review", "dropped"]
    move(change, "review", 1).ok()


def test_a_value_that_has_left_the_enum_starts_again(serve):
    gateway = serve(policy=OWNERS)
    change = gateway.client().record("changes/1")
    move(change, "draft", 0).ok()
    move(change, "dropped", 1).ok()
    gateway.reload(gateway.policy, OWNERS.replace(", dropped", ""))
    assert allowed(move(change, "review", 2)) == ["draft"]
    move(change, "draft", 2).ok()
