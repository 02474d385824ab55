"""A store that is put back from a backup: nothing that callers remember of the lost history fits by accident."""

import json
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

import pytest
from harness import (
    OWNERS,
    TIMEOUT,
    column,
    eventually,
    failure,
    fence,
    freeze,
    is_postgres,
    kslate,
    on,
    output,
    pick,
    race,
    sql,
)
from postgres_server import Postgres, program

pytestmark = pytest.mark.both_stores

EMBEDDED, POSTGRES = pytest.mark.embedded, pytest.mark.postgres
# One is in the backup, and the other is created after it.
RECORDS = ("early", "late")
PAGED = [
    "/v1/records/changes",
    "/v1/requests/changes",
    "/v1/history/changes",
    "/v1/records/changes/early/history",
    "/v1/records/changes/early/fields/note/blame",
]
LABELS = (f"turn-{number}" for number in count())


def changes_of(gateway):
    return gateway.client().records("changes")


def run(name, *arguments):
    output(subprocess.run([program(name), *arguments], capture_output=True, text=True, timeout=TIMEOUT))


def dump(store, file):
    run("pg_dump", "--format=custom", "--schema=kslate", f"--file={file}", store)
    return file


def load_dump(file, store):
    run("pg_restore", "--no-owner", "--single-transaction", f"--dbname={store}", file)
    return store


def restore(store, *backup):
    ended = json.loads(output(kslate("restore", *backup, "--store", store, "--json")))
    assert ended == {"ok": True, "claims": 1, "grants": 1}


def fill(gateway):
    """Leaves a held task, a standing grant, a spent one, and enough of everything for a second page."""
    early, paid = changes_of(gateway)["early"], changes_of(gateway)["paid"]
    early.plan("first", 0).ok()
    early.claim().ok()
    early.grant("pay").ok()
    paid.grant("pay").ok()
    paid.by("worker/0").spend("pay").ok()
    for number in range(2):
        early.put("note", number).ok()
        paid.by("worker/0").ask("note", number).ok()


def cursors_of(gateway):
    with changes_of(gateway).watch(cursor="start") as feed:
        feed.take(1)
    cursors = {path: gateway.client().get(path, limit=1).ok()["next"] for path in PAGED}
    return cursors | {"/v1/watch/changes": feed.cursor}


def assert_cursors_fit(gateway, cursors):
    for path in PAGED:
        gateway.client().get(path, cursor=cursors[path]).ok()
    with changes_of(gateway).watch(cursor=cursors["/v1/watch/changes"]) as feed:
        assert column(feed.take(1), "op") == ["claim"]


def assert_cursors_are_refused(gateway, cursors):
    for path, cursor in cursors.items():
        gateway.client().get(path, cursor=cursor).refused("MALFORMED")


@dataclass
class Memory:
    """What callers have from one history. Versions and handles are by record."""

    plans: dict
    claims: dict
    handles: dict
    label: str
    cursors: dict


def carry_on(gateway):
    """Makes the same writes after the backup in every history, so that counting versions would give the same ones."""
    memory = Memory({}, {}, {}, next(LABELS), {})
    for name in RECORDS:
        record = changes_of(gateway)[name]
        planned = record.field("plan").body.get("version", 0)
        memory.plans[name] = record.plan(memory.label, planned).ok()["version"]
        if record.field("work").ok()["owner"]:
            record.release().ok()
        memory.claims[name] = record.claim().ok()["version"]
        memory.handles[name] = record.with_header("X-Kslate-Caller", "model").get().ok().get("seen")
        record.scoped(memory.label).get().ok()
    memory.cursors = cursors_of(gateway)
    return memory


def assert_nothing_fits(gateway, memory):
    for name in RECORDS:
        record, plan = changes_of(gateway)[name], memory.plans[name]
        assert f"plan@{plan}\n" not in record.plan("lost", plan).refused("STALE").get("diff", "")
        record.put("note", "lost", based_on=[on("plan", plan)]).refused("STALE_PREMISE")
        record.put("note", "lost", based_on=[fence("work", memory.claims[name])]).refused("STALE_PREMISE")
        changes_of(gateway)["paid"].put("note", "lost", based_on=[record.at("plan", plan)]).refused("STALE_PREMISE")
        assert record.put("note", "lost", seen=memory.handles[name]).refused("STALE_PREMISE")["reason"] == (
            "unknown_handle"
        )
        assert record.scoped(memory.label).put("note", "lost").refused("STALE_PREMISE")["reason"] == "forgotten"
    assert_cursors_are_refused(gateway, memory.cursors)


