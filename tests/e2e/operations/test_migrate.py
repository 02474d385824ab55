"""Moving a store between its folder and PostgreSQL."""

import re
from functools import partial

import pytest
from harness import (
    POLICY,
    class_yaml,
    column,
    eventually,
    failure,
    fence,
    is_postgres,
    kslate,
    on,
    output,
    race,
    sleep_past,
    sql,
    tickets_yaml,
    write,
)
from workload import load

pytestmark = pytest.mark.postgres

KEPT = (
    POLICY
    + class_yaml("brief", ttl="{ after: 100ms, onExpire: archive }")
    + class_yaml("lasting", ttl="{ after: 30d }")
)
LIVE = ["jobs/job-1", "jobs/job-2", "jobs/job-3", "notes/it's%20%5C%22", "lasting/1", "removed/1"]


def migrate(source, target):
    return kslate("migrate", "--from", source, "--to", target)


def fill(gateway):
    """Leaves some of everything that a store keeps. Returns a keyed write's receipt and the archived epochs."""
    job, long, lapsing, awkward, lasting, removed = map(gateway.client().record, LIVE)
    lapsing.by("worker/0").claim(lease_seconds=1).ok()
    receipt = job.keyed("k").plan("a", 0).ok()
    worker = job.by("worker/0")
    worker.claim().ok()
    worker.checkpoint({"goal": "erased"}).ok()
    worker.checkpoint({"goal": "current"}).ok()
    worker.scoped("turn").field("plan").ok()
    job.plan("b", 1).ok()
    job.plan("c", 1).refused("STALE")
    assert any(row.get("redacted") for row in job.export())
    awkward.put("text", ["'\"\\\0\t\n😀", 2**64 - 1, 0.1]).ok()
    lasting.put("text", 1).ok()
    removed.put("text", "orphan").ok()
    gateway.reload(gateway.policy, KEPT)

    def append(count):
        for number in range(count):
            long.append("steps", number).ok()

    race([partial(append, 300)] * 8)
    brief, epochs = gateway.client().record("brief/1"), []
    for text in ("first life", "second life"):
        epochs.append(brief.put("text", text).ok()["epoch"])
        eventually(lambda: brief.archive(epoch=epochs[-1]).status == 200)
    sleep_past(lapsing.field("work").ok()["lease_expires_at"])
    return receipt, epochs


def contents(gateway, epochs):
    """The answers, byte for byte, to reads of everything."""
    lead = gateway.client()
    job, brief = lead.record("jobs/job-1"), lead.record("brief/1")
    replies = [lead.record(name).get(suffix) for name in LIVE for suffix in ("/export", "/history", "/verify", "")]
    replies += [read(epoch=epoch) for epoch in epochs for read in (partial(brief.get, "/export"), brief.archive)]
    replies += [brief.archive(), job.by("worker/0").resume(), job.blame("plan")]
    replies += [lead.get(path) for path in ("/v1/classes", "/v1/classes/jobs", "/v1/verify")]
    assert [reply.text for reply in replies if reply.status != 200] == []
    # Cursors name the store that gave them out.
    return [re.sub(r'"next":"[0-9a-f]+_', '"next":"', reply.text) for reply in replies]


@pytest.mark.pooled
@pytest.mark.heavy
def test_a_store_goes_to_postgres_and_back_unchanged(serve, new_store, tmp_path):
    original = serve("--worker-interval", "50ms", store=tmp_path / "first", policy=KEPT + class_yaml("removed"))
    receipt, epochs = fill(original)
    before = contents(original, epochs)
    original.stop()

    there, back = new_store(), tmp_path / "back"
    for source, target in [(original.store, there), (there, back)]:
        result = migrate(source, target)
        assert output(result)
        assert result.stderr

    for store in (there, back, original.store):
        gateway = serve("--worker-interval", "50ms", store=store, policy=None)
        assert contents(gateway, epochs) == before
        job = gateway.client().record("jobs/job-1")
        assert job.keyed("k").plan("a", 0).ok() == {**receipt, "replayed": True}
        job.by("worker/0").scoped("turn").append("steps", 1).refused("STALE_PREMISE")
        job.by("worker/1").claim().refused("HELD")
        job.by("worker/0").put("result", 1, based_on=[fence("work", 1), on("plan", 2)]).ok()
        job.by("worker/0").checkpoint({"goal": "next"}).ok()
        assert sum(bool(row.get("redacted")) for row in job.export()) == 2
        assert gateway.client().record("jobs/job-2").append("steps", "more").ok()["version"] == 2401
        gateway.client().record("removed/1").put("text", 1).refused("CLASS_GONE")
        assert eventually(partial(gateway.metric, "kslate_lapsed_leases")) == 1
        assert gateway.client().get("/v1/verify").ok()["ok"]


