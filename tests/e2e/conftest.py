"""Shared fixtures. A test runs on the embedded store, unless its markers ask for other set-ups; see pytest.ini."""

import itertools
import signal
from contextlib import ExitStack, contextmanager

import pytest

pytest.register_assert_rewrite("harness", "callers", "databases", "issuers", "grpc_client", "mcp_client", "workload")
pytest.register_assert_rewrite("keystone_support")

from callers import running_gateway  # noqa: E402
from certificates import Authority  # noqa: E402
from databases import running_pgbouncer  # noqa: E402
from harness import KSLATE, OWNERS, TICKETS, Gateway, shared_gateway, tickets_yaml  # noqa: E402
from issuers import Key, running_issuers  # noqa: E402
from keystone_support import prepared  # noqa: E402
from postgres_server import running_postgres  # noqa: E402

JOB_NUMBERS = itertools.count(1)
TICKET_BATCH = 16
SET_UPS = ["postgres", "pgbouncer", "embedded"]


def pytest_sessionstart():
    if not KSLATE.exists():
        pytest.exit(f"{KSLATE} is missing: run `make` first", returncode=1)


def pytest_terminal_summary(terminalreporter):
    for reason in sorted({report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])}):
        terminalreporter.write_line(reason, yellow=True, bold=True)


def set_up_of(test):
    return test.callspec.params["set_up"] if "set_up" in test.fixturenames else None


def set_ups_of(test):
    marked = test.get_closest_marker
    if marked("embedded"):
        return ["embedded"]
    wanted = {
        "embedded": not marked("postgres"),
        "postgres": marked("postgres") or marked("both_stores"),
        "pgbouncer": marked("pooled"),
    }
    return [name for name in SET_UPS if wanted[name]]


def place_of(test):
    """A group runs on one worker, so it starts first. Then come the set-ups in turn, so that each is started once."""
    return not test.get_closest_marker("xdist_group"), [None, *SET_UPS].index(set_up_of(test))


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if set_up_of(item) in (None, *set_ups_of(item))]
    yield
    items.sort(key=place_of)


@pytest.fixture(scope="session", autouse=True)
def control_c():
    # A shell's background job starts with SIGINT ignored, and the tests of Control-C would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", params=SET_UPS)
def set_up(request):
    return request.param


@pytest.fixture(scope="session")
def postgres():
    """The server for all tests that leave it running."""
    with running_postgres(fsync=False) as server:
        yield server


@pytest.fixture(scope="session")
def empty_store(request, set_up, tmp_path_factory):
    """A context that holds the `--store` argument for an empty store of this set-up."""

    @contextmanager
    def folder():
        yield str(tmp_path_factory.mktemp("store") / "data")

    @contextmanager
    def database():
        name = server.new_database()
        yield front.url(name)
        server.sql(f"DROP DATABASE {name} WITH (FORCE)")

    if set_up == "embedded":
        yield folder
        return
    server = request.getfixturevalue("postgres")
    with ExitStack() as stack:
        front = stack.enter_context(running_pgbouncer(server)) if set_up == "pgbouncer" else server
        yield database


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_store(empty_store, cleanup):
    """Makes an empty store for this test alone."""
    return lambda: cleanup.enter_context(empty_store())


@pytest.fixture
def own_postgres(set_up, cleanup):
    """A server that this test may stop, and the URL by which this set-up reaches it."""
    server = cleanup.enter_context(running_postgres(fsync=False))
    front = cleanup.enter_context(running_pgbouncer(server)) if set_up == "pgbouncer" else server
    return server, front.url()


@pytest.fixture(scope="session")
def gateway(tmp_path_factory, empty_store):
    """The gateway for all tests that leave its files and its process alone."""
    with shared_gateway(tmp_path_factory, empty_store) as shared:
        yield shared