def assert_all_fits(gateway, memory):
    for name in RECORDS:
        record, plan = changes_of(gateway)[name], memory.plans[name]
        premises = [on("plan", plan), fence("work", memory.claims[name])]
        record.plan("next", plan, based_on=premises).ok()
    assert_cursors_fit(gateway, memory.cursors)


def assert_claims_and_grants_ended(gateway):
    early, paid = changes_of(gateway)["early"], changes_of(gateway)["paid"]
    ended = [pick(row, "op", "field") for row in early.history(author="kslate:restore")]
    early.by("worker/0").spend("pay").refused("AUTHORITY_INVALID")
    paid.by("worker/0").spend("pay").refused("ALREADY_SPENT")
    early.put("note", "lost", based_on=[fence("work", 1)]).refused("STALE_PREMISE")
    assert sorted(ended) == [("release", "work"), ("revoke", "permit")]
    assert (early.value("plan"), early.field("work").ok()["state"]) == ("first", "free")


def lose_history(original, back_up):
    """Returns the backup, and what callers remember of the time after it."""
    fill(original)
    backup = back_up()
    changes_of(original)["early"].by("worker/0").spend("pay").ok()
    memory = carry_on(original)
    original.stop()
    return backup, memory


def assert_restored(gateway, *lost):
    """Returns what callers remember of the new history."""
    assert_claims_and_grants_ended(gateway)
    changes_of(gateway)["late"].get().refused("NOT_FOUND")
    memory = carry_on(gateway)
    for earlier in lost:
        assert_nothing_fits(gateway, earlier)
    assert_all_fits(gateway, memory)
    assert gateway.client().get("/v1/verify").ok()["ok"]
    return memory


@pytest.fixture
def empty(tmp_path_factory, new_store):
    """Makes an empty `folder` or `database`."""
    return lambda kind: new_store() if kind == "database" else tmp_path_factory.mktemp("store") / "data"


@pytest.fixture
def back_up(tmp_path):
    """Saves a running gateway's store, as a folder or a dump."""

    def save(gateway):
        if is_postgres(gateway.store):
            return dump(gateway.store, tmp_path / "backup")
        output(kslate("backup", tmp_path / "backup", "--store", gateway.store))
        return tmp_path / "backup"

    return save


def put_back(backup, store):
    return load_dump(backup, store) if is_postgres(store) else shutil.copytree(backup, store)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        pytest.param("folder", "folder", marks=EMBEDDED),
        pytest.param("folder", "database", marks=POSTGRES),
        pytest.param("database", "database", marks=POSTGRES),
        pytest.param("database", "folder", marks=POSTGRES),
    ],
)
def test_the_command_copies_a_backup_and_each_copy_has_its_own_history(serve, empty, back_up, source, target):
    original = serve(store=empty(source), policy=OWNERS)
    backup, *lost = lose_history(original, lambda: back_up(original))
    if source == "database":
        backup = load_dump(backup, empty(source))
    for store in (empty(target), empty(target)):
        restore(store, backup)
        restored = serve(store=store, policy=None)
        lost.append(assert_restored(restored, *lost))
        assert not restored.events("store_restored")


def test_a_gateway_notices_a_backup_by_itself_each_time_that_it_is_put_back(serve, new_store, back_up):
    original = serve(policy=OWNERS)
    backup, *lost = lose_history(original, lambda: back_up(original))
    for _ in range(2):
        restored = serve(store=put_back(backup, new_store()), policy=None)
        lost.append(assert_restored(restored, *lost))
        assert [pick(entry, "claims", "grants") for entry in restored.events("store_restored")] == [(1, 1)]


