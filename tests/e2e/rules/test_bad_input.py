"""Exact values, malformed requests and limits."""

import json

import pytest
from harness import column, on, race

MIB = 1 << 20


def put_literal(job, literal):
    return job.send("PUT", "/fields/memo", b'{"value":' + literal + b"}")


@pytest.mark.parametrize(
    "literal",
    [
        rb'"nul \u0000 inside"',
        rb'"\ud83d\ude00 \u2028 \u007f \\ \""',
        '"e\u0301 is not \u00e9"'.encode(),
        rb'{"":{"\u0000":[]},"a":null}',
        b"9007199254740993",
        b"-9223372036854775808",
        b"18446744073709551615",
        b"100000000000000000000",
        b"[0.1,5e-324,1.7976931348623157e308]",
        pytest.param(b"[" * 64 + b"]" * 64, id="64 deep"),
    ],
)
def test_values_survive_exactly(job, literal):
    put_literal(job, literal).ok()
    assert job.value("memo") == job.export()[0]["value"] == json.loads(literal)
    assert job.verify().ok()["ok"]


@pytest.mark.parametrize(
    "literal",
    [
        rb'"\ud800"',
        rb'"\udc00 alone"',
        b'"\xff"',
        b'"\xc0\xaf"',
        b'{"a":1,"a":2}',
        b"1e400",
        b"18446744073709551617",
        b"-9223372036854775809",
        b"NaN",
        b"[1,]",
        pytest.param(b"[" * 65 + b"]" * 65, id="65 deep"),
        pytest.param(b"[" * 200_000 + b"]" * 200_000, id="200000 deep"),
    ],
)
def test_a_value_that_cannot_be_kept_exactly_is_refused(job, literal):
    job.put("memo", "kept").ok()
    put_literal(job, literal).refused("MALFORMED")
    assert job.value("memo") == "kept"


@pytest.mark.parametrize("body", [b"", b"{", b'{"value":"cut', b'{"value":1} trailing', b"[]", b"value=1"])
def test_the_body_must_be_one_json_object(job, body):
    job.send("PUT", "/fields/memo", body).refused("MALFORMED")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "value"),
        ({"value": 1, "evidense": "typo"}, "evidense"),
        ({"value": 1, "evidence": 5}, "evidence"),
        ({"value": 1, "invocation": "text"}, "invocation"),
        ({"value": 1, "expected_version": "0"}, "expected_version"),
        ({"value": 1, "expected_version": -1}, "expected_version"),
        ({"value": 1, "based_on": "plan@1"}, "based_on"),
        ({"value": 1, "based_on": [{"field": "plan"}]}, "version"),
        ({"value": 1, "based_on": [on("plan", 0, kind="wall")]}, "kind"),
        ({"value": 1, "based_on": [on("plan", 0, inferred=True)]}, "inferred"),
    ],
)
def test_a_bad_member_is_named(job, body, cause):
    assert cause in job.send("PUT", "/fields/x", {"expected_version": 0, **body}).refused("MALFORMED")["message"]


@pytest.mark.parametrize("record_id", ["a%2Fb", "a%00b", "a%0Ab", "%FF", "%zz"])
def test_an_id_is_plain_text_without_slashes(gateway, record_id):
    gateway.client().record(f"notes/{record_id}").put("text", 1).refused("MALFORMED")


@pytest.mark.parametrize("query", [{"limit": "many"}, {"limit": -1}, {"cursor": "junk"}, {"feild": "memo"}])
def test_a_bad_query_parameter_is_named(job, query):
    job.put("memo", 1).ok()
    assert next(iter(query)) in job.get("/history", **query).refused("MALFORMED")["message"]


def test_the_body_limit(job):
    text = b"a" * (MIB - len(b'{"value":""}'))
    put_literal(job, b'"' + text + b'"').ok()
    put_literal(job, b'"' + text + b'a"').refused("TOO_LARGE")
    assert job.value("memo") == text.decode()


def test_the_id_limit_counts_bytes(gateway):
    longest = "notes/" + "%C3%A9" * 128
    gateway.client().record(longest).put("text", 1).ok()
    gateway.client().record(longest + "a").put("text", 1).refused("TOO_LARGE")


@pytest.mark.parametrize(
    ("member", "make", "limit", "code"),
    [
        ("evidence", lambda size: "e" * size, 65536, "TOO_LARGE"),
        ("invocation", lambda size: {"k": "v" * (size - len('{"k":""}'))}, 1024, "TOO_LARGE"),
        ("based_on", lambda count: [on("x", 0)] * count, 256, "MALFORMED"),
    ],
)
def test_the_limits_of_members(job, member, make, limit, code):
    job.put("memo", 1, **{member: make(limit)}).ok()
    job.put("memo", 1, **{member: make(limit + 1)}).refused(code)


def test_a_page_has_a_default_and_a_largest_size(job):
    race([lambda: [job.append("steps", 1).ok() for _ in range(126)]] * 8)
    assert len(job.history()) == 100
    assert len(job.history(limit=5000)) == 1000
    assert len(job.field("steps", after=0, limit=5000).ok()["entries"]) == 1000
    assert column(job.export(), "seq") == list(range(1, 1009))
