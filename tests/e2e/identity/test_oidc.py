"""The `oidc` provider, against a real issuer."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import pytest
from callers import TRANSPORTS, Caller, new_record, running_gateway
from certificates import serving
from grpc_client import error_of
from harness import (
    ROOT,
    TIMEOUT,
    Client,
    Gateway,
    column,
    eventually,
    failure,
    install_node_modules,
    kslate,
    output,
    pick,
    race,
    token_of,
)
from issuers import Key, claims_in, encode, running_issuers, sleep_until_expired

pytestmark = pytest.mark.xdist_group("issuers")

ALGORITHMS = ["RS256", "ES256"]
ALICE = "oidc:corp/alice"
METADATA = "/.well-known/oauth-protected-resource"


@pytest.fixture(scope="module")
def corp(new_issuer):
    return new_issuer()


@pytest.fixture(scope="module")
def partner(new_issuer):
    return new_issuer()


@pytest.fixture(scope="module")
def shared(tmp_path_factory, corp, partner):
    """Trusts two issuers, whose keys stay as they are."""
    flags = (*corp.flags(), *partner.flags("partner"))
    with running_gateway(tmp_path_factory.mktemp("gateway"), "oidc,apikey", *flags) as gateway:
        yield gateway


@pytest.fixture
def trusting(serve_with, issuer):
    """Starts a gateway for this test's own issuer."""
    return lambda *flags: serve_with("oidc,apikey", *issuer.flags(), *flags)


def warmed(gateway, issuer):
    """Returns once the gateway has the issuer's keys."""
    Caller(gateway, issuer.token()).whoami().ok()
    return gateway


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("alg", ALGORITHMS)
def test_a_token_names_its_bearer(shared, corp, alg, transport):
    row = Caller(shared, corp.token(alg=alg)).row(transport)
    assert pick(row, "author", "identity_strength") == (ALICE, "issuer-declared")
    assert row["identity_detail"] == {"issuer": corp.url, "subject": "alice"}


def test_the_other_algorithms(trusting, issuer):
    others = ["RS384", "RS512", "PS256", "PS384", "PS512", "ES384", "ES512"]
    issuer.publish(*issuer.keys, *map(Key, others))
    gateway = trusting()
    assert {alg: Caller(gateway, issuer.token(alg=alg)).author() for alg in others} == dict.fromkeys(others, ALICE)


def test_a_subject_is_named_under_its_own_issuer(shared, partner):
    assert Caller(shared, partner.token()).author() == "oidc:partner/alice"


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("alg", ALGORITHMS)
def test_what_the_issuer_did_not_grant_is_refused(shared, corp, partner, alg, transport):
    key, foreign = corp.key(alg), partner.key(alg)
    header, _, signature = corp.token(alg=alg).split(".")
    tokens = {
        "alg none": corp.forge(key, {"alg": "none"}, sign=lambda _: b""),
        "alg None": corp.forge(key, {"alg": "None", "kid": None}, sign=lambda _: b""),
        "no signature": corp.forge(key, sign=lambda _: b""),
        "a signature of zeros": corp.forge(key, sign=lambda data: bytes(len(key.sign(data)))),
        "HMAC with the public key": corp.forge(key, {"alg": "HS256"}, sign=key.hmac_with_public_half),
        "another audience": corp.token(alg=alg, audience="billing"),
        "another issuer's key": corp.forge(foreign),
        "another issuer's key under this key's id": corp.forge(foreign, {"kid": key.kid}),
        "a key of its own": corp.forge(foreign, {"kid": None, "jwk": foreign.jwk(), "jku": f"{partner.url}/jwks"}),
        "another token's claims": f"{header}.{corp.token('bob', alg).split('.')[1]}.{signature}",
        "expired": corp.forge(key, exp=int(time.time()) - 1),
    }
    refusals = {name: Caller(shared, token).put(transport, new_record()) or {} for name, token in tokens.items()}
    assert {name: refusal.get("error") for name, refusal in refusals.items()} == dict.fromkeys(
        tokens, "UNAUTHENTICATED"
    )
    assert "audience" in refusals["another audience"]["message"]
    assert "expired" in refusals["expired"]["message"]
    assert Caller(shared, corp.forge(key)).author(transport) == ALICE


