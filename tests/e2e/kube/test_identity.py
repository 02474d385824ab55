"""ServiceAccount tokens, reviewed by a real API server."""

import json

import grpc
import pytest
from grpc_client import WITH_GRPC, Stub, open_channel, refusal_in
from harness import Client, class_yaml, eventually, output, pick
from mcp_client import HttpAgent

pytest_plugins = ["kube_fixtures"]
pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("cluster")]

FIELDS = """{
    open: { mode: soft },
    declared: { mode: soft, minIdentityStrength: issuer-declared },
    account: { mode: soft, minIdentityStrength: sa-bound },
    pod: { mode: soft, minIdentityStrength: pod-bound } }"""


@pytest.fixture
def reviewing(cluster, namespace, launch, policy_file):
    """Starts a gateway whose class `vault` admits `lead` and the namespace's accounts, of which `agent` exists."""
    roles = f'{{ all: {{ identities: ["sa:{namespace.name}/*", apikey:lead], read: ["*"], write: ["*"] }} }}'
    policy = policy_file(class_yaml("vault", FIELDS, roles=roles))
    namespace.create("serviceaccounts", "agent")
    reviews = ("--identity=k8s-sa,apikey", "--kubeconfig", cluster.kubeconfig)
    return lambda *flags: launch("--policy", policy, *reviews, *flags)


def over_http(gateway, token, _):
    return lambda field: Client(gateway, token).record("vault/1").put(field, 1).outcome


def over_mcp(gateway, token, _):
    def put(field):
        agent = HttpAgent(Client(gateway, token))
        if (refusal := agent.post({"jsonrpc": "2.0", "id": 1, "method": "ping"})).status == 401:
            return refusal.outcome
        return agent.call("put", record="vault/1", field=field, value=1).outcome

    return put


def over_grpc(gateway, token, cleanup):
    stub = Stub(cleanup.enter_context(open_channel(gateway)), None, {"authorization": f"Bearer {token}"})

    def put(field):
        try:
            stub.Put(record="vault/1", field=field, value_json="1")
        except grpc.RpcError as error:
            return refusal_in(error).error
        return "OK"

    return put


@pytest.mark.parametrize("transport", [over_http, over_grpc, over_mcp], ids=["http", "grpc", "mcp"])
def test_each_strength_opens_its_fields_and_shows_in_blame(namespace, reviewing, cleanup, transport):
    gateway = reviewing(*WITH_GRPC)
    namespace.new_pod("agent-0", "agent")
    tokens = {
        "shared-secret": gateway.client().token,
        "sa-bound": namespace.token("agent"),
        "pod-bound": namespace.token("agent", pod="agent-0"),
        "another audience": namespace.token("agent", audience="other"),
    }
    puts = {name: transport(gateway, token, cleanup) for name, token in tokens.items()}
    assert {name: [put(field) for field in ("open", "declared", "account", "pod")] for name, put in puts.items()} == {
        "shared-secret": ["OK", "WEAK_IDENTITY", "WEAK_IDENTITY", "WEAK_IDENTITY"],
        "sa-bound": ["OK", "OK", "OK", "WEAK_IDENTITY"],
        "pod-bound": ["OK"] * 4,
        "another audience": ["UNAUTHENTICATED"] * 4,
    }
    agent = f"sa:{namespace.name}/agent"
    expected = {("apikey:lead", "shared-secret"), (agent, "sa-bound"), (agent, "pod-bound")}
    rows = gateway.client().record("vault/1").blame("open").ok()["rows"]
    assert {pick(row, "author", "identity_strength") for row in rows} == expected
    printed = output(gateway.client().cli("blame", "vault/1", "open"))
    assert all(f"{author} ({strength})" in printed for author, strength in expected)


def test_a_row_names_the_pod_and_the_account_by_uid(cluster, namespace, reviewing):
    gateway = reviewing()
    account = cluster.call("GET", f"{namespace.core}/serviceaccounts/agent")["metadata"]["uid"]
    pod = namespace.new_pod("agent-0", "agent")["metadata"]["uid"]
    token = namespace.token("agent", pod="agent-0")
    record = Client(gateway, token).record("vault/1")
    record.put("pod", 1).ok()
    assert record.history()[0]["identity_detail"] == {"uid": account, "pod": "agent-0", "pod_uid": pod}
    assert record.verify().ok()["ok"]
    assert token not in json.dumps(record.export()) + gateway.log.read_text()

    namespace.create("secrets", "anchor")
    answer = gateway.whoami(namespace.token("agent", secret="anchor")).ok()
    assert pick(answer, "identity_strength", "identity_detail") == ("sa-bound", {"uid": account})


def test_a_role_for_a_namespace_admits_no_other(cluster, namespace, reviewing):
    gateway = reviewing()
    other = cluster.new_namespace()
    for place, outcome in [(namespace, "OK"), (other, "SCOPE_DENIED")]:
        place.create("serviceaccounts", "newcomer")
        assert Client(gateway, place.token("newcomer")).record("vault/1").put("open", 1).outcome == outcome


def test_only_the_configured_audience_is_accepted(namespace, reviewing):
    gateway = reviewing("--k8s-audience=records")
    gateway.whoami(namespace.token("agent", audience="records")).ok()
    for audience in ("kslate", None):
        assert "audience" in gateway.whoami(namespace.token("agent", audience)).refused("UNAUTHENTICATED")["message"]


def test_a_token_with_another_tokens_signature_is_refused(namespace, reviewing):
    gateway = reviewing()
    first, second = namespace.token("agent"), namespace.token("agent")
    gateway.whoami(first).ok()
    gateway.whoami(f"{first.rpartition('.')[0]}.{second.rpartition('.')[2]}").refused("UNAUTHENTICATED")


def test_tokens_and_watches_end_with_their_pod_or_account(cluster, namespace, reviewing):
    """This waits out the API server's own cache of ten seconds."""
    gateway = reviewing("--identity-cache=0.2s")
    namespace.create("serviceaccounts", "retired")
    for name in ("deleted", "replaced", "alive"):
        namespace.new_pod(name, "agent")
    deleted, replaced, alive = (namespace.token("agent", pod=name) for name in ("deleted", "replaced", "alive"))
    retired = namespace.token("retired")
    for token in (deleted, replaced, retired, alive):
        gateway.whoami(token).ok()

    with Client(gateway, deleted).records("vault").watch() as feed:
        for path in ("pods/deleted", "pods/replaced", "serviceaccounts/retired"):
            cluster.call("DELETE", f"{namespace.core}/{path}")
        namespace.new_pod("replaced", "agent")
        for token in (deleted, replaced, retired):
            eventually(lambda token=token: gateway.whoami(token).outcome == "UNAUTHENTICATED")
        Client(gateway, alive).record("vault/1").put("pod", 1).ok()
        assert list(feed) == []


def test_the_cli_takes_a_projected_token(namespace, reviewing, tmp_path):
    gateway = reviewing()
    namespace.new_pod("agent-0", "agent")
    token = tmp_path / "token"
    token.write_text(namespace.token("agent", pod="agent-0"))
    output(gateway.client().cli("put", "vault/1", "pod", "1", env={"KSLATE_TOKEN_FILE": str(token)}))
    assert gateway.client().record("vault/1").history()[0]["author"] == f"sa:{namespace.name}/agent"
