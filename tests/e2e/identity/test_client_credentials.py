"""The CLI, `kslate mcp` and the SDK, with a certificate authority, a client certificate and a token file."""

import asyncio
import socket
import ssl
import threading
from contextlib import suppress

import kslate as sdk
import pytest
from callers import Caller, new_record, running_gateway
from certificates import DAY, SAVED_AS, SERVER, replace, saved, serving
from harness import column, eventually, failure, kslate, output, token_of
from issuers import sleep_until_expired
from mcp_client import StdioAgent
from sdk_support import Awaited, agent

pytestmark = pytest.mark.xdist_group("issuers")

LEAD = token_of("lead")


@pytest.fixture(scope="module")
def corp(new_issuer):
    return new_issuer()


@pytest.fixture(scope="module")
def secure(tmp_path_factory, servers_ca, agents_ca, corp):
    flags = (*serving(servers_ca.server()), "--client-ca", agents_ca.file, *corp.flags())
    with running_gateway(tmp_path_factory.mktemp("gateway"), "oidc,apikey,mtls", *flags) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def lead(secure, servers_ca):
    return Caller(secure, LEAD, servers_ca).http


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, cleanup):
    def make(*server, **options):
        if request.param == "blocking":
            return cleanup.enter_context(sdk.Client(*server, **options))
        client = Awaited(sdk.AsyncClient(*server, **options), cleanup.enter_context(asyncio.Runner()))
        cleanup.callback(client.aclose)
        return client

    return make


class Refused(Exception):
    pass


@pytest.fixture(params=["flags", "variables", "arguments", "sdk-variables"])
def author(request, secure, lead, monkeypatch):
    """Writes with these settings, through the CLI or the SDK. It returns the author, or raises the error's text."""

    def write(record, settings):
        variables = {f"KSLATE_{name.upper()}": str(value) for name, value in settings.items()}
        if request.param in ("flags", "variables"):
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items() if name != "apikey"]
            if request.param == "flags":
                variables = {name: value for name, value in variables.items() if name == "KSLATE_APIKEY"}
            result = kslate("put", record, "note", 1, *(flags if request.param == "flags" else []), env=variables)
            if result.returncode:
                raise Refused(result.stderr)
            return
        with monkeypatch.context() as patch:
            for name, value in variables.items() if request.param == "sdk-variables" else ():
                patch.setenv(name, value)
            try:
                with sdk.Client(**(settings if request.param == "arguments" else {})) as client:
                    client.put(record, "note", 1)
            except (sdk.KslateError, OSError, ValueError) as error:
                raise Refused(str(error)) from error

    def call(**settings):
        record = new_record()
        write(record, {"server": secure.url, **settings})
        return lead.record(record).field("note").ok()["author"]

    return call


def test_each_kind_of_credential(author, servers_ca, agents_ca, corp, tmp_path):
    ca, pair = servers_ca.file, agents_ca.intermediate("Team").issue("ann")
    assert author(ca=ca, apikey=LEAD) == "apikey:lead"
    assert author(ca=ca, token_file=saved(tmp_path / "token", corp.token().encode())) == "oidc:corp/alice"
    assert author(ca=ca, cert=pair.cert, key=pair.key) == "mtls:ann"
    for parts in ([pair.cert, pair.key], [pair.key, pair.cert]):
        both = saved(tmp_path / "both.pem", b"".join(part.read_bytes() for part in parts))
        assert author(ca=ca, cert=both) == "mtls:ann"


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_editors_save_them(author, servers_ca, agents_ca, tmp_path, form):
    pair = agents_ca.issue("ann")
    texts = [file.read_bytes() for file in (servers_ca.file, pair.cert, pair.key)] + [f"{LEAD}\n".encode()]
    ca, cert, key, token = (saved(tmp_path / str(n), SAVED_AS[form](text)) for n, text in enumerate(texts))
    assert author(ca=ca, cert=cert, key=key) == "mtls:ann"
    assert author(ca=ca, token_file=token) == "apikey:lead"


def test_an_unusable_file_is_named(author, servers_ca, agents_ca, tmp_path):
    pair, bad = agents_ca.issue("ann"), tmp_path / "bad"
    good = {"ca": servers_ca.file, "cert": pair.cert, "key": pair.key}
    faults = [
        ("key", pair.key_bytes(b"password"), "encrypted"),
        ("key", pair.key_bytes(b"password", traditional=True), "encrypted"),
        ("key", agents_ca.issue("bob").key_bytes(), "match"),
        ("key", pair.cert.read_bytes(), "key"),
        ("cert", pair.der, "PEM"),
        ("ca", b"", "certificate"),
        ("token_file", LEAD.encode("utf-16"), "token"),
        *((name, None, "No such file") for name in (*good, "token_file")),
    ]
    for name, content, cause in faults:
        bad.unlink(missing_ok=True) if content is None else bad.write_bytes(content)
        with pytest.raises(Refused) as raised:
            author(**good | {name: bad})
        assert str(bad) in str(raised.value), name
        assert cause in str(raised.value).replace(str(tmp_path), ""), name


