"""Field modes, counters, receipts and reads."""

import re

import pytest
from harness import column, pick


def test_the_first_write_creates_the_record(job):
    job.get().refused("NOT_FOUND")
    job.field("plan").refused("NOT_FOUND")
    first, second = job.plan("a", 0), job.plan("b", 1)
    assert (first.status, second.status) == (201, 200)
    assert pick(second.body, "record", "field", "version", "record_version", "seq") == (job.name, "plan", 2, 2, 2)
    assert second.body["based_on"] == []
    assert first.body["epoch"] == second.body["epoch"]


def test_a_read_shows_every_field(job):
    receipt = job.plan("restart", 0, evidence="a log line").ok()
    record = job.get().ok()
    shared = ("record", "record_version", "epoch", "digest")
    assert pick(record, *shared) == pick(receipt, *shared)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", record["created_at"])
    assert record.get("expires_at") is None
    assert record["fields"]["status"] == {"mode": "versioned", "version": 0}
    plan = record["fields"]["plan"]
    assert pick(plan, "mode", "version", "value", "at") == ("versioned", 1, "restart", record["created_at"])
    assert pick(plan, "author", "evidence") == ("apikey:lead", "a log line")
    assert job.field("plan").ok().items() >= {**plan, "record": job.name, "field": "plan"}.items()


def test_a_read_can_choose_fields(job):
    job.put("memo", 1).ok()
    assert sorted(job.get(fields="memo,x").ok()["fields"]) == ["memo", "x"]
    assert "nope" in job.get(fields="memo,nope").refused("MALFORMED")["message"]


def test_each_counter_moves_on_its_own_rows(job):
    worker = job.by("worker/0")
    job.put("memo", 1).ok()
    claim = worker.claim().ok()
    renewal = worker.claim(renew=True).ok()
    job.plan("late", 5).refused("STALE")
    worker.checkpoint({"goal": "g"}).ok()
    assert pick(renewal, "version", "record_version", "seq") == (1, 3, 3)
    assert pick(job.get().ok(), "record_version", "digest") == (3, claim["digest"])
    assert pick(job.put("memo", 2).ok(), "version", "record_version", "seq") == (2, 4, 6)


def test_a_stale_write_is_told_what_changed(job):
    job.plan("keep\nold\n", 0).ok()
    job.plan("keep\nbetween\n", 1).ok()
    job.by("both").plan("keep\nnew\n", 2, evidence="fresh data").ok()
    refusal = job.plan("mine", 1).refused("STALE")
    assert pick(refusal, "record", "field", "current_version", "value") == (job.name, "plan", 3, "keep\nnew\n")
    assert pick(refusal, "author", "evidence", "at") == ("apikey:both", "fresh data", job.field("plan").ok()["at"])
    assert {" keep", "-old", "+new"} <= set(refusal["diff"].splitlines())
    assert "between" not in refusal["diff"]
    assert job.value("plan") == "keep\nnew\n"


def test_a_stale_writer_that_may_not_read_learns_only_the_version(job):
    job.plan("classified", 0, evidence="classified too").ok()
    reply = job.by("guest").plan("mine", 0)
    assert reply.refused("STALE")["current_version"] == 1
    assert "classified" not in reply.text


def test_a_write_for_another_epoch_is_stale(job):
    epoch = job.put("memo", 1).ok()["epoch"]
    job.put("memo", 2, epoch="another").refused("STALE")
    assert job.put("memo", 3, epoch=epoch).ok()["version"] == 2


def test_the_last_write_to_a_soft_field_wins(job):
    job.put("memo", "first").ok()
    job.by("worker/0").put("memo", "second").ok()
    assert pick(job.field("memo").ok(), "version", "value", "author") == (2, "second", "apikey:worker/0")


