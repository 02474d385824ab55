"""The `mtls` provider."""

import socket
import ssl
from contextlib import closing

import grpc
import pytest
from callers import TRANSPORTS, Caller, running_gateway
from certificates import DAY, PEM, SERVER, Authority, saved, serving
from grpc_client import error_of, grpc_address, messages, methods
from harness import TIMEOUT, Gateway, Reply, column, eventually, failure, kslate, pick, sleep_past

SPIFFE = "spiffe://example.org/agents/ann"


@pytest.fixture(scope="module")
def presenting(tmp_path_factory, servers_ca, agents_ca):
    """Makes a caller of a shared gateway."""
    flags = (*serving(servers_ca.server()), "--client-ca", agents_ca.file)
    with running_gateway(tmp_path_factory.mktemp("gateway"), "mtls", *flags) as gateway:
        yield lambda pair: Caller(gateway, None, servers_ca, pair)


@pytest.fixture
def listing(serve_with, servers_ca, tmp_path):
    """Starts a gateway whose `--client-ca` is clients.pem, with these authorities. It caches for an hour."""

    def start(*authorities):
        bundle = saved(
            tmp_path / "clients.pem", b"".join(each.pair.certificate.public_bytes(PEM) for each in authorities)
        )
        return serve_with("mtls", *serving(servers_ca.server()), "--client-ca", bundle, "--identity-cache", "1h")

    return start


def whoami_on(connection):
    connection.request("GET", "/v1/whoami")
    return Reply.of(connection.getresponse())


def grpc_whoami_on(stream):
    """Speaks HTTP/2 itself, since grpcio does not say whether it resumed a session. None if the call is refused."""
    data, headers, settings, end_stream, end_headers = 0, 1, 4, 1, 4

    def frame(kind, flags, number, body=b""):
        return len(body).to_bytes(3) + bytes([kind, flags]) + number.to_bytes(4) + body

    fields = {":method": "POST", ":scheme": "https", ":path": "/kslate.v1.Kslate/Whoami", ":authority": "localhost"}
    fields |= {"content-type": "application/grpc", "te": "trailers"}
    block = "".join(f"\0{len(name):c}{name}{len(value):c}{value}" for name, value in fields.items()).encode()
    stream.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings, 0, 0))
    stream.sendall(frame(headers, end_headers, 1, block) + frame(data, end_stream, 1, bytes(5)))
    with stream.makefile("rb") as incoming:
        while head := incoming.read(9):
            kind, flags, body = head[3], head[4], incoming.read(int.from_bytes(head[:3]))
            if kind == data:
                answer = methods()["Whoami"].output_type
                return getattr(messages(), answer.name).FromString(body[5:]).identity
            if kind == headers and flags & end_stream:
                break
    return None


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(
    ("names", "author"),
    [
        ({"uris": ["https://example.org/ann", SPIFFE], "dns": ["ann.example.org"]}, SPIFFE),
        ({"uris": ["https://example.org/ann"], "dns": ["ann.example.org", "other.example.org"]}, "ann.example.org"),
        ({"ips": ["127.0.0.1"]}, "Ann Ström"),
        ({"usage": None}, "Ann Ström"),
    ],
    ids=["spiffe", "dns", "cn", "no-usage"],
)
def test_a_certificate_names_its_holder(presenting, agents_ca, names, author, transport):
    pair = agents_ca.issue("Ann Ström", **names)
    row = presenting(pair).row(transport)
    assert pick(row, "author", "identity_strength") == (f"mtls:{author}", "issuer-declared")
    assert "Agents" in row["identity_detail"]["issuer"]
    assert int(row["identity_detail"]["serial"], 16) == pair.certificate.serial_number


def test_the_last_common_name_counts(presenting, agents_ca):
    assert presenting(agents_ca.issue(["Users", "ann"])).author() == "mtls:ann"


@pytest.mark.parametrize(
    ("common_name", "names"),
    [
        ("ann", {"uris": [SPIFFE, f"{SPIFFE}e"]}),
        ("ann", {"uris": ["spiffe://example.org/agents/*"]}),
        ("ann", {"dns": ["*.example.org"]}),
        ("*", {}),
    ],
    ids=["two-spiffe", "wild-spiffe", "wild-dns", "wild-cn"],
)
def test_a_certificate_for_more_than_one_name_is_refused(presenting, agents_ca, common_name, names):
    assert "no *" in presenting(agents_ca.issue(common_name, **names)).refused("UNAUTHENTICATED")


def test_a_role_covers_only_its_own_spiffe_path(presenting, agents_ca):
    for uri in ("spiffe://example.org/admins/ann", "spiffe://example.com/agents/ann", f"{SPIFFE}/child"):
        presenting(agents_ca.issue(None, uris=[uri])).refused("SCOPE_DENIED")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_certificate_that_proves_nothing_is_refused(presenting, agents_ca, servers_ca, new_authority, transport):
    def message(pair):
        return presenting(pair).refused("UNAUTHENTICATED", transport)

    assert "expired" in message(agents_ca.issue("ann", valid=(-DAY, -1)))
    assert "expired" in message(agents_ca.intermediate("Old", valid=(-DAY, -1)).issue("ann"))
    assert "not yet valid" in message(agents_ca.issue("ann", valid=(600, DAY)))
    message(None)
    message(servers_ca.issue("ann"))
    message(new_authority("Agents").issue("ann"))
    message(new_authority("ann").pair)
    message(agents_ca.issue("ann", usage=SERVER))
    message(agents_ca.issue(None))
    message(agents_ca.issue(SPIFFE))
    message(agents_ca.issue("ann\nv2  mtls:bob"))
    holder = agents_ca.issue("bob")
    message(Authority(holder, holder.cert.read_bytes()).issue("ann"))