@pytest.mark.pooled
def test_the_feed_redactions_queues_and_impact_go_there_and_back(serve, new_store, tmp_path):
    def answers(tickets):
        with tickets.watch(cursor="start") as feed:
            rows = feed.take(len(tickets.history()))
        walks = [tickets["z"].impact("plan", 1).ok(), tickets["m"].why("note", 1).ok()]
        lists = [tickets.ids({"team": team}) for team in ("red", "leaked", None)]
        return rows, tickets.history(), walks, lists, tickets.ids(task="work", state="done")

    gateway = serve(store=tmp_path / "first", policy=tickets_yaml("tickets"))
    tickets = gateway.client().records("tickets")
    cause, effect, echo = (tickets[name] for name in "zam")
    cause.plan("wrong", 0).ok()
    effect.put("team", "red", based_on=[cause.at("plan", 1)]).ok()
    note = write("put", echo, "note", value=1, based_on=[effect.at("team", 1)])
    tickets.client.transact(note, write("claim", effect, "work"), write("claim", cause, "work")).ok()
    effect.release(done=True).ok()
    echo.redact(echo.put("team", "leaked").ok()["seq"]).ok()
    cause.release().ok()
    before = rows, _, (impact, _), lists, done = answers(tickets)
    assert (len(rows), column(impact["dependents"], "depth"), lists, done) == (9, [1, 2], [["a"], [], ["z"]], ["a"])
    gateway.stop()

    there, back = new_store(), tmp_path / "back"
    output(migrate(gateway.store, there))
    output(migrate(there, back))
    for store in (there, back):
        tickets = serve(store=store, policy=None).client().records("tickets")
        assert answers(tickets) == before
        with tickets.watch() as feed:
            assert [tickets.claim_next().ok()["record"] for _ in range(2)] == [echo.name, cause.name]
            assert column(feed.take(2), "record") == [echo.name, cause.name]
        assert tickets.client.get("/v1/verify").ok()["ok"]


@pytest.fixture(params=["to postgres", "from postgres"])
def ends(request, new_store, tmp_path):
    """A source and a target, neither of which holds a store yet."""
    pair = [str(tmp_path / "folder"), new_store()]
    return pair if request.param == "to postgres" else pair[::-1]


def write_note(gateway, text):
    record = gateway.client().record("notes/a")
    record.put("text", text).ok()
    return record


def test_a_record_that_expires_after_the_move_is_archived(serve, ends):
    source, target = ends
    gateway = serve("--no-worker", store=source, policy=KEPT)
    record = gateway.client().record("brief/1")
    record.put("text", "last words").ok()
    gateway.stop()
    output(migrate(source, target))
    moved = serve("--worker-interval", "50ms", store=target, policy=None)
    assert eventually(lambda: moved.metric("kslate_expired_records_total")) == 1
    assert "last words" in record.through(moved).archive().text


@pytest.mark.pooled
def test_a_target_that_is_not_empty_is_refused(serve, ends):
    for store in ends:
        gateway = serve(store=store)
        record = write_note(gateway, store)
        gateway.stop()
    assert "empty" in failure(migrate(*ends))
    gateway.start()
    assert (record.value("text"), len(record.export())) == (ends[1], 1)


def test_a_missing_source_is_refused_and_no_target_is_made(ends, tmp_path):
    assert "no store" in failure(migrate(*ends))
    assert list(tmp_path.iterdir()) == []
    [database] = filter(is_postgres, ends)
    assert sql(database, "SELECT count(*) FROM pg_namespace WHERE nspname = 'kslate'") == [(0,)]


def test_a_folder_that_a_gateway_has_open_is_refused(serve, new_store, tmp_path):
    gateway, target = serve(store=tmp_path / "folder"), new_store()
    write_note(gateway, "kept")
    assert "in use" in failure(migrate(gateway.store, target))
    gateway.stop()
    output(migrate(gateway.store, target))
    assert "kept" in output(kslate("get", "notes/a", "--store", target))


def test_a_broken_chain_fails_the_migration(serve, ends):
    gateway = serve(store=ends[0])
    write_note(gateway, "true")
    gateway.stop()
    gateway.sql("UPDATE rows SET payload = replace(payload, 'true', 'forged')")
    assert "notes/a" in failure(migrate(*ends))


@pytest.mark.pooled
def test_a_database_that_changes_during_the_copy_fails_the_migration(serve, tmp_path):
    gateway = serve()
    with load([gateway], []):
        assert "changed" in failure(migrate(gateway.store, tmp_path / "copy"))
