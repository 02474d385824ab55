"""Several identity providers on one gateway: their order, their strengths and their flags."""

import re

import pytest
from callers import DESK, TRANSPORTS, Caller, new_record, running_gateway
from certificates import serving
from harness import KEYS, Gateway, column, failure, kslate, output, pick, token_of

pytestmark = pytest.mark.xdist_group("issuers")

STRENGTHS = {"apikey:lead": "shared-secret", "oidc:corp/alice": "issuer-declared", "mtls:ann": "issuer-declared"}


@pytest.fixture(scope="module")
def corp(new_issuer):
    return new_issuer()


@pytest.fixture(scope="module")
def tls_flags(servers_ca, agents_ca):
    return (*serving(servers_ca.server()), "--client-ca", agents_ca.file)


@pytest.fixture(scope="module")
def callers_of(corp, servers_ca, agents_ca):
    credentials = [(token_of("lead"), None), (corp.token(), None), (None, agents_ca.issue("ann"))]
    return lambda gateway: {
        name: Caller(gateway, token, servers_ca, pair)
        for name, (token, pair) in zip(STRENGTHS, credentials, strict=True)
    }


@pytest.fixture(scope="module")
def callers(tmp_path_factory, tls_flags, corp, callers_of):
    with running_gateway(tmp_path_factory.mktemp("gateway"), "oidc,mtls,apikey", *tls_flags, *corp.flags()) as gateway:
        yield callers_of(gateway)


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("name", STRENGTHS)
def test_a_field_can_demand_more_than_a_provider_gives(callers, name, transport):
    caller = callers[name]
    assert pick(caller.row(transport), "author", "identity_strength") == (name, STRENGTHS[name])
    if name == "apikey:lead":
        caller.refused("WEAK_IDENTITY", transport, "declared")
    else:
        assert caller.row(transport, "declared")["outcome"] == "APPLIED"
    record = new_record()
    assert caller.put(transport, record, "bound")["error"] == "WEAK_IDENTITY"
    [row] = caller.http.record(record).history()
    assert pick(row, "outcome", "author", "identity_strength") == ("WEAK_IDENTITY", name, STRENGTHS[name])


@pytest.mark.parametrize("name", STRENGTHS)
def test_whoami_and_a_weak_identity_give_the_strength(callers, name):
    caller = callers[name]
    with caller.stub() as stub:
        answer = stub.Whoami()
    assert (answer.identity, answer.identity_strength) == (name, STRENGTHS[name])
    assert pick(caller.whoami().ok(), "identity", "identity_strength") == (name, STRENGTHS[name])
    assert pick(caller.put("http", new_record(), "bound"), "required", "presented") == ("sa-bound", STRENGTHS[name])


@pytest.mark.both_stores
def test_blame_shows_each_strength_and_the_chain_verifies(serve, tls_flags, corp, callers_of, servers_ca):
    gateway = serve("--identity", "mtls,oidc,apikey", *tls_flags, *corp.flags(), policy=DESK)
    callers = callers_of(gateway)
    for caller in callers.values():
        caller.http.record("desk/1").put("note", 1).ok()
    lead = callers["apikey:lead"].http
    rows = lead.record("desk/1").blame("note").ok()["rows"]
    assert dict(pick(row, "author", "identity_strength") for row in rows) == STRENGTHS
    assert [sorted(detail or {}) for detail in column(rows, "identity_detail")] == [
        ["issuer", "serial"],
        ["issuer", "subject"],
        [],
    ]
    text = output(lead.cli("blame", "desk/1", "note", "--ca", servers_ca.file))
    assert dict(re.findall(r"identity: (\S+) \(([a-z-]+)", text)) == STRENGTHS
    assert output(kslate("verify", "--store", gateway.store)) == "ok: 1 chain, 3 rows\n"