def test_sending_an_unlisted_root_along_does_not_list_it(presenting, new_authority):
    unlisted = new_authority("Unlisted")
    caller = presenting(Authority(unlisted.pair, unlisted.file.read_bytes()).issue("ann"))
    for transport in TRANSPORTS:
        caller.refused("UNAUTHENTICATED", transport)


def test_probes_need_no_certificate(presenting):
    assert [presenting(None).http.get(path).status for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_intermediates_come_from_the_caller(presenting, agents_ca, transport):
    team = agents_ca.intermediate("Region").intermediate("Team")
    assert presenting(team.issue("ann")).author(transport) == "mtls:ann"
    presenting(Authority(team.pair).issue("ann")).refused("UNAUTHENTICATED", transport)


def test_listing_an_intermediate_does_not_list_its_siblings(listing, servers_ca, agents_ca):
    team, sibling = agents_ca.intermediate("Team"), agents_ca.intermediate("Sibling")
    gateway = listing(team)
    assert Caller(gateway, None, servers_ca, team.issue("ann")).author() == "mtls:ann"
    Caller(gateway, None, servers_ca, sibling.issue("ann")).refused("UNAUTHENTICATED")


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_a_client_that_offers_to_resume_its_session_keeps_its_name(presenting, agents_ca, version):
    client = presenting(agents_ca.intermediate("Team").issue("ann")).http
    client.tls.maximum_version = getattr(type(client.tls.maximum_version), version)
    session = None
    for _ in range(2):
        with client.tls.wrap_socket(client.gateway.connect(), server_hostname="127.0.0.1", session=session) as stream:
            stream.sendall(b"GET /v1/whoami HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert Reply.read(stream).ok()["identity"] == "mtls:ann"
            session = stream.session


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_a_resumed_grpc_session_keeps_its_intermediates(presenting, agents_ca, version):
    client = presenting(agents_ca.intermediate("Team").issue("ann")).http
    client.tls.maximum_version = ssl.TLSVersion[version]
    client.tls.set_alpn_protocols(["h2"])
    host, port = grpc_address(client.gateway).split(":")
    session = None
    for resumed in (False, True):
        connection = socket.create_connection((host, port), TIMEOUT)
        with client.tls.wrap_socket(connection, server_hostname=host, session=session) as stream:
            assert (grpc_whoami_on(stream), stream.session_reused) == ("mtls:ann", resumed)
            session = stream.session


def test_open_connections_and_watches_do_not_outlive_the_certificate(listing, servers_ca, agents_ca):
    gateway = listing(agents_ca)
    record = Caller(gateway, None, servers_ca, agents_ca.issue("bob")).http.record("desk/1")
    caller = Caller(gateway, None, servers_ca, agents_ca.issue("ann", valid=(-DAY, 3)))
    client = caller.http
    with closing(client.connection()) as connection, caller.stub() as stub, client.records("desk").watch() as feed:
        assert (whoami_on(connection).ok()["identity"], stub.Whoami().identity) == ("mtls:ann", "mtls:ann")
        record.put("note", "in time").ok()
        assert column(feed.take(1), "value") == ["in time"]
        sleep_past(caller.pair.expiry)
        eventually(lambda: caller.whoami().outcome != "OK")
        assert "expired" in whoami_on(connection).refused("UNAUTHENTICATED")["message"]
        assert error_of(stub.Whoami).code() == grpc.StatusCode.UNAUTHENTICATED
        record.put("note", "late").ok()
        assert list(feed) == []


def test_the_authorities_are_reloaded_even_for_open_connections(
    listing, servers_ca, agents_ca, new_authority, tmp_path
):
    successor, bundle = new_authority("Successor"), tmp_path / "clients.pem"
    gateway = listing(agents_ca)
    old, new = (Caller(gateway, None, servers_ca, ca.issue("ann")) for ca in (agents_ca, successor))
    new.refused("UNAUTHENTICATED")
    with closing(old.http.connection()) as connection, old.stub() as stub:
        gateway.reload(bundle, agents_ca.file.read_text() + successor.file.read_text(), "client_ca_loaded", False)
        assert [new.author(transport) for transport in TRANSPORTS] == ["mtls:ann"] * 3
        assert str(bundle) in gateway.reload(bundle, "", "client_ca_rejected")["error"]
        assert (whoami_on(connection).ok()["identity"], stub.Whoami().identity) == ("mtls:ann", "mtls:ann")
        gateway.reload(bundle, successor.file.read_text(), "client_ca_loaded")
        whoami_on(connection).refused("UNAUTHENTICATED")
        assert error_of(stub.Whoami).code() == grpc.StatusCode.UNAUTHENTICATED
    assert new.author() == "mtls:ann"


def test_a_bundle_with_no_certificate_stops_the_start(servers_ca, tmp_path):
    pair = servers_ca.server()
    flags = ("--identity", "mtls", *serving(pair), "--client-ca", pair.key)
    assert str(pair.key) in failure(kslate(*Gateway(tmp_path, tmp_path / "data", flags, keys=None).arguments))
