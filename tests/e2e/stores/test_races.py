"""Simultaneous writers."""

from functools import partial

import pytest
from harness import WORKERS, column, on, outcomes, race

pytestmark = pytest.mark.both_stores


def test_sixteen_claimers_of_an_unwritten_record_have_one_winner(new_job):
    for _ in range(10):
        job = new_job()
        replies = race([job.by(name).claim for name in WORKERS])
        assert outcomes(replies) == {"OK": 1, "HELD": 15}
        assert {reply.body["owner"] for reply in replies} == {job.field("work").ok()["owner"]}
        assert job.verify().ok()["rows"] == 16


def test_of_two_writes_that_rest_on_each_others_field_one_applies(new_job):
    for _ in range(40):
        job = new_job()
        writes = [
            partial(job.put, mine, 1, expected_version=0, based_on=[on(other, 0)]) for mine, other in ("xy", "yx")
        ]
        assert outcomes(race(writes)) == {"OK": 1, "STALE_PREMISE": 1}
        assert job.get().ok()["record_version"] == 1


def test_no_increment_is_lost(job):
    def increment(times):
        while times:
            seen = job.field("x").ok()
            outcome = job.put("x", seen["value"] + 1, expected_version=seen["version"]).outcome
            assert outcome in ("OK", "STALE")
            times -= outcome == "OK"

    job.put("x", 0, expected_version=0).ok()
    race([partial(increment, 10)] * 6)
    assert job.value("x") == 60


def test_every_append_gets_its_own_place(job):
    replies = race([partial(job.by(name).append, "steps", name) for name in WORKERS])
    places = {name: reply.ok()["version"] for name, reply in zip(WORKERS, replies, strict=True)}
    assert {entry["value"]: entry["version"] for entry in job.field("steps").ok()["entries"]} == places
    assert sorted(places.values()) == list(range(1, 17))
    times = column(job.export(), "at")
    assert times == sorted(times)


def test_a_read_is_one_moment(job):
    def write():
        for number in range(50):
            job.append("steps", number).ok()
            job.put("memo", number).ok()

    job.put("pulse", 1).ok()
    _, records = race([write, lambda: [job.get().ok() for _ in range(50)]])
    for record in records:
        fields = record["fields"]
        assert record["record_version"] == sum(column(fields.values(), "version"))
        assert len(fields["steps"].get("entries", [])) == fields["steps"]["version"]