def test_an_append_field_shows_its_newest_hundred_and_pages_forward(job):
    for number in range(1, 101):
        assert job.append("steps", number).ok()["version"] == number
    assert not job.get().ok()["fields"]["steps"].get("truncated")
    job.append("steps", 101).ok()
    steps = job.get().ok()["fields"]["steps"]
    assert pick(steps, "mode", "version", "truncated") == ("append", 101, True)
    assert column(steps["entries"], "value") == list(range(2, 102))
    assert column(job.field("steps", after=0, limit=3).ok()["entries"], "version") == [1, 2, 3]
    assert column(job.field("steps", after=99).ok()["entries"], "version") == [100, 101]
    assert job.field("steps", after=101).ok()["entries"] == []


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("PUT", "x", {"value": 1}),
        ("PUT", "memo", {"value": 1, "expected_version": 0}),
        ("PUT", "steps", {"value": 1}),
        ("PUT", "work", {"value": 1}),
        ("POST", "x", {"value": 1}),
        ("POST", "memo", {"value": 1}),
    ],
)
def test_the_operation_must_suit_the_mode(job, method, target, body):
    job.send(method, f"/fields/{target}", body).refused("MALFORMED")
    job.get().refused("NOT_FOUND")


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ("count", 3, 3.5),
        ("count", -1, "3"),
        ("count", 0, None),
        ("answer", "yes", True),
        ("answer", "1.10", "1.1"),
        ("config", {"replicas": 2}, {"replicas": 0}),
        ("config", {"replicas": 1}, {}),
        ("config", {"replicas": 1}, []),
    ],
)
def test_values_are_checked_against_type_enum_and_schema(job, field, good, bad):
    job.put(field, good).ok()
    job.put(field, bad).refused("MALFORMED")
    assert job.value(field) == good


def test_the_type_of_an_append_field_applies_to_each_entry(job):
    job.append("sizes", 1.5).ok()
    job.append("sizes", [1.5]).refused("MALFORMED")


def test_the_two_fixed_messages(job):
    wrong_value = job.put("status", "shut", expected_version=0).refused("MALFORMED")
    assert wrong_value["message"] == "value must be one of the field's enum: open, resolved"
    wrong_id = job.client.record("jobs/job-1x").put("memo", 1).refused("MALFORMED")
    assert wrong_id["message"] == "id does not match the class idPattern"


@pytest.mark.parametrize("evidence", [None, "", " \t\r\n"])
def test_required_evidence_cannot_be_blank(job, evidence):
    job.plan("p", 0, evidence=evidence).refused("EVIDENCE_REQUIRED")


def test_null_is_a_value_but_an_absent_option(job):
    job.put("memo", None, evidence=None, based_on=None, invocation=None, epoch=None, expected_version=None).ok()
    assert pick(job.field("memo").ok(), "version", "value") == (1, None)


def test_an_id_is_percent_encoded_text(gateway):
    record = gateway.client().record("notes/caf%C3%A9%20%3F%25+")
    assert record.put("text", 1).ok()["record"] == "notes/café ?%+"
    assert record.value("text") == 1


def test_a_class_is_served_with_its_descriptions(gateway):
    served = gateway.client().get("/v1/classes/jobs").ok()
    assert pick(served, "name", "description") == ("jobs", "A field for every rule.")
    fields = served["fields"]
    assert pick(fields["plan"], "mode", "type", "evidence") == ("versioned", "string", "required")
    assert fields["plan"]["description"] == "What to do next."
    assert fields["answer"]["enum"] == ["yes", "no", "1.10"]
    assert (fields["steps"]["mode"], fields["work"]["mode"]) == ("append", "task")
    assert "worker" in served["roles"]
    gateway.client().get("/v1/classes/nope").refused("NOT_FOUND")


def test_the_diff_of_a_large_nested_value_stays_in_proportion(job):
    value = [0] * 20_000
    for _ in range(60):
        value = [value]
    job.put("x", value, expected_version=0).ok()
    assert len(job.put("x", 1, expected_version=0).refused("STALE")["diff"]) < 50_000