@pytest.mark.parametrize(
    "changes",
    [
        {"exp": None},
        {"exp": "never"},
        {"nbf": 2**33},
        {"aud": None},
        {"aud": []},
        {"aud": ["billing", "kslate-staging"]},
        {"sub": None},
        {"sub": ""},
        {"sub": ["alice"]},
        {"sub": "*"},
        {"sub": "ali*"},
        {"sub": "alice\nv2  oidc:corp/bob"},
        {"iss": None},
        {"header": {"crit": ["exp"]}},
        {"header": {"alg": None}},
        {"header": {"alg": "RS256"}},
        {"padding": "x" * 13000},
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_a_signed_token_with_a_fault_is_refused(shared, corp, changes):
    Caller(shared, corp.forge(corp.key("ES256"), **changes)).refused("UNAUTHENTICATED")


def test_what_other_issuers_put_in_their_tokens(shared, corp):
    forge = partial(corp.forge, corp.key("RS256"))
    tokens = [
        forge(aud=["billing", "kslate"]),
        forge(nbf=int(time.time()) + 30),
        forge(exp=time.time() + 600.5),
        forge({"kid": None}),
        forge({"typ": "JWT"}, groups=[f"group-{number}" for number in range(600)]),
    ]
    assert [Caller(shared, token).author() for token in tokens] == [ALICE] * len(tokens)


def test_what_is_no_jwt_is_refused(shared, corp):
    header, claims, signature = corp.token().split(".")
    pieces = ["", "!", encode(b"[]"), encode(b"\xff"), encode(b"[" * 5000)]
    tokens = [".", "..", f"{header}.{claims}", f"{header}.{claims}.{signature}.{signature}"]
    tokens += [f"{piece}.{claims}.{signature}" for piece in pieces] + [f"{header}.{p}.{signature}" for p in pieces]
    for token in tokens:
        Caller(shared, token).whoami().refused("UNAUTHENTICATED")


def test_an_issuer_that_is_not_listed_is_never_called(shared, corp, issuer):
    Caller(shared, issuer.token()).refused("UNAUTHENTICATED")
    Caller(shared, corp.forge(corp.key("RS256"), iss=corp.url + "/")).refused("UNAUTHENTICATED")
    assert issuer.fetches == 0


def test_an_issuer_is_named_with_its_scheme(shared, corp):
    """Google may leave it out, which is of no use with a gateway that does not trust Google."""
    for name in (corp.url.partition("://")[2], "accounts.google.com"):
        assert name in Caller(shared, corp.forge(corp.key("RS256"), iss=name)).refused("UNAUTHENTICATED")


def test_a_short_rsa_key_is_not_used(trusting, issuer):
    short = Key("RS256", bits=1024)
    issuer.publish(*issuer.keys, short)
    Caller(warmed(trusting(), issuer), issuer.forge(short)).refused("UNAUTHENTICATED")


def test_the_audiences_can_be_chosen(trusting, issuer):
    gateway = trusting("--oidc-audience", "api://one", "--oidc-audience", "two")
    audiences = ["api://one", "two", "kslate"]
    outcomes = [Caller(gateway, issuer.token(audience=audience)).whoami().outcome for audience in audiences]
    assert outcomes == ["OK", "OK", "UNAUTHENTICATED"]


def test_the_naming_claim_can_be_chosen(trusting, issuer):
    gateway = trusting("--oidc-claim", "email")
    row = Caller(gateway, issuer.token(email="a@example.org", email_verified=True)).row("http")
    assert (row["author"], row["identity_detail"]["subject"]) == ("oidc:corp/a@example.org", "alice")
    Caller(gateway, issuer.token(email="a@example.org", email_verified=False)).refused("UNAUTHENTICATED")
    assert "email" in Caller(gateway, issuer.token()).refused("UNAUTHENTICATED")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_email_address_names_its_bearer_only_if_it_is_verified(trusting, issuer, transport):
    gateway = trusting("--oidc-claim", "email")

    def caller(verified):
        return Caller(gateway, issuer.forge(issuer.key("ES256"), email="a@example.org", email_verified=verified))

    for unverified in [None, False, "false", "", 1]:
        assert "email_verified" in caller(unverified).refused("UNAUTHENTICATED", transport)
    # Some issuers send it as text.
    assert {caller(verified).author(transport) for verified in (True, "true")} == {"oidc:corp/a@example.org"}


def test_an_issuer_with_a_private_authority(serve_with, servers_ca):
    with running_issuers(servers_ca) as new_issuer:
        issuer = new_issuer()
        gateway = serve_with("oidc", *issuer.flags(), "--oidc-ca", servers_ca.file)
        assert Caller(gateway, issuer.token()).author() == ALICE
        Caller(serve_with("oidc", *issuer.flags()), issuer.token()).refused("UNAVAILABLE")


def test_discovery_must_name_the_configured_issuer(serve_with, issuer):
    configured = issuer.url + "/"
    gateway = serve_with("oidc", "--oidc-issuer", f"corp={configured}")
    Caller(gateway, issuer.forge(issuer.key("RS256"), iss=configured)).refused("UNAVAILABLE")


@pytest.mark.parametrize("alg", ALGORITHMS)
def test_a_new_key_works_on_its_first_use(trusting, issuer, alg):
    gateway = warmed(trusting(), issuer)
    before = issuer.fetches
    issuer.publish(Key(alg), *issuer.keys)
    callers = [Caller(gateway, issuer.token(alg=alg)) for _ in range(9)]
    calls = [partial(caller.author, transport) for caller, transport in zip(callers, TRANSPORTS * 3, strict=True)]
    assert race(calls) == [ALICE] * 9
    assert 1 <= issuer.fetches - before <= 3


def test_a_withdrawn_key_stops_working(trusting, issuer):
    gateway = trusting("--oidc-refresh", "1s", "--identity-cache", "1s")
    caller = Caller(gateway, issuer.token(alg="ES256"))
    caller.whoami().ok()
    issuer.publish(issuer.key("RS256"))
    eventually(lambda: caller.whoami().outcome == "UNAUTHENTICATED")
    assert Caller(gateway, issuer.token()).author() == ALICE


def test_unknown_key_ids_cause_few_fetches_and_do_not_lock_a_new_key_out(trusting, issuer):
    gateway = warmed(trusting(), issuer)
    before, start = issuer.fetches, time.monotonic()
    for number in range(100):
        Caller(gateway, issuer.forge(issuer.key("ES256"), {"kid": f"guess-{number}"})).refused("UNAUTHENTICATED")
    assert 1 <= issuer.fetches - before <= 4 + (time.monotonic() - start) / 2
    assert Caller(gateway, issuer.token("bob")).author() == "oidc:corp/bob"
    issuer.publish(Key("ES256"), *issuer.keys)
    assert eventually(lambda: Caller(gateway, issuer.token(alg="ES256")).whoami().outcome == "OK")


def test_retries_with_a_withdrawn_key_do_not_lock_a_new_key_out(trusting, issuer):
    retrying = issuer.token(alg="ES256")
    issuer.publish(issuer.key("RS256"))
    gateway, new = warmed(trusting(), issuer), Key("ES256")
    for _ in range(10):
        Caller(gateway, retrying).refused("UNAUTHENTICATED")
    issuer.publish(new, *issuer.keys)
    assert Caller(gateway, issuer.forge(new)).author() == ALICE


def test_a_key_set_with_no_usable_key_is_a_failed_fetch(trusting, issuer):
    gateway, known, short = warmed(trusting(), issuer), issuer.key("RS256"), Key("RS256", bits=1024)
    issuer.publish(short)
    Caller(gateway, issuer.forge(short)).refused("UNAVAILABLE")
    assert "no usable" in gateway.events("oidc_keys_failed")[0]["error"]
    assert Caller(gateway, issuer.forge(known, sub="bob")).author() == "oidc:corp/bob"


@pytest.mark.parametrize("outage", ["failing", "hanging-up"])
def test_an_outage_keeps_the_known_keys(trusting, issuer, outage):
    gateway = warmed(trusting(), issuer)
    issuer.become(outage)
    unknown = Caller(gateway, issuer.forge(Key("ES256")))
    for transport in TRANSPORTS * 2:
        unknown.refused("UNAVAILABLE", transport)
        assert Caller(gateway, issuer.token()).author(transport) == ALICE


def test_a_failed_refresh_keeps_the_known_keys(trusting, issuer):
    gateway = warmed(trusting("--oidc-refresh", "1s"), issuer)
    issuer.become("silent")
    eventually(lambda: issuer.control()["waiting"])
    assert Caller(gateway, issuer.token()).author() == ALICE
    issuer.become("failing")
    Caller(gateway, issuer.forge(Key("ES256"))).refused("UNAVAILABLE")
    assert Caller(gateway, issuer.token()).author() == ALICE


def test_without_keys_an_outage_is_unavailable_until_it_ends(trusting, issuer):
    issuer.become("failing")
    gateway = trusting("--identity-cache", "1h")
    caller = Caller(gateway, issuer.token())
    for transport in TRANSPORTS:
        caller.refused("UNAVAILABLE", transport)
    assert caller.whoami().headers["Retry-After"]
    assert Caller(gateway, token_of("lead")).author() == "apikey:lead"
    Caller(gateway, "no-such-key").refused("UNAUTHENTICATED")
    issuer.become("up")
    eventually(lambda: caller.whoami().outcome == "OK")


def test_a_silent_issuer_stalls_only_those_who_need_its_answer(trusting, issuer, partner):
    gateway = warmed(trusting(*partner.flags("partner")), issuer)
    others = {ALICE: issuer.token(), "oidc:partner/alice": partner.token(), "apikey:lead": token_of("lead")}
    issuer.become("silent")
    issuer.publish(Key("ES256"), *issuer.keys)
    # There are more of them than the gateway has threads.
    stalled = [partial(Caller(gateway, issuer.token(alg="ES256")).author, way) for way in TRANSPORTS * 10]
    with ThreadPoolExecutor(len(stalled)) as pool:
        waiting = [pool.submit(call) for call in stalled]
        eventually(lambda: issuer.control()["waiting"] and gateway.metric("kslate_connections") > 20)
        for transport in TRANSPORTS:
            assert [Caller(gateway, token).author(transport) for token in others.values()] == list(others)
        assert not any(call.done() for call in waiting)
        issuer.become("up")
        assert {call.result() for call in waiting} == {ALICE}


def test_an_issuer_that_never_answers_is_unavailable(trusting, issuer):
    issuer.become("silent")
    Caller(trusting(), issuer.token()).refused("UNAVAILABLE")


def test_the_cache_never_outlives_a_token(trusting, issuer):
    caller = Caller(warmed(trusting("--identity-cache", "1h"), issuer), issuer.token(seconds=3))
    assert [caller.author(transport) for transport in TRANSPORTS] == [ALICE] * 3
    sleep_until_expired(caller.token)
    for transport in TRANSPORTS:
        assert "expired" in caller.refused("UNAUTHENTICATED", transport)


def test_watches_and_waits_end_when_their_token_expires(trusting, issuer):
    gateway = warmed(trusting("--identity-cache", "1h"), issuer)
    desk, caller = gateway.client().records("desk"), Caller(gateway, issuer.token(seconds=3))
    theirs = caller.http.records("desk")
    with theirs.watch() as feed, caller.stub() as stub, ThreadPoolExecutor(1) as pool:
        stream = stub.Watch(class_name="desk")
        stream.initial_metadata()
        desk["1"].put("note", "in time").ok()
        assert column(feed.take(1), "value") == ["in time"]
        assert "in time" in str(next(event for event in stream if "note" in str(event)))
        claim = pool.submit(theirs.claim_next, where={"note": "late"}, wait_seconds=10)
        assert time.time() < claims_in(caller.token)["exp"]
        sleep_until_expired(caller.token)
        desk["2"].put("note", "late").ok()
        assert list(feed) == []
        events = []
        assert error_of(lambda: events.extend(stream)).code() == grpc.StatusCode.UNAVAILABLE
        assert "late" not in str(events)
        claim.result().refused("UNAUTHENTICATED")
    assert column(desk["2"].history(), "op") == ["put"]


def test_no_token_reaches_the_log_or_a_refusal(shared, corp):
    token = corp.token(audience="billing")
    message = Caller(shared, token).refused("UNAUTHENTICATED")
    assert token.split(".")[2] not in message + shared.log.read_text()


@pytest.mark.parametrize("path", ["", "/mcp"])
def test_the_resource_metadata_needs_no_token(shared, corp, partner, path):
    metadata = shared.client(None).get(METADATA + path).ok()
    assert pick(metadata, "resource", "bearer_methods_supported") == (shared.url + path, ["header"])
    assert metadata["authorization_servers"] == [corp.url, partner.url]


def test_scopes_are_advertised_if_they_are_set(trusting, shared):
    scopes = ["api://kslate/access", "offline_access"]
    nobody = trusting("--oidc-scope", scopes[0], "--oidc-scope", scopes[1]).client(None)
    assert [nobody.get(METADATA + path).ok()["scopes_supported"] for path in ("", "/mcp")] == [scopes] * 2
    for reply in (nobody.get("/v1/whoami"), nobody.request("POST", "/mcp", {})):
        assert reply.headers["WWW-Authenticate"].endswith(f', scope="{" ".join(scopes)}"')
    assert "scopes_supported" not in shared.client(None).get(METADATA).ok()
    assert "scope=" not in shared.client(None).get("/v1/whoami").headers["WWW-Authenticate"]


def test_a_scope_that_could_not_be_advertised_is_a_usage_error(tmp_path, corp):
    serve = Gateway(tmp_path, tmp_path / "data").arguments
    for scope in ["two words", 'a"b', "a\\b", "é"]:
        result = kslate(*serve, "--identity", "oidc,apikey", *corp.flags(), "--oidc-scope", scope)
        assert "one scope at a time" in failure(result, 2)
    complaint = failure(kslate(*serve, "--oidc-scope", "access"), 2)
    assert "--oidc-scope" in complaint and "--identity" in complaint


def test_without_oidc_there_is_no_resource_metadata(serve_with):
    nobody = serve_with("apikey").client(None)
    assert [nobody.get(METADATA + path).status for path in ("", "/mcp")] == [404, 404]
    assert "resource_metadata" not in nobody.get("/v1/whoami").headers.get("WWW-Authenticate", "")


def test_under_tls_the_resource_is_https(trusting, servers_ca):
    gateway = trusting(*serving(servers_ca.server()))
    resource = Caller(gateway, ca=servers_ca).http.get(METADATA).ok()["resource"]
    assert resource == f"https://127.0.0.1:{gateway.address[1]}"


def test_a_host_header_cannot_add_to_the_challenge_or_choose_the_audience(shared, corp):
    reply = Client(shared, None, {"Host": 'a", scope="admin'}).get("/v1/whoami")
    assert 'scope="admin' not in reply.headers.get("WWW-Authenticate", "")
    Caller(shared, corp.token(audience=f"{shared.url}/mcp")).refused("UNAUTHENTICATED", "mcp")


@pytest.mark.parametrize("ending", ["", "/"])
def test_the_public_url_is_the_resource_and_an_audience(trusting, issuer, ending):
    url = "https://kslate.example"
    gateway = trusting("--public-url", url + ending)
    nobody = gateway.client(None)
    assert [nobody.get(METADATA + path).ok()["resource"] for path in ("", "/mcp")] == [url, f"{url}/mcp"]
    challenge = nobody.request("POST", "/mcp", {}).headers["WWW-Authenticate"]
    assert challenge.startswith("Bearer ")
    assert f'resource_metadata="{url}{METADATA}/mcp"' in challenge
    for audience in (url, f"{url}/mcp", "kslate"):
        assert Caller(gateway, issuer.token(audience=audience)).author("mcp") == ALICE
    Caller(gateway, issuer.token(audience=f"{url}.org")).refused("UNAUTHENTICATED", "mcp")


def discovered(client, gateway):
    folder = ROOT / "tests" / "mcp_clients"
    install_node_modules(folder)
    command = ["node", folder / "discover.mjs", client, f"{gateway.url}/mcp"]
    return json.loads(output(subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)))


@pytest.mark.parametrize("client", ["v1", "v2"])
def test_an_official_mcp_client_finds_the_issuer(shared, corp, client):
    seen = discovered(client, shared)
    assert seen["resourceMetadataUrl"] == f"{shared.url}{METADATA}/mcp"
    assert seen["challenged"] == seen["guessed"]
    assert pick(seen, "resource", "issuer") == (f"{shared.url}/mcp", corp.url)


@pytest.mark.parametrize("client", ["v1", "v2"])
def test_an_official_mcp_client_finds_the_scopes(trusting, client):
    seen = discovered(client, trusting("--oidc-scope", "access", "--oidc-scope", "offline_access"))
    assert seen["scope"].split() == seen["challenged"]["scopes_supported"] == ["access", "offline_access"]
