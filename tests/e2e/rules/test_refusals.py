"""Which refusal wins over HTTP, and what a refusal leaves in the history."""

import pytest
from harness import column, on, pick

MOVED = [on("x", 9)]


@pytest.mark.parametrize(
    ("who", "field", "body", "code"),
    [
        (None, "nope", b"{", "UNAUTHENTICATED"),
        ("stranger", "nope", b"{", "SCOPE_DENIED"),
        ("guest", "x", b"{", "MALFORMED"),
        ("guest", "reboot", {"value": True}, "SCOPE_DENIED"),
        ("lead", "reboot", {"value": "not a boolean"}, "WEAK_IDENTITY"),
        ("lead", "plan", {"value": 7, "expected_version": 0}, "MALFORMED"),
        ("lead", "plan", {"value": "p", "expected_version": 9}, "EVIDENCE_REQUIRED"),
        ("lead", "result", {"value": 1, "based_on": MOVED}, "PREMISE_REQUIRED"),
        ("lead", "status", {"value": "resolved", "expected_version": 9, "based_on": MOVED}, "STALE"),
        ("lead", "status", {"value": "resolved", "expected_version": 0, "based_on": MOVED}, "STALE_PREMISE"),
    ],
)
def test_the_first_failing_step_decides(job, who, field, body, code):
    job.by(who).send("PUT", f"/fields/{field}", body).refused(code)


def test_an_unknown_class_comes_before_a_bad_body(gateway):
    gateway.client().record("nope/1").send("PUT", "/fields/x", b"{").refused("NOT_FOUND")


def test_a_reused_key_comes_between_evidence_and_premises(job):
    job.keyed("k").put("memo", 1).ok()
    job.keyed("k").plan("p", 0, evidence=None).refused("EVIDENCE_REQUIRED")
    job.keyed("k").put("decision", 1).refused("KEY_REUSED")


def test_a_refusal_is_a_row_that_does_not_create_the_record(job):
    job.plan("early", 4, evidence="a hunch", invocation={"model": "m"}).refused("STALE")
    job.get().refused("NOT_FOUND")
    (row,) = job.history()
    assert pick(row, "seq", "outcome", "expected_version") == (1, "STALE", 4)
    assert pick(row, "value", "evidence", "invocation") == ("early", "a hunch", {"model": "m"})
    assert "version" not in row
    created = job.plan("p", 0)
    assert (created.status, *pick(created.body, "seq", "epoch")) == (201, 2, row["epoch"])


@pytest.mark.parametrize(
    ("who", "field", "evidence_bytes", "code"),
    [
        ("stranger", "memo", 5000, "SCOPE_DENIED"),
        ("guest", "count", 5000, "SCOPE_DENIED"),
        ("lead", "reboot", 5000, "WEAK_IDENTITY"),
        ("lead", "memo", 70_000, "TOO_LARGE"),
    ],
)
def test_an_unauthorised_or_oversized_write_keeps_little(job, who, field, evidence_bytes, code):
    job.put("memo", 1).ok()
    job.by(who).put(field, True, evidence="e" * evidence_bytes, invocation={"model": "m"}).refused(code)
    row = job.history()[0]
    assert pick(row, "outcome", "author", "evidence") == (code, f"apikey:{who}", "e" * 4096)
    assert not {"value", "invocation"} & row.keys()


def test_kept_evidence_is_cut_between_characters(job):
    job.put("reboot", True, evidence="€" * 2000).refused("WEAK_IDENTITY")
    assert job.history()[0]["evidence"] == "€" * (4096 // 3)


def test_a_caller_without_a_role_cannot_start_a_chain(job):
    job.by("stranger").put("memo", 1).refused("SCOPE_DENIED")
    assert job.put("memo", 1).ok()["seq"] == 1


def test_bad_requests_and_refused_reads_are_not_rows(job):
    job.put("memo", 1).ok()
    job.send("PUT", "/fields/memo", b"{").refused("MALFORMED")
    job.put("nope", 1).refused("MALFORMED")
    job.by("guest").field("memo").refused("SCOPE_DENIED")
    job.put("count", "text").refused("MALFORMED")
    assert column(job.export(), "outcome") == ["APPLIED", "MALFORMED"]
