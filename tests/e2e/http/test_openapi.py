"""The OpenAPI document describes what the gateway really takes and sends."""

import re

import jsonschema
import pytest
from harness import cite, on, write

RECORD = "/v1/records/{}/{}"
ROUTES = {
    "/v1/whoami": {"get"},
    "/v1/classes": {"get"},
    "/v1/classes/{}": {"get"},
    "/v1/verify": {"get"},
    "/v1/verify/tree": {"get"},
    "/v1/head": {"get"},
    "/v1/archive/{}/{}": {"get"},
    RECORD: {"get"},
    RECORD + "/fields/{}": {"get", "put", "post"},
    RECORD + "/fields/{}/claim": {"put"},
    RECORD + "/fields/{}/blame": {"get"},
    RECORD + "/checkpoint": {"get", "put"},
    RECORD + "/history": {"get"},
    RECORD + "/export": {"get"},
    RECORD + "/verify": {"get"},
    RECORD + "/proof": {"get"},
    RECORD + "/redactions": {"post"},
    RECORD + "/fields/{}/impact": {"get"},
    RECORD + "/fields/{}/why": {"get"},
    "/v1/records/{}": {"get"},
    "/v1/claims/{}/{}": {"post"},
    "/v1/watch/{}": {"get"},
    "/v1/history/{}": {"get"},
    "/v1/transactions": {"post"},
    "/v1/requests/{}": {"get"},
    "/v1/views/{}/{}": {"get"},
    "/v1/boards/{}/{}": {"get"},
    "/v1/contention/{}": {"get"},
    "/v1/reviews/{}": {"get"},
    RECORD + "/requests": {"post"},
    RECORD + "/requests/{}": {"get"},
    RECORD + "/requests/{}/decline": {"post"},
    **{f"{RECORD}/fields/{{}}/{verb}": {"post"} for verb in ("grant", "spend", "revoke")},
}


@pytest.fixture(scope="module")
def document(gateway):
    return gateway.client(None).get("/v1/openapi.json").ok()


def operation_at(document, method, path):
    (item,) = [item for route, item in document["paths"].items() if re.fullmatch(re.sub("{.*?}", "[^/]+", route), path)]
    return item[method.lower()]


def validate(document, described, instance, media_type="application/json"):
    resolver = jsonschema.RefResolver.from_schema(document)
    if "$ref" in described:
        _, described = resolver.resolve(described["$ref"])
    schema = described["content"][media_type]["schema"]
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(instance)


def check_traffic(document, client, calls):
    for method, path, body, status in calls:
        operation = operation_at(document, method, path.partition("?")[0])
        if body:
            validate(document, operation["requestBody"], body)
        reply = client.request(method, path, body)
        assert reply.status == status, reply.text
        responses = operation["responses"]
        if status == 204:
            assert "content" not in responses["204"]
        else:
            validate(document, responses.get(str(status)) or responses.get("4XX") or responses["default"], reply.body)


def test_every_route_is_described(document):
    assert document["openapi"].startswith("3.1")
    described = {re.sub("{.*?}", "{}", route): set(item) for route, item in document["paths"].items()}
    for route, methods in ROUTES.items():
        assert methods <= described[route]


def test_the_schemas_are_valid_json_schema(document):
    assert document["components"]["schemas"]
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.both_stores
def test_real_traffic_fits_the_schemas(document, gateway, job):
    plan = {"value": "a", "expected_version": 0, "evidence": "e", "invocation": {"model": "m"}}
    calls = [
        ("GET", job.path, None, 404),
        ("PUT", f"{job.path}/fields/plan", plan, 201),
        ("PUT", f"{job.path}/fields/plan", plan, 409),
        ("POST", f"{job.path}/fields/steps", {"value": None, "based_on": [on("plan", 1)]}, 200),
        ("POST", f"{job.path}/fields/steps", {"value": 1, "based_on": [on("plan", 0)]}, 409),
        ("PUT", f"{job.path}/fields/work/claim", {"instance": "a"}, 200),
        ("PUT", f"{job.path}/fields/work/claim", {"instance": "a", "lease_seconds": 0}, 200),
        *[("PUT", f"{job.path}/checkpoint", {"document": {"goal": "g"}, "role": "lead"}, 200)] * 2,
        ("GET", f"{job.path}/checkpoint?role=lead", None, 200),
        *[
            ("GET", job.path + suffix, None, 200)
            for suffix in ("", "/fields/steps", "/fields/plan/blame", "/history", "/verify", "/proof?seq=1")
        ],
        *[("GET", path, None, 200) for path in ("/v1/whoami", "/v1/classes", "/v1/classes/jobs")],
        *[("GET", path, None, 200) for path in ("/v1/head", "/v1/head?since=1", "/v1/verify/tree")],
    ]
    check_traffic(document, gateway.client("both"), calls)