@pytest.mark.parametrize("command", ["restore", "worker --once"])
def test_a_backup_that_is_in_place_is_restored_once(serve, new_store, back_up, command):
    original = serve(policy=OWNERS)
    backup, lost = lose_history(original, lambda: back_up(original))
    store = put_back(backup, new_store())
    output(kslate(*command.split(), "--store", store))
    output(kslate("verify", "--store", store))
    restored = serve(store=store, policy=None)
    assert_restored(restored, lost)
    assert not restored.events("store_restored")


@EMBEDDED
def test_the_command_declares_that_a_snapshot_of_the_files_was_put_back(serve, new_store, tmp_path):
    def snapshot():
        original.stop()
        shutil.copytree(original.store, tmp_path / "snapshot")
        original.start()
        return tmp_path / "snapshot"

    original = serve(policy=OWNERS)
    backup, *lost = lose_history(original, snapshot)
    for _ in range(2):
        shutil.rmtree(original.store)
        restore(shutil.copytree(backup, original.store))
        lost.append(assert_restored(original.start(), *lost))
        original.stop()


@POSTGRES
def test_the_command_declares_that_a_server_was_put_back_from_a_base_backup(own_postgres, serve, cleanup):
    server, store = own_postgres
    copy = Postgres(fsync=False)
    cleanup.callback(copy.remove)
    _, lost = lose_history(serve(store=store, policy=OWNERS), lambda: copy.copy_of(server))
    copy.start()
    restore(copy.url())
    assert_restored(serve(store=copy.url(), policy=None), lost)


@POSTGRES
def test_gateways_that_start_at_once_on_a_backup_restore_it_once(serve, new_gateway, new_store, back_up):
    original = serve(policy=OWNERS)
    backup, lost = lose_history(original, lambda: back_up(original))
    store = put_back(backup, new_store())
    fleet = race([new_gateway(store=store, policy=None).start for _ in range(3)])
    memory = assert_restored(fleet[0], lost)
    for gateway in fleet:
        assert_cursors_fit(gateway, memory.cursors)


def test_a_restart_is_not_taken_for_a_restore_even_after_one(serve, new_store, back_up):
    original = serve(policy=OWNERS)
    backup, lost = lose_history(original, lambda: back_up(original))
    restored = serve(store=put_back(backup, new_store()), policy=None)
    assert restored.events("store_restored")
    later = carry_on(restored)
    restored.stop()
    for gateway, memory in ((original, lost), (restored, later)):
        changes_of(gateway.start())["fresh"].grant("pay").ok()
        gateway.restart()
        assert not gateway.events("store_restored")
        changes_of(gateway)["fresh"].by("worker/0").spend("pay").ok()
        changes_of(gateway)["early"].scoped(memory.label).put("note", "kept").ok()
        assert_all_fits(gateway, memory)


def test_a_label_from_before_a_restore_writes_again_once_it_has_been_told_and_has_read(serve, new_store, back_up):
    original = serve(policy=OWNERS)
    changes_of(original)["early"].scoped("turn").get().refused("NOT_FOUND")
    backup, _ = lose_history(original, lambda: back_up(original))
    turn = changes_of(serve(store=put_back(backup, new_store()), policy=None))["early"].scoped("turn")
    for _ in range(2):
        assert turn.put("note", "blind").refused("STALE_PREMISE")["reason"] == "forgotten"
    turn.get().ok()
    assert on("plan", 1, inferred=True) in turn.put("note", "informed").ok()["based_on"]


def test_a_backup_is_not_restored_over_a_store(serve, back_up):
    gateway = serve(policy=OWNERS)
    backup, memory = lose_history(gateway, lambda: back_up(gateway))
    source = gateway.store if is_postgres(gateway.store) else backup
    assert ("empty" if is_postgres(source) else "already holds") in failure(
        kslate("restore", source, "--store", gateway.store)
    )
    assert_all_fits(gateway.start(), memory)


@POSTGRES
def test_a_dump_given_to_the_command_points_to_pg_restore(gateway, new_store, back_up):
    assert "pg_restore" in failure(kslate("restore", back_up(gateway), "--store", new_store()), 2)


