"""The official MCP clients, run by tests/mcp_clients/drive.mjs."""

import json
import subprocess

import pytest
from harness import KSLATE, ROOT, TIMEOUT, column, install_node_modules, output, pick
from mcp_client import OPERATORS_TOOLS, OWNERS_TOOLS, STATELESS, TOOLS, WITH_HANDSHAKE, Result, tool_call

CLIENTS = ROOT / "tests" / "mcp_clients"
VERSIONS = {"v1": WITH_HANDSHAKE[0], "v2": STATELESS, "v2-legacy": WITH_HANDSHAKE[0]}


@pytest.fixture(scope="session")
def drive():
    def run(*command, **options):
        return output(subprocess.run(command, cwd=CLIENTS, capture_output=True, text=True, **options))

    install_node_modules(CLIENTS)
    return lambda **plan: json.loads(run("node", "drive.mjs", input=json.dumps(plan), timeout=TIMEOUT))


def call(tool, **arguments):
    return {name: value for name, value in tool_call(tool, **arguments)["params"].items() if name != "_meta"}


def over_http(*gateways):
    return {"urls": [f"{gateway.url}/mcp" for gateway in gateways], "token": gateways[0].client().token}


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("client", VERSIONS)
def test_a_client_calls_every_tool_for_records_and_work(drive, tickets, ticket, client, transport):
    at = {"record": ticket.name}
    calls = [
        call("classes", cls=tickets.name),
        call("put", **at, field="plan", value="drain é", expected_version=0),
        call("read", **at, field="plan", scope="turn"),
        call("append", **at, field="steps", value_json=str(2**63 - 1), scope="turn"),
        call("claim_next", cls=tickets.name, field="work"),
        call("checkpoint", **at, document='{"goal": "g"}'),
        call("resume", **at),
        call("release", **at, field="work", done=True),
        call("claim", **at, field="chore"),
        call("wait", **at, after=1),
        call("list", cls=tickets.name),
        call("count", cls=tickets.name),
        call("history", **at),
        call("blame", **at, field="plan"),
        call("impact", **at, field="plan"),
    ]
    assert sorted(column(calls, "name")) == sorted(set(TOOLS) - {*OWNERS_TOOLS, *OPERATORS_TOOLS})
    calls += [call("put", **at, field="plan", value="late", expected_version=0), call("erase")]
    stdio = {"stdio": {"command": str(KSLATE), "args": ["mcp"], "env": tickets.client.settings}}
    seen = drive(client=client, calls=calls, **(stdio if transport == "stdio" else over_http(tickets.client.gateway)))

    assert pick(seen, "server", "tools", "errors") == ("kslate", TOOLS, [])
    assert "kslate_classes" in seen["instructions"]
    if client != "v1":
        assert seen["version"] == VERSIONS[client]
    *applied, stale, unknown = seen["results"]
    impact = [Result(result).ok() for result in applied][-1]
    assert column(impact["dependents"], "field") == ["steps", "work"]
    assert column(ticket.field("steps").ok()["entries"], "value") == [2**63 - 1]
    assert Result(stale).refused("STALE")["value"] == "drain é"
    assert unknown == {"code": -32602}
    # Closing the client ends the stdio process, which lets its claims go.
    assert ticket.field("chore").ok()["owner"] == (None if transport == "stdio" else "apikey:lead")


@pytest.mark.parametrize("client", VERSIONS)
def test_a_client_calls_every_tool_for_owners(drive, owners, change, client):
    at, permit = {"record": change.name}, {"record": change.name, "field": "permit", "value": "deploy"}
    terms = {"to": "apikey:both", "expires_seconds": 60}
    calls = [
        *[call("request", **permit)] * 2,
        call("requests", cls="changes"),
        call("decline", **at, request=2, evidence="asked twice"),
        call("grant", **permit, **terms, expected_version=0, answers=1),
        call("answer", **at, request=1),
        call("spend", **permit),
        call("grant", **permit, **terms, expected_version=2),
        call("revoke", **at, field="permit", expected_version=3),
        call("view", **at),
    ]
    assert set(column(calls, "name")) == set(OWNERS_TOOLS)
    seen = drive(client=client, calls=calls, **over_http(owners) | {"token": owners.client("both").token})
    assert [Result(result).as_over_http() for result in seen["results"]][-1] == change.view().ok()
    assert column(change.export(), "op") == ["request", "request", "decline", "grant", "spend", "grant", "revoke"]


@pytest.mark.postgres
@pytest.mark.parametrize("client", ["v1", "v2"])
def test_a_client_that_starts_on_one_gateway_can_call_another(drive, fleet, client):
    at = {"record": "jobs/job-1"}
    calls = [
        call("read", **at, field="x", scope="turn"),
        call("put", **at, field="x", value="a", expected_version=0),
        call("append", **at, field="steps", value="late", scope="turn"),
    ]
    seen = drive(client=client, calls=calls, **over_http(*fleet))
    assert [Result(result).outcome for result in seen["results"]] == ["NOT_FOUND", "OK", "STALE_PREMISE"]
    assert seen["posts"][0]["method"] == ("initialize" if client == "v1" else "server/discover")
    posts = [post for post in seen["posts"] if post["method"] == "tools/call"]
    assert (len(set(column(posts, "url"))), set(column(posts, "version"))) == (3, {VERSIONS[client]})
