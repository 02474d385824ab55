"""TLS on both listeners, and the files that it is made from."""

import signal
import socket
import ssl
from contextlib import closing

import grpc
import pytest
from callers import TRANSPORTS, Caller
from certificates import SAVED_AS, replace, saved, serving
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from grpc_client import error_of, grpc_address
from harness import TIMEOUT, Gateway, Reply, column, eventually, failure, kslate, token_of

LEAD = token_of("lead")


def presented(gateway, authority):
    """The certificates that the HTTP and the gRPC listener show to a new connection."""

    def at(port, protocol):
        context = authority.context()
        context.set_alpn_protocols([protocol])
        with context.wrap_socket(socket.create_connection(("127.0.0.1", port), TIMEOUT), **names) as connection:
            return connection.getpeercert(binary_form=True)

    names = {"server_hostname": "127.0.0.1"}
    return [at(gateway.address[1], "http/1.1"), at(int(grpc_address(gateway).rpartition(":")[2]), "h2")]


def assert_serves(gateway, authority):
    assert [Caller(gateway, LEAD, authority).author(transport) for transport in TRANSPORTS] == ["apikey:lead"] * 3


@pytest.fixture
def secure(serve_with, servers_ca):
    return serve_with("apikey", *serving(servers_ca.server()))


def test_every_transport_is_served(secure, servers_ca):
    assert secure.url.startswith("https://")
    assert_serves(secure, servers_ca)


def test_large_bodies_and_streams(secure, servers_ca):
    desk = Caller(secure, LEAD, servers_ca).http.records("desk")
    values = [letter * 900_000 for letter in "abc"]
    with desk.watch() as feed:
        for value in values:
            desk["1"].put("note", value).ok()
        assert column(feed.take(3), "value") == values
        assert column(desk["1"].export(), "value")[-3:] == values
        secure.stop()
        assert list(feed) == []


def test_plain_text_gets_no_service(secure, servers_ca):
    with secure.connect() as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        try:
            answer = connection.recv(64)
        except ConnectionResetError:
            answer = b""
    assert not answer.startswith(b"HTTP/1.1 200")
    with Caller(secure, LEAD).stub() as stub:
        assert error_of(stub.Whoami).code() == grpc.StatusCode.UNAVAILABLE
    assert_serves(secure, servers_ca)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_1_2_is_the_oldest(secure, servers_ca):
    client = Caller(secure, LEAD, servers_ca).http
    client.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    client.get("/v1/whoami").ok()
    client.tls.set_ciphers("ALL:@SECLEVEL=0")
    client.tls.minimum_version = client.tls.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match=r"PROTOCOL_VERSION|EOF"):
        client.get("/v1/whoami")


def test_an_unfinished_handshake_is_dropped_and_stalls_nobody(serve_with, servers_ca):
    gateway = serve_with("apikey", *serving(servers_ca.server()), "--request-timeout", "1s")
    with gateway.connect() as stalled:
        stalled.sendall(b"\x16\x03\x01\x02\x00\x01")
        assert_serves(gateway, servers_ca)
        assert stalled.recv(1) in (b"", b"\x15")


@pytest.mark.parametrize("kind", ["rsa", "ed25519"])
def test_other_kinds_of_key(serve_with, servers_ca, kind):
    private = rsa.generate_private_key(65537, 2048) if kind == "rsa" else ed25519.Ed25519PrivateKey.generate()
    pair = servers_ca.server(private=private)
    assert presented(serve_with("apikey", *serving(pair)), servers_ca) == [pair.der] * 2


def test_intermediates_are_sent_along(serve_with, servers_ca):
    pair = servers_ca.intermediate("Region").intermediate("Zone").server()
    assert_serves(serve_with("apikey", *serving(pair)), servers_ca)


