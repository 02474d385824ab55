"""MCP over HTTP: both eras of the protocol, their faults, credentials, origins and the tools' schemas."""

import base64
import re

import pytest
from harness import Client, column, failure, kslate
from mcp_client import (
    META,
    STATELESS,
    TOOLS,
    VERSION_KEY,
    WITH_HANDSHAKE,
    HttpAgent,
    Result,
    notification,
    request,
    tool_call,
)

PAGE = "https://app.example"


@pytest.fixture
def agent(gateway):
    return HttpAgent(gateway.client())


def fault(reply):
    return reply.status, reply.body["error"]["code"]


def test_discovery(agent):
    result = agent.ask(request("server/discover", _meta=META))["result"]
    assert result["supportedVersions"] == [STATELESS, *WITH_HANDSHAKE]
    assert result["capabilities"] == {"tools": {}}
    assert "kslate_classes" in result["instructions"]


@pytest.mark.parametrize("method", ["server/discover", "tools/list"])
def test_stateless_listings_can_be_cached(agent, method):
    result = agent.ask(request(method, _meta=META))["result"]
    assert (result["resultType"], result["cacheScope"]) == ("complete", "public")
    assert result["ttlMs"] > 0
    assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "kslate"


@pytest.mark.parametrize("asked", [*WITH_HANDSHAKE, "2024-11-05", STATELESS, "2099-01-01"])
def test_the_handshake_agrees_on_a_version_and_opens_no_session(agent, asked):
    reply = agent.post(request("initialize", protocolVersion=asked, capabilities={}))
    result = reply.ok()["result"]
    assert result["protocolVersion"] == (asked if asked in WITH_HANDSHAKE else WITH_HANDSHAKE[0])
    assert (result["serverInfo"]["name"], result["capabilities"]) == ("kslate", {"tools": {}})
    assert (reply.headers["Content-Type"], reply.headers["Mcp-Session-Id"]) == ("application/json", None)


@pytest.mark.parametrize("version", [*WITH_HANDSHAKE, None])
def test_older_clients_need_no_handshake(agent, version):
    def post(message):
        return agent.post(message, {"MCP-Protocol-Version": version})

    assert post(request("ping")).ok()["result"] == {}
    assert list(post(request("tools/list")).ok()["result"]) == ["tools"]
    result = post(request("tools/call", name="kslate_classes", _meta={"progressToken": 1})).ok()["result"]
    assert "jobs" in Result(result).ok()["classes"]
    assert "resultType" not in result
    # 404 would tell these clients that their session has ended.
    assert fault(post(request("resources/list"))) == (200, -32601)


@pytest.mark.parametrize(
    "message", [notification("notifications/initialized"), {"jsonrpc": "2.0", "id": 1, "result": {}}], ids=str
)
def test_what_is_no_request_gets_no_answer(agent, message):
    reply = agent.post(message)
    assert (reply.status, reply.text) == (202, "")


def test_a_tool_call_without_an_id_does_nothing(agent, job):
    params = tool_call("put", record=job.name, field="memo", value="v")["params"]
    assert agent.post(notification("tools/call", **params)).status == 202
    job.get().refused("NOT_FOUND")


@pytest.mark.parametrize("name", ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"])
@pytest.mark.parametrize("value", [None, "2025-11-25"], ids=["missing", "different"])
def test_headers_must_match_the_body(agent, job, name, value):
    reply = agent.post(tool_call("put", record=job.name, field="memo", value="v"), {name: value})
    assert fault(reply) == (400, -32020)
    assert name in reply.body["error"]["message"]
    job.get().refused("NOT_FOUND")


def test_a_name_may_be_in_base64(agent):
    name = f"=?base64?{base64.b64encode(b'kslate_classes').decode()}?="
    assert Result(agent.post(tool_call("classes"), {"Mcp-Name": name}).ok()["result"]).ok()["classes"]


def test_an_unsupported_version_is_told_the_supported_ones(agent):
    for reply in [
        agent.post(request("tools/list", _meta=META | {VERSION_KEY: "2099-01-01"})),
        agent.post(request("tools/list"), {"MCP-Protocol-Version": "2099-01-01"}),
    ]:
        assert fault(reply) == (400, -32022)
        assert reply.body["error"]["data"] == {"supported": [STATELESS, *WITH_HANDSHAKE], "requested": "2099-01-01"}


@pytest.mark.parametrize("missing", META)
def test_a_stateless_request_needs_its_meta(agent, missing):
    message = request("tools/list", _meta={key: value for key, value in META.items() if key != missing})
    assert fault(agent.post(message, {"MCP-Protocol-Version": STATELESS, "Mcp-Method": "tools/list"})) == (400, -32602)


@pytest.mark.parametrize("method", ["resources/list", "ping", "initialize"])
def test_an_unknown_stateless_method(agent, method):
    assert fault(agent.post(request(method, _meta=META))) == (404, -32601)


def test_an_unknown_tool(agent):
    unknown = agent.post(tool_call("erase"))
    assert fault(unknown) == (200, -32602)
    assert "kslate_read" in unknown.body["error"]["message"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        (b'{"jsonrpc"', -32700),
        (b'"\xff"', -32700),
        pytest.param(b"[" * 100_000, -32700, id="deep"),
        (b"7", -32600),
        (b"[]", -32600),
        (b'{"id": 1, "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": [], "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": 1, "method": 7}', -32600),
    ],
)
def test_a_bad_message(agent, body, code):
    assert fault(agent.post(body)) == (400, code)