@pytest.mark.parametrize(
    ("order", "with_key", "with_token"),
    [
        ("mtls,oidc,apikey", "mtls:ann", "mtls:ann"),
        ("oidc,mtls,apikey", "mtls:ann", "oidc:corp/alice"),
        ("apikey,mtls,oidc", "apikey:lead", "mtls:ann"),
    ],
)
def test_the_first_provider_to_accept_names_the_caller(
    serve_with, tls_flags, corp, servers_ca, agents_ca, order, with_key, with_token
):
    gateway = serve_with(order, *tls_flags, *corp.flags())
    good, unlisted = agents_ca.issue("ann"), servers_ca.issue("ann")
    expected = [
        (token_of("lead"), good, with_key),
        (corp.token(), good, with_token),
        (corp.token(audience="billing"), good, "mtls:ann"),
        (token_of("lead"), unlisted, "apikey:lead"),
        (corp.token(), unlisted, "oidc:corp/alice"),
    ]
    for transport in TRANSPORTS:
        for token, pair, author in expected:
            assert Caller(gateway, token, servers_ca, pair).author(transport) == author
        message = Caller(gateway, corp.token(audience="billing"), servers_ca, unlisted).refused(
            "UNAUTHENTICATED", transport
        )
        assert "audience" in message
        assert "certificate" in message


def test_an_outage_does_not_pass_the_caller_to_a_later_provider(serve_with, tls_flags, issuer, servers_ca, agents_ca):
    issuer.become("failing")
    gateway, pair = serve_with("oidc,mtls", *tls_flags, *issuer.flags()), agents_ca.issue("ann")
    for transport in TRANSPORTS:
        Caller(gateway, issuer.token(), servers_ca, pair).refused("UNAVAILABLE", transport)
        assert Caller(gateway, None, servers_ca, pair).author(transport) == "mtls:ann"


def test_a_provider_that_is_not_listed_names_nobody(serve_with, corp, servers_ca, callers_of):
    callers = callers_of(serve_with("oidc", *serving(servers_ca.server()), *corp.flags()))
    assert [caller.whoami().outcome for caller in callers.values()] == ["UNAUTHENTICATED", "OK", "UNAUTHENTICATED"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--identity ldap", "ldap"),
        ("--identity apikey", "--apikeys"),
        ("--identity oidc", "--oidc-issuer"),
        ("--identity oidc --oidc-issuer corp=ISSUER --apikeys KEYS", "--apikeys"),
        ("--identity oidc --oidc-issuer ISSUER", "ALIAS="),
        ("--identity oidc --oidc-issuer =ISSUER", "--oidc-issuer"),
        ("--identity oidc --oidc-issuer a/b=ISSUER", "--oidc-issuer"),
        ("--identity oidc --oidc-issuer corp=http://issuer.invalid", "https"),
        ("--identity oidc --oidc-issuer corp=ISSUER --oidc-issuer corp=ISSUER/2", "alias"),
        ("--identity oidc --oidc-issuer corp=ISSUER --public-url kslate.example", "--public-url"),
        ("--identity mtls --tls-cert CERT --tls-key KEY", "--client-ca"),
        ("--identity mtls --client-ca CERT", "--tls-cert"),
        ("--apikeys KEYS --oidc-issuer corp=ISSUER", "--oidc-issuer"),
        ("--apikeys KEYS --oidc-audience x", "--oidc-audience"),
        ("--apikeys KEYS --k8s-audience x", "--k8s-audience"),
        ("--apikeys KEYS --tls-cert CERT --tls-key KEY --client-ca CERT", "--client-ca"),
        ("--apikeys KEYS --tls-cert CERT", "--tls-key"),
        ("--apikeys KEYS --tls-key KEY", "--tls-cert"),
        ("--apikeys KEYS --identity-cache soon", "--identity-cache"),
    ],
)
def test_flags_that_do_not_fit_are_a_usage_error(servers_ca, corp, tmp_path, flags, named):
    pair, keys = servers_ca.server(), tmp_path / "keys.yaml"
    keys.write_text(KEYS)
    values = {"KEYS": keys, "ISSUER": corp.url, "CERT": pair.cert, "KEY": pair.key}
    given = [re.sub("[A-Z]+", lambda name: str(values[name[0]]), flag) for flag in flags.split()]
    assert named in failure(kslate(*Gateway(tmp_path, tmp_path / "data", given, keys=None).arguments), 2)
