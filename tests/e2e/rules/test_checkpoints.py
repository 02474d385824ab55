"""Checkpoints, resume and the gate."""

import pytest
from harness import class_yaml, column, on, pick

DOCUMENT = {"goal": "ship it", "tried": [1, 2]}


@pytest.fixture
def worker(job):
    job.append("steps", "before").ok()
    return job.by("worker/0")


def test_resume_returns_the_document_and_what_changed_since(job, worker):
    job.put("memo", "before").ok()
    assert pick(worker.checkpoint(DOCUMENT).ok(), "record", "role", "record_version") == (job.name, "worker", 2)
    assert worker.resume().ok()["changed_fields"] == {}
    job.plan("new", 0).ok()
    job.append("steps", "after").ok()

    resumed = job.by("worker/1").resume().ok()
    assert pick(resumed, "role", "document", "saved_record_version", "record_version") == ("worker", DOCUMENT, 2, 4)
    assert resumed["saved_at"] == job.export()[2]["at"]
    assert sorted(resumed["changed_fields"]) == ["plan", "steps"]
    assert resumed["changed_fields"]["plan"]["value"] == "new"
    assert column(resumed["changed_fields"]["steps"]["entries"], "value") == ["after"]


def test_a_checkpoint_says_how_far_its_agent_had_read(job, worker):
    job.plan("unread", 0).ok()
    worker.checkpoint(DOCUMENT, record_version=1).ok()
    assert list(worker.resume().ok()["changed_fields"]) == ["plan"]
    worker.checkpoint(DOCUMENT, record_version=2).ok()
    worker.checkpoint(DOCUMENT, record_version=1).refused("STALE")


def test_resume_leaves_out_unreadable_fields(job, worker):
    job.by("guest").checkpoint(DOCUMENT).ok()
    job.plan("secret", 0).ok()
    job.put("status", "open", expected_version=0).ok()
    assert list(job.by("guest").resume().ok()["changed_fields"]) == ["status"]


def test_a_checkpoint_needs_a_record_and_resume_a_checkpoint(job):
    job.checkpoint(DOCUMENT).refused("NOT_FOUND")
    job.put("memo", 1).ok()
    job.resume().refused("NOT_FOUND")


def test_the_caller_must_hold_the_role_and_name_it_if_it_has_several(job, worker):
    worker.checkpoint(DOCUMENT, role="lead").refused("SCOPE_DENIED")
    job.by("both").checkpoint(DOCUMENT).refused("MALFORMED")
    job.by("both").checkpoint(DOCUMENT, role="lead").ok()
    assert job.by("both").resume(role="lead").ok()["document"] == DOCUMENT
    job.by("guest").resume(role="lead").refused("SCOPE_DENIED")


def test_the_document_is_an_object_with_the_required_sections(worker):
    assert "goal" in worker.checkpoint({"tried": []}).refused("MALFORMED")["message"]
    worker.checkpoint(["goal"]).refused("MALFORMED")


def test_a_checkpoint_can_rest_on_premises(worker):
    worker.checkpoint(DOCUMENT, based_on=[on("steps", 0)]).refused("STALE_PREMISE")
    worker.checkpoint(DOCUMENT, based_on=[on("steps", 1)]).ok()


def test_saving_erases_the_roles_previous_document_and_keeps_the_chain(job, worker):
    worker.checkpoint({"goal": "old"}).ok()
    job.checkpoint({"goal": "the lead's"}).ok()
    worker.checkpoint({"goal": "new"}).ok()
    _, old, leads, new = job.export()
    assert pick(old, "op", "role", "redacted") == ("checkpoint", "worker", True)
    assert not {"value", "salt"} & old.keys()
    assert (leads["value"], new["value"]) == ({"goal": "the lead's"}, {"goal": "new"})
    assert job.verify().ok()["rows"] == 4


def test_a_checkpoint_row_is_visible_to_its_role_and_to_readers_of_everything(job, worker):
    worker.checkpoint(DOCUMENT).ok()
    job.by("guest").checkpoint(DOCUMENT).ok()
    assert column(job.by("guest").history(), "role") == ["guest"]
    assert column(job.history(), "role") == ["guest", "worker", None]


def test_the_gate_waits_for_the_required_roles(job, worker):
    job.put("status", "open", expected_version=0).ok()
    job.checkpoint(DOCUMENT).ok()
    assert job.put("status", "resolved", expected_version=1).refused("CHECKPOINT_REQUIRED")["missing"] == ["worker"]
    worker.checkpoint(DOCUMENT).ok()
    job.put("status", "resolved", expected_version=1).ok()


def test_a_class_can_choose_its_gate(serve):
    fields = "{ status: { mode: soft }, done: { mode: soft, type: boolean } }"
    policy = class_yaml("gated", fields, checkpoint="{ required: [lead], gate: { field: done, value: true } }")
    record = serve(policy=policy).client().record("gated/1")
    record.put("status", "resolved").ok()
    record.put("done", False).ok()
    record.put("done", True).refused("CHECKPOINT_REQUIRED")