@pytest.fixture(scope="session")
def new_tickets(tmp_path_factory, empty_store):
    """Hands out empty copies of the class in tickets.yaml, as `lead` sees them, all on one shared gateway."""

    def policy(count):
        return "".join(tickets_yaml(f"tickets-{number}") for number in range(count))

    def take():
        number = next(numbers)
        if number and number % TICKET_BATCH == 0:
            shared.reload(shared.policy, policy(number + TICKET_BATCH))
        return shared.client().records(f"tickets-{number}")

    numbers = itertools.count()
    with shared_gateway(tmp_path_factory, empty_store, policy=policy(TICKET_BATCH)) as shared:
        yield take


@pytest.fixture
def tickets(new_tickets):
    return new_tickets()


@pytest.fixture
def ticket(tickets):
    return tickets["a"]


@pytest.fixture(scope="session")
def owners(tmp_path_factory, empty_store):
    """The gateway with the classes in owners.yaml, for all tests that leave it alone."""
    with shared_gateway(tmp_path_factory, empty_store, policy=OWNERS) as shared:
        yield shared


@pytest.fixture
def new_change(owners):
    """Names an unwritten record of the class with an owner, as that owner sees it."""
    return lambda: owners.client().record(f"changes/{next(JOB_NUMBERS)}")


@pytest.fixture
def change(new_change):
    return new_change()


@pytest.fixture
def new_paper(owners):
    """Names an unwritten record of the class with several writers, as `lead` sees it."""
    return lambda: owners.client().record(f"papers/{next(JOB_NUMBERS)}")


@pytest.fixture
def paper(new_paper):
    return new_paper()


@pytest.fixture
def owner_pair(serve):
    """The class `changes` through each of two gateways on one database."""
    first = serve(policy=OWNERS)
    return [gateway.client().records("changes") for gateway in (first, serve(store=first.store, policy=None))]


@pytest.fixture
def new_gateway(tmp_path_factory, new_store, cleanup):
    """Makes a gateway for this test alone, not yet started."""

    def make(*flags, store=None, **files):
        own = Gateway(tmp_path_factory.mktemp("gateway"), store or new_store(), flags, **files)
        cleanup.callback(own.kill)
        return own

    return make


@pytest.fixture
def serve(new_gateway):
    """Starts a gateway for this test alone."""
    return lambda *flags, **options: new_gateway(*flags, **options).start()


@pytest.fixture
def fleet(serve, new_store):
    """Three gateways on one database."""
    store = new_store()
    return [serve(store=store) for _ in range(3)]


@pytest.fixture
def pair(serve):
    """The class `tickets` through each of two gateways on one database."""
    first = serve(policy=TICKETS)
    return [gateway.client().records("tickets") for gateway in (first, serve(store=first.store, policy=None))]


@pytest.fixture
def new_job(gateway):
    """Names an unwritten record on the shared gateway, as `lead` sees it."""
    return lambda: gateway.client().record(f"jobs/job-{next(JOB_NUMBERS)}")


@pytest.fixture
def job(new_job):
    return new_job()


@pytest.fixture(scope="session")
def new_authority(tmp_path_factory):
    return lambda name: Authority.root(tmp_path_factory.mktemp("certificates"), name)


@pytest.fixture(scope="session")
def servers_ca(new_authority):
    """The authority that signs gateways' certificates."""
    return new_authority("Servers")


@pytest.fixture(scope="session")
def agents_ca(new_authority):
    """The authority that signs callers' certificates."""
    return new_authority("Agents")


@pytest.fixture(scope="session")
def new_issuer():
    """Makes an OpenID provider with keys of its own, unless it is given an RSA key."""
    with running_issuers() as make:
        yield make


@pytest.fixture(scope="session")
def rsa_key():
    """Made once, since that takes a third of a second."""
    return Key("RS256")


@pytest.fixture
def issuer(new_issuer, rsa_key):
    return new_issuer(rsa_key)


@pytest.fixture
def serve_with(tmp_path_factory, cleanup):
    """Starts a gateway for this test alone, with these identity providers and flags. Its class is `desk`."""
    return lambda *arguments: cleanup.enter_context(running_gateway(tmp_path_factory.mktemp("gateway"), *arguments))


@pytest.fixture
def project_at(tmp_path_factory):
    """Makes a repository with Keystone in it, and the change `d` at one of keystone_support's stages."""
    return lambda stage="empty": prepared(tmp_path_factory, stage)