@pytest.mark.parametrize("way", ["copy_to", "mount_at"])
def test_a_rotated_certificate_is_served_and_open_connections_last(serve_with, servers_ca, tmp_path, way):
    first, second = servers_ca.server(), servers_ca.server(private=rsa.generate_private_key(65537, 2048))
    gateway = serve_with("apikey", *serving(getattr(first, way)(tmp_path)))
    assert presented(gateway, servers_ca) == [first.der] * 2
    caller = Caller(gateway, LEAD, servers_ca)
    with caller.http.records("desk").watch() as feed, caller.stub() as stub:
        stub.Whoami()
        getattr(second, way)(tmp_path)
        eventually(lambda: presented(gateway, servers_ca) == [second.der] * 2)
        stub.Put(record="desk/1", field="note", value_json='"after"')
        assert column(feed.take(1), "value") == ["after"]


def test_a_bad_pair_leaves_the_last_good_one(serve_with, servers_ca, tmp_path):
    first, second = servers_ca.server().copy_to(tmp_path), servers_ca.server()
    gateway = serve_with("apikey", *serving(first))
    half = second.cert.read_text()
    for text in (half, half[:200], ""):
        assert "tls." in gateway.reload(first.cert, text, "tls_rejected")["error"]
        assert presented(gateway, servers_ca) == [first.der] * 2
    seen = len(gateway.events("tls_rejected"))
    first.cert.unlink()
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: gateway.events("tls_rejected")[seen:])
    assert_serves(gateway, servers_ca)
    replace(first.key, second.key.read_bytes())
    gateway.reload(first.cert, half, "tls_loaded")
    eventually(lambda: presented(gateway, servers_ca) == [second.der] * 2)


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_editors_save_them(serve_with, servers_ca, agents_ca, tmp_path, form):
    pair = servers_ca.intermediate("Region").server()
    files = {"--tls-cert": pair.cert, "--tls-key": pair.key, "--client-ca": agents_ca.file}
    flags = [f"{flag}={saved(tmp_path / flag[2:], SAVED_AS[form](file.read_bytes()))}" for flag, file in files.items()]
    caller = Caller(serve_with("mtls", *flags), None, servers_ca, agents_ca.issue("ann"))
    assert [caller.author(transport) for transport in ("http", "grpc")] == ["mtls:ann"] * 2


@pytest.mark.parametrize("order", [1, -1], ids=["key-first", "key-last"])
def test_one_file_with_notes_the_key_and_the_chain(serve_with, servers_ca, tmp_path, order):
    pair = servers_ca.intermediate("Region").server()
    parts = [pair.key_bytes(traditional=True), pair.cert.read_bytes()][::order]
    both = saved(tmp_path / "both.pem", b"".join(b"Bag Attributes\n    friendlyName: gateway\n" + p for p in parts))
    assert_serves(serve_with("apikey", "--tls-cert", both, "--tls-key", both), servers_ca)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("tls.key", lambda pair, _: pair.key_bytes(b"password"), "encrypted"),
        ("tls.key", lambda pair, _: pair.key_bytes(b"password", traditional=True), "encrypted"),
        ("tls.key", lambda _, other: other.key_bytes(), "match"),
        ("tls.key", lambda pair, _: pair.cert.read_bytes(), "key"),
        ("tls.crt", lambda pair, _: pair.key_bytes(), "certificate"),
        ("tls.crt", lambda pair, _: pair.der, "PEM"),
        ("tls.crt", lambda *_: b"", "certificate"),
        ("tls.crt", None, "No such file"),
    ],
    ids=["encrypted", "encrypted-old", "mismatched", "no-key", "no-certificate", "der", "empty", "missing"],
)
def test_an_unusable_file_stops_the_start(servers_ca, tmp_path, name, content, cause):
    pair, file = servers_ca.server().copy_to(tmp_path), tmp_path / name
    file.write_bytes(content(pair, servers_ca.server())) if content else file.unlink()
    error = failure(kslate(*Gateway(tmp_path, tmp_path / "data", serving(pair)).arguments))
    assert str(file) in error
    assert cause in error.replace(str(tmp_path), "")


def test_requests_share_a_connection(secure, servers_ca):
    with closing(Caller(secure, None, servers_ca).http.connection()) as connection:
        statuses = []
        for token in (LEAD, token_of("guest"), "wrong"):
            connection.request("GET", "/v1/whoami", headers={"Authorization": f"Bearer {token}"})
            statuses.append(Reply.of(connection.getresponse()).body.get("identity"))
    assert statuses == ["apikey:lead", "apikey:guest", None]
