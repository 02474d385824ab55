"""Idempotency keys."""

from harness import race


def test_a_retry_gets_the_first_receipt_and_writes_nothing(job):
    first = job.keyed("k").plan("a", 0).ok()
    job.plan("b", 1).ok()
    assert not first.get("replayed")
    assert job.keyed("k").plan("a", 0).ok() == {**first, "replayed": True}
    assert len(job.history()) == 2


def test_another_request_cannot_use_the_key(job):
    job.keyed("k").put("memo", 1).ok()
    job.keyed("k").put("memo", 2).refused("KEY_REUSED")
    job.keyed("k").put("pulse", 1).refused("KEY_REUSED")
    assert job.value("memo") == 1


def test_a_key_belongs_to_one_identity_and_record(job, new_job):
    job.keyed("k").append("steps", 1).ok()
    assert job.by("both").keyed("k").append("steps", 1).ok()["version"] == 2
    assert not new_job().keyed("k").append("steps", 2).ok().get("replayed")


def test_a_refused_write_does_not_use_up_its_key(job):
    job.keyed("k").plan("a", 3).refused("STALE")
    assert job.keyed("k").plan("a", 0).ok()["version"] == 1


def test_claims_and_checkpoints_replay_too(job):
    worker = job.by("worker/0")
    claim = worker.keyed("claim").claim().ok()
    saved = worker.keyed("save").checkpoint({"goal": "g"}).ok()
    assert worker.keyed("claim").claim().ok() == {**claim, "replayed": True}
    assert worker.keyed("save").checkpoint({"goal": "g"}).ok() == {**saved, "replayed": True}


def test_simultaneous_retries_write_once(job):
    replies = race([lambda: job.keyed("k").append("steps", "once")] * 8)
    assert [reply.ok()["version"] for reply in replies] == [1] * 8
    assert sum(bool(reply.body.get("replayed")) for reply in replies) == 7