def test_a_key_needs_its_certificate(author, servers_ca, agents_ca):
    with pytest.raises(Refused, match="cert"):
        author(ca=servers_ca.file, key=agents_ca.issue("ann").key, apikey=LEAD)


def test_a_refused_certificate_comes_with_the_reason(author, servers_ca, agents_ca):
    pair = agents_ca.issue("ann", valid=(-DAY, -1))
    with pytest.raises(Refused, match=r"UNAUTHENTICATED.*expired"):
        author(ca=servers_ca.file, cert=pair.cert, key=pair.key)


def test_an_untrusted_gateway_is_no_outage(author, agents_ca):
    for settings in ({}, {"ca": agents_ca.file}):
        with pytest.raises(Refused, match="certificate") as raised:
            author(apikey=LEAD, **settings)
        assert "OUTCOME_UNKNOWN" not in str(raised.value)


def test_a_token_file_outranks_the_api_key_variable(secure, servers_ca, lead, tmp_path, monkeypatch):
    token = saved(tmp_path / "token", token_of("guest").encode())
    variables = {**lead.settings, "KSLATE_CA": str(servers_ca.file), "KSLATE_TOKEN_FILE": str(token)}
    record = new_record()
    output(kslate("put", record, "note", 1, env=variables))
    assert lead.record(record).field("note").ok()["author"] == "apikey:guest"
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with sdk.Client() as by_default, sdk.Client(apikey=token_of("both")) as told:
        assert column([by_default.whoami(), told.whoami()], "identity") == ["apikey:guest", "apikey:both"]


def test_the_cli_checks_the_gateways_name(serve_with, servers_ca):
    gateway = serve_with("apikey", *serving(servers_ca.issue("gateway", dns=["other.example"], usage=SERVER)))
    assert "certificate" in failure(gateway.client().cli("classes", "--ca", servers_ca.file))


def test_kslate_mcp_follows_its_token_file_and_its_certificate(secure, servers_ca, agents_ca, corp, lead, tmp_path):
    record, token = lead.record(new_record()), saved(tmp_path / "token", corp.token().encode())
    flags = ("--server", secure.url, "--ca", servers_ca.file)
    with StdioAgent(*flags, "--token-file", token) as stdio:
        stdio.on(record)("append", field="steps", value="a").ok()
        replace(token, corp.token("bob").encode())
        stdio.on(record)("append", field="steps", value="b").ok()
    pair = agents_ca.issue("ann").mount_at(tmp_path)
    with StdioAgent(*flags, "--cert", pair.cert, "--key", pair.key) as stdio:
        stdio.on(record)("append", field="steps", value="c").ok()
        agents_ca.issue("bea").mount_at(tmp_path)
        stdio.on(record)("append", field="steps", value="d").ok()
    authors = column(record.field("steps").ok()["entries"], "author")
    assert authors == ["oidc:corp/alice", "oidc:corp/bob", "mtls:ann", "mtls:bea"]


@pytest.mark.parametrize("way", ["copy_to", "mount_at"])
def test_the_sdk_presents_a_rotated_certificate_at_once(connect, secure, servers_ca, agents_ca, tmp_path, way):
    pair = getattr(agents_ca.issue("ann"), way)(tmp_path)
    client = connect(secure.url, ca=servers_ca.file, cert=pair.cert, key=pair.key)
    assert client.whoami()["identity"] == "mtls:ann"
    getattr(agents_ca.issue("bea"), way)(tmp_path)
    assert client.scoped("turn").whoami()["identity"] == "mtls:bea"


def test_the_sdk_keeps_its_certificate_in_mid_rotation(connect, secure, servers_ca, agents_ca, tmp_path, caplog):
    pair, following = agents_ca.issue("ann").copy_to(tmp_path), agents_ca.issue("bea")
    client = connect(secure.url, ca=servers_ca.file, cert=pair.cert, key=pair.key)
    pair.cert.unlink()
    assert client.whoami()["identity"] == "mtls:ann"
    replace(pair.cert, following.cert.read_bytes())
    assert column([client.whoami(), client.whoami()], "identity") == ["mtls:ann"] * 2
    assert caplog.text.count("does not match") == 1
    replace(pair.key, following.key.read_bytes())
    assert client.whoami()["identity"] == "mtls:bea"


def test_rotation_closes_old_connections_but_no_open_stream(connect, serve_with, servers_ca, agents_ca, tmp_path):
    gateway = serve_with("mtls", *serving(servers_ca.server()), "--client-ca", agents_ca.file)
    pair = agents_ca.issue("ann").copy_to(tmp_path)
    client = connect(gateway.url, ca=servers_ca.file, cert=pair.cert, key=pair.key)
    client.put("desk/1", "note", 0)
    rows = client.watch("desk", cursor="start")
    assert next(rows)["value"] == 0
    for number in range(1, 11):
        agents_ca.issue("ann").copy_to(tmp_path)
        client.put("desk/1", "note", number)
        assert next(rows)["value"] == number
    gateway.tls = servers_ca.context()
    assert gateway.metric("kslate_requests_total", operation="watch") == 1
    eventually(lambda: gateway.metric("kslate_connections") <= 5)


