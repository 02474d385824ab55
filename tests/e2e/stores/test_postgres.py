"""Opening a PostgreSQL store, and what passes through SQL."""

import json
from urllib.parse import quote

import pytest
from harness import POLICY, class_yaml, column, eventually, failure, kslate, on, output, sql

pytestmark = pytest.mark.postgres

AWKWARD = ["it's", 'a "quote"', "back\\slash\\", "\\'; SELECT 1; --", "$$ $1 %s {a,b}", "NULL", "\\u0000 \\x00", "é😀"]


def test_the_longer_scheme_works_too(serve, new_store):
    gateway = serve(store=new_store().replace("postgres://", "postgresql://"))
    gateway.client().record("notes/a").put("text", "kept").ok()
    assert "kept" in output(kslate("get", "notes/a", "--store", gateway.store))


def test_a_store_from_a_newer_version_is_refused_untouched(serve, tmp_path):
    gateway = serve()
    gateway.stop()
    gateway.sql("INSERT INTO migrations (format) VALUES (99)")
    before = gateway.sql("SELECT * FROM migrations ORDER BY format")
    for command in (
        gateway.arguments,
        ["verify", "--store", gateway.store],
        ["worker", "--once", "--store", gateway.store],
        ["migrate", "--from", gateway.store, "--to", tmp_path / "copy"],
    ):
        assert "newer" in failure(kslate(*command))
    assert gateway.sql("SELECT * FROM migrations ORDER BY format") == before


@pytest.mark.parametrize("command", ["verify", "classes", "worker --once"])
def test_other_commands_than_serve_do_not_create_a_store(new_store, command):
    store = new_store()
    assert "no store" in failure(kslate(*command.split(), "--store", store))
    assert sql(store, "SELECT count(*) FROM pg_namespace WHERE nspname = 'kslate'") == [(0,)]


def test_backup_points_to_pg_dump(gateway, tmp_path):
    result = kslate("backup", tmp_path / "copy", "--store", gateway.store)
    assert result.returncode != 0
    assert "pg_dump" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.pooled
@pytest.mark.parametrize(
    "setting",
    [
        "standard_conforming_strings = on",
        "standard_conforming_strings = off",
        "client_encoding = LATIN1",
        "default_transaction_isolation = serializable",
    ],
)
def test_awkward_text_survives_whatever_the_databases_settings(postgres, serve, new_store, setting):
    store = new_store()
    postgres.sql(f"ALTER DATABASE {store.rpartition('/')[2]} SET {setting}")
    lead = serve(store=store).client()
    for text in AWKWARD:
        record = lead.record(f"notes/{quote(text, safe='')}")
        value = {text: [text, "\0", "\t\r\n\u2028", 2**64 - 1, 0.1]}
        record.put("text", value, evidence=text + "\0").ok()
        assert record.get().ok()["fields"]["text"]["value"] == value
        assert column(record.export(), "record") == [f"notes/{text}"]
        assert json.loads(output(kslate("get", f"notes/{text}", "text", "--json", "--store", store)))["value"] == value
    assert lead.get("/v1/verify").ok()["chains"] == len(AWKWARD)


@pytest.mark.parametrize("label", ["it's", 'a"b', "back\\", "{a,b}", "NULL"])
def test_awkward_keys_and_scopes_survive(job, label):
    job.plan("a", 0).ok()
    turn = job.scoped(label).keyed(label)
    turn.field("plan").ok()
    receipt = turn.append("steps", 1).ok()
    assert receipt["based_on"] == [on("plan", 1, inferred=True)]
    assert turn.append("steps", 1).ok() == {**receipt, "replayed": True}


def test_an_unfinished_migration_is_neither_served_nor_worked_on(serve):
    gateway = serve()
    gateway.client().record("jobs/job-1").put("memo", 1).ok()
    gateway.stop()
    gateway.sql("DELETE FROM classes")
    for command in (gateway.arguments, ["worker", "--once", "--store", gateway.store]):
        assert "did not finish" in failure(kslate(*command))


@pytest.mark.parametrize("published_first", [True, False], ids=["before the store is made", "after"])
def test_everything_works_under_a_publication_of_all_tables(serve, new_store, published_first):
    store = new_store()
    publish = "CREATE PUBLICATION everything FOR ALL TABLES"
    if published_first:
        sql(store, publish)
    brief = class_yaml("archived", ttl="{ after: 100ms, onExpire: archive }")
    brief += class_yaml("deleted", ttl="{ after: 100ms }")
    gateway = serve("--worker-interval", "50ms", store=store, policy=POLICY + brief)
    if not published_first:
        sql(store, publish)

    lead = gateway.client()
    jobs = lead.records("jobs")
    with jobs.watch() as feed:
        jobs["job-1"].scoped("turn").get().refused("NOT_FOUND")
        receipts = [jobs["job-1"].keyed("k").put("memo", 1).ok(), jobs["job-1"].by("worker/0").claim().ok()]
        assert column(feed.take(2), "digest") == column(receipts, "digest")
    assert column(jobs.history(), "digest") == column(receipts, "digest")[::-1]

    for name in ("archived", "deleted"):
        lead.record(f"{name}/1").put("text", "last words").ok()
    eventually(lambda: sql(store, "SELECT record FROM retired") == [("archived/1",)])
    eventually(lambda: sql(store, "SELECT count(*) FROM rows WHERE record = 'deleted/1'") == [(0,)])
    assert "last words" in lead.record("archived/1").archive().text
    assert not gateway.events("store_failed")

    gateway.stop()
    output(kslate("restore", "--store", store))
    gateway.start()
    assert jobs["job-1"].field("work").ok()["state"] == "free"
    assert lead.get("/v1/verify").ok()["ok"]
