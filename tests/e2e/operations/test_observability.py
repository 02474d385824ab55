"""Metrics and logs."""

import json
import re
from pathlib import Path

import pytest
from harness import Client, token_of

SAMPLE = re.compile(r'[a-z_]+(\{[a-z_]+="[^"]*"(,[a-z_]+="[^"]*")*\})? [-+.e0-9]+')


@pytest.mark.both_stores
def test_requests_are_counted_by_outcome(serve):
    gateway = serve()
    job = gateway.client().record("jobs/job-1")
    job.plan("a", 0).ok()
    job.plan("b", 0).refused("STALE")
    job.plan("c", 0).refused("STALE")
    job.by("guest").field("plan").refused("SCOPE_DENIED")
    job.by(None).get().refused("UNAUTHENTICATED")
    for outcome, count in {"STALE": 2, "SCOPE_DENIED": 1, "UNAUTHENTICATED": 1}.items():
        assert gateway.metric("kslate_requests_total", outcome=outcome) == count
    assert gateway.metric("kslate_requests_total", outcome="OK") >= 1
    assert gateway.metric("kslate_request_duration_seconds_count") >= 5
    assert gateway.metric("kslate_batch_writes_count") >= 1
    assert gateway.metric("kslate_connections") >= 1


def test_metrics_are_prometheus_text_without_callers_words(gateway):
    gateway.client().record("notes/callers-word").put("text", 1).ok()
    gateway.client().record("callers-word/1").get().refused("NOT_FOUND")
    gateway.client().get("/callers-word").refused("NOT_FOUND")
    reply = gateway.client(None).get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain")
    assert "callers-word" not in reply.text
    for line in reply.text.splitlines():
        assert line.startswith(("# HELP ", "# TYPE ")) or SAMPLE.fullmatch(line)


@pytest.mark.both_stores
def test_the_log_is_json_lines_and_never_holds_a_token(serve):
    gateway = serve("--log-level", "debug")
    job = gateway.client().record("jobs/job-1")
    job.put("memo", 1).ok()
    job.by("guest").field("memo").refused("SCOPE_DENIED")
    Client(gateway, "s3cret.unknown").get("/v1/whoami").refused("UNAUTHENTICATED")
    gateway.client(None).get("/v1/whoami", access_token=token_of("lead")).refused("UNAUTHENTICATED")
    gateway.client().record("notes/line%0Abreak%FF").get().refused("MALFORMED")
    gateway.reload(gateway.keys, "keys: [{ name: a, token: 's3cret.unclosed }]", "keys_rejected")
    gateway.stop()

    log = gateway.log.read_text()
    assert "s3cret" not in log
    for line in log.splitlines():
        assert json.loads(line).keys() >= {"time", "level", "event"}
    assert any("SCOPE_DENIED" in entry.values() for entry in gateway.events("refused"))


def test_the_store_never_holds_a_token(gateway, job):
    job.keyed("k").scoped("turn").put("memo", 1).ok()
    for path in Path(gateway.store).iterdir():
        assert b"s3cret" not in path.read_bytes()
