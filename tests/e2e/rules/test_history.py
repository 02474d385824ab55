"""History, blame, export and the chain's format."""

import hashlib
import json
import re

import pytest
from harness import column, on, pick

PAYLOAD = ("salt", "value", "evidence", "invocation")


def digest_of(members):
    """This equals RFC 8785 as long as keys are ASCII and numbers are integers."""
    canonical = json.dumps(members, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode()).hexdigest()


def pages(fetch):
    page = fetch().ok()
    yield column(page["rows"], "seq")
    while "next" in page:
        page = fetch(cursor=page["next"]).ok()
        yield column(page["rows"], "seq")


@pytest.fixture
def story(job):
    worker = job.by("worker/0")
    job.plan("first", 0, invocation={"model": "m", "turn": 3}).ok()
    job.plan("zweite\n\u2028ü", 1).ok()
    worker.append("steps", "old plan", based_on=[on("plan", 1)]).refused("STALE_PREMISE")
    worker.append("steps", "new plan", based_on=[on("plan", 2)]).ok()
    job.plan("late", 1).refused("STALE")
    worker.put("memo", 1, based_on=[on("plan", 2), on("steps", 0)]).refused("STALE_PREMISE")
    return job


@pytest.mark.parametrize(
    ("query", "seqs"),
    [
        ({}, [6, 5, 4, 3, 2, 1]),
        ({"field": "plan"}, [5, 2, 1]),
        ({"author": "apikey:worker/0"}, [6, 4, 3]),
        ({"outcome": "APPLIED"}, [4, 2, 1]),
        ({"field": "steps", "outcome": "STALE_PREMISE"}, [3]),
        ({"author": "apikey:nobody"}, []),
    ],
)
def test_history_is_newest_first_and_filtered(story, query, seqs):
    assert column(story.history(**query), "seq") == seqs


def test_history_pages_end_without_a_cursor(story):
    assert list(pages(lambda **cursor: story.get("/history", limit=3, **cursor))) == [[6, 5, 4], [3, 2, 1]]
    assert list(pages(lambda **cursor: story.get("/history", limit=2, field="plan", **cursor))) == [[5, 2], [1]]


def test_blame_adds_the_refusals_that_the_field_caused(story):
    blame = story.blame("plan").ok()
    assert pick(blame, "field", "mode") == ("plan", "versioned")
    assert column(blame["rows"], "seq") == [5, 3, 2, 1]
    assert list(pages(lambda **cursor: story.blame("plan", limit=3, **cursor))) == [[5, 3, 2], [1]]


def test_every_route_shows_the_same_rows(story):
    assert story.get("/export").headers["Content-Type"].startswith("application/x-ndjson")
    rows = story.export()
    assert rows == story.history()[::-1]
    assert story.blame("plan").ok()["rows"][-1] == rows[0]


def test_a_row_says_who_did_what(story):
    first, _, refused, *_ = story.export()
    assert pick(first, "format", "record", "class_revision", "op", "field") == (1, story.name, 1, "put", "plan")
    assert pick(first, "author", "identity_strength") == ("apikey:lead", "shared-secret")
    assert pick(first, "version", "record_version", "expected_version") == (1, 1, 0)
    assert first["invocation"] == {"model": "m", "turn": 3}
    assert pick(refused, "op", "outcome", "based_on") == ("append", "STALE_PREMISE", [on("plan", 1)])
    assert refused["moved"][0]["current_version"] == 2


def test_the_chain_can_be_checked_without_kslate(story):
    rows = story.export()
    assert column(rows, "prev") == [None, *column(rows[:-1], "digest")]
    assert len(set(column(rows, "salt"))) == len(rows)
    for row in rows:
        assert re.fullmatch("[0-9a-f]{32}", row["salt"])
        assert row["payload_digest"] == digest_of({key: row[key] for key in PAYLOAD if key in row})
        assert row["digest"] == digest_of({key: row[key] for key in row.keys() - {*PAYLOAD, "digest"}})
    assert pick(story.verify().ok(), "ok", "rows", "head") == (True, 6, rows[-1]["digest"])


@pytest.mark.parametrize("suffix", ["/history", "/export", "/verify", "/fields/plan/blame"])
def test_an_unwritten_record_has_no_trail(job, suffix):
    job.get(suffix).refused("NOT_FOUND")


def test_the_whole_store_can_be_verified(serve):
    gateway = serve()
    for name in ("jobs/job-1", "jobs/job-1", "jobs/job-2"):
        gateway.client().record(name).put("memo", 1).ok()
    gateway.client().record("notes/a").put("text", 1).ok()
    assert pick(gateway.client().get("/v1/verify").ok(), "ok", "chains", "rows", "skipped") == (True, 3, 4, 0)
    assert pick(gateway.client("worker/0").get("/v1/verify").ok(), "chains", "rows", "skipped") == (2, 3, 1)
