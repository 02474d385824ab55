"""An export is JSON Lines, from which another program can check the chain."""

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


def test_an_export_is_json_lines(story):
    assert story.get("/export").headers["Content-Type"].startswith("application/x-ndjson")


def test_the_chain_can_be_checked_without_kslate(story):
    rows = story.export()
    assert column(rows, "prev") == [None, *column(rows[:-1], "digest")]
    assert len(set(column(rows, "salt"))) == len(rows)
    for row in rows:
        assert re.fullmatch("[0-9a-f]{32}", row["salt"])
        assert row["payload_digest"] == digest_of({key: row[key] for key in PAYLOAD if key in row})
        assert row["digest"] == digest_of({key: row[key] for key in row.keys() - {*PAYLOAD, "digest"}})
    assert pick(story.verify().ok(), "ok", "rows", "head") == (True, 6, rows[-1]["digest"])
