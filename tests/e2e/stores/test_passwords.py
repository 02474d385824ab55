"""A password in a store's URL never reaches a log or an error."""

import pytest
from harness import eventually, kslate, output
from postgres_server import free_port

pytestmark = pytest.mark.postgres

BAD_URLS = {
    "wrong password": "postgres://guarded:hush-wrong@{address}/postgres",
    "in the query": "postgres://guarded@{address}/postgres?password=hush-wrong",
    "encoded parameter": "postgres://guarded@{address}/postgres?%70assword=hush-wrong",
    "key's password": "postgres://guarded@{address}/postgres?sslpassword=hush-wrong",
    "missing database": "postgres://postgres:hush@{address}/absent",
    "nobody listening": "postgres://guarded:hush@127.0.0.1:{closed}/postgres",
    "unknown parameter": "postgres://guarded:hush@{address}/postgres?bogus=1",
    "bad escape": "postgres://guarded:hush%zzhush@{address}/postgres",
    "open bracket": "postgres://guarded:hush@[{address}/postgres",
    "unescaped @": "postgres://guarded:hush@hush@{address}/postgres",
    "unescaped slash": "postgres://guarded:hush/hush@{address}/postgres",
    "unescaped ?": "postgres://guarded:hush?hush@{address}/postgres",
    "unescaped &": "postgres://guarded@{address}/postgres?password=hush&hush",
    "@ in a query with no path": "postgres://{address}?password=hush@hush",
    "mistyped scheme": "postgress://guarded:hush@{address}/postgres",
    "capital scheme": "Postgres://guarded:hush@{address}/postgres",
    "one slash": "postgres:/guarded:hush@{address}/postgres",
}


def require_password(server):
    server.sql("CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'hush@/right'")
    rules = server.data / "pg_hba.conf"
    rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    server.sql("SELECT pg_reload_conf()")


@pytest.fixture(scope="module")
def guarded(postgres):
    require_password(postgres)
    return postgres


@pytest.mark.parametrize("url", BAD_URLS.values(), ids=BAD_URLS)
def test_a_url_that_does_not_work_is_reported_without_its_password(guarded, new_gateway, tmp_path, url):
    store = url.format(address=f"127.0.0.1:{guarded.port}", closed=free_port())
    # However a malformed URL is split, the connection goes to this test's server.
    confined = {"PGHOSTADDR": "127.0.0.1", "PGPORT": str(guarded.port)}
    for command in (
        new_gateway(store=store).arguments,
        ["verify", "--store", store],
        ["classes", "--server", store],
        ["worker", "--once", "--store", store],
        ["backup", "copy", "--store", store],
        ["migrate", "--from", store, "--to", "copy"],
    ):
        result = kslate(*command, env=confined, cwd=tmp_path)
        assert result.returncode in (1, 2)
        assert result.stderr
        assert "hush" not in result.stdout + result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_working_password_stays_out_of_everything_through_an_outage(own_postgres, serve, tmp_path):
    server, _ = own_postgres
    require_password(server)
    store = f"postgres://guarded:hush%40%2Fright@127.0.0.1:{server.port}/postgres"
    gateway = serve("--log-level", "debug", store=store)
    job = gateway.client().record("jobs/job-1")
    job.put("memo", 1).ok()
    migration = kslate("migrate", "--from", store, "--to", tmp_path / "copy")
    shown = [output(migration), migration.stderr, kslate("migrate", "--from", tmp_path / "copy", "--to", store).stderr]

    server.stop()
    eventually(lambda: not gateway.ready())
    shown += [job.get().refused("UNAVAILABLE")["message"]]
    shown += [gateway.client(None).get(path).text for path in ("/readyz", "/metrics")]
    server.start()
    eventually(gateway.ready)
    gateway.stop()
    assert gateway.events("store_failed")
    assert "hush" not in "".join([*shown, gateway.log.read_text()])
