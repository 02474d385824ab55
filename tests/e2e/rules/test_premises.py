"""Declared premises and fences."""

from harness import fence, on, pick


def test_a_premise_that_holds_is_recorded(job):
    job.plan("a", 0).ok()
    premises = [on("plan", 1), on("status", 0)]
    assert job.append("steps", "done", based_on=premises).ok()["based_on"] == premises
    assert job.history()[0]["based_on"] == premises


def test_every_moved_premise_is_listed(job):
    job.plan("a", 0).ok()
    job.by("both").plan("b", 1).ok()
    job.put("memo", 1).ok()
    refusal = job.append("steps", "done", based_on=[on("plan", 1), on("x", 0), on("memo", 0)]).refused("STALE_PREMISE")
    assert refusal["current_version"] == 0
    assert [pick(moved, "field", "declared_version", "current_version", "author") for moved in refusal["moved"]] == [
        ("plan", 1, 2, "apikey:both"),
        ("memo", 0, 1, "apikey:lead"),
    ]
    assert refusal["moved"][0]["at"] == job.field("plan").ok()["at"]
    assert job.field("steps").ok()["version"] == 0


def test_a_premise_ahead_of_the_field_has_moved_too(job):
    job.put("memo", 1, based_on=[on("plan", 1)]).refused("STALE_PREMISE")


def test_a_premise_from_another_epoch_has_moved(job):
    epoch = job.plan("a", 0).ok()["epoch"]
    job.put("memo", 1, based_on=[on("plan", 1, epoch="another")]).refused("STALE_PREMISE")
    job.put("memo", 1, based_on=[on("plan", 1, epoch=epoch)]).ok()


def test_a_premise_must_name_a_field_of_the_class(job):
    assert "nope" in job.put("memo", 1, based_on=[on("nope", 0)]).refused("MALFORMED")["message"]


def test_a_required_premise_cannot_be_a_fence(job):
    both = job.by("both")
    both.claim().ok()
    for premises in (None, [], [fence("work", 1)]):
        both.put("decision", 1, based_on=premises).refused("PREMISE_REQUIRED")
    both.put("decision", 1, based_on=[on("plan", 0)]).ok()


def test_a_fenced_field_needs_a_fence_on_its_own_task(job):
    worker = job.by("worker/0")
    worker.claim().ok()
    worker.claim("chore").ok()
    for premises in (None, [on("work", 1)], [fence("chore", 1)]):
        worker.put("result", 1, based_on=premises).refused("PREMISE_REQUIRED")
    assert worker.put("result", 1, based_on=[fence("work", 1)]).ok()["based_on"] == [fence("work", 1)]


def test_a_fence_holds_only_for_the_holder(job):
    job.by("worker/0").claim().ok()
    job.by("worker/1").put("result", 1, based_on=[fence("work", 1)]).refused("STALE_PREMISE")


def test_a_fence_on_an_unclaimed_task_does_not_hold(job):
    job.by("worker/0").put("result", 1, based_on=[fence("work", 0)]).refused("STALE_PREMISE")


def test_a_fence_survives_renewal_but_not_a_new_claim_or_a_release(job):
    worker = job.by("worker/0")
    worker.claim().ok()
    worker.claim(renew=True).ok()
    worker.put("result", 1, based_on=[fence("work", 1)]).ok()
    worker.claim().ok()
    worker.put("result", 2, based_on=[fence("work", 1)]).refused("STALE_PREMISE")
    released = worker.claim(lease_seconds=0).ok()
    worker.put("result", 3, based_on=[fence("work", released["version"])]).refused("STALE_PREMISE")