@POSTGRES
def test_cursors_from_before_a_migration_are_refused_and_all_else_still_fits(serve, empty):
    gateway = serve(store=empty("folder"), policy=OWNERS)
    fill(gateway)
    memory, earlier = carry_on(gateway), []
    for target in (empty("database"), empty("folder")):
        earlier.append(memory.cursors)
        gateway.stop()
        output(kslate("migrate", "--from", gateway.store, "--to", target))
        gateway = serve(store=target, policy=None)
        for cursors in earlier:
            assert_cursors_are_refused(gateway, cursors)
        memory.cursors = cursors_of(gateway)
    assert_all_fits(gateway, memory)
    changes_of(gateway)["early"].by("worker/0").spend("pay").ok()


def await_new_start(gateway):
    eventually(lambda: len(gateway.events("listening")) == 2)
    assert column(gateway.events("listening"), "url") == [gateway.url] * 2
    assert len(gateway.events("store_put_back")) == 1


def outcome_or_none(call):
    """None while the gateway is between two starts."""
    with suppress(ConnectionError):
        return call().outcome


@POSTGRES
@pytest.mark.parametrize("restored_by", ["the gateway", "the command"])
def test_a_gateway_whose_database_is_replaced_restores_it_and_serves_again(serve, back_up, restored_by):
    gateway = serve("--no-worker", policy=OWNERS)
    backup, lost = lose_history(gateway, lambda: back_up(gateway))
    assert_all_fits(gateway.start(), lost)
    sql(gateway.store, "DROP SCHEMA kslate CASCADE")
    load_dump(backup, gateway.store)
    if restored_by == "the command":
        freeze(gateway.process)
        restore(gateway.store)
        gateway.process.send_signal(signal.SIGCONT)

    assert outcome_or_none(lambda: changes_of(gateway)["early"].by("worker/0").spend("pay")) != "OK"
    for path in PAGED:
        assert outcome_or_none(partial(gateway.client().get, path, cursor=lost.cursors[path])) != "OK"
    await_new_start(gateway)
    assert_restored(gateway, lost)


@POSTGRES
def test_a_dump_that_is_still_being_loaded_is_not_restored(serve, new_store, back_up):
    original = serve(policy=OWNERS)
    backup, lost = lose_history(original, lambda: back_up(original))
    store = new_store()
    run("pg_restore", "--no-owner", "--section=pre-data", "--section=data", f"--dbname={store}", backup)
    assert "still being loaded" in failure(kslate("restore", "--store", store))
    run("pg_restore", "--no-owner", "--section=post-data", f"--dbname={store}", backup)
    assert_restored(serve(store=store, policy=None), lost)


@POSTGRES
def test_a_failover_to_a_standby_that_lagged_is_a_restore(own_postgres, cleanup, serve):
    primary, _ = own_postgres
    standby = Postgres(fsync=False)
    cleanup.callback(standby.remove)
    gateway = serve(
        store=f"postgres://postgres@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/postgres", policy=OWNERS
    )
    fill(gateway)
    standby.run("pg_basebackup", "-d", primary.url(), "-D", standby.data, "-R", "--checkpoint=fast", "--no-sync")
    changes_of(gateway)["early"].by("worker/0").spend("pay").ok()
    lost = carry_on(gateway)
    primary.stop()
    standby.start()
    standby.run("pg_ctl", "promote", "--wait", "-D", standby.data)

    assert outcome_or_none(lambda: changes_of(gateway)["early"].by("worker/0").spend("pay")) != "OK"
    await_new_start(gateway)
    assert_restored(gateway, lost)


@POSTGRES
def test_a_watch_ends_when_its_database_is_replaced_and_restored(serve, back_up):
    gateway = serve("--no-worker", policy=OWNERS)
    backup, _ = lose_history(gateway, lambda: back_up(gateway))
    with changes_of(gateway.start()).watch() as feed:
        sql(gateway.store, "DROP SCHEMA kslate CASCADE")
        restored = serve(store=load_dump(backup, gateway.store), policy=None)
        # Enough to pass the watcher's position, so that it would go on as if it had missed nothing.
        for number in range(20):
            changes_of(restored)["early"].put("note", number).ok()
        assert not [row for row in islice(feed, 1) if "digest" in row]