@pytest.mark.parametrize("params", [b"7", b"[]", b"null", b'{"name": 7, "_meta": 7}'])
def test_bad_params(agent, params):
    reply = agent.post(b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": %s}' % params)
    assert reply.body["error"]["code"] == -32602


@pytest.mark.parametrize("given", [0, "", "é", 2**53 + 1])
def test_the_id_comes_back(agent, given):
    assert agent.post(request("ping") | {"id": given}).ok()["id"] == given


def test_only_the_oldest_revision_has_batches(agent, job):
    appends = [
        request("tools/call", name="kslate_append", arguments={"record": job.name, "field": "steps", "value": value})
        for value in "ab"
    ]
    batch = [appends[0], notification("notifications/initialized"), request("nothing"), appends[1]]
    assert fault(agent.post(batch, {"MCP-Protocol-Version": "2025-06-18"})) == (400, -32600)
    assert fault(agent.post([request("ping")] * 17)) == (400, -32600)
    first, unknown, second = responses = agent.post(batch).ok()
    assert column(responses, "id") == [message["id"] for message in batch if "id" in message]
    assert [Result(response["result"]).ok()["version"] for response in (first, second)] == [1, 2]
    assert unknown["error"]["code"] == -32601


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_there_is_no_stream_to_open_and_no_session_to_end(gateway, method):
    reply = gateway.client().request(method, "/mcp")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize("token", [None, "wrong"])
def test_it_needs_a_credential(gateway, token):
    reply = HttpAgent(Client(gateway, token)).post(request("tools/list", _meta=META))
    reply.refused("UNAUTHENTICATED")
    assert reply.headers["WWW-Authenticate"].startswith("Bearer")


def test_no_page_may_call_by_default(agent, gateway):
    for origin in [PAGE, "null", gateway.url]:
        reply = agent.post(request("ping"), {"Origin": origin, "Host": origin.rpartition("/")[2]})
        assert "--allow-origin" in reply.refused("SCOPE_DENIED")["message"]
        assert reply.headers["Access-Control-Allow-Origin"] is None


def test_an_allowed_page_may_call_and_read_the_answer(serve):
    own = serve("--allow-origin", "http://localhost:3000", "--allow-origin", PAGE)
    stranger = own.client(None).with_header("Origin", PAGE)
    preflight = stranger.request("OPTIONS", "/mcp")
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    replies = [preflight, HttpAgent(stranger).post(request("ping"))]
    replies.append(HttpAgent(own.client()).post(request("ping"), {"Origin": PAGE}))
    shown = [(reply.status, reply.headers["Access-Control-Allow-Origin"]) for reply in replies]
    assert shown == [(204, PAGE), (401, PAGE), (200, PAGE)]
    for origin in [f"{PAGE}:444", f"{PAGE}.test", "http://app.example"]:
        HttpAgent(own.client()).post(request("ping"), {"Origin": origin}).refused("SCOPE_DENIED")


@pytest.mark.parametrize("origin", ["*", "app.example", f"{PAGE}/", "https://*.example"])
def test_an_origin_that_could_never_match_is_a_usage_error(new_gateway, origin):
    assert "--allow-origin" in failure(kslate(*new_gateway("--allow-origin", origin).arguments), 2)


def assert_portable(schema):
    """Only what every model provider accepts."""
    own_keys = {"object": {"properties", "required"}, "array": {"items"}, "string": (), "integer": (), "boolean": ()}
    assert set(schema) <= {"type", "description", *own_keys[schema["type"]]}
    if schema["type"] == "array":
        assert_portable(schema["items"])
    if schema["type"] == "object":
        assert schema["properties"] and set(schema.get("required", [])) <= set(schema["properties"])
        for name, member in schema["properties"].items():
            assert re.fullmatch("[a-z_]{1,64}", name) and member["description"]
            assert member["type"] != "object"
            assert_portable(member)


def test_the_tools_have_flat_schemas(agent):
    tools = agent.ask(request("tools/list", _meta=META))["result"]["tools"]
    assert column(tools, "name") == TOOLS
    for tool in tools:
        assert tool["description"] and "outputSchema" not in tool
        assert_portable(tool["inputSchema"])
    writing = [tool["name"].removeprefix("kslate_") for tool in tools if not tool["annotations"]["readOnlyHint"]]
    assert writing == [
        *("put", "append", "claim", "release", "claim_next", "checkpoint"),
        *("request", "decline", "grant", "spend", "revoke"),
        *("cancel", "retry", "force_release", "delete", "stop", "unstop"),
    ]


def test_the_tools_that_replace_or_use_up_something_say_so(agent):
    tools = agent.ask(request("tools/list", _meta=META))["result"]["tools"]
    marked = [tool["name"].removeprefix("kslate_") for tool in tools if tool["annotations"]["destructiveHint"]]
    assert marked == [
        "put",
        "checkpoint",
        "decline",
        "grant",
        "spend",
        "revoke",
        "cancel",
        "retry",
        "force_release",
        "delete",
        "stop",
        "unstop",
    ]
