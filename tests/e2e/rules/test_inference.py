"""Premises inferred from reads that carry X-Kslate-Scope."""

import time

import pytest
from harness import fence, on


def inferred(reply):
    return {premise["field"]: premise["version"] for premise in reply.ok()["based_on"] if premise.get("inferred")}


@pytest.fixture
def turn(job):
    """A scope that has read version 1 of the plan, and nothing else."""
    job.plan("a", 0).ok()
    scope = job.scoped("turn")
    scope.field("plan").ok()
    return scope


def test_a_write_rests_on_what_its_scope_read(turn):
    reply = turn.append("steps", 1)
    assert "warning" not in reply.ok()
    assert reply.body["based_on"] == turn.history()[0]["based_on"] == [on("plan", 1, inferred=True)]


def test_a_change_since_the_read_refuses_the_write_until_it_is_read(job, turn):
    job.plan("b", 1).ok()
    assert turn.append("steps", 1).refused("STALE_PREMISE")["moved"][0]["field"] == "plan"
    turn.append("steps", 1).refused("STALE_PREMISE")
    turn.field("plan").ok()
    assert inferred(turn.append("steps", 1)) == {"plan": 2}


def test_a_later_read_replaces_only_what_it_shows(turn):
    turn.get(fields="x,memo,pulse").ok()
    assert inferred(turn.put("memo", 1)) == {"plan": 1, "x": 0}


def test_a_read_that_found_nothing_shows_readable_fields_at_zero(job):
    scope = job.by("union").scoped("turn")
    scope.get().refused("NOT_FOUND")
    assert inferred(scope.put("memo", 1)) == {"status": 0, "steps": 0}
    job.put("status", "open", expected_version=0).ok()
    scope.put("memo", 2).refused("STALE_PREMISE")


def test_a_read_belongs_to_one_identity_label_and_record(job, turn, new_job):
    for other in (job.by("both").scoped("turn"), job.scoped("other"), new_job().scoped("turn")):
        receipt = other.put("memo", 1).ok()
        assert (receipt["warning"], receipt["based_on"]) == ("NO_READ_IN_SCOPE", [])
    assert "warning" not in job.put("memo", 1).ok()


@pytest.mark.parametrize("declared", [[], [on("x", 0)]])
def test_declared_premises_switch_inference_off(job, turn, declared):
    job.plan("b", 1).ok()
    assert turn.put("memo", 1, based_on=declared).ok()["based_on"] == declared


def test_fences_alone_leave_inference_on(job):
    scope = job.by("worker/0").scoped("turn")
    scope.claim().ok()
    scope.field("plan").ok()
    assert inferred(scope.put("result", 1, based_on=[fence("work", 1)])) == {"plan": 0}


def test_claims_and_checkpoints_infer_nothing(job):
    scope = job.by("worker/0").scoped("turn")
    scope.get().refused("NOT_FOUND")
    job.plan("a", 0).ok()
    assert scope.claim().ok()["based_on"] == []
    scope.checkpoint({"goal": "g"}).ok()


def test_a_scope_follows_its_own_writes(turn):
    turn.plan("b", 1).ok()
    assert inferred(turn.put("memo", 1)) == {"plan": 2}


def test_a_scope_never_vouches_for_an_entry_that_it_has_not_seen(job, turn):
    turn.field("steps").ok()
    job.append("steps", "unseen").ok()
    turn.append("steps", "mine").ok()
    assert turn.put("memo", 1).refused("STALE_PREMISE")["moved"][0]["field"] == "steps"


def test_an_inferred_premise_meets_the_requirement_for_one(turn):
    assert inferred(turn.put("decision", 1)) == {"plan": 1}


def test_a_resume_counts_as_a_read(job):
    job.put("memo", 1).ok()
    scope = job.by("worker/0").scoped("turn")
    scope.checkpoint({"goal": "g"}).ok()
    job.plan("a", 0).ok()
    scope.resume().ok()
    assert inferred(scope.append("steps", 1))["plan"] == 1


def test_a_read_still_counts_after_the_window(gateway):
    note = gateway.client().record("notes/window")
    note.scoped("turn").get().refused("NOT_FOUND")
    note.put("title", "changed", expected_version=0).ok()
    time.sleep(1.1)
    note.scoped("turn").put("text", 1).refused("STALE_PREMISE")


def test_a_head_request_vouches_for_nothing(job):
    scoped = job.scoped("turn")
    scoped.get().refused("NOT_FOUND")
    job.plan("a", 0).ok()
    assert scoped.send("HEAD", "", None).status == 200
    scoped.append("steps", 1).refused("STALE_PREMISE")
