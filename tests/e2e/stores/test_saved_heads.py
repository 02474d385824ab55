"""`kslate verify --since` finds what a store has lost since a head was saved, even if the store agrees with itself."""

import json

import pytest
from harness import POLICY, class_yaml, eventually, failure, is_postgres, kslate, output, pick
from heads_support import SigningFolder, Snapshot, add_rows, head_of, problem_of, saved

pytestmark = pytest.mark.both_stores


@pytest.fixture
def keys(tmp_path):
    return SigningFolder(tmp_path / "signing")


@pytest.fixture
def gateway(serve, keys):
    """A gateway of this test's own, which signs its heads and has three rows."""
    own = serve("--signing-key", keys.private)
    add_rows(own, 3)
    return own


@pytest.fixture
def save_head(gateway, tmp_path):
    return lambda name="saved": saved(tmp_path / f"{name}.head", output(gateway.client().cli("head")))


@pytest.fixture
def problems(gateway, keys):
    """What is found in a stopped gateway's store, and then through that gateway, which is left running."""

    def find(head):
        command = ["verify", "--since", head, "--public-key", keys.public, "--json"]
        in_store = problem_of(kslate(*command, "--store", gateway.store))
        return {in_store, problem_of(gateway.start().client().cli(*command))}

    return find


def snapshot_of(gateway, tmp_path):
    gateway.stop()
    snapshot = Snapshot(gateway.store, tmp_path / "snapshot")
    gateway.start()
    return snapshot


def remove(gateway, record):
    whose = f"WHERE record = '{record}'"
    if is_postgres(gateway.store):
        gateway.sql(f"DELETE FROM rows {whose}; DELETE FROM entries {whose}; DELETE FROM records {whose}")
        return
    for table in ("rows", "blocks"):
        gateway.sql(f"DELETE FROM {table} WHERE chain IN (SELECT id FROM chains {whose})")
    for table in ("entries", "chains"):
        gateway.sql(f"DELETE FROM {table} {whose}")


def test_a_store_that_has_grown_redacted_deleted_and_expired_extends_its_head(serve, tmp_path):
    erasers = '{ lead: { identities: [apikey:lead], read: ["*"], write: ["*"], redact: true, delete: true } }'
    policy = POLICY + class_yaml("memos", roles=erasers) + class_yaml("brief", ttl="{ after: 200ms, onExpire: delete }")
    gateway = serve("--worker-interval", "50ms", policy=policy)
    lead = gateway.client()
    for name in ("memos/redacted", "memos/deleted", "brief/1"):
        lead.record(name).put("text", "soon gone").ok()
    head = saved(tmp_path / "saved.head", head_of(gateway))
    lead.record("memos/redacted").redact(1).ok()
    output(lead.cli("delete", "memos/deleted", "--evidence", "asked to"))
    add_rows(gateway, 300)

    def verdict():
        return json.loads(output(lead.cli("verify", "--since", head, "--json")))

    eventually(lambda: "brief" in verdict().get("expired", {}))
    assert pick(verdict(), "since", "size") == (3, 305)
    assert "1 row of brief expired" in output(kslate("verify", "--since", head, "--store", gateway.store))


def test_a_removed_record(gateway, save_head, problems):
    add_rows(gateway, 2, "jobs/job-2")
    add_rows(gateway, 1)
    head = save_head()
    gateway.stop()
    remove(gateway, "jobs/job-2")
    assert problems(head) == {"fork"}
    assert "row 4 of the store is missing" in failure(gateway.client().cli("verify"))


def test_a_dropped_tail(gateway, save_head, problems):
    add_rows(gateway, 2, "jobs/job-2")
    head = save_head()
    gateway.stop()
    remove(gateway, "jobs/job-2")
    if is_postgres(gateway.store):
        gateway.sql("DELETE FROM feed WHERE last_position > 3; UPDATE feed_end SET position = 3")
    else:
        gateway.sql("UPDATE progress SET settled = 3, deleted = 0")
    assert problems(head) == {"rollback"}
    output(gateway.client().cli("verify"))


def test_a_rollback_and_then_a_consistent_rewrite(gateway, save_head, problems, tmp_path):
    snapshot = snapshot_of(gateway, tmp_path)
    add_rows(gateway, 2, value="the truth")
    head = save_head()
    gateway.stop()
    snapshot.put_back()
    assert problems(head) == {"rollback"}
    assert "rolled back" in failure(gateway.client().cli("verify", "--since", head))

    # Once to the same size, and once beyond it.
    for count in (2, 1):
        add_rows(gateway, count, value="a lie")
        output(gateway.client().cli("verify"))
        gateway.stop()
        assert problems(head) == {"fork"}


def test_a_restore_is_reported_as_one(gateway, save_head, problems, tmp_path):
    in_backup = save_head("in-backup")
    snapshot = snapshot_of(gateway, tmp_path)
    add_rows(gateway, 2)
    lost = save_head()
    gateway.stop()
    snapshot.restore()
    assert problems(lost) == {"restore"}
    lead = gateway.client()
    assert "from a backup of 3 rows" in failure(lead.cli("verify", "--since", lost))
    assert "from a backup of 3 rows" in output(lead.cli("verify", "--since", in_backup))
    assert "restored" not in output(lead.cli("verify", "--since", save_head("restored")))


def test_a_backup_that_is_put_back_by_hand_is_reported_as_a_restore(gateway, save_head, serve, new_store, tmp_path):
    store = new_store()
    if is_postgres(store):
        Snapshot(gateway.store, tmp_path / "dump").load_into(store)
    else:
        output(kslate("backup", store, "--store", gateway.store))
    add_rows(gateway, 2)
    assert problem_of(serve(store=store).client().cli("verify", "--since", save_head(), "--json")) == "restore"


@pytest.mark.postgres
def test_a_migration_keeps_the_head(gateway, save_head, keys, new_store, tmp_path):
    earlier = save_head("earlier")
    add_rows(gateway, 300, "jobs/job-2")
    head = head_of(gateway)
    gateway.stop()
    folder = tmp_path / "folder"
    for source, target in ((gateway.store, folder), (folder, new_store())):
        output(kslate("migrate", "--from", source, "--to", target))
        assert output(kslate("head", "--store", target, "--signing-key", keys.private)) == head
        output(kslate("verify", "--since", earlier, "--store", target))