@pytest.mark.both_stores
def test_fleet_traffic_fits_the_schemas(document, tickets):
    first, second = tickets["a"], tickets["b"]
    plan = write("put", first, "plan", value="a", expected_version=0, evidence="e")
    note = write("put", second, "note", value=1, based_on=[first.at("plan", 1)])
    claim_next, board = (f"/v1/{route}/{tickets.name}/work" for route in ("claims", "boards"))
    calls = [
        ("POST", "/v1/transactions", {"writes": [plan, write("claim", first, "chore")]}, 200),
        ("POST", "/v1/transactions", {"writes": [note]}, 200),
        ("POST", "/v1/transactions", {"writes": [note, plan]}, 409),
        ("POST", claim_next, {"where": {"note": 1}, "lease_seconds": 9, "instance": "i", "wait_seconds": 0}, 200),
        ("POST", claim_next, {"where": {"note": 1}}, 204),
        ("PUT", f"{second.path}/fields/work/claim", {"instance": "i", "lease_seconds": 0, "done": True}, 200),
        ("PUT", f"{first.path}/fields/plan", {"value": "b", "expected_version": 1}, 200),
        ("PUT", f"{second.path}/fields/note", {"value": 2, "based_on": [first.at("plan", 1)]}, 409),
        ("GET", f"{second.path}/fields/note/why?version=1", None, 200),
        ("POST", f"{first.path}/redactions", {"seq": 1, "evidence": "e"}, 200),
        ("GET", f"{second.path}/fields/note/why?version=1", None, 200),
        ("GET", f"{first.path}/fields/plan/impact?version=1", None, 200),
        *[("GET", path, None, 200) for path in (second.path, f"{first.path}?at=1", f"/v1/history/{tickets.name}")],
        *[("GET", tickets.path + query, None, 200) for query in ("?limit=1", "?task=work&state=done")],
        *[("GET", board + query, None, 200) for query in ("", "?states=done,outdated&fields=note&limit=1")],
        ("GET", f"{board}?states=busy", None, 400),
        ("GET", f"/v1/contention/{tickets.name}?since=2020-01-01T00:00:00Z", None, 200),
        *[("GET", f"{first.path}/history?{query}", None, 200) for query in ("from=1", "field=plan&version=2")],
        ("GET", f"{first.path}/history?epoch=another", None, 404),
    ]
    check_traffic(document, tickets.client, calls)
    described = operation_at(document, "GET", f"/v1/watch/{tickets.name}")["responses"]["200"]
    with tickets.watch(cursor="start") as feed:
        validate(document, described, feed.take(1)[0], "text/event-stream")


@pytest.mark.both_stores
def test_owners_traffic_fits_the_schemas(document, change, paper):
    first, path = cite(paper.put("note", 1).ok()), change.path
    paper.put("note", 2).ok()
    cites = [first, first | {"store": "far"}]
    grant = {"value": {"a": 1}, "to": "apikey:both", "expires_seconds": 60, "expected_version": 0, "cites": cites}
    both = [
        write("grant", change, "permit", **grant | {"expected_version": 2}),
        write("revoke", change, "permit", expected_version=3),
    ]
    calls = [
        *[("POST", f"{path}/requests", {"field": "permit", "value": 1, "evidence": "e"}, 202)] * 2,
        *[("GET", route, None, 200) for route in (f"{path}/requests/1", "/v1/requests/changes?limit=1")],
        ("GET", "/v1/reviews/changes", None, 200),
        ("POST", f"{path}/fields/permit/spend", {"value": 1}, 409),
        ("POST", f"{path}/fields/permit/grant", grant | {"answers": 1}, 201),
        *[("POST", f"{path}/requests/2/decline", {"evidence": "e"}, status) for status in (200, 409)],
        *[("POST", f"{path}/fields/permit/spend", {"value": {"a": 1}}, status) for status in (200, 409)],
        ("POST", f"{path}/fields/permit/revoke", {"expected_version": 2}, 409),
        ("PUT", f"{path}/fields/status", {"value": "merged", "expected_version": 0}, 409),
        ("PUT", f"{path}/fields/note", {"value": 1, "basis": [first, first | {"record": "papers/none"}]}, 409),
        ("PUT", f"{path}/fields/note", {"value": 1, "cites": [first | {"record": "papers/none"}]}, 422),
        ("POST", f"{path}/fields/log", {"value": 1, "cites": cites}, 200),
        ("POST", "/v1/transactions", {"writes": both}, 200),
        *[("GET", path + suffix, None, 200) for suffix in ("", "/requests/1", "/requests/2", "/history", "/verify")],
        *[("GET", route, None, 200) for route in (f"/v1/views/{change.name}", "/v1/classes/changes", "/v1/verify")],
        ("GET", "/v1/reviews/changes?limit=1", None, 200),
    ]
    check_traffic(document, change.by("both").client, calls)


@pytest.mark.parametrize("dots", [".", ".."])
def test_an_id_of_dots_may_follow_an_encoded_slash(tickets, dots):
    path = f"{tickets.path}/%2F{dots}"
    assert tickets.client.request("PUT", f"{path}/fields/note", {"value": 1}).ok()["record"] == f"{tickets.name}/{dots}"
    assert tickets.client.get(path).ok() == tickets.client.get(f"{tickets.path}/{'%2E' * len(dots)}").ok()
    for other in (f"{path}a", f"{tickets.path}/%2F..."):
        tickets.client.get(other).refused("MALFORMED")