def test_the_sdk_follows_a_new_authority(connect, secure, servers_ca, agents_ca, tmp_path):
    ca = saved(tmp_path / "ca.pem", agents_ca.file.read_bytes())
    client = connect(secure.url, ca=ca, apikey=LEAD)
    with pytest.raises(sdk.TlsError):
        client.whoami()
    replace(ca, agents_ca.file.read_bytes() + servers_ca.file.read_bytes())
    assert client.whoami()["identity"] == "apikey:lead"


def test_an_sdk_watch_goes_on_with_the_next_token(connect, serve_with, corp, tmp_path):
    gateway = serve_with("oidc,apikey", *corp.flags())
    record, first = gateway.client().record("desk/1"), corp.token(seconds=2)
    token = saved(tmp_path / "token", first.encode())
    record.put("note", "before").ok()
    rows = connect(gateway.url, token_file=token).watch("desk", cursor="start")
    assert next(rows)["value"] == "before"
    replace(token, corp.token().encode())
    sleep_until_expired(first)
    record.put("note", "after").ok()
    assert next(rows)["value"] == "after"


def test_an_agent_on_asyncio_finishes_its_task_across_a_rotation(secure, servers_ca, agents_ca, lead, tmp_path):
    record, following = lead.record(new_record()), agents_ca.issue("ann")
    pair = agents_ca.issue("ann").mount_at(tmp_path)

    def decide(_):
        following.mount_at(tmp_path)
        return sdk.Put("note", "done")

    async def main():
        async with sdk.AsyncClient(secure.url, ca=servers_ca.file, cert=pair.cert, key=pair.key) as client:
            await sdk.run(agent(decide), client, record=record.name, claim_field="work")

    asyncio.run(main())
    serials = {row["op"]: int(row["identity_detail"]["serial"], 16) for row in record.history()}
    before, after = pair.certificate.serial_number, following.certificate.serial_number
    assert serials == {"claim": before, "put": after, "release": after}


@pytest.fixture
def listener(cleanup):
    """Starts a server that gives each connection to a function. Returns its URL and the list of its callers."""

    def start(handle):
        server, callers = cleanup.enter_context(socket.create_server(("127.0.0.1", 0))), []
        cleanup.callback(server.shutdown, socket.SHUT_RDWR)

        def accept():
            with suppress(OSError):
                while True:
                    connection, address = server.accept()
                    callers.append(address)
                    with connection, suppress(OSError):
                        handle(connection)

        threading.Thread(target=accept, daemon=True).start()
        return f"https://127.0.0.1:{server.getsockname()[1]}", callers

    return start


def shaking_hands(pair, demanding=None):
    """A server that shows `pair`. As a proxy may, it can demand a certificate from an authority."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pair.cert, pair.key)
    if demanding:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(demanding.file)

    def handle(connection):
        with suppress(ssl.SSLError):
            context.wrap_socket(connection.dup(), server_side=True).close()
        # Closing with input unread would reset the connection, and the alert might be lost.
        while connection.recv(4096):
            pass

    return handle


def speaking_plain_http(connection):
    connection.recv(4096)
    connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@pytest.mark.parametrize("fault", ["issuer", "expired", "mismatch", "does not speak TLS", "refused the handshake"])
def test_the_sdk_does_not_retry_a_refused_handshake(connect, listener, servers_ca, agents_ca, fault):
    handlers = {
        "issuer": shaking_hands(agents_ca.server()),
        "expired": shaking_hands(servers_ca.server(valid=(-DAY, -1))),
        "mismatch": shaking_hands(servers_ca.issue("gateway", dns=["other.example"], usage=SERVER)),
        "does not speak TLS": speaking_plain_http,
        "refused the handshake": shaking_hands(servers_ca.server(), demanding=agents_ca),
    }
    url, callers = listener(handlers[fault])
    with pytest.raises(sdk.TlsError, match=fault):
        connect(url, ca=servers_ca.file).put("desk/1", "note", 1)
    assert len(callers) == 1


def test_the_sdk_retries_a_handshake_that_is_cut_short(connect, listener, servers_ca):
    url, callers = listener(lambda connection: connection.recv(4096))
    with pytest.raises(sdk.Unavailable):
        connect(url, ca=servers_ca.file, retries=2).put("desk/1", "note", 1)
    assert len(callers) == 3


def test_a_worker_does_not_ride_out_an_untrusted_gateway(serve_with, servers_ca, agents_ca, tmp_path, caplog):
    gateway = serve_with("apikey", *serving(servers_ca.server()))
    ca = saved(tmp_path / "ca.pem", servers_ca.file.read_bytes())
    # The timer ends a run that would otherwise wait for ever.
    stop = threading.Event()
    timer = threading.Timer(10, stop.set)
    timer.start()
    with sdk.Client(gateway.url, apikey=LEAD, ca=ca) as client:
        client.put("desk/1", "note", 1)
        distrust = agent(lambda _: replace(ca, agents_ca.file.read_bytes()))
        with pytest.raises(sdk.TlsError):
            sdk.run(distrust, client, cls="desk", claim_field="work", stop=stop)
    timer.cancel()
    assert "could not ask for work" not in caplog.text
