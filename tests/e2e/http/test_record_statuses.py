"""What HTTP adds to writes and refusals: statuses, encoded ids, and the credential's place among the checks."""

import re

from harness import cite, write


def test_only_the_write_that_creates_a_record_answers_201(job):
    job.plan("refused", 4).refused("STALE")
    assert (job.plan("a", 0).status, job.plan("b", 1).status) == (201, 200)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", job.get().ok()["created_at"])


def test_a_transaction_answers_200_even_when_it_creates_a_record(job):
    assert job.client.transact(write("put", job, "memo", value=1)).status == 200


def test_a_request_and_its_retry_answer_202_and_create_no_record(change):
    asker = change.by("worker/0").keyed("ask")
    assert [asker.ask("note", 1).status for _ in range(2)] == [202, 202]
    assert (change.answer(1).status, change.client.get("/v1/requests/changes").status) == (200, 200)
    assert change.put("note", 1).status == 201


def test_an_id_is_percent_encoded_text(gateway):
    record = gateway.client().record("notes/caf%C3%A9%20%3F%25+")
    assert record.put("text", 1).ok()["record"] == "notes/café ?%+"
    assert record.value("text") == 1


def test_a_missing_credential_comes_before_any_fault_of_the_write(job):
    job.by(None).send("PUT", "/fields/nope", b"{").refused("UNAUTHENTICATED")


def test_each_refusal_of_a_write_has_its_status(job, change, paper):
    job.client.record("nope/1").send("PUT", "/fields/x", b"{").refused("NOT_FOUND")
    job.by("stranger").send("PUT", "/fields/nope", b"{").refused("SCOPE_DENIED")
    job.by("guest").send("PUT", "/fields/x", b"{").refused("MALFORMED")
    job.put("reboot", True).refused("WEAK_IDENTITY")
    job.put("memo", 1, evidence="e" * 70_000).refused("TOO_LARGE")
    job.plan("p", 0, evidence=None).refused("EVIDENCE_REQUIRED")
    job.put("decision", 1).refused("PREMISE_REQUIRED")
    job.plan("p", 9).refused("STALE")
    job.put("memo", 1, based_on=[job.at("x", 9)]).refused("STALE_PREMISE")
    job.keyed("k").put("memo", 1).ok()
    job.keyed("k").put("memo", 2).refused("KEY_REUSED")
    job.by("worker/0").release().refused("NOT_HOLDER")
    job.by("worker/0").claim().ok()
    job.by("worker/1").claim().refused("HELD")

    old = cite(change.put("note", 1).ok())
    seq = change.by("worker/0").ask("note", 2).ok()["request"]
    change.put("note", 2, answers=seq).ok()
    change.decline(seq).refused("ALREADY_ANSWERED")
    change.put("note", 3, basis=[old]).refused("STALE_BASIS")
    change.put("note", 3, cites=[old | {"record": paper.name}]).refused("BAD_CITATION")
    change.put("status", "merged", expected_version=0).refused("ILLEGAL_TRANSITION")
    paper.put("stage", 3, expected_version=0).refused("CHECKPOINT_REQUIRED")
